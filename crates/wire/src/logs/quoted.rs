//! Recognises errors that a log only talks about: in news, changelogs, documents and the names of tests. A job that
//! summarises news prints many of these, and the log scanner must not take them for its own failure.

use guard_base::pattern::Pattern;

use super::alternatives::{Alternatives, alternatives};

/// What leads up to a quoted error: the label of a text, a report of what people saw, or an open quotation mark.
pub static LEAD: Alternatives = alternatives! {
    text_label: r#"\b(?:title|headline|story|subject|snippet|description|summary)["']?(?:[:=>]) ?["']?[\w']+ \w
        |\b(?:title|headline)(?:: )?$"#,
    item_label: r"\b(?:fetched|posted|published|selected|found|new item|article|news|processing|translating
        |scoring|summari[sz]ing)(?: \w+)?: .*\w",
    cjk_label: r"(?:要約|摘要|标题|標題|タイトル|요약|제목)(?::|：).*\w",
    people: r"(?:^| )(?:users|developers|customers|people|such as)[ :]",
    open_quotation: r#"\b(?:see|sees|saw|seeing|reads?|says?|like|the|an?|with) (?:["'`]|“)[\w. ]*$|^[^`]*`[^`]*$"#,
};
/// What a news script prints before an item's title.
static PROGRESS: Pattern = Pattern::new(
    r"\b(?:processing|translating|scoring|summari[sz]ing)(?: \w+)? \[?\d+/\d+\]?: .*\w|^(?:new:|\[(?:hn|hacker news|rss)\]) .*\w",
);
/// Signs that a `PROGRESS` line goes on from the title to a result, which may be a real error.
static RESULT: Pattern = Pattern::new(r"\{|\.\.\.|…|->|→");
/// Signs of a sentence before the error. A program puts a short label there, and a person writes a sentence.
pub static SENTENCE: Alternatives = alternatives! {
    prose_word: r"(?:^| )(?:how to|how i|why|fix(?:es|ed|ing)?|solv(?:ed|ing)|understanding|show hn|ask hn|if|you
        |we|I|should|handles?|handling|returns|responds|sends|throws|raises|retries (?:on|after|when)|retry (?:on
        |policy)|no longer|now|e\.g\.,?)[ :]",
    many_words: r"(?:\b[a-z']+,? ){12}",
};
/// An SDK's whole error after a colon, such as `: Error code: 429 - {`. It is real even if a sentence comes before it,
/// since that sentence is the script's apology, or the title of the item that failed.
static WHOLE_ERROR: Pattern =
    Pattern::new(r"^[^\n{]*(?:: Error code: \d+ - |: \d+ [A-Z_]+\. |failed: \d+ )\[?\{");
/// Lines that are not a program's error, whatever they go on to say.
pub static LINE: Alternatives = alternatives! {
    link_or_title: r#"^[^\n]*(?:\[[^\]]* [^\]]*\]\(https?://|<title>[^45]|["'](?:title|headline)["']:)"#,
    explainer: r"^[^\n]*(?:\bhow to (?:fix|solve|handle|avoid)\b|what it means|\bexplained\b|causes and)",
    python_warning: r"^[^\n]*(?-i:(?:Deprecation|Future|User)Warning)",
    issue_title: r"^[^\n]*(?:\[(?:bug|feature|feat|question)\b[\w ]*\]|\(#\d+\))",
    passed_test: r"^[^\n]*(?:(?-i: PASSED\b)|\.\.\. ok\b)",
    commit: r"^(?:(?:[0-9a-f]{7,40}|\[[\w/-]+ [0-9a-f]{7,}\]|#\d+)[ ]
        |(?:fix|feat|chore|docs|refactor|perf)(?:\([^)]*\))?!?: )",
    table_row: r"^\|.*\|",
    // These words mark a commit only with a scope, as in `test(api): `. A bare `test: ` may label a step that failed.
    scoped_commit: r"^(?:test|ci|build|style|revert)\([^)]*\)!?:[ ]",
    code_or_test_output: r"^(?:except|raise|catch|echo|assert|tests?(?:_\w+)?|PASS\w*|ok|--- PASS:|=== RUN|#+|>|✓
        |✔|√) ",
};
static LIST_ITEM: Pattern = Pattern::new(r"^(?:[-*]|•|\d+[.)]) (?:\[|\*\*|`)?\w");
/// A list item in which a script tells of its own failed attempt.
static OWN_ITEM: Pattern = Pattern::new(r"\{|^\S+ \S+ failed(?:: | \()(?:http )?[45]\d\d\b");
/// Signs that a text is the headline of a story.
pub static HEADLINE: Alternatives = alternatives! {
    news_wording: r"^[^{\n]*(?:^| )(?:(?:reports|admits|says|outage|is down|hit by|users|developers|customers
        |according to|reportedly)(?:[ :]|$)|on (?:mon|tues|wednes|thurs|fri|satur|sun)day|\(resolved\))",
    // What a digest says of a story that it has dealt with.
    handled_story: r"^[^{\n]*(?:^| )(?:summari[sz]ed(?::| \x22)|duplicate[ :]|\(?score[ =:]+\d)",
    // A program does not write this many words with no punctuation.
    no_punctuation: r"^(?:[^\s:,;(\[{]+ ){13,}[^\s:,;(\[{]+$",
};

/// Whether the failure is only talked about. `line` is a log entry from the start of the line that tells of the
/// failure, and `lead` is that line up to the failure.
pub fn is_quoted(lead: &str, line: &str) -> bool {
    let in_a_sentence = || SENTENCE.any.is_in(lead) && !WHOLE_ERROR.is_in(line);
    let in_a_title = || PROGRESS.is_in(lead) && !RESULT.is_in(line);
    LEAD.any.is_in(lead)
        || in_a_sentence()
        || in_a_title()
        || LINE.any.is_in(line)
        || (LIST_ITEM.is_in(line) && !OWN_ITEM.is_in(line))
}
