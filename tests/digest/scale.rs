use std::time::{Duration, Instant};

use super::*;

/// Wall time, and peak memory in MB where `/proc` tells it.
async fn measure(feeds: usize) -> (Duration, u64) {
    let text = format!(
        "<![CDATA[{}]]>",
        "<p>Some <b>ordinary</b> words of a news item, and a few more.</p>".repeat(30)
    );
    let site = Server::start(move |request| {
        Reply::new(
            200,
            numbered(&request.path, 50).replace("</description>", &format!("{text}</description>")),
        )
    })
    .await;
    let model = good_model().await;
    let urls: Vec<_> = (0..feeds)
        .map(|number| format!("{}/{number}", site.url))
        .collect();
    let config = format!(
        "feeds: {}\nmax_items: none\noutput: [out.json, out.md, out.html, out.atom]",
        json!(urls)
    );
    let guard = with_model(job(&config), &model);
    let started = Instant::now();
    let mut child = guard.spawn(&["digest", "digest.yml"]);
    let mut peak = 0;
    let status = format!("/proc/{}/status", child.id().unwrap());
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(&status).unwrap_or_default();
        let high_water = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        peak = peak.max(high_water.map_or(0, |kilobytes| kilobytes.parse::<u64>().unwrap() / 1024));
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let took = started.elapsed();
    assert_eq!(
        column(
            &serde_json::from_str(&guard.read("out.json")).unwrap(),
            "title"
        )
        .len(),
        feeds * 50
    );
    assert_eq!(model.requests().len(), (feeds * 50).div_ceil(34) + 1);
    println!("{feeds} feeds of 50 items: {took:.2?}, {peak} MB");
    (took, peak)
}

#[tokio::test]
#[ignore = "measures load; run it on a release build"]
async fn load_of_200_feeds_grows_in_line_with_size() {
    let quarter = measure(50).await;
    let whole = measure(200).await;
    // Four times the work; quadratic growth would be sixteen.
    assert!(whole.0 < quarter.0 * 10 && whole.1 <= quarter.1 * 5);
    if !cfg!(debug_assertions) || std::env::var_os("QUOTA_GUARD_BINARY").is_some() {
        assert!(whole.0 < Duration::from_secs(5) && whole.1 < 150);
    }
}
