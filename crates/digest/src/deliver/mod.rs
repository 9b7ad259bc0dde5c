//! The deliver stage: hands the edition (the news of one run) to the site and to each chat, mailbox and file.
//!
//! `destination` lists those, `plan` decides what each is given, and `publisher` gives it. `site` and `archive` write
//! the static site, and `mail` speaks SMTP.

mod archive;
pub mod destination;
mod mail;
pub mod plan;
pub mod publisher;
mod site;
