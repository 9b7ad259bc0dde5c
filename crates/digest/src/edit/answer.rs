//! Reads the model's answer to a batch of stories, and keeps only what can be trusted.
//!
//! A question is one story as it was put to the model, and a note is what the model said of it. The answer should be
//! one JSON object a line, each with the `id` of a question (`prompt` has the format). Models wrap the objects in
//! prose, bend the syntax and mix ids up, and a feed's text can tell a model to add links.

use std::collections::HashMap;

use serde_json::{Deserializer, Value};

use guard_base::pattern::Pattern;

use super::prompt::Prompt;
use crate::read::plain::tidy;
use crate::settings::config::Config;
use crate::story::terms::letters;
use crate::story::{Note, Story};

const SUMMARY_LIMIT: usize = 600;
/// The length to which a title, or the reason why a story matters, is cut.
const LINE_LIMIT: usize = 300;
/// This bounds the work on a runaway answer: a longer object is not read as YAML, and a longer text is cut first.
const LONGEST_OBJECT: usize = 8000;

/// A bare address, up to the next space or character outside ASCII.
static LINK: Pattern = Pattern::new(r"(?:[a-z]+://|\bwww\.|\bmailto:)[!-~]+");
/// `[text](address)`, with the text as group 1.
static MARKDOWN_LINK: Pattern = Pattern::new(r"\[([^\[\]]*)\]\((?:[a-z]+://|www\.)[^()\s]*\)");

pub struct Notes {
    /// One note for each question. It is empty where the answer has nothing that can be trusted.
    pub each: Vec<Note>,
    /// Whether a summary or a reason was dropped for being in another language.
    pub has_wrong_language: bool,
}

/// `questions` were made from `stories`, and are in the same order.
pub fn read(answer: &str, questions: &[Prompt], stories: &[&Story], config: &Config) -> Notes {
    // A reasoning model may draft objects while it thinks.
    let answer = answer.rsplit("</think>").next().unwrap_or(answer);
    let mut objects_by_id: HashMap<String, Vec<Value>> = HashMap::new();
    for object in objects(answer) {
        objects_by_id
            .entry(field(&object, "id").to_lowercase())
            .or_default()
            .push(object);
    }
    let mut each = Vec::new();
    let mut has_wrong_language = false;
    for (question, story) in questions.iter().zip(stories) {
        let Some(object) = trusted_object(&objects_by_id, question, questions) else {
            each.push(Note::default());
            continue;
        };
        let mut note = note(object, config);
        for text in [&mut note.summary, &mut note.why] {
            if text
                .as_ref()
                .is_some_and(|text| config.language.rejects(text))
            {
                *text = None;
                has_wrong_language = true;
            }
        }
        let is_no_translation = |title: &String| {
            letters(title) == letters(&question.title) || config.language.rejects(title)
        };
        if note.title.as_ref().is_some_and(is_no_translation) {
            note.title = None;
        }
        // In `same`, the model names another story of the batch that reports the same event.
        let same = questions
            .iter()
            .position(|other| other.id == field(object, "same") && other.id != question.id);
        note.same = same.map(|index| stories[index].id());
        // In `repeats`, it names an earlier story. Only one that was shown with this very question counts.
        let repeated = question
            .earlier
            .iter()
            .position(|earlier| earlier.id == field(object, "repeats"));
        note.repeats = repeated.map(|position| story.proposals[position].index);
        each.push(note);
    }
    Notes {
        each,
        has_wrong_language,
    }
}

/// The object that answers `question`, unless there is doubt which one does.
fn trusted_object<'a>(
    objects_by_id: &'a HashMap<String, Vec<Value>>,
    question: &Prompt,
    questions: &[Prompt],
) -> Option<&'a Value> {
    let (object, repeats) = objects_by_id.get(&question.id)?.split_first()?;
    let id_is_shared = questions
        .iter()
        .filter(|other| other.id == question.id)
        .count()
        > 1;
    let answers_differ = repeats.iter().any(|repeat| repeat != object);
    if id_is_shared || answers_differ || is_about_another(object, question, questions) {
        return None;
    }
    Some(object)
}

