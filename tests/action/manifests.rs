//! Writes the inputs of both action manifests and of the reference from their one declaration in the code.
//!
//! As a test it fails when a file is out of date. `scripts/write-manifests` runs it so that it updates them.

use guard_base::input::{Input, LEFT_OUT};
use guard_workflow::doctor::job_action::{STEP_ONLY_INPUTS, WORK_INPUTS};
use itertools::Itertools;

use super::project_file;
use crate::support::root;

const WRITE_VARIABLE: &str = "QUOTA_GUARD_WRITE_MANIFESTS";
const END_MARK: &str = "# The end of what scripts/write-manifests writes.\n";
const TABLE_HEAD: &str = "| Input | Default | Meaning |\n|---|---|---|\n";
/// Only the actions have this input, so the code declares no flag for it.
const MATRIX_ROW: &str = "| `matrix` | the job's | Tells matrix legs apart, in the action only; leave it unset, or write \
                          `none` for jobs of one name to share an incident |\n";

fn run_inputs() -> Vec<&'static Input> {
    guard_core::run::settings::inputs().collect()
}

fn watch_inputs() -> Vec<&'static Input> {
    guard_core::watch::settings::inputs().collect()
}

fn doctor_inputs() -> Vec<&'static Input> {
    guard_workflow::doctor::settings::inputs().collect()
}

fn is_for_alerts(input: &Input) -> bool {
    guard_notify::settings::INPUTS
        .iter()
        .any(|alert| alert.name == input.name)
}

/// The inputs of all modes, each with the words that open its description. A name that `run` has is not repeated.
fn step_inputs() -> Vec<(&'static str, &'static Input)> {
    let modes = [
        ("", run_inputs()),
        ("For watch. ", watch_inputs()),
        ("For doctor. ", doctor_inputs()),
    ];
    let all = modes
        .into_iter()
        .flat_map(|(opening, inputs)| inputs.into_iter().map(move |input| (opening, input)));
    all.unique_by(|(_, input)| input.name).collect()
}

/// A default in a manifest would look to the binary as if the user had written it, so most are only described.
fn manifest_entry(opening: &str, input: &Input) -> String {
    let default = match input.name {
        "token" => Some("${{ github.token }}"),
        "fallback_models" => Some(LEFT_OUT),
        _ => None,
    };
    let mut description = format!("{opening}{}", input.help);
    if let (None, Some(described)) = (default, input.default) {
        description += &format!(" (default: {described})");
    }
    let description = serde_json::to_string(&description).unwrap();
    let mut entry = format!("  {}:\n    description: {description}\n", input.name);
    if let Some(default) = default {
        entry += &format!("    default: {default}\n");
    }
    entry
}

/// Replaces the lines between the comment about `what` and the next `END_MARK`.
fn fill(text: &str, what: &str, lines: &str) -> String {
    let start_mark = format!("# scripts/write-manifests writes {what} from their declarations.\n");
    let (before, rest) = text.split_once(&start_mark).unwrap();
    let (_, after) = rest.split_once(END_MARK).unwrap();
    let indent = before.rsplit('\n').next().unwrap();
    format!("{before}{start_mark}{lines}{indent}{END_MARK}{after}")
}

fn step_manifest(current: &str) -> String {
    let mut entries = String::new();
    let mut variables = String::new();
    for (opening, input) in step_inputs() {
        entries += &manifest_entry(opening, input);
        // The manifest works out this one's value itself.
        if input.name != "state_dir" {
            variables += &format!(
                "        {}: ${{{{ inputs.{} }}}}\n",
                input.variable(),
                input.name
            );
        }
    }
    fill(
        &fill(current, "these inputs", &entries),
        "these variables",
        &variables,
    )
}

fn job_manifest(current: &str) -> String {
    let mut inputs = run_inputs();
    inputs.retain(|input| {
        !WORK_INPUTS.contains(&input.name) && !STEP_ONLY_INPUTS.contains(&input.name)
    });
    let entries: String = inputs
        .into_iter()
        .map(|input| manifest_entry("", input))
        .collect();
    fill(current, "these inputs", &entries)
}

fn rows<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> String {
    let mut rows = String::new();
    for input in inputs {
        let default = input
            .default
            .map(|default| format!("`{default}` "))
            .unwrap_or_default();
        rows += &format!("| `{}` | {default}| {} |\n", input.name, input.help);
        if input.name == "name" {
            rows += MATRIX_ROW;
        }
    }
    rows
}

/// Its four tables of inputs are those of `run`, of telling people, of `watch` and of `doctor`.
fn reference(current: &str) -> String {
    let own_rows =
        |inputs: Vec<&Input>| rows(inputs.into_iter().filter(|input| !is_for_alerts(input)));
    let tables = [
        own_rows(run_inputs()),
        rows(guard_notify::settings::INPUTS),
        own_rows(watch_inputs()),
        own_rows(doctor_inputs()),
    ];
    let mut sections = current.split(TABLE_HEAD);
    let mut written = sections.next().unwrap().to_owned();
    for (section, table) in sections.zip_eq(tables) {
        let (_, after_table) = section.split_once("\n\n").unwrap();
        written += &format!("{TABLE_HEAD}{table}\n{after_table}");
    }
    written
}

#[test]
fn the_manifests_and_the_reference_are_up_to_date() {
    let update = |file: &str, write: fn(&str) -> String| {
        let current = project_file(file);
        let wanted = write(&current);
        if std::env::var_os(WRITE_VARIABLE).is_some() {
            std::fs::write(root().join(file), wanted).unwrap();
        } else {
            assert!(
                current == wanted,
                "{file} is out of date; run scripts/write-manifests"
            );
        }
    };
    update("action.yml", step_manifest);
    update("job/action.yml", job_manifest);
    update("docs/reference.md", reference);
}
