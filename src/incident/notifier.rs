//! Decide, send, and only then record.

use std::collections::{BTreeMap, BTreeSet};
use std::{pin::pin, time::Duration};

use anyhow::Result;
use futures_util::future::{join, join_all, maybe_done};
use tokio::time::{Instant, timeout_at};

use guard_base::github::Context;
use guard_core::incident::alert::{Alert, Announcement};
use guard_core::incident::filing;
use guard_core::incident::filing::current;
use guard_core::incident::marker::Marker;
use guard_core::incident::state::{Decision, ISSUE, IncidentState, News, decide};
use guard_core::incident::wording::IncidentWording;
use guard_core::record::outcome::Outcome;
use guard_io::clock::Clock;
use guard_io::{http, send};
use guard_notify::chat::{Channel, Message};
use guard_notify::settings::AlertSettings;

use super::deadlines::{Deadlines, within};
use super::filer::{Filed, Filer, Notifier};
use super::tracker::{IssueTracker, Lookup};

const CHAT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long other branches' issues may hold up a run.
const TIDYING: Duration = Duration::from_secs(3);
const NO_CHANNEL: &str = "nobody could be told; leave `issue` on, or set `notify`";
const NO_CHANNEL_WORKED: &str = "nobody could be told; the other warnings say why";

/// Decides whether people should hear, tells them and records it. Never fails, and returns within `budget`.
pub async fn announce(
    alerts: &AlertSettings,
    context: &Context,
    clock: &Clock,
    key: &str,
    alert: &Alert,
    state: &mut IncidentState,
    budget: Duration,
) -> Announcement {
    if alert.result.outcome == Outcome::Skipped {
        return Announcement::default();
    }
    let deadlines = Deadlines::new(budget, alerts);
    let mut warnings = Vec::new();
    let wanted = alerts.issue
        && (context.in_actions || (context.repository.is_some() && alerts.token.is_some()));
    let look_up = async {
        let tracker = IssueTracker::own(alerts, context, clock)?;
        let issues = within(
            deadlines.chat_starts,
            "look for the incident issue",
            tracker.list(),
        )
        .await?;
        anyhow::Ok(Lookup::Found(tracker, issues))
    };
    let lookup = if wanted {
        look_up.await
    } else {
        Ok(Lookup::Off)
    };
    let lookup = lookup
        .inspect_err(|error| warnings.push(format!("{error:#}")))
        .unwrap_or(Lookup::Failed);
    // `watch` finds the incidents of a schedule by their workflow.
    let speaks_for_schedule = context.side_branch.is_none();
    let identity = Marker {
        key: key.to_owned(),
        workflow_path: context
            .workflow_path
            .clone()
            .filter(|_| speaks_for_schedule),
        workflow_name: context.workflow.clone().filter(|_| speaks_for_schedule),
        side_branch: context.side_branch.clone(),
        ..Marker::default()
    };
    let notifier = Notifier {
        alerts,
        context,
        clock,
        identity,
        actor: context.actor.as_deref(),
        deadlines,
    };
    let mut announcement = notifier.tell(&lookup, alert, state).await;
    announcement.warnings.splice(..0, warnings);
    if let (Lookup::Found(tracker, issues), true) = (&lookup, speaks_for_schedule) {
        let end = notifier
            .deadlines
            .telling_ends
            .min(Instant::now() + TIDYING);
        let _ = timeout_at(end, tracker.close_abandoned(issues)).await;
    }
    announcement
}

