//! The network variables that the guard has changed, and how to take that back wherever they would do harm: in a
//! container, in a later step, and in a guard inside a guard.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;

use super::proxy::{Changes, NO_PROXY, NODE_PROXY_SWITCH};

/// Holds the replacements as JSON, so that this binary can undo them when the command starts it again, as it does
/// through the links named `curl` and `docker`.
const RECORD_VARIABLE: &str = "QUOTA_GUARD_REPLACED";

/// One variable, with the guard's value and the user's.
#[derive(Clone, Serialize, Deserialize)]
struct Replacement {
    name: String,
    ours: String,
    /// `None` if the user had not set the variable.
    before: Option<String>,
}

/// All the variables that one guard has changed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replacements(Vec<Replacement>);

impl Replacement {
    /// Whether the value holds a secret or a folder of this step, so that it is ours wherever it turns up. A value such
    /// as `1` or `127.0.0.1` could be anyone's.
    fn is_unmistakable(&self) -> bool {
        self.name != NODE_PROXY_SWITCH && !NO_PROXY.contains(&self.name.as_str())
    }

    /// `text` with the user's value wherever it had ours.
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

    /// The replacements that a guard around this process has made.
    pub fn around(env: &Env) -> Self {
        env.get(RECORD_VARIABLE)
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }

    /// The variables to set, including the record from which `around` reads them back.
    pub fn variables(&self) -> Changes {
        let record = (
            RECORD_VARIABLE.to_owned(),
            serde_json::to_string(self).unwrap_or_default(),
        );
        self.0
            .iter()
            .map(|replacement| (replacement.name.clone(), replacement.ours.clone()))
            .chain([record])
            .collect()
    }

    /// The changes that give `env` the user's values again, with whatever was added to them since. `None` removes a
    /// variable.
    pub fn undo(&self, env: &Env) -> Vec<(String, Option<String>)> {
        let names = self
            .0
            .iter()
            .map(|replacement| replacement.name.as_str())
            .chain([RECORD_VARIABLE]);
        names
            .filter_map(|name| Some((name.to_owned(), self.users_value(name, env.exact(name)?))))
            .collect()
    }

    /// Puts the user's values back in text such as `GITHUB_ENV`, in which a line may be `NAME=VALUE`. The line of a
    /// variable that the user had not set is removed.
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

    /// Puts the user's values back wherever any text holds one that is unmistakably ours.
    pub fn undo_in(&self, text: &str) -> String {
        // One of our values can be part of another, so the longest are replaced first.
        let longest_first = self
            .0
            .iter()
            .filter(|replacement| replacement.is_unmistakable())
            .sorted_by_key(|replacement| Reverse(replacement.ours.len()));
        let mut text = text.to_owned();
        for replacement in longest_first {
            text = replacement.undo_in(&text);
        }
        text
    }

    /// What the variable `name`, which now holds `value`, would hold without the guard. `None` means that it would not
    /// be set.
    fn users_value(&self, name: &str, value: &str) -> Option<String> {
        if name == RECORD_VARIABLE {
            return None;
        }
        match self.0.iter().find(|replacement| replacement.name == name) {
            // The variable is as the guard set it.
            Some(replacement) if replacement.ours == value => replacement.before.clone(),
            // The step has changed the value since, perhaps by adding to ours. Our value of the switch is just `1`,
            // which cannot be recognised inside another value.
            Some(replacement) if name != NODE_PROXY_SWITCH => Some(replacement.undo_in(value)),
            _ => Some(self.undo_in(value)),
        }
    }
}
