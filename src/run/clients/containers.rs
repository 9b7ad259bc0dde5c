//! A container has a loopback of its own, so it cannot reach the proxy. Inside a step, the programs that start
//! containers therefore have stand-ins, which give them the user's own variables again.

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

/// Comes back only if the real program could not be started.
pub fn become_real(name: &str, arguments: &[OsString], env: &Env) -> Result<u8> {
    let replacements = Replacements::around(env);
    // The copies have no names, and last only while they are open.
    let mut copies = Vec::new();
    let mut restored = Vec::new();
    let mut follows_flag = false;
    for argument in arguments {
        let Some(text) = argument.to_str() else {
            restored.push(argument.clone());
            continue;
        };
        let joined = text
            .strip_prefix(FILE_FLAG)
            .and_then(|rest| rest.strip_prefix('='));
        let file = if follows_flag { Some(text) } else { joined };
        follows_flag = text == FILE_FLAG;
        match file.and_then(|file| Some((file, restored_copy(file, &replacements).ok()??))) {
            Some((file, (path, copy))) => {
                restored.push(format!("{}{path}", &text[..text.len() - file.len()]).into());
                copies.push(copy);
            }
            None => restored.push(replacements.undo_in(text).into()),
        }
    }
    programs::become_real(name, &restored, env, &replacements.undo(env))
}

/// A file of variables with the user's values, and the path at which the real program can read it. `None` if the file
/// itself will do. A pipe, as in `--env-file <(env)`, can be read only once, and is always copied.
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

#[cfg(unix)]
fn hand_down(file: &File) -> io::Result<String> {
    rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty())?;
    Ok(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))
}

#[cfg(not(unix))]
fn hand_down(_: &File) -> io::Result<String> {
    Err(io::ErrorKind::Unsupported.into())
}
