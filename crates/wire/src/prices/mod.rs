//! What models cost, and whether one can cost more than another.
//!
//! Few providers give prices in their lists of models. For the others there is `published.tsv`, which
//! `scripts/refresh_prices.py` makes from LiteLLM's data. The table is searched as text, and only the row that is
//! wanted is parsed.

use memchr::memmem;
use serde::{Deserialize, Serialize};

const PUBLISHED: &str = include_str!("published.tsv");

/// Dollars for a million tokens. The default is free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

/// A model's prices, which can rise with the length of the prompt. The rate for the shortest prompts comes first.
#[derive(Clone, Debug, PartialEq)]
pub struct Tariff(Vec<Rate>);

/// The price for prompts that are too long for the rate before it, and have at most `longest_prompt` tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rate {
    longest_prompt: u64,
    price: Price,
}

impl Tariff {
    /// One price for prompts of any length.
    pub fn flat(price: Price) -> Self {
        Self(vec![Rate {
            longest_prompt: u64::MAX,
            price,
        }])
    }

    /// The tariff in the table. The name must match in full, since two snapshots of a model can differ in price.
    pub fn published(provider: &str, model: &str) -> Option<Self> {
        let row_start = format!("\n{provider}\t{}\t", model.to_lowercase());
        let at = memmem::find(PUBLISHED.as_bytes(), row_start.as_bytes())?;
        let cells = PUBLISHED[at + row_start.len()..].lines().next()?;
        let rates: Option<Vec<Rate>> = cells.split('\t').map(Rate::parse).collect();
        rates.map(Self)
    }

    /// Whether neither input nor output costs more than under `other`, for any prompt that both models take.
    pub fn is_no_dearer_than(&self, other: &Self) -> bool {
        // Prices change only where a rate ends, so those lengths stand for all others.
        let mut lengths = self
            .0
            .iter()
            .chain(&other.0)
            .map(|rate| rate.longest_prompt);
        lengths.all(|length| match (self.at(length), other.at(length)) {
            (Some(own), Some(most)) => own.input <= most.input && own.output <= most.output,
            _ => true,
        })
    }

    /// The cost of a million tokens in and a million out, with short prompts, in millionths of a dollar.
    pub fn usual_cost(&self) -> u64 {
        let Price { input, output } = self.0[0].price;
        ((input + output) * 1e6) as u64
    }

    /// `None` for a prompt that the model does not take.
    fn at(&self, prompt_length: u64) -> Option<Price> {
        let rate = self
            .0
            .iter()
            .find(|rate| prompt_length <= rate.longest_prompt)?;
        Some(rate.price)
    }
}

impl Rate {
    /// Reads a cell such as `200000 1.25 10`.
    fn parse(cell: &str) -> Option<Self> {
        let mut numbers = cell.split(' ');
        Some(Self {
            longest_prompt: numbers.next()?.parse().ok()?,
            price: Price {
                input: numbers.next()?.parse().ok()?,
                output: numbers.next()?.parse().ok()?,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Provider;

    fn tariff(cells: &[&str]) -> Tariff {
        Tariff(cells.iter().filter_map(|cell| Rate::parse(cell)).collect())
    }

    #[test]
    fn every_row_is_found_and_is_of_a_known_provider() {
        let rows: Vec<&str> = PUBLISHED
            .lines()
            .filter(|line| !line.starts_with('#'))
            .collect();
        assert!(rows.len() > 100);
        for row in rows {
            let cells: Vec<&str> = row.split('\t').collect();
            assert!(Provider::named(cells[0]).is_some(), "{row}");
            let Tariff(rates) = Tariff::published(cells[0], cells[1]).expect(row);
            assert_eq!(rates.len(), cells.len() - 2, "{row}");
            assert!(rates.is_sorted_by_key(|rate| rate.longest_prompt), "{row}");
        }
    }

    #[test]
    fn a_higher_price_for_long_prompts_counts_only_if_the_other_model_takes_them() {
        let rising = tariff(&["200000 1 1", "1000000 3 3"]);
        assert!(rising.is_no_dearer_than(&tariff(&["128000 2 2"])));
        assert!(!rising.is_no_dearer_than(&tariff(&["400000 2 2"])));
        assert!(!tariff(&["400000 2 2"]).is_no_dearer_than(&rising));
        assert!(!tariff(&["1000 1 3"]).is_no_dearer_than(&tariff(&["1000 9 2"])));
    }
}
