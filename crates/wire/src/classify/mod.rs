//! Tells a good answer from a refusal, and says what the refusal means.

mod answer;
pub mod body;
pub mod error;
mod events;
mod interaction;
mod quota;
mod rules;
pub mod saved;
mod wait;
pub mod wording;

use chrono::{DateTime, Utc};
use http::HeaderMap;

use self::body::BodyJudge;
use self::error::diagnose;
use crate::diagnosis::Diagnosis;

/// Real errors are under 10 KB. The rest of a longer one is an echo of the request, or a web page.
const ERROR_BYTES: usize = 256 * 1024;

/// Judges a whole, decoded response (JSON, an event stream, HTML or prose). `None` is a good answer.
pub fn classify(
    status: u16,
    headers: &HeaderMap,
    body: &[u8],
    now: DateTime<Utc>,
) -> Option<Diagnosis> {
    match status {
        200 => {
            let mut judge = BodyJudge::default();
            judge.push(body);
            judge.verdict(headers, now).map(|(diagnosis, _)| diagnosis)
        }
        ..300 | 304 => None,
        _ => Some(diagnose(
            Some(status),
            headers,
            &String::from_utf8_lossy(&body[..body.len().min(ERROR_BYTES)]),
            now,
        )),
    }
}
