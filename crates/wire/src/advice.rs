//! Puts a diagnosis (what a model provider's error means) into words for a person: the cause, and the steps to take.
//! Reports, issues and the `explain` command all use these sentences.
//!
//! It also has the warnings about requests that quota-guard (the *guard*) cannot read. The guard runs a user's command,
//! whose model requests go through the *gateway*, a local server and HTTPS proxy. The gateway can send a refused
//! request on to one of the `fallback_models`, but only if it can read that request.

use guard_base::text::{counted, cut, one_line, span};

use crate::catalog::{Profile, Provider, USUAL_QUOTA_OWNER};
use crate::diagnosis::{Class, Diagnosis, Measure};
use crate::reset::Reset;

/// The end of both warnings about a refused certificate. The guard remembers the refusal for that step, so the step
/// needs a new `id` to be tried again.
const TRUST_AGAIN: &str =
    "To guard them, let the client trust the file in SSL_CERT_FILE, and give the step a new `id`";

/// The cause in one plain sentence, naming the model and limit where known.
pub fn cause(diagnosis: &Diagnosis) -> String {
    let provider = profile(diagnosis).map_or("The provider", |profile| profile.title);
    let name = diagnosis
        .model
        .as_deref()
        .map(|model| cut(&one_line(model), 80));
    let model = name.as_deref().unwrap_or("the model");
    let subject = name.as_deref().unwrap_or("The model");
    let limit = allowance(diagnosis)
        .map(|limit| format!(" ({limit})"))
        .unwrap_or_default();
    let status = diagnosis
        .status
        .filter(|status| *status >= 300)
        .map(|status| format!(" (HTTP {status})"))
        .unwrap_or_default();
    match diagnosis.class {
        Class::Overloaded => format!("{subject} is overloaded or out of reach{status}."),
        Class::RateLimited => {
            format!("Requests to {model} went over a short-term rate limit{limit}.")
        }
        Class::Ambiguous429 => {
            format!(
                "{provider} refused a request to {model} as over a limit, without saying which."
            )
        }
        Class::DailyQuota if diagnosis.is_quota_of_tool() => {
            format!("A daily quota for a tool of {model} is spent{limit}.")
        }
        Class::DailyQuota => format!("The daily quota of {model} is spent{limit}."),
        Class::ZeroQuota => format!("This account has no quota for {model}: its limit is 0."),
        Class::ModelGone => {
            format!("{subject} is retired, misspelled or not open to this account.")
        }
        Class::Billing => format!(
            "{provider} wants payment: the credit is used up or a spending cap was reached."
        ),
        Class::Auth if diagnosis.blames_key || diagnosis.status != Some(403) => {
            format!("{provider} did not accept the API key{status}.")
        }
        Class::Auth => format!("{provider} denied access{status}, perhaps because of the API key."),
        Class::Region => {
            format!("{provider} does not serve the region that the request came from.")
        }
        Class::BadParameter => format!("{subject} rejected a setting in the request."),
        Class::TooLarge => format!("The request is too large for {model}{limit}."),
        Class::Empty => format!("{subject} replied with no text, tool call or media."),
        Class::Truncated => format!("An answer of {model} stopped before its end."),
        Class::Malformed => {
            format!("{subject} gave a reply that is not the kind of answer that was asked for.")
        }
        Class::Blocked => format!("A safety filter stopped the prompt or the answer of {model}."),
        Class::Other => {
            format!(
                "{provider} refused the request{status}, for a reason that the guard does not know."
            )
        }
    }
}

/// The limit with what it counts, such as `20 requests a day`.
pub fn allowance(diagnosis: &Diagnosis) -> Option<String> {
    let limit = diagnosis.limit?;
    Some(match diagnosis.measure {
        Some(Measure::RequestsPerMinute) => format!("{} a minute", counted(limit, "request")),
        Some(Measure::RequestsPerDay) => format!("{} a day", counted(limit, "request")),
        Some(Measure::TokensPerMinute) => format!("{} a minute", counted(limit, "token")),
        Some(Measure::TokensPerDay) => format!("{} a day", counted(limit, "token")),
        None => format!("limit {limit}"),
    })
}

/// What a person should do, most useful first, each a short plain sentence.
pub fn steps(diagnosis: &Diagnosis) -> Vec<String> {
    steps_where(diagnosis, true)
}

