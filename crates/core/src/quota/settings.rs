//! Declares and reads the inputs for waiting, pacing, deferring and resuming.
//!
//! An input that cannot be read is recorded as a complaint in `InputValues`, and reading goes on, so that the user
//! hears of all mistakes at once.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use url::Url;

use guard_base::env::Env;
use guard_base::input::{InputValues, inputs};
use guard_base::say;
use guard_base::values;
use guard_wire::settings::entry;

use super::ledger::RequestLimits;
use super::router::Rules;
use super::start::OnExhausted;

inputs! {
    OVERLOAD_WAITS: "overload_waits", "Waits for one overloaded model, or none; by default 5s, and then 15s and 45s if no other model is left";
    MAX_WAIT: "max_wait" = "8m", "The longest that requests wait in all during one outage";
    REQUEST_TIMEOUT: "request_timeout" = "10m", "A provider that sends no content for this long counts as overloaded";
    ON_BLOCKED: "on_blocked" = "stop", "stop or next: whether a request that a content filter refused goes to the next model";
    CONCURRENCY: "concurrency", "Requests in flight with ample quota; by default 3 if the quota left is known, else no cap";
    REMAINING_PCT: "remaining_pct", "Percent of quota left; by default QUOTA_REMAINING_PCT, else the ledger's figure";
    REMAINING_COMMAND: "remaining_command", "A command that prints the percent of quota left";
    DAILY_LIMIT: "daily_limit", "Requests a day, as a number or model=number; by default learned from the provider";
    MINUTE_LIMIT: "minute_limit", "Requests a minute, as a number or model=number; by default learned from the provider";
    PROJECT: "project", "Any name, to say that a provider's keys all share one quota";
    ON_EXHAUSTED: "on_exhausted", "defer or run, when quota is spent before the start; by default the command runs, unless your own figure says to defer";
    RESUME_FOR: "resume_for" = "72h", "How long the answers of unfinished work are kept; 0s turns resume off";
    RESUME_SECRET: "resume_secret", "Seals kept answers in place of the request's own key";
    MAX_RUNS_PER_DAY: "max_runs_per_day", "Defer runs beyond this many in one quota day";
    MAX_REQUESTS: "max_requests", "Requests that one run may send to models; past that it is deferred, and the next resumes";
    WAIT_FOR_RESET: "wait_for_reset" = "10m", "With quota spent, sleep through a reset that is this near";
}

const REMAINING_VARIABLE: &str = "QUOTA_REMAINING_PCT";

/// The inputs above, parsed. `rules` holds those that the router needs for each request.
pub struct QuotaSettings {
    pub rules: Rules,
    pub request_timeout: Duration,
    /// What it prints replaces `rules.percent_left`. It is `None` if `remaining_pct` is set, since that comes first.
    pub remaining_command: Option<String>,
    pub project: Option<String>,
    pub on_exhausted: Option<OnExhausted>,
    pub resume_for: Duration,
    pub resume_secret: Option<String>,
    pub max_runs_per_day: Option<u32>,
}

impl QuotaSettings {
    /// `providers` holds the names and addresses of the user's own providers, which a limit may name.
    pub fn read(given: &InputValues, providers: &[(String, Url)], env: &Env) -> Self {
        let text = |input| given.text(input).map(str::to_owned);
        let remaining_command = match given.text(REMAINING_PCT) {
            Some(_) => None,
            None => text(REMAINING_COMMAND),
        };
        Self {
            rules: Rules {
                overload_waits: given.optional(OVERLOAD_WAITS, waits),
                max_wait: given.value(MAX_WAIT, values::duration),
                is_max_wait_written: given.written(MAX_WAIT).is_some(),
                wait_for_reset: given.value(WAIT_FOR_RESET, values::duration),
                retries_blocked: given.value(ON_BLOCKED, retries_blocked),
                concurrency: given.optional(CONCURRENCY, values::positive_count),
                max_requests: given.optional(MAX_REQUESTS, values::positive_count),
                percent_left: given
                    .optional(REMAINING_PCT, values::percent)
                    .or_else(|| percent_from_variable(given, env)),
                daily_limits: given.value(DAILY_LIMIT, |text| limits(text, providers)),
                minute_limits: given.value(MINUTE_LIMIT, |text| limits(text, providers)),
                ..Rules::default()
            },
            request_timeout: given.value(REQUEST_TIMEOUT, |text| {
                values::positive(values::duration(text)?)
            }),
            remaining_command,
            project: text(PROJECT),
            on_exhausted: given.optional(ON_EXHAUSTED, on_exhausted),
            resume_for: given.value(RESUME_FOR, values::duration),
            resume_secret: text(RESUME_SECRET),
            max_runs_per_day: given.optional(MAX_RUNS_PER_DAY, values::positive_count),
        }
    }
}

fn percent_from_variable(given: &InputValues, env: &Env) -> Option<f64> {
    match values::percent(env.get(REMAINING_VARIABLE)?) {
        Ok(percent) => Some(percent),
        Err(error) => {
            given.complain(
                REMAINING_PCT,
                say!(
                    "setting-in-variable",
                    remaining_variable = REMAINING_VARIABLE,
                    error = error.to_string()
                ),
            );
            None
        }
    }
}

/// Reads `none`, or a list of durations.
fn waits(text: &str) -> Result<Vec<Duration>> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    let items = values::list(text);
    // Spaces separate the waits if nothing else does. `5s 15s` would otherwise be read as one wait of 20 s.
    if let [only] = items.as_slice()
        && let Ok(waits) = only.split_whitespace().map(values::duration).collect()
    {
        return Ok(waits);
    }
    items.iter().map(|item| values::duration(item)).collect()
}

fn on_exhausted(text: &str) -> Result<OnExhausted> {
    match text.to_lowercase().as_str() {
        "defer" => Ok(OnExhausted::Defer),
        "run" => Ok(OnExhausted::Run),
        _ => bail!(say!("setting-defer-or-run", text = text)),
    }
}

fn retries_blocked(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "stop" => Ok(false),
        "next" => Ok(true),
        _ => bail!(say!("setting-stop-or-next", text = text)),
    }
}

/// Reads a list of `model=number`, with at most one bare number for all other models.
fn limits(text: &str, providers: &[(String, Url)]) -> Result<RequestLimits> {
    // `first=1,500` would otherwise be read as 1 for that model and 500 for the rest.
    ensure!(
        !has_thousands_separator(text),
        say!("setting-comma-in-number", text = text)
    );
    let items = values::list(text);
    let bare_numbers = items.iter().filter(|item| !item.contains('=')).count();
    ensure!(bare_numbers <= 1, say!("setting-bare-numbers", text = text));
    let mut limits = Vec::new();
    for item in &items {
        match item.rsplit_once('=') {
            Some((model, number)) => {
                let limit = values::positive_count(number.trim())?;
                let model = entry(model.trim(), providers)?;
                limits.push((Some(model.to_string()), u64::from(limit)));
            }
            None => {
                let limit = values::positive_count(item.trim())?;
                limits.push((None, u64::from(limit)));
            }
        }
    }
    Ok(RequestLimits(limits))
}

/// Whether a comma stands between a digit and a group of three digits.
fn has_thousands_separator(text: &str) -> bool {
    text.match_indices(',').any(|(comma, _)| {
        let group = text[comma + 1..]
            .split([',', ';', ' ', '\r', '\n'])
            .next()
            .unwrap_or_default();
        let is_three_digits = group.len() == 3 && group.chars().all(char::is_numeric);
        text[..comma].ends_with(char::is_numeric) && is_three_digits
    })
}
