//! The private folder through which the processes of one guarded job work together.
//!
//! The job's start leaves a `Handover` and a journal (a list of events) in it, and each guarded step a journal and a
//! `StepNote`. A process that may still add to its journal holds a lock file beside the journal. The system frees the
//! lock when the process ends, even by a crash. A gateway is a local server that relays a step's model requests.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use guard_base::env::Env;
use guard_base::say;
use guard_core::job::ending::StepNote;
use guard_core::job::outline::JobOutline;
use guard_core::job::settings::Values;
use guard_core::record::outcome::FailOn;
use guard_gateway::addresses::Binding;
use guard_gateway::answers::file::SharedAnswers;
use guard_io::files::replace;

use super::cache::CacheEntry;
use crate::run::locate::JOB_FOLDER_VARIABLE;

/// How often a process in the background looks whether the job is over.
const TICK: Duration = Duration::from_millis(50);
/// How long to wait for another of the guard's processes to start or stop.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct JobFolder(pub PathBuf);

/// What the job's start leaves for its steps and its end.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Handover {
    pub started: Option<SystemTime>,
    /// The action's output of this name: whether the job's later steps should do their work.
    pub proceed: bool,
    /// The run leaves its slot to another run, so no later step may publish.
    pub skips_slot: bool,
    /// The warning for a script that is held back in such a run, in the job's language.
    pub held_script_warning: String,
    /// False after bad settings or a cancel at the job's start.
    pub guards_scripts: bool,
    /// The path of this program.
    pub binary: PathBuf,
    /// The folder of the stand-ins, which are links to this binary that have the names of shells.
    pub shells: PathBuf,
    /// The variables that name the job's state.
    pub identity: Values,
    /// The job's inputs that also apply to its steps.
    pub for_steps: Values,
    /// The job's API keys and provider addresses, which a step that lacks them may use for its fallback models.
    pub access: Values,
    pub fail_on: FailOn,
    /// The file in which the steps store models' answers, so that a failed run can resume. `None` if none are stored.
    pub answers: Option<SharedAnswers>,
    /// What the workflow file says of the job's steps.
    pub outline: JobOutline,
    /// The entries to save in the Actions cache at the job's end.
    pub cache: Vec<CacheEntry>,
}

/// What the gateway for the whole job (`intercept: true`) writes to the folder once it listens.
#[derive(Serialize, Deserialize)]
pub struct Listening {
    /// Its ports and secret, which a restarted gateway takes again.
    pub binding: Binding,
    /// The environment variables that send later steps' requests to it.
    pub variables: Values,
}

impl JobFolder {
    /// Makes the folder. Its name starts with a dot, to keep it from a step that frees space with `rm -rf "$RUNNER_TEMP"/*`.
    pub fn create(env: &Env) -> Result<Self> {
        let parent = env
            .get("RUNNER_TEMP")
            .map_or_else(std::env::temp_dir, PathBuf::from);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let made = builder.prefix(".quota-guard-job-").tempdir_in(&parent);
        Ok(Self(
            made.with_context(|| say!("folder-not-made", parent = parent.display().to_string()))?
                .keep(),
        ))
    }

    /// The guarded job that this process runs in.
    pub fn around(env: &Env) -> Option<(Self, Handover)> {
        let folder = Self(env.get(JOB_FOLDER_VARIABLE)?.into());
        let handover = folder.handover().ok()?;
        Some((folder, handover))
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    /// The file in which steps can write lines for the job's report.
    pub fn notices(&self) -> PathBuf {
        self.0.join("notices")
    }

    pub fn handover(&self) -> Result<Handover> {
        read(&self.0.join("handover"))
    }

    pub fn hand_over(&self, handover: &Handover) -> Result<()> {
        write(&self.0.join("handover"), handover)
    }

    pub fn listening(&self) -> Option<Listening> {
        read(&self.0.join("listening")).ok()
    }

    pub fn announce(&self, listening: &Listening) -> Result<()> {
        write(&self.0.join("listening"), listening)
    }

    /// Creates the journal of one more guarded step, under the first number that is free, and gives its path.
    pub fn add_step(&self) -> io::Result<PathBuf> {
        let mut number = 0;
        loop {
            match File::create_new(self.step(number)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                made => return made.map(|_| self.step(number)),
            }
        }
    }

    pub fn note_step(journal: &Path, note: &StepNote) -> Result<()> {
        write(&journal.with_extension("note"), note)
    }

    /// Each journal with its note, in the order in which the steps began.
    pub fn steps(&self) -> Vec<(PathBuf, StepNote)> {
        let journals = (0..)
            .map(|number| self.step(number))
            .take_while(|path| path.exists());
        journals
            .map(|path| {
                let note = read(&path.with_extension("note")).unwrap_or_default();
                (path, note)
            })
            .collect()
    }

    fn step(&self, number: usize) -> PathBuf {
        self.0.join(format!("step-{number}"))
    }

    /// Takes the lock beside `journal`, until the returned file is dropped. `None` while another process holds it.
    pub fn hold(journal: &Path) -> Option<File> {
        let lock = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(journal.with_extension("lock"))
            .ok()?;
        lock.try_lock().ok()?;
        Some(lock)
    }

    /// Whether the job has ended. The runner empties its temporary folder after a job, so this also comes true where `end`
    /// never ran.
    pub fn is_over(&self) -> bool {
        !self.0.join("handover").exists()
    }

    /// Has every gateway of the job stop guarding, and waits for the last lines of their journals.
    pub async fn close(&self) {
        // The gateways poll `is_over`, which this makes true.
        let _ = fs::remove_file(self.0.join("handover"));
        let journals: Vec<PathBuf> = self
            .steps()
            .into_iter()
            .map(|(path, _)| path)
            .chain([self.journal()])
            .collect();
        patiently(|| journals.iter().all(|journal| Self::hold(journal).is_some())).await;
    }
}

pub async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(TICK).await;
    }
}

/// Waits until `holds` does, or gives up quietly after `PATIENCE`.
pub async fn patiently(holds: impl Fn() -> bool) {
    let _ = tokio::time::timeout(PATIENCE, until(holds)).await;
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| say!("file-unreadable", path = path.display().to_string()))
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(value)?;
    replace(path, |file| file.write_all(&bytes))
        .with_context(|| say!("file-unwritable", path = path.display().to_string()))
}
