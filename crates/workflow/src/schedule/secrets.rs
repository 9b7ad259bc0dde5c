//! Where a workflow puts its secrets. The runner masks them in the log, but does not tell an action what they are.

use std::collections::BTreeSet;

use regex::Regex;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;
use guard_base::input::VARIABLE_PREFIX;
use guard_base::pattern::Pattern;

use super::order::work_steps;
use super::steps::{GuardForm, used};
use super::yaml;
use super::yaml::Value;

static EXPRESSION: Pattern = Pattern::new(r"(?s)(\$\{\{.*?\}\})");
/// Gives the secret's name. That is empty where an expression takes all secrets, or computes the name.
static SECRET: Pattern = Pattern::new(r"(?:^|[^\w.'-])secrets\b(?:\s*\.\s*([\w-]+)|\s*\[\s*'([\w-]+)'\s*\])?");
/// The guard is given this one as `token`.
const OWN_TOKEN: &str = "GITHUB_TOKEN";
/// A shell may change what is written into these before it is printed.
const SCRIPT_INPUTS: [&str; 3] = ["command", "fallback_command", "remaining_command"];

/// Holds the workflow's text about one job's secrets, and none of their values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobSecrets {
    /// Each variable that is filled from a secret, with its value as the workflow has it.
    variables: Vec<(String, String)>,
    /// The secrets that a guarded command could print: its own, and those that an earlier step may have handed on.
    /// `None` where the workflow does not show them all.
    in_reach: Option<BTreeSet<String>>,
}

impl JobSecrets {
    pub fn read(job: &Value, workflow: &Value) -> Self {
        let steps = work_steps(job);
        let mut variables = Vec::new();
        for holder in [workflow, job, &job["container"]].into_iter().chain(steps.iter().map(|step| step.value)) {
            variables.extend(with_secrets(&holder["env"]));
        }
        let mut is_in_script = false;
        for guard in steps.iter().filter(|step| guard_form(step.value).is_some()) {
            for (input, text) in with_secrets(&guard.value["with"]) {
                is_in_script |= SCRIPT_INPUTS.contains(&input.to_lowercase().as_str());
                variables.push((format!("{VARIABLE_PREFIX}{}", input.to_uppercase()), text));
            }
        }
        // A step action that is not among the steps is inside a composite action, whose text is not here.
        let last_guard = steps.iter().rfind(|step| guard_form(step.value) == Some(GuardForm::Step));
        let in_reach = match last_guard {
            Some(last) if !is_in_script => {
                let holders = [&workflow["env"], &job["env"], &job["container"]].into_iter();
                let earlier = steps.iter().filter(|step| !step.turn.follows(last.turn)).map(|step| step.value);
                Some(holders.chain(earlier).flat_map(names_within).collect())
            }
            _ => None,
        };
        Self { variables, in_reach }
    }

    /// The secrets that a step with these variables has.
    pub fn values(&self, env: &Env) -> Vec<String> {
        let mut values = Vec::new();
        for (name, written) in &self.variables {
            let Some(value) = env.get(name) else { continue };
            values.extend(filled_from_secrets(written, value));
        }
        values
    }

    /// Whether `values` gives every secret that the step's command could print.
    pub fn are_all_known(&self, env: &Env) -> bool {
        let Some(in_reach) = &self.in_reach else { return false };
        let present = self.variables.iter().filter(|(name, _)| env.exact(name).is_some());
        let known: BTreeSet<String> = present.flat_map(|(_, written)| names_in(written)).collect();
        in_reach.iter().all(|name| name == OWN_TOKEN || known.contains(name))
    }
}

fn guard_form(step: &Value) -> Option<GuardForm> {
    GuardForm::of(used(step)?)
}

/// The entries of a mapping whose text names a secret.
fn with_secrets(mapping: &Value) -> impl Iterator<Item = (String, String)> {
    let texts = yaml::entries(mapping).filter_map(|(name, value)| Some((name, yaml::text(value)?)));
    texts.filter(|(_, text)| !names_in(text).is_empty())
}

fn names_in(text: &str) -> Vec<String> {
    let expressions = EXPRESSION.all(text).map(|[expression]| expression);
    let mentions = expressions.flat_map(|expression| SECRET.all(expression));
    mentions.map(|[dotted, indexed]| format!("{dotted}{indexed}").to_uppercase()).collect()
}

fn names_within(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => names_in(text),
        Value::Sequence(items) => items.iter().flat_map(names_within).collect(),
        Value::Mapping(entries) => entries.values().flat_map(names_within).collect(),
        _ => Vec::new(),
    }
}

/// The parts of `value` that stand where `written` names a secret, or else all of it.
fn filled_from_secrets(written: &str, value: &str) -> Vec<String> {
    let mut pattern = "(?s)^".to_owned();
    let mut rest = written.trim();
    for [expression] in EXPRESSION.all(written) {
        let Some((literal, after)) = rest.split_once(expression) else { break };
        pattern += &regex::escape(literal);
        pattern += if names_in(expression).is_empty() { ".*" } else { "(.*)" };
        rest = after;
    }
    pattern += &format!("{}$", regex::escape(rest));
    match Regex::new(&pattern).ok().and_then(|pattern| pattern.captures(value)) {
        Some(found) => found.iter().skip(1).flatten().map(|part| part.as_str().to_owned()).collect(),
        None => vec![value.to_owned()],
    }
}
