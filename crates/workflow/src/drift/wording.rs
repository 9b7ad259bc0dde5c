//! Puts a scheduled run's timing into sentences for the job summary and for messages.
//!
//! A slot is the time that the run's cron names, and drift is how much later the run started. A quota day is the
//! time from one daily reset of a provider's quota to the next.

use chrono_tz::Tz;
use itertools::Itertools;

use guard_base::text::{counted, moment, span};
use guard_wire::reset::Reset;

use super::timing::Timing;

/// `HEADLINE`, `CONSEQUENCE`, `STEP` and `cause` make up the message about a run that started later than the user's
/// `max_drift` setting allows.
pub const HEADLINE: &str = "started late";
pub const CONSEQUENCE: &str = "Delivered late.";
/// What the person can do about it.
pub const STEP: &str =
    "Move the cron off the busy minutes (quota-guard doctor suggests one), or raise max_drift.";

pub fn cause(timing: &Timing) -> Option<String> {
    Some(format!(
        "GitHub started the run {} after its slot.",
        span(timing.drift?)
    ))
}

/// All that there is to say of the timing, as plain text. The notes can quote a workflow file, so escape each line
/// for its destination.
pub fn lines(timing: &Timing, reset: Reset, zone: Tz) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(lateness(timing, zone));
    lines.extend(missed(timing, zone));
    // A quota that refills all the time has no reset to cross.
    if reset != Reset::Continuous {
        lines.extend(crossing(timing, reset, zone));
        lines.extend(shared_day(timing, reset, zone));
    }
    lines.extend(timing.notes.iter().cloned());
    lines
}

fn lateness(timing: &Timing, zone: Tz) -> Option<String> {
    let slot = moment(timing.slot?, zone);
    Some(match timing.drift? {
        drift if drift.as_secs() < 60 => format!("Scheduled for {slot}, and started on time."),
        drift => format!("Scheduled for {slot}, and started {} late.", span(drift)),
    })
}

fn missed(timing: &Timing, zone: Tz) -> Option<String> {
    let count = timing.missed_slots.filter(|count| *count > 0)?;
    let (_, last_created) = timing.previous?;
    let missed = counted(count, "slot");
    let last = moment(last_created, zone);
    let names_only_some = count as usize > timing.missed.len();
    let which = if names_only_some {
        "The latest"
    } else {
        "Missed"
    };
    let named = timing
        .missed
        .iter()
        .map(|slot| moment(*slot, zone))
        .join("; ");
    Some(format!(
        "{missed} passed without a run since the last scheduled one, at {last}. {which}: {named}."
    ))
}

fn crossing(timing: &Timing, reset: Reset, zone: Tz) -> Option<String> {
    if !timing.crossed_reset(reset)? {
        return None;
    }
    let slot = timing.slot?;
    Some(format!(
        "The delay carried it over the quota reset at {}, so it spends the quota of {} instead of {}.",
        moment(reset.next(slot), zone),
        reset.day(timing.created_at),
        reset.day(slot)
    ))
}

/// The warning that drift has put two runs in one quota day.
pub fn shared_day(timing: &Timing, reset: Reset, zone: Tz) -> Option<String> {
    if !timing.shares_quota_day(reset) {
        return None;
    }
    let (_, created) = timing.previous?;
    Some(format!(
        "Because of drift it shares one day's quota with the run of {}. Move the cron away from the reset; \
         `quota-guard doctor` suggests a time.",
        moment(created, zone)
    ))
}
