//! An edition in each format. Text from feeds and models is escaped in all of them.

pub mod atom;
pub mod chat;
pub mod edition;
pub mod html;
pub mod index;
mod json;
mod markdown;

use self::edition::Edition;
use crate::settings::config::OutputFormat;

pub fn page(format: OutputFormat, edition: &Edition) -> String {
    match format {
        OutputFormat::Markdown => markdown::page(edition),
        OutputFormat::Html => html::page(edition, false),
        OutputFormat::Atom => atom::feed(edition),
        OutputFormat::Json => json::page(edition),
    }
}
