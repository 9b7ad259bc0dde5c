//! Turns findings into incidents, through the same code as `run`.

use std::{collections::BTreeMap, time::Duration};

use guard_base::github::Context;
use guard_core::incident::alert::{Alert, Announcement};
use guard_core::incident::filing::current;
use guard_core::incident::marker::{Marker, watch_key};
use guard_core::incident::result::RunResult;
use guard_core::incident::state::{Incident, IncidentState};
use guard_core::record::outcome::Outcome;
use guard_core::watch::finding::Finding;
use guard_io::clock::Clock;
use guard_notify::settings::AlertSettings;

use crate::incident::deadlines::Deadlines;
use crate::incident::filer::Notifier;
use crate::incident::tracker::Lookup;

const BUDGET: Duration = Duration::from_secs(90);
/// When GitHub itself is down every schedule misses, and hundreds of issues would help nobody.
const NEW_INCIDENT_LIMIT: usize = 20;

/// By repository, then by the workflow's path; the empty path stands for the repository itself.
pub type IncidentStates = BTreeMap<String, BTreeMap<String, IncidentState>>;

pub struct WatchIncidents<'a> {
    pub alerts: &'a AlertSettings,
    pub context: &'a Context,
    pub clock: &'a Clock,
    /// The issues of the repository that `watch` runs in, which takes those that a watched one cannot.
    pub home: &'a Lookup,
    pub states: &'a mut IncidentStates,
    pub started: usize,
}

/// What an incident is about.
pub struct Topic<'a> {
    pub repository: &'a str,
    /// Empty for the repository itself.
    pub path: &'a str,
    pub workflow: Option<&'a str>,
    pub actor: Option<&'a str>,
}

impl WatchIncidents<'_> {
    /// With no finding, ends the incident if there is one. `there` holds the watched repository's issues.
    pub async fn tell(
        &mut self,
        there: &Lookup,
        topic: &Topic<'_>,
        finding: Option<&Finding>,
    ) -> Announcement {
        let key = watch_key(topic.repository, topic.path);
        let is_live =
            |lookup: &Lookup| current(lookup.issues(), &key).is_some_and(|issue| issue.is_live());
        let mut state = self
            .states
            .get(topic.repository)
            .and_then(|it| it.get(topic.path))
            .cloned()
            .unwrap_or_default();
        let is_new = !is_live(there) && !is_live(self.home) && !is_ongoing(&state);
        if finding.is_some() && is_new {
            self.started += 1;
            if self.started > NEW_INCIDENT_LIMIT {
                let warning = format!(
                    "only {NEW_INCIDENT_LIMIT} new incidents are told at a time; the next check goes on"
                );
                return Announcement {
                    unheard: true,
                    warnings: vec![warning],
                    ..Announcement::default()
                };
            }
        }
        let has_home = matches!(self.home, Lookup::Found(..)) && !std::ptr::eq(there, self.home);
        let mut announcement = Announcement::default();
        let mut at_home = has_home && (is_live(self.home) || !matches!(there, Lookup::Found(..)));
        if !at_home {
            announcement = self.tell_in(there, false, topic, finding, &mut state).await;
            at_home = has_home && finding.is_some() && announcement.issue_url.is_none();
        }
        if at_home {
            let warnings = announcement.warnings.into_iter().take(1);
            announcement = self
                .tell_in(self.home, true, topic, finding, &mut state)
                .await;
            announcement.warnings.extend(warnings);
        }
        if state.incident.is_some() {
            self.states
                .entry(topic.repository.to_owned())
                .or_default()
                .insert(topic.path.to_owned(), state);
        }
        announcement
    }

    /// The path and name of each workflow of `repository` with an incident that has not ended.
    pub fn troubled(&self, there: &Lookup, repository: &str) -> BTreeMap<String, Option<String>> {
        let kept = self
            .states
            .get(repository)
            .into_iter()
            .flatten()
            .filter(|(_, state)| is_ongoing(state));
        let live = there
            .issues()
            .iter()
            .chain(self.home.issues())
            .filter(|issue| issue.is_live());
        let filed = live.filter_map(|issue| {
            let path = issue.marker.workflow_path.clone()?;
            (issue.marker.key == watch_key(repository, &path))
                .then(|| (path, issue.marker.workflow_name.clone()))
        });
        kept.map(|(path, _)| (path.clone(), None))
            .chain(filed)
            .filter(|(path, _)| !path.is_empty())
            .collect()
    }

    pub fn is_home(&self, repository: &str) -> bool {
        self.context
            .repository
            .as_ref()
            .is_some_and(|home| home.eq_ignore_ascii_case(repository))
    }

    async fn tell_in(
        &self,
        lookup: &Lookup,
        elsewhere: bool,
        topic: &Topic<'_>,
        finding: Option<&Finding>,
        state: &mut IncidentState,
    ) -> Announcement {
        let identity = Marker {
            key: watch_key(topic.repository, topic.path),
            watch: true,
            elsewhere: elsewhere.then(|| topic.repository.to_owned()),
            workflow_path: Some(topic.path.to_owned()),
            workflow_name: topic.workflow.map(str::to_owned),
            ..Marker::default()
        };
        let Self {
            alerts,
            context,
            clock,
            ..
        } = *self;
        let actor = topic
            .actor
            .filter(|_| !elsewhere)
            .or(context.actor.as_deref());
        let notifier = Notifier {
            alerts,
            context,
            clock,
            identity,
            actor,
            deadlines: Deadlines::new(BUDGET, alerts),
        };
        notifier.tell(lookup, &alert(topic, finding), state).await
    }
}

fn is_ongoing(state: &IncidentState) -> bool {
    state.incident.as_ref().is_some_and(Incident::is_ongoing)
}

fn alert(topic: &Topic, finding: Option<&Finding>) -> Alert {
    let name = match topic
        .workflow
        .or(topic.path.rsplit('/').next())
        .filter(|name| !name.is_empty())
    {
        Some(workflow) => format!("{workflow} ({})", topic.repository),
        None => topic.repository.to_owned(),
    };
    Alert {
        result: RunResult {
            outcome: if finding.is_some() {
                Outcome::Failed
            } else {
                Outcome::Ok
            },
            cause: finding.and_then(|finding| finding.id),
            slot: finding.and_then(|finding| finding.slot),
            retry_at: None,
            evidence: Default::default(),
        },
        headline: finding
            .map(|finding| finding.headline.to_owned())
            .unwrap_or_default(),
        body: finding.map(Finding::body).unwrap_or_default(),
        message: finding
            .map(|finding| finding.chat(format!("{name}: {}", finding.headline)))
            .unwrap_or_default(),
        name,
    }
}
