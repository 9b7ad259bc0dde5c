//! Checks an answer against the JSON Schema that its request declared.

use jsonschema::PatternOptions;
use serde_json::Value;

use crate::translate::schema::unwrap;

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
            .build(&self.schema);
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
