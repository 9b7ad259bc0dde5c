//! Decides when slots that had no run are worth a message. A slot is one scheduled time of the job, and GitHub drops
//! some of them. With a rare schedule, people are told of each gap. With a frequent one, whose slots are so close that
//! a late run can pass for the next, they are told only when the share of slots that run has fallen.

use chrono::TimeDelta;

use super::anomaly::{Anomaly, Finding};
use super::run::RunEntry;
use crate::record::outcome::Outcome;
use crate::record::summary::Summary;

/// A frequent schedule is judged by a day's slots, and by at least this many.
const FEWEST_SLOTS: u64 = 12;
/// When the share of slots that run is below this part of its usual value, people are told.
const FALLEN: f64 = 0.5;
/// Until the share is back at this part of its usual value, the trouble has not ended.
const RECOVERED: f64 = 0.75;

/// `past` holds the job's earlier runs, oldest first.
pub fn missed_slots(past: &[RunEntry], run: &RunEntry, summary: &Summary) -> Option<Finding> {
    let timing = summary.timing();
    let count = run.missed_slots?;
    if timing.is_frequent {
        return fallen_share(past, run);
    }
    let last_missed = *timing.missed.last()?;
    // `watch`, the command that checks workflows from outside, may have reported these slots already.
    let has_watch_told = summary.plan.slot.watched_until >= Some(last_missed);
    // People who were told of trouble, or who started the job by hand, know already.
    let previous = past
        .iter()
        .rfind(|earlier| earlier.outcome != Outcome::Skipped);
    let is_known = previous.is_some_and(|previous| {
        let was_made_up_by_hand = previous.manual && previous.started >= last_missed;
        previous.outcome >= Outcome::Deferred || was_made_up_by_hand
    });
    if has_watch_told || is_known {
        return None;
    }
    let slots = timing
        .missed
        .iter()
        .map(|slot| slot.format("%Y-%m-%d %H:%M UTC").to_string())
        .collect();
    Some(Finding {
        anomaly: Anomaly::MissedSlots {
            slots,
            count: count.into(),
        },
        is_news: true,
    })
}

/// How many of a stretch of slots had a run.
#[derive(Default)]
struct Attendance {
    ran: u64,
    slots: u64,
}

impl Attendance {
    fn add_run(&mut self, missed_before: u32) {
        self.ran += 1;
        self.slots += 1 + u64::from(missed_before);
    }

    fn share(&self) -> f64 {
        self.ran as f64 / self.slots as f64
    }
}

/// Compares the share of slots that ran in the last day with the share before that.
fn fallen_share(past: &[RunEntry], run: &RunEntry) -> Option<Finding> {
    let mut recent = Attendance::default();
    let mut earlier = Attendance::default();
    for entry in past.iter().chain([run]).rev() {
        let Some(missed) = entry.missed_slots else {
            continue;
        };
        let is_recent =
            run.started - entry.started < TimeDelta::days(1) || recent.slots < FEWEST_SLOTS;
        // The loop goes back in time, so once one run has counted as earlier, all the rest do.
        if is_recent && earlier.ran == 0 {
            recent.add_run(missed);
        } else {
            earlier.add_run(missed);
        }
    }
    // With too short a past, every slot is expected to run.
    let usual = if earlier.slots < FEWEST_SLOTS {
        1.0
    } else {
        earlier.share()
    };
    let part_of_usual = recent.share() / usual;
    if recent.slots < FEWEST_SLOTS || part_of_usual >= RECOVERED {
        return None;
    }
    let anomaly = Anomaly::FewSlots {
        ran: recent.ran,
        slots: recent.slots,
        usual_percent: (usual * 100.0).round() as u64,
    };
    Some(Finding {
        anomaly,
        is_news: part_of_usual < FALLEN,
    })
}
