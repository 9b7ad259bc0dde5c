//! Where a workflow puts its secrets. The runner masks them in the log, but does not tell an action what they are.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;
use guard_base::input::VARIABLE_PREFIX;
use guard_base::pattern::Pattern;

use super::order::{WorkStep, work_steps};
use super::steps::{GuardForm, used};
use super::yaml;
use super::yaml::Value;

static EXPRESSION: Pattern = Pattern::new(r"(?s)(\$\{\{.*?\}\})");
/// Gives the secret's name. That is empty where an expression takes all secrets, or computes the name.
static SECRET: Pattern =
    Pattern::new(r"(?:^|[^\w.'-])secrets\b(?:\s*\.\s*([\w-]+)|\s*\[\s*'([\w-]+)'\s*\])?");
/// An expression whose value is one of its operands, and so shows any secret in it whole. Gives the first operand.
static CHOICE: Pattern =
    Pattern::new(r"^\$\{\{\s*([\w.\[\]'-]+)\s*(?:\|\|\s*(?:[\w.\[\]'-]+|'[^']*')\s*)*\}\}$");
static ASSIGNMENT: Pattern = Pattern::new(r"(?m)^(?:export +)?\w+ *=(.+)$");
/// The guard is given this one as `token`.
const OWN_TOKEN: &str = "GITHUB_TOKEN";
/// A shell may change what is written into these before it is printed.
const SCRIPT_INPUTS: [&str; 3] = ["COMMAND", "FALLBACK_COMMAND", "REMAINING_COMMAND"];

/// Holds the workflow's text about one job's secrets, and none of their values. The default knows nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobSecrets {
    /// Each variable that is filled from a secret, with its value as the workflow has it.
    variables: Vec<(String, String)>,
    /// `values` gives every secret that a step action's command could print: its own, and those that an earlier step
    /// may have handed on.
    pub are_all_known: bool,
}

impl JobSecrets {
    pub fn read(job: &Value, workflow: &Value) -> Self {
        let steps = work_steps(job);
        let mut variables = entries(&job["container"]["env"]);
        for step in &steps {
            variables.extend(variables_of(step.value, job, workflow));
        }
        variables.retain(|(_, written)| !names_in(written).is_empty());
        // A step action that is not among the steps is inside a composite action, whose text is not here.
        let guards = steps
            .iter()
            .filter(|step| guard_form(step.value) == Some(GuardForm::Step))
            .collect_vec();
        let are_all_known = !guards.is_empty()
            && guards
                .iter()
                .all(|guard| knows_all(guard, &steps, job, workflow));
        Self {
            variables: variables.into_iter().unique().collect(),
            are_all_known,
        }
    }

    /// The secrets that a step with these variables has.
    pub fn values(&self, env: &Env) -> Vec<String> {
        let mut values = Vec::new();
        for (name, written) in &self.variables {
            let Some(value) = env.get(name) else { continue };
            let secret = only_expression(written, value).unwrap_or(value);
            values.push(secret.to_owned());
            values.extend(settings_within(secret));
        }
        values
    }
}

fn knows_all(guard: &WorkStep, steps: &[WorkStep], job: &Value, workflow: &Value) -> bool {
    let mut known = BTreeSet::from([OWN_TOKEN.to_owned()]);
    let mut in_reach = [
        names_within(&job["container"]),
        names_within(&job["services"]),
    ]
    .concat();
    for (name, written) in variables_of(guard.value, job, workflow) {
        if names_in(&written).is_empty() {
            continue;
        }
        if name
            .strip_prefix(VARIABLE_PREFIX)
            .is_some_and(|input| SCRIPT_INPUTS.contains(&input))
        {
            return false;
        }
        match first_choice(&written) {
            Some(operand) => known.extend(names_in(&format!("${{{{ {operand} }}}}"))),
            None => in_reach.extend(names_in(&written)),
        }
    }
    let own: BTreeSet<(String, String)> = variables_of(guard.value, job, workflow)
        .into_iter()
        .collect();
    let others = steps
        .iter()
        .filter(|step| !std::ptr::eq(step.value, guard.value));
    for step in others.filter(|step| !step.turn.follows(guard.turn)) {
        in_reach.extend(names_within(step.value));
    }
    // The guarded step may have replaced a variable that earlier steps had.
    for shared in [entries(&workflow["env"]), entries(&job["env"])].concat() {
        if !own.contains(&shared) {
            in_reach.extend(names_in(&shared.1));
        }
    }
    in_reach
        .iter()
        .all(|name| !name.is_empty() && known.contains(name))
}

/// People keep a whole `.env` or JSON file in one secret, and a script then has each of its values alone.
fn settings_within(secret: &str) -> Vec<String> {
    match serde_json::from_str(secret) {
        Ok(json) => strings_within(&json)
            .into_iter()
            .map(str::to_owned)
            .collect(),
        Err(_) => ASSIGNMENT
            .all(secret)
            .map(|[value]| value.trim().trim_matches(['"', '\'']).to_owned())
            .collect(),
    }
}

fn guard_form(step: &Value) -> Option<GuardForm> {
    GuardForm::of(used(step)?)
}

/// The variables that the workflow gives a step. A guard gets its inputs as variables too.
fn variables_of(step: &Value, job: &Value, workflow: &Value) -> BTreeMap<String, String> {
    let mut variables: BTreeMap<String, String> = [workflow, job, step]
        .into_iter()
        .flat_map(|holder| entries(&holder["env"]))
        .collect();
    if guard_form(step).is_some() {
        for (input, written) in entries(&step["with"]) {
            variables.insert(
                format!("{VARIABLE_PREFIX}{}", input.to_uppercase()),
                written,
            );
        }
    }
    variables
}

fn entries(mapping: &Value) -> Vec<(String, String)> {
    yaml::entries(mapping)
        .filter_map(|(name, value)| Some((name, yaml::text(value)?)))
        .collect()
}

fn names_in(text: &str) -> Vec<String> {
    let expressions = EXPRESSION.all(text).map(|[expression]| expression);
    let mentions = expressions.flat_map(|expression| SECRET.all(expression));
    mentions
        .map(|[dotted, indexed]| format!("{dotted}{indexed}").to_uppercase())
        .collect()
}

fn names_within(value: &Value) -> Vec<String> {
    strings_within(value)
        .into_iter()
        .flat_map(names_in)
        .collect()
}

fn strings_within(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Sequence(items) => items.iter().flat_map(strings_within).collect(),
        Value::Mapping(entries) => entries.values().flat_map(strings_within).collect(),
        _ => Vec::new(),
    }
}

/// `None` unless `written` has just one expression, and that is a choice among plain operands.
fn first_choice(written: &str) -> Option<&str> {
    let [expression] = EXPRESSION.all(written).exactly_one().ok()?;
    CHOICE.value(expression)
}

/// The part of `value` that came from the one expression in `written`. With several, their borders cannot be told.
fn only_expression<'a>(written: &str, value: &'a str) -> Option<&'a str> {
    let [expression] = EXPRESSION.all(written).exactly_one().ok()?;
    let (before, after) = written.trim().split_once(expression)?;
    value.strip_prefix(before)?.strip_suffix(after)
}
