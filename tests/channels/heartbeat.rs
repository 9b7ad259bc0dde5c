//! Pings in the Healthchecks form.

use guard_notify::heartbeat::{Heartbeat, Ping};

use super::{BUDGET, client};
use crate::support::chat::Chat;
use crate::support::server::{Reply, Server};

async fn ping(url: &str, run: &str, beat: Ping<'_>) -> Result<(), String> {
    guard_io::send::ping(
        &Heartbeat::parse(url).unwrap(),
        &client(),
        run,
        beat,
        BUDGET,
    )
    .await
    .map_err(|error| error.to_string())
}

#[tokio::test]
async fn the_pings_of_one_run_share_an_id() {
    let check = Chat::start("healthchecks").await;
    let url = format!(" {}/?create=1\n", check.url);
    for (run, beat) in [
        ("1", Ping::Start),
        ("1", Ping::Success("ok")),
        ("2", Ping::Failure("spent")),
    ] {
        ping(&url, run, beat).await.unwrap();
    }
    assert_eq!(check.messages(), ["start", "success ok", "fail spent"]);
    let queries: Vec<String> = check
        .server
        .requests()
        .into_iter()
        .map(|request| request.query)
        .collect();
    assert!(
        queries[0].starts_with("create=1&rid=")
            && queries[0] == queries[1]
            && queries[1] != queries[2]
    );
}

#[tokio::test]
async fn a_long_note_keeps_its_end_through_a_retry() {
    let check = Chat::after("healthchecks", vec![Reply::new(503, "")]).await;
    ping(
        &check.url,
        "1",
        Ping::Failure(&format!("{}the cause", "語".repeat(50_000))),
    )
    .await
    .unwrap();
    assert!(check.messages()[0].ends_with("the cause"));
}

#[tokio::test]
async fn a_dropped_ping_is_an_error() {
    for (status, body) in [
        (200, "OK (not found)"),
        (200, "OK (rate limited)"),
        (404, "not found"),
    ] {
        let check = Chat::after("healthchecks", vec![Reply::new(status, body)]).await;
        let error = ping(&check.url, "1", Ping::Start).await.unwrap_err();
        assert!(error.contains(body) && !error.contains("/ping/"), "{error}");
    }
}

#[tokio::test]
async fn other_services_need_only_answer() {
    let get_only =
        Server::start(
            |request| match (request.method.as_str(), request.path.as_str()) {
                ("GET", "/push/abc") => Reply::new(202, "Got it, thanks!"),
                _ => Reply::new(404, ""),
            },
        )
        .await;
    let url = format!("{}/push/abc", get_only.url);
    assert_eq!(ping(&url, "1", Ping::Start).await, Ok(()));
    assert_eq!(ping(&url, "1", Ping::Success("ok")).await, Ok(()));
    assert!(ping(&url, "1", Ping::Failure("spent")).await.is_err());
}
