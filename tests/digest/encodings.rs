//! No feed is lost to its encoding, and none is garbled without a notice.

use super::*;

const JAPAN_IN_SHIFT_JIS: &[u8] = b"\x93\xfa\x96\x7b";

/// The title and the notices from a feed whose one item has this `title`. An empty `charset` or `declared` is not sent.
async fn read(charset: &str, declared: &str, title: &[u8]) -> (String, String) {
    let declaration = match declared {
        "" => String::new(),
        _ => format!(r#"<?xml version="1.0" encoding="{declared}"?>"#),
    };
    let content_type = match charset {
        "" => "text/xml".to_owned(),
        _ => format!("text/xml; charset={charset}"),
    };
    let feed = [
        declaration.as_bytes(),
        b"<rss><channel><item><title>",
        title,
        b"</title></item></channel></rss>",
    ]
    .concat();
    let site =
        Server::start(move |_| Reply::new(200, feed.clone()).header("content-type", &content_type))
            .await;
    let model = good_model().await;
    let guard = with_model(
        job(&format!("feeds: {}\noutput: out.json", site.url)),
        &model,
    );
    let edition = edition(&guard).await;
    (column(&edition, "title").concat(), guard.read("notices"))
}

#[tokio::test]
async fn an_encoding_is_followed_whether_the_server_or_the_document_names_it() {
    let cases: [(&str, &[u8], &str); 8] = [
        ("Shift_JIS", b"\x93\xfa\x96{\x82\xcc\x95\x5c", "日本の表"),
        ("EUC-JP", b"\xc6\xfc\xcb\xdc\xa4\xce\xc9\xbd", "日本の表"),
        ("ISO-2022-JP", b"\x1b$BF|K\x5c\x1b(B", "日本"),
        ("GBK", b"\xd0\xc2\xce\xc5", "新闻"),
        ("Big5", b"\xb7s\xbbD", "新聞"),
        ("EUC-KR", b"\xb4\xba\xbd\xba", "뉴스"),
        ("windows-1251", b"\xcd\xee\xe2\xee\xf1\xf2\xe8", "Новости"),
        ("ISO-8859-1", b"Caf\xe9", "Café"),
    ];
    for (encoding, bytes, title) in cases {
        let expected = (title.to_owned(), String::new());
        assert_eq!(
            read(encoding, "", bytes).await,
            expected,
            "{encoding} from the server"
        );
        assert_eq!(
            read("", encoding, bytes).await,
            expected,
            "{encoding} declared"
        );
    }
}

#[tokio::test]
async fn a_byte_order_mark_is_followed_and_utf_16_needs_none() {
    let feed = "\u{feff}<?xml version=\"1.0\" encoding=\"UTF-16\"?><rss><channel><item><title>日本 & more</title></item></channel></rss>";
    for bytes in [
        feed.as_bytes().to_vec(),
        feed.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        feed.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        feed.encode_utf16()
            .skip(1)
            .flat_map(u16::to_le_bytes)
            .collect(),
        feed.encode_utf16()
            .skip(1)
            .flat_map(u16::to_be_bytes)
            .collect(),
    ] {
        assert_eq!(
            column(&edition(&job_with_feed(bytes, "")).await, "title"),
            ["日本 & more"]
        );
    }
}

#[tokio::test]
async fn a_wrong_name_that_the_bytes_disprove_does_no_harm() {
    for (charset, declared, bytes) in [
        ("UTF-8", "ISO-8859-1", "日本".as_bytes()),
        ("", "Shift_JIS", "日本".as_bytes()),
        ("", "UTF-16", "日本".as_bytes()),
        ("ISO-8859-1", "UTF-8", "日本".as_bytes()),
        ("no-such-thing", "", "日本".as_bytes()),
        ("UTF-8", "Shift_JIS", JAPAN_IN_SHIFT_JIS),
    ] {
        let expected = ("日本".to_owned(), String::new());
        assert_eq!(
            read(charset, declared, bytes).await,
            expected,
            "{charset} and {declared}"
        );
    }
}

#[tokio::test]
async fn a_disagreement_that_the_bytes_cannot_settle_names_both_sides() {
    let (title, notices) = read("Shift_JIS", "windows-1251", JAPAN_IN_SHIFT_JIS).await;
    assert_eq!(title, "日本");
    assert!(
        notices.contains("server says Shift_JIS, it declares windows-1251"),
        "{notices}"
    );
    let (title, notices) = read("UTF-8", "ISO-8859-1", b"Caf\xe9").await;
    assert_eq!(title, "Café");
    assert!(
        notices.contains("server says UTF-8, it declares windows-1252"),
        "{notices}"
    );
}

#[tokio::test]
async fn an_invalid_byte_costs_one_character() {
    let (title, notices) = read("", "", b"Caf\xc3\xa9 \xff open").await;
    assert_eq!(title, "Café \u{fffd} open");
    assert!(notices.contains("not valid UTF-8"), "{notices}");
}

#[tokio::test]
async fn a_servers_default_charset_gives_way_to_the_declaration() {
    let (title, _) = read(
        "ISO-8859-1",
        "windows-1251",
        b"\xcd\xee\xe2\xee\xf1\xf2\xe8",
    )
    .await;
    assert_eq!(title, "Новости");
    let expected = ("日本".to_owned(), String::new());
    assert_eq!(
        read("ISO-8859-1", "Shift_JIS", JAPAN_IN_SHIFT_JIS).await,
        expected
    );
}

#[tokio::test]
async fn an_invalid_byte_costs_one_character_under_a_wrong_name_too() {
    let bytes = ["東京で大雪".as_bytes(), b"\xe9\x9b"].concat();
    for (charset, declared) in [("", "ISO-8859-1"), ("ISO-8859-1", "UTF-8"), ("", "UTF-16")] {
        let (title, notices) = read(charset, declared, &bytes).await;
        assert_eq!(title, "東京で大雪\u{fffd}", "{charset} and {declared}");
        assert!(notices.contains("not valid UTF-8"), "{notices}");
    }
}
