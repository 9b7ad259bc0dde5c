//! Our own standard output and error, whose reader may be slow, and whose pipe may be non-blocking.

use std::io::{self, Write};
use std::sync::{OnceLock, mpsc};

use os_pipe::PipeWriter;
use same_file::Handle;
use tokio::sync::oneshot;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

enum Queued {
    Text(String),
    /// The command's output has stopped in the middle of a line.
    OpenLine,
    Done(oneshot::Sender<()>),
    #[cfg(unix)]
    Close(oneshot::Sender<()>),
}

static QUEUE: OnceLock<mpsc::Sender<Queued>> = OnceLock::new();

impl Stream {
    /// A handle with no buffer, and no lock for a stalled writer to hold.
    pub fn open(self) -> io::Result<PipeWriter> {
        if self == Self::Out {
            os_pipe::dup_stdout()
        } else {
            os_pipe::dup_stderr()
        }
    }
}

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

/// Writes to standard error from a thread, so that a slow reader never stalls the gateway.
pub fn queue(text: String) {
    let _ = QUEUE.get_or_init(start_writer).send(Queued::Text(text));
}

/// Our own lines, and workflow commands above all, must start a line. So the next of them ends the command's first.
pub fn note_open_line() {
    let _ = QUEUE.get_or_init(start_writer).send(Queued::OpenLine);
}

/// Ends when all that was queued has been written, and the writer has let go of standard error. Later lines are lost.
#[cfg(unix)]
pub fn close() -> oneshot::Receiver<()> {
    let (sender, receiver) = oneshot::channel();
    let _ = QUEUE.get().map(|queue| queue.send(Queued::Close(sender)));
    receiver
}

/// Ends when all that was queued has been written.
pub fn flushed() -> oneshot::Receiver<()> {
    let (sender, receiver) = oneshot::channel();
    let _ = QUEUE.get().map(|queue| queue.send(Queued::Done(sender)));
    receiver
}

fn start_writer() -> mpsc::Sender<Queued> {
    let (sender, receiver) = mpsc::channel();
    let write = move || {
        let Ok(file) = Stream::Err.open() else { return };
        let mut line_end = "";
        for queued in receiver {
            // A closed pipe must not end the run.
            match queued {
                Queued::Text(text) => drop(write_all(
                    &file,
                    (std::mem::take(&mut line_end).to_owned() + &text).as_bytes(),
                )),
                Queued::OpenLine => line_end = "\n",
                Queued::Done(waiting) => drop(waiting),
                #[cfg(unix)]
                Queued::Close(waiting) => {
                    drop(file);
                    return drop(waiting);
                }
            }
        }
    };
    let _ = std::thread::Builder::new().spawn(write);
    sender
}

/// As under `2>&1`, or on a terminal.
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
