//! How one model stands in this run, shared by every request.

use std::{collections::VecDeque, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};

const SHORT_OVERLOAD_WAIT: Duration = Duration::from_secs(5);
const USUAL_OVERLOAD_WAITS: [Duration; 3] = [
    SHORT_OVERLOAD_WAIT,
    Duration::from_secs(15),
    Duration::from_secs(45),
];
const RATE_LIMIT_WAITS: usize = 2;
const UNNAMED_RATE_LIMIT_WAIT: Duration = Duration::from_secs(15);
const RATE_LIMIT_REST: Duration = Duration::from_secs(30);
const SHORTEST_PROBE_GAP: Duration = Duration::from_millis(100);
const LONGEST_PROBE_GAP: Duration = Duration::from_secs(120);
/// A minute, and a second more because the provider's clock starts when the request arrives.
const PACING_WINDOW: TimeDelta = TimeDelta::seconds(61);
const FASTEST_PACE: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Availability {
    #[default]
    Untried,
    Well,
    /// Worth waiting for.
    Paused {
        until: DateTime<Utc>,
    },
    /// Overloaded, and waited for only when no other model is usable.
    Sidelined {
        until: DateTime<Utc>,
    },
    /// Overloaded past its waits: probed only when no other model is usable.
    Down {
        probe_at: DateTime<Utc>,
    },
    /// Its daily quota is spent, or a rate limit outlasted its waits.
    Resting {
        probe_at: DateTime<Utc>,
    },
    /// Not tried again in this run.
    Out,
}

#[derive(Debug, Default)]
pub struct Health {
    pub availability: Availability,
    /// Goes up with each setback, so that requests already in flight do not count it again.
    pub epoch: u64,
    /// The one request that is finding out whether the model works: its serial and when it left.
    pub probe: Option<(u64, DateTime<Utc>)>,
    pub in_flight: u32,
    pub last_sent: Option<DateTime<Utc>>,
    pub last_answer: Option<DateTime<Utc>>,
    pub trouble_since: Option<DateTime<Utc>>,
    /// Requests sent after all waiting was used up.
    pub late_tries: u32,
    /// All the waits that its daily quota has named in this run.
    pub refill_waits: Duration,
    overloads: usize,
    rate_limits: usize,
    sends: VecDeque<DateTime<Utc>>,
}

impl Health {
    pub fn sent(&mut self, serial: u64, now: DateTime<Utc>) {
        if self.availability != Availability::Well {
            self.probe.get_or_insert((serial, now));
        }
        self.in_flight += 1;
        self.last_sent = Some(now);
        while self.sends.len() >= FASTEST_PACE
            || self
                .sends
                .front()
                .is_some_and(|sent| now - *sent >= PACING_WINDOW)
        {
            self.sends.pop_front();
        }
        self.sends.push_back(now);
    }

    /// When one more request fits under `per_minute`, if not yet.
    pub fn paced_until(&self, per_minute: u64, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let oldest = self
            .sends
            .len()
            .checked_sub(usize::try_from(per_minute).ok()?)?;
        Some(*self.sends.get(oldest)? + PACING_WINDOW).filter(|free| *free > now)
    }

    pub fn recover(&mut self) {
        self.availability = Availability::Well;
        self.trouble_since = None;
        (self.overloads, self.rate_limits, self.late_tries) = (0, 0, 0);
    }

    pub fn set_back(&mut self, availability: Availability) {
        self.availability = availability;
        self.epoch += 1;
        self.probe = None;
    }

    /// Waits that the user has `written` are all taken before the next model is asked. Otherwise only a short one is.
    pub fn overloaded(
        &mut self,
        written: Option<&[Duration]>,
        named: Option<Duration>,
        silent: bool,
        now: DateTime<Utc>,
    ) {
        let waits = written.unwrap_or(&USUAL_OVERLOAD_WAITS);
        // A silent model has cost a whole timeout already, so it gets no waits.
        if silent {
            self.overloads = self.overloads.max(waits.len());
        }
        self.set_back(match waits.get(self.overloads) {
            Some(wait) => {
                let until = now + named.map_or(*wait, with_margin);
                let is_short =
                    self.overloads == 0 && named.is_none_or(|named| named <= SHORT_OVERLOAD_WAIT);
                if written.is_some() || is_short {
                    Availability::Paused { until }
                } else {
                    Availability::Sidelined { until }
                }
            }
            None => {
                let last = waits
                    .last()
                    .copied()
                    .unwrap_or_default()
                    .max(SHORTEST_PROBE_GAP);
                let gap = (last * (2 << (self.overloads - waits.len()).min(16)))
                    .min(LONGEST_PROBE_GAP.max(last));
                Availability::Down {
                    probe_at: now + named.map_or(gap, |named| with_margin(named).max(gap)),
                }
            }
        });
        self.overloads += 1;
    }

    pub fn rate_limited(&mut self, named: Option<Duration>, now: DateTime<Utc>) {
        self.rate_limits += 1;
        self.set_back(if self.rate_limits > RATE_LIMIT_WAITS {
            // A script that backs off by itself would get answers again, so it must here too.
            Availability::Resting {
                probe_at: now
                    + named
                        .map_or(RATE_LIMIT_REST, with_margin)
                        .max(RATE_LIMIT_REST),
            }
        } else {
            Availability::Paused {
                until: now + named.map_or(UNNAMED_RATE_LIMIT_WAIT, with_margin),
            }
        });
    }
}

/// Servers round their waits down.
fn with_margin(named: Duration) -> Duration {
    named.min(Duration::from_secs(86_400)) + (named / 10).min(Duration::from_secs(1))
}
