//! The scenarios that `quota-guard rehearse` offers, each a kind of trouble with a provider, and the names by which a
//! user can ask for them.

use anyhow::{Result, bail};

use guard_base::text::{cut, one_line};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scenario {
    #[default]
    DailyQuota,
    PerMinute,
    Overload,
    RetiredModel,
    RejectedSetting,
    EmptyAnswer,
    EverythingDown,
    Outage,
}

/// How a scenario is shown and asked for.
struct Description {
    scenario: Scenario,
    name: &'static str,
    premise: &'static str,
    /// Other names, in lower-case letters and digits, with spaces between them.
    aliases: &'static str,
}

const SCENARIOS: [Description; 8] = [
    Description {
        scenario: Scenario::DailyQuota,
        name: "daily-quota",
        premise: "The model's daily quota is spent",
        aliases: "daily quota dailylimit perday",
    },
    Description {
        scenario: Scenario::PerMinute,
        name: "per-minute",
        premise: "A request goes over the per-minute limit",
        aliases: "perminutelimit minute minutelimit ratelimit ratelimited rpm",
    },
    Description {
        scenario: Scenario::Overload,
        name: "overload",
        premise: "The model is overloaded, and stays so",
        aliases: "overloaded 503 529",
    },
    Description {
        scenario: Scenario::RetiredModel,
        name: "retired-model",
        premise: "The model has been retired",
        aliases: "retired modelretired modelgone gone modelnotfound 404",
    },
    Description {
        scenario: Scenario::RejectedSetting,
        name: "rejected-setting",
        premise: "The model rejects a tuning setting",
        aliases: "rejected setting badsetting badparameter rejectedparameter",
    },
    Description {
        scenario: Scenario::EmptyAnswer,
        name: "empty-answer",
        premise: "The model answers 200 with no text",
        aliases: "empty emptyresponse emptyreply",
    },
    Description {
        scenario: Scenario::EverythingDown,
        name: "everything-down",
        premise: "Every model is down",
        aliases: "alldown down everything",
    },
    Description {
        scenario: Scenario::Outage,
        name: "outage",
        premise: "A 55-hour outage of a daily job, replayed run by run",
        aliases: "replay 55h 55hour 55hours 55houroutage outagereplay replayoutage",
    },
];

impl Scenario {
    /// Its name and its premise.
    pub fn title(self) -> String {
        match SCENARIOS.iter().find(|row| row.scenario == self) {
            Some(row) => format!("{}. {}", row.name, row.premise),
            None => String::new(),
        }
    }

    /// The scenario that `text` names, whatever its letter case, spaces and punctuation.
    pub fn named(text: &str) -> Result<Self> {
        let wanted = letters_and_digits(text);
        for row in SCENARIOS {
            let is_alias = row.aliases.split(' ').any(|alias| alias == wanted);
            if is_alias || letters_and_digits(row.name) == wanted {
                return Ok(row.scenario);
            }
        }
        let shown = cut(&one_line(text), 60);
        bail!(
            "`{shown}` is not a scenario. Choose one of these, and put a command after `--`:\n{}",
            Self::list()
        )
    }

    /// All scenarios, one a line, for the help.
    pub fn list() -> String {
        SCENARIOS
            .map(|row| format!("  {:<18}{}", row.name, row.premise))
            .join("\n")
    }
}

fn letters_and_digits(text: &str) -> String {
    text.to_lowercase()
        .replace(|letter: char| !letter.is_alphanumeric(), "")
}
