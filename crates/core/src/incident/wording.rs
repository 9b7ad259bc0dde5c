//! The words around an alert: the issue's title and footer, its comments, and what chat is told.

use std::time::Duration;

use chrono_tz::Tz;
use serde_json::json;

use guard_base::text::{
    counted, cut, cut_middle, markdown, moment, one_line, prose, rfc3339, span,
};
use guard_notify::chat::Message;

use super::state::{Incident, News};
use crate::record::outcome::{Cause, Outcome};

/// Leaves room for the footer and the marker under GitHub's 65,536 characters.
const BODY_LIMIT: usize = 56_000;
const RECOVERED: &str = "**Recovered.**";
const ACTION: &str = "Action needed.";
const NO_ACTION: &str = "No action needed.";
/// Trouble that should pass, and has not in this long, needs a person after all.
const PASSES_WITHIN: Duration = Duration::from_secs(18 * 3600);

pub struct IncidentWording<'a> {
    pub name: &'a str,
    pub headline: &'a str,
    pub incident: &'a Incident,
    /// Something beside the incident's cause will not pass by itself.
    pub needs_person: bool,
    /// Counts checks, as `watch` does, instead of runs.
    pub watch: bool,
    pub zone: Tz,
    pub run_url: Option<String>,
}

impl IncidentWording<'_> {
    pub fn title(&self) -> String {
        let headline = cut(&one_line(self.headline), 80);
        format!(
            "{}: {headline}",
            cut(&one_line(self.name), 250 - headline.chars().count())
        )
    }

    pub fn body(&self, report: &str) -> String {
        let report = if report.chars().count() > BODY_LIMIT {
            &cut_middle(report, BODY_LIMIT)
        } else {
            report
        };
        let since = moment(self.incident.since, self.zone);
        let closes = match (self.watch, self.incident.outcome) {
            (true, _) => "when the trouble is over",
            (false, Outcome::Ok) => "when a run no longer meets this",
            (false, _) => "when a run is `ok`",
        };
        let extent = self.extent();
        let (action, report) = (self.action(), report.trim_end());
        format!(
            "{action}\n\n{report}\n\n---\nSince {since}: {extent}. quota-guard closes this issue {closes}."
        )
    }

    /// The last report stays, under the good news.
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
        let (headline, lead) = (markdown(self.headline), self.lead(news));
        let action = self.action();
        format!(
            "{action} **Now: {headline}.** {gist}\n\n{reopened}{lead} The description has the latest report.{link}"
        )
    }

    pub fn message(&self, news: News, base: &Message, issue_url: Option<&str>) -> Message {
        let mut message = base.clone();
        if news == News::Recovered {
            (message.title, message.text) = (format!("{}: recovered", self.name), self.lead(news));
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
        let passes = outcome > Outcome::Ok && cause.is_some_and(Cause::is_passing);
        match backup_due {
            _ if !self.incident.is_ongoing() => NO_ACTION.to_owned(),
            _ if self.needs_person => ACTION.to_owned(),
            Some(due) => format!(
                "No action needed yet: a backup run is due at {}.",
                moment(due, self.zone)
            ),
            None if passes && self.incident.length() < PASSES_WITHIN => {
                "No action needed if this can wait for the next run.".to_owned()
            }
            None if (outcome, cause) == (Outcome::Ok, Some(Cause::Missed)) => {
                "No action needed unless the missed work is still wanted.".to_owned()
            }
            None => ACTION.to_owned(),
        }
    }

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

    fn extent(&self) -> String {
        let runs = counted(
            self.incident.runs,
            if self.watch {
                "failed check"
            } else {
                "affected run"
            },
        );
        let length = self.incident.length();
        if length.is_zero() {
            runs
        } else {
            format!("{runs} in {}", span(length))
        }
    }
}
