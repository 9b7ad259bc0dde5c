use serde_json::{Value, json};

use super::{DAY, NOW, error, gemini_quota};
use crate::support::guard::Guard;
use crate::support::reference;
use crate::support::snapshot::Snapshot;

async fn explain(input: impl Into<Vec<u8>>) -> Value {
    let ran = Guard::new()
        .now("2026-12-01T12:00:00Z")
        .stdin(input)
        .call(&["explain", "--json"])
        .await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.json()
}

#[tokio::test]
async fn a_daily_quota_is_explained_in_full() {
    let guard = Guard::new().now(NOW);
    guard.write(
        "saved.txt",
        format!(
            "HTTP/2 429 \r\nserver: x\r\n\r\n{}",
            gemini_quota(&[(DAY, Some("20"))])
        ),
    );
    Snapshot::default()
        .ran(&guard.call(&["explain", "saved.txt"]).await)
        .check("explain_file");
}

#[tokio::test]
async fn every_way_of_saving_a_response_gives_the_same_answer() {
    let body = gemini_quota(&[(DAY, Some("20"))]);
    let heads = [
        "",
        "\u{feff}",
        "\u{feff}\nHTTP/1.1 429 Too Many Requests\nVary: Origin\n\n",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 429 Too Many Requests\r\n\r\n",
        "HTTP/1.1 200 Connection established\r\nretry-after: 1\r\n\r\nHTTP/2 429\r\n\r\n",
        "HTTP/2 429\n",
        "Traceback (most recent call last):\nClientError: ",
    ];
    for head in heads {
        let found = explain(format!("{head}{body}")).await;
        let facts =
            ["class", "quota", "limit", "wait_seconds", "status"].map(|key| found[key].clone());
        assert_eq!(
            json!(facts),
            json!(["daily_quota", DAY, 20, 12.0, 429]),
            "{head}"
        );
    }
}

#[tokio::test]
async fn good_answers_and_other_services_have_no_class() {
    let answer = json!({ "choices": [{ "message": { "content": "openai.RateLimitError: Error code: 429" } }] });
    let sheets = error("Quota exceeded for sheets.googleapis.com/reads");
    for input in [
        format!("HTTP/2 200\n\n{answer}"),
        answer.to_string(),
        sheets,
        "All fine\n".to_owned(),
        String::new(),
    ] {
        assert_eq!(
            explain(input.as_str()).await.get("class"),
            Some(&Value::Null),
            "{input}"
        );
    }
}

#[tokio::test]
async fn keys_and_workflow_commands_do_not_come_out() {
    let input = format!(
        "HTTP/2 401\n\n{}",
        error("Bad key plum-orchard-4711\n::error::x ##[error]y")
    );
    let guard = Guard::new()
        .env("OPENAI_API_KEY", "plum-orchard-4711")
        .stdin(input);
    for args in [&["explain"][..], &["explain", "--json", "-"]] {
        let output = guard.call(args).await.stdout;
        assert!(output.contains("Bad key"), "{output}");
        assert!(
            !["plum-orchard", "\n::", "##["]
                .iter()
                .any(|bad| output.contains(bad)),
            "{output}"
        );
    }
}

#[tokio::test]
async fn unreadable_input_names_the_cause() {
    let mut seen = Snapshot::default();
    let guard = Guard::new();
    guard.write("wide.log", b"\xFF\xFEH\0");
    guard.write("log.gz", b"\x1F\x8B\x08");
    for file in ["absent.log", "wide.log", "log.gz"] {
        seen.case(file).ran(&guard.call(&["explain", file]).await);
    }
    seen.check("explain_unreadable");
}

fn rows(file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(reference(file)).unwrap();
    let rows: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(!rows.is_empty());
    rows
}

#[tokio::test]
#[ignore = "needs the reference samples"]
async fn reference_responses_get_their_class_and_wait() {
    for row in rows("errors/http.jsonl")
        .into_iter()
        .chain(rows("errors/misjudged.jsonl"))
    {
        let headers = row["headers"].as_object().unwrap().iter();
        let head: String = headers
            .map(|(name, value)| format!("{name}: {}\r\n", value.as_str().unwrap()))
            .collect();
        let found = explain(format!(
            "HTTP/2 {}\r\n{head}\r\n{}",
            row["status"],
            row["body"].as_str().unwrap()
        ))
        .await;
        // Its label is older than the class for one bad generation.
        let class = if row["id"] == "groq-json-validate-failed" {
            &json!("malformed")
        } else {
            &row["class"]
        };
        assert_eq!(&found["class"], class, "{}", row["id"]);
        // The labels hold only waits that are asked for, not those worked out from a reset time.
        if !row["wait_s"].is_null() || !head.contains("-reset") {
            let millis =
                |seconds: &Value| seconds.as_f64().map(|seconds| (seconds * 1000.0).round());
            assert_eq!(
                millis(&found["wait_seconds"]),
                millis(&row["wait_s"]),
                "{}",
                row["id"]
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs the reference samples"]
async fn reference_logs_get_their_class() {
    for row in rows("errors/logs.jsonl") {
        let found = explain(row["text"].as_str().unwrap()).await;
        assert_eq!(
            found["class"].as_str().unwrap_or("none"),
            row["class"],
            "{}",
            row["id"]
        );
    }
}
