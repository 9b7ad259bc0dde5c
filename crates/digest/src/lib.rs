//! The built-in news pipeline. One run reads feeds and delivers an *edition*: the stories that are new, summarised by a
//! language model, to each *destination* (the site, a chat, a mailbox, a file or the terminal).
//!
//! `run`, below, calls the stages in this order:
//!
//! | Stage | What it does | Input and output |
//! |---|---|---|
//! | `settings` | Reads the digest's YAML file | That file |
//! | `fetch` | Downloads the feeds | The web, local feeds |
//! | `read` | Parses each download into items, for `fetch` | None |
//! | `merge` | Joins copies of one item into a story | None |
//! | `group` | Joins stories that report one event in different words | None |
//! | `rank` | Gives each story a number for its importance, without a model | None |
//! | `select` | Picks the recent stories that each destination has not had | None |
//! | `edit` | Has the model score, summarise and explain them | The model, articles' pages |
//! | `render` | Writes an edition in each format, for `deliver` | None |
//! | `deliver` | Hands the edition to each destination | Files, chats, mail |
//!
//! The stages share `story` (the data that passes between them), `memory` (what earlier runs delivered), `notices`
//! (what went wrong), `language` and `run_time`.
//!
//! *The guard* is `quota-guard run`, which runs a command, watches its requests to models and reports how it went. The
//! digest may be that command. It then deals with the guard as any other command does, through `QUOTA_GUARD_*`
//! variables and the files that they name.

mod command;
mod deliver;
pub mod edit;
mod fetch;
mod files;
mod group;
pub mod language;
mod memory;
mod merge;
mod notices;
mod rank;
mod read;
mod render;
mod run_time;
mod select;
mod settings;
mod story;

use std::path::Path;

use anyhow::{Result, bail, ensure};

use guard_base::env::Env;
use guard_base::text::counted;
use guard_io::actions::log;
use guard_io::clock::Clock;

pub use crate::command::{cli, execute};
use crate::deliver::destination::Destination;
use crate::deliver::publisher::Publisher;
use crate::edit::editor::Editor;
use crate::memory::store::MemoryStore;
use crate::notices::NoticeWriter;
use crate::notices::kind::NoticeKind;
use crate::run_time::RunTime;

/// Runs the pipeline. It succeeds once an edition has reached at least one destination, in this run or an earlier one.
async fn run(file: &Path, env: &Env) -> Result<()> {
    // Read the settings, and what earlier runs remembered.
    let config = settings::read(file, env)?;
    let mut notices = NoticeWriter::new(env);
    let clock = Clock::from_env(env);
    let time = RunTime::new(clock.now(), config.timezone, env);
    let destinations = deliver::destination::all(&config, env, &time, &mut notices);
    let destination_ids: Vec<_> = destinations.iter().map(Destination::id).collect();
    let mut store = MemoryStore::open(file, &config, env, &mut notices);

    // Fetch and read the feeds.
    let fetched = fetch::all(&config, &clock, &mut notices).await?;
    fetched.report_bad_feeds(&mut store.memory.health, time.now, &mut notices);
    store
        .memory
        .register(&destination_ids, fetched.all_ids(), time.earliest(&config));
    let feeds_read: Vec<_> = fetched.feeds.iter().map(|feed| feed.id).collect();
    if feeds_read.is_empty() {
        // `register` has noted from when each new feed's news is wanted. Saving that lets the next edition include the
        // news that this run missed.
        store.save(&mut notices);
        bail!(
            "no feed could be read; check the addresses under `feeds` in {}",
            file.display()
        );
    }

    // Merge, group and rank.
    let stories = merge::stories(fetched.feeds, &config.exclude);
    let mut stories = group::by_event(stories, |story| store.memory.knows(story, time.now));
    rank::all(&mut stories, &config.interests, time.at());

    // Select. The model's scores decide which stories stay when there are more than `max_items`.
    let (edition, mut selections) =
        select::selections(&stories, &destination_ids, &store.memory, &config, &time);
    if let Some(text) = select::held_back_notice(&selections, &config) {
        notices.add(NoticeKind::LimitReached, &text);
    }
    store.memory.begin(edition, &stories, time.now);
    let mut editor = Editor::new(&config, env);
    editor.score(&mut stories, &selections).await;
    for selection in &mut selections {
        selection.keep_best(&stories);
    }
    let deliveries = deliver::plan::all(
        destinations,
        selections,
        &stories,
        &store.memory,
        &config,
        &time,
    );

    // Edit.
    let wanted = deliver::plan::stories_to_summarise(&deliveries);
    log(&format!(
        "read {}; {} to deliver",
        counted(feeds_read.len(), "feed"),
        counted(wanted.len(), "item")
    ));
    if let Some(text) = editor.edit(&mut stories, &wanted, &fetched.servers).await {
        notices.add(NoticeKind::MissingSummaries, &text);
    }

    // Render and deliver.
    let mut publisher = Publisher {
        config: &config,
        env,
        time: &time,
        stories: &stories,
        store: &mut store,
        notices: &mut notices,
    };
    let is_delivered = publisher.deliver(&deliveries).await;
    if is_delivered {
        store.memory.feeds_were_read(&feeds_read, time.now);
    }
    store.save(&mut notices);
    ensure!(
        is_delivered,
        "no file, chat or mailbox took it; its items will be in the next edition"
    );
    Ok(())
}
