//! A JSON object whose values stay unparsed, so that a request can be edited while its other values keep their bytes
//! and their order.

use indexmap::IndexMap;
use serde_json::value::RawValue;

pub type Fields<'a> = IndexMap<String, &'a RawValue, foldhash::fast::RandomState>;
