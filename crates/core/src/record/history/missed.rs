//! Decides when slots that had no run are worth a message.

use chrono::TimeDelta;

use super::anomaly::Anomaly;
use super::run::RunEntry;
use crate::record::outcome::Outcome;
use crate::record::summary::Summary;

/// A frequent schedule is judged by a day's slots, and by at least this many.
const FEWEST_SLOTS: u64 = 12;
/// Parts of the usual share of slots that run: below the first it is news, and below the second it has not ended.
const FALLEN: f64 = 0.5;
const RECOVERED: f64 = 0.75;

/// With whether it is news.
pub fn missed_slots(
    past: &[RunEntry],
    run: &RunEntry,
    summary: &Summary,
) -> Option<(Anomaly, bool)> {
    let timing = summary.timing();
    run.missed_slots?;
    if timing.is_frequent {
        return fallen_share(past, run);
    }
    let last = *timing.missed.last()?;
    let before = past.iter().rfind(|it| it.outcome != Outcome::Skipped);
    // People who were told of trouble, or who started the job by hand, know already.
    let is_known = summary.plan.slot.watched_until >= Some(last)
        || before
            .is_some_and(|it| it.outcome >= Outcome::Deferred || it.manual && it.started >= last);
    let slots = timing
        .missed
        .iter()
        .map(|slot| slot.format("%Y-%m-%d %H:%M UTC").to_string())
        .collect();
    (!is_known).then_some((
        Anomaly::MissedSlots {
            slots,
            count: timing.missed_slots?.into(),
        },
        true,
    ))
}

fn fallen_share(past: &[RunEntry], run: &RunEntry) -> Option<(Anomaly, bool)> {
    let mut newest_first = past
        .iter()
        .chain([run])
        .rev()
        .filter_map(|it| Some((it.started, it.missed_slots?)));
    let (mut ran, mut slots) = (0, 0);
    let mut earlier = loop {
        match newest_first.next() {
            Some((started, missed))
                if run.started - started < TimeDelta::days(1) || slots < FEWEST_SLOTS =>
            {
                (ran, slots) = (ran + 1, slots + 1 + u64::from(missed));
            }
            next => break next.into_iter().chain(newest_first),
        }
    };
    let (usually_ran, usual_slots) = earlier.by_ref().fold((0, 0), |(ran, slots), (_, missed)| {
        (ran + 1, slots + 1 + u64::from(missed))
    });
    // With too short a past, every slot is expected to run.
    let usual = if usual_slots < FEWEST_SLOTS {
        1.0
    } else {
        f64::from(usually_ran) / usual_slots as f64
    };
    let part = ran as f64 / slots as f64 / usual;
    let anomaly = Anomaly::FewSlots {
        ran,
        slots,
        usual_percent: (usual * 100.0).round() as u64,
    };
    (slots >= FEWEST_SLOTS && part < RECOVERED).then_some((anomaly, part < FALLEN))
}
