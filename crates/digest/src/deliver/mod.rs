//! Hands the edition to the site and to each file, chat and mailbox. Each has its own record, so one that fails catches up alone.

pub mod archive;
pub mod destination;
mod mail;
mod site;

use std::{io::Write, path::Path, time::Duration};

use anyhow::{Context, Result};
use url::Url;

use guard_base::env::Env;
use guard_base::text::{counted, inert};
use guard_io::actions::{add_summary, log};
use guard_io::http;
use guard_notify::chat::Channel;

use self::destination::{Delivery, Destination, dated};
use self::mail::Mailer;
use crate::memory::LastPage;
use crate::memory::store::{MemoryStore, write_whole};
use crate::notices::NoticeWriter;
use crate::notices::caveat::Caveat;
use crate::render;
use crate::render::edition::Edition;
use crate::select::RunTime;
use crate::settings::config::{Config, OutputFormat};
use crate::settings::letter::MailAccount;
use crate::story::{HashId, Story};

/// For one message, with any waits that its service asks for.
const CHAT_BUDGET: Duration = Duration::from_secs(90);
const ALREADY_DELIVERED: &str = "Nothing is new since the last run, so its edition stands.";

/// The site comes first, since chat links to it. Files come last, so that they can say what failed.
pub fn destinations(
    config: &Config,
    env: &Env,
    time: &RunTime,
    notices: &mut NoticeWriter,
) -> Vec<Destination> {
    let mut channels = indexmap::IndexMap::new();
    for name in &config.chat {
        let entries = env.get(name).map(Channel::parse_list).unwrap_or_default();
        if entries.is_empty() {
            notices.add(
                Caveat::Delivery,
                &format!(
                    "Not posted to {name}: the variable is empty. Set it in the step's `env`."
                ),
            );
        }
        for entry in entries {
            match entry {
                Ok(channel) => drop(channels.insert(channel.id(), channel)),
                Err(error) => notices.add(
                    Caveat::Delivery,
                    &format!("Not posted to {name}: {error:#}"),
                ),
            }
        }
    }
    channels
        .values()
        .flat_map(Channel::secrets)
        .for_each(|secret| notices.redactor.add(&secret));
    let pages = config.outputs.iter().cloned().map(Destination::File);
    let terminal =
        (config.outputs.is_empty() && config.site.is_none()).then_some(Destination::Terminal);
    let site = config
        .site
        .as_ref()
        .map(|folder| Destination::Site(site::stories_of(folder, time.day())));
    let accounts = config
        .email
        .as_ref()
        .map(|settings| settings.accounts(env))
        .transpose()
        .unwrap_or_else(|error| {
            notices.add(Caveat::Delivery, &format!("Not mailed: {error:#}."));
            None
        });
    let accounts = accounts.unwrap_or_default();
    accounts
        .iter()
        .flat_map(MailAccount::secrets)
        .for_each(|secret| notices.redactor.add(&secret));
    let mailboxes = accounts
        .into_iter()
        .map(|account| Destination::Mail(Box::new(account)));
    let chats = channels.into_values().map(Destination::Chat);
    site.into_iter()
        .chain(chats)
        .chain(mailboxes)
        .chain(pages)
        .chain(terminal)
        .collect()
}

pub struct Publisher<'a> {
    pub config: &'a Config,
    pub env: &'a Env,
    pub time: &'a RunTime,
    pub stories: &'a [Story],
    pub store: &'a mut MemoryStore,
    pub notices: NoticeWriter,
}

impl<'a> Publisher<'a> {
    /// Whether anyone has the edition. The log does not count when it was meant for a chat or a mailbox.
    pub async fn deliver(&mut self, deliveries: &[Delivery]) -> bool {
        let (mut delivered, mut day_page, mut mailer) = (false, None, Mailer::default());
        for delivery in deliveries {
            delivered |= match &delivery.destination {
                Destination::Site(_) => {
                    let is_written = self.archive(delivery);
                    day_page = self
                        .config
                        .published(&format!("{}.html", self.time.day()))
                        .filter(|_| is_written);
                    is_written
                }
                Destination::Chat(channel) => self.post(delivery, channel, day_page.as_ref()).await,
                Destination::Mail(account) => self.mail(delivery, account, &mut mailer).await,
                Destination::File(output) => {
                    self.publish(delivery, output.format, Some(&dated(output, self.time)))
                }
                Destination::Terminal => {
                    self.publish(delivery, OutputFormat::Markdown, None)
                        && !self.config.has_readers()
                }
            };
        }
        if let Some(delivery) = deliveries
            .iter()
            .max_by_key(|delivery| delivery.stories().len())
        {
            let edition = self.edition(delivery);
            let page = if delivery.keeps_page(&edition)
                || (edition.stories.is_empty() && self.has_had_news(delivery))
            {
                ALREADY_DELIVERED.to_owned()
            } else {
                render::page(OutputFormat::Markdown, &edition)
            };
            add_summary(self.env, &page).unwrap_or_else(|error| log(&format!("{error:#}")));
        }
        delivered
    }

