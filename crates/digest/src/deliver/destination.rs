//! Decides what each file, chat or mailbox is given, and when a page that it already holds is kept.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use guard_notify::chat::Channel;

use super::archive::site_id;
use crate::memory::{LastPage, Memory};
use crate::render::edition::Edition;
use crate::select::{RunTime, Selection};
use crate::settings::config::{Config, OutputFile};
use crate::settings::letter::MailAccount;
use crate::story::{HashId, Story};

pub enum Destination {
    /// With the stories that today's page has already.
    Site(Vec<Story>),
    Chat(Channel),
    Mail(Box<MailAccount>),
    File(OutputFile),
    Terminal,
}

/// What one destination is to be given.
pub struct Delivery {
    pub destination: Destination,
    pub selection: Selection,
    /// The page of this edition that it still holds, when there is nothing to add.
    existing: Option<LastPage>,
}

impl Destination {
    pub fn id(&self) -> HashId {
        match self {
            Self::Chat(channel) => HashId::of(&["chat", &channel.id()]),
            Self::Site(_) => site_id(),
            Self::Mail(account) => {
                HashId::of(&["mail", &account.to.email.to_string().to_lowercase()])
            }
            Self::File(output) => output.id,
            Self::Terminal => HashId::of(&["terminal"]),
        }
    }

    pub fn plan(
        self,
        mut selection: Selection,
        stories: &[Story],
        memory: &Memory,
        config: &Config,
        time: &RunTime,
        read: fn(&Path) -> Option<Vec<u8>>,
    ) -> Delivery {
        if let Self::Site(held) = &self {
            // The site keeps its stories' text, so it needs again only those that the model can now improve.
            let is_plain = |story: &Story| {
                held.iter()
                    .any(|it| !it.is_edited() && it.shares_a_report(story))
            };
            selection.given.retain(|index| is_plain(&stories[*index]));
        }
        let page = memory
            .destinations
            .get(&self.id())
            .and_then(|record| record.page);
        let page = page.filter(|page| {
            page.edition == memory.number() && page.items > 0 && selection.new.is_empty()
        });
        // A fresh checkout has no file, or yesterday's; then the edition is made again, if it can be.
        let stands = |page: &LastPage| match &self {
            Self::File(output) => read(&dated(output, time)).is_some_and(|bytes| {
                selection.given.is_empty() || HashId::of(&[bytes]) == page.content
            }),
            // What was printed is gone, but a log beside a chat is not worth quota.
            _ => selection.given.is_empty() || config.has_readers(),
        };
        Delivery {
            existing: page.filter(stands),
            destination: self,
            selection,
        }
    }
}

impl Delivery {
    /// A chat or mailbox gets only what it has not had. A page is the whole edition.
    pub fn stories(&self) -> Vec<usize> {
        let given = if matches!(
            self.destination,
            Destination::Chat(_) | Destination::Mail(_)
        ) {
            &[]
        } else {
            self.selection.given.as_slice()
        };
        given
            .iter()
            .chain(&self.selection.new)
            .copied()
            .sorted()
            .collect()
    }

    /// An existing page gives way only to one with all its items and more summaries.
    pub fn keeps_page(&self, edition: &Edition) -> bool {
        self.existing.is_some_and(|page| {
            edition.stories.len() < page.items || edition.edited() <= page.summaries
        })
    }

    /// None for a page that a rerun could not improve.
    pub fn stories_to_summarise(&self) -> Vec<usize> {
        let is_settled = |page: LastPage| {
            page.summaries == page.items || self.selection.given.len() < page.items
        };
        if self.existing.is_some_and(is_settled) {
            Vec::new()
        } else {
            self.stories()
        }
    }
}

pub fn dated(output: &OutputFile, time: &RunTime) -> PathBuf {
    let with_date = |path: &str| path.replace("{date}", &time.day().to_string()).into();
    output
        .path
        .to_str()
        .map_or_else(|| output.path.clone(), with_date)
}
