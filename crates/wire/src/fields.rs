//! A JSON object whose values stay unparsed, so that a request can be edited while its other values keep their bytes
//! and their order.

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

pub type Fields<'a> = IndexMap<String, &'a RawValue, foldhash::fast::RandomState>;

/// A field's value, parsed. It is null for a field that is missing.
pub fn parsed(field: Option<&RawValue>) -> Value {
    field
        .and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default()
}
