//! One check of every watched repository. Calls go one at a time, as GitHub asks.

use anyhow::Result;
use chrono::TimeDelta;
use tokio::sync::OnceCell;

use guard_base::github::Context;
use guard_core::incident::alert::Announcement;
use guard_core::watch::finding::{Finding, WatchedWorkflow};
use guard_core::watch::judge::{Trouble, WorkflowStatus};
use guard_core::watch::report::{WatchReport, WatchedRepository, WorkflowRow};
use guard_core::watch::settings::Watch;
use guard_io::clock::Clock;
use guard_notify::settings::AlertSettings;

use super::incidents::{Topic, WatchIncidents};
use super::reader::{CheckedWorkflow, HistoryReader};
use super::{remedy, state};
use crate::github;
use crate::github::error::Kind;
use crate::github::{GitHub, Repo};
use crate::incident::tracker::{IssueTracker, Lookup};

/// GitHub's default, and its most for a public repository.
const RETENTION_DAYS: u16 = 90;

struct Check<'a> {
    settings: &'a Watch,
    incidents: WatchIncidents<'a>,
    report: WatchReport,
}

pub async fn check(
    settings: &Watch,
    alerts: &AlertSettings,
    context: &Context,
    clock: &Clock,
) -> Result<WatchReport> {
    let github = GitHub::new(context, alerts.token.as_deref(), clock)?;
    let mut states = settings
        .state_dir
        .as_deref()
        .map(state::load)
        .unwrap_or_default();
    let mut report = WatchReport::default();
    let home = match &context.repository {
        Some(name) => look_up(github.repo(name), alerts)
            .await
            .unwrap_or_else(|error| {
                report.warnings.push(format!("{name}: {error}"));
                Lookup::Failed
            }),
        None => Lookup::Off,
    };
    let incidents = WatchIncidents {
        alerts,
        context,
        clock,
        home: &home,
        states: &mut states,
        started: 0,
    };
    let mut check = Check {
        settings,
        incidents,
        report,
    };
    for name in &settings.repositories {
        check.repository(&github.repo(name)).await;
    }
    let mut report = check.report;
    if let Some(Err(error)) = settings
        .state_dir
        .as_deref()
        .map(|folder| state::save(folder, states))
    {
        report.warnings.push(format!("{error:#}"));
    }
    report.calls = github.calls();
    Ok(report)
}

async fn look_up(repo: Repo, alerts: &AlertSettings) -> github::Result<Lookup> {
    if !alerts.issue || alerts.token.is_none() {
        return Ok(Lookup::Off);
    }
    let tracker = IssueTracker::new(repo, alerts);
    let issues = tracker.list().await?;
    Ok(Lookup::Found(tracker, issues))
}

/// Likely to be gone by the next check.
fn is_passing(error: &github::error::Error) -> bool {
    matches!(error.kind, Kind::Unavailable | Kind::RateLimited(_))
}

