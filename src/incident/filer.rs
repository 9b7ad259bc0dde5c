//! Carries out what `filing` decides: the issue is opened or commented on before chat, and written to after it.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join;
use serde_json::json;
use tokio::time::Instant;

use guard_base::github::Context;
use guard_core::incident::alert::Alert;
use guard_core::incident::filing;
use guard_core::incident::filing::{IncidentIssue, IssueAction, current};
use guard_core::incident::marker::Marker;
use guard_core::incident::state::{Decision, ISSUE, IncidentState, News};
use guard_core::incident::wording::IncidentWording;
use guard_io::clock::Clock;
use guard_notify::settings::AlertSettings;

use super::deadlines::{Deadlines, within};
use super::tracker::IssueTracker;

const ASSIGNEE_LIMIT: usize = 10;

/// Who tells, as whom, and by when.
pub struct Notifier<'a> {
    pub alerts: &'a AlertSettings,
    pub context: &'a Context,
    pub clock: &'a Clock,
    /// The marker of a new issue, without its state.
    pub identity: Marker,
    /// Who is assigned by default where no person owns the repository.
    pub actor: Option<&'a str>,
    pub deadlines: Deadlines,
}

pub struct Filer<'a> {
    pub notifier: &'a Notifier<'a>,
    pub tracker: &'a IssueTracker,
    pub issues: &'a [IncidentIssue],
    pub existing: Option<&'a IncidentIssue>,
    pub action: IssueAction,
    pub alert: &'a Alert,
    pub decision: &'a Decision,
    pub wording: &'a IncidentWording<'a>,
}

#[derive(Default)]
pub struct Filed {
    issue: Option<IncidentIssue>,
    created: bool,
    /// What the issue's readers were told.
    pub told: Option<News>,
    /// Another run opened its issue first, which is now `issue`.
    pub lost_race: bool,
    duplicates: Vec<IncidentIssue>,
    warning: Option<String>,
}

impl Filed {
    pub fn url(&self) -> Option<String> {
        self.issue.as_ref()?.url.clone()
    }
}

