//! The answers that a run paid for, appended to one file as they come, so that even a killed run keeps them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use guard_core::quota::replay::Replay;
use guard_io::files::replace;

use super::lease::Lease;
use super::seal::Tag;

pub const ANSWER_LIMIT: usize = 16 << 20;
const FILE_LIMIT: u64 = 64 << 20;
const MAGIC: &[u8] = b"quota-guard answers 1\n";
/// When it was stored, the request's tag, the model's tag, and whether the model followed the chain.
const HEADER: usize = 8 + 16 + 16 + 1;
/// The header, then the length of the sealed answer.
const FRAME: usize = HEADER + 4;

struct StoredAnswer {
    frame: [u8; FRAME],
    /// Of the sealed answer.
    offset: u64,
}

impl StoredAnswer {
    fn field<const LENGTH: usize>(&self, start: usize) -> [u8; LENGTH] {
        std::array::from_fn(|at| self.frame[start + at])
    }

    fn stored(&self) -> i64 {
        i64::from_le_bytes(self.field(0))
    }

    fn request(&self) -> Tag {
        self.field(8)
    }

    fn suits(&self, model: Tag, follows_chain: bool) -> bool {
        self.field(24) == model || follows_chain && self.frame[40] == 1
    }

    fn length(&self) -> u64 {
        u32::from_le_bytes(self.field(HEADER)).into()
    }
}

/// The file of a guarded job. Its start opens and tidies it, and its steps only read and append, even at once.
#[derive(Clone, Serialize, Deserialize)]
pub struct SharedAnswers {
    pub file: PathBuf,
    /// Where the answers of earlier runs end.
    pub end: u64,
    /// A step that replays one of those leaves a file here, so that no other step gets the same.
    pub claims: PathBuf,
}

/// One step's part in such a file.
struct Share {
    answers: SharedAnswers,
    /// The offsets of the answers that it has claimed or stored, which a further attempt of it may replay.
    own: HashSet<u64>,
}

impl Share {
    fn claim(&mut self, record: &StoredAnswer) -> bool {
        let claim = self
            .answers
            .claims
            .join(format!("replayed-{}", record.offset));
        if record.offset < self.answers.end && File::create_new(claim).is_ok() {
            self.own.insert(record.offset);
        }
        self.own.contains(&record.offset)
    }
}

pub struct AnswerFile {
    path: PathBuf,
    keep_for: Duration,
    file: Option<File>,
    size: u64,
    share: Option<Share>,
    /// From before this attempt, oldest first: identical requests each get their own, in order.
    waiting: HashMap<Tag, VecDeque<StoredAnswer>>,
    /// Answers in the file.
    pub count: u64,
    pub warning: Option<String>,
}

impl AnswerFile {
    /// Neither keeps nor replays anything until it is opened.
    pub fn new(path: PathBuf, keep_for: Duration) -> Self {
        Self {
            path,
            keep_for,
            file: None,
            size: 0,
            share: None,
            waiting: HashMap::new(),
            count: 0,
            warning: None,
        }
    }

    pub fn join(answers: SharedAnswers, keep_for: Duration, now: DateTime<Utc>) -> Self {
        let mut file = Self::new(answers.file.clone(), keep_for);
        file.share = Some(Share {
            answers,
            own: HashSet::new(),
        });
        file.open(now);
        file
    }

    /// Makes all that is stored ready to replay, and forgets what is too old.
    pub fn open(&mut self, now: DateTime<Utc>) {
        if self.keep_for.is_zero() {
            return self.forget();
        }
        if let Err(error) = self.load(now) {
            self.give_up(&error);
        }
    }

    /// Opens what this run may replay, of its own file and of those that overlapping runs left. Gives who may from now on.
    pub fn resume(
        &mut self,
        lease: &Lease,
        replay: Replay,
        manual: bool,
        now: DateTime<Utc>,
    ) -> Replay {
        let mut replay = replay.at_start(manual).unwrap_or_else(|| {
            self.forget();
            Replay::AnyRun
        });
        self.open(now);
        for other in lease.left_by_others() {
            if let Some(theirs) = other.replay().and_then(|replay| replay.at_start(manual)) {
                let Some(()) = self.adopt(&other.answers) else {
                    continue;
                };
                replay = replay.min(theirs);
                self.open(now);
            }
            let _ = fs::remove_file(&other.answers);
        }
        replay
    }

    fn adopt(&mut self, other: &Path) -> Option<()> {
        let (records, _) = scan(other).ok()?;
        let fits = self.size + records.iter().map(StoredAnswer::length).sum::<u64>()
            <= 2 * FILE_LIMIT - (1 << 20);
        copy(other, &records, self.file.as_mut().filter(|_| fits)?).ok()
    }

    pub fn is_keeping(&self) -> bool {
        self.file.is_some()
    }

