//! Who hears what, and when. Call `decide` for each run, then `Decision::after` with the messages that were taken.

use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Not, time::Duration};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};

use guard_base::text::name_of;
use guard_wire::reset::is_in_future;

use super::result::{RecoverySign, RunResult};
use crate::record::outcome::{Cause, Outcome};

/// The issue, as a listener. The others go by `Channel::id`.
pub const ISSUE: &str = "issue";
const FIRST_REMINDER: TimeDelta = TimeDelta::days(1);
const RAREST_REMINDER: TimeDelta = TimeDelta::days(7);
/// How long an unfinished recovery message is tried again.
const RECOVERY_IS_NEWS_FOR: TimeDelta = TimeDelta::days(8);
/// A broken fallback model shows only on days when it is needed, and is not news each time.
const NOTICE_HOLDS_FOR: TimeDelta = TimeDelta::days(7);

/// What `run` keeps in its state folder for when no issue can hold it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IncidentState {
    version: u32,
    pub last_ok: Option<DateTime<Utc>>,
    /// The latest, which may have ended.
    pub incident: Option<Incident>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub since: DateTime<Utc>,
    /// The latest run in trouble, which the outcome, cause, slot and `retry_at` describe.
    pub last: DateTime<Utc>,
    pub runs: u32,
    /// `Ok` for a job that delivers but needs a person.
    pub outcome: Outcome,
    #[serde(default, with = "As::<DefaultOnError>")]
    pub cause: Option<Cause>,
    pub slot: Option<DateTime<Utc>>,
    pub retry_at: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    /// The backup run that was first expected to end it. Until that is due, the issue alone is told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backup_due: Option<DateTime<Utc>>,
    /// What a run has to show to end it, beyond going well.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(with = "As::<DefaultOnError>")]
    awaits: Option<RecoverySign>,
    /// A manual run ended it, and no scheduled one has run since.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub unconfirmed: bool,
    #[serde(default)]
    heard: BTreeMap<String, Notified>,
    /// Grows with each change, to tell which of two copies is the later.
    #[serde(default)]
    revision: u32,
}

/// What one listener has been told since its last reminder, so that causes which take turns are each told once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Notified {
    at: DateTime<Utc>,
    worst: Outcome,
    causes: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Started,
    Worse,
    Changed,
    Reminder,
    /// Delivering again, but something still needs a person.
    Eased,
    Recovered,
}

#[derive(Clone, Debug)]
pub struct Decision {
    /// With this run in it, and nobody told yet.
    pub state: IncidentState,
    /// For each listener that has something to hear.
    pub news: BTreeMap<String, News>,
    /// There is trouble that a person should know of, whether or not one does already.
    pub must_be_known: bool,
    /// There is trouble, and `alert_after` holds it back.
    pub is_kept_quiet: bool,
    /// A backup run is about to make up for it, so the issue is enough.
    can_wait: bool,
    listeners: usize,
}

impl Decision {
    /// `has_issue` says whether the incident has an issue, now that it had its chance to be opened.
    pub fn for_chat(&self, listener: &str, has_issue: bool) -> Option<News> {
        self.news
            .get(listener)
            .copied()
            .filter(|_| !(self.can_wait && has_issue))
    }

    /// The state once these listeners have taken their messages.
    pub fn after(&self, taken: &[(String, News)]) -> IncidentState {
        let mut state = self.state.clone();
        if let Some(incident) = &self.state.incident {
            taken.iter().for_each(|(listener, news)| {
                state.record(listener, *news, incident.ended.unwrap_or(incident.last))
            });
        }
        state
    }

    /// Whether trouble stays unknown to everyone, given how many of the messages were taken.
    pub fn is_unheard(&self, taken: usize) -> bool {
        self.must_be_known && taken == 0 && self.news.len() == self.listeners
    }
}

pub fn decide(
    before: &IncidentState,
    run: &RunResult,
    listeners: &BTreeSet<String>,
    alert_after: Duration,
    now: DateTime<Utc>,
) -> Decision {
    let counts = run.outcome != Outcome::Skipped
        && !before.incident.as_ref().is_some_and(|it| it.outlasts(run));
    let state = if counts {
        before.after(run, now.trunc_subsecs(0))
    } else {
        before.clone()
    };
    let incident = state.incident.as_ref().filter(|_| counts);
    let is_kept_quiet =
        incident.is_some_and(|incident| incident.is_held_back(state.last_ok, alert_after, now));
    let incident = if is_kept_quiet { None } else { incident };
    // A daily job that starts a little earlier than yesterday must not wait another day for its reminder.
    let slack = before
        .incident
        .as_ref()
        .map_or(TimeDelta::zero(), |previous| (now - previous.last) / 4);
    let news = listeners
        .iter()
        .filter_map(|id| Some((id.clone(), incident?.news_for(id, slack, now)?)))
        .collect();
    let must_be_known = incident.is_some_and(Incident::is_ongoing);
    let can_wait = incident.is_some_and(|it| it.is_ongoing() && it.backup_due.is_some());
    Decision {
        state,
        news,
        must_be_known,
        is_kept_quiet,
        can_wait,
        listeners: listeners.len(),
    }
}

