//! A snapshot of the environment, so that nothing else reads the process's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    /// The trimmed value. A blank one is unset: that is how an undefined secret or variable arrives.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(self.0.get(name)?.trim()).filter(|value| !value.is_empty())
    }

    /// The value as it is, even if it is blank.
    pub fn exact(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A leading `~` is the home folder, as in a shell.
    pub fn path(&self, text: &str) -> PathBuf {
        let rest = text
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
        match rest.zip(self.get("HOME").or(self.get("USERPROFILE"))) {
            Some((rest, home)) => PathBuf::from(format!("{home}{rest}")),
            None => PathBuf::from(text),
        }
    }

    /// `None` removes a variable.
    pub fn with<N: Into<String>>(
        &self,
        changes: impl IntoIterator<Item = (N, Option<String>)>,
    ) -> Self {
        let mut variables = self.0.clone();
        for (name, value) in changes {
            let _ = match value {
                Some(value) => variables.insert(name.into(), value),
                None => variables.remove(&name.into()),
            };
        }
        Self(variables)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// Where relative paths start from.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub path: &'a Path,
    pub env: &'a Env,
}

impl Folder<'_> {
    pub fn join(self, text: &str) -> PathBuf {
        self.path.join(self.env.path(text))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(
            pairs
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }
}
