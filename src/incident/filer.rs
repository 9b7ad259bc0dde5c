//! Makes the GitHub calls for the issue of an incident (a job's spell of trouble), as `guard_core::incident::filing`
//! has decided them. The incident's state is kept in the marker, a hidden last line of the issue's body.
//!
//! It works in two stages, with chat between them. `begin` opens the issue or comments on it. `finish` rewrites its
//! body with the record of who was told, closes duplicates, and assigns a new issue.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join;
use serde_json::json;
use tokio::time::timeout;

use guard_base::github::is_bot;
use guard_base::say;
use guard_base::text::listed;
use guard_core::incident::alert::Alert;
use guard_core::incident::filing;
use guard_core::incident::filing::{IncidentIssue, IssueAction, current};
use guard_core::incident::marker::Marker;
use guard_core::incident::state::{Decision, ISSUE, IncidentState, News};
use guard_core::incident::wording::IncidentWording;

use super::deadlines::within;
use super::notifier::Notifier;
use super::tracker::IssueTracker;

/// The most people that GitHub lets an issue be assigned to.
const ASSIGNEE_LIMIT: usize = 10;

/// All that is needed to file one alert.
pub struct Filer<'a> {
    pub notifier: &'a Notifier<'a>,
    pub tracker: &'a IssueTracker,
    /// All incident issues of the repository, oldest first.
    pub issues: &'a [IncidentIssue],
    /// This incident's issue, if it has one.
    pub existing: Option<&'a IncidentIssue>,
    pub action: IssueAction,
    pub alert: &'a Alert,
    pub decision: &'a Decision,
    pub wording: &'a IncidentWording<'a>,
}

/// What `Filer::begin` did, for chat and for `Filer::finish`.
#[derive(Default)]
pub struct Filed {
    issue: Option<IncidentIssue>,
    /// Whether this run opened `issue`.
    created: bool,
    /// What the issue's readers were told.
    pub told: Option<News>,
    /// Another run of the job opened an issue first, and tells people in place of this run. `issue` is that run's.
    pub lost_race: bool,
    /// Further open issues for the same job, which are to be closed.
    duplicates: Vec<IncidentIssue>,
    warning: Option<String>,
}

impl Filed {
    pub fn url(&self) -> Option<String> {
        self.issue.as_ref()?.url.clone()
    }
}

