//! The file in which a run keeps its models' answers, so that a later run can replay them and spend no quota.
//!
//! Answers are appended as they come, so that even a killed run keeps them. After a first line that names the format,
//! each record is a frame of fixed size, which says what request it answers, and then the sealed (encrypted) answer. A
//! frame names the request and the model by tags, which are keyed hashes. Only the frames are held in memory. Trouble
//! with the file never fails a run: no more answers are kept, and there is a warning.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{DateTime, Utc};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use guard_base::say;
use guard_core::quota::replay::Replay;
use guard_io::files::replace;

use super::lease::Lease;
use super::seal::Tag;

/// The largest answer that is kept, in bytes.
pub(crate) const ANSWER_LIMIT: usize = 16 << 20;
/// A new answer is not kept if it would take the file past this size.
const FILE_LIMIT: u64 = 64 << 20;
/// The file's first line, with the version of the format.
const MAGIC: &[u8] = b"quota-guard answers 1\n";
/// A larger file is not read. A file can exceed `FILE_LIMIT` when it adopts (copies in) the answers that overlapping
/// runs left in other files.
const READ_LIMIT: u64 = 2 * FILE_LIMIT;
/// Answers are adopted only up to this size, which leaves a margin below `READ_LIMIT`.
const ADOPTION_LIMIT: u64 = READ_LIMIT - (1 << 20);

// Where each field of a record's header starts.
const STORED_OFFSET: usize = 0;
const REQUEST_TAG_OFFSET: usize = 8;
const MODEL_TAG_OFFSET: usize = 24;
/// This byte is 1 if the request left the choice of model to the guard, and 0 if the script chose the model.
const FOLLOWS_CHAIN_OFFSET: usize = 40;
/// The length of the header.
const HEADER: usize = FOLLOWS_CHAIN_OFFSET + 1;
/// The length of a frame: the header, then the length of the sealed answer.
const FRAME: usize = HEADER + 4;

/// One record of the file, without its answer.
struct StoredAnswer {
    frame: [u8; FRAME],
    /// Where the sealed answer starts in the file.
    offset: u64,
}

impl StoredAnswer {
    fn field<const LENGTH: usize>(&self, start: usize) -> [u8; LENGTH] {
        std::array::from_fn(|at| self.frame[start + at])
    }

    /// When it was stored, as a Unix time.
    fn stored(&self) -> i64 {
        i64::from_le_bytes(self.field(STORED_OFFSET))
    }

    fn request(&self) -> Tag {
        self.field(REQUEST_TAG_OFFSET)
    }

    /// Whether it may answer a request for `model`. `follows_chain` says that the new request leaves the choice of
    /// model to the guard. If the stored request did so too, any model's answer will do.
    fn suits(&self, model: Tag, follows_chain: bool) -> bool {
        let both_follow_chain = follows_chain && self.frame[FOLLOWS_CHAIN_OFFSET] == 1;
        self.field(MODEL_TAG_OFFSET) == model || both_follow_chain
    }

    /// The length of the sealed answer, in bytes.
    fn length(&self) -> u64 {
        u32::from_le_bytes(self.field(HEADER)).into()
    }
}

/// The file of a guarded job, whose steps are separate processes. The job's start opens and tidies it, and its steps
/// only read and append, even at once.
#[derive(Clone, Serialize, Deserialize)]
pub struct SharedAnswers {
    pub file: PathBuf,
    /// The offset in the file at which the answers of earlier runs end, and those of this run begin.
    pub end: u64,
    /// A folder. A step that replays an earlier run's answer leaves a file here, so that no other step gets the same.
    pub claims: PathBuf,
}

/// What one step of a guarded job knows of the `SharedAnswers`.
struct Share {
    answers: SharedAnswers,
    /// The offsets of the answers that this step has claimed or stored. It may replay them if its command is retried.
    own: HashSet<u64>,
}

impl Share {
    /// Tries to reserve `record` for this step, and returns whether the step may replay it.
    fn claim(&mut self, record: &StoredAnswer) -> bool {
        let claim = self
            .answers
            .claims
            .join(format!("replayed-{}", record.offset));
        // Only an earlier run's answer can be claimed. `create_new` fails if the file exists, so only one step wins.
        if record.offset < self.answers.end && File::create_new(claim).is_ok() {
            self.own.insert(record.offset);
        }
        self.own.contains(&record.offset)
    }
}

/// One process's view of the file.
pub struct AnswerFile {
    path: PathBuf,
    /// How long a stored answer may be replayed. Zero means that none is kept.
    keep_for: Duration,
    /// `None` while no answers are being kept.
    file: Option<File>,
    size: u64,
    /// Set in a step of a guarded job, which shares the file with the other steps.
    share: Option<Share>,
    /// The answers that can be replayed, by request and oldest first: identical requests each get their own, in
    /// order.
    waiting: HashMap<Tag, VecDeque<StoredAnswer>>,
    /// How many answers the file holds.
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

