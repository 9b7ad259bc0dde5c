//! Writes the files that a step's clients need in order to use the guard's proxy, above all the bundles of certificate
//! authorities that make them trust it. Any user can read these files, so none holds a key or the proxy's login.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::pki_types::CertificateDer;
use tempfile::TempDir;

use guard_base::env::Env;
use guard_gateway::tls;
use guard_gateway::tls::AUTHORITY_VARIABLES;
use guard_io::files;

use super::proxy::Changes;

/// The file that one of these variables names replaces a client's list of authorities.
const REPLACING: [&str; 4] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
];
/// The file that one of these variables names adds to a client's list. Node reads it at every start, so the system's
/// authorities are left out of it.
const ADDING: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];
/// The file with the system's authorities, the user's and ours.
pub const BUNDLE: &str = "all.pem";
/// Where the files are kept, since a step may empty `TMPDIR`. On macOS the guard does not remove them, so they go to
/// `/tmp`, which the system clears.
const APART_FROM_TEMP: &str = if cfg!(target_os = "linux") {
    "/var/tmp"
} else {
    "/tmp"
};

/// The folder of the clients' files. On Linux it is removed when this is dropped. On other systems the guard cannot
/// tell for sure whether a process still needs it, so there it stays.
pub struct ClientFolder(TempDir);

impl ClientFolder {
    pub fn create() -> io::Result<Self> {
        if cfg!(unix)
            && let Ok(folder) = Self::create_in(Path::new(APART_FROM_TEMP))
        {
            return Ok(folder);
        }
        Self::create_in(&std::path::absolute(std::env::temp_dir())?)
    }

    /// The name begins with a dot, which saves the folder from a step that frees space with `rm -rf /var/tmp/*`.
    fn create_in(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(".quota-guard-")
            .disable_cleanup(!cfg!(target_os = "linux"));
        let folder = builder.tempdir_in(parent)?;
        open_to_all(folder.path(), 0o755)?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// The files and folders of authorities that the step's variables name.
pub fn users_authorities(env: &Env, directory: Option<&Path>) -> Vec<PathBuf> {
    AUTHORITY_VARIABLES
        .iter()
        .filter_map(|name| named_file(name, env, directory))
        .unique()
        .collect()
}

/// The variable, if any, that names a list of authorities which is not there yet. The step may be about to write that
/// list, and our bundle would hide it.
pub fn missing_authorities(env: &Env, directory: Option<&Path>) -> Option<&'static str> {
    REPLACING
        .into_iter()
        .find(|name| named_file(name, env, directory).is_some_and(|file| !file.exists()))
}

/// Writes the bundles, and gives the variables that make clients trust `ours`, the proxy's authority, beside all that
/// they trusted before. `directory` is the command's working directory.
pub fn write_bundles(
    folder: &Path,
    ours: &CertificateDer<'static>,
    env: &Env,
    directory: Option<&Path>,
) -> io::Result<Changes> {
    let system = tls::SYSTEM_AUTHORITIES.iter().cloned();
    let users = users_authorities(env, directory)
        .into_iter()
        .flat_map(|path| tls::certificates(&path));
    let all = as_pem(system.chain(users).chain([ours.clone()]));
    let bundle = write(folder.join(BUNDLE), &all)?;
    let mut changes: Changes = REPLACING
        .map(|name| (name.to_owned(), bundle.to_string_lossy().into_owned()))
        .into();
    for name in ADDING {
        let file = named_file(name, env, directory);
        // The step may be about to write this file, so its variable is left alone.
        if file.as_ref().is_some_and(|file| !file.exists()) {
            continue;
        }
        let users = file.iter().flat_map(|path| tls::certificates(path));
        let added = write(
            folder.join(format!("{name}.pem")),
            &as_pem(users.chain([ours.clone()])),
        )?;
        changes.push((name.to_owned(), added.to_string_lossy().into_owned()));
    }
    Ok(changes)
}

/// The path in `variable`, as the command would find it from its working `directory`.
fn named_file(variable: &str, env: &Env, directory: Option<&Path>) -> Option<PathBuf> {
    let path = env.path(env.get(variable)?);
    Some(directory.unwrap_or(Path::new("")).join(path))
}

pub fn as_pem(certificates: impl Iterator<Item = CertificateDer<'static>>) -> String {
    let blocks: Vec<Pem> = certificates
        .unique()
        .map(|certificate| Pem::new("CERTIFICATE", certificate.to_vec()))
        .collect();
    pem::encode_many_config(&blocks, EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// Writes a file that every user can read, and gives its path back.
pub fn write(path: PathBuf, text: &str) -> io::Result<PathBuf> {
    files::replace(&path, |file| file.write_all(text.as_bytes()))?;
    open_to_all(&path, 0o644)?;
    Ok(path)
}

/// Sets permissions that let other users in, since the command may start its client as another user.
#[cfg(unix)]
pub fn open_to_all(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub fn open_to_all(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
