//! The stored forms of an incident, which later releases must still open.

use super::{Marker, run_key, watch_key};
use crate::incident::state::IncidentState;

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

#[test]
fn version_1_is_read_and_written() {
    let (marker, text) = Marker::split(&body_v1()).unwrap();
    assert_eq!(
        (marker.attach(&text), &marker.key),
        (body_v1(), &run_key("News / digest"))
    );
    assert_eq!(
        watch_key("Acme/News", ".github/workflows/news.yml"),
        "fb728aaee0f2a657b8cd55f5"
    );
    let stored =
        format!(r#"{{"version":1,"last_ok":"2026-07-31T23:00:00Z","incident":{INCIDENT_V1}}}"#);
    let memory: IncidentState = serde_json::from_str(&stored).unwrap();
    assert_eq!(
        (memory.last_ok, &memory.incident),
        (
            Some("2026-07-31T23:00:00Z".parse().unwrap()),
            &marker.incident
        )
    );
    assert_eq!(serde_json::to_string(&memory).unwrap(), stored);
}

#[test]
fn no_workflow_name_can_end_the_marker() {
    let marker = Marker {
        key: "k".into(),
        workflow_name: Some("a --> @b\n<!-- quota-guard v1 ".into()),
        ..Marker::default()
    };
    let body = marker.attach("Text.");
    assert_eq!(
        (body.matches("-->").count(), Marker::split(&body)),
        (1, Some((marker, "Text.".into())))
    );
}

#[test]
fn a_mutated_marker_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut text: Vec<char> = body_v1().chars().collect();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..text.len());
            let end = text.len().min(start + random.usize(..6));
            text.splice(
                start..end,
                random.choice("\n -<>{}\"9語`".chars().collect::<Vec<_>>()),
            );
        }
        if let Some((marker, text)) = Marker::split(&text.into_iter().collect::<String>()) {
            assert_eq!(
                Marker::split(&marker.attach(&text)).map(|(again, _)| again),
                Some(marker)
            );
        }
    }
}
