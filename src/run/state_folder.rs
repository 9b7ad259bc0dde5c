//! The state folder. Nothing in it is needed: whatever cannot be read or written costs a warning.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;
use guard_base::secrets::Secrets;
use guard_base::text::short_hash;
use guard_core::quota::ledger::Ledger;
use guard_core::run::state::JobState;
use guard_io::files::replace;

const VERSION: u32 = 1;
const JOB_FILE: &str = "job.json";
const FILE_LIMIT: u64 = 32 << 20;

#[derive(Default, Serialize, Deserialize)]
struct SharedState {
    ledger: Ledger,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    state: T,
}

#[derive(Debug, thiserror::Error)]
#[error("a newer quota-guard wrote it (format {version})")]
struct NewerState {
    path: PathBuf,
    version: u32,
}

pub struct StateFolder {
    /// For all jobs of the repository.
    pub shared: PathBuf,
    pub job: PathBuf,
    sibling: Option<String>,
}

impl StateFolder {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self {
            shared: folder.join("shared"),
            job: folder.join("jobs").join(short_hash(name)),
            sibling: None,
        }
    }

    /// Jobs of one name have one folder, since a cache entry is restored only to its own path. Each has its own file.
    pub fn of_sibling(self, sibling: Option<String>) -> Self {
        Self { sibling, ..self }
    }

    /// The command's own folder.
    pub fn user_folder(&self) -> PathBuf {
        self.job.join("user")
    }

    /// With a warning for each thing that went wrong.
    pub fn load(&self, now: DateTime<Utc>) -> (JobState, Vec<String>) {
        if !self.job_file().exists() {
            // Moved, so that a sibling added much later does not find an old incident in it.
            let _ = fs::rename(self.job.join(JOB_FILE), self.job_file());
        }
        let (state, errors) = self.look(now);
        let warn = |error: anyhow::Error| {
            let newer = error.downcast_ref::<NewerState>();
            let moved = newer.is_some_and(|it| {
                fs::rename(
                    &it.path,
                    it.path.with_extension(format!("v{}.json", it.version)),
                )
                .is_ok()
            });
            format!(
                "{error:#}{}; the run goes on without it",
                if moved { ", so it was set aside" } else { "" }
            )
        };
        (state, errors.into_iter().map(warn).collect())
    }

    /// Changes nothing on disk.
    pub fn look(&self, now: DateTime<Utc>) -> (JobState, Vec<anyhow::Error>) {
        let mut errors = Vec::new();
        let mut state: JobState = read(&self.job_file())
            .map_err(|it| errors.push(it))
            .ok()
            .flatten()
            .unwrap_or_default();
        let shared: SharedState = read(&self.shared_file())
            .map_err(|it| errors.push(it))
            .ok()
            .flatten()
            .unwrap_or_default();
        state.ledger = state.ledger.without_future(now);
        state.ledger.merge(shared.ledger.without_future(now));
        (state, errors)
    }

    pub fn ledger_changed_at(&self) -> Option<SystemTime> {
        self.shared_file().metadata().ok()?.modified().ok()
    }

    /// Every job that has state in `folder`.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let within = |path: PathBuf| {
            path.read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
        };
        let of_file = |file: PathBuf| {
            let name = file
                .file_name()?
                .to_str()?
                .strip_prefix("job")?
                .strip_suffix(".json")?;
            let sibling = name.strip_prefix('-').map(str::to_owned);
            // A dot marks a file that was set aside.
            (!name.contains('.')).then_some(Self {
                shared: folder.join("shared"),
                job: file.parent()?.into(),
                sibling,
            })
        };
        within(folder.join("jobs"))
            .flat_map(within)
            .filter_map(of_file)
            .collect()
    }

    pub fn save(&self, state: &mut JobState, secrets: &Secrets, now: DateTime<Utc>) -> Result<()> {
        // Another job on this machine may have spent quota meanwhile.
        if let Ok(Some(SharedState { ledger })) = read(&self.shared_file()) {
            state.ledger.merge(ledger.without_future(now));
        }
        if let Ok(Some(JobState {
            runs,
            history,
            refused_certificates,
            ..
        })) = read(&self.job_file())
        {
            state.refused_certificates.extend(refused_certificates);
            state.runs.merge(runs);
            if history.count > state.history.count {
                state.history = history;
            }
        }
        state.ledger.prune(now);
        state.conceal(|text| secrets.clean(text) != text);
        let save = || {
            fs::create_dir_all(self.user_folder())?;
            write(&self.job_file(), &*state)?;
            write(
                &self.shared_file(),
                SharedState {
                    ledger: state.ledger.clone(),
                },
            )
        };
        save().with_context(|| {
            format!(
                "state could not be saved in {}; check `state_dir` and free space",
                self.job.display()
            )
        })
    }

    fn job_file(&self) -> PathBuf {
        self.job.join(
            self.sibling
                .as_ref()
                .map_or(JOB_FILE.to_owned(), |id| format!("job-{id}.json")),
        )
    }

    fn shared_file(&self) -> PathBuf {
        self.shared.join("ledger.json")
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = || {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(FILE_LIMIT + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= FILE_LIMIT,
            "it is over {} MiB",
            FILE_LIMIT >> 20
        );
        let version = serde_json::from_slice::<Versioned<()>>(&bytes)
            .context("it is damaged")?
            .version;
        ensure!(
            version <= VERSION,
            NewerState {
                path: path.to_owned(),
                version
            }
        );
        Ok(serde_json::from_slice::<Versioned<T>>(&bytes)
            .context("it is damaged")?
            .state)
    };
    path.exists()
        .then(parse)
        .transpose()
        .with_context(|| format!("the state in {} could not be read", path.display()))
}

fn write(path: &Path, state: impl Serialize) -> io::Result<()> {
    let bytes = serde_json::to_vec(&Versioned {
        version: VERSION,
        state,
    })?;
    replace(path, |file| file.write_all(&bytes))
}

/// Holds a state folder for each job that names none.
pub fn default_root(env: &Env) -> PathBuf {
    let named = |variable| env.get(variable).map(PathBuf::from);
    let home = || Some(std::env::home_dir()?.join(".cache"));
    named("RUNNER_TEMP")
        .or(named("XDG_CACHE_HOME"))
        .or_else(home)
        .unwrap_or_else(std::env::temp_dir)
        .join("quota-guard")
}
