//! Keeps the guard's waits inside the time that a client allows for a request.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::Router;

/// A raised timeout is never seen, since no wait lasts long enough to show it. So what was learned has to lapse.
const REMEMBERED_FOR: TimeDelta = TimeDelta::days(30);
/// A client that leaves sooner than this has lost a race or crashed.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
/// Half of a timeout is left for the model's answer, up to this much.
const TIME_FOR_ANSWER: Duration = Duration::from_secs(60);

/// A timeout that a client has shown by hanging up on a request that the guard was holding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClientTimeout {
    length: Duration,
    seen: DateTime<Utc>,
}

impl Router {
    /// When the waits of a request that arrives `now` have to end. `declared` is the timeout that its headers name.
    pub fn end_of_waits(&self, declared: Option<Duration>, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        if self.rules.overload_waits.is_some() {
            return None;
        }
        let timeout = declared.or(self.shown_timeout(now))?;
        Some(now + timeout - TIME_FOR_ANSWER.min(timeout / 2))
    }

    /// A client that declared no timeout has left while its request was being held.
    pub fn note_hang_up(&mut self, arrived: DateTime<Utc>, now: DateTime<Utc>) {
        let length = (now - arrived).to_std().unwrap_or_default();
        // Requests are also dropped when their script ends, but never later than their timeout. So the longest counts.
        if length >= self.shown_timeout(now).unwrap_or(SHORTEST_TIMEOUT) {
            self.client_timeout = Some(ClientTimeout { length, seen: now });
        }
    }

    fn shown_timeout(&self, now: DateTime<Utc>) -> Option<Duration> {
        let timeout = self.client_timeout?;
        if (now - timeout.seen).abs() < REMEMBERED_FOR { Some(timeout.length) } else { None }
    }
}