impl Filer<'_> {
    /// Opens the issue or comments on it. An error is kept as a warning.
    pub async fn begin(&self) -> Filed {
        let mut filed = Filed {
            issue: self.existing.cloned(),
            ..Filed::default()
        };
        if let Err(error) = self.act(&mut filed).await {
            filed.warning = Some(format!("{error:#}"));
        }
        let open_issues = self
            .issues
            .iter()
            .filter(|issue| issue.open && issue.marker.key == self.notifier.identity.key);
        // The job's oldest open issue stays, and any later one is a duplicate.
        filed.duplicates.extend(open_issues.skip(1).cloned());
        filed
    }

    async fn act(&self, filed: &mut Filed) -> Result<()> {
        match self.action {
            IssueAction::Open => self.open(filed).await?,
            IssueAction::Comment(news) => {
                if let Some(issue) = self.existing {
                    self.comment(issue, news, filed).await?;
                }
            }
            IssueAction::CountAsTold(news) => filed.told = Some(news),
            IssueAction::LeaveToOther => filed.lost_race = true,
            IssueAction::Nothing => {}
        }
        Ok(())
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
            within(end, &say!("filing-update"), self.save(issue, &filed, state)),
            within(end, &say!("filing-assign"), self.tidy(issue, &filed)),
        )
        .await;
        for result in [saved, tidied] {
            if let Err(error) = result {
                warnings.push(format!("{error:#}"));
            }
        }
        warnings
    }

    /// Creates the issue. Another run may do so at the same moment, and then the issue with the lower number stands.
    async fn open(&self, filed: &mut Filed) -> Result<()> {
        let deadline = self.notifier.deadlines.telling_ends;
        let told = self.decision.after(&[(ISSUE.to_owned(), News::Started)]);
        // Until this time, another run that finds the new issue leaves the chat messages to this run.
        let telling_until = if self.notifier.alerts.channels.is_empty() {
            None
        } else {
            Some(self.notifier.clock.now() + self.notifier.deadlines.time_left_to_tell())
        };
        let marker = Marker {
            incident: told.incident,
            telling_until,
            ..self.notifier.identity.clone()
        };
        let title = self.wording.title();
        let text = self.wording.body(&self.alert.body);
        let _ = timeout(self.share_of_time_left(), self.tracker.create_labels()).await;
        let own = within(
            deadline,
            &say!("filing-open"),
            self.tracker.create(&title, &text, &marker),
        )
        .await?;
        let listed = timeout(self.share_of_time_left(), self.tracker.list()).await;
        let listed = listed.ok().and_then(Result::ok).unwrap_or_default();
        filed.told = Some(News::Started);
        match current(&listed, &marker.key) {
            Some(rival) if rival.open && rival.number < own.number => {
                filed.issue = Some(rival.clone());
                filed.duplicates = vec![own];
                filed.lost_race = true;
            }
            _ => {
                filed.issue = Some(own);
                filed.created = true;
            }
        }
        Ok(())
    }

    /// The time allowed for an optional call: creating the labels, or looking for another run's issue.
    fn share_of_time_left(&self) -> Duration {
        self.notifier.deadlines.time_left_to_tell() / 4
    }

    async fn comment(&self, issue: &IncidentIssue, news: News, filed: &mut Filed) -> Result<()> {
        let text = self.wording.comment(news, !issue.open, &self.alert.message);
        let comment = self.tracker.repo.comment(issue.number, &text);
        within(
            self.notifier.deadlines.telling_ends,
            &say!("filing-comment"),
            comment,
        )
        .await?;
        filed.told = Some(news);
        Ok(())
    }

    /// Brings the issue's title, body and marker up to date, and closes or reopens it.
    async fn save(
        &self,
        issue: &IncidentIssue,
        filed: &Filed,
        state: &IncidentState,
    ) -> Result<()> {
        if filed.lost_race {
            return Ok(());
        }
        let update = filing::update(
            issue,
            &self.notifier.identity,
            self.decision,
            state,
            filed.told.is_some(),
        );
        // `None` means that the issue needs no change.
        let Some((marker, open)) = update else {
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
            self.wording.recovered_body(issue)
        };
        let updated = IncidentIssue {
            marker,
            text,
            ..issue.clone()
        };
        self.tracker.save(&updated, fields).await?;
        Ok(())
    }

    /// Closes duplicates, and assigns the issue if it is new.
    async fn tidy(&self, issue: &IncidentIssue, filed: &Filed) -> Result<()> {
        for duplicate in &filed.duplicates {
            self.tracker
                .close_duplicate(duplicate, issue.number)
                .await?;
        }
        // Assigning is a call of its own, because one bad name would keep the issue from being created.
        if filed.created {
            self.assign(issue.number).await
        } else {
            Ok(())
        }
    }

    /// The person who owns the repository, or else the one who started the run, unless that is a bot.
    async fn default_assignee(&self) -> Option<String> {
        if let Ok(repository) = self.tracker.repo.info().await
            && let Some(owner) = repository.owner
            && owner.kind == "User"
        {
            return Some(owner.login);
        }
        let actor = self.notifier.actor?;
        if is_bot(actor) {
            None
        } else {
            Some(actor.to_owned())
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
            chosen.extend(self.default_assignee().await);
        }
        let mut skipped = chosen.split_off(chosen.len().min(ASSIGNEE_LIMIT));
        if !chosen.is_empty() {
            skipped.extend(self.tracker.repo.assign(number, &chosen).await?);
        }
        ensure!(
            skipped.is_empty(),
            say!(
                "filing-not-assigned",
                people = listed(&skipped),
                limit = ASSIGNEE_LIMIT
            )
        );
        Ok(())
    }
}
