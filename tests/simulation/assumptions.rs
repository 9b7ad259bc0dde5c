//! How often things go wrong. These are assumptions, not measurements.

/// Seconds since the year began, or a length of time.
pub type Time = i64;
pub const MINUTE: Time = 60;
pub const HOUR: Time = 60 * MINUTE;
pub const DAY: Time = 24 * HOUR;
pub const SLOTS: usize = 365;
/// The year, and time for its last outage to be noticed.
pub const END: Time = (SLOTS as Time + 3) * DAY;

pub const WORST_LATENESS: Time = 12 * HOUR;
pub const HEARTBEAT_GRACE: Time = WORST_LATENESS + HOUR;
pub const WATCH_PERIOD: Time = 3 * HOUR;
/// Checkout, the cache and the report. GitHub bills each job by the started minute.
pub const SET_UP_TAKES: Time = 30;
pub const ANSWER_TAKES: Time = 15;
pub const REFUSAL_TAKES: Time = 1;

#[derive(Clone, Copy)]
pub struct Assumptions {
    // Chances for each scheduled run.
    pub backlog: f64,
    pub dropped: f64,
    pub killed: f64,
    pub cache_lost: f64,
    /// The chance of a 503 for any one request.
    pub stray_overload: f64,
    /// The chance that others spend the first model's quota on a day.
    pub drained: f64,
    // Times a year.
    pub model_overloads: f64,
    pub provider_overloads: f64,
    pub actions_outages: f64,
    pub api_outages: f64,
    pub chat_outages: f64,
    /// Scales the faults that last until a person repairs them.
    pub lasting: f64,
    /// From being told to the repair.
    pub repair: (Time, Time),
    /// The share of jobs that can deliver something plainer without a model.
    pub plain: f64,
}

pub const BASE: Assumptions = Assumptions {
    backlog: 0.03,
    dropped: 0.01,
    killed: 0.003,
    cache_lost: 0.02,
    stray_overload: 0.03,
    drained: 0.05,
    model_overloads: 100.0,
    provider_overloads: 25.0,
    actions_outages: 12.0,
    api_outages: 24.0,
    chat_outages: 12.0,
    lasting: 1.0,
    repair: (HOUR, 3 * DAY),
    plain: 0.5,
};

impl Assumptions {
    pub fn overloads(self, times: f64) -> Self {
        Self {
            stray_overload: self.stray_overload * times,
            model_overloads: self.model_overloads * times,
            provider_overloads: self.provider_overloads * times,
            ..self
        }
    }

    pub fn lasting_faults(self, times: f64) -> Self {
        Self {
            lasting: self.lasting * times,
            ..self
        }
    }

    /// Makes faults coincide that otherwise hardly ever would.
    pub fn everything(self, times: f64) -> Self {
        Self {
            backlog: self.backlog * times,
            dropped: self.dropped * times,
            killed: self.killed * times,
            cache_lost: self.cache_lost * times,
            drained: self.drained * times,
            actions_outages: self.actions_outages * times,
            api_outages: self.api_outages * times,
            chat_outages: self.chat_outages * times,
            ..self.overloads(times).lasting_faults(times)
        }
    }
}
