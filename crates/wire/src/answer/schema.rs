//! Checks an answer against the JSON Schema that its request declared.

use jsonschema::PatternOptions;
use regex::Regex;
use serde_json::Value;

use guard_base::pattern::Pattern;

use crate::translate::schema::{from_gemini, unwrap, walk};

/// Classes of characters that hold only ASCII in JSON Schema, but any script's letters in Python and others.
static WIDER_IN_CLIENTS: Pattern = Pattern::new(r"\\[wb]");

/// The schema of one request's answer.
pub struct AnswerSchema {
    pub schema: Value,
    /// Whether the model was asked to put its answer inside an object, out of which the translation takes it again.
    pub is_wrapped: bool,
}

impl AnswerSchema {
    /// Whether the client would find that `text` fits. With a schema that cannot be used, such as one that refers to
    /// another file, there is no evidence against the answer, so it passes.
    pub fn is_met_by(&self, text: &str) -> bool {
        let validator = jsonschema::options()
            // This engine takes time in proportion to the text, whatever the pattern.
            .with_pattern_options(PatternOptions::regex())
            // Clients accept more than the standard does as a date or an address.
            .should_validate_formats(false)
            .build(&as_clients_read_it(&self.schema));
        let Ok(validator) = validator else {
            return true;
        };
        let inner = if self.is_wrapped { unwrap(text) } else { None };
        match serde_json::from_str(inner.as_deref().unwrap_or(text)) {
            Ok(answer) => validator.is_valid(&answer),
            Err(_) => true,
        }
    }
}

/// The schema in standard form, without the keywords that a client may read otherwise than the validator. The rest of
/// it is then still checked.
fn as_clients_read_it(schema: &Value) -> Value {
    // Gemini's notation, with `nullable` and types in capitals, also turns up in other providers' requests.
    let mut schema = from_gemini(schema);
    walk(&mut schema, |keywords| {
        keywords.retain(|keyword, value| match (keyword.as_str(), value) {
            ("pattern", Value::String(pattern)) => {
                !WIDER_IN_CLIENTS.is_in(pattern) && Regex::new(pattern).is_ok()
            }
            // These are the forms of older drafts of the standard.
            ("exclusiveMinimum" | "exclusiveMaximum" | "required", Value::Bool(_)) => false,
            ("items", Value::Array(_)) | ("$schema", _) => false,
            _ => true,
        });
    });
    schema
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_is_read_as_its_client_would() {
        let list_of = |item| json!({"type": "array", "items": item});
        let cases = [
            (json!({"type": "string", "nullable": true}), "[null]"),
            (
                json!({"type": "STRING", "pattern": "^\\w+$"}),
                r#"["café"]"#,
            ),
            (json!({"type": "string", "pattern": "^(?!x)"}), r#"["a"]"#),
            (json!({"minimum": 0, "exclusiveMinimum": true}), "[1]"),
        ];
        for (item, good) in cases {
            let schema = AnswerSchema {
                schema: list_of(item),
                is_wrapped: false,
            };
            assert!(schema.is_met_by(good), "{good}");
            assert!(!schema.is_met_by(r#"{"items": []}"#), "{good}");
        }
        let year = AnswerSchema {
            schema: json!({"pattern": "^\\d{4}$"}),
            is_wrapped: false,
        };
        assert!(year.is_met_by(r#""2026""#) && !year.is_met_by(r#""soon""#));
    }
}
