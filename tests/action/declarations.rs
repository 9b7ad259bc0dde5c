//! Holds `action.yml`, `--help` and the reference to the settings' one declaration.

use std::collections::BTreeSet;

use guard_base::input::{Input, LEFT_OUT};
use guard_core::record::report::OUTPUTS;
use guard_core::run::sibling::{CALLER_VARIABLE, MATRIX_VARIABLE, STEP_VARIABLE};
use quota_guard::internals::run;
use serde_json::Value;

use super::{action, keys, project_file};
use crate::support::guard::Guard;

/// These have no flag.
const ACTION_ONLY: [&str; 2] = ["mode", "matrix"];

fn steps() -> Vec<Value> {
    action()["runs"]["steps"].as_array().unwrap().clone()
}

fn guard_step() -> Value {
    steps()
        .into_iter()
        .find(|step| step["id"] == "guard")
        .unwrap()
}

fn commands() -> [(&'static str, Vec<Input>); 3] {
    [
        (
            "run",
            guard_core::run::settings::inputs().copied().collect(),
        ),
        (
            "watch",
            guard_core::watch::settings::inputs().copied().collect(),
        ),
        (
            "doctor",
            guard_workflow::doctor::settings::inputs()
                .copied()
                .collect(),
        ),
    ]
}

/// Of a name that two commands declare, the first.
fn declared() -> Vec<Input> {
    let mut seen = BTreeSet::new();
    commands()
        .into_iter()
        .flat_map(|(_, inputs)| inputs)
        .filter(|input| seen.insert(input.name))
        .collect()
}

#[test]
fn the_action_has_each_input_with_its_default_and_help() {
    let inputs = &action()["inputs"];
    let names = declared()
        .into_iter()
        .map(|input| input.name)
        .chain(ACTION_ONLY);
    assert_eq!(keys(inputs), names.map(str::to_owned).collect());
    for Input {
        name,
        default,
        help,
    } in declared()
    {
        // A default in a manifest would look as if it had been written.
        let in_manifest = match name {
            "token" => Some("${{ github.token }}"),
            "fallback_models" => Some(LEFT_OUT),
            _ => None,
        };
        assert_eq!(
            inputs[name].get("default"),
            in_manifest.map(Value::from).as_ref(),
            "{name}"
        );
        let shown = default
            .filter(|_| in_manifest.is_none())
            .map(|default| format!(" (default: {default})"));
        let description = inputs[name]["description"].as_str().unwrap();
        let description = description
            .trim_start_matches("For watch. ")
            .trim_start_matches("For doctor. ");
        assert_eq!(description, format!("{help}{}", shown.unwrap_or_default()));
    }
}

#[test]
fn the_job_action_has_each_input_of_run_that_is_not_about_one_command() {
    let about_a_command = "command digest shell working_directory fallback_command max_attempts retry_wait_seconds \
        timeout_minutes log_lines remaining_command";
    let job: Value = serde_yaml::from_str(&project_file("job/action.yml")).unwrap();
    let names = guard_core::run::settings::inputs()
        .map(|input| input.name)
        .filter(|name| !about_a_command.split(' ').any(|it| it == *name));
    let names: Vec<&str> = names.chain(["matrix"]).collect();
    assert_eq!(
        keys(&job["inputs"]),
        names
            .iter()
            .chain(&["job", "steps"])
            .map(|name| name.to_string())
            .collect()
    );
    for name in names {
        assert_eq!(job["inputs"][name], action()["inputs"][name], "{name}");
    }
}

#[test]
fn each_input_reaches_the_binary_as_a_variable_and_never_as_shell_text() {
    let variables = &guard_step()["env"];
    let others = [
        "QUOTA_GUARD_INPUT_MODE",
        MATRIX_VARIABLE,
        CALLER_VARIABLE,
        STEP_VARIABLE,
    ]
    .map(str::to_owned);
    assert_eq!(
        keys(variables),
        declared()
            .iter()
            .map(Input::variable)
            .chain(others)
            .collect()
    );
    for input in declared() {
        let value = variables[input.variable()].as_str().unwrap();
        match input.name {
            "state_dir" => assert!(value.ends_with("|| inputs.state_dir }}"), "{value}"),
            name => assert_eq!(value, format!("${{{{ inputs.{name} }}}}")),
        }
    }
    for step in steps() {
        assert!(
            !step["run"].as_str().unwrap_or_default().contains("${{"),
            "{step}"
        );
    }
}

#[test]
fn only_the_guard_can_fail_and_a_cancel_reaches_it() {
    for step in steps() {
        let condition = step["if"].as_str().unwrap_or_default();
        let saves = step["uses"]
            .as_str()
            .is_some_and(|action| action.contains("/save@"))
            || step["id"] == "unread";
        assert_eq!(
            step["continue-on-error"] == true,
            step["id"] != "guard",
            "{step}"
        );
        assert_eq!(condition.contains("always()"), saves, "{step}");
    }
    assert!(guard_step()["run"].as_str().unwrap().starts_with("exec "));
}

#[test]
fn each_output_is_passed_on_and_documented() {
    let (outputs, reference) = (&action()["outputs"], project_file("docs/reference.md"));
    let names = OUTPUTS.into_iter().chain([run::command_outputs::NAME]);
    assert_eq!(keys(outputs), names.clone().map(str::to_owned).collect());
    for name in names {
        assert_eq!(
            outputs[name]["value"],
            format!("${{{{ steps.guard.outputs.{name} }}}}")
        );
        assert!(
            reference.contains(&format!("| `{name}` |")),
            "docs/reference.md lacks the output {name}"
        );
    }
}

#[test]
fn the_reference_has_a_row_for_each_input_and_no_other() {
    let reference = project_file("docs/reference.md");
    let tables = reference.split("| Input | Default | Meaning |\n").skip(1);
    let rows = tables.flat_map(|table| {
        table
            .lines()
            .skip(1)
            .take_while(|line| line.starts_with('|'))
    });
    let has_flag = |row: &&str| {
        !ACTION_ONLY
            .iter()
            .any(|name| row.starts_with(&format!("| `{name}` |")))
    };
    let found: BTreeSet<String> = rows.filter(has_flag).map(str::to_owned).collect();
    let row = |Input {
                   name,
                   default,
                   help,
               }| {
        format!(
            "| `{name}` | {}| {help} |",
            default
                .map(|default| format!("`{default}` "))
                .unwrap_or_default()
        )
    };
    let wanted: BTreeSet<String> = commands()
        .into_iter()
        .flat_map(|(_, inputs)| inputs)
        .map(row)
        .collect();
    assert!(
        found == wanted,
        "add {:#?} and remove {:#?}",
        &wanted - &found,
        &found - &wanted
    );
}

#[tokio::test]
async fn help_shows_each_flag_with_its_default() {
    for (command, inputs) in commands() {
        let shown = Guard::new().call(&[command, "--help"]).await.stdout;
        let shown = shown
            .replace("[<VALUE>]", "<VALUE>")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert_eq!(shown.matches("<VALUE>").count(), inputs.len(), "{shown}");
        for Input {
            name,
            default,
            help,
        } in inputs
        {
            let default = default
                .map(|default| format!(" [default: {default}]"))
                .unwrap_or_default();
            let line = format!("--{} <VALUE> {help}{default}", name.replace('_', "-"));
            assert!(shown.contains(&line), "`{command} --help` lacks {line}");
        }
    }
}
