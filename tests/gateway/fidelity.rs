//! The guard does no harm: what is healthy passes unchanged.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::provider::*;
use crate::support::server::{Reply, Server};

fn encoded(encoding: &str, reply: Reply) -> Reply {
    let [crate::support::server::Piece::Data(body)] = reply.pieces.as_slice() else {
        panic!("not one piece")
    };
    let level = flate2::Compression::default();
    let bytes = match encoding {
        "gzip" => {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
            encoder.write_all(body).and_then(|()| encoder.finish())
        }
        "deflate" => {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), level);
            encoder.write_all(body).and_then(|()| encoder.finish())
        }
        "zstd" => zstd::encode_all(&body[..], 1),
        // Brotli's uncompressed block: a header with the length less one, the bytes, and an empty last block.
        _ => Ok([
            &(((body.len() as u32 - 1) << 4) | 1 << 20).to_le_bytes()[..3],
            body,
            &[3],
        ]
        .concat()),
    };
    Reply {
        pieces: Reply::new(200, bytes.unwrap()).pieces,
        ..reply
    }
    .header("content-encoding", encoding)
}

#[tokio::test]
async fn a_healthy_request_and_its_answer_are_those_of_a_direct_call() {
    let odd = "{ \"z\":1.50, \"model\" :\t\"first\",\n\"messages\":[{\"content\":\"\\u00e9 é\"}], \"big\":12345678901234567890123";
    let cases = [
        (
            "GOOGLE_GEMINI_BASE_URL",
            "",
            "/v1beta/models/first:generateContent?key=a%2Fb&x=1",
            "}",
        ),
        (
            "GOOGLE_GEMINI_BASE_URL",
            "",
            "/v1/models/first:streamGenerateContent?alt=sse",
            "}",
        ),
        ("OPENAI_BASE_URL", "/v1", "/chat/completions", "}"),
        (
            "OPENAI_BASE_URL",
            "/v1",
            "/chat/completions",
            ",\"stream\":true}",
        ),
        ("OPENAI_BASE_URL", "/v1", "/responses", ",\"stream\":true}"),
        ("ANTHROPIC_BASE_URL", "", "/v1/messages?beta=true", "}"),
        ("OPENAI_BASE_URL", "/v1", "/files", " not json"),
    ];
    let upstream = Server::start(|request| {
        let reply = answer(request)
            .header("date", "Tue, 14 Jul 2026 19:00:00 GMT")
            .header("x-twice", 1)
            .header("x-twice", 2);
        if reply.pieces.len() == 1 {
            encoded("gzip", reply)
        } else {
            reply
        }
    })
    .await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    for (variable, base, path, end) in cases {
        let direct = guard
            .client
            .post(format!("{}{base}{path}", upstream.url))
            .bearer_auth(KEY);
        let mut replies = Vec::new();
        for request in [direct, guard.post(variable, path)] {
            let request = request
                .header("accept-encoding", "gzip, br")
                .header("x-own", "kept")
                .body(format!("{odd}{end}"));
            let reply = request.send().await.unwrap();
            replies.push((
                reply.status(),
                reply.headers().clone(),
                reply.bytes().await.unwrap(),
            ));
        }
        assert_eq!(replies[0], replies[1], "{path}");
        let requests = upstream.requests();
        let [direct, guarded] = requests
            .last_chunk()
            .unwrap()
            .clone()
            .map(|it| (it.method, it.path, it.query, it.headers, it.body));
        assert_eq!(direct, guarded);
    }
    assert_eq!(guard.close().await.verdict(), "ok");
}

#[tokio::test]
async fn a_swap_changes_the_model_and_no_other_byte() {
    let upstream = first_gives(daily()).await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    let body = |model| {
        format!("{{ \"tools\":[{{\"model\":\"first\"}}], \"n\":1.50, \"model\" : \"{model}\" }}")
    };
    guard
        .post("OPENAI_BASE_URL", "/chat/completions")
        .body(body("first"))
        .send()
        .await
        .unwrap();
    guard
        .post("OPENAI_BASE_URL", "/chat/completions")
        .body(" {\"n\":1}")
        .send()
        .await
        .unwrap();
    let bodies: Vec<String> = upstream
        .requests()
        .iter()
        .map(|request| request.text())
        .collect();
    assert_eq!(
        bodies,
        [
            body("first"),
            body("second"),
            "{\"model\":\"second\",\"n\":1}".to_owned()
        ]
    );
}

