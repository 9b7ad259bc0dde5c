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

pub async fn run(
    run: &RunContext,
    task: &Task,
    variables: &Variables,
    listen: OutputMode,
    limit: Option<Duration>,
) -> Finished {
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

/// With the script's file, which lasts as long as it is held.
fn words(task: &Task, shell: &Shell) -> io::Result<(Vec<OsString>, Option<TempPath>)> {
    match task {
        Task::Program(words) => Ok((words.clone(), None)),
        Task::Digest(file) => Ok((
            vec![
                std::env::current_exe()?.into(),
                "digest".into(),
                "--".into(),
                file.into(),
            ],
            None,
        )),
        Task::Script(command) => {
            let written =
                NamedTempFile::with_suffix(format!(".{}", shell.extension)).and_then(|mut file| {
                    file.write_all(shell.script(command).as_bytes())?;
                    Ok((
                        shell.with_file(&file.path().to_string_lossy()),
                        Some(file.into_temp_path()),
                    ))
                });
            let (words, file) = written.or_else(|error| {
                shell
                    .with_text(command)
                    .map(|words| (words, None))
                    .ok_or(error)
            })?;
            Ok((words.into_iter().map(OsString::from).collect(), file))
        }
    }
}