impl Default for IncidentState {
    fn default() -> Self {
        Self {
            version: 1,
            last_ok: None,
            incident: None,
        }
    }
}

impl IncidentState {
    /// Notes that `listener` took its message.
    pub fn record(&mut self, listener: &str, news: News, now: DateTime<Utc>) {
        let Some(incident) = &mut self.incident else {
            return;
        };
        let mut heard = Notified {
            at: now.trunc_subsecs(0),
            worst: if incident.is_ongoing() {
                incident.outcome
            } else {
                Outcome::Ok
            },
            causes: incident.cause.into_iter().map(name_of).collect(),
        };
        if let (News::Worse | News::Changed, Some(earlier)) =
            (news, incident.heard.remove(listener))
        {
            heard.worst = heard.worst.max(earlier.worst);
            heard.causes.extend(earlier.causes);
        }
        incident.heard.insert(listener.to_owned(), heard);
        incident.revision = incident.revision.saturating_add(1);
    }

    /// Joined with what the issue holds. Either may have missed runs: a cache gets lost, GitHub has outages.
    pub fn with_issue(&self, filed: Option<&Incident>) -> Self {
        let Some(filed) = filed else {
            return self.clone();
        };
        let incident = match &self.incident {
            Some(kept) if kept.since == filed.since && kept.revision > filed.revision => {
                kept.clone()
            }
            Some(kept) if kept.since > filed.since && kept.is_ongoing() && filed.is_trouble() => {
                let mut joined = Incident {
                    since: filed.since,
                    heard: filed.heard.clone(),
                    ..kept.clone()
                };
                joined.heard.extend(kept.heard.clone());
                joined.runs = kept.runs.saturating_add(filed.runs);
                joined.revision = kept.revision.saturating_add(filed.revision);
                if filed.last < kept.since {
                    joined
                } else {
                    filed.clone()
                }
            }
            Some(kept)
                if kept.since > filed.since && kept.ended.unwrap_or(kept.last) >= filed.last =>
            {
                kept.clone()
            }
            _ => filed.clone(),
        };
        let last_ok = filed
            .ended
            .or((filed.outcome == Outcome::Ok).then_some(filed.last));
        Self {
            last_ok: self.last_ok.max(last_ok),
            incident: Some(incident),
            ..Self::default()
        }
    }

    fn after(&self, run: &RunResult, now: DateTime<Utc>) -> Self {
        let previous = self.incident.clone();
        let incident = match (run.outcome, &run.cause, previous) {
            (Outcome::Ok, None, previous) => {
                previous.map(|incident| incident.end(run.evidence.manual, now))
            }
            // Asking nothing cures nothing, so the trouble stays, with its dates.
            (Outcome::Ok, Some(Cause::Idle), Some(previous))
                if previous.is_trouble() && previous.awaits.is_some() =>
            {
                Some(Incident {
                    cause: run.cause,
                    revision: previous.revision.saturating_add(1),
                    ..previous
                })
            }
            (Outcome::Ok, Some(cause), Some(previous))
                if previous.has_given_notice_of(cause, now) =>
            {
                Some(previous)
            }
            (outcome, _, Some(previous)) if previous.unconfirmed && outcome > Outcome::Ok => {
                let reopened = Incident {
                    ended: None,
                    heard: BTreeMap::new(),
                    ..previous
                };
                Some(Incident::after(Some(reopened), run, now))
            }
            (_, _, previous) => Some(Incident::after(
                previous.filter(Incident::is_ongoing),
                run,
                now,
            )),
        };
        let earlier_ok = self.last_ok.filter(|at| !is_in_future(*at, now));
        let last_ok = if run.outcome == Outcome::Ok {
            Some(now)
        } else {
            earlier_ok
        };
        Self {
            last_ok,
            incident,
            ..Self::default()
        }
    }
}

impl Incident {
    pub fn is_ongoing(&self) -> bool {
        self.ended.is_none()
    }

    /// Ongoing, and more than a notice from a job that delivers.
    pub fn is_trouble(&self) -> bool {
        self.is_ongoing() && self.outcome > Outcome::Ok
    }

    /// From the first run in trouble to the recovery, or else to the latest run.
    pub fn length(&self) -> Duration {
        (self.ended.unwrap_or(self.last) - self.since)
            .to_std()
            .unwrap_or_default()
    }

