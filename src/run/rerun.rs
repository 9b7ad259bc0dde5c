//! Finds out whether this attempt of a GitHub run may replay the answers of an earlier one.

use std::time::Duration;

use guard_base::github::Context;
use guard_core::quota::replay::RunAttempt;

use super::context::RunContext;

pub fn attempt(context: &Context) -> Option<RunAttempt> {
    context.run_id.map(|run| RunAttempt {
        run,
        number: context.run_attempt,
    })
}

/// People rerun a green run to get fresh answers. Where GitHub does not say that it was green, nothing is paid twice.
pub async fn is_rerun(run: &RunContext, budget: Duration) -> bool {
    let kept = run.state.borrow().answered_in;
    let Some(earlier) =
        kept.filter(|kept| attempt(&run.context).is_some_and(|now| now.follows(*kept)))
    else {
        return false;
    };
    let asking = async {
        run.repo()
            .ok()?
            .attempt(earlier.run, earlier.number)
            .await
            .ok()?
            .conclusion
    };
    tokio::time::timeout(budget, asking)
        .await
        .ok()
        .flatten()
        .as_deref()
        != Some("success")
}