impl Check<'_> {
    async fn repository(&mut self, repo: &Repo) {
        let error = self.workflows(repo).await.err();
        let (name, context) = (&repo.name, self.incidents.context);
        let mut finding = error
            .as_ref()
            .map(|error| Finding::unreadable(&context.server_url, name, &error.to_string()));
        if error.as_ref().is_some_and(is_passing) {
            // A heartbeat notices if checks keep failing, so one that fails asks nothing of a person.
            self.report.is_cut_short = true;
            self.report.unheard |= self.incidents.alerts.heartbeat.is_none();
        } else {
            let topic = Topic {
                repository: name,
                path: "",
                workflow: None,
                actor: None,
            };
            let told = self
                .incidents
                .tell(self.incidents.home, &topic, finding.as_ref())
                .await;
            // With nothing but the terminal to say so, the exit code must show that the check was not made.
            self.report.unheard |= error.is_some()
                && told.issue_url.is_none()
                && self.incidents.alerts.channels.is_empty();
            let url = self.note_warnings(name, told);
            finding
                .iter_mut()
                .for_each(|finding| finding.issue_url.clone_from(&url));
        }
        self.report.findings.extend(finding);
        self.report.repositories.push(WatchedRepository {
            name: name.clone(),
            error: error.map(|error| error.to_string()),
        });
    }

    /// One workflow that cannot be read hides no other; the first such error is returned.
    async fn workflows(&mut self, repo: &Repo) -> github::Result<()> {
        let workflows = repo.workflows().await?;
        let own = if self.incidents.is_home(&repo.name) {
            None
        } else {
            Some(self.issues_of(repo).await?)
        };
        let there = own.as_ref().unwrap_or(self.incidents.home);
        let reader = self.reader(repo);
        let mut left_over = self.incidents.troubled(there, &repo.name);
        let mut first_error = None;
        for workflow in workflows {
            let path = workflow.path.clone();
            match reader.check(workflow, there).await {
                Ok(None) => continue,
                Ok(Some(checked)) => self.workflow(&reader, there, &checked).await,
                Err(error) if matches!(error.kind, Kind::RateLimited(_) | Kind::Forbidden) => {
                    return Err(error);
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
            left_over.remove(&path);
        }
        // These were deleted, turned off by hand or left without a schedule.
        for (path, name) in &left_over {
            let topic = Topic {
                repository: &repo.name,
                path,
                workflow: name.as_deref(),
                actor: None,
            };
            let told = self.incidents.tell(there, &topic, None).await;
            self.note_warnings(&repo.name, told);
        }
        first_error.map_or(Ok(()), Err)
    }

    /// A passing failure ends the repository's check: telling without its issues would repeat what they hold.
    async fn issues_of(&mut self, repo: &Repo) -> github::Result<Lookup> {
        match look_up(repo.clone(), self.incidents.alerts).await {
            Err(error) if !is_passing(&error) => {
                self.report.warnings.push(format!("{}: {error}", repo.name));
                Ok(Lookup::Failed)
            }
            result => result,
        }
    }

    fn reader<'a>(&self, repo: &'a Repo) -> HistoryReader<'a> {
        let clock = self.incidents.clock.clone();
        let days = self
            .settings
            .retention_days
            .filter(|_| self.incidents.is_home(&repo.name));
        let kept_since = clock.now() - TimeDelta::days(days.unwrap_or(RETENTION_DAYS).into());
        let grace = self
            .settings
            .grace
            .and_then(|grace| TimeDelta::from_std(grace).ok());
        HistoryReader {
            repo,
            clock,
            grace,
            kept_since,
            info: OnceCell::new(),
        }
    }

    async fn workflow(
        &mut self,
        reader: &HistoryReader<'_>,
        there: &Lookup,
        checked: &CheckedWorkflow,
    ) {
        let CheckedWorkflow {
            workflow, history, ..
        } = checked;
        let repository = reader.repo.name.as_str();
        let place = format!("{repository} {}", workflow.path);
        let mut row = WorkflowRow {
            repository: repository.to_owned(),
            name: workflow.name.clone(),
            path: workflow.path.clone(),
            status: checked.status.id(),
            last_run: history.scheduled().next().map(|run| run.created_at),
            next_slot: history.timetable.next(reader.clock.now()),
            grace_seconds: checked.grace.num_seconds().unsigned_abs(),
            ..WorkflowRow::default()
        };
        if self.settings.keepalive {
            row.enabled_again = self.or_warn(
                &place,
                "no keepalive",
                remedy::keep_alive(reader, checked).await,
            );
        }
        let topic = Topic {
            repository,
            path: &workflow.path,
            workflow: Some(&workflow.name),
            actor: checked.actor.as_deref(),
        };
        match checked.status {
            WorkflowStatus::Unproven => {}
            WorkflowStatus::Healthy => {
                let told = self.incidents.tell(there, &topic, None).await;
                self.note_warnings(&place, told);
            }
            WorkflowStatus::Trouble(trouble) => {
                let mut finding = self.finding(trouble, checked, &row);
                if let Some(issue) = trouble.reported_in(checked.issues(there.issues())) {
                    (finding.reported_by_run, finding.issue_url) = (true, issue.url.clone());
                } else {
                    let told = self.incidents.tell(there, &topic, Some(&finding)).await;
                    finding.issue_url = self.note_warnings(&place, told);
                }
                self.report.findings.push(finding);
            }
        }
        if self.settings.catch_up {
            row.caught_up = self.or_warn(
                &place,
                "no catch-up",
                remedy::catch_up(reader, there, checked).await,
            );
        }
        self.report.workflows.push(row);
    }

    fn finding(&self, trouble: Trouble, checked: &CheckedWorkflow, row: &WorkflowRow) -> Finding {
        let scheduled_in = checked
            .history
            .timetable
            .0
            .first()
            .map(|schedule| schedule.zone);
        let subject = WatchedWorkflow {
            server_url: &self.incidents.context.server_url,
            repository: &row.repository,
            name: &row.name,
            path: &row.path,
            grace: checked.grace,
            zone: self
                .incidents
                .alerts
                .timezone
                .or(scheduled_in)
                .unwrap_or(chrono_tz::UTC),
            enabled_again: row.enabled_again,
        };
        Finding::of(trouble, &subject)
    }

    /// Takes in what went wrong in telling, and gives the issue's address.
    fn note_warnings(&mut self, place: &str, told: Announcement) -> Option<String> {
        self.report.unheard |= told.unheard;
        self.report.warnings.extend(
            told.warnings
                .iter()
                .map(|warning| format!("{place}: {warning}")),
        );
        told.issue_url
    }

    fn or_warn<T: Default>(&mut self, place: &str, consequence: &str, result: Result<T>) -> T {
        result
            .inspect_err(|error| {
                self.report
                    .warnings
                    .push(format!("{place}: {consequence}: {error:#}"))
            })
            .unwrap_or_default()
    }
}
