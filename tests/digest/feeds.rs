use std::io::Write;

use super::*;
use crate::support::server::REFUSING;

const ATOM: &str = r#"<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><link href="https://log.example/"/>
    <entry><id>1</id><title type="html">A &lt;em&gt;bold&lt;/em&gt; plan &amp;amp; more</title>
    <link rel="replies" href="/talk"/><link href="/plan"/><updated>2026-08-03T05:00:00Z</updated>
    <content type="html">&lt;style&gt;p{}&lt;/style&gt;&lt;p&gt;First.&lt;/p&gt;&lt;p&gt;Second.&lt;/p&gt;</content>
    </entry></feed>"#;
const JSON_FEED: &str = r#"{"version": "https://jsonfeed.org/version/1.1", "items":
    [{"id": 7, "title": "Vec<T> &amp; you", "url": "https://json.example/7", "content_text": "a < b"}]}"#;

pub fn damaged(text: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.usize(1..5) {
        let at = random.usize(..bytes.len());
        match random.u8(..3) {
            0 => drop(bytes.remove(at)),
            1 => bytes[at] = random.u8(..),
            _ => drop(
                bytes.splice(
                    at..at,
                    random
                        .choice(["<", "&", "{", "\"", "語", "<![CDATA[", ":"])
                        .unwrap()
                        .bytes(),
                ),
            ),
        }
    }
    bytes
}

#[tokio::test]
async fn every_format_gives_plain_text_and_absolute_links() {
    let atom = edition(&job_with_feed(ATOM, "")).await;
    assert_eq!(column(&atom, "title"), ["A bold plan & more"]);
    assert_eq!(column(&atom, "link"), ["https://log.example/plan"]);
    assert_eq!(column(&atom, "summary"), ["First. Second."]);
    let json = edition(&job_with_feed(format!("\u{feff}{JSON_FEED}"), "")).await;
    assert_eq!(column(&json, "title"), ["Vec<T> &amp; you"]);
    assert_eq!(column(&json, "summary"), ["a < b"]);
}

#[tokio::test]
async fn common_slips_lose_no_feed() {
    let feed = r#"
        <?xml version="1.0"?><rss xmlns="http://backend.userland.com/rss2"><channel>
        <item><title>Q&A on Vec&lt;T&gt;&nbsp;&amp;#8212; <![CDATA[R&D]]></title><link>https://a.example/?a=1&b=2</link>
        <author>山田太郎（yamada@news.example）</author></item>
        <item><description>Only text&#0; < 3</description><dc:creator>Desk</dc:creator></item>
        <item><title><a href="/x">Raw &amp; linked</a></title><description><p>One<br>two</p></description></item>
        <item xmlns:media="http://search.yahoo.com/mrss/"><guid>https://a.example/guid</guid><media:title/>
        <media:group><media:description></media:description></media:group></item></channel></rss>"#;
    let edition = edition(&job_with_feed(feed, "")).await;
    assert_eq!(
        column(&edition, "title"),
        ["Q&A on Vec<T> — R&D", "", "Raw & linked", ""]
    );
    assert_eq!(
        column(&edition, "summary"),
        ["", "Only text < 3", "One two", ""]
    );
    assert_eq!(
        column(&edition, "link"),
        [
            "https://a.example/?a=1&b=2",
            "",
            "",
            "https://a.example/guid"
        ]
    );
}

