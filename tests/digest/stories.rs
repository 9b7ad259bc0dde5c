//! One story, once: within an edition, and across days and feeds.

use base64::Engine;

use super::*;

#[tokio::test]
async fn redirectors_and_tracking_are_seen_through_and_the_best_text_is_kept() {
    let page = "https://paper.example/story?id=7";
    let id = [
        &[8, 0x13, 0x22, page.len() as u8],
        page.as_bytes(),
        b"\xd2\x01\x00",
    ]
    .concat();
    let id = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(id);
    let escaped = "https%3A%2F%2Fpaper.example%2Fstory%3Fid%3D7";
    let reddit = format!(
        r#"submitted by <a href="/u/x">/u/x</a> <a href="{page}">[link]</a> <a href="/c">[comments]</a>"#
    );
    let feeds = [
        report("A", "https://www.reddit.com/r/news/comments/1/a/", &reddit),
        report(
            "B",
            &format!("{page}&at_medium=RSS&at_campaign=rss"),
            "Short.",
        ),
        report(
            "C",
            &format!("{page}#xtor=RSS-3208"),
            "The fullest text. The post C appeared first on Paper.",
        ),
        report("D", &format!("{page}&xtor=RSS-1"), "Comments"),
        report(
            "E",
            &format!("https://www.google.com/url?rct=j&url={escaped}&ct=ga"),
            "E",
        ),
        report(
            "F",
            &format!("https://out.reddit.com/t3_1?url={escaped}&token=x"),
            "",
        ),
        report(
            "G",
            &format!("https://news.google.com/rss/articles/{id}?oc=5"),
            "",
        ),
        report("Other", "https://paper.example/story?id=8", ""),
    ];
    let edition = edition(&job_with_feeds(&feeds, "")).await;
    assert_eq!(
        column(&edition, "link"),
        [page, "https://paper.example/story?id=8"]
    );
    assert_eq!(column(&edition, "summary")[0], "The fullest text.");
    assert_eq!(edition["items"][0]["also"].as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn reports_of_one_event_are_led_by_the_fullest_and_look_alikes_stay_apart() {
    let feed = |name: &str, items: [(&str, &str); 4]| {
        items
            .iter()
            .zip(0..)
            .map(|((title, text), at)| report(title, &format!("https://{name}/{at}"), text))
            .collect()
    };
    let first = [
        ("Ferry runs aground off Tasmania", ""),
        ("Quartz compiler 1.90 released with faster builds", ""),
        ("Mayor opens new library", "The mayor opened it today."),
        ("北海道で震度5の地震、津波の心配なし", ""),
    ];
    let second = [
        (
            "Passengers rescued after Tasmanian ferry ran aground",
            "All 200 passengers of the ferry are safe.",
        ),
        ("Quartz compiler 1.91 released with faster builds", ""),
        ("Mayor denies fraud", "A court hears the case today."),
        ("北海道で地震 最大震度5 津波なし", "けが人はいない。"),
    ];
    let edition = edition(&job_with_feeds(
        &[feed("a.example", first), feed("b.example", second)],
        "",
    ))
    .await;
    let titles = column(&edition, "title");
    assert_eq!(
        (&titles[..2], titles.len()),
        (&[second[0].0, second[3].0].map(String::from)[..], 6),
        "{titles:?}"
    );
    assert_eq!(column(&edition, "link")[0], "https://b.example/0");
}

#[tokio::test]
async fn only_its_link_or_title_keeps_a_story_from_coming_back_from_another_feed() {
    let on = |day: u32, title: &str, link: &str| {
        report(title, link, "").replace("08-03", &format!("08-0{day}"))
    };
    let guard = job_with_feeds(&vec![String::new(); 3], "");
    let titles = async |day: u32, feeds: [&str; 3]| {
        feeds
            .iter()
            .zip(0..)
            .for_each(|(items, at)| guard.write(&format!("f{at}.xml"), rss(items)));
        column(
            &edition(&guard.clone().now(format!("2026-08-0{day}T07:00:00Z"))).await,
            "title",
        )
    };
    let ferry = on(
        3,
        "Ferry runs aground off Tasmania",
        "https://a.example/ferry",
    );
    let wire = "Senate passes water bill after long debate";
    let gone = on(3, "Comet", "https://a.example/comet") + &on(3, wire, "https://a.example/bill");
    assert_eq!(titles(3, [&(gone + &ferry), "", ""]).await.len(), 3);
    let late = on(
        4,
        "Look up tonight",
        "http://www.a.example/comet/?at_medium=x",
    ) + &on(4, wire, "https://b.example/bill")
        + &on(
            4,
            "Tasmania ferry aground, crew safe",
            "https://b.example/ferry",
        );
    assert_eq!(
        titles(4, [&ferry, &late, ""]).await,
        ["Tasmania ferry aground, crew safe"]
    );
    assert_eq!(titles(5, ["", &late, ""]).await, [""; 0]);
    let later = on(
        5,
        "Tasmania ferry crew safe, inquiry opens",
        "https://c.example/inquiry",
    );
    assert_eq!(titles(6, ["", &late, &later]).await.len(), 1);
}

#[tokio::test]
async fn a_loose_likeness_groups_two_new_reports_but_hides_none_behind_a_delivered_one() {
    let first = report(
        "Ferry runs aground off Tasmania in heavy storm",
        "https://a.example/1",
        "Ferry aground.",
    );
    let second = report(
        "Tasmania inquiry: ferry aground twice, owners fined",
        "https://b.example/1",
        "Ferry aground.",
    );
    assert_eq!(
        column(
            &edition(&job_with_feeds(&[first.clone(), second.clone()], "")).await,
            "title"
        )
        .len(),
        1
    );
    let guard = job_with_feeds(&[first, String::new()], "");
    edition(&guard).await;
    guard.write("f1.xml", rss(&second));
    assert_eq!(
        column(&edition(&guard.now("2026-08-04T06:00:00Z")).await, "link"),
        ["https://b.example/1"]
    );
}

#[tokio::test]
async fn titles_with_no_text_need_more_likeness() {
    let titles = [
        "Ferry runs aground off Tasmania in heavy storm",
        "Tasmania orders inquiry: ferry aground twice, owners and captain fined",
    ];
    for (text, stories) in [("", 2), ("Ferry aground.", 1)] {
        let feeds =
            [0, 1].map(|at| report(titles[at], &format!("https://news.example/{at}"), text));
        assert_eq!(
            column(&edition(&job_with_feeds(&feeds, "")).await, "title").len(),
            stories,
            "{text}"
        );
    }
}

/// How many reports each story has, when each of these comes from a feed of its own.
async fn group_sizes(reports: &[(&str, &str)]) -> Vec<usize> {
    let feed = |(at, (title, text)): (usize, &(&str, &str))| {
        report(title, &format!("https://news.example/{at}"), text)
    };
    let edition = edition(&job_with_feeds(
        &Vec::from_iter(reports.iter().enumerate().map(feed)),
        "",
    ))
    .await;
    edition["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["also"].as_array().unwrap().len() + 1)
        .collect()
}

#[tokio::test]
async fn a_shared_full_name_or_shared_grammar_makes_no_story() {
    let name = [
        (
            "Ana Maria Okoro opens hospital wing",
            "Doctors thanked Ana Maria Okoro.",
        ),
        (
            "Ana Maria Okoro denies taking large bribes",
            "Judges questioned Ana Maria Okoro.",
        ),
    ];
    let grammar = [
        ("Le maire de la ville ouvre un musée", "Il est sur le port."),
        ("Le prix de la farine est un record", "Il pèse sur le pain."),
    ];
    assert_eq!(
        [group_sizes(&name).await, group_sizes(&grammar).await],
        [[1, 1]; 2]
    );
}

#[tokio::test]
async fn japanese_titles_are_grouped_by_their_event_and_not_by_one_long_name() {
    let name = [
        ("マイクロソフト、人員を削減", ""),
        ("マイクロソフト、新型ゲーム機", ""),
    ];
    let event = [
        ("マイクロソフト、人員を削減", ""),
        ("マイクロソフトが人員削減を発表", ""),
    ];
    assert_eq!(
        (group_sizes(&name).await, group_sizes(&event).await),
        (vec![1, 1], vec![2])
    );
}

#[tokio::test]
async fn two_close_groups_stay_apart_though_they_share_a_place_and_a_cause() {
    let reports = [
        ("Storm floods northern coast villages", "Rivers rose."),
        (
            "Villages flooded as storm hits coast, northern roads shut",
            "Rivers burst.",
        ),
        ("Storm delays northern coast election", "Voters wait."),
        (
            "Election delayed on coast as northern storm nears",
            "Voters queue.",
        ),
    ];
    assert_eq!(group_sizes(&reports).await, [2, 2]);
}

#[tokio::test]
async fn a_report_that_is_more_like_an_item_outside_its_group_is_left_out() {
    let item = |title: &str| {
        report(
            title,
            &format!("https://news.example/{}", title.replace(' ', "-")),
            title.split(' ').next().unwrap(),
        )
    };
    let neighbour = item("Harbour strike talks stall, fuel prices climb");
    let mut feeds = [
        item("Harbour strike talks resume"),
        item("Harbour strike talks resume today"),
        neighbour,
    ];
    let others = async |feeds: &[String]| {
        let edition = edition(&job_with_feeds(feeds, "")).await;
        edition["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["also"].as_array().unwrap().len())
            .max()
    };
    assert_eq!(others(&feeds).await, Some(2));
    feeds[2] += &item("Fuel prices climb, lorries stall");
    assert_eq!(others(&feeds).await, Some(1));
}

#[tokio::test]
async fn reports_that_the_model_joins_keep_a_summary_though_the_first_has_no_text() {
    let mut first = Value::Null;
    let model = model_that(move |question, answer| {
        if question["title"] == "Quake hits" {
            answer["summary"] = Value::Null;
        }
        answer["same"] = std::mem::replace(&mut first, question["id"].clone());
    })
    .await;
    let feeds = [
        report("Quake hits", "https://a.example/1", ""),
        report("Tremor", "https://b.example/1", "No harm."),
    ];
    let edition = edition(&with_model(job_with_feeds(&feeds, ""), &model)).await;
    assert_eq!(
        [column(&edition, "title"), column(&edition, "summary")],
        [["Quake hits"], ["About Tremor"]]
    );
}
