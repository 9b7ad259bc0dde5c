//! Decides which runs leave an artifact, and for how long. Artifacts count towards the owner's storage and show on each
//! run's page, so a job whose state is safe enough in the cache leaves none.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use guard_base::github::Context;
use guard_base::say;
use guard_workflow::drift::timing::Timing;

use super::kept::Extent;
use super::trust::is_trusted_event;
use crate::record::conclusion::Record;
use crate::record::outcome::Outcome;
use crate::run::settings::Settings;
use crate::run::state::JobState;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// GitHub removes a cache entry that has not been used for this long.
const CACHE_LIFE: Duration = DAY.saturating_mul(7);
/// How long a repository keeps artifacts, unless its owner has changed that.
pub const DEFAULT_RETENTION_DAYS: u64 = 90;

/// Why a job that needs artifacts has to do with the cache.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// The run is outside Actions, is not on a branch, or was started by an event whose artifacts nobody would trust.
    NotForThisRun,
    EnterpriseServer,
    /// A step of the workflow downloads every artifact whose name fits, and would get the guard's too.
    DownloadedByWorkflow,
    /// The token lacks `actions: read`, or there is no token.
    NoPermission,
    /// GitHub failed, for this reason. That says nothing of whether there are artifacts.
    Unanswered(String),
}

/// What a run is to upload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Upload {
    pub extent: Extent,
    pub retention_days: u64,
}

impl Obstacle {
    /// Whether later runs will meet it too, so that an upload would be of no use.
    fn is_lasting(&self) -> bool {
        !matches!(self, Self::Unanswered(_))
    }

    /// Why the state rests on the cache, and what that costs this job. `None` where there is nothing to say.
    fn explain(&self, record: &Record) -> Option<String> {
        let reason = match self {
            Self::NotForThisRun => return None,
            Self::EnterpriseServer => say!("artifact-enterprise-server"),
            Self::DownloadedByWorkflow => say!("artifact-downloaded-by-workflow"),
            Self::NoPermission => say!("artifact-no-permission"),
            Self::Unanswered(error) => say!("artifact-unanswered", error = error.as_str()),
        };
        let plan = &record.summary.plan;
        let sentence = if plan.is_digest {
            say!("artifact-cost-digest", reason = reason)
        } else if record.summary.plan.slot.decision.is_some() {
            say!("artifact-cost-slots", reason = reason)
        } else {
            say!("artifact-cost-history", reason = reason)
        };
        Some(sentence)
    }
}

/// Has the report say so if the job needs artifacts and had to do without. That is a warning if the cache held no
/// earlier run either, since something may then have been lost, and otherwise only a note.
pub fn tell_of_obstacle(record: &mut Record) {
    let Some(obstacle) = &record.summary.artifact_obstacle else {
        return;
    };
    let sentence = obstacle.explain(record);
    let remembers_earlier_run = record.history.runs.len() > 1;
    if remembers_earlier_run {
        record.summary.cache_note = sentence;
    } else {
        record.summary.warnings.extend(sentence);
    }
}

/// What keeps this run from using the artifacts called `name`, as far as that is known without asking GitHub.
pub fn obstacle(context: &Context, timing: &Timing, name: &str) -> Option<Obstacle> {
    let is_on_branch = context.in_actions && context.branch.is_some();
    let is_downloaded = timing
        .outlook
        .as_ref()
        .is_some_and(|outlook| outlook.downloads.would_fetch(name));
    if !is_on_branch {
        Some(Obstacle::NotForThisRun)
    } else if context.is_enterprise_server() {
        Some(Obstacle::EnterpriseServer)
    } else if is_downloaded {
        Some(Obstacle::DownloadedByWorkflow)
    } else {
        None
    }
}

/// Whether the job needs artifacts for a reason other than its extra runs, which read them when they take their slot.
pub fn outlasts_cache(settings: &Settings, timing: &Timing) -> bool {
    settings.is_digest() || has_days_between_slots(timing)
}

/// Whether one dropped run is enough for the cache to expire.
fn has_days_between_slots(timing: &Timing) -> bool {
    let longest_gap = timing
        .outlook
        .as_ref()
        .and_then(|outlook| outlook.longest_gap);
    longest_gap.is_some_and(|gap| gap * 2 >= CACHE_LIFE)
}

/// A run that has ended.
pub struct EndedRun<'a> {
    pub context: &'a Context,
    pub record: &'a Record,
    pub state: &'a JobState,
    pub artifact_name: &'a str,
    /// The state folder holds the memory of a digest.
    pub has_digest: bool,
    /// The longest that the repository keeps an artifact.
    pub most_days: u64,
}

impl EndedRun<'_> {
    /// `None` if the run is to leave no artifact.
    pub fn upload(&self) -> Option<Upload> {
        if !self.is_needed() || !self.is_possible() {
            return None;
        }
        // A re-run's artifact replaces that of the attempt before it, so it must not hold less.
        let is_first_attempt = self.context.run_attempt == 1;
        let extent = if self.record.verdict.outcome == Outcome::Skipped && is_first_attempt {
            Extent::Slots
        } else {
            Extent::Whole
        };
        let days = days_needed(self.record.summary.timing(), extent);
        Some(Upload {
            extent,
            retention_days: days.unwrap_or(self.most_days).min(self.most_days),
        })
    }

    fn is_needed(&self) -> bool {
        let summary = &self.record.summary;
        // A run decides about its slot only if it has extra lines, or is or has met a catch-up.
        let has_shared_slot = summary.plan.slot.decision.is_some();
        // `watch` learns from the artifact that a catch-up run is owed.
        let is_deferred = self
            .record
            .slot_entry
            .is_some_and(|it| it.resume_at.is_some());
        // A guard that only shares a digest's folder reads no artifact, so nothing would read one that it left.
        let ran_digest = self.has_digest && summary.has_recalled;
        has_shared_slot || is_deferred || ran_digest || has_days_between_slots(summary.timing())
    }

    fn is_possible(&self) -> bool {
        let summary = &self.record.summary;
        let timing = summary.timing();
        let event = self.context.event_name.as_deref().unwrap_or_default();
        let is_barred = obstacle(self.context, timing, self.artifact_name).is_some()
            || summary
                .artifact_obstacle
                .as_ref()
                .is_some_and(Obstacle::is_lasting);
        // A workflow whose file was not read may download all its artifacts, unless earlier runs found otherwise.
        let is_harmless = timing.outlook.is_some() || !self.state.merged_artifacts.is_empty();
        is_trusted_event(event) && !is_barred && is_harmless
    }
}

/// For how many days later runs may want the artifact. `None` for a job with no schedule.
fn days_needed(timing: &Timing, extent: Extent) -> Option<u64> {
    let outlook = timing.outlook.as_ref()?;
    let length = match extent {
        Extent::Whole => outlook.thirty_slots?,
        // What a skipped run did matters only until the next slot.
        Extent::Slots => outlook.longest_gap?,
    };
    Some(length.as_secs().div_ceil(DAY.as_secs()) + 1)
}
