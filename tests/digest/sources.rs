//! Feeds that go bad, finding a site's feed, and reading articles.

use super::*;

fn article(words: &str) -> String {
    let paragraphs =
        format!("<p>{words}, the observatory said, and it will stay in view for a week.</p>")
            .repeat(12);
    format!(
        "<!doctype html><html><body><nav><a href='/'>Menu</a></nav><article>{paragraphs}</article></body></html>"
    )
}

#[tokio::test]
async fn a_busy_server_is_asked_again_and_a_missing_feed_is_not() {
    let mut busy = 2;
    let site = Server::start(move |request| match request.path.as_str() {
        "/busy" if busy > 0 => {
            busy -= 1;
            Reply::new(503, "").header("retry-after", 2)
        }
        "/busy" => Reply::new(200, numbered("N", 1)),
        "/down" => Reply::new(503, ""),
        "/later" => Reply::new(503, "").header("retry-after", 3600),
        _ => Reply::new(404, ""),
    })
    .await;
    let paths = ["/busy", "/down", "/later", "/gone"];
    let guard = job(&format!(
        "feeds: {:?}\noutput: out.json",
        paths.map(|path| format!("{}{path}", site.url))
    ));
    assert_eq!(
        column(
            &edition(&guard.env("QUOTA_GUARD_SPEED", 1000)).await,
            "title"
        ),
        ["N 000"]
    );
    assert_eq!(
        paths.map(|path| site.requests().iter().filter(|it| it.path == path).count()),
        [3, 3, 1, 1]
    );
}

#[tokio::test]
async fn warnings_before_a_feed_are_passed_over() {
    let json = r#"{"version": "https://jsonfeed.org/version/1", "items": [{"id": "1", "title": "N 000"}]}"#;
    let declared = numbered("N", 1);
    for warning in [
        "<br />\n<b>Warning</b>:  Undefined $a in <b>/www/feed.php</b> on line <b>3</b><br />\n",
        "Deprecated: {x}\n",
    ] {
        for feed in [&declared, declared.split_once("?>").unwrap().1, json] {
            assert_eq!(
                column(
                    &edition(&job_with_feed(format!("{warning}{feed}"), "")).await,
                    "title"
                ),
                ["N 000"]
            );
        }
    }
}

#[tokio::test]
async fn a_dead_empty_or_stale_feed_is_told_once() {
    let dated = |dates: [&str; 5]| dates.map(|date| item(&format!("Of {date}"), date)).concat();
    let daily = dated([
        "2026-07-01",
        "2026-07-02",
        "2026-07-03",
        "2026-07-04",
        "2026-07-05",
    ]);
    let monthly = dated([
        "2026-03-01",
        "2026-04-01",
        "2026-05-01",
        "2026-06-01",
        "2026-07-01",
    ]);
    let guard = job_with_feeds(&[String::new(), String::new(), daily, monthly.clone()], "");
    let told = async |day: u32, first: &str| {
        guard.write("f0.xml", first);
        edition(&guard.clone().now(format!("2026-08-0{day}T06:00:00Z"))).await;
        guard.read("notices")
    };
    let first = told(3, "broken").await;
    let expected = [
        "Could not read f0",
        "f1.xml) has no items",
        "f2.xml) has had nothing new for 29 days",
    ];
    assert!(
        first.lines().count() == 3 && expected.iter().all(|words| first.contains(words)),
        "{first}"
    );
    assert_eq!(told(4, "broken").await + &told(5, &rss(&monthly)).await, "");
    assert!(told(6, "broken").await.starts_with("Could not read f0"));
}

#[tokio::test]
async fn a_sites_address_leads_to_its_feed_but_not_to_a_private_one() {
    let private = Server::start(|_| Reply::new(200, numbered("Private", 1))).await;
    let elsewhere = private.url.clone();
    let site = Server::start(move |request| {
        let page = |href: &str| {
            let head = format!(
                "<link rel=stylesheet href=a.css><LINK rel=alternate type='application/rss+xml' href='{href}'>"
            );
            Reply::new(200, format!("<!DOCTYPE html>\n<html><head>{head}</head><body><br></body></html>"))
        };
        match request.path.as_str() {
            "/blog/" => page("feed?a=1&amp;b=2"),
            "/blog/feed" if request.query == "a=1&b=2" => Reply::new(200, numbered("N", 1)),
            _ => page(&elsewhere),
        }
    })
    .await;
    let guard = job(&format!(
        "feeds: ['{0}/blog/', '{0}/trap']\noutput: out.json",
        site.url
    ));
    assert_eq!(column(&edition(&guard).await, "title"), ["N 000"]);
    assert!(
        guard.read("notices").contains("leads to a private address")
            && private.requests().is_empty()
    );
}

