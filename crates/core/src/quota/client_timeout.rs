//! Keeps the guard's waits inside the time that a client allows for a request.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

/// A raised timeout is never seen, since no wait lasts long enough to show it. So what was learned has to lapse.
const REMEMBERED_FOR: TimeDelta = TimeDelta::days(30);
/// A client that leaves sooner than this has lost a race or crashed.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
/// Half of a timeout is left for the model's answer, up to this much.
const TIME_FOR_ANSWER: Duration = Duration::from_secs(60);

/// The timeout that the job's clients have shown, by hanging up on a request that the guard was holding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClientTimeout(Option<HangUp>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct HangUp {
    after: Duration,
    at: DateTime<Utc>,
}

impl ClientTimeout {
    pub fn is_unknown(&self) -> bool {
        self.0.is_none()
    }

    /// When the waits of a request that arrives `now` have to end. `declared` is the timeout that its headers name.
    pub fn end_of_waits(
        self,
        declared: Option<Duration>,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let timeout = declared.or(self.shown(now))?;
        Some(now + timeout - TIME_FOR_ANSWER.min(timeout / 2))
    }

    /// A client that declared no timeout has left while its request was being held.
    pub fn note_hang_up(&mut self, arrived: DateTime<Utc>, now: DateTime<Utc>) {
        let after = (now - arrived).to_std().unwrap_or_default();
        if after >= SHORTEST_TIMEOUT {
            self.0 = Some(HangUp { after, at: now });
        }
    }

    fn shown(self, now: DateTime<Utc>) -> Option<Duration> {
        let hang_up = self.0?;
        if (now - hang_up.at).abs() < REMEMBERED_FOR {
            Some(hang_up.after)
        } else {
            None
        }
    }
}
