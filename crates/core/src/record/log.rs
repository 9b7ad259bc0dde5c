//! The gateway's decisions, as lines for the step's log.

use guard_base::text::{cut_middle, one_line, span};
use guard_wire::advice;
use guard_wire::diagnosis::Class;
use guard_wire::tuning::Rejected;

use super::event::{GatewayEvent, Reaction};

pub fn line(event: &GatewayEvent) -> Option<String> {
    match event {
        // The command never sees this error, and only its words say what the model objects to.
        GatewayEvent::Refused {
            failure,
            reaction: Some(skip @ Reaction::SkipForRequest),
            ..
        } if failure.diagnosis.class == Class::Other => {
            let (model, words) = (
                failure.diagnosis.model.as_deref()?,
                cut_middle(&failure.diagnosis.message, 300),
            );
            Some(one_line(&format!(
                "{model} refused the request: {words} [other] -> {}",
                reaction(skip)
            )))
        }
        GatewayEvent::Refused {
            failure, reaction, ..
        } => {
            let (cause, class) = (
                advice::cause(&failure.diagnosis),
                failure.diagnosis.class.name(),
            );
            Some(format!(
                "{cause} [{class}] -> {}",
                self::reaction(reaction.as_ref()?)
            ))
        }
        GatewayEvent::Waiting(length) => Some(format!("the next request waits {}", span(*length))),
        _ => None,
    }
}

pub fn reaction(reaction: &Reaction) -> String {
    match reaction {
        Reaction::Pause(length) => format!("pausing it for {}", span(*length)),
        Reaction::Sideline(length) => format!(
            "moving on, if another model is left; it is back in {}",
            span(*length)
        ),
        Reaction::ProbeAsLastResort => {
            "moving on; it is probed again only if no other model is left".to_owned()
        }
        Reaction::RestUntilReset => "moving on; it rests until its quota may be back".to_owned(),
        Reaction::Retire => "moving on; it gets no more requests in this run".to_owned(),
        Reaction::SkipForRequest => "moving on, for this request only".to_owned(),
        Reaction::HandOn => "handing that to the command as it came".to_owned(),
        Reaction::Adjust(rejected) => adjustment(rejected),
    }
}

pub fn adjustment(rejected: &Rejected) -> String {
    match (&rejected.renamed_to, rejected.ceiling) {
        (_, Some(ceiling)) => format!("sent with {} lowered to {ceiling}", rejected.setting),
        (Some(name), _) => format!("sent with {} renamed to {name}", rejected.setting),
        _ => format!("sent without {}", rejected.setting),
    }
}
