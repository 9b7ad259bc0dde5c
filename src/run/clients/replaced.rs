//! The network variables that the guard has changed, and how to take that back wherever they would do harm: in a
//! container, in a later step, and in a guard inside a guard.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;

use super::proxy::{Changes, NO_PROXY, NODE_PROXY_SWITCH};

/// Holds the replacements as JSON, for our own programs among the command's.
const RECORD_VARIABLE: &str = "QUOTA_GUARD_REPLACED";

#[derive(Clone, Serialize, Deserialize)]
struct Replacement {
    name: String,
    ours: String,
    before: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replacements(Vec<Replacement>);

impl Replacement {
    /// Its value holds a secret or a folder of this step, so it is ours wherever it stands.
    fn is_unmistakable(&self) -> bool {
        self.name != NODE_PROXY_SWITCH && !NO_PROXY.contains(&self.name.as_str())
    }

    fn undo_in(&self, text: &str) -> String {
        text.replace(&self.ours, self.before.as_deref().unwrap_or_default())
    }
}

impl Replacements {
    pub fn new(env: &Env, changes: Changes) -> Self {
        let replacement = |(name, ours): (String, String)| {
            let before = env.exact(&name).map(str::to_owned);
            Replacement { name, ours, before }
        };
        Self(changes.into_iter().map(replacement).collect())
    }

    /// Those that a guard around this process has made.
    pub fn around(env: &Env) -> Self {
        env.get(RECORD_VARIABLE)
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }

    pub fn variables(&self) -> Changes {
        let record = (
            RECORD_VARIABLE.to_owned(),
            serde_json::to_string(self).unwrap_or_default(),
        );
        self.0
            .iter()
            .map(|it| (it.name.clone(), it.ours.clone()))
            .chain([record])
            .collect()
    }

    /// The changes that give `env` the user's values again, with whatever was added to them since. `None` removes a
    /// variable.
    pub fn undo(&self, env: &Env) -> Vec<(String, Option<String>)> {
        let names = self
            .0
            .iter()
            .map(|it| it.name.as_str())
            .chain([RECORD_VARIABLE]);
        names
            .filter_map(|name| Some((name.to_owned(), self.users_value(name, env.exact(name)?))))
            .collect()
    }

    /// The same for text such as `GITHUB_ENV`, in which a line may be `NAME=VALUE`.
    pub fn undo_in_lines(&self, text: &str) -> String {
        let undo_line = |line: &str| {
            let content = line.trim_end_matches(['\r', '\n']);
            let Some((name, value)) = content.split_once('=') else {
                return self.undo_in(line);
            };
            match self.users_value(name, value) {
                Some(value) => format!("{}={value}{}", self.undo_in(name), &line[content.len()..]),
                None => String::new(),
            }
        };
        text.split_inclusive('\n').map(undo_line).collect()
    }

    /// The same for any text.
    pub fn undo_in(&self, text: &str) -> String {
        // One of our values can be part of another.
        let longest_first = self
            .0
            .iter()
            .filter(|it| it.is_unmistakable())
            .sorted_by_key(|it| Reverse(it.ours.len()));
        longest_first.fold(text.to_owned(), |text, replacement| {
            replacement.undo_in(&text)
        })
    }

    fn users_value(&self, name: &str, value: &str) -> Option<String> {
        match self.0.iter().find(|it| it.name == name) {
            _ if name == RECORD_VARIABLE => None,
            Some(replacement) if replacement.ours == value => replacement.before.clone(),
            Some(replacement) if name != NODE_PROXY_SWITCH => Some(replacement.undo_in(value)),
            _ => Some(self.undo_in(value)),
        }
    }
}
