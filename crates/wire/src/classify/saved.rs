//! Judges the file that a person gives to the `explain` command: a response as `curl -i` prints it, a bare body, or a
//! log.

use chrono::{DateTime, Utc};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use super::body::BodyJudge;
use super::classify;
use super::error::diagnose;
use crate::diagnosis::{Class, Diagnosis};
use crate::logs::LogScanner;
use crate::logs::signs::is_from_another_service;

/// What a saved file holds. A response has a status line and headers before its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Response,
    Body,
    Log,
}

/// The form of the file that begins with `start`.
pub fn form(start: &[u8]) -> Form {
    let start = trim(start);
    if status(start).is_some() {
        Form::Response
    } else if is_event_stream(start) || is_json_body(start) {
        Form::Body
    } else {
        Form::Log
    }
}

fn is_event_stream(start: &[u8]) -> bool {
    let starts_with_field = [&b"data:"[..], b"event:", b": "]
        .iter()
        .any(|field| start.starts_with(field));
    starts_with_field
        && [&b"data: {\""[..], b"data:{\""]
            .iter()
            .any(|data| memchr::memmem::find(start, data).is_some())
}

/// Whether `text` is JSON from a model's API, and not a line of a JSON log or another service's error.
fn is_json_body(text: &[u8]) -> bool {
    const LOG_KEYS: [&str; 6] = [
        "level",
        "severity",
        "timestamp",
        "time",
        "title",
        "is_error",
    ];
    const BODY_KEYS: [&str; 8] = [
        "error",
        "object",
        "type",
        "candidates",
        "promptFeedback",
        "choices",
        "response",
        "stop_reason",
    ];
    let Ok(value) = serde_json::from_slice::<Value>(text) else {
        return false;
    };
    // Gemini may wrap its reply in an array.
    let object = value.get(0).unwrap_or(&value);
    let has = |key: &str| object.get(key).is_some();
    if LOG_KEYS.into_iter().any(has) || !BODY_KEYS.into_iter().any(has) {
        return false;
    }
    let is_foreign_error = has("error") && is_from_another_service(&object.to_string());
    !is_foreign_error
}

/// The error that `saved` holds, if any.
pub fn judge(saved: &[u8], now: DateTime<Utc>) -> Option<Diagnosis> {
    match form(saved) {
        Form::Response => {
            let response = last_response(saved);
            classify(response.status, &response.headers, response.body, now)
        }
        Form::Body => {
            let mut judge = BodyJudge::default();
            judge.push(saved);
            let diagnosis = match judge.finish(now) {
                Some((diagnosis, _)) => diagnosis,
                None => flat_error(saved, now)?,
            };
            // The judge assumes status 200, but a bare body does not show its status.
            Some(Diagnosis {
                status: diagnosis.status.filter(|status| *status != 200),
                ..diagnosis
            })
        }
        Form::Log => {
            let mut scanner = LogScanner::default();
            scanner.push(saved);
            scanner.finish(now).map(|(diagnosis, _)| diagnosis)
        }
    }
}

/// Reads an error object that has no `error` wrapper, as some providers and most SDKs give it.
fn flat_error(saved: &[u8], now: DateTime<Utc>) -> Option<Diagnosis> {
    let value = serde_json::from_slice::<Value>(trim(saved))
        .ok()
        .filter(|value| value["message"].is_string())?;
    let diagnosis = diagnose(None, &HeaderMap::new(), &value.to_string(), now);
    let calls_itself_error = value["type"]
        .as_str()
        .is_some_and(|kind| kind.contains("error"));
    if diagnosis.class == Class::Other && !calls_itself_error {
        return None;
    }
    Some(diagnosis)
}

struct Response<'a> {
    status: u16,
    headers: HeaderMap,
    body: &'a [u8],
}

/// The last response in `saved`. `100 Continue`, a proxy's answer to `CONNECT` and redirects each put a status line
/// and headers before the real ones.
fn last_response(saved: &[u8]) -> Response<'_> {
    let mut code = 0;
    let mut headers = HeaderMap::new();
    let mut rest = saved;
    while let Some(next) = status(trim(rest)) {
        code = next;
        headers = HeaderMap::new();
        rest = split_line(trim(rest)).1;
        while let (line, after) = split_line(rest)
            && let Some((name, value)) = header(line)
            && headers.try_append(name, value).is_ok()
        {
            rest = after;
        }
    }
    Response {
        status: code,
        headers,
        body: trim(rest),
    }
}

/// The status, if `text` starts with a line such as `HTTP/2 429`.
fn status(text: &[u8]) -> Option<u16> {
    let line = str::from_utf8(unmarked(split_line(text).0)).ok()?;
    let mut words = line.split_whitespace();
    if !words.next()?.to_ascii_uppercase().starts_with("HTTP/") {
        return None;
    }
    words
        .next()?
        .parse()
        .ok()
        .filter(|status| (100..600).contains(status))
}

/// Reads a line as a header. The fields of an event stream look the same, but start the body.
fn header(line: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let line = unmarked(line);
    let (name, value) = line.split_at(memchr::memchr(b':', line)?);
    let name = HeaderName::from_bytes(name)
        .ok()
        .filter(|name| name != "data" && name != "event")?;
    Some((name, HeaderValue::from_bytes(value[1..].trim_ascii()).ok()?))
}

/// `line` without the `< ` that `curl -v` puts before it.
fn unmarked(line: &[u8]) -> &[u8] {
    line.strip_prefix(b"< ").unwrap_or(line).trim_ascii()
}

fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1))
}

/// `text` without a byte-order mark or white space at its start.
fn trim(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xEF\xBB\xBF")
        .unwrap_or(text)
        .trim_ascii_start()
}
