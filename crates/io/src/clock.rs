//! The time. Rehearsals and tests can set it and shorten its waits.

use std::sync::atomic::{AtomicI64, Ordering};
use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use tokio::time::Instant;

use guard_base::env::Env;
use guard_base::values;

pub const NOW_VARIABLE: &str = "QUOTA_GUARD_NOW";
pub const SPEED_VARIABLE: &str = "QUOTA_GUARD_SPEED";

#[derive(Clone)]
pub struct Clock {
    origin: DateTime<Utc>,
    started: Instant,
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
        let Ok(length) = (deadline - self.now()).to_std() else {
            return;
        };
        tokio::time::sleep(length / self.speed).await;
        let behind = (deadline - self.unskipped())
            .num_microseconds()
            .unwrap_or(0);
        self.skipped.fetch_max(behind + 1, Ordering::Relaxed);
    }

    fn unskipped(&self) -> DateTime<Utc> {
        self.origin + self.started.elapsed()
    }
}
