//! Bodies that must be held whole. Past a budget that all of them share, they wait in files with no name.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs::File, sync::Arc};

use bytes::Bytes;
use futures_util::{Stream, stream};

use guard_base::lock::Lock;

const MEMORY_BUDGET: usize = 8 << 20;
/// Less than this is not worth a write, and is no more than a connection's own buffers.
const SMALLEST_WRITE: usize = 16 << 10;
const PIECE: usize = 64 << 10;

static IN_MEMORY: AtomicUsize = AtomicUsize::new(0);

/// A body that is still arriving: the file's bytes, then those in memory.
#[derive(Default)]
pub struct Spool {
    file: Option<Lock<File>>,
    on_disk: usize,
    memory: Vec<u8>,
    /// With no room on disk, memory is better than a lost request.
    disk_failed: bool,
}

#[derive(Clone, Default)]
pub struct Spooled(Arc<Spool>);

impl Spool {
    pub fn length(&self) -> usize {
        self.on_disk + self.memory.len()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let over_budget =
            self.file.is_some() || IN_MEMORY.load(Ordering::Relaxed) + bytes.len() > MEMORY_BUDGET;
        if over_budget && self.memory.len() + bytes.len() >= SMALLEST_WRITE && !self.disk_failed {
            match self.spill(bytes) {
                Ok(()) => return,
                Err(_) => self.disk_failed = true,
            }
        }
        IN_MEMORY.fetch_add(bytes.len(), Ordering::Relaxed);
        self.memory.extend_from_slice(bytes);
    }

    pub fn start(&self, most: usize) -> Bytes {
        self.read(0, most).unwrap_or_default()
    }

    pub fn finish(self) -> Spooled {
        Spooled(Arc::new(self))
    }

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
        if let Some(file) = self.file.as_ref().filter(|_| from < self.on_disk) {
            let mut file = file.get();
            file.seek(SeekFrom::Start(from as u64))?;
            bytes.resize(end.min(self.on_disk) - from, 0);
            file.read_exact(&mut bytes)?;
        }
        bytes.extend_from_slice(
            &self.memory[from.saturating_sub(self.on_disk)..end.saturating_sub(self.on_disk)],
        );
        Ok(bytes.into())
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        IN_MEMORY.fetch_sub(self.memory.len(), Ordering::Relaxed);
    }
}

/// Lets `Bytes` keep a spool, and so its share of the budget, alive.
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

    /// All of it, if that takes no more memory.
    pub fn resident(&self) -> Option<Bytes> {
        (self.0.on_disk == 0).then(|| Bytes::from_owner(Resident(self.0.clone())))
    }

    /// Never hold the result across an `await`: on one thread, that keeps one body in memory at a time.
    pub fn load(&self) -> Bytes {
        self.resident().unwrap_or_else(|| {
            self.0
                .read(0, usize::MAX)
                .expect("our own temporary file can be read")
        })
    }

    pub fn pieces(self) -> impl Stream<Item = io::Result<Bytes>> + Send + Sync + 'static {
        stream::iter(
            (0..self.length())
                .step_by(PIECE)
                .map(move |from| self.0.read(from, PIECE)),
        )
    }
}
