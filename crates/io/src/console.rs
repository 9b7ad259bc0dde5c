//! Writes to the standard output and standard error of the guard (quota-guard itself). The output of the guarded
//! command, which is the user's command that it runs, goes to the same streams.
//!
//! Whoever reads them may be slow, and a pipe may be non-blocking, which `println!` cannot cope with. The guard's own
//! lines go through a queue to a writer thread, so that logging never holds up a request.

use std::io::{self, Write};
use std::sync::{OnceLock, mpsc};

use os_pipe::PipeWriter;
use same_file::Handle;
use tokio::sync::oneshot;

/// Standard output or standard error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// A job for the writer thread.
enum Queued {
    Text(String),
    /// The guarded command's output has stopped in the middle of a line.
    OpenLine,
    /// The writer drops this sender, which tells its receiver that everything queued earlier has been written.
    Flush(oneshot::Sender<()>),
    /// Like `Flush`, but the writer first closes its handle to standard error, and then ends.
    #[cfg(unix)]
    Close(oneshot::Sender<()>),
}

static QUEUE: OnceLock<mpsc::Sender<Queued>> = OnceLock::new();

impl Stream {
    /// A new handle to the stream. Unlike the standard library's, it has no buffer and no lock, so a thread that is
    /// stuck in a write holds no lock that others need.
    pub fn open(self) -> io::Result<PipeWriter> {
        match self {
            Self::Out => os_pipe::dup_stdout(),
            Self::Err => os_pipe::dup_stderr(),
        }
    }
}

/// Like `Write::write_all`, but waits for room if the pipe is non-blocking and full.
pub fn write_all(mut file: &PipeWriter, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => await_room(file),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Has the writer thread write `text` to standard error, and returns at once.
pub fn queue(text: String) {
    let _ = QUEUE.get_or_init(start_writer).send(Queued::Text(text));
}

/// Notes that the guarded command left a line unfinished, so that the guard's next text begins with a line end. The
/// GitHub Actions runner recognises a line such as `::warning::…` only if `::` starts the line.
pub fn note_open_line() {
    let _ = QUEUE.get_or_init(start_writer).send(Queued::OpenLine);
}

/// Stops the writer thread. The receiver wakes when all that was queued has been written and the thread has closed its
/// handle to standard error. Text that is queued later is lost.
#[cfg(unix)]
pub fn close() -> oneshot::Receiver<()> {
    let (sender, receiver) = oneshot::channel();
    if let Some(queue) = QUEUE.get() {
        let _ = queue.send(Queued::Close(sender));
    }
    receiver
}

/// The receiver wakes when all that was queued has been written.
pub fn flushed() -> oneshot::Receiver<()> {
    let (sender, receiver) = oneshot::channel();
    if let Some(queue) = QUEUE.get() {
        let _ = queue.send(Queued::Flush(sender));
    }
    receiver
}

fn start_writer() -> mpsc::Sender<Queued> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || write_queued(receiver));
    sender
}

fn write_queued(queue: mpsc::Receiver<Queued>) {
    let Ok(file) = Stream::Err.open() else { return };
    let mut line_is_open = false;
    for queued in queue {
        match queued {
            Queued::Text(mut text) => {
                if line_is_open {
                    text.insert(0, '\n');
                    line_is_open = false;
                }
                // An error is ignored, because a closed pipe must not end the run.
                let _ = write_all(&file, text.as_bytes());
            }
            Queued::OpenLine => line_is_open = true,
            Queued::Flush(waiting) => drop(waiting),
            #[cfg(unix)]
            Queued::Close(waiting) => {
                drop(file);
                drop(waiting);
                return;
            }
        }
    }
}

/// Whether standard output and standard error are the same file, as under `2>&1` or on a terminal. It is always false
/// on Windows.
pub fn streams_are_one() -> bool {
    cfg!(unix) && matches!((Handle::stdout(), Handle::stderr()), (Ok(out), Ok(err)) if out == err)
}

#[cfg(unix)]
fn await_room(file: &PipeWriter) {
    use rustix::event::{PollFd, PollFlags, poll};
    let _ = poll(&mut [PollFd::new(file, PollFlags::OUT)], None);
}

#[cfg(windows)]
fn await_room(_: &PipeWriter) {
    std::thread::sleep(std::time::Duration::from_millis(10));
}
