//! Reads a provider's reply to a request for its list of models, in any provider's format, into the `Listing` that is
//! stored between runs.

use chrono::{DateTime, Utc};
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use guard_base::pattern::Pattern;

use super::names;
use crate::classify::classify;
use crate::diagnosis::Class;
use crate::prices::Price;

static MISSING_RIGHT: Pattern = Pattern::new(r"scope|permission|oauth");
const MOST_MODELS: usize = 2000;
const MOST_ALIASES: usize = 20;
const LONGEST_NAME: usize = 200;
/// The ways in which lists give prices.
const PRICES: [PriceFormat; 3] = [
    PriceFormat {
        input: "/pricing/prompt",
        output: "/pricing/completion",
        factor: 1e6,
    },
    PriceFormat {
        input: "/pricing/input",
        output: "/pricing/output",
        factor: 1.0,
    },
    PriceFormat {
        input: "/prompt_text_token_price",
        output: "/completion_text_token_price",
        factor: 1e-4,
    },
];

/// JSON pointers to a model's prices, and the factor that makes them dollars for a million tokens.
struct PriceFormat {
    input: &'static str,
    output: &'static str,
    factor: f64,
}

/// The models that a provider offers to one account.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub models: Vec<ListedModel>,
    /// Whether the list goes on, on another page or past `MOST_MODELS`.
    pub is_cut: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListedModel {
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Whether it could serve as a fallback: the list marks it neither as deprecated nor as made for other work than
    /// text.
    pub is_fit: bool,
    pub price: Option<Price>,
    /// When it was published, in seconds since 1970.
    pub created: Option<i64>,
}

/// Why a list could not be had, from the milder reason to the graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ListFailure {
    Unreadable,
    KeyRefused,
}

impl ListFailure {
    /// What an error reply to a request for a list shows.
    pub fn of_reply(status: u16, body: &[u8], now: DateTime<Utc>) -> Self {
        // The key may call models but not list them, or the server has no list. Neither needs its words read, for which
        // many patterns would be compiled while the first requests wait.
        if matches!(status, 403 | 404) {
            return Self::Unreadable;
        }
        let Some(diagnosis) = classify(status, &HeaderMap::new(), body, now) else {
            return Self::Unreadable;
        };
        // Some providers give a missing right the status of a wrong key.
        if diagnosis.class == Class::Auth && !MISSING_RIGHT.is_in(&diagnosis.message) {
            Self::KeyRefused
        } else {
            Self::Unreadable
        }
    }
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
                .is_some_and(|token| !token.is_empty());
        if models.is_empty() {
            return None;
        }
        Some(Self {
            models,
            is_cut: has_more || items.len() > MOST_MODELS,
        })
    }

    /// The model with this name. An alias, such as `gpt-9` or `gpt-9-latest`, also finds one of its dated snapshots.
    pub fn find(&self, model: &str) -> Option<&ListedModel> {
        let name = names::bare(model);
        let exact = self
            .models
            .iter()
            .find(|listed| listed.names().any(|known| known.eq_ignore_ascii_case(name)));
        if exact.is_some() {
            return exact;
        }
        let stem = names::stem(model);
        // A name with a date must match exactly. Only one with no date, or that ends in `latest` or `-0`, stands for
        // any snapshot.
        let is_alias =
            name.eq_ignore_ascii_case(&stem) || name.ends_with("latest") || name.ends_with("-0");
        if !is_alias {
            return None;
        }
        self.models
            .iter()
            .find(|listed| names::stem(&listed.name) == stem)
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
            let created = DateTime::parse_from_rfc3339(item["created_at"].as_str()?).ok()?;
            Some(created.timestamp())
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

/// Whether nothing in the list's item, in any provider's fields, says that the model is for other work than text.
fn writes_text(item: &Value) -> bool {
    let outputs = item["architecture"]["output_modalities"]
        .as_array()
        .or(item["output_modalities"].as_array());
    let methods = item["supportedGenerationMethods"].as_array();
    let has_only_text_output =
        outputs.is_none_or(|outputs| outputs.iter().all(|output| output == "text"));
    let generates =
        methods.is_none_or(|methods| methods.iter().any(|method| method == "generateContent"));
    let has_text_type = item["type"]
        .as_str()
        .is_none_or(|kind| ["model", "chat", "base"].contains(&kind));
    let chats = item["capabilities"]["completion_chat"] != false && item["supports_chat"] != false;
    has_only_text_output && generates && has_text_type && chats
}

/// The model's price, if the list gives one that covers all that a request costs.
fn price(item: &Value) -> Option<Price> {
    let number = |pointer| {
        let value = item.pointer(pointer)?;
        value.as_f64().or_else(|| value.as_str()?.parse().ok())
    };
    PRICES.into_iter().find_map(|format| {
        let price = Price {
            input: number(format.input)? * format.factor,
            output: number(format.output)? * format.factor,
        };
        // A router gives -1 for a price that varies.
        let is_real = [price.input, price.output]
            .iter()
            .all(|amount| amount.is_finite() && *amount >= 0.0);
        // Together, whose format has the factor 1, gives 0 for a model that it rents out by the hour.
        let is_rented = format.factor == 1.0 && price == Price::default();
        let charges_per_request = number("/pricing/request").is_some_and(|charge| charge > 0.0);
        if !is_real || is_rented || charges_per_request {
            return None;
        }
        Some(price)
    })
}

/// The highest prices among a model's hosts. Hugging Face names a price for each, and may choose any of them.
fn dearest(hosts: &[Value]) -> Option<Price> {
    let prices: Option<Vec<Price>> = hosts.iter().map(price).collect();
    prices?.into_iter().reduce(|a, b| Price {
        input: a.input.max(b.input),
        output: a.output.max(b.output),
    })
}
