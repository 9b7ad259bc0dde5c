//! One thing that `watch` found, worded for an issue and for chat.

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::Serialize;

use guard_base::text::{counted, encode, markdown, moment, prose, span};
use guard_notify::chat::Message;
use guard_workflow::schedule::runs::RunStatus;

use super::judge::Trouble;
use crate::record::outcome::Cause;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    pub id: Option<Cause>,
    pub repository: String,
    pub workflow: Option<String>,
    pub path: Option<String>,
    pub message: String,
    pub fix: String,
    /// The first missed slot.
    pub slot: Option<DateTime<Utc>>,
    /// The run, or else the workflow's or the repository's page.
    pub url: String,
    pub issue_url: Option<String>,
    /// `run` has told people of it, in the issue at `issue_url`.
    pub reported_by_run: bool,
    #[serde(skip)]
    pub headline: &'static str,
}

/// The workflow that a finding is about.
pub struct WatchedWorkflow<'a> {
    pub server_url: &'a str,
    pub repository: &'a str,
    pub name: &'a str,
    pub path: &'a str,
    pub grace: TimeDelta,
    pub zone: Tz,
    pub enabled_again: bool,
}

impl Finding {
    pub fn of(trouble: Trouble, subject: &WatchedWorkflow) -> Self {
        let (headline, message, fix) = words(trouble, subject);
        let file = subject.path.rsplit('/').next().unwrap_or_default();
        let page = match trouble.run() {
            Some(run) => format!("runs/{}", run.id),
            None => format!("workflows/{}", encode(file)),
        };
        Self {
            id: Some(trouble.cause()),
            repository: subject.repository.to_owned(),
            workflow: Some(subject.name.to_owned()),
            path: Some(subject.path.to_owned()),
            message,
            fix: fix.to_owned(),
            slot: if let Trouble::Missed { first, .. } = trouble {
                Some(first)
            } else {
                None
            },
            url: format!(
                "{}/{}/actions/{page}",
                subject.server_url, subject.repository
            ),
            headline,
            ..Self::default()
        }
    }

    pub fn unreadable(server_url: &str, repository: &str, error: &str) -> Self {
        Self {
            id: Some(Cause::Unreadable),
            repository: repository.to_owned(),
            message: format!("The schedules are not being watched: {error}."),
            fix: "Give the token access, or take the repository out of `repo`. A workflow's own token reads no \
                  other private repository."
                .to_owned(),
            url: format!("{server_url}/{repository}"),
            headline: "cannot be watched",
            ..Self::default()
        }
    }

    pub fn body(&self) -> String {
        let place = self.path.as_ref().map_or(self.repository.clone(), |path| {
            format!("{}: {path}", self.repository)
        });
        let (message, place) = (prose(&self.message), markdown(&place));
        format!("**{message}**\n\n{}\n\n[{place}]({})", self.fix, self.url)
    }

    pub fn chat(&self, title: String) -> Message {
        let text = format!("{}\n{}", self.message, self.fix);
        let json = serde_json::to_value(self).unwrap_or_default();
        Message {
            title,
            text,
            link: Some(self.url.clone()),
            urgent: true,
            json,
        }
    }
}

fn words(trouble: Trouble, subject: &WatchedWorkflow) -> (&'static str, String, &'static str) {
    let when = |at| moment(at, subject.zone);
    let last = |at, did| format!("The scheduled run of {} {did}.", when(at));
    let grace = span(subject.grace.to_std().unwrap_or_default());
    match trouble {
        Trouble::Disabled => (
            "schedule disabled by GitHub",
            "GitHub turned this schedule off after 60 days without activity in the repository."
                .to_owned(),
            match subject.enabled_again {
                true => "`watch` has enabled it again. Start it by hand if the lost runs matter.",
                false => {
                    "Press \"Enable workflow\" on its page. `keepalive: true` lets `watch` do that."
                }
            },
        ),
        Trouble::Missed { first, slots } => (
            "scheduled run missed",
            format!(
                "No run has started for {}, from {}, after {grace} of grace.",
                counted(slots, "slot"),
                when(first)
            ),
            "Start it by hand with \"Run workflow\". If it stays silent, check https://www.githubstatus.com, and \
             check the file with `quota-guard doctor`.",
        ),
        Trouble::Failed(run) => (
            "scheduled run failed",
            last(run.created_at, "failed"),
            "Read the run's log, fix the cause and press \"Re-run jobs\".",
        ),
        Trouble::Cancelled(run) => (
            "scheduled run cancelled",
            last(run.created_at, "was cancelled"),
            "If nobody cancelled it, check the job's `timeout-minutes` and its `concurrency` group.",
        ),
        Trouble::NeverStarted(run) if run.status == RunStatus::Waiting => (
            "scheduled run never started",
            last(
                run.created_at,
                &format!("is still waiting to start, after {grace} of grace"),
            ),
            "Check that a runner with its labels is online, and that no approval or `concurrency` group holds it.",
        ),
        Trouble::NeverStarted(run) => (
            "scheduled run never started",
            last(run.created_at, "ended before any job began"),
            "The run's page gives the reason: often a mistake in the file, an action that is not allowed, or billing.",
        ),
    }
}