impl Notifier<'_> {
    pub async fn tell(
        &self,
        lookup: &Lookup,
        alert: &Alert,
        state: &mut IncidentState,
    ) -> Announcement {
        let decision = self.decide(lookup, alert, state);
        *state = decision.state.clone();
        let Some(incident) = &decision.state.incident else {
            return Announcement::default();
        };
        let wording = IncidentWording {
            name: &alert.name,
            headline: &alert.headline,
            incident,
            needs_person: alert.result.evidence.needs_person,
            watch: self.identity.watch,
            zone: self.alerts.timezone.unwrap_or(chrono_tz::UTC),
            run_url: self.context.run_url(),
        };
        let filer = match (
            lookup,
            filing::plan(
                lookup.issues(),
                &self.identity.key,
                &decision,
                self.clock.now(),
            ),
        ) {
            (Lookup::Found(tracker, issues), Some((existing, action))) => {
                let (decision, wording) = (&decision, &wording);
                Some(Filer {
                    notifier: self,
                    tracker,
                    issues,
                    existing,
                    action,
                    alert,
                    decision,
                    wording,
                })
            }
            _ => None,
        };
        let (filed, sent) = self
            .deliver(filer.as_ref(), &decision, |news, url| {
                wording.message(news, &alert.message, url)
            })
            .await;

        let mut announcement = Announcement {
            issue_url: filed.url(),
            is_kept_quiet: decision.is_kept_quiet,
            ..Announcement::default()
        };
        let mut taken = Vec::from_iter(filed.told.map(|news| (ISSUE.to_owned(), news)));
        for (channel, news, result) in sent {
            match result {
                Ok(()) => taken.push((channel.id(), news)),
                Err(error) => announcement.warnings.push(format!("{error:#}")),
            }
        }
        *state = decision.after(&taken);
        let has_only_the_terminal = !self.context.in_actions && decision.news.is_empty();
        announcement.unheard = decision.is_unheard(taken.len()) && !has_only_the_terminal;
        if let Some(filer) = filer {
            announcement
                .warnings
                .extend(filer.finish(filed, state).await);
        }
        if announcement.unheard {
            let has_channel = self.alerts.issue || !self.alerts.channels.is_empty();
            announcement.warnings.push(
                if has_channel {
                    NO_CHANNEL_WORKED
                } else {
                    NO_CHANNEL
                }
                .to_owned(),
            );
        }
        announcement
    }

    fn decide(&self, lookup: &Lookup, alert: &Alert, state: &IncidentState) -> Decision {
        let mut listeners: BTreeSet<String> =
            self.alerts.channels.iter().map(Channel::id).collect();
        listeners.extend((!matches!(lookup, Lookup::Off)).then(|| ISSUE.to_owned()));
        let filed = current(lookup.issues(), &self.identity.key)
            .and_then(|issue| issue.marker.incident.as_ref());
        decide(
            &state.with_issue(filed),
            &alert.result,
            &listeners,
            self.alerts.alert_after,
            self.clock.now(),
        )
    }

    /// The issue gets a head start, so that chat can link to it.
    async fn deliver(
        &self,
        filer: Option<&Filer<'_>>,
        decision: &Decision,
        word: impl Fn(News, Option<&str>) -> Message,
    ) -> (Filed, Vec<(&Channel, News, Result<()>)>) {
        let mut filed = pin!(maybe_done(async {
            match filer {
                Some(filer) => filer.begin().await,
                None => Filed::default(),
            }
        }));
        let _ = timeout_at(self.deadlines.chat_starts, &mut filed).await;
        let (url, lost_race) = match filed.as_mut().output_mut() {
            Some(filed) => (filed.url(), filed.lost_race),
            None => (filer.and_then(|filer| filer.existing?.url.clone()), false),
        };
        // Of two racing runs, the one whose issue stands tells chat.
        let channels = self.alerts.channels.iter().filter(|_| !lost_race);
        let channels: BTreeMap<String, &Channel> =
            channels.map(|channel| (channel.id(), channel)).collect();
        let sends = channels.into_iter().filter_map(|(id, channel)| {
            let news = decision.for_chat(&id, url.is_some())?;
            let message = word(news, url.as_deref());
            Some(async move { (channel, news, self.send(channel, &message).await) })
        });
        let ((), sent) = join(&mut filed, join_all(sends)).await;
        (filed.take_output().unwrap_or_default(), sent)
    }

    async fn send(&self, channel: &Channel, message: &Message) -> Result<()> {
        let client = http::client(CHAT_TIMEOUT)?;
        send::send(
            &client,
            channel,
            message,
            self.deadlines
                .telling_ends
                .saturating_duration_since(Instant::now()),
        )
        .await
    }
}
