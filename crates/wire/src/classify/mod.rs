//! Tells a good answer from a refusal (a provider's error reply), and says what the refusal means.
//!
//! A reply with an error status goes to `error`, which reads its words. A reply with status 200 goes to `body`, since
//! it can still hold an error, a safety block or no answer.

mod answer;
#[cfg(test)]
mod answer_tests;
pub mod body;
pub(crate) mod error;
mod events;
pub mod idle;
mod interaction;
mod quota;
#[cfg(test)]
mod refusal_tests;
mod rules;
pub mod saved;
mod wait;
pub(crate) mod wording;

use chrono::{DateTime, Utc};
use http::HeaderMap;

use self::body::BodyJudge;
use self::error::diagnose;
use crate::diagnosis::Diagnosis;

/// How much of an error is read. Real errors are under 10 KB, and the rest of a longer one is an echo of the request,
/// or a web page.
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
        // Any other success, and "not modified", is passed without a look at the body.
        ..300 | 304 => None,
        _ => {
            let text = String::from_utf8_lossy(&body[..body.len().min(ERROR_BYTES)]);
            Some(diagnose(Some(status), headers, &text, now))
        }
    }
}
