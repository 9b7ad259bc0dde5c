//! Items that appear late, feeds that stall, and hosts that limit their requests.

use chrono::{DateTime, TimeDelta, Utc};

use super::*;

#[tokio::test]
async fn an_item_that_appears_with_an_old_date_is_delivered_or_counted() {
    let model = good_model().await;
    for (more, delivered, counted) in [
        ("", vec!["Late"], "1 new item"),
        ("max_age: 48h", vec![], "2 new items"),
    ] {
        let backlog = item("Backlog", "2026-07-31");
        let guard = with_model(job_with_feed(rss(&backlog), more), &model);
        assert_eq!(edition(&guard).await["notices"], json!([]));
        let late = item("Late", "2026-08-01T18:00:00Z") + &item("Ancient", "2025-08-04");
        guard.write("feed.xml", rss(&(backlog + &late)));
        let second = edition(&guard.clone().now("2026-08-04T06:00:00Z")).await;
        assert_eq!(column(&second, "title"), delivered);
        assert!(second["notices"].to_string().contains(counted), "{second}");
        assert_eq!(guard.read("notices"), "", "the run is not degraded");
        let third = edition(&guard.now("2026-08-05T06:00:00Z")).await;
        assert_eq!(
            (&third["items"], &third["notices"]),
            (&json!([]), &json!([]))
        );
    }
}

#[tokio::test]
async fn a_busy_feed_that_serves_yesterdays_batch_is_named_unless_it_rests_on_that_weekday() {
    let model = good_model().await;
    let monday: DateTime<Utc> = NOW.parse().unwrap();
    // With two runs a day, the batch comes between them.
    for hours in [vec![12], vec![0, 12]] {
        let guard = with_model(
            job_with_feeds(&[String::new(), String::new()], "top: 0"),
            &model,
        );
        let mut told = Vec::new();
        for day in 0..14 {
            for hour in &hours {
                let now = monday + TimeDelta::days(day) + TimeDelta::hours(*hour);
                let now = now.to_rfc3339();
                let has_batch = day % 7 < 5 && day != 9;
                if has_batch && *hour == 12 {
                    guard.write(
                        "f0.xml",
                        numbered(&format!("Paper {day}"), 30).replace(NOW, &now),
                    );
                    guard.write(
                        "f1.xml",
                        numbered(&format!("Post {day}"), 1).replace(NOW, &now),
                    );
                }
                edition(&guard.clone().now(&now).env("QUOTA_GUARD_SLOT", &now)).await;
                let notices = guard.read("notices");
                let stale = notices
                    .lines()
                    .filter(|line| line.contains("nothing new today"));
                told.extend(stale.map(|line| format!("{day} {hour} {}", &line[..2])));
            }
        }
        assert_eq!(told, ["9 12 f0"]);
    }
}

#[tokio::test]
async fn feeds_that_share_a_hosts_limit_are_all_read() {
    // The host takes one request in 30 s. The digest's waits are a hundred times shorter, and so is this one.
    let window = std::time::Duration::from_millis(300);
    let mut last_served: Option<std::time::Instant> = None;
    let site = Server::start(move |request| {
        if last_served.is_some_and(|at| at.elapsed() < window) {
            return Reply::new(429, "").header("x-ratelimit-reset", 30);
        }
        last_served = Some(std::time::Instant::now());
        Reply::new(200, numbered(&request.path[1..], 1))
    })
    .await;
    let feeds = ["A", "B", "C", "D", "E"].map(|name| format!("{}/{name}", site.url));
    let guard = job(&format!("feeds: {feeds:?}\noutput: out.json")).env("QUOTA_GUARD_SPEED", 100);
    assert_eq!(
        column(&edition(&guard).await, "title"),
        ["A 000", "B 000", "C 000", "D 000", "E 000"]
    );
}

#[tokio::test]
async fn a_host_that_never_relents_holds_up_the_run_for_five_minutes_at_most() {
    let site = Server::start(|_| Reply::new(429, "").header("x-ratelimit-reset", 59)).await;
    let feeds: Vec<_> = (0..20)
        .map(|number| format!("{}/{number}", site.url))
        .collect();
    let guard = job(&format!("feeds: {feeds:?}\noutput: out.json")).env("QUOTA_GUARD_SPEED", 1000);
    run(&guard).await;
    // Each feed is tried at the start and when its turn comes, and there is time for five more tries in all.
    assert_eq!(guard.read("notices").matches("answered 429").count(), 20);
    assert!(
        site.requests().len() <= 2 * 20 + 5,
        "{}",
        site.requests().len()
    );
}
