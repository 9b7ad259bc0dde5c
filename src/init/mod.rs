//! `init`: finds the scheduled workflows, and prints or applies the change that guards them.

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
use guard_workflow::init::change;
use guard_workflow::init::change::{FALLBACK_VARIABLE, InitOptions};
use guard_workflow::schedule::workflow::FOLDER;
use guard_workflow::schedule::yaml::SIZE_LIMIT;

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
    let (mut scheduled, mut changed, mut failed) = (0, 0, 0);
    let mut next = String::new();
    for (path, named) in find(args, files::workspace(env))? {
        let name = name_in_diff(&path);
        let ask = |job_id: &str| terminal::ask_what_job_needs(&name, job_id);
        let options = InitOptions {
            named,
            backups: args.get_flag("backups"),
            at: Clock::from_env(env).now(),
            ask: &ask,
        };
        let mut edit = || {
            let before = read(&path)?;
            let Some(change) = change::plan(&before, &options)? else {
                return Ok(());
            };
            if change.text != before {
                if args.get_flag("write") {
                    // A person can edit the file while a question waits for its answer.
                    ensure!(
                        read(&path)? == before,
                        "it was edited in the meantime; run `init` again"
                    );
                    std::fs::write(&path, &change.text).context("it could not be written")?;
                }
                print_diff(&name, &before, &change.text, env);
                changed += 1;
                if change.text.contains(FALLBACK_VARIABLE) && !before.contains(FALLBACK_VARIABLE) {
                    next = format!(
                        " Set the repository variable {FALLBACK_VARIABLE} to the models to try next."
                    );
                }
            }
            for note in &change.notes {
                tell(&format!("{name}: {}", note.text));
                note.to_paste
                    .iter()
                    .for_each(|line| terminal::show_line(line));
            }
            scheduled += 1;
            anyhow::Ok(())
        };
        if let Err(error) = edit() {
            tell(&format!("{name}: Not changed, as {error:#}."));
            failed += 1;
        }
    }
    tell(&match changed {
        0 if scheduled + failed == 0 => {
            "No workflow has a schedule, so there is nothing to guard.".to_owned()
        }
        0 if failed > 0 => "Nothing was changed.".to_owned(),
        0 => "Nothing to change.".to_owned(),
        _ if args.get_flag("write") => format!("Changed {}.{next}", counted(changed, "file")),
        _ => format!(
            "{} would change. Add --write to apply this.",
            counted(changed, "file")
        ),
    });
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Each file, and whether it was named itself and not by its folder or a glob.
fn find(args: &ArgMatches, root: &Path) -> Result<IndexMap<PathBuf, bool>> {
    let names: Vec<&str> = args
        .get_many::<String>("files")
        .map_or(vec![FOLDER], |it| it.map(String::as_str).collect());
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

/// Strictly, since the text is written back.
fn read(path: &Path) -> Result<String> {
    let size = path.metadata().context("it could not be read")?.len();
    ensure!(size <= SIZE_LIMIT as u64, "it is over the limit of 1 MiB");
    String::from_utf8(std::fs::read(path).context("it could not be read")?)
        .ok()
        .context("it is not saved as UTF-8")
}

/// From the current folder if the file is under it, since `git apply` takes no absolute path and no `..`.
fn name_in_diff(path: &Path) -> String {
    let within = || {
        Some(
            path.canonicalize()
                .ok()?
                .strip_prefix(Path::new(".").canonicalize().ok()?)
                .ok()?
                .to_owned(),
        )
    };
    within().as_deref().unwrap_or(path).display().to_string()
}

/// Into a file or a pipe it goes byte for byte, so that `git apply` takes it.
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
    // A closed pipe must not stop the other files from being written.
    let _ = std::io::stdout().write_all(if is_shown { inert(&diff) } else { diff }.as_bytes());
}
