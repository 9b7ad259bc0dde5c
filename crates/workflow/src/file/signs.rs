//! Searches part of a workflow file for signs that it calls a language model: the names of keys, API hosts and the
//! providers' own actions. The commands `doctor` and `init` use the signs to tell which jobs need the guard.

use std::collections::BTreeSet;

use guard_wire::catalog::Provider;
use guard_wire::keys;

use super::yaml::Value;

/// Names of keys and actions, in lower case, that show a model but none of the providers in the guard's catalog.
const OTHER_MODEL_SIGNS: [&str; 7] = [
    "ai_api_key",
    "ark_api_key",
    "claude_key",
    "cohere_api_key",
    "llm_api_key",
    "oai_key",
    "actions/ai-inference",
];

#[derive(Clone, Default)]
pub struct ModelSigns {
    pub providers: BTreeSet<Provider>,
    /// There is a sign of a model whose provider is not in the catalog.
    pub other: bool,
}

impl ModelSigns {
    pub fn of(value: &Value) -> Self {
        let mut signs = Self::default();
        signs.gather(value);
        signs
    }

    /// Adds the signs in every key and text within `value`.
    pub fn gather(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.read(&text.to_lowercase()),
            Value::Sequence(list) => {
                for item in list {
                    self.gather(item);
                }
            }
            Value::Mapping(map) => {
                for (key, value) in map {
                    self.gather(key);
                    self.gather(value);
                }
            }
            _ => {}
        }
    }

    pub fn shows_model(&self) -> bool {
        self.other || !self.providers.is_empty()
    }

    fn read(&mut self, text: &str) {
        self.other |= OTHER_MODEL_SIGNS.iter().any(|sign| text.contains(sign));
        self.providers.extend(
            Provider::ALL
                .into_iter()
                .filter(|provider| keys::names_provider(text, *provider)),
        );
    }
}
