//! Gives each run that is under way a file of answers to itself, so that runs which overlap lose none of each other's.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use guard_core::quota::replay::Replay;

const MOST_RUNS_AT_ONCE: usize = 256;
const MARKS: [(u8, Replay); 4] = [
    (b'n', Replay::Nobody),
    (b'r', Replay::Rerun),
    (b'm', Replay::ManualRun),
    (b'a', Replay::AnyRun),
];

/// Ends with the process, however that ends.
pub struct Lease {
    pub answers: PathBuf,
    /// Its one byte says who may replay the answers.
    lock: Option<File>,
}

impl Lease {
    /// The first file that no other run holds.
    pub fn take(folder: &Path) -> Self {
        let _ = fs::create_dir_all(folder);
        let free = (0..MOST_RUNS_AT_ONCE).find_map(|number| Self::of(file(folder, number)));
        free.unwrap_or_else(|| Self {
            answers: file(folder, MOST_RUNS_AT_ONCE),
            lock: None,
        })
    }

    /// The file of a guarded job, which all its steps hold together.
    pub fn join(answers: PathBuf) -> Self {
        let lock = File::open(answers.with_extension("lock")).ok();
        let _ = lock.as_ref().map(File::try_lock_shared);
        Self { answers, lock }
    }

    /// The other files that ended runs have left.
    pub fn left_by_others(&self) -> Vec<Self> {
        let folder = self.answers.parent().unwrap_or(Path::new(""));
        let files = (0..MOST_RUNS_AT_ONCE).map(|number| file(folder, number));
        let used = files.take_while(|answers| answers.with_extension("lock").exists());
        used.filter(|answers| *answers != self.answers && answers.exists())
            .filter_map(Self::of)
            .collect()
    }

    pub fn replay(&self) -> Option<Replay> {
        let (mut lock, mut byte) = (self.lock.as_ref()?, [0]);
        lock.rewind()
            .and_then(|()| lock.read_exact(&mut byte))
            .ok()?;
        MARKS
            .iter()
            .find(|(mark, _)| *mark == byte[0])
            .map(|(_, replay)| *replay)
    }

    /// Failing costs at most a repeated request, and saving the rest of the state warns of it.
    pub fn set_replay(&self, replay: Replay) {
        if let Some((mut lock, (mark, _))) = self
            .lock
            .as_ref()
            .zip(MARKS.iter().find(|(_, it)| *it == replay))
        {
            let _ = lock.rewind().and_then(|()| lock.write_all(&[*mark]));
        }
    }

    /// `None` while another run holds it. A disk that has no locks is used without them.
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
        (!is_held).then(|| Self {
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
