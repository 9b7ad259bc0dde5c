//! Finds where a provider's error speaks of one of the request's settings. The names come from the request itself, so a
//! setting that is new to the guard is found like any other.

use serde_json::Value;

use guard_base::pattern::Pattern;

/// Captures what sets a word apart as a name (a quotation mark, or a label such as `param:`), then the word, and then
/// the end of a JSON key if the word is one.
static WORD: Pattern =
    Pattern::new(r#"([`'"]|(?:param|parameter|argument|field|supplied): )?(\w+)(\\*["']:)?"#);
/// Captures each part of a name in camel case or snake case.
static PART: Pattern = Pattern::new(r"(?-i)([A-Z]?[a-z]+)");
/// A shorter part of a name, such as `top` or `type`, says too little to stand for the whole.
const SHORTEST_PART: usize = 6;
/// Longer parts that errors use of any setting.
const VAGUE_PARTS: [&str; 9] = [
    "config", "options", "tokens", "enable", "include", "output", "prompt", "stream", "request",
];

/// How an error speaks of a setting, from the surest way to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// As code: in quotation marks, or with an underscore or an inner capital.
    Code,
    /// As ordinary words, as in "Temperature is not supported".
    Words,
    /// By a part of its name, as "thinking" stands for `thinkingConfig`.
    Part,
}

/// Mentions sort by how sure they are, and then by their place in the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub naming: Naming,
    /// The number of words before it.
    pub position: usize,
}

/// An error's message, cut into words.
pub struct Words(Vec<Word>);

struct Word {
    /// In lower case, and without underscores.
    text: String,
    is_code: bool,
}

impl Words {
    pub fn of(message: &str) -> Self {
        let mut words = Vec::new();
        let mut follows_key = false;
        for [mark, word, key_end] in WORD.all(message) {
            // Some errors repeat the whole request, and the quotation marks of its JSON are no complaint.
            let is_key = !key_end.is_empty();
            let is_marked = !mark.is_empty() && !follows_key;
            words.push(Word {
                text: normalize(word),
                is_code: !is_key && (is_marked || is_identifier(word)),
            });
            follows_key = is_key;
        }
        Self(words)
    }

    /// The surest mention of the setting `name`, or of an identifier inside its `value`.
    pub fn mention(&self, name: &str, value: &Value) -> Option<Mention> {
        let mut names = vec![name];
        collect_identifiers(value, &mut names);
        let whole = names.iter().filter_map(|name| self.of_name(name)).min();
        whole.or_else(|| names.iter().filter_map(|name| self.of_part(name)).min())
    }

    pub fn has_code(&self, name: &str) -> bool {
        self.of_name(name)
            .is_some_and(|mention| mention.naming == Naming::Code)
    }

    /// The position of the first word that starts with one of `starts`, which are in lower case.
    pub fn first_of(&self, starts: &[&str]) -> Option<usize> {
        self.0
            .iter()
            .position(|word| starts.iter().any(|start| word.text.starts_with(start)))
    }

    /// The name may be split in two, as in `top-k`.
    fn of_name(&self, name: &str) -> Option<Mention> {
        let name = normalize(name);
        let mentions = self.0.iter().enumerate().filter_map(|(position, word)| {
            let rest = name.strip_prefix(&word.text)?;
            let next = self.0.get(position + 1);
            let naming = if rest.is_empty() && word.is_code {
                Naming::Code
            } else if rest.is_empty() || next?.text == rest {
                Naming::Words
            } else {
                return None;
            };
            Some(Mention { naming, position })
        });
        mentions.min()
    }

    fn of_part(&self, name: &str) -> Option<Mention> {
        let mut parts: Vec<String> = PART.all(name).map(|[part]| normalize(part)).collect();
        parts.retain(|part| part.len() >= SHORTEST_PART && !VAGUE_PARTS.contains(&part.as_str()));
        // Google's errors say "thinking" of what OpenAI's requests call reasoning.
        if parts.iter().any(|part| part == "reasoning") {
            parts.push("thinking".to_owned());
        }
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        Some(Mention {
            naming: Naming::Part,
            position: self.first_of(&parts)?,
        })
    }
}

/// Adds the keys and strings inside `value` that cannot be ordinary words, such as `budget_tokens`.
fn collect_identifiers<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if is_identifier(text) => found.push(text),
        Value::Array(list) => {
            for inner in list {
                collect_identifiers(inner, found);
            }
        }
        Value::Object(members) => {
            for (key, inner) in members {
                if is_identifier(key) {
                    found.push(key);
                }
                collect_identifiers(inner, found);
            }
        }
        _ => {}
    }
}

/// Whether `word` is in snake case or camel case.
pub fn is_identifier(word: &str) -> bool {
    let is_one_word = word
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_camel_case = word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.contains(|letter: char| letter.is_ascii_uppercase());
    is_one_word && (word.contains('_') || is_camel_case)
}

pub fn normalize(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}