    /// Opens the file of a guarded job for one of its steps.
    pub fn join(answers: SharedAnswers, keep_for: Duration, now: DateTime<Utc>) -> Self {
        let mut file = Self::new(answers.file.clone(), keep_for);
        file.share = Some(Share {
            answers,
            own: HashSet::default(),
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

    /// Opens the answers that this run may replay, from its own file and from those that overlapping runs left, and
    /// deletes the rest. `replay` is the last run's rule on who may replay them, and `manual` says that this run counts
    /// as started by a person. Returns the rule that holds from now on.
    pub fn resume(
        &mut self,
        lease: &Lease,
        replay: Replay,
        manual: bool,
        now: DateTime<Utc>,
    ) -> Replay {
        let mut replay = match replay.at_start(manual) {
            Some(replay) => replay,
            None => {
                self.forget();
                Replay::AnyRun
            }
        };
        self.open(now);
        for other in lease.left_by_others() {
            if let Some(theirs) = other.replay().and_then(|replay| replay.at_start(manual)) {
                if !self.adopt(&other.answers) {
                    // The file stays, for a later run to try again.
                    continue;
                }
                // The merged file gets the stricter of the two rules.
                replay = replay.min(theirs);
                self.open(now);
            }
            let _ = fs::remove_file(&other.answers);
        }
        replay
    }

    /// Appends the answers of another file to this one, and returns whether that worked.
    fn adopt(&mut self, other: &Path) -> bool {
        let Ok((records, _)) = scan(other) else {
            return false;
        };
        let Some(file) = &mut self.file else {
            return false;
        };
        let added: u64 = records.iter().map(StoredAnswer::length).sum();
        if self.size + added > ADOPTION_LIMIT {
            return false;
        }
        copy(other, &records, file).is_ok()
    }

    pub(crate) fn is_keeping(&self) -> bool {
        self.file.is_some()
    }

    /// Stops keeping answers and deletes the file. A step that shares the file leaves it in place, and only forgets
    /// which answers it has claimed or stored.
    pub fn forget(&mut self) {
        self.file = None;
        self.count = 0;
        self.waiting.clear();
        match &mut self.share {
            Some(share) => share.own.clear(),
            None => {
                let _ = fs::remove_file(&self.path);
            }
        }
    }

    /// Where the next answer will go.
    pub fn end(&self) -> Option<u64> {
        if self.is_keeping() {
            Some(self.size)
        } else {
            None
        }
    }

    pub(crate) fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Takes the oldest answer that suits this request out of those waiting. Gives its header and the sealed answer.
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
        let mut file = self.file.as_ref()?;
        let mut sealed = vec![0; usize::try_from(record.length()).ok()?];
        file.seek(SeekFrom::Start(record.offset))
            .and_then(|_| file.read_exact(&mut sealed))
            .ok()?;
        Some((record.field(0), sealed))
    }

    /// Whether an answer of `length` bytes can be kept. One that is over the limits draws a warning.
    pub(crate) fn has_room(&mut self, length: usize) -> bool {
        let fits = length <= ANSWER_LIMIT && self.size + length as u64 <= FILE_LIMIT;
        if !fits && self.is_keeping() {
            let one = ANSWER_LIMIT >> 20;
            let all = FILE_LIMIT >> 20;
            self.warning
                .get_or_insert_with(|| say!("answers-over-limit", one = one, all = all));
        }
        fits && self.is_keeping()
    }

    /// Writes a whole record: its frame and the sealed answer.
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
        self.warning = Some(say!(
            "answers-not-kept",
            path = self.path.display().to_string(),
            error = error.to_string()
        ));
    }

    /// Reads the frames, rewrites the file without expired or damaged records, and opens it for appending.
    fn load(&mut self, now: DateTime<Utc>) -> io::Result<()> {
        let (mut records, is_whole) = if self.path.exists() {
            scan(&self.path)?
        } else {
            (Vec::new(), true)
        };
        // A shared file is never rewritten, since another step may be in the middle of writing an answer.
        let may_tidy = self.share.is_none();
        if !is_whole && may_tidy {
            self.warning = Some(say!("answers-file-damaged"));
        }
        let stored = records.len();
        // A record that is dated more than `keep_for` into the future is dropped too.
        let fresh = (now - self.keep_for).timestamp()..=(now + self.keep_for).timestamp();
        records.retain(|record| fresh.contains(&record.stored()));
        // A file with no records may not exist yet, and needs its first line.
        let needs_rewriting = !is_whole || records.len() < stored || stored == 0;
        if may_tidy && needs_rewriting {
            replace(&self.path, |draft| {
                draft
                    .write_all(MAGIC)
                    .and_then(|()| copy(&self.path, &records, draft))
            })?;
            records = scan(&self.path)?.0;
        }
        let file = File::options().read(true).append(true).open(&self.path)?;
        self.size = file.metadata()?.len();
        self.count = records.len() as u64;
        self.file = Some(file);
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

/// Appends `records`, which lie in the file `from`, to another file.
fn copy(from: &Path, records: &[StoredAnswer], to: &mut File) -> io::Result<()> {
    for record in records {
        let mut source = File::open(from)?;
        source.seek(SeekFrom::Start(record.offset - FRAME as u64))?;
        io::copy(&mut source.take(FRAME as u64 + record.length()), to)?;
    }
    Ok(())
}

/// The complete records of a file, and whether they are all that it holds.
fn scan(path: &Path) -> io::Result<(Vec<StoredAnswer>, bool)> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut reader = BufReader::new(file);
    let mut magic = [0; MAGIC.len()];
    if size > READ_LIMIT || reader.read_exact(&mut magic).is_err() || magic != MAGIC {
        return Ok((Vec::new(), false));
    }
    let mut records = Vec::new();
    let mut end = MAGIC.len() as u64;
    let mut frame = [0; FRAME];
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
