//! What can happen in a run. A run's journal is a list of these events, and `Summary` adds them up.
//!
//! The gateway is the local server through which the command's model requests pass. A refusal is a provider's error
//! reply. Text in an event has had the secrets known by then removed.

use std::{path::PathBuf, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_wire::lists::check::UnlistedModel;
use guard_wire::request::Fingerprint;
use guard_wire::reset::Reset;
use guard_wire::routes::RequestKind;
use guard_wire::tokens::Tokens;
use guard_wire::tuning::Rejected;
use guard_workflow::drift::timing::Timing;

use super::outcome::{Ending, Exit};
use super::plan::{Plan, RunStarted};
use crate::quota::failure::Failure;
use crate::quota::replay::Replay;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Comes before the plan, so that a run which panics while planning can still be reported.
    Started(RunStarted),
    /// A journal has at most one of these.
    Planned(Box<Plan>),
    /// The job's steps run although the plan had set `proceed` to false, so what they do is what counts.
    Overruled,
    /// Trouble in the guard's own work, which changes no outcome.
    Warning(String),
    /// A better timing than the plan's, which was made before GitHub had answered.
    Measured(Box<Timing>),
    /// The run has taken a file in which to keep its answers.
    Leased {
        file: PathBuf,
        replay: Replay,
        /// How many answers of earlier runs this one may replay.
        offered: u64,
    },
    /// All the fallbacks that their providers do not list, as far as is known by now.
    Unlisted(Vec<UnlistedModel>),
    AttemptStarted,
    /// A client called this host, which is not guarded.
    OtherHost(String),
    /// A client refused the proxy's certificate for the upstream of this name.
    CertificateRefused(String),
    Gateway(GatewayEvent),
    AttemptEnded(Box<Attempt>),
    /// All the notices of a step, with those that its leftover processes wrote after it had ended.
    Noticed(Vec<String>),
    FallbackStarted,
    FallbackEnded {
        exit: Exit,
        delivered: bool,
        notices: Vec<String>,
    },
    /// A cancel or a panic has ended the run.
    Stopped(Ending),
    /// This many answers are now in the run's file.
    Kept {
        answers: u64,
    },
}

/// What happens to a request in the gateway. A `Fingerprint` is the same for identical requests.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GatewayEvent {
    /// A request of any kind reached the gateway.
    Contact,
    /// A request for a model's answer reached the gateway.
    Arrived(Fingerprint),
    /// A chain's models in order, with the reason for each that will get no request.
    Routed {
        kind: Option<RequestKind>,
        /// The quota day of the chain's first model.
        reset: Option<Reset>,
        models: Vec<(String, Option<String>)>,
    },
    Sent {
        model: String,
        adjusted: Vec<Rejected>,
    },
    Refused {
        request: Fingerprint,
        failure: Box<Failure>,
        reaction: Option<Reaction>,
        at: DateTime<Utc>,
    },
    Waiting(Duration),
    AnswerBegan {
        prompt: u64,
        at: DateTime<Utc>,
    },
    /// What a reply cost, good or bad.
    Used {
        model: String,
        tokens: Option<Tokens>,
        is_cut: bool,
    },
    /// `model` answered the request. `first` is the model that leads the request's chain.
    Answered {
        request: Fingerprint,
        model: String,
        first: String,
    },
    Replayed {
        request: Fingerprint,
        model: String,
    },
    /// The client was sent elsewhere for its answer, which the gateway does not see.
    Referred {
        request: Fingerprint,
        model: String,
    },
    /// An upload, a batch or the like went through.
    Passed {
        request: Fingerprint,
        is_free: bool,
    },
    /// The refusal reached the command.
    Failed {
        request: Fingerprint,
        failure: Box<Failure>,
        at: DateTime<Utc>,
    },
    /// The client went away.
    Dropped {
        request: Fingerprint,
        prompt: u64,
        arrived: DateTime<Utc>,
        at: DateTime<Utc>,
        /// The call stays in flight, for a repeat to take over.
        goes_on: bool,
    },
    /// A client repeated a dropped request, and now waits for the call that was still in flight.
    TakenOver(Fingerprint),
    /// The gateway turned the request down, since the run has sent all that `max_requests` allows.
    Capped(Fingerprint),
    Panicked,
    /// A new process serves, so the requests that were open are lost.
    Restarted,
}

impl GatewayEvent {
    /// Each text in it that is, or may hold, a model's name.
    pub fn model_names(&mut self) -> Vec<&mut String> {
        match self {
            Self::Routed { kind, models, .. } => {
                let listed = models
                    .iter_mut()
                    .flat_map(|(model, reason)| [Some(model), reason.as_mut()])
                    .flatten();
                listed
                    .chain(kind.as_mut().and_then(|kind| kind.asked.as_mut()))
                    .collect()
            }
            Self::Answered { model, first, .. } => vec![model, first],
            Self::Sent { model, .. }
            | Self::Used { model, .. }
            | Self::Replayed { model, .. }
            | Self::Referred { model, .. } => vec![model],
            Self::Refused { failure, .. } | Self::Failed { failure, .. } => {
                failure.diagnosis.model.iter_mut().collect()
            }
            Self::Contact
            | Self::Arrived(_)
            | Self::Waiting(_)
            | Self::AnswerBegan { .. }
            | Self::Passed { .. }
            | Self::Dropped { .. }
            | Self::TakenOver(_)
            | Self::Capped(_)
            | Self::Panicked
            | Self::Restarted => Vec::new(),
        }
    }
}

/// What the gateway does about a refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reaction {
    Pause(Duration),
    Sideline(Duration),
    ProbeAsLastResort,
    RestUntilReset,
    Retire,
    SkipForRequest,
    HandOn,
    Adjust(Rejected),
}

/// One run of the command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub exit: Option<Exit>,
    /// The end of its output.
    pub tail: String,
    /// A refusal in its output that the gateway did not see.
    pub logged_failure: Option<Failure>,
    /// After the refusal, it printed an error that has nothing to do with that. Of a job: the step that failed is
    /// not the one that met the refusal, or sent the requests.
    pub own_error: bool,
    /// The gateway ran, and nothing came to it, so the command may be calling its provider directly.
    pub bypassed: bool,
    /// The gateway ran, and nothing came to it. Unlike `bypassed`, this is also set for the digest, which cannot miss the gateway.
    pub idle: bool,
    /// It seems to have failed only because the guard's shell sets `pipefail`.
    pub suspects_pipefail: bool,
    pub missing_files: Vec<String>,
    pub notices: Vec<String>,
}
