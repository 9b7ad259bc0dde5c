//! The clock that quota-guard reads and waits on.
//!
//! Tests and the `rehearse` command can set its starting time and shorten its waits. After a shortened wait the clock
//! jumps to the time at which the full wait would have ended. At all other times it runs at the usual rate.

use std::sync::atomic::{AtomicI64, Ordering};
use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use tokio::time::Instant;

use guard_base::env::Env;
use guard_base::values;

/// The variable that sets the starting time.
pub const NOW_VARIABLE: &str = "QUOTA_GUARD_NOW";
/// The variable that says how many times shorter each wait is.
pub const SPEED_VARIABLE: &str = "QUOTA_GUARD_SPEED";

/// Clones of a clock show the same time.
#[derive(Clone)]
pub struct Clock {
    /// The time that the clock showed at the instant `started`.
    origin: DateTime<Utc>,
    started: Instant,
    /// How many times shorter each wait is. 1 is real time.
    speed: u32,
    /// Microseconds that shortened waits have jumped over.
    skipped: Arc<AtomicI64>,
}

impl Clock {
    pub fn new(origin: DateTime<Utc>, speed: u32) -> Self {
        Self {
            origin,
            started: Instant::now(),
            speed: speed.max(1),
            skipped: Arc::default(),
        }
    }

    pub fn from_env(env: &Env) -> Self {
        let origin = env
            .get(NOW_VARIABLE)
            .and_then(|text| values::time(text).ok());
        let speed = env.get(SPEED_VARIABLE).and_then(|text| text.parse().ok());
        Self::new(origin.unwrap_or_else(Utc::now), speed.unwrap_or(1))
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.unskipped() + TimeDelta::microseconds(self.skipped.load(Ordering::Relaxed))
    }

    pub async fn sleep(&self, length: Duration) {
        self.sleep_until(self.now() + length).await;
    }

    pub async fn sleep_until(&self, deadline: DateTime<Utc>) {
        // The conversion fails if the deadline has passed.
        let Ok(length) = (deadline - self.now()).to_std() else {
            return;
        };
        tokio::time::sleep(length / self.speed).await;
        // Jump to just past the deadline. `fetch_max` is used and not an addition, so that two waits of an hour that
        // run at the same time move the clock on by one hour, and not by two.
        let behind = (deadline - self.unskipped())
            .num_microseconds()
            .unwrap_or(0);
        self.skipped.fetch_max(behind + 1, Ordering::Relaxed);
    }

    /// What the clock would show if no wait had been shortened.
    fn unskipped(&self) -> DateTime<Utc> {
        self.origin + self.started.elapsed()
    }
}