impl Filer<'_> {
    pub async fn begin(&self) -> Filed {
        let lost_race = self.action == IssueAction::LeaveToOther;
        let told = if let IssueAction::CountAsTold(news) = self.action {
            Some(news)
        } else {
            None
        };
        let mut filed = Filed {
            issue: self.existing.cloned(),
            lost_race,
            told,
            ..Filed::default()
        };
        let result = match (self.action, self.existing) {
            (IssueAction::Open, _) => self.open(&mut filed).await,
            (IssueAction::Comment(news), Some(issue)) => {
                self.comment(issue, news, &mut filed).await
            }
            _ => Ok(()),
        };
        filed.warning = result.err().map(|error| format!("{error:#}"));
        let others = self
            .issues
            .iter()
            .filter(|issue| issue.open && issue.marker.key == self.notifier.identity.key);
        filed.duplicates.extend(others.skip(1).cloned());
        filed
    }

    /// Writes down who has been told, and gives the warnings.
    pub async fn finish(&self, filed: Filed, state: &mut IncidentState) -> Vec<String> {
        let mut warnings = Vec::from_iter(filed.warning.clone());
        let Some(issue) = &filed.issue else {
            return warnings;
        };
        if filed.lost_race {
            state.incident.clone_from(&issue.marker.incident);
        }
        let end = self.notifier.deadlines.end;
        let (saved, tidied) = join(
            within(
                end,
                "update the incident issue",
                self.save(issue, &filed, state),
            ),
            within(end, "assign the incident issue", self.tidy(issue, &filed)),
        )
        .await;
        warnings.extend(
            [saved, tidied]
                .into_iter()
                .filter_map(Result::err)
                .map(|error| format!("{error:#}")),
        );
        warnings
    }

    async fn open(&self, filed: &mut Filed) -> Result<()> {
        let deadline = self.notifier.deadlines.telling_ends;
        let told = self.decision.after(&[(ISSUE.to_owned(), News::Started)]);
        let telling_until =
            self.notifier.clock.now() + deadline.saturating_duration_since(Instant::now());
        let telling_until =
            Some(telling_until).filter(|_| !self.notifier.alerts.channels.is_empty());
        let marker = Marker {
            incident: told.incident,
            telling_until,
            ..self.notifier.identity.clone()
        };
        let (title, text) = (self.wording.title(), self.wording.body(&self.alert.body));
        let _ = tokio::time::timeout(self.share_of_time_left(), self.tracker.create_labels()).await;
        let own = within(
            deadline,
            "open the incident issue",
            self.tracker.create(&title, &text, &marker),
        )
        .await?;
        let listed = tokio::time::timeout(self.share_of_time_left(), self.tracker.list()).await;
        let listed = listed.ok().and_then(Result::ok).unwrap_or_default();
        filed.told = Some(News::Started);
        match current(&listed, &marker.key).filter(|rival| rival.open && rival.number < own.number)
        {
            Some(rival) => {
                (filed.issue, filed.duplicates, filed.lost_race) =
                    (Some(rival.clone()), vec![own], true)
            }
            None => (filed.issue, filed.created) = (Some(own), true),
        }
        Ok(())
    }

    /// For a call that the issue can do without.
    fn share_of_time_left(&self) -> Duration {
        self.notifier
            .deadlines
            .telling_ends
            .saturating_duration_since(Instant::now())
            / 4
    }

    async fn comment(&self, issue: &IncidentIssue, news: News, filed: &mut Filed) -> Result<()> {
        let text = self.wording.comment(news, !issue.open, &self.alert.message);
        let comment = self.tracker.repo.comment(issue.number, &text);
        within(
            self.notifier.deadlines.telling_ends,
            "comment on the incident issue",
            comment,
        )
        .await?;
        filed.told = Some(news);
        Ok(())
    }

    async fn save(
        &self,
        issue: &IncidentIssue,
        filed: &Filed,
        state: &IncidentState,
    ) -> Result<()> {
        let update = filing::update(
            issue,
            &self.notifier.identity,
            self.decision,
            state,
            filed.told.is_some(),
        );
        let Some((marker, open)) = update.filter(|_| !filed.lost_race) else {
            return Ok(());
        };
        let mut fields = match (issue.open, open) {
            (true, false) => json!({ "state": "closed", "state_reason": "completed" }),
            (false, true) => json!({ "state": "open" }),
            _ => json!({}),
        };
        let text = if self.wording.incident.is_ongoing() {
            fields["title"] = self.wording.title().into();
            self.wording.body(&self.alert.body)
        } else {
            self.wording.recovered_body(&issue.text)
        };
        Ok(self
            .tracker
            .save(
                &IncidentIssue {
                    marker,
                    text,
                    ..issue.clone()
                },
                fields,
            )
            .await?)
    }

    async fn tidy(&self, issue: &IncidentIssue, filed: &Filed) -> Result<()> {
        for duplicate in &filed.duplicates {
            self.tracker
                .close_duplicate(duplicate, issue.number)
                .await?;
        }
        // Not part of the create, which one bad name would fail.
        if filed.created {
            self.assign(issue.number).await
        } else {
            Ok(())
        }
    }

    async fn assign(&self, number: u64) -> Result<()> {
        let names = self
            .notifier
            .alerts
            .assignees
            .iter()
            .flat_map(|entry| entry.split_whitespace());
        let mut chosen: Vec<String> = names
            .map(|name| name.trim_start_matches('@').to_owned())
            .collect();
        if chosen.is_empty() {
            let owner = self
                .tracker
                .repo
                .info()
                .await
                .ok()
                .and_then(|repository| repository.owner);
            let owner = owner
                .filter(|owner| owner.kind == "User")
                .map(|owner| owner.login);
            let actor = self
                .notifier
                .actor
                .filter(|actor| !actor.ends_with("[bot]"))
                .map(str::to_owned);
            chosen.extend(owner.or(actor));
        }
        let mut skipped = chosen.split_off(chosen.len().min(ASSIGNEE_LIMIT));
        if !chosen.is_empty() {
            skipped.extend(self.tracker.repo.assign(number, &chosen).await?);
        }
        ensure!(
            skipped.is_empty(),
            "the issue was not assigned to {}; set `assignees` to at most {ASSIGNEE_LIMIT} people with access",
            skipped.join(", ")
        );
        Ok(())
    }
}
