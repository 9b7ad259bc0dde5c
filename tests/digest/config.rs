use super::*;

#[tokio::test]
async fn feeds_alone_print_an_edition_that_says_how_to_name_a_model() {
    let guard = Guard::new()
        .now(NOW)
        .env("GITHUB_STEP_SUMMARY", "summary.md");
    guard.write("digest.yml", "feeds: [feed.xml]");
    guard.write("feed.xml", rss(&item("Comet", NOW)));
    let ran = run(&guard).await;
    Snapshot::default()
        .ran(&ran)
        .part("summary", guard.read("summary.md"))
        .check("digest_printed");
}

#[tokio::test]
async fn a_file_typed_another_way_means_the_same() {
    for config in [
        "\u{feff}Feeds:\r\n  - a.xml\r\n  -\r\n\r\n  - b.xml\r\nMax-Age: NONE\r\nOUTPUT: out.json\r\nmodel:\r\n",
        "feeds: a.xml, b.xml\nmaxAge: 2 Days\nmax_items: '5'\noutput: [out.json, out.MD]",
        "---\nfeeds: |\n  # mine\n  a.xml\n  b.xml\noutput: out.json; out.html",
        "{\"feeds\": [{\"url\": \"a.xml\"}, \"b.xml\", \"a.xml\"], \"output\": \"out.json\"}",
    ] {
        let guard = job(config);
        guard.write("a.xml", rss(&item("One", NOW)));
        guard.write("b.xml", rss(&item("Two", NOW)));
        assert_eq!(
            column(&edition(&guard).await, "title"),
            ["One", "Two"],
            "{config}"
        );
    }
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_fix() {
    let mut seen = Snapshot::default();
    for config in [
        "",
        "feeds: []",
        "feed: a.xml",
        "feeds: a.xml\nlangauge: ja",
        "feeds: a.xml\nmax_age: 24",
        "feeds: a.xml\nmax_age: 1d\nmax-age: 2d",
        "feeds: a.xml\nmax_items: 0",
        "feeds: a.xml\noutput: out.pdf",
        "feeds: a.xml\noutput: a.xml",
        "feeds: [ftp://files.example/a]",
        "feeds: a.xml\nchat: https://chat.example/hush",
        "feeds:\n\t- a.xml",
        "feeds: a.xml\ntop: 50",
        "feeds: a.xml\nexclude: /(open/",
        "feeds: a.xml\nsite: https://news.example/",
        "feeds: a.xml\nsite: site\noutput: site/index.html",
        "feeds: a.xml\nemail: me@news.example",
        "feeds: a.xml\nemail: {server: mail.example, from: a@news.example, to: nobody}",
        "feeds: a.xml\nemail: {server: mail.example, from: a@news.example, to: b@news.example, password: hush}",
        "feeds: a.xml\nemail: {server: 'smtp://a:hush@mail.example', from: a@news.example, to: b@news.example}",
    ] {
        let ran = run(&job(config)).await;
        assert_eq!(ran.code, Some(1), "{config}");
        assert!(!ran.stderr.contains("hush"), "{ran:?}");
        seen.case(format!("{config:?}")).ran(&ran);
    }
    seen.check("digest_bad_files");
}

#[tokio::test]
async fn paths_start_from_the_file_that_holds_them() {
    let guard = job("");
    guard.write(
        "news/daily.yml",
        "feeds: lists/all.opml\noutput: site/{date}.md\ntimezone: America/Los_Angeles",
    );
    guard.write(
        "news/lists/all.opml",
        r#"<opml><body><outline text="Mine" xmlUrl="a.xml"/></body></opml>"#,
    );
    guard.write("news/lists/a.xml", rss(&item("One", NOW)));
    assert_eq!(
        guard.call(&["digest", "news/daily.yml"]).await.code,
        Some(0)
    );
    assert!(
        guard
            .read("news/site/2026-08-02.md")
            .contains("[One](https://news.example/One)** · Mine")
    );
}

#[tokio::test]
async fn a_damaged_file_never_crashes() {
    let mut random = fastrand::Rng::with_seed(6);
    let config = "feeds:\n  - {url: a.xml, name: A}\nmax_age: 2d\noutput: [o.md]\ncategories: a, b\nlanguage: ja\n";
    for _ in 0..40 {
        let guard = job("");
        guard.write("digest.yml", feeds::damaged(config, &mut random));
        let ran = run(&guard).await;
        assert!(
            ran.code == Some(1) && !ran.stderr.contains("panicked"),
            "{ran:?}"
        );
    }
}

#[tokio::test]
async fn no_break_spaces_from_a_web_page_are_spaces() {
    let guard =
        job(&"title: My news\nfeeds:\n  - feed.xml\noutput: out.json".replace(' ', "\u{a0}"));
    guard.write("feed.xml", numbered("N", 1));
    let edition = edition(&guard).await;
    assert_eq!(
        (&edition["title"], column(&edition, "title")),
        (&json!("My news"), vec!["N 000".to_owned()])
    );
}
