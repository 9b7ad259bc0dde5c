//! Evaluates one of GitHub's `${{ }}` expressions when only some of the values in it are known. The `doctor` command
//! uses this to see whether an `if` is certainly false.
//!
//! Throughout, `None` means that a value is unknown. A result can be known although a part is not: `unknown &&
//! false` is false.

use std::iter::Peekable;
use std::vec::IntoIter;

use guard_base::pattern::Pattern;

/// Matches one token. In order, the alternatives are: a string in single quotes, where `''` is a quote; a name or
/// number, such as `steps['a'].outcome`; an operator of two characters; and any other visible ASCII character.
static TOKEN: Pattern =
    Pattern::new(r"('(?:[^']|'')*'|[\w.*-]+(?:\[[^\]]*\][\w.*-]*)*|&&|\|\||[=!<>]=|[!-~])");
static STATUS_FUNCTION: Pattern = Pattern::new(r"\b(?:always|failure|cancelled|success)\s*\(");
/// An expression whose brackets nest this deep is unknown. The reader is recursive, so this bounds its use of the
/// stack.
const DEPTH_LIMIT: usize = 50;

/// A value that is known before the workflow runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Known {
    Switch(bool),
    /// Text in lower case, since GitHub's comparisons ignore case. Null is the empty text.
    Text(String),
}

impl Known {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_lowercase())
    }

    /// The value as a job's output holds it, which is always text.
    pub fn into_output_text(self) -> Self {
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

/// The expression without its `${{ }}`. `None` where text and expressions are mixed.
pub fn bare(written: &str) -> Option<&str> {
    let text = written.trim();
    let inner = text
        .strip_prefix("${{")
        .and_then(|rest| rest.strip_suffix("}}"))
        .unwrap_or(text);
    if inner.contains("${{") {
        return None;
    }
    Some(inner.trim())
}

/// Whether the condition calls `always()` or the like. GitHub tests such a condition even after a failure, or after
/// a job that was skipped.
pub fn has_status_function(condition: &str) -> bool {
    STATUS_FUNCTION.is_in(condition)
}

/// Evaluates the expression for a run in which nothing fails. `values` is asked for the value of each name, such as
/// `steps.a.outcome`, in lower case.
pub fn evaluate(written: &str, values: &dyn Fn(&str) -> Option<Known>) -> Option<Known> {
    let tokens: Vec<&str> = TOKEN.all(bare(written)?).map(|[token]| token).collect();
    let mut reader = ExpressionReader {
        tokens: tokens.into_iter().peekable(),
        values,
        depth: 0,
    };
    let result = reader.either();
    let is_well_formed = reader.tokens.peek().is_none() && reader.depth == 0;
    if is_well_formed { result } else { None }
}

/// Parses and evaluates in one pass, with a method for each level of precedence.
struct ExpressionReader<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    values: &'a dyn Fn(&str) -> Option<Known>,
    /// How many brackets are open.
    depth: usize,
}

impl ExpressionReader<'_> {
    /// Consumes the next token if it is `token`, and says whether it did.
    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    /// Reads a whole expression: alternatives joined by `||`, each of which is made of operands joined by `&&`.
    fn either(&mut self) -> Option<Known> {
        self.chain("||", true, |reader| {
            reader.chain("&&", false, Self::comparison)
        })
    }

    /// Reads operands joined by `operator`. The result is the first operand whose truth is `decisive` (true for
    /// `||`, false for `&&`), or else the last.
    fn chain(
        &mut self,
        operator: &str,
        decisive: bool,
        operand: fn(&mut Self) -> Option<Known>,
    ) -> Option<Known> {
        let mut result = operand(self);
        while self.takes(operator) {
            let next = operand(self);
            result = match (result, next) {
                (Some(left), _) if left.is_true() == decisive => Some(left),
                (Some(_), right) => right,
                // `unknown || true` is true and `unknown && false` is false, whichever operand gives the value.
                (None, Some(right)) if right.is_true() == decisive => Some(Known::Switch(decisive)),
                (None, _) => None,
            };
        }
        result
    }

    /// Reads operands joined by comparisons. Only `==` and `!=` between two known texts give a known result.
    fn comparison(&mut self) -> Option<Known> {
        let mut result = self.negation();
        while let Some(operator) = self
            .tokens
            .next_if(|token| ["==", "!=", "<", ">", "<=", ">="].contains(token))
        {
            result = match (result, self.negation()) {
                (Some(Known::Text(left)), Some(Known::Text(right))) => match operator {
                    "==" => Some(Known::Switch(left == right)),
                    "!=" => Some(Known::Switch(left != right)),
                    _ => None,
                },
                _ => None,
            };
        }
        result
    }

    fn negation(&mut self) -> Option<Known> {
        let mut negations = 0;
        while self.takes("!") {
            negations += 1;
        }
        let mut known = self.operand()?;
        for _ in 0..negations {
            known = Known::Switch(!known.is_true());
        }
        Some(known)
    }

    /// Reads an expression in brackets, a literal, a function call or a name.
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
        if let Ok(switch) = token.parse::<bool>() {
            return Some(Known::Switch(switch));
        }
        // `steps['a']` is another way to write `steps.a`.
        let name = token.replace("['", ".").replace("']", "");
        (self.values)(&name)
    }

    /// Reads expressions up to the closing bracket. If there is none, `depth` stays raised, which makes the whole
    /// expression unknown.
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

/// The result of one of GitHub's functions, where its arguments settle it.
fn call(name: &str, arguments: &[Option<Known>]) -> Option<Known> {
    match (name, arguments) {
        ("success" | "always", []) => Some(Known::Switch(true)),
        ("failure" | "cancelled", []) => Some(Known::Switch(false)),
        // A list stays as its text, which is enough to see what it does not contain.
        ("fromjson", [Some(Known::Text(list))]) if list.starts_with('[') => Some(Known::text(list)),
        ("fromjson", [Some(Known::Text(text))]) => text.parse().ok().map(Known::Switch),
        // Only a miss is certain. `whole` may be the text of a list, and `["ab"]` has the letter `a` but no such item.
        ("contains", [Some(Known::Text(whole)), Some(Known::Text(part))])
            if !whole.contains(part) =>
        {
            Some(Known::Switch(false))
        }
        _ => None,
    }
}
