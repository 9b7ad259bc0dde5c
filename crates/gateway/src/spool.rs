//! Holds the bodies that the gateway needs whole, such as a request that may be sent again. They are kept in memory up
//! to a budget that all of them share, and beyond it in temporary files that have no name.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs::File, sync::Arc};

use bytes::Bytes;
use futures_util::{Stream, stream};

use guard_base::lock::Lock;

/// The bytes that all bodies together may hold in memory before further bytes go to files.
const MEMORY_BUDGET: usize = 8 << 20;
/// A spool with fewer bytes than this in memory keeps them there even over the budget. They are not worth a write, and
/// are no more than a connection's buffers take anyway.
const SMALLEST_WRITE: usize = 16 << 10;
/// How much is read at a time when a body is streamed from its file.
const PIECE: usize = 64 << 10;

/// The bytes that all spools together hold in memory.
static IN_MEMORY: AtomicUsize = AtomicUsize::new(0);

/// A body that is still arriving. Its first `on_disk` bytes are in `file`, and the rest in `memory`.
#[derive(Default)]
pub struct Spool {
    file: Option<Lock<File>>,
    on_disk: usize,
    memory: Vec<u8>,
    /// Whether a write has failed. The rest then stays in memory, which is better than losing the request.
    disk_failed: bool,
}

/// A complete body. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Spooled(Arc<Spool>);

impl Spool {
    pub fn length(&self) -> usize {
        self.on_disk + self.memory.len()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        // A body that has begun to use a file goes on using it, even if the budget has room again.
        let over_budget =
            self.file.is_some() || IN_MEMORY.load(Ordering::Relaxed) + bytes.len() > MEMORY_BUDGET;
        let is_worth_a_write = self.memory.len() + bytes.len() >= SMALLEST_WRITE;
        if over_budget && is_worth_a_write && !self.disk_failed {
            match self.spill(bytes) {
                Ok(()) => return,
                Err(_) => self.disk_failed = true,
            }
        }
        IN_MEMORY.fetch_add(bytes.len(), Ordering::Relaxed);
        self.memory.extend_from_slice(bytes);
    }

    /// The first bytes, up to `most` of them.
    pub fn start(&self, most: usize) -> Bytes {
        self.read(0, most).unwrap_or_default()
    }

    pub fn finish(self) -> Spooled {
        Spooled(Arc::new(self))
    }

    /// Moves what is in memory to the file, followed by `bytes`.
    fn spill(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Lock::new(tempfile::tempfile()?)),
        };
        let mut file = file.get();
        file.write_all(&self.memory)?;
        file.write_all(bytes)?;
        self.on_disk += self.memory.len() + bytes.len();
        IN_MEMORY.fetch_sub(std::mem::take(&mut self.memory).len(), Ordering::Relaxed);
        Ok(())
    }

    fn read(&self, from: usize, most: usize) -> io::Result<Bytes> {
        let end = self.length().min(from.saturating_add(most));
        let mut bytes = Vec::with_capacity(end - from);
        if let Some(file) = &self.file
            && from < self.on_disk
        {
            let mut file = file.get();
            file.seek(SeekFrom::Start(from as u64))?;
            bytes.resize(end.min(self.on_disk) - from, 0);
            file.read_exact(&mut bytes)?;
        }
        let memory_from = from.saturating_sub(self.on_disk);
        let memory_end = end.saturating_sub(self.on_disk);
        bytes.extend_from_slice(&self.memory[memory_from..memory_end]);
        Ok(bytes.into())
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        IN_MEMORY.fetch_sub(self.memory.len(), Ordering::Relaxed);
    }
}

/// Lets `Bytes` point into a spool's memory without a copy. The spool counts toward the budget until those are dropped.
struct Resident(Arc<Spool>);

impl AsRef<[u8]> for Resident {
    fn as_ref(&self) -> &[u8] {
        &self.0.memory
    }
}

impl Spooled {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let mut spool = Spool::default();
        spool.push(bytes.as_ref());
        spool.finish()
    }

    pub fn length(&self) -> usize {
        self.0.length()
    }

    /// The whole body without a copy, if it is all in memory.
    pub fn resident(&self) -> Option<Bytes> {
        if self.0.on_disk > 0 {
            return None;
        }
        Some(Bytes::from_owner(Resident(self.0.clone())))
    }

    /// The whole body, read from its file if need be. Never hold the result across an `await`. The gateway has one
    /// thread, so by that rule only one large body is in memory at a time.
    pub fn load(&self) -> Bytes {
        self.resident().unwrap_or_else(|| {
            self.0
                .read(0, usize::MAX)
                .expect("our own temporary file can be read")
        })
    }

    /// The body as a stream, which never has much of it in memory.
    pub fn pieces(self) -> impl Stream<Item = io::Result<Bytes>> + Send + Sync + 'static {
        stream::iter(
            (0..self.length())
                .step_by(PIECE)
                .map(move |from| self.0.read(from, PIECE)),
        )
    }
}