/// Finds every whole object with an `id`, in whatever prose, fence, list or wrapper.
fn objects(answer: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut rest = answer;
    while let Some(start) = rest.find('{') {
        let text = &rest[start..];
        match strict(text).or_else(|| sloppy(text)) {
            Some((object, length)) if object.get("id").is_some() => {
                found.push(object);
                rest = &text[length..];
            }
            // This may be a wrapper, so the search goes on inside it.
            _ => rest = &text[1..],
        }
    }
    found
}

/// The JSON object that `text` starts with, and its length in bytes.
fn strict(text: &str) -> Option<(Value, usize)> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// Like `strict`, but reads the object as YAML. That accepts what models often write for JSON: a last comma, single
/// quotes, bare keys, and a line break in a text.
fn sloppy(text: &str) -> Option<(Value, usize)> {
    // Only an object with no other inside it is read, so it ends at the next brace.
    let inner_length = text[1..].find(['{', '}'])?;
    if inner_length >= LONGEST_OBJECT {
        return None;
    }
    let length = inner_length + "{}".len();
    let object: Value = serde_yaml::from_str(&text[..length]).ok()?;
    // A comma in a text without quotes would cut it short, and leave the rest as a key with no value.
    let may_be_empty = |key: &str| matches!(key, "same" | "repeats" | "title");
    let is_cut_short = object
        .as_object()?
        .iter()
        .any(|(key, value)| value.is_null() && !may_be_empty(key));
    if is_cut_short {
        None
    } else {
        Some((object, length))
    }
}

fn field<'a>(object: &'a Value, key: &str) -> &'a str {
    object
        .get(key)
        .and_then(Value::as_str)
        .unwrap_or_default()
        .trim()
}

/// Whether the model copied the wrong id. It is asked to quote the first words of the title in `starts`, and here they
/// are not in this question's title but begin another's.
fn is_about_another(object: &Value, question: &Prompt, questions: &[Prompt]) -> bool {
    let start = letters(field(object, "starts"));
    !letters(&question.title).contains(&start)
        && questions
            .iter()
            .any(|other| letters(&other.title).starts_with(&start))
}

fn note(object: &Value, config: &Config) -> Note {
    Note {
        title: prose(field(object, "title"), LINE_LIMIT),
        summary: prose(field(object, "summary"), SUMMARY_LIMIT),
        why: prose(field(object, "why"), LINE_LIMIT),
        category: category(field(object, "category"), &config.categories).cloned(),
        score: score(object),
        pick: object
            .get("pick")
            .is_some_and(|pick| *pick == true || pick == "true"),
        same: None,
        repeats: None,
    }
}

/// The text as one line with no links, or `None` if no word is left. The digest shows only links that come from the
/// feeds.
fn prose(text: &str, limit: usize) -> Option<String> {
    if text.is_empty() {
        return None;
    }
    // It is tidied first, since an invisible character could split an address and hide it from the patterns.
    let text = MARKDOWN_LINK.replace(&tidy(text, LONGEST_OBJECT), "$1");
    let text = tidy(&LINK.replace(&text, ""), limit);
    if text.chars().any(char::is_alphanumeric) {
        Some(text)
    } else {
        None
    }
}

/// The category that the model named, exactly or else apart from punctuation.
fn category<'a>(named: &str, categories: &'a [String]) -> Option<&'a String> {
    if let Some(exact) = categories
        .iter()
        .find(|name| name.eq_ignore_ascii_case(named))
    {
        return Some(exact);
    }
    let named = letters(named);
    if named.is_empty() {
        return None;
    }
    categories.iter().find(|name| letters(name) == named)
}

/// Reads a score from 0 to 10, written as `7`, `"7"` or `"7/10"`.
fn score(object: &Value) -> Option<u8> {
    let score = match object["score"].as_f64() {
        Some(number) => number,
        None => field(object, "score")
            .split('/')
            .next()?
            .trim()
            .parse()
            .ok()?,
    };
    if (0.0..=10.0).contains(&score) {
        Some(score.round() as u8)
    } else {
        None
    }
}
