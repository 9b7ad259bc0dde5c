//! A JSON object whose values keep their bytes.

use indexmap::IndexMap;
use serde_json::value::RawValue;

pub type Fields<'a> = IndexMap<String, &'a RawValue, foldhash::fast::RandomState>;
