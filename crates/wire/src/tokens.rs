//! Reads from a reply, in any provider's format, how many tokens it used. Reports and budgets add these up.

use std::ops::Add;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The fields whose sum is the input. A reply has only those of its own API.
const INPUT: [&str; 7] = [
    "promptTokenCount",
    "toolUsePromptTokenCount",
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "total_input_tokens",
    "total_tool_use_tokens",
];
/// The fields whose sum is the output.
const OUTPUT: [&str; 5] = [
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "output_tokens",
    "total_output_tokens",
    "total_thought_tokens",
];

/// Input includes cached tokens, and output includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    /// The counts in a reply's body, or in one event of a stream.
    pub fn of(body: &Value) -> Option<Self> {
        let places = [
            &body["usageMetadata"],
            &body["usage"],
            &body["message"]["usage"],
            &body["x_groq"]["usage"],
        ];
        let usage = places.into_iter().find(|usage| usage.is_object())?;
        let count = |name: &&str| usage[*name].as_u64();
        let sum = |names: &[&str]| names.iter().filter_map(count).fold(0, u64::saturating_add);
        // These two are totals. Routers send another API's fields beside them, which must not be added again.
        let input = count(&"prompt_tokens");
        let output = count(&"completion_tokens");
        Some(Self {
            input: input.unwrap_or_else(|| sum(&INPUT)),
            output: output.unwrap_or_else(|| sum(&OUTPUT)),
        })
    }

    /// Merges the counts of two events of one stream. They are running totals, so the larger is right.
    pub fn or_later(self, later: Self) -> Self {
        Self {
            input: self.input.max(later.input),
            output: self.output.max(later.output),
        }
    }

    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
        }
    }
}
