//! The evidence that a model is at fault, when each of its refusals could be about the refused request alone.

use guard_wire::features::Features;
use guard_wire::request::Fingerprint;

/// The requests that a model has refused since it last answered one like them.
#[derive(Clone, Debug)]
pub struct Doubt {
    /// What all of them have in common, such as a search tool. Requests that lack it may well be answered.
    pub features: Features,
    /// How many there were. A request that is refused again and again counts once.
    pub requests: u32,
    latest: Fingerprint,
}

impl Doubt {
    /// `earlier`, with one more refusal.
    pub fn after(earlier: Option<Self>, request: Fingerprint, features: &Features) -> Self {
        let Some(mut doubt) = earlier else {
            return Self {
                features: features.clone(),
                requests: 1,
                latest: request,
            };
        };
        doubt.features.keep_shared(features);
        if doubt.latest != request {
            doubt.latest = request;
            doubt.requests = doubt.requests.saturating_add(1);
        }
        doubt
    }
}

/// Which requests a model's setback holds for. The default is all of them, for certain.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Only requests with all of these features.
    pub features: Features,
    /// The setback is the guard's own inference. So a request that has no other model left still tries this one.
    pub is_doubtful: bool,
}

impl Scope {
    /// Takes in a further refusal, which shows as much as `other` says.
    pub fn widen(&mut self, other: &Self) {
        self.features.keep_shared(&other.features);
        self.is_doubtful &= other.is_doubtful;
    }
}
