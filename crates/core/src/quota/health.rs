//! How one model stands in this run: whether it answers, and if not, when to try it again.
//!
//! The router keeps one `Health` for each model, shared by all requests, so that one refusal (a provider's error
//! reply) spares the others from meeting it. A setback is a refusal that changes the model's `Availability`. A probe
//! is the one request that is sent to find out whether a model works.

use std::{collections::VecDeque, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};

use guard_wire::features::Features;
use guard_wire::request::Fingerprint;

use super::doubt::{Doubt, Scope};

const SHORT_OVERLOAD_WAIT: Duration = Duration::from_secs(5);
/// The waits after a model's first, second and third overload in a row, unless the user sets `overload_waits`.
const USUAL_OVERLOAD_WAITS: [Duration; 3] = [
    SHORT_OVERLOAD_WAIT,
    Duration::from_secs(15),
    Duration::from_secs(45),
];
/// How many rate limits in a row are waited out before requests go on to the next model.
pub const RATE_LIMIT_WAITS: usize = 2;
/// The wait after a rate limit whose reply names none.
pub const UNNAMED_RATE_LIMIT_WAIT: Duration = Duration::from_secs(15);
/// The least time for which a model gets no request once `RATE_LIMIT_WAITS` are used up.
const RATE_LIMIT_REST: Duration = Duration::from_secs(30);
const SHORTEST_PROBE_GAP: Duration = Duration::from_millis(100);
const LONGEST_PROBE_GAP: Duration = Duration::from_secs(120);
/// A minute, and a second more because the provider's clock starts when the request arrives.
const PACING_WINDOW: TimeDelta = TimeDelta::seconds(61);
/// The most send times that are remembered, and so the highest limit per minute that can be kept.
const FASTEST_PACE: usize = 10_000;

/// Whether a model can be sent a request now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Availability {
    #[default]
    Untried,
    Well,
    /// Refused for a short while. Requests wait for it, and do not go on to the next model.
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
    /// Its daily quota is spent, a rate limit outlasted its waits, or it keeps refusing what other models answer.
    Resting {
        probe_at: DateTime<Utc>,
    },
    /// Not tried again in this run.
    Out,
}

/// The one request that is finding out whether a model works.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The request's number in this run.
    pub serial: u64,
    pub sent: DateTime<Utc>,
}

/// What this run has seen of one model.
#[derive(Debug, Default)]
pub struct Health {
    pub availability: Availability,
    /// The requests for which `availability` holds.
    pub scope: Scope,
    doubt: Option<Doubt>,
    /// Goes up with each setback. A request notes it when it leaves, so that ten requests in flight which all meet one
    /// overload count as one setback, and not as ten.
    pub epoch: u64,
    pub probe: Option<Probe>,
    pub in_flight: u32,
    pub last_sent: Option<DateTime<Utc>>,
    pub last_answer: Option<DateTime<Utc>>,
    /// When the present spell of overload or rate limits began.
    pub trouble_since: Option<DateTime<Utc>>,
    /// Requests sent after all waiting was used up.
    pub late_tries: u32,
    /// The sum of the waits that its refusals for daily quota have named in this run.
    pub refill_waits: Duration,
    /// Overloads since it last recovered.
    overloads: usize,
    /// Rate limits since it last recovered.
    rate_limits: usize,
    /// When the requests of the last minute were sent, oldest first.
    sends: VecDeque<DateTime<Utc>>,
}

impl Availability {
    /// Nothing is known against the model.
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Untried | Self::Well)
    }
}

impl Health {
    /// How the model stands for a request with these features.
    pub fn availability_for(&self, features: &Features) -> Availability {
        if self.is_in_scope(features) {
            self.availability
        } else {
            Availability::Well
        }
    }

    pub fn is_in_scope(&self, features: &Features) -> bool {
        features.include(&self.scope.features)
    }

    /// Notes a refusal that may be about its request alone, and gives the evidence so far.
    pub fn note_doubt(&mut self, request: Fingerprint, features: &Features) -> Doubt {
        let doubt = Doubt::after(self.doubt.take(), request, features);
        self.doubt.insert(doubt).clone()
    }

