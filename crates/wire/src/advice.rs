//! Puts a diagnosis (what a model provider's error means) into words for a person: the cause, and the steps to take.
//! Reports, issues and the `explain` command all use these sentences.
//!
//! It also has the warnings about requests that quota-guard (the *guard*) cannot read. The guard runs a user's command,
//! whose model requests go through the *gateway*, a local server and HTTPS proxy. The gateway can send a refused
//! request on to one of the `fallback_models`, but only if it can read that request.

use guard_base::say;
use guard_base::text::{cut, one_line, span};

use crate::catalog::{Profile, Provider, QuotaOwner};
use crate::diagnosis::{Class, Diagnosis, Measure};
use crate::reset::Reset;

/// The cause in one plain sentence, naming the model and limit where known.
pub fn cause(diagnosis: &Diagnosis) -> String {
    let provider = provider_name(diagnosis);
    let model = match &diagnosis.model {
        Some(model) => cut(&one_line(model), 80),
        None => say!("diagnosis-the-model"),
    };
    let subject = match &diagnosis.model {
        Some(_) => model.clone(),
        None => say!("diagnosis-the-model-as-subject"),
    };
    let limit = match allowance(diagnosis) {
        Some(limit) => say!("diagnosis-limit-aside", limit = limit),
        None => String::new(),
    };
    let status = match diagnosis.status {
        Some(status @ 300..) => say!("diagnosis-status-aside", status = status),
        _ => String::new(),
    };
    match diagnosis.class {
        Class::Overloaded => say!("diagnosis-overloaded", model = subject, status = status),
        Class::RateLimited => say!("diagnosis-rate-limited", model = model, limit = limit),
        Class::Ambiguous429 => say!(
            "diagnosis-unnamed-limit",
            provider = provider,
            model = model
        ),
        Class::DailyQuota if diagnosis.is_quota_of_tool() => {
            say!("diagnosis-tool-quota", model = model, limit = limit)
        }
        Class::DailyQuota => say!("diagnosis-daily-quota", model = model, limit = limit),
        Class::ZeroQuota => say!("diagnosis-zero-quota", model = model),
        Class::ModelGone => say!("diagnosis-model-gone", model = subject),
        Class::Billing => say!("diagnosis-billing", provider = provider),
        Class::Auth if diagnosis.blames_key || diagnosis.status != Some(403) => say!(
            "diagnosis-key-refused",
            provider = provider,
            status = status
        ),
        Class::Auth => say!(
            "diagnosis-access-denied",
            provider = provider,
            status = status
        ),
        Class::Region => say!("diagnosis-region", provider = provider),
        Class::BadParameter => say!("diagnosis-bad-parameter", model = subject),
        Class::TooLarge => say!("diagnosis-too-large", model = model, limit = limit),
        Class::Empty => say!("diagnosis-empty", model = subject),
        Class::Truncated => say!("diagnosis-truncated", model = model),
        Class::Malformed => say!("diagnosis-malformed", model = subject),
        Class::Blocked => say!("diagnosis-blocked", model = model),
        Class::Other => say!("diagnosis-other", provider = provider, status = status),
    }
}

fn provider_name(diagnosis: &Diagnosis) -> String {
    match profile(diagnosis) {
        Some(profile) => profile.title.to_owned(),
        None => say!("diagnosis-the-provider-as-subject"),
    }
}

/// The limit with what it counts, such as `20 requests a day`.
pub fn allowance(diagnosis: &Diagnosis) -> Option<String> {
    let limit = diagnosis.limit?;
    Some(match diagnosis.measure {
        Some(Measure::RequestsPerMinute) => say!("limit-requests-a-minute", count = limit),
        Some(Measure::RequestsPerDay) => say!("limit-requests-a-day", count = limit),
        Some(Measure::TokensPerMinute) => say!("limit-tokens-a-minute", count = limit),
        Some(Measure::TokensPerDay) => say!("limit-tokens-a-day", count = limit),
        None => say!("limit-of-unknown-measure", count = limit),
    })
}

