//! Works out one of GitHub's expressions as far as the known values allow.

use std::iter::Peekable;
use std::vec::IntoIter;

use guard_base::pattern::Pattern;

static TOKEN: Pattern =
    Pattern::new(r"('(?:[^']|'')*'|[\w.*-]+(?:\[[^\]]*\][\w.*-]*)*|&&|\|\||[=!<>]=|[!-~])");
static STATUS_FUNCTION: Pattern = Pattern::new(r"\b(?:always|failure|cancelled|success)\s*\(");
const DEPTH_LIMIT: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub enum Known {
    Switch(bool),
    /// In lower case, since comparisons ignore it. Null is the empty text.
    Text(String),
}

impl Known {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_lowercase())
    }

    /// As an output holds it.
    pub fn written(self) -> Self {
        match self {
            Self::Switch(switch) => Self::Text(switch.to_string()),
            text => text,
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Switch(switch) => *switch,
            Self::Text(text) => !text.is_empty(),
        }
    }
}

/// Without its `${{ }}`. `None` where text and expressions are mixed.
pub fn bare(written: &str) -> Option<&str> {
    let text = written.trim();
    let inner = text
        .strip_prefix("${{")
        .and_then(|rest| rest.strip_suffix("}}"))
        .unwrap_or(text);
    (!inner.contains("${{")).then(|| inner.trim())
}

/// Such a condition is tested even after a failure, or after a job that was skipped.
pub fn has_status_function(condition: &str) -> bool {
    STATUS_FUNCTION.is_in(condition)
}

/// In a run where nothing fails. `values` gives those of names such as `steps.a.outcome`, in lower case.
pub fn evaluate(written: &str, values: &dyn Fn(&str) -> Option<Known>) -> Option<Known> {
    let tokens: Vec<&str> = TOKEN.all(bare(written)?).map(|[token]| token).collect();
    let mut reader = ExpressionReader {
        tokens: tokens.into_iter().peekable(),
        values,
        depth: 0,
    };
    reader
        .either()
        .filter(|_| reader.tokens.peek().is_none() && reader.depth == 0)
}

struct ExpressionReader<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    values: &'a dyn Fn(&str) -> Option<Known>,
    depth: usize,
}

impl ExpressionReader<'_> {
    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn either(&mut self) -> Option<Known> {
        self.chain("||", true, |reader| {
            reader.chain("&&", false, Self::comparison)
        })
    }

    /// The first operand whose truth is `decisive`, else the last.
    fn chain(
        &mut self,
        operator: &str,
        decisive: bool,
        operand: fn(&mut Self) -> Option<Known>,
    ) -> Option<Known> {
        let mut result = operand(self);
        while self.takes(operator) {
            let next = operand(self);
            result = match result {
                Some(known) if known.is_true() == decisive => Some(known),
                Some(_) => next,
                None => next
                    .filter(|known| known.is_true() == decisive)
                    .map(|_| Known::Switch(decisive)),
            };
        }
        result
    }

    fn comparison(&mut self) -> Option<Known> {
        let mut result = self.negation();
        while let Some(operator) = self
            .tokens
            .next_if(|token| ["==", "!=", "<", ">", "<=", ">="].contains(token))
        {
            let is_equal = match (result, self.negation()) {
                (Some(Known::Text(left)), Some(Known::Text(right))) => Some(left == right),
                _ => None,
            };
            result = is_equal
                .filter(|_| ["==", "!="].contains(&operator))
                .map(|it| Known::Switch(it == (operator == "==")));
        }
        result
    }

    fn negation(&mut self) -> Option<Known> {
        let count = std::iter::from_fn(|| self.tokens.next_if_eq(&"!")).count();
        let known = self.operand()?;
        Some(if count == 0 {
            known
        } else {
            Known::Switch(known.is_true() == count.is_multiple_of(2))
        })
    }

    fn operand(&mut self) -> Option<Known> {
        let token = self.tokens.next()?.to_lowercase();
        if token == "(" {
            return self.arguments().pop()?;
        }
        if let Some(text) = token
            .strip_prefix('\'')
            .and_then(|rest| rest.strip_suffix('\''))
        {
            return Some(Known::Text(text.replace("''", "'")));
        }
        if self.takes("(") {
            return call(&token, &self.arguments());
        }
        token
            .parse()
            .ok()
            .map(Known::Switch)
            .or_else(|| (self.values)(&token.replace("['", ".").replace("']", "")))
    }

    /// Up to the closing bracket. Without one `depth` stays raised, and the whole is unknown.
    fn arguments(&mut self) -> Vec<Option<Known>> {
        self.depth += 1;
        let mut arguments = Vec::new();
        while self.depth < DEPTH_LIMIT && self.tokens.peek().is_some() {
            if self.takes(")") {
                self.depth -= 1;
                break;
            }
            arguments.push(self.either());
            self.takes(",");
        }
        arguments
    }
}

fn call(name: &str, arguments: &[Option<Known>]) -> Option<Known> {
    match (name, arguments) {
        ("success" | "always", []) => Some(Known::Switch(true)),
        ("failure" | "cancelled", []) => Some(Known::Switch(false)),
        // A list stays as its text, which is enough to see what it does not contain.
        ("fromjson", [Some(Known::Text(list))]) if list.starts_with('[') => Some(Known::text(list)),
        ("fromjson", [Some(Known::Text(text))]) => text.parse().ok().map(Known::Switch),
        ("contains", [Some(Known::Text(whole)), Some(Known::Text(part))])
            if !whole.contains(part) =>
        {
            Some(Known::Switch(false))
        }
        _ => None,
    }
}
