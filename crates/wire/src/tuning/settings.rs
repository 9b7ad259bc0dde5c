//! A request's body as a list of settings, which can be changed one at a time while the others keep their bytes.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::mentions::normalize;
use crate::fields::parsed;
use crate::translate::values::as_list;

/// Fields that only group other settings. Some hold both tuning and a schema, so their members are handled one by one.
const GROUPS: [&str; 4] = [
    "generationConfig",
    "generation_config",
    "output_config",
    "text",
];
/// The names of the output cap in every API, without case or underscores.
const OUTPUT_CAPS: [&str; 3] = ["maxtokens", "maxcompletiontokens", "maxoutputtokens"];

type Object = IndexMap<String, Box<RawValue>>;

pub struct Settings {
    top: Object,
    /// The members of each of `GROUPS` that the request has.
    groups: Vec<(&'static str, Object)>,
}

impl Settings {
    /// `None` if `body` is no JSON object.
    pub fn read(body: &[u8]) -> Option<Self> {
        let top: Object = serde_json::from_slice(body).ok()?;
        let groups = GROUPS
            .into_iter()
            .filter_map(|name| Some((name, serde_json::from_str(top.get(name)?.get()).ok()?)))
            .collect();
        Some(Self { top, groups })
    }

    pub fn write(mut self) -> Vec<u8> {
        for (name, members) in &self.groups {
            if members.is_empty() {
                // A model that knows none of a group's members may not know the group either.
                self.top.shift_remove(*name);
            } else {
                self.top.insert((*name).to_owned(), raw(members));
            }
        }
        raw(&self.top).get().into()
    }

    /// Each setting, with the groups replaced by their members.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        let members = self.groups.iter().flat_map(|(_, members)| members);
        self.top
            .iter()
            .filter(|(name, _)| !GROUPS.contains(&name.as_str()))
            .chain(members)
            .map(|(name, value)| (name.as_str(), &**value))
    }

    pub fn get(&self, name: &str) -> Option<&RawValue> {
        let (_, value) = self.iter().find(|(other, _)| *other == name)?;
        Some(value)
    }

    /// The setting, parsed. It is null if the request has none.
    pub fn value(&self, name: &str) -> Value {
        parsed(self.get(name))
    }

    /// Like `value`, for a field at the top of the body. A group is given as the request had it.
    pub fn top_value(&self, name: &str) -> Value {
        parsed(self.top.get(name).map(|value| &**value))
    }

    /// Changes the setting where it is, or adds it to the top of the body.
    pub fn set(&mut self, name: &str, value: &impl Serialize) {
        self.holder_of(name).insert(name.to_owned(), raw(value));
    }

    /// Returns whether the request had the setting.
    pub fn remove(&mut self, name: &str) -> bool {
        self.holder_of(name).shift_remove(name).is_some()
    }

    fn holder_of(&mut self, name: &str) -> &mut Object {
        let mut groups = self.groups.iter_mut().map(|(_, members)| members);
        groups
            .find(|members| members.contains_key(name))
            .unwrap_or(&mut self.top)
    }

    /// The request's limits on output tokens, each with its name.
    pub fn output_caps(&self) -> Vec<(String, u64)> {
        self.iter()
            .filter(|(name, _)| OUTPUT_CAPS.contains(&normalize(name).as_str()))
            .filter_map(|(name, value)| {
                Some((name.to_owned(), value.get().parse::<f64>().ok()? as u64))
            })
            .collect()
    }
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("JSON values and maps with text keys can be written")
}

pub fn is_stop(name: &str) -> bool {
    matches!(normalize(name).as_str(), "stop" | "stopsequences")
}

/// The texts at which the request in `body` wants its answer to end.
pub fn stop_sequences(body: &[u8]) -> Vec<String> {
    let Some(settings) = Settings::read(body) else {
        return Vec::new();
    };
    let Some((name, _)) = settings.iter().find(|(name, _)| is_stop(name)) else {
        return Vec::new();
    };
    as_list(&settings.value(name))
        .iter()
        .filter_map(Value::as_str)
        .filter(|sequence| !sequence.is_empty())
        .map(str::to_owned)
        .collect()
}