#[tokio::test]
async fn the_model_reads_content_encoded() {
    let model = good_model().await;
    let content = format!(
        "<content:encoded><![CDATA[{}]]></content:encoded></item>",
        article("It has two tails")
    );
    let guard = job_with_feed(
        rss(&item("Comet", NOW).replace("</item>", &content)),
        "site: site",
    );
    let guard = with_model(guard, &model);
    edition(&guard).await;
    assert!(model.requests()[0].text().contains("two tails"));
    assert!(
        !guard
            .read("site/data/2026-08-03.json")
            .contains("two tails"),
        "the article is not republished"
    );
}

#[tokio::test]
async fn full_text_reads_pages_within_limits_and_reaches_no_other_private_address() {
    let model = good_model().await;
    let private = Server::start(|_| Reply::new(200, article("A secret"))).await;
    let by_number = private.url.clone();
    let by_name = private.url.replace("127.0.0.1", "localhost");
    let site = Server::start(move |request| {
        let links = [
            "/moved", "/legacy", "/trap", &by_number, &by_name, "/huge", "/deep", "/loop", "/wall",
        ];
        let items = links
            .iter()
            .zip(0..)
            .map(|(link, at)| report(&format!("N {at}"), link, "Teaser."));
        let (head, tail) = article("@")
            .split_once('@')
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .unwrap();
        match request.path.as_str() {
            "/feed" => Reply::new(200, rss(&items.collect::<String>())),
            "/moved" => Reply::new(301, "").header("location", "/comet"),
            "/comet" => Reply::new(200, article("It has two tails")),
            "/legacy" => Reply::new(
                200,
                [head.as_bytes(), b"\x93\xfa\x96\x7b", tail.as_bytes()].concat(),
            )
            .header("content-type", "text/html; charset=Shift_JIS"),
            "/trap" => Reply::new(302, "").header("location", &by_number),
            "/huge" => Reply::new(200, article("Too big") + &" ".repeat(4 << 20)),
            "/deep" => Reply::new(200, format!("<html>{}", "<div></x>".repeat(50_000))),
            "/loop" => Reply::new(302, "").header("location", "/loop"),
            _ => Reply::new(200, "<html><body><p>Please allow cookies.</p>"),
        }
    })
    .await;
    let config = format!("feeds: {}/feed\noutput: out.json\ntop: 10", site.url);
    edition(&with_model(job(&config), &model)).await;
    assert_eq!(site.requests().len(), 1);
    let guard = with_model(job(&format!("{config}\nfull_text: yes")), &model);
    let log = run(&guard).await.stderr;
    let texts: Vec<_> = questions(&model.requests()[1])
        .iter()
        .map(|it| it["text"].as_str().unwrap().to_owned())
        .collect();
    assert!(
        texts[0].starts_with("It has two tails") && texts[1].starts_with("日本"),
        "{texts:?} {log}"
    );
    assert_eq!(texts[2..], ["Teaser."; 7]);
    assert_eq!(
        (
            log.matches("private address").count(),
            private.requests().len()
        ),
        (3, 0),
        "{log}"
    );
    assert_eq!(guard.read("notices"), "");
}

#[tokio::test]
async fn only_the_likely_top_stories_pages_are_read() {
    let site = Server::start(|request| match request.path.as_str() {
        "/feed" => Reply::new(200, numbered("N", 30).replace("https://news.example", "")),
        _ => Reply::new(404, ""),
    })
    .await;
    edition(&job(&format!(
        "feeds: {}/feed\noutput: out.json\nfull_text: true\ntop: 1",
        site.url
    )))
    .await;
    assert_eq!(site.requests().len(), 1 + 3);
}
