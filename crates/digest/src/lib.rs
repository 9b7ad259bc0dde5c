//! The built-in news pipeline: fetch, merge, group, select, edit, deliver.
//!
//! `fetch`, `web`, `article`, `model`, `editor`, `deliver`, `site`, `mail`, `notices` and `store` do the I/O. The other
//! stages are pure.

mod deliver;
pub mod edit;
pub mod fetch;
mod group;
mod memory;
mod notices;
mod read;
mod render;
mod select;
pub mod settings;
mod story;

use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, process::ExitCode};

use anyhow::{Context as _, Result, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::text::counted;
use guard_base::values;
use guard_io::actions::log;
use guard_io::clock::Clock;

use crate::deliver::Publisher;
use crate::deliver::destination::{Delivery, Destination};
use crate::edit::editor::Editor;
use crate::fetch::FetchedFeeds;
use crate::group::merge;
use crate::memory::health::FeedHealth;
use crate::memory::store;
use crate::memory::store::MemoryStore;
use crate::notices::NoticeWriter;
use crate::notices::caveat::Caveat;
use crate::select::RunTime;
use crate::select::rank;

pub fn cli() -> Command {
    Command::new("digest")
        .about("Fetch feeds, sort and summarise their news, and deliver it")
        .arg(
            Arg::new("file")
                .value_name("FILE")
                .required(true)
                .value_parser(value_parser!(PathBuf))
                .help("A YAML file that lists `feeds`; paths in it start from its own folder"),
        )
}

pub async fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let file = args
        .get_one::<PathBuf>("file")
        .context("name the digest's YAML file")?;
    run(file, env).await.context("no edition was delivered")?;
    Ok(ExitCode::SUCCESS)
}

/// `Ok` once an edition has reached at least one destination, in this run or an earlier one.
async fn run(file: &Path, env: &Env) -> Result<()> {
    let config = store::read_config(file, env)?;
    let mut notices = NoticeWriter::new(env);
    let clock = Clock::from_env(env);
    let time = RunTime {
        now: clock.now(),
        slot: env
            .get("QUOTA_GUARD_SLOT")
            .and_then(|text| values::time(text).ok()),
        is_manual: Context::read(env).is_manual(),
        zone: config.timezone,
    };
    let destinations = deliver::destinations(&config, env, &time, &mut notices);
    let mut store = MemoryStore::open(file, &config, env, &mut notices);

    let fetched = fetch::all(&config, &clock, &mut notices).await?;
    tell_of_bad_feeds(&fetched, &mut store.memory.health, &time, &mut notices);
    let ids: Vec<_> = destinations.iter().map(Destination::id).collect();
    let feed_ids = fetched.feeds.iter().map(|feed| feed.id).collect::<Vec<_>>();
    let dead = fetched.dead.iter().map(|(source, _)| &source.id);
    store
        .memory
        .register(&ids, feed_ids.iter().chain(dead), time.earliest(&config));
    if feed_ids.is_empty() {
        // The next edition has to know how far back this outage reaches.
        store.save(&mut notices);
    }
    ensure!(
        !feed_ids.is_empty(),
        "no feed could be read; check the addresses under `feeds` in {}",
        file.display()
    );

    let stories = merge::stories(fetched.feeds, &config.exclude);
    let mut stories = group::by_event(stories, |story| store.memory.knows(story, time.now));
    rank::all(&mut stories, &config.interests, time.at());
    let (edition, mut selections) =
        select::selections(&stories, &ids, &store.memory, &config, &time);
    select::held_back_notice(&selections, &config)
        .into_iter()
        .for_each(|text| notices.add(Caveat::Limit, &text));
    store.memory.begin(edition, &stories, time.now);

    let mut editor = Editor::new(&config, env);
    editor.score(&mut stories, &selections).await;
    selections
        .iter_mut()
        .for_each(|selection| selection.keep_best(&stories));
    let deliveries: Vec<_> = destinations
        .into_iter()
        .zip(selections)
        .map(|(destination, selection)| {
            destination.plan(selection, &stories, &store.memory, &config, &time, |path| {
                std::fs::read(path).ok()
            })
        })
        .collect();
    let wanted: BTreeSet<usize> = deliveries
        .iter()
        .flat_map(Delivery::stories_to_summarise)
        .collect();
    log(&format!(
        "read {}; {} to deliver",
        counted(feed_ids.len(), "feed"),
        counted(wanted.len(), "item")
    ));
    if let Some(loss) = editor
        .edit(&mut stories, &Vec::from_iter(wanted), &fetched.homes)
        .await
    {
        notices.add(Caveat::Summaries, &loss);
    }

    let mut publisher = Publisher {
        config: &config,
        env,
        time: &time,
        stories: &stories,
        store: &mut store,
        notices,
    };
    let delivered = publisher.deliver(&deliveries).await;
    if delivered {
        publisher.store.memory.feeds_were_read(&feed_ids, time.now);
    }
    publisher.store.save(&mut publisher.notices);
    ensure!(
        delivered,
        "no file, chat or mailbox took it; its items will be in the next edition"
    );
    Ok(())
}

/// A trouble that has been told goes only to the log, unless it stops the edition.
fn tell_of_bad_feeds(
    fetched: &FetchedFeeds,
    health: &mut FeedHealth,
    time: &RunTime,
    notices: &mut NoticeWriter,
) {
    let mut tell = |is_news: bool, caveat, text: &str| match is_news {
        true => notices.add(caveat, text),
        false => log(&format!("as told before: {}", notices.redactor.clean(text))),
    };
    for (source, text) in &fetched.dead {
        let name = source.name.clone().unwrap_or_else(|| source.short_name());
        tell(
            health.found_dead(source.id, time.now) || fetched.feeds.is_empty(),
            Caveat::Dead(name),
            text,
        );
    }
    for feed in &fetched.feeds {
        if let Some((is_news, trouble)) = health.found_alive(feed, time.now) {
            let text = format!(
                "{} {trouble}. Check that it has not moved.",
                fetched.labels[&feed.id]
            );
            tell(is_news, Caveat::Quiet(feed.name.clone()), &text);
        }
    }
    health.forget_old(time.now);
}
