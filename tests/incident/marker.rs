//! An incident issue is found by its marker, even after the issue has been edited.

use super::job::Job;
use crate::support::github::BOT;

const INCIDENT_V1: &str = r#"{"since":"2026-08-01T00:00:00Z","last":"2026-08-01T02:00:00Z","runs":2,"outcome":"deferred","cause":"daily_quota","slot":"2026-08-01T01:41:00Z","retry_at":"2026-08-01T07:00:00Z","ended":null,"heard":{"issue":{"at":"2026-08-01T00:00:00Z","worst":"deferred","causes":["daily_quota"]}},"revision":3}"#;

fn body_v1() -> String {
    let claim =
        r#"{"slot":"2026-08-01T01:41:00Z","at":"2026-08-01T08:00:00Z","sent":true,"run":5}"#;
    let about =
        r#""watch":false,"workflow_path":".github/workflows/news.yml","workflow_name":"News""#;
    format!(
        "Text.\n\n<!-- quota-guard v1 aca871346f381a594261de49 {{{about},\"incident\":{INCIDENT_V1},\"catch_up\":{claim}}} -->"
    )
}

#[tokio::test]
async fn an_issue_edited_by_hand_or_by_a_later_release_is_still_found() {
    let edits = [
        (
            format!("A note.\n{}\n\nAnother.\n```\nlog\n```", body_v1()).replace('\n', "\r\n"),
            "3 affected runs",
        ),
        (
            body_v1()
                .replace(" v1 ", " v2 ")
                .replace("\"runs\"", "\"new\":1,\"runs\""),
            "3 affected runs",
        ),
        (
            body_v1().replace("\"runs\":2", "\"runs\":"),
            "1 affected run",
        ),
    ];
    for (body, count) in edits {
        let mut job = Job::start().await;
        job.github.repo(|repo| _ = repo.issue(BOT, "old", &body));
        job.defer(3).await;
        assert_eq!(job.open(), [true]);
        assert!(job.github.issues()[0].body.contains(count), "{body}");
    }
}
