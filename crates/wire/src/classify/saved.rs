//! A response as `curl -i` prints it, a bare body, or a log: whichever a person saved.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Response,
    Body,
    Log,
}

pub fn form(start: &[u8]) -> Form {
    let start = trim(start);
    let is_stream = [&b"data:"[..], b"event:", b": "]
        .iter()
        .any(|field| start.starts_with(field))
        && [&b"data: {\""[..], b"data:{\""]
            .iter()
            .any(|data| memchr::memmem::find(start, data).is_some());
    let is_body = |value: Value| {
        let object = value.get(0).unwrap_or(&value);
        let logged = [
            "level",
            "severity",
            "timestamp",
            "time",
            "title",
            "is_error",
        ]
        .iter()
        .any(|key| object.get(key).is_some());
        let known = [
            "error",
            "object",
            "type",
            "candidates",
            "promptFeedback",
            "choices",
            "response",
            "stop_reason",
        ];
        let foreign =
            || object.get("error").is_some() && is_from_another_service(&object.to_string());
        !logged && known.iter().any(|key| object.get(key).is_some()) && !foreign()
    };
    if status(start).is_some() {
        Form::Response
    } else if is_stream || serde_json::from_slice(start).is_ok_and(is_body) {
        Form::Body
    } else {
        Form::Log
    }
}

pub fn judge(saved: &[u8], now: DateTime<Utc>) -> Option<Diagnosis> {
    match form(saved) {
        Form::Response => {
            let (status, headers, body) = last_response(saved);
            classify(status, &headers, body, now)
        }
        Form::Body => {
            let mut judge = BodyJudge::default();
            judge.push(saved);
            let (diagnosis, _) = judge.finish(now).unzip();
            let diagnosis = diagnosis.or_else(|| flat_error(saved, now))?;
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

/// Some providers, and most SDKs, give the error object without its wrapper.
fn flat_error(saved: &[u8], now: DateTime<Utc>) -> Option<Diagnosis> {
    let value = serde_json::from_slice::<Value>(trim(saved))
        .ok()
        .filter(|value| value["message"].is_string())?;
    let diagnosis = diagnose(None, &HeaderMap::new(), &value.to_string(), now);
    (diagnosis.class != Class::Other || value["type"].as_str()?.contains("error"))
        .then_some(diagnosis)
}

/// `100 Continue`, a proxy's answer to `CONNECT` and redirects each put a head before the real one.
fn last_response(saved: &[u8]) -> (u16, HeaderMap, &[u8]) {
    let (mut code, mut headers, mut rest) = (0, HeaderMap::new(), saved);
    while let Some(next) = status(trim(rest)) {
        (code, headers) = (next, HeaderMap::new());
        rest = split_line(trim(rest)).1;
        while let (line, after) = split_line(rest)
            && let Some((name, value)) = header(line)
            && headers.try_append(name, value).is_ok()
        {
            rest = after;
        }
    }
    (code, headers, trim(rest))
}

fn status(text: &[u8]) -> Option<u16> {
    let line = str::from_utf8(unmarked(split_line(text).0)).ok()?;
    let mut words = line.split_whitespace();
    words
        .next()
        .filter(|version| version.to_ascii_uppercase().starts_with("HTTP/"))?;
    words
        .next()?
        .parse()
        .ok()
        .filter(|status| (100..600).contains(status))
}

fn header(line: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let line = unmarked(line);
    let (name, value) = line.split_at(memchr::memchr(b':', line)?);
    let name = HeaderName::from_bytes(name)
        .ok()
        .filter(|name| name != "data" && name != "event")?;
    Some((name, HeaderValue::from_bytes(value[1..].trim_ascii()).ok()?))
}

fn unmarked(line: &[u8]) -> &[u8] {
    line.strip_prefix(b"< ").unwrap_or(line).trim_ascii()
}

fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1))
}

fn trim(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xEF\xBB\xBF")
        .unwrap_or(text)
        .trim_ascii_start()
}
