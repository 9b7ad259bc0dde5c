//! The reader's language, and the few words of an edition that no model writes.

use chrono::{DateTime, Datelike};
use chrono_tz::Tz;

use guard_base::text::counted;

use super::tongues;
use super::tongues::Tongue;

pub struct Words {
    pub title: &'static str,
    pub notices: &'static str,
    pub no_news: &'static str,
    pub unsorted: &'static str,
    pub other: &'static str,
    pub pick: &'static str,
    pub excerpt: &'static str,
    pub also: &'static str,
    pub top: &'static str,
    pub more: &'static str,
    pub why: &'static str,
    pub archive: &'static str,
    pub feed: &'static str,
    pub whole: &'static str,
    pub credit: &'static str,
    pub categories: [&'static str; 9],
}

const ENGLISH: Words = Words {
    title: "News digest",
    notices: "About this edition",
    no_news: "No news today: the feeds that were read have nothing new.",
    unsorted: "Unsorted",
    other: "Other",
    pick: "For you",
    excerpt: "Feed excerpt",
    also: "Also in",
    top: "Top stories",
    more: "More stories",
    why: "Why it matters:",
    archive: "All editions",
    feed: "Atom feed",
    whole: "The whole edition:",
    credit: "Summaries and translations are written by a language model and can be wrong. Links come from the feeds.",
    categories: [
        "World",
        "Business",
        "AI",
        "Software",
        "Security",
        "Technology",
        "Science",
        "Culture",
        "Sport",
    ],
};

const JAPANESE: Words = Words {
    title: "ニュースダイジェスト",
    notices: "この号についてのお知らせ",
    no_news: "本日の新着記事はありません。",
    unsorted: "未分類",
    other: "その他",
    pick: "注目",
    excerpt: "フィードの抜粋",
    also: "他の掲載元",
    top: "主なニュース",
    more: "その他のニュース",
    why: "注目の理由：",
    archive: "バックナンバー",
    feed: "Atomフィード",
    whole: "全文はこちら：",
    credit: "要約と翻訳は言語モデルによるもので、誤りを含むことがあります。リンクは各フィードのものです。",
    categories: [
        "社会・国際",
        "ビジネス",
        "AI",
        "ソフトウェア",
        "セキュリティ",
        "テクノロジー",
        "科学",
        "文化",
        "スポーツ",
    ],
};

#[derive(Clone, Debug)]
pub struct Language {
    /// As the model is told it.
    pub name: String,
    /// For `lang` attributes.
    pub tag: String,
    /// `None` for one that answers cannot be checked against.
    pub tongue: Option<Tongue>,
}

impl Language {
    /// From a name or a tag, such as `Japanese`, `ja` or `pt-BR`.
    pub fn named(text: &str) -> Self {
        let typed: String = text.chars().map(narrow).collect();
        let tag = typed
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase()
            .replace(['_', ' '], "-");
        let is_tag = tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let first = tag.split('-').next().unwrap_or_default();
        let tongue = tongues::named(first);
        let (name, tag) = match first {
            "ja" | "jp" | "japanese" | "日本語" => ("Japanese".to_owned(), "ja".to_owned()),
            "en" | "english" | "英語" => ("English".to_owned(), "en".to_owned()),
            code if is_tag && code.len() == 2 => {
                (format!("the language whose BCP 47 tag is {tag}"), tag)
            }
            _ => (
                text.to_owned(),
                tongue.map_or("en", |tongue| tongue.tag).to_owned(),
            ),
        };
        Self { name, tag, tongue }
    }

    pub fn rejects(&self, text: &str) -> bool {
        self.tongue.is_some_and(|tongue| tongue.rejects(text))
    }

    fn is_japanese(&self) -> bool {
        self.tag == "ja"
    }

    pub fn words(&self) -> &'static Words {
        if self.is_japanese() {
            &JAPANESE
        } else {
            &ENGLISH
        }
    }

    pub fn date(&self, at: DateTime<Tz>) -> String {
        if !self.is_japanese() {
            return at.format("%A, %-d %B %Y").to_string();
        }
        let weekday = "月火水木金土日"
            .chars()
            .nth(at.weekday().num_days_from_monday() as usize)
            .unwrap_or_default();
        format!("{}（{weekday}）", at.format("%Y年%-m月%-d日"))
    }

    /// With the year when it is not `this_year`.
    pub fn time(&self, at: DateTime<Tz>, this_year: i32) -> String {
        let format = match (self.is_japanese(), at.year() == this_year) {
            (true, true) => "%-m月%-d日 %H:%M",
            (true, false) => "%Y年%-m月%-d日",
            (false, true) => "%-d %b, %H:%M",
            (false, false) => "%-d %b %Y",
        };
        at.format(format).to_string()
    }

    pub fn tally(&self, items: usize, sources: usize, held_back: usize) -> String {
        let (tally, more) = if self.is_japanese() {
            (
                format!("{sources}媒体から{items}件"),
                format!("（ほか{held_back}件は上限のため未掲載）"),
            )
        } else {
            let tally = format!(
                "{} from {}",
                counted(items, "item"),
                counted(sources, "source")
            );
            (tally, format!(" ({held_back} more did not fit)"))
        };
        if held_back == 0 { tally } else { tally + &more }
    }
}

/// A Japanese keyboard types `ｊａ` for `ja`.
fn narrow(character: char) -> char {
    let is_wide = ('！'..='～').contains(&character);
    char::from_u32(u32::from(character) - if is_wide { 0xFEE0 } else { 0 }).unwrap_or(character)
}
