//! A run's journal: its events, in order. They are added up in a `Summary` as they come, and are also written to a file,
//! one JSON line each, if another process needs them.
//!
//! Many events are decisions of the gateway, the local server through which the command's model requests pass.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::{convert::Infallible, fs::File, path::Path};

use foldhash::HashSet;
use tokio::sync::Notify;

use guard_base::lock::Lock;
use guard_base::secrets::Secrets;
use guard_core::record::event::Event;
use guard_core::record::log;
use guard_core::record::summary::Summary;
use guard_io::actions;

/// The most lines about the gateway's decisions in the step's log. The last one says that the rest are only counted.
const MOST_LOG_LINES: u32 = 200;
/// The most names that `harmless_names` remembers.
const MOST_NAMES: usize = 200;

pub struct Journal {
    /// The newest events, which are not yet in the summary or the file.
    queue: Lock<Vec<Event>>,
    queued: Notify,
    summary: Lock<Summary>,
    file: Option<File>,
    /// Whether the gateway's decisions go to the log as they come. Otherwise the process that reads the file shows
    /// them.
    is_shown: AtomicBool,
    secrets: Secrets,
    /// Models' names that are known to hold no secret. Searching each again would slow every request.
    harmless_names: Lock<HashSet<String>>,
    log_lines: AtomicU32,
}

impl Journal {
    /// Starts from the events that the file at `path` already holds, and appends to it. Without a path, the journal is
    /// only in memory.
    pub fn open(path: Option<&Path>, secrets: Secrets) -> io::Result<Self> {
        let file = path
            .map(|path| File::options().create(true).append(true).open(path))
            .transpose()?;
        let summary = path.into_iter().flat_map(read).collect();
        let is_shown = file.is_none().into();
        Ok(Self {
            queue: Lock::default(),
            queued: Notify::new(),
            summary: Lock::new(summary),
            file,
            is_shown,
            secrets,
            harmless_names: Lock::default(),
            log_lines: AtomicU32::new(0),
        })
    }

    pub fn show_in_log(&self) {
        self.is_shown.store(true, Ordering::Relaxed);
    }

    /// Enters the event at once, after any that are queued.
    pub fn append(&self, event: Event) {
        self.queue.get().push(event);
        self.catch_up();
    }

    /// Leaves the event for `keep_up` to enter, so that no request waits for that. A `read` sees it all the same.
    pub(crate) fn queue(&self, event: Event) {
        self.queue.get().push(event);
        self.queued.notify_one();
    }

    /// Never ends: run it beside the gateway. It enters the queued events, so that a step which is killed leaves them.
    pub(crate) async fn keep_up(&self) -> Infallible {
        loop {
            self.queued.notified().await;
            // This gives the tasks that send requests and replies their turn first.
            tokio::task::yield_now().await;
            self.catch_up();
        }
    }

    fn catch_up(&self) {
        let mut events = std::mem::take(&mut *self.queue.get());
        if let Some(mut file) = self.file.as_ref() {
            let mut lines = Vec::new();
            for event in &mut events {
                self.conceal_models(event);
                // A line that cannot be finished is passed over by `read`.
                let _ = serde_json::to_writer(&mut lines, event);
                lines.push(b'\n');
            }
            // A failed write is not lost silently: a journal that lacks its end reads as a crash, and is told as one.
            let _ = file.write_all(&lines);
        }
        for event in events {
            if self.is_shown.load(Ordering::Relaxed) {
                self.log(&event);
            }
            self.summary.get().apply(event);
        }
    }

    /// Removes secrets from the models' names, since the process that reads the file may not know them.
    fn conceal_models(&self, event: &mut Event) {
        let Event::Gateway(event) = event else { return };
        let mut harmless_names = self.harmless_names.get();
        for name in event.model_names() {
            if harmless_names.contains(name) {
                continue;
            }
            *name = self.secrets.clean(name);
            if harmless_names.len() < MOST_NAMES {
                harmless_names.insert(name.clone());
            }
        }
    }

    /// Puts `summary` in place of all that has been added up so far. The file stays as it is.
    pub fn replace(&self, summary: Summary) {
        self.catch_up();
        *self.summary.get() = summary;
    }

    /// Notes a warning, without secrets, unless the journal has it already.
    pub fn warn(&self, warning: &str) {
        let warning = self.secrets.clean(warning);
        if !self.read(|summary| summary.warnings.contains(&warning)) {
            self.append(Event::Warning(warning));
        }
    }

    pub fn read<T>(&self, look: impl FnOnce(&Summary) -> T) -> T {
        self.catch_up();
        look(&self.summary.get())
    }

    /// Shows the event in the step's log, if it is one of the gateway's decisions.
    pub fn log(&self, event: &Event) {
        let Event::Gateway(event) = event else { return };
        let Some(line) = log::line(event) else { return };
        let lines_before = self.log_lines.fetch_add(1, Ordering::Relaxed);
        match lines_before.saturating_add(1) {
            ..MOST_LOG_LINES => actions::log(&self.secrets.clean(&line)),
            MOST_LOG_LINES => actions::log("further decisions are only counted, in the report"),
            _ => {}
        }
    }
}

/// The events in the file at `path`. A line that a killed process left unfinished is passed over.
pub fn read(path: &Path) -> impl Iterator<Item = Event> + use<> {
    let lines = File::open(path)
        .into_iter()
        .flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(|line| serde_json::from_str(&line).ok())
}
