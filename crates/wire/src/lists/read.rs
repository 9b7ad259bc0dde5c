//! Reads a list of models, in any provider's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names;

const MOST_MODELS: usize = 2000;
const MOST_ALIASES: usize = 20;
const LONGEST_NAME: usize = 200;
/// Where the prices of input and output stand, and what makes them dollars for a million tokens.
const PRICES: [(&str, &str, f64); 3] = [
    ("/pricing/prompt", "/pricing/completion", 1e6),
    ("/pricing/input", "/pricing/output", 1.0),
    (
        "/prompt_text_token_price",
        "/completion_text_token_price",
        1e-4,
    ),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub models: Vec<ListedModel>,
    /// It goes on, on another page or past our limit.
    pub is_cut: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListedModel {
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Nothing in the list says that it is for other work than text, or on its way out.
    pub is_fit: bool,
    pub price: Option<Price>,
    pub created: Option<i64>,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Listing {
    /// `None` for anything but a list with a model in it.
    pub fn read(body: &[u8]) -> Option<Self> {
        let root: Value = serde_json::from_slice(body).ok()?;
        let items = [&root["data"], &root["models"], &root]
            .into_iter()
            .find_map(Value::as_array)?;
        let models: Vec<_> = items
            .iter()
            .take(MOST_MODELS)
            .filter_map(ListedModel::read)
            .collect();
        let has_more = root["has_more"] == true
            || root["nextPageToken"]
                .as_str()
                .is_some_and(|it| !it.is_empty());
        (!models.is_empty()).then_some(Self {
            models,
            is_cut: has_more || items.len() > MOST_MODELS,
        })
    }

    /// By its own name, or else by an alias that stands for its snapshots.
    pub fn find(&self, model: &str) -> Option<&ListedModel> {
        let (name, stem) = (names::bare(model), names::stem(model));
        let is_alias =
            name.eq_ignore_ascii_case(&stem) || name.ends_with("latest") || name.ends_with("-0");
        let exact = self
            .models
            .iter()
            .find(|it| it.names().any(|listed| listed.eq_ignore_ascii_case(name)));
        exact.or_else(|| {
            self.models
                .iter()
                .find(|it| is_alias && names::stem(&it.name) == stem)
        })
    }
}

impl ListedModel {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.aliases)
    }

    fn read(item: &Value) -> Option<Self> {
        if item["active"] == false || item["lifecycle"] == "retired" {
            return None;
        }
        let time = || {
            Some(
                chrono::DateTime::parse_from_rfc3339(item["created_at"].as_str()?)
                    .ok()?
                    .timestamp(),
            )
        };
        Some(Self {
            name: name(&item["id"]).or_else(|| name(&item["name"]))?,
            aliases: item["aliases"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(name)
                .take(MOST_ALIASES)
                .collect(),
            is_fit: writes_text(item) && item["lifecycle"] != "deprecated",
            price: price(item).or_else(|| dearest(item["providers"].as_array()?)),
            created: item["created"].as_i64().or_else(time),
        })
    }
}

fn name(value: &Value) -> Option<String> {
    let is_name = |text: &&str| {
        (1..=LONGEST_NAME).contains(&text.len()) && text.chars().all(|c| c.is_ascii_graphic())
    };
    value
        .as_str()
        .map(names::bare)
        .filter(is_name)
        .map(str::to_owned)
}

fn writes_text(item: &Value) -> bool {
    let outputs = item["architecture"]["output_modalities"]
        .as_array()
        .or(item["output_modalities"].as_array());
    let methods = item["supportedGenerationMethods"].as_array();
    outputs.is_none_or(|outputs| outputs.iter().all(|output| output == "text"))
        && methods.is_none_or(|methods| methods.iter().any(|method| method == "generateContent"))
        && item["type"]
            .as_str()
            .is_none_or(|kind| ["model", "chat", "base"].contains(&kind))
        && item["capabilities"]["completion_chat"] != false
        && item["supports_chat"] != false
}

fn price(item: &Value) -> Option<Price> {
    let number = |place| {
        item.pointer(place)
            .and_then(|it| it.as_f64().or_else(|| it.as_str()?.parse().ok()))
    };
    PRICES.into_iter().find_map(|(input, output, unit)| {
        let price = Price {
            input: number(input)? * unit,
            output: number(output)? * unit,
        };
        // A router names -1. Together names 0 for a model that it rents out by the hour.
        let is_real = [price.input, price.output]
            .iter()
            .all(|it| it.is_finite() && *it >= 0.0);
        let is_free = price == Price::default();
        let has_other_charge =
            unit == 1.0 && is_free || number("/pricing/request").is_some_and(|it| it > 0.0);
        (is_real && !has_other_charge).then_some(price)
    })
}

/// Hugging Face names a price for each host of a model, and may choose any of them.
fn dearest(hosts: &[Value]) -> Option<Price> {
    let prices: Option<Vec<Price>> = hosts.iter().map(price).collect();
    prices?.into_iter().reduce(|a, b| Price {
        input: a.input.max(b.input),
        output: a.output.max(b.output),
    })
}
