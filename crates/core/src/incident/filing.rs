//! Decides what becomes of the incident's issue.

use chrono::{DateTime, Utc};

use guard_wire::reset::is_in_future;

use super::marker::{Marker, shared_key};
use super::state::{Decision, ISSUE, Incident, IncidentState, News};

#[derive(Clone, Debug)]
pub struct IncidentIssue {
    pub number: u64,
    pub url: Option<String>,
    pub open: bool,
    pub marker: Marker,
    /// The body without its marker.
    pub text: String,
}

impl IncidentIssue {
    /// Open, or closed by hand before the trouble ended.
    pub fn is_live(&self) -> bool {
        self.open
            || self
                .marker
                .incident
                .as_ref()
                .is_some_and(Incident::is_ongoing)
    }
}

/// The issue that stands for `key`: the oldest that is open, or else the newest.
/// A sibling with no live issue takes over one that was opened under the shared name.
pub fn current<'a>(issues: &'a [IncidentIssue], key: &str) -> Option<&'a IncidentIssue> {
    let mut own = issues.iter().filter(|issue| issue.marker.key == key);
    let own = own
        .clone()
        .find(|issue| issue.open)
        .or_else(|| own.next_back());
    let shared = shared_key(key).and_then(|key| current(issues, key));
    own.into_iter()
        .chain(shared)
        .find(|issue| issue.is_live())
        .or(own)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IssueAction {
    Open,
    Comment(News),
    /// Whoever closed it by hand needs no comment to learn that all is well.
    CountAsTold(News),
    /// The run that opened it is still telling chat.
    LeaveToOther,
    Nothing,
}

/// The incident's issue and what to do about it. `None` while there is no incident, or `alert_after` holds it back.
pub fn plan<'a>(
    issues: &'a [IncidentIssue],
    key: &str,
    decision: &Decision,
    now: DateTime<Utc>,
) -> Option<(Option<&'a IncidentIssue>, IssueAction)> {
    let incident = decision
        .state
        .incident
        .as_ref()
        .filter(|it| decision.must_be_known || !it.is_ongoing())?;
    // A closed issue counts while it has something left to record.
    let owes_recovery = !incident.is_ongoing() && !decision.news.is_empty();
    let is_same = |issue: &IncidentIssue| {
        issue
            .marker
            .incident
            .as_ref()
            .is_some_and(|it| it.since == incident.since)
    };
    let is_unconfirmed = |issue: &IncidentIssue| {
        issue
            .marker
            .incident
            .as_ref()
            .is_some_and(|it| it.unconfirmed)
    };
    let issue = current(issues, key).filter(|issue| {
        issue.is_live() || (owes_recovery || is_unconfirmed(issue)) && is_same(issue)
    });
    let is_telling = |until| until > now && !is_in_future(until, now);
    let action = match (issue, decision.news.get(ISSUE).copied()) {
        (None, news) if incident.is_trouble() || decision.must_be_known && news.is_some() => {
            IssueAction::Open
        }
        (Some(issue), news) if incident.is_trouble() && !issue.open => {
            IssueAction::Comment(news.unwrap_or(News::Reminder))
        }
        (Some(issue), Some(news)) if issue.open || decision.must_be_known => {
            IssueAction::Comment(news)
        }
        (Some(_), Some(news)) => IssueAction::CountAsTold(news),
        (Some(issue), None) if issue.marker.telling_until.is_some_and(is_telling) => {
            IssueAction::LeaveToOther
        }
        _ => IssueAction::Nothing,
    };
    Some((issue, action))
}

/// The issue's marker and whether it is open, once `state` records who was told. `None` if it stays as it is.
pub fn update(
    issue: &IncidentIssue,
    identity: &Marker,
    decision: &Decision,
    state: &IncidentState,
    told: bool,
) -> Option<(Marker, bool)> {
    let incident = state.incident.as_ref()?;
    let marker = Marker {
        incident: Some(incident.clone()),
        catch_up: issue.marker.catch_up.clone(),
        ..identity.clone()
    };
    let is_current = marker == issue.marker && issue.open == incident.is_ongoing();
    let left_closed =
        incident.is_ongoing() && !incident.is_trouble() && !issue.open && decision.news.is_empty();
    (!is_current && !left_closed).then(|| {
        (
            marker,
            incident.is_ongoing() && (issue.open || incident.is_trouble() || told),
        )
    })
}
