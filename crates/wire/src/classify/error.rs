//! Turns an error's status, headers and text into a diagnosis. The error may be a provider's reply, an event in a
//! stream or an entry of a log. This file only gathers what `wording`, `quota`, `wait` and `rules` each find.

use chrono::{DateTime, Utc};
use http::HeaderMap;
use serde_json::Value;

use super::{ERROR_BYTES, quota, rules, wait, wording};
use crate::catalog::Period;
use crate::diagnosis::{Class, Diagnosis};
use crate::limits;

/// What an error's text means. The caller must already know that the text is an error, and not a model's answer. With
/// no `status`, as for a line of a log, the status is looked for in the text.
pub fn diagnose(
    status: Option<u16>,
    headers: &HeaderMap,
    error: &str,
    now: DateTime<Utc>,
) -> Diagnosis {
    let text = wording::flatten(error);
    let status = status.or_else(|| wording::status(&text));
    let provider = wording::provider(headers, &text);
    let now = wait::server_time(headers).unwrap_or(now);
    let limits = limits::of_error(headers, &text);
    let is_about_a_limit = rules::is_about_a_limit(status, &text);
    let mut quota = if is_about_a_limit {
        quota::of_error(&text, &limits, provider)
    } else {
        quota::Quota::default()
    };
    let mut wait = wait::stated(headers, &text, now);
    if is_about_a_limit && wait.is_none() {
        // The request can succeed only when the last of the spent quotas is back.
        let spent = limits.values().filter(|limit| limit.is_spent());
        wait = spent
            .filter_map(|limit| wait::until(limit.reset?, now))
            .max();
    }
    let class = rules::class(&rules::ParsedError {
        status,
        text: &text,
        is_about_a_limit,
        quota: &quota,
        wait,
    });
    if class == Class::DailyQuota {
        quota.period.get_or_insert(Period::Day);
    }
    let mut message = wording::message(error, &text);
    // Some providers name the rejected setting only in a field beside the message, so it is added to the message.
    if matches!(class, Class::BadParameter | Class::Other)
        && let Some(name) = wording::PARAMETER.value(&text)
        && !message.contains(name)
    {
        message = format!("{message} (param: {name})");
    }
    Diagnosis {
        class,
        status,
        provider,
        model: wording::model(&text),
        measure: quota.measure(),
        limit: quota.limit,
        quota: quota.name,
        wait,
        blames_key: rules::blames_key(class, &text, &message),
        message,
        ..Diagnosis::default()
    }
}

/// What `body` means, if it is an error in a shape of the server's own: JSON with a message, and no model's answer.
pub fn diagnose_foreign(headers: &HeaderMap, body: &[u8], now: DateTime<Utc>) -> Option<Diagnosis> {
    if body.len() > ERROR_BYTES {
        return None;
    }
    let parsed: Value = serde_json::from_slice(body).ok()?;
    if !parsed.is_object() || wording::innermost(&parsed).is_none() {
        return None;
    }
    Some(diagnose(None, headers, &String::from_utf8_lossy(body), now))
}
