//! Shows which jobs are using a state folder now, on a machine whose runners share a home folder.
//!
//! No process of ours lasts through a whole job, so a lock cannot show that. Each job leaves a token in its
//! `RUNNER_TEMP`, which the runner empties when the job ends, and a pointer to that token in the state folder.
//!
//! The token is a plain file, and no credential. A state is named here by the start of its cache key.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use guard_base::env::Env;
use guard_base::text::short_hash;
use guard_io::files::replace;

/// The subfolder of the state folder that holds the pointers. Each is a file that holds the path of one job's token.
const POINTERS: &str = "running";
/// Together they tell a job from every other on the machine.
const JOB_VARIABLES: [&str; 4] = [
    "RUNNER_TEMP",
    "GITHUB_RUN_ID",
    "GITHUB_RUN_ATTEMPT",
    "GITHUB_JOB",
];

/// This job's token. It holds a line for each state that one of the job's guards has used.
pub struct JobToken {
    id: String,
    token: PathBuf,
}

impl JobToken {
    /// `None` where there is no runner.
    pub fn of(env: &Env) -> Option<Self> {
        let id = short_hash(
            &JOB_VARIABLES
                .map(|name| env.get(name).unwrap_or_default())
                .join("\n"),
        );
        let token = Path::new(env.get("RUNNER_TEMP")?).join(format!(".quota-guard-running-{id}"));
        Some(Self { id, token })
    }

    /// Counts one more guarded step that lacks the input `name`, and gives its number, from 1. Steps may do this at the
    /// same time, so each appends one byte to a file and takes its own position as its number.
    pub fn count_step(&self) -> io::Result<u64> {
        let mut tally = File::options()
            .create(true)
            .append(true)
            .open(self.token.with_extension("steps"))?;
        tally.write_all(b"|")?;
        tally.stream_position()
    }

    /// The states that other jobs are using in `folder`. The pointers of jobs that have ended are removed.
    pub fn others_in(&self, folder: &Path) -> Vec<String> {
        let mut states = Vec::new();
        let pointers = folder
            .join(POINTERS)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        for pointer in pointers.filter(|pointer| pointer.file_name() != self.id.as_str()) {
            let Ok(token) = fs::read_to_string(pointer.path()) else {
                continue;
            };
            if Path::new(&token).exists() {
                states.extend(lines(Path::new(&token)));
            } else {
                let _ = fs::remove_file(pointer.path());
            }
        }
        states
    }

    /// Shows other jobs on this machine that this one is using `state` in `folder`.
    pub fn announce(&self, folder: &Path, state: &str) -> io::Result<()> {
        writeln!(
            File::options()
                .create(true)
                .append(true)
                .open(&self.token)?,
            "{state}"
        )?;
        let pointer = folder.join(POINTERS).join(&self.id);
        replace(&pointer, |file| {
            file.write_all(self.token.to_string_lossy().as_bytes())
        })
    }

    /// Removes the token, which shows other jobs that this one has ended.
    pub fn end(&self) {
        let _ = fs::remove_file(&self.token);
    }
}

fn lines(path: &Path) -> Vec<String> {
    fs::read_to_string(path)
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}