#[tokio::test]
async fn no_dialect_passes_for_a_day_without_news() {
    let entry = "<entry><title>Hi</title></entry>";
    let item = "<item><title>Hi</title><link>http://a.example/</link></item>";
    for feed in [
        format!(r#"<feed xmlns="https://www.w3.org/2005/Atom">{entry}</feed>"#),
        format!(r#"<feed version="0.3" xmlns="http://purl.org/atom/ns#">{entry}</feed>"#),
        format!(
            r#"<rdf:RDF xmlns:rdf="urn:rdf" xmlns="http://my.netscape.com/rdf/simple/0.9/">{item}</rdf:RDF>"#
        ),
        rss(
            "<item><title>Hi</title><media:title>A photo, with its prefix undeclared</media:title></item>",
        ),
        JSON_FEED.replace(
            r#""Vec<T> &amp; you""#,
            r#""Hi", "date_published": 7, "attachments": [{"url": "x"}]"#,
        ),
    ] {
        assert_eq!(
            column(&edition(&job_with_feed(&feed, "")).await, "title"),
            ["Hi"],
            "{feed}"
        );
    }
    let guard = job_with_feed(format!("<rss><channel></channel>{item}</rss>"), "");
    assert_eq!(run(&guard).await.code, Some(1));
    assert!(guard.read("notices").contains("its items are not where"));
}

#[tokio::test]
async fn a_bad_character_reference_costs_only_itself() {
    let feed = rss(
        "<item><title>&#55357;&#56832; &#xD83D;a&#;&#99999999; &#x1F600;&#60;&#X41;</title></item>",
    );
    assert_eq!(
        column(&edition(&job_with_feed(feed, "")).await, "title"),
        ["😀 a 😀<A"]
    );
}

#[tokio::test]
async fn dates_are_read_however_they_are_spelt() {
    let dates = [
        "Mon, 03 Aug 2026 05:00:00 GMT",
        "Mon, 03 Aug 2026 14:00:00 JST",
        "Tuesday, 3 August 2026 07:00 +02:00",
        "Aug 3, 2026 1:00 AM EDT",
        "2026-08-03T14:00:00+0900",
        "2026/08/03 05:00:00",
    ];
    let items: String = dates
        .iter()
        .zip(0..)
        .map(|(date, number)| item(&format!("N{number}"), date))
        .collect();
    let feed = rss(&format!(
        "{items}{}{}",
        item("Old", "Fri, 31 Jul 2026 05:00:00 GMT"),
        item("Undated", "soon")
    ));
    let edition = edition(&job_with_feed(feed, "")).await;
    assert_eq!(
        column(&edition, "published"),
        [vec!["2026-08-03T05:00:00Z"; 6], vec![""]].concat()
    );
}

#[tokio::test]
async fn copies_are_merged_and_distinct_items_are_not() {
    let entry = |title: &str, link: &str, text: &str| {
        format!(
            "<item><title>{title}</title><link>{link}</link><guid>x</guid><description>{text}</description></item>"
        )
    };
    let first = [
        entry("Launch", "https://www.a.example/launch/?utm_source=rss", ""),
        entry("Outage", "https://a.example/status", "Monday"),
        entry("Outage", "https://a.example/status", "Tuesday"),
        entry("Outage", "https://a.example/status", "Tuesday"),
        entry("1.0", "https://a.example/log#1.0", "Bug fixes"),
        entry("Front", "https://a.example/", ""),
    ];
    let second = [
        entry("They launched", "http://a.example/launch", "Today"),
        entry("1.0", "https://b.example/log#1.0", "Bug fixes"),
        entry("0.9", "https://a.example/log#0.9", ""),
        entry("Back", "https://a.example/", ""),
    ];
    let guard = job("feeds: [a.xml, {url: b.xml, name: Herald}]\noutput: out.json");
    guard.write("a.xml", rss(&first.concat()));
    guard.write("b.xml", rss(&second.concat()));
    let edition = edition(&guard).await;
    assert_eq!(
        column(&edition, "title"),
        [
            "Launch", "Outage", "Outage", "1.0", "Front", "1.0", "0.9", "Back"
        ]
    );
    let echo =
        json!([{"title": "They launched", "link": "http://a.example/launch", "source": "Herald"}]);
    assert_eq!(
        (
            &edition["items"][0]["also"],
            &edition["items"][0]["summary"]
        ),
        (&echo, &json!("Today"))
    );
}

#[tokio::test]
async fn a_page_that_is_news_again_is_delivered_again_and_an_edited_item_is_not() {
    let guard = job("feeds: [a.xml, b.xml]\noutput: out.json");
    guard.write("b.xml", rss(&item("Forecast", "2026-01-01")));
    let mut day = 2;
    let mut summaries = async |guid: u32, text: &str| {
        let link = "<title>Forecast</title><link>https://weather.example/today</link>";
        guard.write(
            "a.xml",
            rss(&format!(
                "<item>{link}<guid>{guid}</guid><description>{text}</description></item>"
            )),
        );
        day += 1;
        column(
            &edition(&guard.clone().now(format!("2026-08-0{day}"))).await,
            "summary",
        )
    };
    assert_eq!(summaries(1, "Rain").await, ["Rain"]);
    assert!(summaries(1, "Rain, corrected").await.is_empty());
    assert_eq!(summaries(2, "Sun").await, ["Sun"]);
    guard.write("a.xml", rss(&item("Forecast", "2026-08-06")));
    assert_eq!(
        column(&edition(&guard.now("2026-08-06")).await, "published"),
        ["2026-08-06T00:00:00Z"]
    );
}

#[tokio::test]
async fn feeds_take_turns_under_the_limit_and_only_the_default_limit_is_a_loss() {
    let model = good_model().await;
    for (limit, items, notices) in [
        ("max_items: 4", 4, 0),
        ("", 200, 1),
        ("max_items: none", 211, 0),
    ] {
        let guard = with_model(
            job(&format!(
                "feeds: [busy.xml, calm.xml]\noutput: out.json\n{limit}"
            )),
            &model,
        );
        guard.write("busy.xml", numbered("Busy", 210));
        guard.write("calm.xml", rss(&item("Calm", "2026-08-02")));
        let edition = edition(&guard).await;
        let titles = column(&edition, "title");
        assert_eq!(
            (titles.len(), titles.last().unwrap().as_str()),
            (items, "Calm")
        );
        assert_eq!(
            (guard.read("notices").lines().count(), &edition["held_back"]),
            (notices, &json!(211 - items))
        );
    }
}

#[tokio::test]
async fn each_dead_feed_is_named_without_its_token() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer
        .write_all(rss("<item><title>Alive</title><link>#top</link></item>").as_bytes())
        .unwrap();
    let packed = packer.finish().unwrap();
    let site = Server::start(move |request| match request.path.as_str() {
        "/alive" => Reply::new(200, packed.clone()).header("content-encoding", "gzip"),
        "/slow" => Reply::silence(),
        "/page" => Reply::new(200, "<!DOCTYPE html><html><body>Hello"),
        "/huge" => Reply::new(200, vec![b' '; 33 << 20]),
        _ => Reply::new(404, ""),
    })
    .await;
    let paths = [
        "alive?key=hush",
        "slow",
        "page",
        "huge",
        "hush0123456789/gone?auth=hush",
    ];
    let feeds = paths.map(|path| format!("{}/{path}", site.url));
    let guard = job(&format!(
        "feeds: {}\noutput: out.json\nfeed_timeout: 6s",
        json!(feeds)
    ));
    let edition = edition(&guard).await;
    assert_eq!(
        column(&edition, "link"),
        [format!("{}/alive#top", site.url)]
    );
    let notices = guard.read("notices");
    assert_eq!(
        json!(notices.lines().collect::<Vec<_>>()),
        edition["notices"]
    );
    Snapshot::default()
        .part("notices", notices)
        .check("digest_dead_feeds");
    assert!(!edition.to_string().contains("hush"), "{edition}");
}

#[tokio::test]
async fn all_feeds_dead_fails_and_leaves_the_last_edition() {
    let guard = job(&format!(
        "feeds: [{REFUSING}/a, missing.xml]\noutput: out.json"
    ));
    guard.write("out.json", "yesterday");
    let ran = run(&guard).await;
    assert!(
        ran.code == Some(1) && ran.stderr.contains("no feed could be read"),
        "{ran:?}"
    );
    assert_eq!(
        (
            guard.read("notices").lines().count(),
            guard.read("out.json").as_str()
        ),
        (2, "yesterday")
    );
}

#[tokio::test]
async fn a_list_on_the_web_cannot_name_a_local_file() {
    let guard = job("");
    guard.write("private.xml", rss(&item("Private", NOW)));
    let path = guard.path("private.xml").display().to_string();
    let addresses = [
        &format!("file://{path}"),
        &format!("feed:file://{path}"),
        &path,
        "private.xml",
        "list",
        "open",
    ];
    let outlines: String = addresses
        .iter()
        .map(|address| format!(r#"<outline xmlUrl="{address}"/>"#))
        .collect();
    let site = Server::start(move |request| match request.path.as_str() {
        "/list" => Reply::new(
            200,
            format!("<opml><body><outline text='Folder'>{outlines}</outline></body></opml>"),
        ),
        "/open" => Reply::new(200, rss(&item("Open", NOW))),
        _ => Reply::new(302, "").header("location", format!("file://{path}")),
    })
    .await;
    guard.write(
        "digest.yml",
        format!("feeds: {}/list\noutput: out.json", site.url),
    );
    assert_eq!(column(&edition(&guard).await, "title"), ["Open"]);
    assert!(
        guard
            .read("notices")
            .contains("may only hold http and https")
    );
}

#[tokio::test]
async fn damaged_feeds_never_crash_or_spoil_a_good_one() {
    let mut random = fastrand::Rng::with_seed(6);
    let list = r#"<?xml version="1.0" encoding="utf-8"?><opml><body><outline text="A" xmlUrl="good.xml"/></body></opml>"#;
    let samples = [
        ATOM,
        JSON_FEED,
        list,
        &rss(&item("One", "Monday, 3 August 2026 1:00 AM GMT+09:00")),
    ];
    let names: Vec<_> = (0..600).map(|number| format!("{number}.xml")).collect();
    let guard = job(&format!(
        "feeds: good.xml, {}\noutput: out.json\nmax_items: none",
        names.join(", ")
    ));
    guard.write("good.xml", rss(&item("Good", NOW)));
    names
        .iter()
        .zip(samples.iter().cycle())
        .for_each(|(name, sample)| guard.write(name, damaged(sample, &mut random)));
    assert!(column(&edition(&guard).await, "title").contains(&"Good".to_owned()));
    assert!(!guard.read("notices").contains("parser failed"));
}

#[tokio::test]
#[ignore = "needs the reference samples"]
async fn reference_feeds_give_every_title_with_every_model_spent() {
    let model = spent_model().await;
    let titles = std::fs::read(crate::support::reference("feeds/titles.json")).unwrap();
    let titles: Vec<(String, Vec<String>)> =
        serde_json::from_slice::<std::collections::BTreeMap<_, _>>(&titles)
            .unwrap()
            .into_iter()
            .collect();
    let read = async |feeds: &[(String, Vec<String>)]| {
        let paths: Vec<_> = feeds
            .iter()
            .map(|(name, _)| crate::support::reference(&format!("feeds/{name}")))
            .collect();
        let guard = with_model(
            job(&format!(
                "feeds: {}\nmax_age: none\noutput: out.json",
                json!(paths)
            )),
            &model,
        );
        let found = column(&edition(&guard).await, "title");
        assert!(
            guard.read("notices").contains("No summary for"),
            "{}",
            guard.read("notices")
        );
        found
    };
    let together = read(&titles).await;
    for feed @ (name, expected) in &titles {
        let mut found = read(std::slice::from_ref(feed)).await;
        let mut expected = expected.clone();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{name}");
        assert!(
            expected.iter().all(|title| together.contains(title)),
            "{name} among the others"
        );
    }
}