    /// Drops the evidence against the model, if it has answered a request like those that it refused.
    pub fn clear_doubt(&mut self, answered: &Features) {
        self.doubt
            .take_if(|doubt| answered.include(&doubt.features));
    }

    /// Notes that one request has taken all the waits for a rate limit, so that the next to meet it need not.
    pub fn use_up_rate_limit_waits(&mut self) {
        self.rate_limits = RATE_LIMIT_WAITS;
    }

    /// Notes that a request has left. It becomes the probe if the model needs one and has none.
    pub fn sent(&mut self, serial: u64, features: &Features, now: DateTime<Utc>) {
        if self.availability_for(features) != Availability::Well && self.probe.is_none() {
            self.probe = Some(Probe { serial, sent: now });
        }
        self.in_flight += 1;
        self.last_sent = Some(now);
        while let Some(&oldest) = self.sends.front() {
            let is_remembered = now - oldest < PACING_WINDOW && self.sends.len() < FASTEST_PACE;
            if is_remembered {
                break;
            }
            self.sends.pop_front();
        }
        self.sends.push_back(now);
    }

    /// When one more request will fit under `per_minute`. `None` if it fits now.
    pub fn paced_until(&self, per_minute: u64, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let per_minute = usize::try_from(per_minute).ok()?;
        let oldest_counted = self.sends.len().checked_sub(per_minute)?;
        let free_at = *self.sends.get(oldest_counted)? + PACING_WINDOW;
        if free_at > now { Some(free_at) } else { None }
    }

    pub fn recover(&mut self) {
        self.availability = Availability::Well;
        self.scope = Scope::default();
        self.trouble_since = None;
        self.overloads = 0;
        self.rate_limits = 0;
        self.late_tries = 0;
    }

    /// Changes the availability for all requests, and starts a new epoch.
    pub fn set_back(&mut self, availability: Availability) {
        self.availability = availability;
        self.scope = Scope::default();
        self.epoch += 1;
        self.probe = None;
    }

    /// Sets the model back after an overload. `written` holds the user's `overload_waits`, and `named` is the wait
    /// that the provider asked for.
    ///
    /// Waits that the user wrote are all taken before the next model is asked. Otherwise only a short one is.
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
        let availability = match waits.get(self.overloads) {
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
                let gap = self.probe_gap(waits);
                let wait = named.map_or(gap, |named| with_margin(named).max(gap));
                Availability::Down {
                    probe_at: now + wait,
                }
            }
        };
        self.set_back(availability);
        self.overloads += 1;
    }

    /// The time until the next probe once `waits` are used up. It starts at twice the last wait, and keeps doubling.
    fn probe_gap(&self, waits: &[Duration]) -> Duration {
        let last_wait = waits
            .last()
            .copied()
            .unwrap_or_default()
            .max(SHORTEST_PROBE_GAP);
        let failed_probes = self.overloads - waits.len();
        // The cap of 16 doublings only keeps the arithmetic from overflowing.
        let gap = last_wait * (2 << failed_probes.min(16));
        gap.min(LONGEST_PROBE_GAP.max(last_wait))
    }

    /// Sets the model back after a rate limit. `named` is the wait that the provider asked for.
    pub fn rate_limited(&mut self, named: Option<Duration>, now: DateTime<Utc>) {
        self.rate_limits += 1;
        if self.rate_limits > RATE_LIMIT_WAITS {
            // The model is not given up for good: without the guard, a script that backs off would get answers again.
            let rest = named
                .map_or(RATE_LIMIT_REST, with_margin)
                .max(RATE_LIMIT_REST);
            self.set_back(Availability::Resting {
                probe_at: now + rest,
            });
        } else {
            let wait = named.map_or(UNNAMED_RATE_LIMIT_WAIT, with_margin);
            self.set_back(Availability::Paused { until: now + wait });
        }
    }
}

/// Caps a wait that a server named at a day, and adds a tenth, up to a second, since servers round their waits down.
fn with_margin(named: Duration) -> Duration {
    named.min(Duration::from_secs(86_400)) + (named / 10).min(Duration::from_secs(1))
}
