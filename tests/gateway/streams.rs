//! A stream is replaced only before its first byte.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::provider::*;
use crate::support::server::Piece;

fn delta(field: &str) -> Piece {
    event(&chunk(json!({ field: "words" }), Value::Null))
}

fn fault() -> Piece {
    event(&json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}))
}

async fn streamed_from(pieces: Vec<Piece>) -> (reqwest::Result<String>, Guarded) {
    let upstream = provider(move |model| (model == "first").then(|| stream(pieces.clone()))).await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    let text = async {
        guard
            .chat("first", "a", json!({"stream": true}))
            .send()
            .await?
            .text()
            .await
    }
    .await;
    (text, guard.close().await)
}

#[tokio::test]
async fn a_stream_that_fails_before_any_answer_is_replaced() {
    let moment = Piece::Pause(Duration::from_millis(20));
    let only_thought = vec![
        delta("reasoning"),
        moment.clone(),
        event(&chunk(json!({}), json!("length"))),
    ];
    for pieces in [
        vec![moment.clone(), fault()],
        vec![delta("reasoning"), moment, Piece::Cut],
        only_thought,
    ] {
        let (text, run) = streamed_from(pieces).await;
        let text = text.unwrap();
        assert!(
            text.contains("second answers a") && !text.contains("words"),
            "{text}"
        );
        assert_eq!(run.verdict(), "ok");
    }
}

#[tokio::test]
async fn a_stream_that_fails_later_reaches_the_client_broken_and_is_reported() {
    let moment = Piece::Pause(Duration::from_millis(300));
    let (text, run) = streamed_from(vec![delta("content"), moment.clone(), Piece::Cut]).await;
    assert!(text.is_err());
    assert_eq!(run.verdict(), "degraded overloaded");
    let (text, run) = streamed_from(vec![delta("content"), moment, fault()]).await;
    assert!(text.unwrap().contains("overloaded_error"));
    assert_eq!(run.verdict(), "degraded overloaded");
}

#[tokio::test]
async fn text_is_passed_on_as_it_comes_and_a_client_may_stop_reading() {
    let pieces = vec![delta("content"), Piece::Pause(Duration::from_secs(3600))];
    let upstream = provider(move |_| Some(stream(pieces.clone()))).await;
    let guard = job(&upstream.url).open().await;
    let mut reply = guard
        .chat("first", "a", json!({"stream": true}))
        .send()
        .await
        .unwrap();
    assert!(String::from_utf8_lossy(&reply.chunk().await.unwrap().unwrap()).contains("words"));
    drop(reply);
    assert_eq!(guard.close().await.verdict(), "ok");
}

#[tokio::test]
async fn a_request_made_while_reading_a_long_stream_does_not_wait_for_its_end() {
    // More than the sockets between the guard and its client can hold.
    let long = vec![
        event(&chunk(
            json!({"content": "x".repeat(1 << 16)}),
            json!("stop")
        ));
        400
    ];
    let upstream = provider(move |model| (model == "long").then(|| stream(long.clone()))).await;
    let guard = job(&upstream.url).input("concurrency", 1).open().await;
    let unread = guard
        .chat("long", "a", json!({"stream": true}))
        .send()
        .await
        .unwrap();
    let inner = guard
        .chat("short", "b", Value::Null)
        .timeout(Duration::from_secs(60))
        .send()
        .await;
    assert_eq!(inner.unwrap().status(), 200);
    drop(unread);
    assert_eq!(guard.close().await.verdict(), "ok");
}
