//! Decides what is unlike a job, from its earlier runs.

use itertools::Itertools;

use guard_wire::diagnosis::Class;

use super::anomaly::Anomaly;
use super::run::RunEntry;
use crate::record::outcome::Cause;
use crate::record::summary::Summary;

const IDLE_CHANCE: f64 = 0.001;
const MANY_REPEATS: u64 = 200;
/// Times the median, and times the busiest earlier run but one.
const OVER_USUAL: u64 = 5;
const OVER_BUSY: u64 = 3;
const ENOUGH_RUNS: usize = 3;
/// Less than this is not worth a message, however unusual.
const FEWEST_REQUESTS: u64 = 20;
const FEWEST_TOKENS: u64 = 10_000;

/// Whether the idle runs that end `activity`, oldest first, are too many to be chance.
pub fn is_idle_too_long(activity: &[bool]) -> bool {
    let Some(last_active) = activity.iter().rposition(|active| *active) else {
        return false;
    };
    let (past, streak) = activity.split_at(last_active + 1);
    let (idle, all) = (
        past.iter().filter(|active| !**active).count() as f64,
        past.len() as f64,
    );
    // Laplace's rule of succession, so that a short past proves little.
    let chance: f64 = (0..streak.len())
        .map(|run| (idle + 1.0 + run as f64) / (all + 2.0 + run as f64))
        .product();
    // Nights and weekends come in stretches. The longest is left out, since it may have been an outage.
    let usual_stretch = second_largest(
        past.split(|active| *active)
            .map(|stretch| stretch.len() as u64),
    );
    chance < IDLE_CHANCE && streak.len() as u64 > usual_stretch + usual_stretch / 2
}

/// Use far above the job's usual, and whether that is new: a job may have a busy day each month.
pub fn heavy_use(past: &[RunEntry], run: &RunEntry) -> Option<(Anomaly, bool)> {
    let above_usual = |measure: fn(&RunEntry) -> u64, fewest| {
        let earlier = past
            .iter()
            .map(measure)
            .filter(|amount| *amount > 0)
            .sorted()
            .collect_vec();
        let usual = *earlier
            .get(earlier.len() / 2)
            .filter(|_| earlier.len() >= ENOUGH_RUNS)?;
        let (now, busy) = (measure(run), second_largest(earlier.into_iter()));
        (now >= usual.saturating_mul(OVER_USUAL).max(fewest)).then_some((
            now,
            usual,
            now >= busy.saturating_mul(OVER_BUSY),
        ))
    };
    let repeats = (run.repeats >= MANY_REPEATS).then(|| {
        let busy = second_largest(past.iter().map(|earlier| earlier.repeats));
        (
            Anomaly::Repeats { times: run.repeats },
            busy < MANY_REPEATS || run.repeats >= busy.saturating_mul(OVER_BUSY),
        )
    });
    let requests = above_usual(|run| run.requests, FEWEST_REQUESTS)
        .map(|(now, usual, is_new)| (Anomaly::ManyRequests { now, usual }, is_new));
    let tokens = above_usual(RunEntry::tokens, FEWEST_TOKENS)
        .map(|(now, usual, is_new)| (Anomaly::ManyTokens { now, usual }, is_new));
    [repeats, requests, tokens]
        .into_iter()
        .flatten()
        .min_by_key(|(_, is_new)| !is_new)
}

/// Cuts are known once people were told of one. A run that was told for another cause does not count.
pub fn new_cuts(past: &[RunEntry], run: &RunEntry) -> Option<Anomaly> {
    let shows_cuts = |it: &RunEntry| {
        it.cut > 0 && matches!(it.cause, None | Some(Cause::Provider(Class::Truncated)))
    };
    let are_known = past
        .iter()
        .any(|earlier| shows_cuts(earlier) && !earlier.unheard);
    (run.cut > 0 && !are_known).then_some(Anomaly::NewCuts { answers: run.cut })
}

/// Of a model that was asked in this run, its own reply says more than the list.
pub fn unlisted(
    Summary {
        unlisted, traffic, ..
    }: &Summary,
) -> Option<Anomaly> {
    let untried = unlisted.iter().filter(|it| {
        traffic
            .models
            .get(&it.model)
            .is_none_or(|tally| tally.sent == 0)
    });
    Some(untried.cloned().collect_vec())
        .filter(|models| !models.is_empty())
        .map(Anomaly::Unlisted)
}

fn second_largest(amounts: impl Iterator<Item = u64>) -> u64 {
    amounts.k_largest(2).nth(1).unwrap_or(0)
}
