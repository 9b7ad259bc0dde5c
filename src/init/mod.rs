//! The `init` command: finds the scheduled workflow files, and prints or applies the change that puts the guard in
//! them.
//!
//! The `workflow` crate decides each change. The diff goes to standard output, and all else to standard error.

mod terminal;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command};
use diffy::{DiffOptions, PatchFormatter};
use indexmap::IndexMap;

use guard_base::env::Env;
use guard_base::text::{counted, inert};
use guard_io::clock::Clock;
use guard_workflow::file::workflow::FOLDER;
use guard_workflow::file::yaml::SIZE_LIMIT;
use guard_workflow::init::change;
use guard_workflow::init::change::{FALLBACK_VARIABLE, InitOptions};

use self::terminal::tell;
use crate::workflows::files;

pub fn cli() -> Command {
    let switch = |name: &'static str, help| {
        Arg::new(name)
            .long(name)
            .action(ArgAction::SetTrue)
            .help(help)
    };
    Command::new("init")
        .about("Print the change that guards the scheduled workflows")
        .arg(
            Arg::new("files")
                .value_name("WORKFLOW")
                .num_args(0..)
                .help("Workflow files, folders or globs"),
        )
        .arg(switch("write", "Apply the change"))
        .arg(switch(
            "backups",
            "Also add backup lines, and the conditions that they need",
        ))
}

pub fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let mut tally = Tally::default();
    for (path, named) in find(args, files::workspace(env))? {
        let name = name_in_diff(&path);
        let ask = |job_id: &str| terminal::ask_what_job_needs(&name, job_id);
        let options = InitOptions {
            named,
            backups: args.get_flag("backups"),
            at: Clock::from_env(env).now(),
            ask: &ask,
        };
        match edit_file(&path, &name, &options, args.get_flag("write"), env) {
            Ok(FileResult::NotScheduled) => {}
            Ok(FileResult::Unchanged) => tally.unchanged += 1,
            Ok(FileResult::Changed {
                adds_fallback_variable,
            }) => {
                tally.changed += 1;
                tally.adds_fallback_variable |= adds_fallback_variable;
            }
            Err(error) => {
                tell(&format!("{name}: Not changed, as {error:#}."));
                tally.failed += 1;
            }
        }
    }
    tell(&tally.last_line(args.get_flag("write")));
    Ok(if tally.failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

enum FileResult {
    NotScheduled,
    Unchanged,
    /// The file was changed, or would be with `--write`.
    Changed {
        adds_fallback_variable: bool,
    },
}

/// Prints one file's diff and notes. With `write`, it also saves the change.
fn edit_file(
    path: &Path,
    name: &str,
    options: &InitOptions,
    write: bool,
    env: &Env,
) -> Result<FileResult> {
    let before = read(path)?;
    let Some(change) = change::plan(&before, options)? else {
        return Ok(FileResult::NotScheduled);
    };
    let is_changed = change.text != before;
    if is_changed {
        if write {
            // A person can edit the file while a question waits for its answer.
            ensure!(
                read(path)? == before,
                "it was edited in the meantime; run `init` again"
            );
            std::fs::write(path, &change.text).context("it could not be written")?;
        }
        print_diff(name, &before, &change.text, env);
    }
    for note in &change.notes {
        tell(&format!("{name}: {}", note.text));
        for line in &note.to_paste {
            terminal::show_line(line);
        }
    }
    if !is_changed {
        return Ok(FileResult::Unchanged);
    }
    let adds_fallback_variable =
        change.text.contains(FALLBACK_VARIABLE) && !before.contains(FALLBACK_VARIABLE);
    Ok(FileResult::Changed {
        adds_fallback_variable,
    })
}

/// How many files came to each end.
#[derive(Default)]
struct Tally {
    unchanged: usize,
    changed: usize,
    failed: usize,
    /// Some file now reads the repository variable that lists the fallback models, which the person may set.
    adds_fallback_variable: bool,
}

impl Tally {
    fn last_line(&self, is_written: bool) -> String {
        if self.changed == 0 {
            let line = if self.failed > 0 {
                "Nothing was changed."
            } else if self.unchanged > 0 {
                "Nothing to change."
            } else {
                "No workflow has a schedule, so there is nothing to guard."
            };
            return line.to_owned();
        }
        let files = counted(self.changed, "file");
        if !is_written {
            format!("{files} would change. Add --write to apply this.")
        } else if self.adds_fallback_variable {
            format!(
                "Changed {files}. The guard picks fallback models that cost no more. To name them yourself, set the \
                 repository variable {FALLBACK_VARIABLE}."
            )
        } else {
            format!("Changed {files}.")
        }
    }
}

/// Each workflow file, and whether the user named it directly and not by its folder or a glob. A file that is named
/// directly is guarded even if it shows no sign of calling a model.
fn find(args: &ArgMatches, root: &Path) -> Result<IndexMap<PathBuf, bool>> {
    let names: Vec<&str> = args
        .get_many::<String>("files")
        .map_or(vec![FOLDER], |names| names.map(String::as_str).collect());
    let mut found = IndexMap::new();
    for name in names {
        let paths = files::expand(name, root);
        ensure!(
            !paths.is_empty(),
            "nothing was changed, as no workflow file was found at {name}; run this in the repository's root, or name \
             the files"
        );
        for path in paths {
            let named = path.file_name() == Path::new(name).file_name();
            *found.entry(path).or_default() |= named;
        }
    }
    Ok(found)
}

/// Reads the whole file, and fails on bytes that are not UTF-8, since replacing them would damage it when it is
/// saved.
fn read(path: &Path) -> Result<String> {
    let size = path.metadata().context("it could not be read")?.len();
    ensure!(size <= SIZE_LIMIT as u64, "it is over the limit of 1 MiB");
    String::from_utf8(std::fs::read(path).context("it could not be read")?)
        .ok()
        .context("it is not saved as UTF-8")
}

/// The file's path from the current folder if it is under that, since `git apply` takes no absolute path and no `..`.
fn name_in_diff(path: &Path) -> String {
    if let Ok(absolute) = path.canonicalize()
        && let Ok(current_folder) = Path::new(".").canonicalize()
        && let Ok(relative) = absolute.strip_prefix(current_folder)
    {
        return relative.display().to_string();
    }
    path.display().to_string()
}

/// Prints a unified diff. Into a file or a pipe it goes byte for byte, so that `git apply` takes it. For a terminal
/// or a runner's log, whatever they could take for a command is made harmless.
fn print_diff(name: &str, before: &str, after: &str, env: &Env) {
    let name = name.trim_start_matches('/').replace('\\', "/");
    let mut options = DiffOptions::new();
    options
        .set_original_filename(format!("a/{name}"))
        .set_modified_filename(format!("b/{name}"));
    let patch = options.create_patch(before, after);
    let diff = PatchFormatter::new()
        .suppress_blank_empty(false)
        .fmt_patch(&patch)
        .to_string();
    let is_shown = std::io::stdout().is_terminal() || env.get("GITHUB_ACTIONS").is_some();
    let text = if is_shown { inert(&diff) } else { diff };
    // A closed pipe must not stop the other files from being written.
    let _ = std::io::stdout().write_all(text.as_bytes());
}
