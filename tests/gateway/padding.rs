//! Only content is progress: a reply that is merely kept alive is given up at `request_timeout`.

use std::io::Write;
use std::time::Duration;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::provider::*;
use crate::support::server::{Piece, Reply};

const GAP: Duration = Duration::from_millis(100);

/// Each of `pieces`, with a pause after it.
fn spaced(pieces: impl IntoIterator<Item = Piece>) -> Vec<Piece> {
    let pairs = pieces.into_iter().map(|piece| [piece, Piece::Pause(GAP)]);
    pairs.flatten().collect()
}

/// `piece`, for longer than the tests' client waits.
fn endless(piece: Piece) -> Vec<Piece> {
    spaced(vec![piece; 2000])
}

fn text(text: &'static str) -> Piece {
    Piece::Data(text.into())
}

fn compressed_spaces() -> Reply {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let pieces = (0..2000).map(|_| {
        encoder.write_all(b" ").unwrap();
        encoder.flush().unwrap();
        Piece::Data(std::mem::take(encoder.get_mut()).into())
    });
    Reply::pieces(200, spaced(pieces)).header("content-encoding", "gzip")
}

async fn against(first: Reply, chain: &str) -> Open {
    let upstream = first_gives(first).await;
    let guard = job(&upstream.url)
        .env("QUOTA_GUARD_SPEED", 1)
        .input("fallback_models", chain)
        .input("request_timeout", "3s")
        .input("max_wait", "1s")
        .open()
        .await;
    // The server lives as long as the test's runtime.
    tokio::spawn(async move {
        let _upstream = upstream;
        std::future::pending::<()>().await
    });
    guard
}

#[tokio::test]
async fn a_reply_that_is_only_kept_alive_goes_to_the_next_model() {
    let empty_delta = event(&chunk(
        json!({"role": "assistant", "content": ""}),
        Value::Null,
    ));
    let cases = [
        (stream(endless(text(": keep-alive\n\n"))), true),
        (stream(endless(event(&json!({"type": "ping"})))), true),
        (
            stream(endless(text("event: ping\ndata: {\"at\": 1}\n\n"))),
            true,
        ),
        (stream(endless(empty_delta)), true),
        (Reply::pieces(200, endless(text(" \n"))), false),
        (compressed_spaces(), false),
    ];
    let checks = cases.map(|(reply, is_streamed)| async move {
        let guard = against(reply, "second").await;
        let request = guard.chat("first", "a", json!({"stream": is_streamed}));
        let text = request.send().await.unwrap().text().await.unwrap();
        assert!(text.contains("second answers a"), "{text}");
        assert_eq!(guard.close().await.verdict(), "ok");
    });
    futures_util::future::join_all(checks).await;
}

#[tokio::test]
async fn reasoning_is_progress() {
    let thought = event(&chunk(json!({"reasoning_content": "Hm."}), Value::Null));
    let mut pieces = spaced(vec![thought; 50]);
    pieces.push(event(&chunk(json!({"content": "at last"}), json!("stop"))));
    let guard = against(stream(pieces), "second").await;
    let request = guard.chat("first", "a", json!({"stream": true}));
    let text = request.send().await.unwrap().text().await.unwrap();
    assert!(text.contains("at last"), "{text}");
}

#[tokio::test]
async fn a_stream_that_stalls_in_its_answer_is_broken_off() {
    let mut pieces = vec![event(&chunk(json!({"content": "Half"}), Value::Null))];
    pieces.extend(endless(text(": keep-alive\n\n")));
    let guard = against(stream(pieces), "second").await;
    let reply = guard.chat("first", "a", json!({"stream": true})).send();
    let error = reply.await.unwrap().text().await.unwrap_err();
    assert!(!error.is_timeout());
    assert_eq!(guard.close().await.verdict(), "degraded overloaded");
}

#[tokio::test]
async fn a_client_with_a_short_timeout_is_kept_alive_until_the_next_model_answers() {
    for is_streamed in [true, false] {
        let guard = against(stream(endless(text("\n"))), "second").await;
        let request = guard.chat("first", "a", json!({"stream": is_streamed}));
        let reply = request.header("x-stainless-read-timeout", "1").send();
        let text = reply.await.unwrap().text().await.unwrap();
        assert!(
            text.starts_with('\n') && text.contains("second answers a"),
            "{text}"
        );
        assert_eq!(guard.close().await.verdict(), "ok");
    }
}

#[tokio::test]
async fn a_client_that_was_kept_alive_never_takes_an_error_for_an_answer() {
    let guard = against(Reply::pieces(200, endless(text("\n"))), "none").await;
    let request = guard.chat("first", "a", Value::Null);
    let reply = request.header("x-stainless-read-timeout", "1").send();
    assert!(reply.await.unwrap().text().await.is_err());
    assert_eq!(guard.close().await.verdict(), "degraded overloaded");
}
