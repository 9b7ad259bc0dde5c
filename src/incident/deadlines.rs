//! Shares the time for telling out, so that neither GitHub nor chat can use up the other's.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::Instant;

use guard_notify::settings::AlertSettings;

#[derive(Clone, Copy)]
pub struct Deadlines {
    /// Chat waits until then for the state and link.
    pub chat_starts: Instant,
    /// What is left after this is for writing down who was told.
    pub telling_ends: Instant,
    pub end: Instant,
}

impl Deadlines {
    pub fn new(budget: Duration, alerts: &AlertSettings) -> Self {
        let start = Instant::now();
        let share = |part| start + budget.mul_f32(part);
        let chat_starts = share(if alerts.channels.is_empty() {
            0.8
        } else {
            0.35
        });
        Self {
            chat_starts,
            telling_ends: share(0.8),
            end: share(0.97),
        }
    }
}

pub async fn within<T, E: Into<anyhow::Error>>(
    deadline: Instant,
    doing: &str,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    match tokio::time::timeout_at(deadline, work).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => Err(anyhow!("could not {doing}: GitHub did not answer in time")),
    }
}