    fn edition(&self, delivery: &Delivery) -> Edition<'a> {
        let indexes = delivery.stories();
        let stands_alone = |story: &&Story| {
            story
                .joined
                .is_none_or(|other| indexes.binary_search(&other).is_err())
        };
        let stories = indexes
            .iter()
            .filter_map(|index| self.stories.get(*index))
            .filter(stands_alone)
            .collect();
        let edition = Edition::new(self.config, self.time.at(), self.notices.lines(), stories);
        Edition {
            held_back: delivery.selection.held_back,
            ..edition
        }
    }

    fn has_had_news(&self, delivery: &Delivery) -> bool {
        matches!(&delivery.destination, Destination::Site(held) if !held.is_empty())
    }

    /// "No news" is said once a day.
    fn is_owed(&mut self, delivery: &Delivery, edition: &Edition) -> bool {
        let has_had_today =
            self.store.memory.record(delivery.destination.id()).day == Some(self.time.day());
        !edition.stories.is_empty() || (!has_had_today && delivery.selection.given.is_empty())
    }

    fn archive(&mut self, delivery: &Delivery) -> bool {
        let (id, edition) = (delivery.destination.id(), self.edition(delivery));
        let Some(folder) = &self.config.site else {
            return false;
        };
        if let Err(error) = site::add(folder, self.time.day(), &edition) {
            self.notices.add(
                Caveat::Delivery,
                &format!(
                    "Could not write the site in {}: {error:#}.",
                    folder.display()
                ),
            );
            return false;
        }
        log(&format!(
            "wrote {} to {}",
            counted(edition.stories.len(), "item"),
            folder.display()
        ));
        self.note(id, &edition.stories);
        self.store.memory.record(id).covered = self.time.now;
        true
    }

    async fn mail(
        &mut self,
        delivery: &Delivery,
        account: &MailAccount,
        mailer: &mut Mailer,
    ) -> bool {
        let (id, edition) = (delivery.destination.id(), self.edition(delivery));
        if self.is_owed(delivery, &edition) {
            let label = format!("address {} under `email`", account.position);
            if let Err(error) = mailer.send(account, &edition).await {
                self.notices.add(
                    Caveat::Delivery,
                    &format!("Not mailed to {label}; the next run tries again: {error:#}"),
                );
                return false;
            }
            log(&format!(
                "mailed {} to {label}",
                counted(edition.stories.len(), "item")
            ));
            self.note(id, &edition.stories);
            self.store.save(&mut self.notices);
        }
        self.store.memory.record(id).covered = self.time.now;
        true
    }

    /// Stops at the first part that fails, so that a later run can carry on in order.
    async fn post(
        &mut self,
        delivery: &Delivery,
        channel: &Channel,
        day_page: Option<&Url>,
    ) -> bool {
        let (id, edition) = (delivery.destination.id(), self.edition(delivery));
        let parts = match day_page {
            _ if !self.is_owed(delivery, &edition) => Vec::new(),
            Some(page) => vec![render::chat::brief(&edition, channel, page)],
            None => render::chat::parts(&edition, channel),
        };
        for (taken, part) in parts.iter().enumerate() {
            if let Err(error) = send(channel, part).await {
                let (label, all) = (channel.label(), counted(parts.len(), "message"));
                self.notices.add(
                    Caveat::Delivery,
                    &format!(
                        "{label} took {taken} of {all}; the next run sends the rest. {error:#}"
                    ),
                );
                return taken > 0;
            }
            self.note(id, part.stories);
            self.store.save(&mut self.notices);
        }
        log(&format!(
            "posted {} to {}",
            counted(parts.len(), "message"),
            channel.label()
        ));
        self.store.memory.record(id).covered = self.time.now;
        true
    }

    fn publish(&mut self, delivery: &Delivery, format: OutputFormat, path: Option<&Path>) -> bool {
        let (id, edition) = (delivery.destination.id(), self.edition(delivery));
        let place = path.map_or_else(
            || "standard output".to_owned(),
            |path| path.display().to_string(),
        );
        if delivery.keeps_page(&edition) {
            log(&format!("{place}: {ALREADY_DELIVERED}"));
            // For `expect_files`, which looks for a file that this run wrote.
            let file = path.and_then(|path| std::fs::File::options().write(true).open(path).ok());
            drop(file.map(|file| file.set_modified(std::time::SystemTime::now())));
        } else {
            let text = render::page(format, &edition);
            if let Err(error) =
                path.map_or_else(|| print(&text), |path| write_whole(path, text.as_bytes()))
            {
                self.notices.add(
                    Caveat::Delivery,
                    &format!("Could not write {place}: {error:#}."),
                );
                return false;
            }
            let (items, summaries) = (edition.stories.len(), edition.edited());
            log(&format!("wrote {} to {place}", counted(items, "item")));
            self.note(id, &edition.stories);
            let page = LastPage {
                edition: self.store.memory.number(),
                content: HashId::of(&[text]),
                items,
                summaries,
            };
            self.store.memory.record(id).page = Some(page);
        }
        self.store.memory.record(id).covered = self.time.now;
        true
    }

    fn note(&mut self, destination: HashId, stories: &[&Story]) {
        let number = self.store.memory.number();
        let record = self.store.memory.record(destination);
        record.day = Some(self.time.day());
        stories
            .iter()
            .for_each(|story| record.note(story, number, self.time.now));
    }
}

async fn send(channel: &Channel, part: &render::chat::Part<'_>) -> Result<()> {
    let client = http::client(CHAT_BUDGET)?;
    for message in &part.messages {
        guard_io::send::send(&client, channel, message, CHAT_BUDGET).await?;
    }
    Ok(())
}

fn print(text: &str) -> Result<()> {
    std::io::stdout()
        .write_all(inert(text).as_bytes())
        .context("it is closed")
}
