//! Decides how long a scheduled run waits before it reads the job's state: an early run for its slot, which is the
//! scheduled time of the work, and any other for the runs that are ahead of it.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use guard_workflow::schedule::runs::PastRun;

use super::arrival::Arrival;
use super::logbook::SlotRole;

/// The longest that a run waits for the runs ahead of it. It then leaves the slot to them.
pub const PATIENCE: TimeDelta = TimeDelta::minutes(10);
const LOOK_EVERY: TimeDelta = TimeDelta::seconds(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Go on to decide.
    Over,
    /// Sleep until the slot, and then decide.
    ForSlot,
    /// List the runs again at this time, and ask again.
    ForOthers(DateTime<Utc>),
}

/// `began` is when the run first asked. `time_left` is what then remained of its job's or its step's time limit, of
/// which at least half is kept for the work.
pub fn wait(
    arrival: &Arrival,
    runs: &[PastRun],
    time_left: Option<Duration>,
    began: DateTime<Utc>,
    now: DateTime<Utc>,
) -> Wait {
    let has_time_until = |end: DateTime<Utc>| time_left.is_none_or(|left| end <= began + left / 2);
    let is_other_under_way = runs
        .iter()
        .any(|run| arrival.is_rival(run) && arrival.is_behind(run) && !run.status.is_over());
    match arrival.role {
        SlotRole::Early => {
            // One waiting run is enough, and each further one would cost as many runner minutes.
            let is_wanted = !arrival.is_too_early() && !is_other_under_way;
            if is_wanted && now < arrival.slot && has_time_until(arrival.slot) {
                Wait::ForSlot
            } else {
                Wait::Over
            }
        }
        SlotRole::Real | SlotRole::Backup => {
            let next_look = now + LOOK_EVERY;
            if is_other_under_way && next_look <= began + PATIENCE && has_time_until(next_look) {
                Wait::ForOthers(next_look)
            } else {
                Wait::Over
            }
        }
        SlotRole::CatchUp | SlotRole::Manual => Wait::Over,
    }
}
