//! The stand-in for Docker and its like. A stand-in is this binary, put on a step's `PATH` under another program's
//! name.
//!
//! A container has a loopback of its own, so it cannot reach the guard's proxy. The stand-in therefore starts the real
//! program with the user's own values in place of the guard's: in its variables, in its arguments and in any
//! `--env-file`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use guard_base::env::Env;
use guard_io::programs;

use super::replaced::Replacements;

pub const PROGRAMS: [&str; 6] = [
    "docker",
    "docker-compose",
    "podman",
    "podman-compose",
    "buildah",
    "nerdctl",
];
const FILE_FLAG: &str = "--env-file";

/// Turns this process into the real program `name`. It returns only if that could not be started.
pub fn become_real(name: &str, arguments: &[OsString], env: &Env) -> Result<u8> {
    let replacements = Replacements::around(env);
    // A copy of an `--env-file` has no name on disk, and lasts only while it is open, so it is held here.
    let mut copies = Vec::new();
    let mut restored = Vec::new();
    let mut follows_flag = false;
    for argument in arguments {
        let Some(text) = argument.to_str() else {
            restored.push(argument.clone());
            continue;
        };
        // The file is named either as `--env-file=FILE` or as `--env-file FILE`.
        let joined = text
            .strip_prefix(FILE_FLAG)
            .and_then(|rest| rest.strip_prefix('='));
        let file = if follows_flag { Some(text) } else { joined };
        follows_flag = text == FILE_FLAG;
        if let Some(file) = file
            && let Ok(Some((path, copy))) = restored_copy(file, &replacements)
        {
            let flag = &text[..text.len() - file.len()];
            restored.push(format!("{flag}{path}").into());
            copies.push(copy);
        } else {
            restored.push(replacements.undo_in(text).into());
        }
    }
    programs::become_real(name, &restored, env, &replacements.undo(env))
}

/// Copies the `--env-file` at `file`, with the user's values put back. Gives the path at which the real program can
/// read the copy, and the open copy. `None` if the original needs no change. A pipe, as in `--env-file <(env)`, can be
/// read only once, and is always copied.
fn restored_copy(file: &str, replacements: &Replacements) -> io::Result<Option<(String, File)>> {
    let text = std::fs::read_to_string(file)?;
    let restored = replacements.undo_in_lines(&text);
    if restored == text && Path::new(file).is_file() {
        return Ok(None);
    }
    let mut copy = tempfile::tempfile()?;
    copy.write_all(restored.as_bytes())?;
    io::Seek::rewind(&mut copy)?;
    Ok(Some((hand_down(&copy)?, copy)))
}

/// Lets the real program inherit the open `file`, and gives the path at which it can read it.
#[cfg(unix)]
fn hand_down(file: &File) -> io::Result<String> {
    rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty())?;
    Ok(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))
}

#[cfg(not(unix))]
fn hand_down(_: &File) -> io::Result<String> {
    Err(io::ErrorKind::Unsupported.into())
}
