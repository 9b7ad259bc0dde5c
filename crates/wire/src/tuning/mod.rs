//! Makes a request acceptable to a model that has refused it, without changing what the request means.
//!
//! `find` reads from the provider's error what could be changed, `apply` changes it, and `remember` keeps it for later
//! requests. A setting that only tunes the answer, such as `temperature`, is dropped. What the script relies on, such
//! as a schema, is never dropped, but `rewrite` can ask a substitute for it in another way. A substitute is a model that
//! the guard chose in place of the one that the command asked for.

mod ceiling;
mod find;
mod meaning;
mod mentions;
mod rewrite;
mod settings;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::text::short_hash;

pub use self::find::{Complaint, find, find_room};
pub use self::meaning::is_tuning;
pub use self::rewrite::Rewrite;
use self::settings::Settings;
pub use self::settings::stop_sequences;
use crate::request::Dialect;

/// A setting that a model rejects, and what to do about it. With no new name, ceiling or rewrite, it is dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    /// Its name, as the request spelt it.
    pub setting: String,
    /// A hash of the value that was rejected. The setting is dropped only when it has that value. `None` means that
    /// every value is rejected.
    value: Option<String>,
    /// The name under which the model takes the same setting.
    pub renamed_to: Option<String>,
    /// The most output tokens that the model takes. It applies to the output cap however a request names that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<u64>,
    /// Whether the ceiling is temporary: it is only the room that one prompt leaves in the context window, so it is not
    /// remembered.
    #[serde(skip)]
    pub is_temporary: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewrite: Option<Rewrite>,
}

impl Rejected {
    /// The start of an entry that does something other than drop `setting`. Jobs on different releases can share what is
    /// remembered, and one that does not know the change would drop the setting. The empty hash matches no value, which
    /// prevents that.
    fn keeping(setting: &str) -> Self {
        Self {
            setting: setting.to_owned(),
            value: Some(String::new()),
            ..Self::default()
        }
    }

    /// Whether this change is safe for the model that the command asked for. That model's answer is not checked closely,
    /// and the script may rely on any setting that it wrote for it.
    pub fn suits_own_model(&self) -> bool {
        let is_about_cap = self.ceiling.is_some() || self.renamed_to.is_some();
        self.rewrite.is_none() && (is_about_cap || is_tuning(&self.setting))
    }

    /// Whether both make the same change: to the same setting, or with a ceiling of the same kind (temporary or
    /// lasting). The rejected values and the ceilings may differ.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self.ceiling, other.ceiling) {
            (None, None) => self.setting == other.setting && self.rewrite == other.rewrite,
            (Some(_), Some(_)) => self.is_temporary == other.is_temporary,
            (Some(_), None) | (None, Some(_)) => false,
        }
    }
}

/// Adds `rejected` to what is `known` about a model.
pub fn remember(known: &mut Vec<Rejected>, rejected: Rejected) {
    if rejected.is_temporary {
        return;
    }
    if rejected.ceiling.is_none() {
        // An earlier renaming to the name that is now rejected was wrong.
        known.retain(|other| other.renamed_to.as_ref() != Some(&rejected.setting));
    }
    match known.iter_mut().find(|other| other.is_like(&rejected)) {
        Some(other) if rejected.ceiling.is_some() => *other = rejected,
        // A second rejected value shows that the setting itself is the trouble, whatever its value.
        Some(other) if other.value != rejected.value => other.value = None,
        Some(_) => {}
        None => known.push(rejected),
    }
}

/// `body` changed as `known` demands, with the items of `known` that changed it. `None` if none did.
pub fn apply<'a>(
    dialect: Dialect,
    body: &[u8],
    known: &'a [Rejected],
) -> Option<(Bytes, Vec<&'a Rejected>)> {
    if known.is_empty() {
        return None;
    }
    let mut settings = Settings::read(body)?;
    let lowest_ceiling = known.iter().filter_map(|rejected| rejected.ceiling).min();
    let mut applied = Vec::new();
    // A rewrite may set a value that the model rejects in turn, so the rewrites come first.
    for rejected in known
        .iter()
        .sorted_by_key(|rejected| rejected.rewrite.is_none())
    {
        let has_changed = match (rejected.ceiling, &rejected.rewrite) {
            (Some(most), _) => Some(most) == lowest_ceiling && lower_caps(&mut settings, most),
            (None, Some(rewrite)) => rewrite.apply(&rejected.setting, dialect, &mut settings),
            (None, None) => drop_or_rename(&mut settings, rejected),
        };
        if has_changed {
            applied.push(rejected);
        }
    }
    if applied.is_empty() {
        return None;
    }
    Some((settings.write().into(), applied))
}

/// Lowers each output cap that is above `most`. Returns whether there was one.
fn lower_caps(settings: &mut Settings, most: u64) -> bool {
    let mut has_lowered = false;
    for (name, sent) in settings.output_caps() {
        if sent > most {
            settings.set(&name, &most);
            has_lowered = true;
        }
    }
    has_lowered
}

/// Returns whether `settings` held the rejected setting, with the rejected value.
fn drop_or_rename(settings: &mut Settings, rejected: &Rejected) -> bool {
    let Some(value) = settings.get(&rejected.setting).map(ToOwned::to_owned) else {
        return false;
    };
    let is_other_value = rejected
        .value
        .as_ref()
        .is_some_and(|digest| *digest != short_hash(value.get()));
    // A setting that was dropped while it was off, as `logprobs: false` is, must stay when it is on.
    let is_needed = rejected.renamed_to.is_none()
        && !meaning::is_dispensable(&rejected.setting, &settings.value(&rejected.setting));
    if is_other_value || is_needed {
        return false;
    }
    settings.remove(&rejected.setting);
    if let Some(name) = &rejected.renamed_to {
        settings.set(name, &value);
    }
    true
}
