//! Text for people to read. It makes text from outside, such as a provider's error, safe to show in a log or in
//! Markdown, and it words times and amounts the same way everywhere. It also hashes and encodes text for names and URLs.

use std::{fmt::Display, sync::LazyLock, time::Duration};

use chrono::{DateTime, SecondsFormat, Utc};
use chrono_tz::America::Los_Angeles;
use chrono_tz::Tz;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::say;

/// A code span in backticks. It must begin a word, or follow a character of a script that has no spaces.
static CODE_SPAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^| \(?|[^\x00-\x7F])`([^`]+)`").expect("a constant pattern"));

/// At most `limit` characters, the last of which marks a cut.
pub fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(limit.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// Cuts `text` to about `limit` bytes by leaving out its middle. The end is kept because an error's cause often
/// comes last.
pub fn cut_middle(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit * 2 / 3);
    let gap = say!("bytes-left-out", count = tail - head);
    format!("{}\n{gap}\n{}", &text[..head], &text[tail..])
}

/// `text` with one space in place of each run of white space or control codes.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).join(" ")
}

/// Makes `text` safe for a log or a terminal: it can no longer hold a workflow command or a control code.
pub fn inert(text: &str) -> String {
    text.replace("\r\n", "\n")
        .split(['\n', '\r'])
        .map(inert_line)
        .join("\n")
}

fn inert_line(line: &str) -> String {
    let line: String = line
        .chars()
        .filter(|c| *c == '\t' || !c.is_control())
        .collect();
    // The Actions runner obeys `##[command]` anywhere in a line, and `::command::` at its start.
    let line = line.replace("##[", "## [");
    if line.trim_start().starts_with("::") {
        line.replacen("::", ": :", 1)
    } else {
        line
    }
}

/// One line of GitHub Markdown that shows `text` as typed and mentions nobody. Safe in a table cell.
pub fn markdown(text: &str) -> String {
    escape_markdown(&one_line(text))
}

/// Like `markdown`, but what stands between backticks is still shown as code. It is not safe in a table cell.
pub fn prose(sentence: &str) -> String {
    let line = one_line(sentence);
    let mut shown = String::new();
    let mut done = 0;
    for span in CODE_SPAN
        .captures_iter(&line)
        .filter_map(|found| found.get(1))
    {
        let before = &line[done..span.start() - 1];
        shown += &escape_markdown(before);
        // GitHub would take the first backtick for part of a bare URL before it, and read the span's text as Markdown.
        if ends_in_url(before) {
            shown.push(' ');
        }
        shown += &format!("`{}`", span.as_str());
        done = span.end() + 1;
    }
    shown + &escape_markdown(&line[done..])
}

fn ends_in_url(text: &str) -> bool {
    let last_word = text.rsplit(' ').next().unwrap_or_default().to_lowercase();
    last_word.contains("://") || last_word.contains("www.")
}

