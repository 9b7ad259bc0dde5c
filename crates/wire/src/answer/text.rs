//! Looks at the text that a model wrote: whether it is JSON, and which part of it is the answer. Some models put their
//! reasoning (a "thought") in tags before the answer, or a Markdown code fence around their JSON.

use std::ops::Range;

use serde::de::IgnoredAny;

use guard_base::pattern::Pattern;

const THOUGHT_TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thought>", "</thought>")];
/// The end of reasoning that has no opening tag. Some chat templates put `<think>` in the prompt, so the reply holds
/// only the closing tag.
const BARE_END_OF_THOUGHT: &str = "\n</think>\n";

/// The start of a JSON object or array inside other text. A lone `[1]` does not match, as it is a footnote.
static JSON_START: Pattern = Pattern::new(
    r#"\{\s*(?:["'}]|\w+\s*:|$)|\[\s*(?:[\[\]{"']|-?[\d.]+\s*(?:,|$)|true\b|false\b|null\b|$)"#,
);

/// How near a text is to being JSON, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Json {
    Whole,
    /// Valid JSON, with other text or a code fence around it.
    Wrapped,
    /// Like JSON, but with mistakes that a lenient parser may accept, such as single quotes.
    Loose,
    /// JSON that stops before its end.
    Cut,
    Absent,
}

pub fn json(text: &str) -> Json {
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => return Json::Whole,
        Err(error) if error.is_eof() && !text.trim().is_empty() => return Json::Cut,
        Err(_) if fenced_json(text).is_some() => return Json::Wrapped,
        Err(_) => {}
    }
    let Some(start) = JSON_START.position(text) else {
        // The request may have begun the answer with `{` itself, so that the text holds only the rest of an object.
        return if text.contains("\":") {
            Json::Loose
        } else {
            Json::Absent
        };
    };
    match serde_json::Deserializer::from_str(&text[start..])
        .into_iter::<IgnoredAny>()
        .next()
    {
        Some(Ok(_)) => Json::Wrapped,
        Some(Err(error)) if error.is_eof() => Json::Cut,
        _ => Json::Loose,
    }
}

/// Whether a text that begins with `start` opens with reasoning. `None` while it is too short to tell.
pub fn opens_thought(start: &str) -> Option<bool> {
    let start = start.trim_start();
    let is_open = THOUGHT_TAGS.iter().any(|(open, _)| start.starts_with(open));
    let may_yet_open = THOUGHT_TAGS.iter().any(|(open, _)| open.starts_with(start));
    if !is_open && may_yet_open {
        return None;
    }
    Some(is_open)
}

/// The range of the answer in `text`: after any leading reasoning, before any of the `stop` sequences and, if JSON is
/// wanted, inside the fence around it.
pub fn answer(text: &str, wants_json: bool, stop: &[String]) -> Range<usize> {
    let start = start_of_answer(text);
    let end = stop_in(text, stop).unwrap_or(text.len());
    let rest = &text[start..end];
    if wants_json
        && json(rest) != Json::Whole
        && let Some(inner) = fenced_json(rest)
    {
        return start + inner.start..start + inner.end;
    }
    start..end
}

/// The position of the first of the `stop` sequences that comes after any leading reasoning.
pub fn stop_in(text: &str, stop: &[String]) -> Option<usize> {
    let start = start_of_answer(text);
    let found = stop
        .iter()
        .filter_map(|sequence| text[start..].find(sequence));
    Some(start + found.min()?)
}

fn start_of_answer(text: &str) -> usize {
    end_of_thought(text).map_or(0, |end| text.len() - text[end..].trim_start().len())
}

/// The position after the reasoning that `text` starts with, if it has any.
fn end_of_thought(text: &str) -> Option<usize> {
    for (open, close) in THOUGHT_TAGS {
        if text.trim_start().starts_with(open) {
            return Some(text.find(close).map_or(text.len(), |at| at + close.len()));
        }
    }
    let at = text.find(BARE_END_OF_THOUGHT)?;
    let before = &text[..at];
    // After an opening tag in mid-text, or inside a code fence, the tag is only being talked about.
    let is_quoted = before.contains("<think>") || before.matches("```").count() % 2 == 1;
    if is_quoted {
        return None;
    }
    Some(at + BARE_END_OF_THOUGHT.len())
}

/// The range of the JSON value in the first code fence. A parser finds its end, since a string in it may hold a fence
/// too.
fn fenced_json(text: &str) -> Option<Range<usize>> {
    let after_mark = text[text.find("```")?..].trim_start_matches('`');
    let inside = after_mark
        .trim_start_matches(char::is_alphanumeric)
        .trim_start();
    let mut values = serde_json::Deserializer::from_str(inside).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let start = text.len() - inside.len();
    let rest = inside[values.byte_offset()..].trim_start();
    let fills_fence = rest.is_empty() || rest.starts_with("```");
    if !fills_fence {
        return None;
    }
    Some(start..start + values.byte_offset())
}
