//! The render stage: writes an edition (one run's stories, in reading order) in each format. It does no input or
//! output. Text from feeds and models is escaped in every format.

pub mod atom;
pub mod chat;
pub mod edition;
pub mod html;
pub mod index;
mod json;
mod markdown;

use self::edition::Edition;
use crate::settings::config::OutputFormat;

/// The text of one of the `output` files.
pub fn page(format: OutputFormat, edition: &Edition) -> String {
    match format {
        OutputFormat::Markdown => markdown::page(edition),
        OutputFormat::Html => html::page(edition, false),
        OutputFormat::Atom => atom::feed(edition),
        OutputFormat::Json => json::page(edition),
    }
}
