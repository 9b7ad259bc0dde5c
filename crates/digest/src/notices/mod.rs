//! Collects notices: lines that say what went wrong in a run of the digest that still goes on, such as a feed that
//! could not be read.
//!
//! Each is logged, shown above the news, and appended to the file that `QUOTA_GUARD_NOTICES` names. The guard
//! (`quota-guard run`, if it started this process) reads that file, and then reports the run as `degraded`: it
//! delivered, but with trouble.

pub mod kind;

use std::{fs::OpenOptions, io::Write};

use indexmap::IndexMap;

use guard_base::env::Env;
use guard_base::redact::Redactor;
use guard_base::text::{cut, one_line};
use guard_io::actions::log;

use self::kind::NoticeKind;

/// The most characters in one notice.
const LENGTH_LIMIT: usize = 700;

pub struct NoticeWriter {
    /// Each notice's text and kind, in the order that they came.
    lines: IndexMap<String, NoticeKind>,
    /// The guard's file of notices, when there is a guard.
    file: Option<String>,
    /// Takes secrets out of each notice.
    pub redactor: Redactor,
}

impl NoticeWriter {
    pub fn new(env: &Env) -> Self {
        let file = env.get("QUOTA_GUARD_NOTICES").map(str::to_owned);
        Self {
            lines: IndexMap::new(),
            file,
            redactor: Redactor::from_env(env),
        }
    }

    /// Gives a notice to both the readers and the owner, unless the same text came before.
    pub fn add(&mut self, kind: NoticeKind, text: &str) {
        if self.lines.insert(self.line(text), kind).is_none() {
            self.tell_owner(text);
        }
    }

    /// Shows a notice in the edition, without making the run `degraded`.
    pub fn tell_readers(&mut self, kind: NoticeKind, text: &str) {
        let line = self.line(text);
        log(&line);
        self.lines.insert(line, kind);
    }

    /// Makes the run `degraded`, without a line in the edition. The notice is written to the guard's file at once, so
    /// that the guard knows of it even if this run is killed.
    pub fn tell_owner(&self, text: &str) {
        let line = self.line(text);
        log(&line);
        let Some(path) = &self.file else { return };
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
        {
            log(&format!("could not pass that notice to the guard: {error}"));
        }
    }

    fn line(&self, text: &str) -> String {
        cut(&one_line(&self.redactor.clean(text)), LENGTH_LIMIT)
    }

    pub fn lines(&self) -> Vec<(String, NoticeKind)> {
        self.lines.clone().into_iter().collect()
    }
}
