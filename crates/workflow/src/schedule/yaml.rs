//! Reads YAML within limits, and finds the line of a value.

use std::io::{BufRead, Cursor};
use std::{cell::Cell, fmt};

use libyaml_safer::{Document, NodeData, Parser};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
pub use serde_yaml::Value;

pub const SIZE_LIMIT: usize = 1024 * 1024;
/// Bytes of text once every alias is written out, with `NODE_WEIGHT` for each value.
const EXPANDED_LIMIT: usize = 16 * SIZE_LIMIT;
const NODE_WEIGHT: usize = 32;
/// The scanner's time grows with the square of this depth, before the parser's own limit of 128 applies.
const BRACKET_LIMIT: usize = 1000;

/// Why a file could not be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Unreadable {
    pub line: usize,
    pub reason: String,
    /// The cron on that line, if it starts with a sign that YAML takes for its own.
    pub bare_cron: Option<String>,
}

impl Unreadable {
    pub fn whole(reason: impl ToString) -> Self {
        Self {
            line: 1,
            reason: reason.to_string(),
            bare_cron: None,
        }
    }
}

impl From<serde_yaml::Error> for Unreadable {
    fn from(error: serde_yaml::Error) -> Self {
        Self {
            line: error.location().map_or(1, |location| location.line()),
            ..Self::whole(error)
        }
    }
}

pub fn parse(text: &str) -> Result<Value, Unreadable> {
    if text.len() > SIZE_LIMIT {
        return Err(Unreadable::whole("it is over the limit of 1 MiB"));
    }
    if bracket_depth(text) > BRACKET_LIMIT {
        return Err(Unreadable::whole(format!(
            "its brackets nest over {BRACKET_LIMIT} deep"
        )));
    }
    Weigh(&Cell::new(EXPANDED_LIMIT)).deserialize(serde_yaml::Deserializer::from_str(text))?;
    let mut value: Value = serde_yaml::from_str(text)?;
    value.apply_merge()?;
    Ok(value)
}

/// For positions in `text`. It adds a line break, as this parser panics where a block scalar ends without one.
pub fn parser(text: &str) -> Parser<impl BufRead> {
    let mut parser = Parser::new();
    parser.set_input(Cursor::new(format!("{text}\n")));
    parser
}

/// A scalar as the text that GitHub makes of it.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(switch) => Some(switch.to_string()),
        _ => None,
    }
}

pub fn entries(value: &Value) -> impl Iterator<Item = (String, &Value)> {
    value
        .as_mapping()
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((text(key)?, value)))
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_sequence().into_iter().flatten()
}

fn bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'[' | b'{' => *depth += 1,
            b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// The keys and list positions that lead to a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place(Vec<String>);

impl Place {
    pub fn top(key: &str) -> Self {
        Self::default().join(key)
    }

    pub fn join(&self, step: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([step.to_string()]).collect())
    }

    pub fn parts(&self) -> &[String] {
        &self.0
    }

    /// Null where there is nothing.
    pub fn within<'a>(&self, root: &'a Value) -> &'a Value {
        self.0
            .iter()
            .fold(root, |holder, part| match part.parse::<usize>() {
                Ok(at) if holder.is_sequence() => &holder[at],
                _ => &holder[part],
            })
    }

    /// Counted from 1. A place that does not exist gives the line of what should hold it.
    pub fn line(&self, text: &str) -> usize {
        let Ok(document) = Document::load(&mut parser(text)) else {
            return 1;
        };
        let data = |index| document.get_node(index).map(|node| &node.data);
        let found = self.0.iter().try_fold((1, 1), |(_, holder), step| {
            let is_step =
                |key| matches!(data(key), Some(NodeData::Scalar { value, .. }) if value == step);
            let entry = match (data(holder), step.parse::<usize>()) {
                (Some(NodeData::Mapping { pairs, .. }), _) => pairs
                    .iter()
                    .map(|it| (it.key, it.value))
                    .find(|it| is_step(it.0)),
                (Some(NodeData::Sequence { items, .. }), Ok(at)) => {
                    items.get(at).map(|item| (*item, *item))
                }
                _ => None,
            };
            entry.ok_or(holder)
        });
        let node = document.get_node(found.map_or_else(|holder| holder, |(key, _)| key));
        node.map_or(1, |node| {
            (node.start_mark.line as usize + 1).min(text.lines().count().max(1))
        })
    }
}

/// Walks a document, aliases included, until the allowance is spent.
#[derive(Clone, Copy)]
struct Weigh<'a>(&'a Cell<usize>);

impl Weigh<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        let left = self.0.get().checked_sub(NODE_WEIGHT + bytes);
        self.0.set(
            left.ok_or_else(|| {
                E::custom("its values and aliases expand past the limit of 16 MiB")
            })?,
        );
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Weigh<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! weigh_scalars {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> { self.spend(0) })*
    };
}

impl<'de> Visitor<'de> for Weigh<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value without a tag (quote text that starts with `!`)")
    }

    weigh_scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(self)?.is_some() {}
        self.spend(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while map.next_entry_seed(self, self)?.is_some() {}
        self.spend(0)
    }
}
