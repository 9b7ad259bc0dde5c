//! The `explain` command: says what a model provider's error means and what to do about it.
//!
//! It reads a saved response or a job's log from a file or standard input. `guard_wire` classifies and words the
//! error.

use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::{fs::File, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use guard_base::env::Env;
use guard_base::redact::Redactor;
use guard_io::clock::Clock;
use guard_wire::classify::saved;
use guard_wire::classify::saved::Form;
use guard_wire::diagnosis::Diagnosis;
use guard_wire::explanation::Explanation;
use guard_wire::logs::LogScanner;

/// This many bytes are read first, to tell a log from a response. A log is then read in pieces of the same size.
const START_BYTES: u64 = 4 << 20;
/// The largest response that is explained. Unlike a log, it is held in memory whole.
const RESPONSE_BYTES: u64 = 256 << 20;

pub fn cli() -> Command {
    let file = "A log, a response as `curl -i` prints it, or its body [default: standard input]";
    Command::new("explain")
        .about("Say what a model provider's error means and what to do")
        .arg(
            Arg::new("file")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help(file),
        )
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .help("Print the answer as JSON"),
        )
}

pub async fn execute(args: &ArgMatches, env: &Env) -> Result<ExitCode> {
    let now = Clock::from_env(env).now();
    let file = args
        .get_one::<PathBuf>("file")
        .filter(|path| path.as_os_str() != "-");
    let (form, diagnosis) = match file {
        Some(path) => File::open(path)
            .and_then(|file| read(file, now))
            .with_context(|| format!("nothing was explained: could not read {}", path.display()))?,
        None if io::stdin().is_terminal() => {
            bail!("nothing was explained: name a file, or pipe a log or response in")
        }
        None => read(io::stdin().lock(), now)
            .context("nothing was explained: could not read standard input")?,
    };
    let explanation = Explanation::new(form, diagnosis, &Redactor::from_env(env), now);
    let output = if args.get_flag("json") {
        explanation.json()?
    } else {
        explanation.text()
    };
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("could not print the explanation")
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Tells whether the input is a log or a response, and diagnoses the error in it, if there is one.
fn read(mut input: impl Read, now: DateTime<Utc>) -> io::Result<(Form, Option<Diagnosis>)> {
    let mut bytes = Vec::new();
    input.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
    let is_utf16 = matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    if is_utf16 {
        return Err(io::Error::other("it is UTF-16; save it as UTF-8"));
    }
    let is_gzip_or_zip = matches!(bytes[..], [0x1F, 0x8B, ..] | [b'P', b'K', 3, 4, ..]);
    if is_gzip_or_zip {
        return Err(io::Error::other("it is compressed; unpack it first"));
    }
    let form = saved::form(&bytes);
    if form == Form::Log {
        let mut scanner = LogScanner::default();
        while !bytes.is_empty() {
            scanner.push(&bytes);
            bytes.clear();
            input.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
        }
        return Ok((form, scanner.finish(now).map(|(diagnosis, _)| diagnosis)));
    }
    input.take(RESPONSE_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > RESPONSE_BYTES {
        return Err(io::Error::other(
            "a response may be at most 256 MB; keep its head and the end of its body",
        ));
    }
    Ok((form, saved::judge(&bytes, now)))
}
