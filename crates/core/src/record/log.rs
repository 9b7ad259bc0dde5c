//! Words the gateway's decisions as lines for the step's log: what a provider refused, and what is done about it. The
//! gateway is the local proxy through which the command's model requests pass.

use guard_base::say;
use guard_base::text::{cut_middle, one_line, span};
use guard_base::words::Language;
use guard_wire::advice;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::tuning::{Rejected, Rewrite};

use super::event::{GatewayEvent, Reaction};

/// The most of an error that a line quotes. The report has all of it.
const LONGEST_QUOTE: usize = 300;

/// `None` for an event that is not worth a line. The log is English in every language.
pub fn line(event: &GatewayEvent) -> Option<String> {
    Language::En.during(|| word(event))
}

fn word(event: &GatewayEvent) -> Option<String> {
    match event {
        GatewayEvent::Refused {
            failure, reaction, ..
        } => refusal_line(&failure.diagnosis, reaction.as_ref()?),
        GatewayEvent::Rested { model } => {
            Some(one_line(&format!("{model} is {}", say!("tally-rested"))))
        }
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
        let words = cut_middle(&diagnosis.message, LONGEST_QUOTE);
        return Some(one_line(&format!(
            "{model} refused the request: {words} [other] -> {action}"
        )));
    }
    // A wrong address is waited for like an overload, so the log says at once what failed.
    let cause = match &diagnosis.model {
        Some(model) if diagnosis.is_unreached => one_line(&format!(
            "{model}: {}",
            cut_middle(&diagnosis.message, LONGEST_QUOTE)
        )),
        _ => advice::cause(diagnosis),
    };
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
    let setting = rejected.setting.as_str();
    if let Some(rewrite) = &rejected.rewrite {
        return rewriting(setting, rewrite);
    }
    match (&rejected.renamed_to, rejected.ceiling) {
        (_, Some(ceiling)) => say!(
            "tally-setting-lowered",
            setting = setting,
            ceiling = ceiling
        ),
        (Some(name), _) => say!(
            "tally-setting-renamed",
            setting = setting,
            name = name.as_str()
        ),
        _ => say!("tally-setting-dropped", setting = setting),
    }
}

fn rewriting(setting: &str, rewrite: &Rewrite) -> String {
    match rewrite {
        Rewrite::Set { value, .. } => say!(
            "tally-setting-set",
            setting = setting,
            value = value.to_string()
        ),
        Rewrite::ResponsesApi { .. } => say!("tally-responses-api"),
        Rewrite::SchemaInWords => say!("tally-schema-in-prompt"),
        Rewrite::JsonInWords => say!("tally-json-in-prompt"),
        Rewrite::ToolInWords => say!("tally-tool-in-prompt"),
        Rewrite::CutAtStop => say!("tally-cut-at-stop", setting = setting),
        Rewrite::AddToHistory => say!("tally-placeholder", setting = setting),
        Rewrite::DropFromHistory => say!("tally-dropped-from-messages", setting = setting),
    }
}