#[tokio::test]
async fn a_compressed_refusal_is_understood() {
    for encoding in ["gzip", "deflate", "br", "zstd"] {
        let upstream =
            provider(move |model| (model == "first").then(|| encoded(encoding, daily()))).await;
        job(&upstream.url)
            .input("fallback_models", "second")
            .run("ask first a")
            .await;
        assert_eq!(asked(&upstream), ["first", "second"], "{encoding}");
    }
}

#[tokio::test]
async fn a_tool_call_alone_is_an_answer() {
    let function = json!({"name": "look", "arguments": "{}"});
    let cases = [
        (
            "GOOGLE_GEMINI_BASE_URL",
            "/v1beta/models/first:generateContent",
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": "look"}}]}}]}),
        ),
        (
            "OPENAI_BASE_URL",
            "/chat/completions",
            json!({"choices": [{"message": {"content": null, "tool_calls": [{"function": function}]}}]}),
        ),
        (
            "OPENAI_BASE_URL",
            "/responses",
            json!({"object": "response", "status": "completed", "output": [{"type": "function_call", "name": "look"}]}),
        ),
        (
            "ANTHROPIC_BASE_URL",
            "/v1/messages",
            json!({"type": "message", "content": [{"type": "tool_use", "name": "look"}], "stop_reason": "tool_use"}),
        ),
    ];
    for (variable, path, body) in cases {
        let upstream = Server::start(move |_| Reply::json(200, &body)).await;
        let guard = job(&upstream.url)
            .input("fallback_models", "second")
            .open()
            .await;
        guard
            .post(variable, path)
            .json(&json!({"model": "first"}))
            .send()
            .await
            .unwrap();
        assert_eq!(
            (
                guard.close().await.verdict().as_str(),
                upstream.requests().len()
            ),
            ("ok", 1),
            "{path}"
        );
    }
}

#[tokio::test]
async fn what_no_other_model_could_serve_keeps_its_model() {
    let gemini = (
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta/models/first:generateContent",
    );
    let cases = [
        (
            ("OPENAI_BASE_URL", "/embeddings"),
            json!({"model": "first"}),
        ),
        (
            (
                "GOOGLE_GEMINI_BASE_URL",
                "/v1beta/models/first:batchEmbedContents",
            ),
            json!({}),
        ),
        (
            ("OPENAI_BASE_URL", "/responses"),
            json!({"model": "first", "previous_response_id": "r0"}),
        ),
        (gemini, json!({"cachedContent": "cachedContents/1"})),
        (
            gemini,
            json!({"generationConfig": {"responseModalities": ["AUDIO"]}}),
        ),
        (
            ("OPENAI_BASE_URL", "/audio/speech"),
            json!({"model": "first"}),
        ),
    ];
    for ((variable, path), body) in cases {
        let upstream = provider(|_| Some(daily())).await;
        let guard = job(&upstream.url)
            .input("model", "lead")
            .input("fallback_models", "second")
            .open()
            .await;
        assert_eq!(
            guard
                .post(variable, path)
                .json(&body)
                .send()
                .await
                .unwrap()
                .status(),
            429
        );
        assert_eq!(asked(&upstream), ["first"], "{body}");
        assert_eq!(
            guard.close().await.verdict(),
            "degraded daily_quota",
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_failed_look_up_is_the_commands_own_affair() {
    let upstream = Server::start(|_| error(404, "models/old is not found")).await;
    let run = job(&upstream.url)
        .run("curl -s $GOOGLE_GEMINI_BASE_URL/v1beta/models/old")
        .await;
    assert_eq!(
        (run.verdict().as_str(), upstream.requests().len()),
        ("ok", 1)
    );
}

#[tokio::test]
async fn only_the_secret_path_is_served() {
    let upstream = provider(|_| None).await;
    let guard = job(&upstream.url).open().await;
    let (origin, _) = guard.url.rsplit_once('/').unwrap();
    for path in [
        "/OPENAI_BASE_URL/chat/completions",
        "/guess/OPENAI_BASE_URL/chat/completions",
        "/",
    ] {
        assert_eq!(
            guard
                .client
                .post(format!("{origin}{path}"))
                .json(&Value::Null)
                .send()
                .await
                .unwrap()
                .status(),
            404
        );
    }
    assert!(upstream.requests().is_empty());
}