/// Returns `step`, which advises `fallback_models`, if the command's requests go through the gateway. Otherwise that
/// input has no effect, and other advice is returned.
fn if_guarded(is_guarded: bool, step: &'static str) -> &'static str {
    let otherwise = "Change the model in the command itself: its requests do not go through the guard, \
                     so fallback_models cannot help it.";
    if is_guarded { step } else { otherwise }
}

/// What to do when no request came to the gateway. `has_proxy` says that the gateway also acted as an HTTPS proxy, and
/// `is_job` that the guard is around a whole job and not one command.
pub fn unreached(has_proxy: bool, is_job: bool) -> String {
    let reach = match (has_proxy, is_job) {
        (false, _) => {
            "If it calls a model, remove `intercept: false`, or set the client's base-URL variable."
        }
        (true, false) => {
            "If it calls a model, name the host in `providers`, and use a client that obeys HTTPS_PROXY and not gRPC."
        }
        (true, true) => {
            "If a script calls a model, name the host in `providers`, and use a client that obeys HTTPS_PROXY and not \
             gRPC. If a JavaScript action does, set `intercept: true`."
        }
    };
    format!("{reach} If it calls none, set `gateway: false`.")
}

/// The warning for a client that speaks only HTTP/2, which the proxy does not read.
pub fn only_http_2(host: &str) -> String {
    format!(
        "gRPC or other HTTP/2 calls to {host} were passed on unread, with no fallback. To guard the \
         google-generativeai package, call genai.configure(transport=\"rest\"), or move to google-genai"
    )
}

/// The warning for a client that did not trust the proxy's certificate in this run.
pub fn refused_certificate(host: &str) -> String {
    format!(
        "a client refused the guard's certificate for {host}, so the guard broke one connection. From now on, in later \
         runs too, this step's calls to that host are passed on unread, with no fallback. {TRUST_AGAIN}"
    )
}

/// The warning for a client that did not trust the proxy's certificate in an earlier run.
pub fn refused_certificate_earlier(host: &str) -> String {
    format!(
        "calls to {host} were passed on unread, with no fallback, since a client of this step once refused the \
         guard's certificate. {TRUST_AGAIN}"
    )
}

/// The warning for a server whose own certificate the guard cannot verify.
pub fn unknown_authority(host: &str) -> String {
    format!(
        "calls to {host} were passed on unread, with no fallback, since the guard cannot verify that server's \
         certificate. To guard them, name its authority's file in SSL_CERT_FILE, in the step's env"
    )
}

/// The warning for a WebSocket, whose messages the gateway does not read.
pub fn web_socket(host: &str) -> String {
    format!("a WebSocket to {host} was passed on as it is, with no fallback")
}

/// Like `steps`, which assumes that the command's requests go through the gateway. Here `is_guarded` says whether they
/// do.
pub fn steps_where(diagnosis: &Diagnosis, is_guarded: bool) -> Vec<String> {
    let fallback = if_guarded(
        is_guarded,
        "To be answered meanwhile, add another model to fallback_models.",
    );
    let fixed: &[&str] = match diagnosis.class {
        Class::Overloaded => &[
            "Try again in a few minutes: the trouble is not your quota.",
            fallback,
        ],
        Class::RateLimited => &[
            "Send fewer requests at once, or fewer tokens a minute.",
            fallback,
        ],
        Class::Ambiguous429 => &[
            "Try again in a minute; if it fails again, the daily quota is probably spent.",
            "Look at the usage page of the provider's console to see which limit it was.",
            fallback,
        ],
        Class::DailyQuota => &[
            fallback,
            "To need less, put several items in one request; to get more, move to a paid tier.",
        ],
        Class::ZeroQuota => &[
            "Replace the model with one that your tier includes, or move to a paid tier.",
            "Do not wait: a limit of 0 does not reset.",
        ],
        Class::ModelGone => &[
            "Replace the model's name with one from the provider's current list.",
            "Keep the name in a repository variable and pass it as the model input, so the next change needs no commit.",
        ],
        Class::Billing => &[
            "Add credit or raise the spending cap in the provider's console.",
            if_guarded(
                is_guarded,
                "Add a model of another provider to fallback_models, which needs no credit on this account.",
            ),
        ],
        Class::Auth => {
            &["If the key is expired, leaked or suspended, create a new one and update the secret."]
        }
        Class::Region => &[
            "Run the job from a region that the provider serves, and check any proxy on the way.",
            if_guarded(
                is_guarded,
                "Add a model of another provider to fallback_models.",
            ),
        ],
        Class::BadParameter => {
            &["Remove or change the setting that the error names, or use a model that supports it."]
        }
        Class::TooLarge => &[
            "Send less in one request, or ask for fewer output tokens: waiting does not help.",
            if_guarded(
                is_guarded,
                "Add a model with a higher limit to fallback_models.",
            ),
        ],
        Class::Empty => &[
            "Allow more output tokens or less thinking: thinking can use up the whole allowance.",
            fallback,
        ],
        Class::Truncated => &[
            "Allow more output tokens or less thinking, or ask for less in one request.",
            fallback,
        ],
        Class::Malformed => &[
            "If the reply is no model's, check the base URL and any proxy. Otherwise simplify the schema or the tools.",
            fallback,
        ],
        Class::Blocked => &[
            "Find the input that set off the filter, and leave it out or reword the prompt.",
            if_guarded(
                is_guarded,
                "The models in fallback_models are asked after a filter only with `on_blocked: next`. Another provider's filter may accept the request.",
            ),
        ],
        Class::Other => &[
            "Read the provider's message, and correct the request if that is at fault.",
            fallback,
        ],
    };
    step_for_tool(diagnosis)
        .into_iter()
        .chain(steps_from_details(diagnosis))
        .chain(fixed.iter().map(|step| (*step).to_owned()))
        .collect()
}

/// The step for a refusal that a provider's tool, such as its search, may have drawn.
fn step_for_tool(diagnosis: &Diagnosis) -> Option<String> {
    let tool = diagnosis.tool.as_ref()?;
    let names_no_quota = matches!(diagnosis.class, Class::Ambiguous429 | Class::ZeroQuota);
    if !names_no_quota && !diagnosis.is_unknown() && !diagnosis.is_quota_of_tool() {
        return None;
    }
    Some(format!(
        "The request used the tool {tool}, which can have a quota and terms of its own. If requests without it are \
         answered, leave it out, or move to a tier that includes it."
    ))
}

/// The steps whose words depend on the provider, or on the wait that the error names.
fn steps_from_details(diagnosis: &Diagnosis) -> Vec<String> {
    let profile = profile(diagnosis);
    match diagnosis.class {
        Class::Overloaded => {
            if let Some(Profile {
                title,
                status_page: Some(page),
                ..
            }) = profile
            {
                vec![format!("See whether {title} reports an outage: {page}")]
            } else {
                vec!["See whether the provider's status page reports an outage.".to_owned()]
            }
        }
        Class::RateLimited => {
            let wait = diagnosis.wait.map_or_else(|| "a minute".to_owned(), span);
            let mut steps = vec![format!("Wait {wait} and try again.")];
            if let Some(profile) = profile
                && profile.names_short_wait_for_daily_quota
                && diagnosis.measure.is_none()
            {
                let title = profile.title;
                steps.push(format!("If it fails again, the daily quota may be spent: {title} names short waits for that too."));
            }
            steps
        }
        Class::DailyQuota => {
            let owner = profile.map_or(USUAL_QUOTA_OWNER, |profile| profile.quota_owner);
            vec![
                wait_for_reset(diagnosis),
                format!("More keys in one {owner} add nothing: they share its quota."),
            ]
        }
        Class::Auth => {
            let key = profile
                .and_then(|profile| profile.key_variables.first())
                .unwrap_or(&"the API key");
            vec![format!(
                "Check that {key} reaches the step, and that its project may use the API."
            )]
        }
        Class::Ambiguous429
        | Class::ZeroQuota
        | Class::ModelGone
        | Class::Billing
        | Class::Region
        | Class::BadParameter
        | Class::TooLarge
        | Class::Empty
        | Class::Truncated
        | Class::Malformed
        | Class::Blocked
        | Class::Other => Vec::new(),
    }
}

/// The step that says when a spent daily quota is back.
fn wait_for_reset(diagnosis: &Diagnosis) -> String {
    match (
        profile(diagnosis).map(|profile| profile.reset),
        diagnosis.wait,
    ) {
        // A wait of an hour or more is taken for the time until the reset. A shorter one is shown only if the provider
        // has no fixed time of reset.
        (_, Some(wait)) if wait.as_secs() >= 3600 => {
            format!(
                "Wait for the reset, which the error put {} away.",
                span(wait)
            )
        }
        (Some(Reset::MidnightPacific), _) => {
            "Wait for the reset at midnight Pacific time (07:00 UTC in summer, 08:00 in winter)."
                .to_owned()
        }
        (Some(Reset::MidnightUtc), _) => "Wait for the reset at 00:00 UTC.".to_owned(),
        (_, Some(wait)) => {
            format!(
                "Wait for the quota to refill: the error named {} for the next request.",
                span(wait)
            )
        }
        (_, None) => "Wait for the quota to reset; the provider's console shows when.".to_owned(),
    }
}

fn profile(diagnosis: &Diagnosis) -> Option<&'static Profile> {
    diagnosis.provider.map(Provider::profile)
}
