//! Every loss, told at the top of the edition and to the guard.

pub mod caveat;

use std::{fs::OpenOptions, io::Write};

use indexmap::IndexMap;

use guard_base::env::Env;
use guard_base::redact::Redactor;
use guard_base::text::{cut, one_line};
use guard_io::actions::log;

use self::caveat::Caveat;

const LENGTH_LIMIT: usize = 700;

pub struct NoticeWriter {
    lines: IndexMap<String, Caveat>,
    file: Option<String>,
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

    /// The guard is told at once, so that it knows even if this run is killed.
    pub fn add(&mut self, caveat: Caveat, text: &str) {
        let line = cut(&one_line(&self.redactor.clean(text)), LENGTH_LIMIT);
        if self.lines.insert(line.clone(), caveat).is_some() {
            return;
        }
        log(&line);
        let Some(path) = &self.file else { return };
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
        {
            log(&format!("could not pass that notice to the guard: {error}"));
        }
    }

    pub fn lines(&self) -> Vec<(String, Caveat)> {
        self.lines.clone().into_iter().collect()
    }
}