    fn after(previous: Option<Self>, run: &RunResult, now: DateTime<Utc>) -> Self {
        // The days when a job delivered under a notice are no part of its outage.
        let counted = previous
            .as_ref()
            .filter(|previous| previous.is_trouble() || run.outcome == Outcome::Ok);
        Self {
            since: counted.map_or(now, |previous| previous.since),
            last: now,
            runs: counted
                .map_or(0, |previous| previous.runs)
                .saturating_add(1),
            outcome: run.outcome,
            cause: run.cause,
            slot: run.slot,
            retry_at: run.retry_at,
            backup_due: counted.map_or(run.evidence.backup_due, |previous| {
                previous
                    .backup_due
                    .filter(|due| *due > now && run.evidence.backup_due.is_some())
            }),
            ended: None,
            awaits: run.evidence.awaits.max(
                previous
                    .as_ref()
                    .and_then(|it| it.awaits)
                    .filter(|it| Some(*it) > run.evidence.shows),
            ),
            unconfirmed: false,
            revision: previous
                .as_ref()
                .map_or(0, |previous| previous.revision)
                .saturating_add(1),
            heard: previous.map(|previous| previous.heard).unwrap_or_default(),
        }
    }

    fn end(self, manual: bool, now: DateTime<Utc>) -> Self {
        let unconfirmed = manual && (self.is_trouble() || self.unconfirmed);
        let revision = self.revision.saturating_add(u32::from(
            self.is_ongoing() || unconfirmed != self.unconfirmed,
        ));
        Self {
            ended: self.ended.or(Some(now)),
            unconfirmed,
            awaits: None,
            revision,
            ..self
        }
    }

    /// `run` went well, but does not show that this is over.
    fn outlasts(&self, run: &RunResult) -> bool {
        let is_unanswered = self.awaits > run.evidence.shows;
        let lasts = !self.is_trouble()
            && self
                .cause
                .is_some_and(|cause| run.evidence.lasting.contains(&cause));
        run.outcome == Outcome::Ok
            && self.is_ongoing()
            && match run.cause {
                None => is_unanswered || lasts,
                Some(cause) => {
                    is_unanswered
                        && self.is_trouble()
                        && (cause != Cause::Idle || self.has_told(cause))
                }
            }
    }

    fn has_told(&self, cause: Cause) -> bool {
        self.heard
            .values()
            .any(|heard| heard.causes.contains(&name_of(cause)))
    }

    fn has_given_notice_of(&self, cause: &Cause, now: DateTime<Utc>) -> bool {
        *cause != Cause::Missed
            && self.has_told(*cause)
            && !self.is_ongoing()
            && self.outcome == Outcome::Ok
            && (now - self.last).abs() < NOTICE_HOLDS_FOR
    }

    /// With no `ok` run known the wait counts as over: a lost state must not keep an outage quiet.
    fn is_held_back(
        &self,
        last_ok: Option<DateTime<Utc>>,
        alert_after: Duration,
        now: DateTime<Utc>,
    ) -> bool {
        self.is_ongoing()
            && matches!(self.outcome, Outcome::Degraded | Outcome::Deferred)
            && self.heard.values().all(|heard| heard.worst == Outcome::Ok)
            && last_ok.is_some_and(|at| (now - at).to_std().unwrap_or_default() < alert_after)
    }

    fn news_for(&self, listener: &str, slack: TimeDelta, now: DateTime<Utc>) -> Option<News> {
        let Some(heard) = self.heard.get(listener) else {
            return self.is_ongoing().then_some(News::Started);
        };
        if let Some(ended) = self.ended {
            return (heard.worst > Outcome::Ok && now - ended < RECOVERY_IS_NEWS_FOR)
                .then_some(News::Recovered);
        }
        let new_cause = self
            .cause
            .as_ref()
            .is_some_and(|cause| !heard.causes.contains(&name_of(cause)));
        // Trouble that passes by itself asks nothing new of a person, unless it now stops the delivery.
        let asks_nothing = self.cause.is_some_and(Cause::is_passing);
        // After 1, 3 and 7 days, and then weekly.
        let pause = (heard.at - self.since + FIRST_REMINDER).clamp(FIRST_REMINDER, RAREST_REMINDER);
        match (self.outcome, heard.worst) {
            (Outcome::Ok, Outcome::Ok) => new_cause.then_some(News::Changed),
            (Outcome::Ok, _) => Some(News::Eased),
            (outcome, worst)
                if outcome > worst && !(asks_nothing && worst == Outcome::Deferred) =>
            {
                Some(News::Worse)
            }
            _ if new_cause && !asks_nothing => Some(News::Changed),
            _ => (now - heard.at + slack >= pause || is_in_future(heard.at, now))
                .then_some(News::Reminder),
        }
    }
}
