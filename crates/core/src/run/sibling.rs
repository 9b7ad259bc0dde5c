//! Tells apart the jobs that share a name, which we call siblings: the legs of a matrix, and the callers of one
//! reusable workflow. Each sibling has its own saved state, and its own incident (a stretch of trouble, with its GitHub
//! issue).
//!
//! `locate` is the subcommand that the action runs before the guard itself.

use itertools::Itertools;
use serde_json::{Map, Value};

use guard_base::env::Env;
use guard_base::text::short_hash;

/// The job's matrix values as JSON, which only `action.yml` can see.
pub const MATRIX_VARIABLE: &str = "QUOTA_GUARD_MATRIX";
/// The job that called this reusable workflow, as `locate` found it.
pub const CALLER_VARIABLE: &str = "QUOTA_GUARD_CALLER";
/// Which of a job's guarded steps with no `name` this is, from the second on, as `locate` counted them.
pub const STEP_VARIABLE: &str = "QUOTA_GUARD_STEP_NUMBER";

/// The values that set a job apart from its siblings. There are none for a job that has its name to itself.
pub struct Sibling(Vec<String>);

impl Sibling {
    /// The matrix values are left out for a default name, which has them in it already.
    pub fn of(env: &Env, caller: Option<&str>, has_default_name: bool) -> Self {
        let leg = if has_default_name {
            Vec::new()
        } else {
            matrix_leg(env)
        };
        Self(caller.map(str::to_owned).into_iter().chain(leg).collect())
    }

    /// A short hash of the values, or `None` if there are none.
    pub fn id(&self) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        Some(short_hash(&self.0.join("\n")))
    }

    /// `name`, followed in brackets by the values that are not in it yet. For the values `linux` and `fr`, the name
    /// `news fr` becomes `news fr (linux)`.
    pub fn title(&self, name: String) -> String {
        // Spaces around each word make the search below match whole words only.
        let words = |text: &str| {
            format!(
                " {} ",
                text.split(|letter: char| !letter.is_alphanumeric())
                    .join(" ")
            )
        };
        let missing = self
            .0
            .iter()
            .filter(|value| !words(&name).contains(&words(value)))
            .join(", ");
        if missing.is_empty() {
            name
        } else {
            format!("{name} ({missing})")
        }
    }
}

/// False if the action's `matrix` input is `none`, which makes all the jobs of one name share an incident.
pub fn is_told_apart(env: &Env) -> bool {
    env.get(MATRIX_VARIABLE) != Some("none")
}

/// The job's matrix values, as text.
pub fn matrix_leg(env: &Env) -> Vec<String> {
    let matrix = env
        .get(MATRIX_VARIABLE)
        .and_then(|json| serde_json::from_str::<Map<_, _>>(json).ok());
    let show = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    matrix
        .iter()
        .flat_map(|matrix| matrix.values().map(show))
        .collect()
}
