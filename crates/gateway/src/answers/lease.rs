//! Gives each run that is under way a separate file for the model answers that it keeps, so that runs which overlap do
//! not overwrite each other's answers.
//!
//! The files are `answers.bin`, `answers-1.bin` and so on. A run holds one by locking the `.lock` file beside it.
//! That file's one byte also says which later runs may replay the answers, that is, use them in place of a new
//! request.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use guard_core::quota::replay::Replay;

const MOST_RUNS_AT_ONCE: usize = 256;
/// The byte in the lock file for each rule on who may replay.
const MARKS: [(u8, Replay); 4] = [
    (b'n', Replay::Nobody),
    (b'r', Replay::Rerun),
    (b'm', Replay::ManualRun),
    (b'a', Replay::AnyRun),
];

/// A run's hold on one file of answers. It ends with the process, however that ends.
pub struct Lease {
    pub answers: PathBuf,
    /// `None` if the lock file could not be opened.
    lock: Option<File>,
}

impl Lease {
    /// Takes the first file in `folder` that no other run holds. If all are held, it uses one more, without a lock.
    pub fn take(folder: &Path) -> Self {
        let _ = fs::create_dir_all(folder);
        for number in 0..MOST_RUNS_AT_ONCE {
            if let Some(lease) = Self::of(file(folder, number)) {
                return lease;
            }
        }
        Self {
            answers: file(folder, MOST_RUNS_AT_ONCE),
            lock: None,
        }
    }

    /// Shares the hold on the file of a guarded job, which all its steps use together.
    pub fn join(answers: PathBuf) -> Self {
        let lock = File::open(answers.with_extension("lock")).ok();
        if let Some(lock) = &lock {
            let _ = lock.try_lock_shared();
        }
        Self { answers, lock }
    }

    /// Takes the other files in the folder, which runs that have ended left behind.
    pub(crate) fn left_by_others(&self) -> Vec<Self> {
        let folder = self.answers.parent().unwrap_or(Path::new(""));
        let files = (0..MOST_RUNS_AT_ONCE).map(|number| file(folder, number));
        // Numbers are taken from 0 up, so the search ends at the first one that has no lock file.
        let used = files.take_while(|answers| answers.with_extension("lock").exists());
        used.filter(|answers| *answers != self.answers && answers.exists())
            .filter_map(Self::of)
            .collect()
    }

    /// Who may replay the answers, if the lock file says.
    pub fn replay(&self) -> Option<Replay> {
        let mut lock = self.lock.as_ref()?;
        let mut byte = [0];
        lock.rewind().ok()?;
        lock.read_exact(&mut byte).ok()?;
        let (_, replay) = MARKS.iter().find(|(mark, _)| *mark == byte[0])?;
        Some(*replay)
    }

    /// Writes down who may replay the answers. An error is ignored, as it costs at most a repeated request. If the disk
    /// is at fault, the user is warned when the run saves the rest of its state.
    pub fn set_replay(&self, replay: Replay) {
        let Some(mut lock) = self.lock.as_ref() else {
            return;
        };
        if let Some((mark, _)) = MARKS.iter().find(|(_, marked)| *marked == replay) {
            let _ = lock.rewind().and_then(|()| lock.write_all(&[*mark]));
        }
    }

    /// Takes the file `answers`. `None` while another run holds it. A disk that has no locks is used without them.
    pub fn of(answers: PathBuf) -> Option<Self> {
        let lock = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(answers.with_extension("lock"));
        let is_held = lock
            .as_ref()
            .is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)));
        if is_held {
            return None;
        }
        Some(Self {
            answers,
            lock: lock.ok(),
        })
    }
}

fn file(folder: &Path, number: usize) -> PathBuf {
    folder.join(if number == 0 {
        "answers.bin".to_owned()
    } else {
        format!("answers-{number}.bin")
    })
}
