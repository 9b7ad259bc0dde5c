//! A run's timing, in plain sentences.

use chrono_tz::Tz;

use guard_base::text::{counted, moment, span};
use guard_wire::reset::Reset;

use super::timing::Timing;

/// For a run that started later than `max_drift`.
pub const HEADLINE: &str = "started late";
pub const CONSEQUENCE: &str = "Delivered late.";
pub const STEP: &str =
    "Move the cron off the busy minutes (quota-guard doctor suggests one), or raise max_drift.";

pub fn cause(timing: &Timing) -> Option<String> {
    Some(format!(
        "GitHub started the run {} after its slot.",
        span(timing.drift?)
    ))
}

/// Plain text: the notes can quote a workflow file, so escape each line for its destination.
pub fn lines(timing: &Timing, reset: Reset, zone: Tz) -> Vec<String> {
    let mut lines: Vec<String> = [lateness(timing, zone), missed(timing, zone)]
        .into_iter()
        .flatten()
        .collect();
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
    let missed = counted(timing.missed_slots.filter(|missed| *missed > 0)?, "slot");
    let (_, created) = timing.previous?;
    let named: Vec<String> = timing
        .missed
        .iter()
        .map(|slot| moment(*slot, zone))
        .collect();
    let which = if timing.missed_slots > named.len().try_into().ok() {
        "The latest"
    } else {
        "Missed"
    };
    let (last, named) = (moment(created, zone), named.join("; "));
    Some(format!(
        "{missed} passed without a run since the last scheduled one, at {last}. {which}: {named}."
    ))
}

fn crossing(timing: &Timing, reset: Reset, zone: Tz) -> Option<String> {
    let slot = timing
        .slot
        .filter(|_| timing.crossed_reset(reset) == Some(true))?;
    Some(format!(
        "The delay carried it over the quota reset at {}, so it spends the quota of {} instead of {}.",
        moment(reset.next(slot), zone),
        reset.day(timing.created_at),
        reset.day(slot)
    ))
}

/// The warning that drift has put two runs in one quota day.
pub fn shared_day(timing: &Timing, reset: Reset, zone: Tz) -> Option<String> {
    let (_, created) = timing.previous.filter(|_| timing.shares_quota_day(reset))?;
    Some(format!(
        "Because of drift it shares one day's quota with the run of {}. Move the cron away from the reset; \
         `quota-guard doctor` suggests a time.",
        moment(created, zone)
    ))
}