fn escape_markdown(line: &str) -> String {
    let mut escaped = String::new();
    let mut characters = line.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = characters.next() {
        let before_word = characters.peek().is_some_and(|next| next.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub finds mentions after it has removed backslashes, so a word joiner has to break them.
            '@' | '#' if before_word => escaped.extend([character, '\u{2060}']),
            // An underscore inside a word starts no emphasis.
            '_' if before_word && previous.is_alphanumeric() => escaped.push('_'),
            // These start a list or underline a heading, but only at the start of a line.
            '-' | '+' | '=' if escaped.is_empty() => escaped.extend(['\\', character]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
        previous = character;
    }
    escaped
}

/// An inline code span that `text` cannot close.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code block that `text` cannot close.
pub fn fence(text: &str) -> String {
    let text = inert(text);
    let ticks = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    format!("{ticks}text\n{}\n{ticks}", text.trim_end())
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `a, b, c`, with the comma that the language has for lists.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().join(&say!("list-separator"))
}

/// `a; b`, for statements that have no full stop of their own.
pub fn clauses(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().join(&say!("clause-separator"))
}

/// `text` in the language's quotation marks.
pub fn quoted(text: &str) -> String {
    say!("quoted", text = text)
}

/// Joins whole sentences. A full-width stop has its own gap, so no space follows it.
pub fn sentences(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut joined = String::new();
    for sentence in items {
        let has_gap = joined.is_empty() || joined.ends_with(['。', '！', '？']);
        if !has_gap {
            joined.push(' ');
        }
        joined += sentence.as_ref();
    }
    joined
}

/// Ends `text` with the language's full stop, unless it has one.
pub fn full_stop(text: &str) -> String {
    if text.ends_with(['.', '。']) {
        return text.to_owned();
    }
    say!("full-stop", text = text)
}

/// A number with its noun, such as `1 run` or `2 runs`. It is for text that is always English.
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(0) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// A length of time in its two largest units, such as `2 d 7 h` or `45 s`.
pub fn span(length: Duration) -> String {
    let seconds = length.as_secs_f64().round() as u64;
    let units = [
        (seconds / 86_400, "days"),
        (seconds / 3600 % 24, "hours"),
        (seconds / 60 % 60, "minutes"),
        (seconds % 60, "seconds"),
    ];
    let shown = units
        .iter()
        .skip_while(|(amount, _)| *amount == 0)
        .take(2)
        .filter(|(amount, _)| *amount > 0);
    let parts: Vec<String> = shown
        .map(|(amount, unit)| say!("span-amount", amount = *amount, unit = *unit))
        .collect();
    match parts.as_slice() {
        [] => say!(
            "span-amount",
            amount = length.subsec_millis(),
            unit = "milliseconds"
        ),
        [only] => only.clone(),
        [larger, smaller, ..] => say!(
            "span-of-two",
            larger = larger.as_str(),
            smaller = smaller.as_str()
        ),
    }
}

pub fn rfc3339(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The time in UTC, in Pacific time (at whose midnight Gemini's daily quota resets) and in the reader's zone.
pub fn moment(at: DateTime<Utc>, zone: Tz) -> String {
    let local = |zone: Tz| {
        let there = at.with_timezone(&zone);
        let weekday = there.format("%a").to_string();
        let time = there.format("%H:%M %Z").to_string();
        say!("moment-in-zone", weekday = weekday, time = time)
    };
    let mut others = vec![local(Los_Angeles)];
    if ![Tz::UTC, Tz::Etc__UTC, Los_Angeles].contains(&zone) {
        others.push(local(zone));
    }
    let utc = at.format("%Y-%m-%d %H:%M UTC").to_string();
    say!("moment", utc = utc, others = listed(others))
}

/// The name that a value of a plain enum has in JSON.
pub fn name_of(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// A short, stable name for `text` that does not give it away.
pub fn short_hash(text: &str) -> String {
    // The prefix keeps the name from matching a published table of plain SHA-256 hashes.
    let hash = Sha256::new()
        .chain_update("quota-guard\0")
        .chain_update(text)
        .finalize();
    hex::encode(&hash[..8])
}

/// Percent-encodes `text` for use as one segment of a URL's path, or as one value in its query.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::Language;

    #[test]
    fn times_are_written_as_each_language_writes_them() {
        let at = "2026-07-14T19:00:00Z".parse().unwrap();
        let written = |language: Language| {
            language.during(|| {
                let lengths = [198_000_000, 45_000, 20].map(Duration::from_millis);
                [listed(lengths.map(span)), moment(at, Tz::Asia__Tokyo)]
            })
        };
        assert_eq!(
            written(Language::En),
            [
                "2 d 7 h, 45 s, 20 ms",
                "2026-07-14 19:00 UTC (Tue 12:00 PDT, Wed 04:00 JST)"
            ]
        );
        assert_eq!(
            written(Language::Ja),
            [
                "2日7時間、45秒、20ミリ秒",
                "2026-07-14 19:00 UTC（火曜 12:00 PDT、水曜 04:00 JST）"
            ]
        );
        assert_eq!(
            written(Language::Zh),
            [
                "2 天 7 小时、45 秒、20 毫秒",
                "2026-07-14 19:00 UTC（周二 12:00 PDT、周三 04:00 JST）"
            ]
        );
    }

    #[test]
    fn code_stays_code_in_a_script_without_spaces() {
        assert_eq!(prose("设置：`a_b`、`*`。"), "设置：`a_b`、`*`。");
        assert_eq!(
            prose("https://example.com/a。`@someone`"),
            "https://example.com/a。 `@someone`"
        );
    }
}
