//! Runs the user's commands, all in the same shell and directory.

use std::io::{self, Write};
use std::{ffi::OsString, time::Duration};

use tempfile::{NamedTempFile, TempPath};

use guard_core::run::shell::Shell;
use guard_core::run::task::Task;

use super::context::RunContext;
use super::output::OutputMode;
use super::process;
use super::process::{Finished, Launch};
use super::variables::Variables;

/// Runs `task` to its end, or until the time `limit`. `listen` says whether its output is shown or only captured.
pub async fn run(
    run: &RunContext,
    task: &Task,
    variables: &Variables,
    listen: OutputMode,
    limit: Option<Duration>,
) -> Finished {
    // `_script` keeps the script's file on disk until the command has ended.
    let (words, _script) = match words(task, &run.settings.shell) {
        Ok(words) => words,
        Err(error) => return Finished::not_started(error.to_string()),
    };
    let directory = run.settings.working_directory.as_deref();
    let launch = Launch {
        words: &words,
        directory,
        variables,
        listen,
        limit,
        passes_signals: run.is_script_step,
    };
    process::run(launch, &run.secrets, &run.cancellation, &run.clock).await
}

/// The command line for `task`, and the script's file if it has one. The file is removed when its path is dropped.
fn words(task: &Task, shell: &Shell) -> io::Result<(Vec<OsString>, Option<TempPath>)> {
    let as_os_strings = |words: Vec<String>| words.into_iter().map(OsString::from).collect();
    match task {
        Task::Program(words) => Ok((words.clone(), None)),
        // The digest is a built-in command, so this binary runs it.
        Task::Digest(file) => {
            let binary = std::env::current_exe()?;
            Ok((
                vec![binary.into(), "digest".into(), "--".into(), file.into()],
                None,
            ))
        }
        Task::Script(command) => match write_script(command, shell) {
            Ok(file) => {
                let words = shell.with_file(&file.to_string_lossy());
                Ok((as_os_strings(words), Some(file)))
            }
            // The disk may be full, and some shells can do without a file.
            Err(error) => {
                let words = shell.with_text(command).ok_or(error)?;
                Ok((as_os_strings(words), None))
            }
        },
    }
}

fn write_script(command: &str, shell: &Shell) -> io::Result<TempPath> {
    let mut file = NamedTempFile::with_suffix(format!(".{}", shell.extension))?;
    file.write_all(shell.script(command).as_bytes())?;
    Ok(file.into_temp_path())
}
