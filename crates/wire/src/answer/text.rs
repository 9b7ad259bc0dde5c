//! What a model wrote: whether it is JSON, and which part of it is the answer.

use std::ops::Range;

use serde::de::IgnoredAny;

use guard_base::pattern::Pattern;

const THOUGHT_TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thought>", "</thought>")];
/// Some chat templates put the opening tag in the prompt, so that only this shows.
const BARE_END_OF_THOUGHT: &str = "\n</think>\n";

/// A lone `[1]` is a footnote.
static JSON_START: Pattern = Pattern::new(
    r#"\{\s*(?:["'}]|\w+\s*:|$)|\[\s*(?:[\[\]{"']|-?[\d.]+\s*(?:,|$)|true\b|false\b|null\b|$)"#,
);

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Json {
    Whole,
    /// Whole, among other text.
    Wrapped,
    /// With slips that a lenient reader may take.
    Loose,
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
        // The request may have written the opening itself.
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

/// `None` while the text is too short to tell.
pub fn opens_thought(start: &str) -> Option<bool> {
    let start = start.trim_start();
    let is_open = THOUGHT_TAGS.iter().any(|(open, _)| start.starts_with(open));
    (is_open || !THOUGHT_TAGS.iter().any(|(open, _)| open.starts_with(start))).then_some(is_open)
}

/// The text less the reasoning that leads it, and, if JSON is wanted, less the fence around that.
pub fn answer(text: &str, wants_json: bool) -> Range<usize> {
    let start = end_of_thought(text).map_or(0, |end| text.len() - text[end..].trim_start().len());
    let fenced = (wants_json && json(&text[start..]) != Json::Whole)
        .then(|| fenced_json(&text[start..]))
        .flatten();
    fenced.map_or(start..text.len(), |inner| {
        start + inner.start..start + inner.end
    })
}

fn end_of_thought(text: &str) -> Option<usize> {
    match THOUGHT_TAGS
        .iter()
        .find(|(open, _)| text.trim_start().starts_with(open))
    {
        Some((_, close)) => Some(text.find(close).map_or(text.len(), |at| at + close.len())),
        None => {
            let is_quoted =
                |before: &str| before.contains("<think>") || before.matches("```").count() % 2 == 1;
            let at = text
                .find(BARE_END_OF_THOUGHT)
                .filter(|at| !is_quoted(&text[..*at]))?;
            Some(at + BARE_END_OF_THOUGHT.len())
        }
    }
}

/// The parser finds its end, since a string in it may hold a fence too.
fn fenced_json(text: &str) -> Option<Range<usize>> {
    let after_mark = text[text.find("```")?..].trim_start_matches('`');
    let inside = after_mark
        .trim_start_matches(char::is_alphanumeric)
        .trim_start();
    let mut values = serde_json::Deserializer::from_str(inside).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (start, rest) = (
        text.len() - inside.len(),
        inside[values.byte_offset()..].trim_start(),
    );
    (rest.is_empty() || rest.starts_with("```")).then(|| start..start + values.byte_offset())
}
