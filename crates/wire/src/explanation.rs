//! The answer of `explain`, for people and as JSON.

use std::{fmt::Write, time::Duration};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde::Serialize;

use guard_base::redact::Redactor;
use guard_base::text::{inert, moment, one_line, rfc3339, span};

use crate::advice;
use crate::catalog::Provider;
use crate::classify::saved::Form;
use crate::diagnosis::{Class, Diagnosis, Measure};
use crate::reset::Reset;

#[derive(Serialize)]
pub struct Explanation {
    class: Option<Class>,
    input: Form,
    cause: String,
    status: Option<u16>,
    provider: Option<Provider>,
    model: Option<String>,
    quota: Option<String>,
    limit: Option<u64>,
    measure: Option<Measure>,
    wait_seconds: Option<f64>,
    next_reset: Option<String>,
    message: Option<String>,
    steps: Vec<String>,
    #[serde(skip)]
    rows: Vec<(&'static str, Option<String>)>,
}

impl Explanation {
    pub fn new(
        input: Form,
        found: Option<Diagnosis>,
        redactor: &Redactor,
        now: DateTime<Utc>,
    ) -> Self {
        let class = found.as_ref().map(|diagnosis| diagnosis.class);
        let mut diagnosis = found.unwrap_or_default();
        for text in [
            Some(&mut diagnosis.message),
            diagnosis.model.as_mut(),
            diagnosis.quota.as_mut(),
        ]
        .into_iter()
        .flatten()
        {
            *text = redactor.clean(text);
        }
        let cause = match (class, input) {
            (Some(_), _) => advice::cause(&diagnosis),
            (None, Form::Log) => "No error from a model's API was found in this log.".to_owned(),
            (None, _) => "This is a good answer: it holds no error.".to_owned(),
        };
        let reset = next_reset(&diagnosis, now);
        let message = Some(diagnosis.message.clone()).filter(|message| !message.is_empty());
        let rows = vec![
            ("Class", class.map(|class| class.name().to_owned())),
            ("Status", diagnosis.status.map(|status| status.to_string())),
            (
                "Provider",
                diagnosis
                    .provider
                    .map(|provider| provider.profile().title.to_owned()),
            ),
            ("Model", diagnosis.model.clone()),
            ("Quota", diagnosis.quota.clone()),
            (
                "Limit",
                advice::allowance(&diagnosis)
                    .map(|limit| limit.trim_start_matches("limit ").to_owned()),
            ),
            (
                "Wait",
                diagnosis
                    .wait
                    .map(|wait| wait_row(diagnosis.class, wait, reset.is_some())),
            ),
            ("Resets", reset.map(|at| moment(at, Tz::UTC))),
            ("Message", message.clone()),
        ];
        Self {
            class,
            input,
            cause,
            steps: class.map(|_| advice::steps(&diagnosis)).unwrap_or_default(),
            status: diagnosis.status,
            provider: diagnosis.provider,
            model: diagnosis.model,
            quota: diagnosis.quota,
            limit: diagnosis.limit,
            measure: diagnosis.measure,
            wait_seconds: diagnosis.wait.map(|wait| wait.as_secs_f64()),
            next_reset: reset.map(rfc3339),
            message,
            rows,
        }
    }

    pub fn text(&self) -> String {
        let mut text = format!("{}\n", self.cause);
        if self.class.is_some() {
            text.push('\n');
            for (label, value) in self
                .rows
                .iter()
                .filter_map(|(label, value)| Some((label, value.as_ref()?)))
            {
                let _ = writeln!(text, "{:<10}{}", format!("{label}:"), one_line(value));
            }
            text.push_str("\nWhat to do:\n");
            for (index, step) in self.steps.iter().enumerate() {
                let _ = writeln!(text, "{}. {step}", index + 1);
            }
        }
        inert(&text)
    }

    pub fn json(&self) -> serde_json::Result<String> {
        // The runner obeys `##[` anywhere in a line; the escape reads back as the same text.
        Ok(serde_json::to_string_pretty(self)?.replace("##[", "##\\u005b") + "\n")
    }
}

/// Known where the provider's day ends at a fixed time, and the error names no other.
fn next_reset(diagnosis: &Diagnosis, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let reset = diagnosis.provider?.profile().reset;
    (diagnosis.class == Class::DailyQuota && reset != Reset::Continuous).then(|| reset.next(now))
}

fn wait_row(class: Class, wait: Duration, fixed_reset: bool) -> String {
    let futile = matches!(class, Class::ZeroQuota | Class::TooLarge)
        || (fixed_reset && wait.as_secs() <= 60);
    format!(
        "{}{}",
        span(wait),
        if futile {
            " (as the error says, but it will not help)"
        } else {
            ""
        }
    )
}
