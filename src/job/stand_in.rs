//! The stand-ins for shells, through which each script step of a job comes to the guard.
//!
//! They have a folder of their own, so that `shell: quota-guard {0}` is still found if a step removes the job's.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use uuid::Uuid;

use guard_base::env::Env;
use guard_core::run::sibling::MATRIX_VARIABLE;
use guard_io::{actions, programs};
use guard_workflow::schedule::shells::{OWN_SHELL, STOOD_IN_FOR};

use super::folder::JobFolder;
use crate::run::front;

/// The worker's first argument for a script step. The shell's name and arguments follow.
pub const SCRIPT: &str = "--qg-s";
const FOLDER_PREFIX: &str = ".quota-guard-shells-";
/// It is in the folder for as long as the job lasts.
const MARK: &str = ".in-use";

/// Makes the stand-ins, and puts them on the `PATH` of later steps.
pub fn install(job: &JobFolder, env: &Env) -> Result<PathBuf> {
    let folder = job
        .0
        .with_file_name(format!("{FOLDER_PREFIX}{}", Uuid::new_v4().simple()));
    let present = STOOD_IN_FOR
        .into_iter()
        .filter(|name| programs::find(name, env).is_some());
    let names: Vec<&str> = present.chain([OWN_SHELL]).collect();
    let made = programs::stand_in_for(&names, &folder)
        .and_then(|()| std::fs::write(folder.join(MARK), ""));
    made.with_context(|| {
        format!(
            "the stand-ins for shells could not be made in {}",
            folder.display()
        )
    })?;
    actions::add_path(env, &folder.to_string_lossy())?;
    Ok(folder)
}

pub fn is_in_use(folder: &Path) -> bool {
    folder.join(MARK).exists()
}

pub fn remove(folder: &Path) {
    // Windows does not remove a program that is running.
    let _ = std::fs::remove_file(folder.join(MARK));
    let _ = std::fs::remove_dir_all(folder);
}

/// Whether one of the arguments is a script that the runner has written for a step.
pub fn is_given_step(stand_in: &str, arguments: &[OsString], env: &Env) -> bool {
    arguments.iter().map(Path::new).any(|path| {
        let folder = path.parent().unwrap_or(Path::new(""));
        let is_in_temp = env
            .get("RUNNER_TEMP")
            .is_some_and(|temp| folder == Path::new(temp));
        let has_runners_name = path
            .file_stem()
            .and_then(OsStr::to_str)
            .is_some_and(|stem| Uuid::try_parse(stem).is_ok());
        // The runner has no extension for our own shell. For another, such a file is one that an action has downloaded.
        let is_script = path.extension().is_some() || stand_in == OWN_SHELL;
        is_in_temp && has_runners_name && is_script || folder.ends_with("act/workflow")
    })
}

/// What `shell: quota-guard …` stands for: the shell that it names, or else that of a plain `run:` step.
pub fn named_shell(arguments: &[OsString], env: &Env) -> (String, Vec<OsString>) {
    match arguments {
        [name, rest @ ..] if !rest.is_empty() => {
            (name.to_string_lossy().into_owned(), rest.to_vec())
        }
        _ => {
            let name = if programs::find("bash", env).is_some() {
                "bash"
            } else {
                "sh"
            };
            (name.to_owned(), [&["-e".into()], arguments].concat())
        }
    }
}

/// The front of a script step. `None` means that the guard has nothing to do with this, and nothing was started.
pub async fn guard(stand_in: &str, arguments: &[OsString], env: &Env) -> Option<u8> {
    // Only the step action's own steps have this variable, and that guards its command itself.
    if !is_given_step(stand_in, arguments, env) || env.exact(MATRIX_VARIABLE).is_some() {
        return None;
    }
    let (_, handover) = JobFolder::around(env).filter(|(_, handover)| handover.guards_scripts)?;
    let words = [&[SCRIPT.into(), stand_in.into()], arguments].concat();
    front::wait_for_worker(&handover.binary, &words, env, &off_path(env))
        .await
        .ok()
}

/// Runs the shell as if there were no guard.
pub fn become_real(stand_in: &str, arguments: &[OsString], env: &Env) -> Result<u8> {
    let changes = [off_path(env), front::tracking(env)].concat();
    if stand_in != OWN_SHELL {
        return programs::become_real(stand_in, arguments, env, &changes);
    }
    let (shell, arguments) = named_shell(arguments, env);
    programs::become_real(&shell, &with_extension(&shell, arguments)?, env, &changes)
}

/// The runner knows no file extension for our shell, while these run only a script that has theirs. It also gives
/// their scripts a frame that makes an error end them.
pub fn with_extension(shell: &str, arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let ("pwsh" | "powershell" | "cmd", [script]) = (shell, arguments.as_slice()) else {
        return Ok(arguments);
    };
    let shell = guard_core::run::shell::Shell::parse(shell)?;
    let copy = Path::new(script).with_extension(shell.extension);
    std::fs::write(&copy, shell.script(&std::fs::read_to_string(script)?))
        .context("the script could not be copied")?;
    Ok(shell
        .with_file(&copy.to_string_lossy())
        .into_iter()
        .skip(1)
        .map(OsString::from)
        .collect())
}

/// Inside a step, `which bash` and every shell that it starts must be the real ones.
fn off_path(env: &Env) -> Vec<(String, Option<String>)> {
    let is_ours = |folder: &PathBuf| {
        folder
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX))
    };
    // Windows spells it `Path`.
    let Some((name, path)) = env
        .iter()
        .find(|(name, _)| *name == "PATH" || cfg!(windows) && *name == "Path")
    else {
        return Vec::new();
    };
    let others =
        std::env::join_paths(std::env::split_paths(path).filter(|folder| !is_ours(folder)));
    others
        .into_iter()
        .map(|path| (name.to_owned(), Some(path.to_string_lossy().into_owned())))
        .collect()
}