/// What a person should do, most useful first, each a short plain sentence.
pub fn steps(diagnosis: &Diagnosis) -> Vec<String> {
    steps_where(diagnosis, true)
}

/// Returns `step`, which advises `fallback_models`, if the command's requests go through the gateway. Otherwise that
/// input has no effect, and other advice is returned.
fn if_guarded(is_guarded: bool, step: String) -> String {
    if is_guarded {
        step
    } else {
        say!("advice-change-model-in-command")
    }
}

/// What to do when no request came to the gateway. `has_proxy` says that the gateway also acted as an HTTPS proxy, and
/// `is_job` that the guard is around a whole job and not one command.
pub fn unreached(has_proxy: bool, is_job: bool) -> String {
    match (has_proxy, is_job) {
        (false, _) => say!("advice-unreached-without-proxy"),
        (true, false) => say!("advice-unreached-command"),
        (true, true) => say!("advice-unreached-job"),
    }
}

/// The warning for a client that speaks only HTTP/2, which the proxy does not read.
pub fn only_http_2(host: &str) -> String {
    say!("unread-http-2", host = host)
}

/// The warning for a client that did not trust the proxy's certificate in this run.
pub fn refused_certificate(host: &str) -> String {
    say!("unread-certificate-refused", host = host)
}

/// The warning for a client that did not trust the proxy's certificate in an earlier run.
pub fn refused_certificate_earlier(host: &str) -> String {
    say!("unread-certificate-refused-earlier", host = host)
}

/// The warning for a server whose own certificate the guard cannot verify.
pub fn unknown_authority(host: &str) -> String {
    say!("unread-unknown-authority", host = host)
}

/// The warning for a WebSocket, whose messages the gateway does not read.
pub fn web_socket(host: &str) -> String {
    say!("unread-web-socket", host = host)
}

/// Like `steps`, which assumes that the command's requests go through the gateway. Here `is_guarded` says whether they
/// do.
pub fn steps_where(diagnosis: &Diagnosis, is_guarded: bool) -> Vec<String> {
    let fallback = if_guarded(is_guarded, say!("advice-add-fallback"));
    let fixed = match diagnosis.class {
        Class::Overloaded if diagnosis.is_unreached => vec![
            say!("advice-try-later"),
            if_guarded(is_guarded, say!("advice-other-provider")),
        ],
        Class::Overloaded => vec![say!("advice-try-later"), fallback],
        Class::RateLimited => vec![say!("advice-send-fewer"), fallback],
        Class::Ambiguous429 => vec![
            say!("advice-try-in-a-minute"),
            say!("advice-see-usage"),
            fallback,
        ],
        Class::DailyQuota => vec![fallback, say!("advice-need-less")],
        Class::ZeroQuota => vec![say!("advice-model-in-tier"), say!("advice-do-not-wait")],
        Class::ModelGone => vec![say!("advice-replace-name"), say!("advice-name-in-variable")],
        Class::Billing => vec![
            say!("advice-add-credit"),
            if_guarded(is_guarded, say!("advice-other-provider-needs-no-credit")),
        ],
        Class::Auth => {
            vec![say!("advice-new-key")]
        }
        Class::Region => vec![
            say!("advice-other-region"),
            if_guarded(is_guarded, say!("advice-other-provider")),
        ],
        Class::BadParameter => {
            vec![say!("advice-change-setting")]
        }
        Class::TooLarge => vec![
            say!("advice-send-less"),
            if_guarded(is_guarded, say!("advice-higher-limit")),
        ],
        Class::Empty => vec![say!("advice-room-after-thinking"), fallback],
        Class::Truncated => vec![say!("advice-room-for-answer"), fallback],
        Class::Malformed => vec![say!("advice-check-base-url"), fallback],
        Class::Blocked => vec![
            say!("advice-find-filtered-input"),
            if_guarded(is_guarded, say!("advice-on-blocked")),
        ],
        Class::Other => vec![say!("advice-read-message"), fallback],
    };
    step_for_tool(diagnosis)
        .into_iter()
        .chain(steps_from_details(diagnosis))
        .chain(fixed)
        .collect()
}

