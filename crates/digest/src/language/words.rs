//! The headings and labels of an edition, one issue of the news digest that the guard can make from feeds. No model
//! writes these. They exist in English and Japanese, and a digest in any other language gets the English ones.

/// One language's labels.
pub struct Words {
    pub title: &'static str,
    pub notices: &'static str,
    pub no_news: &'static str,
    /// The heading over stories that the model gave no category, where others have one.
    pub unsorted: &'static str,
    /// The category for stories that fit none of the others.
    pub other: &'static str,
    /// The mark on a story that the model picked out for this reader.
    pub pick: &'static str,
    pub excerpt: &'static str,
    /// Comes before the other sources that report the same event.
    pub also: &'static str,
    pub top: &'static str,
    pub more: &'static str,
    pub why: &'static str,
    pub archive: &'static str,
    pub feed: &'static str,
    /// Comes before the link from a chat message to the edition's page.
    pub whole: &'static str,
    /// The warning that a model wrote the text.
    pub credit: &'static str,
    /// The categories of a digest whose settings name none.
    pub categories: [&'static str; 9],
}

pub const ENGLISH: Words = Words {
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

pub const JAPANESE: Words = Words {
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
