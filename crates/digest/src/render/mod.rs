//! The render stage: writes an edition (one run's stories, in reading order) in each format. It does no input or
//! output. Text from feeds and models is escaped in every format.

mod atom;
pub mod chat;
pub mod edition;
mod html;
mod json;
pub mod mail;
mod markdown;
pub mod site;

use self::edition::Edition;
use crate::settings::config::OutputFormat;

/// The text of one of the `output` files. `earlier` is the text that it replaces, which may be empty.
pub fn page(format: OutputFormat, edition: &Edition, earlier: &str) -> String {
    match format {
        OutputFormat::Markdown => markdown::page(edition),
        OutputFormat::Html => html::page(edition),
        OutputFormat::Atom => atom::feed(edition, earlier),
        OutputFormat::Json => json::page(edition),
    }
}
