//! The files through which a step's clients find the proxy and trust it. None of them holds a key or the proxy's login.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::pki_types::CertificateDer;
use tempfile::TempDir;

use guard_base::env::Env;
use guard_io::files;

use super::proxy::Changes;
use crate::gateway::tls;
use crate::gateway::tls::AUTHORITY_VARIABLES;

/// The file that each of these names replaces the client's list of authorities.
const REPLACING: [&str; 4] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
];
/// These add to it. Node reads the file at every start, so it is kept short.
const ADDING: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];
/// The file with the system's authorities, the user's and ours.
pub const BUNDLE: &str = "all.pem";
/// A step may empty `TMPDIR`, so the files are kept elsewhere. macOS keeps the folder, and so needs a place that it clears.
const APART_FROM_TEMP: &str = if cfg!(target_os = "linux") {
    "/var/tmp"
} else {
    "/tmp"
};

/// Removed when it is dropped, on Linux. Elsewhere a process that still needs it cannot be found for sure.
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

    /// The dot keeps it from a step that frees space with `rm -rf /var/tmp/*`.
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

/// A variable that names a list which is not there yet. The step may be about to write it, and ours would hide it.
pub fn missing_authorities(env: &Env, directory: Option<&Path>) -> Option<&'static str> {
    REPLACING
        .into_iter()
        .find(|name| named_file(name, env, directory).is_some_and(|file| !file.exists()))
}

/// Gives the variables that make clients trust `ours`, beside all that they trusted before.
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
    let all = write(
        folder.join(BUNDLE),
        &as_pem(system.chain(users).chain([ours.clone()])),
    )?;
    let mut changes: Changes = REPLACING
        .map(|name| (name.to_owned(), all.to_string_lossy().into_owned()))
        .into();
    for name in ADDING {
        let file = named_file(name, env, directory);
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

fn named_file(variable: &str, env: &Env, directory: Option<&Path>) -> Option<PathBuf> {
    Some(
        directory
            .unwrap_or(Path::new(""))
            .join(env.path(env.get(variable)?)),
    )
}

pub fn as_pem(certificates: impl Iterator<Item = CertificateDer<'static>>) -> String {
    let blocks: Vec<Pem> = certificates
        .unique()
        .map(|it| Pem::new("CERTIFICATE", it.to_vec()))
        .collect();
    pem::encode_many_config(&blocks, EncodeConfig::new().set_line_ending(LineEnding::LF))
}

pub fn write(path: PathBuf, text: &str) -> io::Result<PathBuf> {
    files::replace(&path, |file| file.write_all(text.as_bytes()))?;
    open_to_all(&path, 0o644)?;
    Ok(path)
}

/// The command may start its client as another user.
#[cfg(unix)]
pub fn open_to_all(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub fn open_to_all(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}
