//! A copy of the environment variables. It is made once and passed around, so that no other code reads the process's
//! environment, and a test can supply any variables that it likes.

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

    /// `text` as a path in which a leading `~` stands for the home folder, as in a shell.
    pub fn path(&self, text: &str) -> PathBuf {
        if let Some(rest) = text.strip_prefix('~')
            && (rest.is_empty() || rest.starts_with(['/', '\\']))
            && let Some(home) = self.get("HOME").or(self.get("USERPROFILE"))
        {
            return PathBuf::from(format!("{home}{rest}"));
        }
        PathBuf::from(text)
    }

    /// A copy with these variables set. A value of `None` removes the variable.
    pub fn with<N: Into<String>>(
        &self,
        changes: impl IntoIterator<Item = (N, Option<String>)>,
    ) -> Self {
        let mut variables = self.0.clone();
        for (name, value) in changes {
            match value {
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

/// The folder that relative paths in the settings start from, with the environment that says what `~` means.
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
