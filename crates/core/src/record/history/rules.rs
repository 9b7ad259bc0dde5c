//! The rules that say when a run is unlike its job's earlier runs: too long idle, far more use than usual, answers
//! that are cut short for the first time, and fallback models that cannot work.

use itertools::Itertools;

use guard_wire::diagnosis::Class;
use guard_wire::unusable::{Flaw, UnusableModel};

use super::anomaly::{Anomaly, Finding};
use super::run::RunEntry;
use crate::record::outcome::Cause;
use crate::record::summary::Summary;

/// A streak of idle runs, which called no model, is told once it is less likely than this.
const IDLE_CHANCE: f64 = 0.001;
/// Sending one and the same request this many times in a run counts as heavy use.
const MANY_REPEATS: u64 = 200;
/// Use is heavy at this many times the median.
const OVER_USUAL: u64 = 5;
/// Heavy use is news at this many times that of the second busiest earlier run.
const OVER_BUSY: u64 = 3;
/// With fewer earlier runs that used anything, the job's usual use is not known.
const ENOUGH_RUNS: usize = 3;
/// Less than this is not worth a message, however unusual.
const FEWEST_REQUESTS: u64 = 20;
const FEWEST_TOKENS: u64 = 10_000;

/// Whether the idle runs at the end of `activity` are too many to be chance. It says for each run, oldest first,
/// whether that called a model.
pub fn is_idle_too_long(activity: &[bool]) -> bool {
    let Some(last_active) = activity.iter().rposition(|active| *active) else {
        return false;
    };
    let (past, streak) = activity.split_at(last_active + 1);
    let idle = past.iter().filter(|active| !**active).count() as f64;
    let all = past.len() as f64;
    // The chance of the whole streak, by Laplace's rule of succession: after `idle` idle runs out of `all`, the next is
    // idle with the chance (idle + 1) / (all + 2). So a short past proves little.
    let chance: f64 = (0..streak.len())
        .map(|run| (idle + 1.0 + run as f64) / (all + 2.0 + run as f64))
        .product();
    // A job may be idle each night or weekend, so the streak must also be over one and a half times its usual stretch
    // of idle runs. The longest stretch is left out, since it may have been an outage.
    let usual_stretch = second_largest(
        past.split(|active| *active)
            .map(|stretch| stretch.len() as u64),
    );
    chance < IDLE_CHANCE && streak.len() as u64 > usual_stretch + usual_stretch / 2
}

/// Finds use far above the job's usual. That is not always news, since a job may have a busy day each month.
pub fn heavy_use(past: &[RunEntry], run: &RunEntry) -> Option<Finding> {
    let mut findings = Vec::new();
    if run.repeats >= MANY_REPEATS {
        let busy = second_largest(past.iter().map(|earlier| earlier.repeats));
        findings.push(Finding {
            anomaly: Anomaly::Repeats { times: run.repeats },
            is_news: busy < MANY_REPEATS || run.repeats >= busy.saturating_mul(OVER_BUSY),
        });
    }
    if let Some(Excess {
        now,
        usual,
        is_news,
    }) = excess(past, run, |run| run.requests, FEWEST_REQUESTS)
    {
        findings.push(Finding {
            anomaly: Anomaly::ManyRequests { now, usual },
            is_news,
        });
    }
    if let Some(Excess {
        now,
        usual,
        is_news,
    }) = excess(past, run, RunEntry::tokens, FEWEST_TOKENS)
    {
        findings.push(Finding {
            anomaly: Anomaly::ManyTokens { now, usual },
            is_news,
        });
    }
    findings
        .into_iter()
        .find_or_first(|finding| finding.is_news)
}

/// A run's amount (`now`) that is far above the job's median (`usual`).
struct Excess {
    now: u64,
    usual: u64,
    is_news: bool,
}

/// How far the run is above the job's usual by one `measure`. `None` if it is not, or is below `fewest`.
fn excess(
    past: &[RunEntry],
    run: &RunEntry,
    measure: fn(&RunEntry) -> u64,
    fewest: u64,
) -> Option<Excess> {
    let earlier = past
        .iter()
        .map(measure)
        .filter(|amount| *amount > 0)
        .sorted()
        .collect_vec();
    if earlier.len() < ENOUGH_RUNS {
        return None;
    }
    let usual = earlier[earlier.len() / 2];
    let now = measure(run);
    if now < usual.saturating_mul(OVER_USUAL).max(fewest) {
        return None;
    }
    let busy = second_largest(earlier.into_iter());
    Some(Excess {
        now,
        usual,
        is_news: now >= busy.saturating_mul(OVER_BUSY),
    })
}

/// Finds answers that were cut short, unless people have been told of cut answers in an earlier run.
pub fn new_cuts(past: &[RunEntry], run: &RunEntry) -> Option<Anomaly> {
    // A run that was told for another cause did not show people its cuts.
    let showed_cuts = |earlier: &RunEntry| {
        let had_no_other_cause = matches!(
            earlier.cause,
            None | Some(Cause::Provider(Class::Truncated))
        );
        earlier.cut > 0 && had_no_other_cause && !earlier.unheard
    };
    if run.cut == 0 || past.iter().any(showed_cuts) {
        return None;
    }
    Some(Anomaly::NewCuts { answers: run.cut })
}

/// Finds entries of the chain that cannot work. One that was asked in this run is left out, since its own reply says
/// more than was known beforehand.
pub fn unusable(summary: &Summary) -> Option<Anomaly> {
    let traffic = &summary.traffic;
    let was_asked = |model: &str| {
        traffic
            .models
            .get(model)
            .is_some_and(|tally| tally.sent > 0)
    };
    // Each step of a job knows only its own requests, so a name that one step cannot use may be meant for another's.
    let calls_one_server = traffic
        .request_kinds
        .iter()
        .map(|kind| &kind.variable)
        .all_equal();
    let is_certain = |found: &&UnusableModel| {
        let rests_on_server = matches!(found.flaw, Flaw::NotServedBy(_));
        !was_asked(&found.model) && (calls_one_server || !rests_on_server)
    };
    let certain = summary
        .unusable
        .iter()
        .filter(is_certain)
        .cloned()
        .collect_vec();
    if certain.is_empty() {
        return None;
    }
    Some(Anomaly::Unusable(certain))
}

fn second_largest(amounts: impl Iterator<Item = u64>) -> u64 {
    amounts.k_largest(2).nth(1).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use guard_wire::routes::RequestKind;

    use super::*;

    #[test]
    fn another_makers_model_is_told_only_if_the_job_calls_one_server() {
        let request_to = |host: &str| RequestKind {
            variable: host.to_owned(),
            account: String::new(),
            asked: None,
            portable: true,
        };
        let mut summary = Summary::default();
        summary.unusable.push(UnusableModel {
            model: "gpt-x".to_owned(),
            flaw: Flaw::NotServedBy("Groq".to_owned()),
        });
        summary
            .traffic
            .request_kinds
            .push(request_to("api.groq.com"));
        assert!(matches!(unusable(&summary), Some(Anomaly::Unusable(_))));
        summary
            .traffic
            .request_kinds
            .push(request_to("api.openai.com"));
        assert!(unusable(&summary).is_none());
    }
}
