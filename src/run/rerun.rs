//! Finds out whether this attempt of a GitHub run may reuse the models' answers that an earlier attempt has stored.
//! "Re-run jobs" starts a new attempt of the same run.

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

/// Whether the kept answers are those of an earlier attempt of this run that did not succeed. People rerun a
/// successful run to get fresh answers. If GitHub does not say in time how it ended, the answers are used.
pub async fn is_rerun(run: &RunContext, budget: Duration) -> bool {
    let Some(earlier) = run.state.borrow().answered_in else {
        return false;
    };
    if !attempt(&run.context).is_some_and(|current| current.follows(earlier)) {
        return false;
    }
    match tokio::time::timeout(budget, conclusion(run, earlier)).await {
        Ok(Some(conclusion)) => conclusion != "success",
        Ok(None) | Err(_) => true,
    }
}

/// How GitHub says that `attempt` ended, such as `success`. `None` if that cannot be learned.
async fn conclusion(run: &RunContext, attempt: RunAttempt) -> Option<String> {
    let repo = run.repo().ok()?;
    repo.attempt(attempt.run, attempt.number)
        .await
        .ok()?
        .conclusion
}