    pub fn forget(&mut self) {
        (self.file, self.count) = (None, 0);
        self.waiting.clear();
        match &mut self.share {
            Some(share) => share.own.clear(),
            None => drop(fs::remove_file(&self.path)),
        }
    }

    /// Where the next answer will go.
    pub fn end(&self) -> Option<u64> {
        self.is_keeping().then_some(self.size)
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// The header and the sealed answer.
    pub fn take(
        &mut self,
        request: Tag,
        model: Tag,
        follows_chain: bool,
    ) -> Option<([u8; HEADER], Vec<u8>)> {
        let records = self.waiting.get_mut(&request)?;
        let is_free = |record: &StoredAnswer| {
            record.suits(model, follows_chain)
                && self.share.as_mut().is_none_or(|share| share.claim(record))
        };
        let record = records.remove(records.iter().position(is_free)?)?;
        let (mut file, mut sealed) = (
            self.file.as_ref()?,
            vec![0; usize::try_from(record.length()).ok()?],
        );
        file.seek(SeekFrom::Start(record.offset))
            .and_then(|_| file.read_exact(&mut sealed))
            .ok()?;
        Some((record.field(0), sealed))
    }

    pub fn has_room(&mut self, length: usize) -> bool {
        let fits = length <= ANSWER_LIMIT && self.size + length as u64 <= FILE_LIMIT;
        if !fits && self.is_keeping() {
            let (one, all) = (ANSWER_LIMIT >> 20, FILE_LIMIT >> 20);
            self.warning.get_or_insert_with(|| {
                format!(
                    "some answers were not kept: the limits are {one} MiB each and {all} MiB in all"
                )
            });
        }
        fits && self.is_keeping()
    }

    pub fn append(&mut self, record: &[u8]) {
        let Some(file) = &mut self.file else { return };
        if let Err(error) = file.write_all(record) {
            return self.give_up(&error);
        }
        self.size += record.len() as u64;
        self.count += 1;
        if let Some(share) = &mut self.share
            && let Ok(end) = file.stream_position()
        {
            // Other steps may have appended meanwhile.
            self.size = end;
            share.own.insert(end - (record.len() - FRAME) as u64);
        }
    }

    fn give_up(&mut self, error: &io::Error) {
        self.file = None;
        self.warning = Some(format!(
            "answers cannot be kept in {}: {error}",
            self.path.display()
        ));
    }

    fn load(&mut self, now: DateTime<Utc>) -> io::Result<()> {
        let (mut records, is_whole) = if self.path.exists() {
            scan(&self.path)?
        } else {
            (Vec::new(), true)
        };
        // Another step may be in the middle of writing an answer.
        let may_tidy = self.share.is_none();
        if !is_whole && may_tidy {
            self.warning = Some(
                "the file of kept answers was cut short, damaged or newer; what is whole was used"
                    .into(),
            );
        }
        let stored = records.len();
        let fresh = (now - self.keep_for).timestamp()..=(now + self.keep_for).timestamp();
        records.retain(|record| fresh.contains(&record.stored()));
        if may_tidy && (!is_whole || records.len() < stored || stored == 0) {
            replace(&self.path, |draft| {
                draft
                    .write_all(MAGIC)
                    .and_then(|()| copy(&self.path, &records, draft))
            })?;
            records = scan(&self.path)?.0;
        }
        let file = File::options().read(true).append(true).open(&self.path)?;
        (self.size, self.count, self.file) =
            (file.metadata()?.len(), records.len() as u64, Some(file));
        self.waiting.clear();
        for record in records {
            self.waiting
                .entry(record.request())
                .or_default()
                .push_back(record);
        }
        Ok(())
    }
}

fn copy(from: &Path, records: &[StoredAnswer], to: &mut File) -> io::Result<()> {
    for record in records {
        let mut source = File::open(from)?;
        source.seek(SeekFrom::Start(record.offset - FRAME as u64))?;
        io::copy(&mut source.take(FRAME as u64 + record.length()), to)?;
    }
    Ok(())
}

/// The whole records, and whether they are all that the file holds.
fn scan(path: &Path) -> io::Result<(Vec<StoredAnswer>, bool)> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut reader = BufReader::new(file);
    let mut magic = [0; MAGIC.len()];
    if size > 2 * FILE_LIMIT || reader.read_exact(&mut magic).is_err() || magic != MAGIC {
        return Ok((Vec::new(), false));
    }
    let (mut records, mut end, mut frame) = (Vec::new(), MAGIC.len() as u64, [0; FRAME]);
    while reader.read_exact(&mut frame).is_ok() {
        let record = StoredAnswer {
            frame,
            offset: end + FRAME as u64,
        };
        if record.length() == 0 || record.offset + record.length() > size {
            break;
        }
        end = record.offset + record.length();
        reader.seek_relative(record.length() as i64)?;
        records.push(record);
    }
    Ok((records, end == size))
}
