//! `ok` means that the guard saw the work succeed.

mod answers;
mod counts;
mod history;
mod recovery;
mod status;

use serde_json::Value;

use crate::support::provider::*;
use crate::support::server::{Piece, Reply, Request};

const WANTS_JSON: &str = r#"',"response_format":{"type":"json_object"}'"#;

/// 19:00 UTC, `days` after 2026-07-01.
fn day(days: i64) -> String {
    (crate::support::at("2026-07-01T19:00:00Z") + chrono::TimeDelta::days(days)).to_rfc3339()
}

fn bytes(reply: &Reply) -> String {
    let data = reply.pieces.iter().filter_map(|piece| {
        if let Piece::Data(data) = piece {
            Some(data)
        } else {
            None
        }
    });
    data.map(|data| String::from_utf8_lossy(data)).collect()
}

/// `text`, stopped at the token limit, in the request's own format.
fn cut(request: &Request, text: &str) -> Reply {
    let reply = say(request, text);
    let stops = [
        (r#""STOP""#, r#""MAX_TOKENS""#),
        (r#""finish_reason":"stop""#, r#""finish_reason":"length""#),
        (r#""end_turn""#, r#""max_tokens""#),
        ("response.completed", "response.incomplete"),
        (
            r#""status":"completed","output""#,
            r#""status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output""#,
        ),
    ];
    let body = stops
        .iter()
        .fold(bytes(&reply), |body, (from, to)| body.replace(from, to));
    Reply {
        pieces: vec![Piece::Data(body.into())],
        ..reply
    }
}

fn refusals(run: &Guarded, model: usize) -> Value {
    run.report["models"][model]["refusals"].clone()
}
