//! The tokens that a reply says it used.

use std::ops::Add;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const INPUT: [&str; 7] = [
    "promptTokenCount",
    "toolUsePromptTokenCount",
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "total_input_tokens",
    "total_tool_use_tokens",
];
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
        // Routers add one dialect's names to another's totals.
        let (input, output) = (count(&"prompt_tokens"), count(&"completion_tokens"));
        Some(Self {
            input: input.unwrap_or_else(|| sum(&INPUT)),
            output: output.unwrap_or_else(|| sum(&OUTPUT)),
        })
    }

    /// The events of a stream give running totals.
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
