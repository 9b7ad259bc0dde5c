//! Text for people to read. It makes text from outside, such as a provider's error, safe to show in a log or in
//! Markdown, and it words times and amounts the same way everywhere. It also hashes and encodes text for names and URLs.

use std::{sync::LazyLock, time::Duration};

use chrono::{DateTime, SecondsFormat, Utc};
use chrono_tz::America::Los_Angeles;
use chrono_tz::Tz;
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// A code span in backticks. It must begin a word. If it followed a bare URL with no space, GitHub could take the first
/// backtick for part of that link, and then read the span's text as Markdown.
static CODE_SPAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^| \(?)`([^`]+)`").expect("a constant pattern"));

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
    format!(
        "{}\n[… {} bytes left out …]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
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
        shown += &escape_markdown(&line[done..span.start() - 1]);
        shown += &format!("`{}`", span.as_str());
        done = span.end() + 1;
    }
    shown + &escape_markdown(&line[done..])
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

/// A number with its noun, such as `1 run` or `2 runs`.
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
        (seconds / 86_400, "d"),
        (seconds / 3600 % 24, "h"),
        (seconds / 60 % 60, "min"),
        (seconds % 60, "s"),
    ];
    let shown = units
        .iter()
        .skip_while(|(amount, _)| *amount == 0)
        .take(2)
        .filter(|(amount, _)| *amount > 0);
    let parts: Vec<String> = shown
        .map(|(amount, unit)| format!("{amount} {unit}"))
        .collect();
    if parts.is_empty() {
        format!("{} ms", length.as_millis())
    } else {
        parts.join(" ")
    }
}

pub fn rfc3339(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The time in UTC, in Pacific time (at whose midnight Gemini's daily quota resets) and in the reader's zone.
pub fn moment(at: DateTime<Utc>, zone: Tz) -> String {
    let local = |zone: Tz| at.with_timezone(&zone).format("%a %H:%M %Z").to_string();
    let mut others = vec![local(Los_Angeles)];
    if ![Tz::UTC, Tz::Etc__UTC, Los_Angeles].contains(&zone) {
        others.push(local(zone));
    }
    format!(
        "{} ({})",
        at.format("%Y-%m-%d %H:%M UTC"),
        others.join(", ")
    )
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
    hex(&hash[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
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
