//! The troubles that can be rehearsed, and their names.

use anyhow::{Result, anyhow};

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

/// Each scenario, its name, its premise, and its aliases in lower-case letters and digits.
#[rustfmt::skip]
const SCENARIOS: [(Scenario, &str, &str, &str); 8] = [
    (Scenario::DailyQuota, "daily-quota", "The model's daily quota is spent", "daily quota dailylimit perday"),
    (Scenario::PerMinute, "per-minute", "A request goes over the per-minute limit",
        "perminutelimit minute minutelimit ratelimit ratelimited rpm"),
    (Scenario::Overload, "overload", "The model is overloaded, and stays so", "overloaded 503 529"),
    (Scenario::RetiredModel, "retired-model", "The model has been retired",
        "retired modelretired modelgone gone modelnotfound 404"),
    (Scenario::RejectedSetting, "rejected-setting", "The model rejects a tuning setting",
        "rejected setting badsetting badparameter rejectedparameter"),
    (Scenario::EmptyAnswer, "empty-answer", "The model answers 200 with no text", "empty emptyresponse emptyreply"),
    (Scenario::EverythingDown, "everything-down", "Every model is down", "alldown down everything"),
    (Scenario::Outage, "outage", "A 55-hour outage of a daily job, replayed run by run",
        "replay 55h 55hour 55hours 55houroutage outagereplay replayoutage"),
];

impl Scenario {
    /// Its name and its premise.
    pub fn title(self) -> String {
        let row = SCENARIOS.iter().find(|(scenario, ..)| *scenario == self);
        row.map(|(_, name, premise, _)| format!("{name}. {premise}"))
            .unwrap_or_default()
    }

    pub fn named(text: &str) -> Result<Self> {
        let squash = |text: &str| {
            text.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let wanted = squash(text);
        let mut rows = SCENARIOS.into_iter();
        let row = rows.find(|(_, name, _, aliases)| {
            squash(name) == wanted || aliases.split(' ').any(|it| it == wanted)
        });
        row.map(|(scenario, ..)| scenario).ok_or_else(|| {
            let shown = cut(&one_line(text), 60);
            anyhow!("`{shown}` is not a scenario. Choose one of these, and put a command after `--`:\n{}", Self::list())
        })
    }

    pub fn list() -> String {
        SCENARIOS
            .map(|(_, name, premise, _)| format!("  {name:<18}{premise}"))
            .join("\n")
    }
}
