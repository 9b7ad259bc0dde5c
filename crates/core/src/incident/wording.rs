//! Words an incident (a job's spell of trouble) for people: its issue's title, body and comments, and chat messages.
//!
//! The report on the latest run is written elsewhere. This file puts around it whether the reader must act, what is
//! new, and how long the trouble has lasted.

use std::time::Duration;

use chrono_tz::Tz;
use serde_json::json;

use guard_base::text::{
    counted, cut, cut_middle, markdown, moment, one_line, prose, rfc3339, span,
};
use guard_notify::chat::Message;

use super::state::{Incident, News};
use crate::record::outcome::{Cause, Outcome};

/// Leaves room under GitHub's 65,536 characters for the footer and for the hidden line that holds the issue's state.
const BODY_LIMIT: usize = 56_000;
const RECOVERED: &str = "**Recovered.**";
const ACTION: &str = "Action needed.";
const NO_ACTION: &str = "No action needed.";
/// Trouble that should pass, and has not in this long, needs a person after all.
const PASSES_WITHIN: Duration = Duration::from_secs(18 * 3600);

/// What every text about one incident is made from.
pub struct IncidentWording<'a> {
    /// The job's name.
    pub name: &'a str,
    /// A few words on what is wrong, such as `daily quota spent`.
    pub headline: &'a str,
    pub incident: &'a Incident,
    /// Something beside the incident's cause will not pass by itself.
    pub needs_person: bool,
    /// The incident was found by `watch`, the command that checks workflows from outside, so it is counted in checks
    /// and not in runs.
    pub watch: bool,
    pub zone: Tz,
    pub run_url: Option<String>,
}

impl IncidentWording<'_> {
    pub fn title(&self) -> String {
        // GitHub allows a title 256 characters. The name gets what the headline leaves.
        let headline = cut(&one_line(self.headline), 80);
        format!(
            "{}: {headline}",
            cut(&one_line(self.name), 250 - headline.chars().count())
        )
    }

    /// The issue's body while the incident lasts.
    pub fn body(&self, report: &str) -> String {
        let report = if report.chars().count() > BODY_LIMIT {
            &cut_middle(report, BODY_LIMIT)
        } else {
            report
        };
        let since = moment(self.incident.since, self.zone);
        let closes = if self.watch {
            "when the trouble is over"
        } else if self.incident.outcome == Outcome::Ok {
            "when a run no longer meets this"
        } else {
            "when a run is `ok`"
        };
        let extent = self.extent();
        let action = self.action();
        let report = report.trim_end();
        format!(
            "{action}\n\n{report}\n\n---\nSince {since}: {extent}. quota-guard closes this issue {closes}."
        )
    }

    /// The issue's body once the incident has ended. The `earlier` body stays, under the good news.
    pub fn recovered_body(&self, earlier: &str) -> String {
        if earlier.starts_with(RECOVERED) {
            return earlier.to_owned();
        }
        let ended = moment(self.incident.ended.unwrap_or(self.incident.last), self.zone);
        let lead = self.lead(News::Recovered);
        format!(
            "{RECOVERED} {lead} Nothing is left to do.\n\nEnded {ended}. The last report follows.\n\n---\n{earlier}"
        )
    }

    /// A comment on the issue, which quotes the first line of the chat `message`.
    pub fn comment(&self, news: News, reopened: bool, message: &Message) -> String {
        let link = self
            .run_url
            .as_ref()
            .map(|url| format!(" [See the run]({url})."))
            .unwrap_or_default();
        if news == News::Recovered {
            return format!("{NO_ACTION} {RECOVERED} {}{link}", self.lead(news));
        }
        let reopened = if reopened {
            "Reopened, because the trouble has not ended. "
        } else {
            ""
        };
        let gist = prose(&cut(
            message.text.trim().lines().next().unwrap_or_default(),
            500,
        ));
        let headline = markdown(self.headline);
        let lead = self.lead(news);
        let action = self.action();
        format!(
            "{action} **Now: {headline}.** {gist}\n\n{reopened}{lead} The description has the latest report.{link}"
        )
    }

    /// The chat message: the run's own, `base`, with the incident's news added.
    pub fn message(&self, news: News, base: &Message, issue_url: Option<&str>) -> Message {
        let mut message = base.clone();
        if news == News::Recovered {
            message.title = format!("{}: recovered", self.name);
            message.text = self.lead(news);
            message.urgent = false;
        } else if news != News::Started || self.incident.runs > 1 {
            message.text = format!("{}\n{}", self.lead(news), base.text);
        }
        message.text = format!("{}\n{}", self.action(), message.text);
        message.link = issue_url.map(str::to_owned).or(message.link);
        if !message.json.is_object() {
            message.json = json!({});
        }
        let Incident { since, runs, .. } = self.incident;
        message.json["issue_url"] = json!(issue_url);
        message.json["incident"] =
            json!({ "name": self.name, "news": news, "since": rfc3339(*since), "runs": runs });
        message
    }

    /// Whether the reader must act, which every message says first.
    fn action(&self) -> String {
        let Incident {
            outcome,
            cause,
            backup_due,
            ..
        } = *self.incident;
        if !self.incident.is_ongoing() {
            return NO_ACTION.to_owned();
        }
        if self.needs_person {
            return ACTION.to_owned();
        }
        if let Some(due) = backup_due {
            return format!(
                "No action needed yet: a backup run is due at {}.",
                moment(due, self.zone)
            );
        }
        let passes_by_itself = outcome > Outcome::Ok && cause.is_some_and(Cause::is_temporary);
        if passes_by_itself && self.incident.length() < PASSES_WITHIN {
            return "No action needed if this can wait for the next run.".to_owned();
        }
        if outcome == Outcome::Ok && cause == Some(Cause::Missed) {
            return "No action needed unless the missed work is still wanted.".to_owned();
        }
        ACTION.to_owned()
    }

    /// The sentence that says why the reader is being told now.
    fn lead(&self, news: News) -> String {
        let extent = self.extent();
        match news {
            News::Started => format!("So far: {extent}."),
            News::Worse => format!("It got worse. So far: {extent}."),
            News::Changed => format!("The cause changed. So far: {extent}."),
            News::Reminder => format!("Still not fixed: {extent}."),
            News::Eased => "The job delivers again, but something still needs a person.".to_owned(),
            News::Recovered if self.watch => {
                format!("The trouble is no longer seen, after {extent}.")
            }
            News::Recovered => format!("Back to normal after {extent}."),
        }
    }

    /// How far the incident has gone, such as `3 affected runs` and the time that they span.
    fn extent(&self) -> String {
        let unit = if self.watch {
            "failed check"
        } else {
            "affected run"
        };
        let runs = counted(self.incident.runs, unit);
        let length = self.incident.length();
        if length.is_zero() {
            runs
        } else {
            format!("{runs} in {}", span(length))
        }
    }
}
