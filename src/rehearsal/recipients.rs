//! Works out the issue and the chat message that a rehearsed run would send. It uses the same code to decide and to
//! word them as a real run does, and sends nothing.

use std::{collections::BTreeSet, time::Duration};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use guard_base::github::Context;
use guard_base::values;
use guard_core::incident::result::RunResult;
use guard_core::incident::state::{ISSUE, IncidentState, News, decide};
use guard_core::incident::wording::IncidentWording;
use guard_core::record::markdown;
use guard_core::record::report::Report;
use guard_notify::chat::Message;

/// What people would be told after one run.
pub struct Notification {
    pub news: News,
    pub title: String,
    /// The issue's description when it is opened, and after that a comment.
    pub issue: String,
    pub message: Message,
}

/// What the people of one job have been told so far, across the runs of a rehearsal. Only the issue is tracked, and
/// chat is taken to be told whenever the issue is.
#[derive(Default)]
pub struct Recipients(IncidentState);

impl Recipients {
    /// What they are told of the run in `report`. `None` if it is no news to them.
    pub fn hear(&mut self, report: &Report, now: DateTime<Utc>) -> Option<Notification> {
        let retry_at = report
            .retry_at
            .as_deref()
            .and_then(|text| values::time(text).ok());
        let run = RunResult {
            outcome: report.outcome,
            cause: report.cause,
            slot: None,
            retry_at,
            evidence: Default::default(),
        };
        let channels = BTreeSet::from([ISSUE.to_owned()]);
        // The zero is the input `alert_after`, so trouble is told without a delay.
        let decision = decide(&self.0, &run, &channels, Duration::ZERO, now);
        self.0 = decision.state.clone();
        let news = *decision.news.get(ISSUE)?;
        self.0.record(ISSUE, news, now);
        let wording = IncidentWording {
            name: &report.name,
            headline: &report.headline,
            incident: decision.state.incident.as_ref()?,
            needs_person: run.evidence.needs_person,
            watch: false,
            zone: Tz::UTC,
            run_url: None,
        };
        let issue = match news {
            News::Started => wording.body(&markdown::issue(report, &Context::default())),
            _ => wording.comment(news, false, &report.message()),
        };
        Some(Notification {
            news,
            title: wording.title(),
            issue,
            message: wording.message(news, &report.message(), None),
        })
    }
}
