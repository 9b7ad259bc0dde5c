//! Reads the model's answer, and keeps only what can be trusted.

use std::collections::HashMap;

use serde_json::{Deserializer, Value};

use guard_base::pattern::Pattern;

use super::prompt::Prompt;
use crate::read::plain::tidy;
use crate::settings::config::Config;
use crate::settings::keys::letters;
use crate::story::{Note, Story};

const SUMMARY_LIMIT: usize = 600;
const LINE_LIMIT: usize = 300;
const LONGEST_OBJECT: usize = 8000;

static LINK: Pattern = Pattern::new(r"(?:[a-z]+://|\bwww\.|\bmailto:)[!-~]+");
static MARKDOWN_LINK: Pattern = Pattern::new(r"\[([^\[\]]*)\]\((?:[a-z]+://|www\.)[^()\s]*\)");

pub struct Notes {
    /// One for each question, empty where the answer has nothing that can be trusted.
    pub each: Vec<Note>,
    pub has_wrong_language: bool,
}

/// `questions` were made from `stories`.
pub fn read(answer: &str, questions: &[Prompt], stories: &[&Story], config: &Config) -> Notes {
    let answer = answer.rsplit("</think>").next().unwrap_or(answer);
    let mut by_id: HashMap<String, Vec<Value>> = HashMap::new();
    for object in objects(answer) {
        by_id
            .entry(field(&object, "id").to_lowercase())
            .or_default()
            .push(object);
    }
    let mut has_wrong_language = false;
    let mut note = |question: &Prompt| {
        let (object, repeats) = by_id.get(&question.id)?.split_first()?;
        let is_ambiguous = questions
            .iter()
            .filter(|other| other.id == question.id)
            .count()
            > 1;
        let is_trusted = !is_ambiguous && repeats.iter().all(|repeat| repeat == object);
        let mut note = (is_trusted && !is_about_another(object, question, questions))
            .then(|| note(object, config))?;
        for text in [&mut note.summary, &mut note.why] {
            has_wrong_language |= text.take_if(|text| config.language.rejects(text)).is_some();
        }
        note.title.take_if(|title| {
            letters(title) == letters(&question.title) || config.language.rejects(title)
        });
        let same = questions
            .iter()
            .position(|other| other.id == field(object, "same") && other.id != question.id);
        Some(Note {
            same: same.map(|at| stories[at].id()),
            ..note
        })
    };
    let each = questions
        .iter()
        .map(|question| note(question).unwrap_or_default())
        .collect();
    Notes {
        each,
        has_wrong_language,
    }
}

/// Every whole object with an `id`, in whatever prose, fence, list or wrapper.
fn objects(answer: &str) -> Vec<Value> {
    let (mut found, mut rest) = (Vec::new(), answer);
    while let Some(start) = rest.find('{') {
        let text = &rest[start..];
        let object = strict(text)
            .or_else(|| sloppy(text))
            .filter(|(object, _)| object.get("id").is_some());
        rest = &text[object.as_ref().map_or(1, |(_, length)| *length)..];
        found.extend(object.map(|(object, _)| object));
    }
    found
}

/// The object that `text` starts with, and its length.
fn strict(text: &str) -> Option<(Value, usize)> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// YAML takes what models often write for JSON: a last comma, single quotes, bare keys, a line break in a text.
fn sloppy(text: &str) -> Option<(Value, usize)> {
    let length = text[1..]
        .find(['{', '}'])
        .filter(|end| *end < LONGEST_OBJECT)?
        + 2;
    let object: Value = serde_yaml::from_str(&text[..length]).ok()?;
    // A comma in a text without quotes would cut it short, and leave the rest as a key with no value.
    let is_whole = object
        .as_object()?
        .iter()
        .all(|(key, value)| !value.is_null() || ["same", "title"].contains(&&**key));
    is_whole.then_some((object, length))
}

fn field<'a>(object: &'a Value, key: &str) -> &'a str {
    object
        .get(key)
        .and_then(Value::as_str)
        .unwrap_or_default()
        .trim()
}

fn is_about_another(object: &Value, question: &Prompt, questions: &[Prompt]) -> bool {
    let start = letters(field(object, "starts"));
    !letters(&question.title).contains(&start)
        && questions
            .iter()
            .any(|it| letters(&it.title).starts_with(&start))
}

fn note(object: &Value, config: &Config) -> Note {
    let prose = |key, limit| {
        let text = Some(field(object, key)).filter(|text| !text.is_empty())?;
        // Tidied first, since an unseen character could split an address.
        let text = MARKDOWN_LINK.replace(&tidy(text, LONGEST_OBJECT), "$1");
        Some(tidy(&LINK.replace(&text, ""), limit))
            .filter(|text| text.chars().any(char::is_alphanumeric))
    };
    let (named, categories) = (field(object, "category"), &config.categories);
    let loosely = || {
        categories
            .iter()
            .find(|name| !letters(name).is_empty() && letters(name) == letters(named))
    };
    let score = object["score"].as_f64().or_else(|| {
        field(object, "score")
            .split('/')
            .next()?
            .trim()
            .parse()
            .ok()
    });
    Note {
        title: prose("title", LINE_LIMIT),
        summary: prose("summary", SUMMARY_LIMIT),
        why: prose("why", LINE_LIMIT),
        category: categories
            .iter()
            .find(|name| name.eq_ignore_ascii_case(named))
            .or_else(loosely)
            .cloned(),
        score: score
            .filter(|score| (0.0..=10.0).contains(score))
            .map(|score| score.round() as u8),
        pick: object
            .get("pick")
            .is_some_and(|pick| *pick == true || pick == "true"),
        same: None,
    }
}
