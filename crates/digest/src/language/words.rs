//! The headings and labels of an edition, one issue of the news digest that the guard can make from feeds. No model
//! writes these. They exist in English, Japanese and Chinese, and a digest in any other language gets the English ones.

use serde::Serialize;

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
    /// The link from a mail to the site.
    pub on_the_web: &'static str,
    pub previous: &'static str,
    pub next: &'static str,
    pub by_month: &'static str,
    /// The text of a site that has no edition. `{}` stands for the date of the latest run.
    pub empty_site: &'static str,
    pub search: SearchWords,
    pub dates: DateFormats,
    /// The line that counts an edition's stories, where `{items}` and `{sources}` stand for numbers. `None` for
    /// English, whose nouns change with the number.
    pub tally: Option<&'static str>,
    /// Follows that line. `{}` stands for the number of stories that did not fit under `max_items`.
    pub held_back: &'static str,
}

/// The texts of the site's search page. Its script reads them by these names.
#[derive(Serialize)]
pub struct SearchWords {
    pub name: &'static str,
    pub prompt: &'static str,
    pub needs_script: &'static str,
    /// `{}` stands for the month that is being read.
    pub searching: &'static str,
    /// `{}` stands for the number of results.
    pub found: &'static str,
    /// `{}` stands for the number of results, when older ones may follow.
    pub found_so_far: &'static str,
    pub nothing: &'static str,
    pub older: &'static str,
    /// `{}` stands for the months whose stories could not be downloaded.
    pub unread: &'static str,
}

/// Patterns for chrono's `format`.
pub struct DateFormats {
    /// A day in full, where `{}` stands for one of `weekdays`.
    pub day: &'static str,
    /// Monday comes first.
    pub weekdays: [&'static str; 7],
    pub short_day: &'static str,
    pub day_and_time: &'static str,
    pub month: &'static str,
    pub month_without_year: &'static str,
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
    on_the_web: "Read on the web",
    previous: "Previous",
    next: "Next",
    by_month: "By month",
    empty_site: "There is no edition yet. On {}, the feeds that were read had no items, or only old or excluded ones.",
    search: SearchWords {
        name: "Search",
        prompt: "Search all editions",
        needs_script: "Search needs JavaScript. Without it, open a month below and use your browser's Find.",
        searching: "Searching {}…",
        found: "Stories found: {}",
        found_so_far: "The newest {} stories found",
        nothing: "No story has all of these words.",
        older: "Show older stories",
        unread: "Could not load {}. Search again to retry.",
    },
    dates: DateFormats {
        day: "{}, %-d %B %Y",
        weekdays: [
            "Monday",
            "Tuesday",
            "Wednesday",
            "Thursday",
            "Friday",
            "Saturday",
            "Sunday",
        ],
        short_day: "%-d %b %Y",
        day_and_time: "%-d %b, %H:%M",
        month: "%B %Y",
        month_without_year: "%B",
    },
    tally: None,
    held_back: " ({} more did not fit)",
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
    on_the_web: "ウェブで読む",
    previous: "前へ",
    next: "次へ",
    by_month: "月別",
    empty_site: "まだ発行した号がありません。{}に取得したフィードには、記事がないか、古い記事や除外対象の記事しかありませんでした。",
    search: SearchWords {
        name: "検索",
        prompt: "すべての号を検索",
        needs_script: "検索にはJavaScriptが必要です。使えない場合は、下の月別ページでブラウザのページ内検索をご利用ください。",
        searching: "{}を検索中…",
        found: "{}件見つかりました",
        found_so_far: "新しい順に{}件を表示しています",
        nothing: "すべての語を含む記事は見つかりませんでした。",
        older: "さらに古い記事を表示",
        unread: "{}を読み込めませんでした。もう一度検索してください。",
    },
    dates: DateFormats {
        day: "%Y年%-m月%-d日（{}）",
        weekdays: ["月", "火", "水", "木", "金", "土", "日"],
        short_day: "%Y年%-m月%-d日",
        day_and_time: "%-m月%-d日 %H:%M",
        month: "%Y年%-m月",
        month_without_year: "%-m月",
    },
    tally: Some("{sources}媒体から{items}件"),
    held_back: "（ほか{}件は上限のため未掲載）",
};

pub const SIMPLIFIED_CHINESE: Words = Words {
    title: "新闻摘要",
    notices: "本期说明",
    no_news: "今日没有新内容：已读取的订阅源均无更新。",
    unsorted: "未分类",
    other: "其他",
    pick: "为你推荐",
    excerpt: "订阅源摘录",
    also: "另见",
    top: "要闻",
    more: "更多新闻",
    why: "为何重要：",
    archive: "往期",
    feed: "Atom 订阅",
    whole: "阅读全文：",
    credit: "摘要和译文由语言模型生成，可能有误。链接来自各订阅源。",
    categories: [
        "时事", "财经", "AI", "软件", "安全", "科技", "科学", "文化", "体育",
    ],
    on_the_web: "在网页上阅读",
    previous: "较早",
    next: "较新",
    by_month: "按月浏览",
    empty_site: "目前还没有任何一期。{}读取的订阅源没有条目，或只有过旧、已排除的条目。",
    search: SearchWords {
        name: "搜索",
        prompt: "搜索所有往期",
        needs_script: "搜索需要 JavaScript。也可以打开下方的月份，使用浏览器的页内查找。",
        searching: "正在搜索{}…",
        found: "找到{}条",
        found_so_far: "显示最新的{}条",
        nothing: "没有包含所有关键词的新闻。",
        older: "显示更早的新闻",
        unread: "无法加载{}，请重新搜索。",
    },
    dates: DateFormats {
        day: "%Y年%-m月%-d日 星期{}",
        weekdays: ["一", "二", "三", "四", "五", "六", "日"],
        ..JAPANESE.dates
    },
    tally: Some("{sources}个来源，共{items}条"),
    held_back: "（另有{}条因数量上限未收录）",
};

pub const TRADITIONAL_CHINESE: Words = Words {
    title: "新聞摘要",
    notices: "本期說明",
    no_news: "今日沒有新內容：已讀取的訂閱來源均無更新。",
    unsorted: "未分類",
    other: "其他",
    pick: "為你推薦",
    excerpt: "訂閱來源摘錄",
    also: "另見",
    top: "要聞",
    more: "更多新聞",
    why: "為何重要：",
    archive: "往期",
    feed: "Atom 訂閱",
    whole: "閱讀全文：",
    credit: "摘要和譯文由語言模型生成，可能有誤。連結來自各訂閱來源。",
    categories: [
        "時事", "財經", "AI", "軟體", "資安", "科技", "科學", "文化", "體育",
    ],
    on_the_web: "在網頁上閱讀",
    previous: "較早",
    next: "較新",
    by_month: "按月瀏覽",
    empty_site: "目前還沒有任何一期。{}讀取的訂閱來源沒有項目，或只有過舊、已排除的項目。",
    search: SearchWords {
        name: "搜尋",
        prompt: "搜尋所有往期",
        needs_script: "搜尋需要 JavaScript。也可以打開下方的月份，使用瀏覽器的頁內尋找。",
        searching: "正在搜尋{}…",
        found: "找到{}則",
        found_so_far: "顯示最新的{}則",
        nothing: "沒有包含所有關鍵字的新聞。",
        older: "顯示更早的新聞",
        unread: "無法載入{}，請重新搜尋。",
    },
    dates: SIMPLIFIED_CHINESE.dates,
    tally: Some("{sources}個來源，共{items}則"),
    held_back: "（另有{}則因數量上限未收錄）",
};
