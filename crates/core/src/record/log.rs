//! Words the gateway's decisions as lines for the step's log: what a provider refused, and what is done about it. The
//! gateway is the local proxy through which the command's model requests pass.

use guard_base::text::{cut_middle, one_line, span};
use guard_wire::advice;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::tuning::{Rejected, Rewrite};

use super::event::{GatewayEvent, Reaction};

pub const RESTED: &str = "rested, since it kept refusing requests that other models answered";

/// `None` for an event that is not worth a line.
pub fn line(event: &GatewayEvent) -> Option<String> {
    match event {
        GatewayEvent::Refused {
            failure, reaction, ..
        } => refusal_line(&failure.diagnosis, reaction.as_ref()?),
        GatewayEvent::Rested { model } => Some(one_line(&format!("{model} is {RESTED}"))),
        GatewayEvent::Waiting(length) => Some(format!("the next request waits {}", span(*length))),
        _ => None,
    }
}

fn refusal_line(diagnosis: &Diagnosis, decided: &Reaction) -> Option<String> {
    let action = reaction(decided);
    // The guard does not recognise this error, and the request goes on to the next model. So the provider's message is
    // quoted, since nothing else says what the model objects to.
    if diagnosis.class == Class::Other && matches!(decided, Reaction::SkipForRequest) {
        let model = diagnosis.model.as_deref()?;
        let words = cut_middle(&diagnosis.message, 300);
        return Some(one_line(&format!(
            "{model} refused the request: {words} [other] -> {action}"
        )));
    }
    let cause = advice::cause(diagnosis);
    let class = diagnosis.class.name();
    Some(format!("{cause} [{class}] -> {action}"))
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
        Reaction::RetireForLikeRequests => {
            "moving on; it gets no more requests like this one in this run".to_owned()
        }
        Reaction::SkipForRequest => "moving on, for this request only".to_owned(),
        Reaction::HandOn => "handing that to the command as it came".to_owned(),
        Reaction::Adjust(rejected) => adjustment(rejected),
    }
}

/// Says how a request was changed after a model had rejected one of its settings.
pub fn adjustment(rejected: &Rejected) -> String {
    if let Some(rewrite) = &rejected.rewrite {
        return rewriting(&rejected.setting, rewrite);
    }
    match (&rejected.renamed_to, rejected.ceiling) {
        (_, Some(ceiling)) => format!("sent with {} lowered to {ceiling}", rejected.setting),
        (Some(name), _) => format!("sent with {} renamed to {name}", rejected.setting),
        _ => format!("sent without {}", rejected.setting),
    }
}

fn rewriting(setting: &str, rewrite: &Rewrite) -> String {
    match rewrite {
        Rewrite::Set { value, .. } => format!("sent with {setting} set to {value}"),
        Rewrite::ResponsesApi { .. } => "sent through the Responses API".to_owned(),
        Rewrite::SchemaInWords => "sent with the schema in the prompt".to_owned(),
        Rewrite::JsonInWords => "sent with the demand for JSON in the prompt".to_owned(),
        Rewrite::ToolInWords => "sent with the demand for a tool call in the prompt".to_owned(),
        Rewrite::CutAtStop => format!("sent without {setting}, and cut at the stop sequence"),
        Rewrite::AddToHistory => format!("sent with a placeholder for {setting}"),
        Rewrite::DropFromHistory => format!("sent without {setting} in its messages"),
    }
}
