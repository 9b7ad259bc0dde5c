//! Has a scheduled run wait for its turn: an early run for its slot (scheduled time), and any other for the runs that are
//! ahead of it. This comes before the job's state is restored, so that the run then sees all that happened meanwhile.

use guard_base::text::{rfc3339, span};
use guard_base::words::Language;
use guard_core::slots::arrival::Arrival;
use guard_core::slots::logbook::Logbook;
use guard_core::slots::wait::{Wait, wait};
use guard_io::actions;
use guard_workflow::schedule::runs::{PastRun, past};

use super::inquiry::Inquiry;
use crate::run::time_limit::time_left_in_job;
use crate::workflows::measure::{GITHUB_BUDGET, Measurement};

/// `action.yml` sets this for the guard's step if its first step has done the waiting.
pub const HAS_WAITED_VARIABLE: &str = "QUOTA_GUARD_HAS_WAITED";

/// Returns at once for a job with no extra runs, and whenever GitHub does not answer.
pub async fn wait_for_turn(inquiry: Inquiry<'_>) {
    let Inquiry {
        settings,
        env,
        clock,
        ..
    } = inquiry;
    let has_waited = env.get(HAS_WAITED_VARIABLE) == Some("true");
    if has_waited || settings.extra_lines.is_empty() || !inquiry.is_started_by("schedule") {
        return;
    }
    let measurement = inquiry.survey().await;
    let lines = inquiry.lines(&measurement);
    let role = inquiry.scheduled_role(&lines);
    let Some(arrival) = inquiry.arrival(role, &measurement, &lines).await else {
        return;
    };
    if arrival.is_too_early() || !lines.has_extra_runs() {
        return;
    }
    let began = clock.now();
    let timing = &measurement.timing;
    let limits = [
        time_left_in_job(inquiry.context, env, timing),
        timing.guard_timeout,
    ];
    let time_left = limits.into_iter().flatten().min();
    let mut has_told = false;
    while let Some(runs) = runs_under_way(inquiry, &measurement, &arrival).await {
        match wait(&arrival, &runs, time_left, began, clock.now()) {
            Wait::Over => return,
            Wait::ForSlot => {
                let length = (arrival.slot - clock.now()).to_std().unwrap_or_default();
                let length = Language::En.during(|| span(length));
                let slot = rfc3339(arrival.slot);
                actions::log(&format!(
                    "this run is early; waiting {length}, until {slot}"
                ));
                return clock.sleep_until(arrival.slot).await;
            }
            Wait::ForOthers(next_look) => {
                if !has_told {
                    actions::log(
                        "an earlier run of this slot is under way; waiting for its result",
                    );
                    has_told = true;
                }
                clock.sleep_until(next_look).await;
            }
        }
    }
}

async fn runs_under_way(
    inquiry: Inquiry<'_>,
    measurement: &Measurement,
    arrival: &Arrival<'_>,
) -> Option<Vec<PastRun>> {
    let listed = inquiry.list_runs(measurement, arrival, GITHUB_BUDGET).await;
    let mut runs = past(&listed.ok()?);
    runs.retain(|run| !run.status.is_over());
    inquiry
        .mark_bystanders(measurement, arrival, &Logbook::default(), &mut runs)
        .await;
    Some(runs)
}
