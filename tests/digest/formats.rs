use super::*;
use crate::support::chat::Chat;

#[tokio::test]
async fn feed_and_model_text_stays_text_in_every_format() {
    let trap = "<script>x</script> [a](b) @all ##[error]\u{1b}";
    let model = Server::start(move |request| {
        let first = questions(request)
            .into_iter()
            .find(|question| question["title"] != "Bait")
            .unwrap_or_default();
        completion(
            &json!({"id": first["id"], "summary": trap, "why": trap, "category": "AI"}).to_string(),
        )
    })
    .await;
    let items = json!([
        {"id": "1", "title": trap, "url": "https://a.example/\"'<b>?q=)\\"},
        {"id": "2", "title": "Bait", "url": "javascript:alert(1)", "content_text": "::error::1"},
    ]);
    let guard = with_model(
        job("feeds: f.json\noutput: [out.json, out.md, out.html, out.atom]\nsite: site"),
        &model,
    );
    guard.write(
        "f.json",
        json!({"version": "https://jsonfeed.org/version/1", "title": trap, "items": items})
            .to_string(),
    );
    let shown = trap.trim_end_matches('\u{1b}');
    assert_eq!(column(&edition(&guard).await, "title"), [shown, "Bait"]);
    for name in [
        "out.md",
        "out.html",
        "out.atom",
        "site/index.html",
        "site/2026-08-03.html",
        "site/2026-08.html",
        "site/feed.atom",
    ] {
        let page = guard.read(name);
        assert!(
            ["<script", "javascript:", "\u{1b}", "\"'<b>"]
                .iter()
                .all(|text| !page.contains(text)),
            "{page}"
        );
    }
    let markdown = guard.read("out.md");
    assert!(
        !markdown.contains("[a](b)")
            && !markdown.contains("@all")
            && markdown.contains("?q=%29%5C)"),
        "{markdown}"
    );
    let atom = feed_rs::parser::parse(guard.read("out.atom").as_bytes()).unwrap();
    let titles: Vec<_> = atom
        .entries
        .iter()
        .map(|entry| entry.title.clone().unwrap().content)
        .collect();
    assert_eq!(titles, ["About this edition", shown, "Bait"]);

    guard.write("digest.yml", "feeds: f.json");
    let printed = run(&guard).await.stdout;
    assert!(
        printed.contains("error::1") && printed.lines().all(|line| !line.trim().starts_with("::")),
        "{printed}"
    );
}

#[tokio::test]
async fn each_format_in_each_language_with_and_without_a_model_or_news() {
    let model = Server::start(|request| {
        let text = lines(&good_answers(request));
        let is_japanese = request.text().contains("Japanese");
        completion(&if is_japanese {
            text.replace("Science", "科学")
                .replace("About ", "要約：")
                .replace("It is rare.", "珍しいため。")
        } else {
            text
        })
    })
    .await;
    let news = rss(&(item("彗星", NOW) + &item("Comet", "2026-08-03T01:00:00Z")));
    for (language, name) in [
        ("en", "digest_english"),
        ("ｊａ\ntimezone: asia/tokyo", "digest_japanese"),
    ] {
        let mut seen = Snapshot::default();
        for (title, feed) in [
            ("summarised", &news),
            ("no model", &news),
            ("no news", &rss("")),
        ] {
            let slack = Chat::start("slack").await;
            let webhook = Chat::start("webhook").await;
            let files = ["out.md", "out.html", "out.atom", "out.json"];
            let guard = job(&format!(
                "feeds: feed.xml\noutput: {files:?}\nchat: ROOMS\ntop: 1\nlanguage: {language}"
            ));
            let guard = guard.env("ROOMS", format!("{}\n{}", slack.url, webhook.url));
            let guard = if title == "no model" {
                guard
            } else {
                with_model(guard, &model)
            };
            guard.write("feed.xml", feed);
            seen.case(title).ran(&run(&guard).await);
            for file in files.into_iter().chain(["notices"]) {
                seen.part(file, guard.read(file));
            }
            seen.each("slack", &slack.messages())
                .each("webhook", &webhook.messages());
        }
        seen.check(name);
    }
}
