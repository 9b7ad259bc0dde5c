//! Keeps the guard's waits inside the time that a client allows for a request.
//!
//! The client is the library with which the user's command calls a model. The guard holds its request while a model
//! is overloaded or rate limited, which helps only while the client is still listening. Some clients declare their
//! timeout in a header. For the others it is learned from a hang-up, and kept for later runs.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

/// A learned timeout has to expire: if the user raises it, the guard never again waits long enough to notice.
const REMEMBERED_FOR: TimeDelta = TimeDelta::days(30);
/// A client that leaves sooner than this has not timed out: it has crashed, or cancelled the request.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);
/// Half of a timeout is left for the model's answer, up to this much.
const TIME_FOR_ANSWER: Duration = Duration::from_secs(60);

/// The timeout that the job's clients have shown, by hanging up on a request that the guard was holding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClientTimeout(Option<HangUp>);

/// A client closed its connection `at` this time, `after` waiting this long.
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
    /// `None` if no timeout is known.
    pub fn end_of_waits(
        self,
        declared: Option<Duration>,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let timeout = declared.or(self.learned(now))?;
        Some(now + timeout - TIME_FOR_ANSWER.min(timeout / 2))
    }

    /// Learns from a client that declared no timeout, and left while the guard was holding its request.
    pub fn note_hang_up(&mut self, arrived: DateTime<Utc>, now: DateTime<Utc>) {
        let after = (now - arrived).to_std().unwrap_or_default();
        if after >= SHORTEST_TIMEOUT {
            self.0 = Some(HangUp { after, at: now });
        }
    }

    /// The learned timeout, unless it has expired.
    fn learned(self, now: DateTime<Utc>) -> Option<Duration> {
        let hang_up = self.0?;
        if (now - hang_up.at).abs() < REMEMBERED_FOR {
            Some(hang_up.after)
        } else {
            None
        }
    }
}