/// The step for a refusal that a provider's tool, such as its search, may have drawn.
fn step_for_tool(diagnosis: &Diagnosis) -> Option<String> {
    let tool = diagnosis.tool.as_ref()?;
    let names_no_quota = matches!(diagnosis.class, Class::Ambiguous429 | Class::ZeroQuota);
    if !names_no_quota && !diagnosis.is_unknown() && !diagnosis.is_quota_of_tool() {
        return None;
    }
    Some(say!("advice-tool-quota", tool = tool))
}

/// The steps whose words depend on the provider, or on the wait that the error names.
fn steps_from_details(diagnosis: &Diagnosis) -> Vec<String> {
    let profile = profile(diagnosis);
    match diagnosis.class {
        Class::Overloaded => {
            let status_page = match profile {
                Some(Profile {
                    title,
                    status_page: Some(page),
                    ..
                }) => say!("advice-status-page", title = *title, page = *page),
                _ => say!("advice-unknown-status-page"),
            };
            if diagnosis.is_unreached {
                vec![say!("advice-check-address"), status_page]
            } else {
                vec![status_page]
            }
        }
        Class::RateLimited => {
            let wait = match diagnosis.wait {
                Some(wait) => say!("advice-wait", length = span(wait)),
                None => say!("advice-wait-a-minute"),
            };
            let mut steps = vec![wait];
            if let Some(profile) = profile
                && profile.names_short_wait_for_daily_quota
                && diagnosis.measure.is_none()
            {
                let title = profile.title;
                steps.push(say!("advice-short-wait-may-be-daily", title = title));
            }
            steps
        }
        Class::DailyQuota => {
            let shared_quota = match profile.map(|profile| profile.quota_owner) {
                Some(QuotaOwner::Project) => say!("advice-keys-share-project"),
                Some(QuotaOwner::ProjectOrAccount) | None => {
                    say!("advice-keys-share-project-or-account")
                }
            };
            vec![wait_for_reset(diagnosis), shared_quota]
        }
        Class::Auth => match profile.and_then(|profile| profile.key_variables.first()) {
            Some(variable) => vec![say!("advice-check-key-variable", variable = *variable)],
            None => vec![say!("advice-check-key")],
        },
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
            say!("advice-reset-in", length = span(wait))
        }
        (Some(Reset::MidnightPacific), _) => {
            say!("advice-reset-pacific")
        }
        (Some(Reset::MidnightUtc), _) => say!("advice-reset-utc"),
        (_, Some(wait)) => {
            say!("advice-refill", length = span(wait))
        }
        (_, None) => say!("advice-reset-unknown"),
    }
}

fn profile(diagnosis: &Diagnosis) -> Option<&'static Profile> {
    diagnosis.provider.map(Provider::profile)
}

#[cfg(test)]
mod tests {
    use guard_base::words::Language;

    use super::*;
    use crate::remark::Remark;

    #[test]
    fn a_limit_stands_where_each_language_puts_it() {
        let diagnosis = Diagnosis {
            class: Class::DailyQuota,
            model: Some("gemini-2.5-flash".to_owned()),
            limit: Some(20),
            measure: Some(Measure::RequestsPerDay),
            ..Diagnosis::default()
        };
        let causes = [Language::En, Language::Ja, Language::Zh]
            .map(|language| language.during(|| cause(&diagnosis)));
        assert_eq!(
            causes,
            [
                "The daily quota of gemini-2.5-flash is spent (20 requests a day).",
                "gemini-2.5-flash の1日のクォータ（1日あたり20リクエスト）を使い切りました。",
                "gemini-2.5-flash 的每日配额（每天 20 次请求）已用完。",
            ]
        );
    }

    #[test]
    fn an_empty_answer_is_not_blamed_on_the_quota_of_a_tool() {
        let without_tool = Diagnosis::found(Class::Empty, Remark::Empty);
        let with_tool = Diagnosis {
            tool: Some("google_search".to_owned()),
            ..without_tool.clone()
        };
        assert_eq!(steps(&with_tool), steps(&without_tool));
    }
}
