//! Copies one of the command's pipes to the guard's own output, on a thread of its own. On the way it learns the
//! secrets that the command declares, and keeps the end of the output for the report.

use std::io::{self, PipeReader, Read};
use std::process::{Command, Stdio};
use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc;

use guard_base::lock::Lock;
use guard_io::clock::Clock;
use guard_io::console;
use guard_io::console::Stream;

use super::masks::Masks;
use super::view::View;

const CHUNK: usize = 64 * 1024;
/// The hidden command of ours that calls `pass_on`.
pub const PASS_ON_COMMAND: &str = "pass-on";
/// How long a pump is waited for after the command has ended. On Windows it cannot be told to stop, so it is left
/// behind after a while.
pub const LONGEST_STOP: Duration = if cfg!(unix) {
    Duration::MAX
} else {
    Duration::from_secs(5)
};

/// Copies one pipe.
pub struct Pump {
    pub stream: Stream,
    /// `None` if the output is not shown.
    pub destination: Option<os_pipe::PipeWriter>,
    /// Whether the output goes into `view`.
    pub is_kept: bool,
    pub view: Arc<Lock<View>>,
    pub masks: Masks,
    pub clock: Clock,
    /// Closes when the command has ended.
    pub ended: PipeReader,
    /// Dropped with the pump, which tells its owner that it has stopped.
    pub _alive: mpsc::Sender<()>,
}

impl Pump {
    /// Copies until the pipe closes, or until all that the command itself wrote has been copied. On a failed write the
    /// pipe is closed, so that the command finds out as it would have without the guard.
    pub fn run(mut self, mut pipe: PipeReader) {
        let mut buffer = vec![0; CHUNK];
        // How much of the command's own output is still in the pipe. It stays `None` unless the command has ended while
        // another process still holds the pipe.
        let mut bytes_left = None;
        loop {
            if bytes_left.is_none() {
                bytes_left = left_by_command(&pipe, &self.ended);
            }
            if bytes_left == Some(0) {
                self.hand_over(pipe);
                break;
            }
            let length = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => break,
                Ok(length) => length,
            };
            bytes_left = bytes_left.map(|left| left.saturating_sub(length as u64));
            if let Err(error) = self.take(&buffer[..length]) {
                self.view.get().write_error = match error.kind() {
                    // A reader that has had enough, such as `head`, is no fault.
                    io::ErrorKind::BrokenPipe => None,
                    _ => Some(error.to_string()),
                };
                break;
            }
        }
        // A last line without a line break may declare a secret too.
        self.masks.push(b"\n");
    }

    /// Looks for declared secrets in `chunk`, keeps it for the report and writes it on, as far as each is wanted.
    fn take(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.masks.push(chunk);
        if self.stream == Stream::Err {
            self.view.get().line_is_open = !chunk.ends_with(b"\n");
        }
        if self.is_kept {
            self.view.get().push(self.stream, chunk, self.clock.now());
        }
        match &self.destination {
            Some(destination) => console::write_all(destination, chunk),
            None => Ok(()),
        }
    }

    /// Starts a process that goes on copying the pipe. Without a reader, a process that the command left behind would
    /// die of SIGPIPE once the guard has exited.
    fn hand_over(&mut self, pipe: PipeReader) {
        let Ok(ourselves) = std::env::current_exe() else {
            return;
        };
        let mut command = Command::new(ourselves);
        command
            .arg(PASS_ON_COMMAND)
            .env_clear()
            .stdin(pipe)
            .stderr(Stdio::null());
        match self.destination.take() {
            Some(destination) => command.stdout(destination),
            None => command.stdout(Stdio::null()),
        };
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let _ = command.spawn();
    }
}

/// Copies standard input to standard output, to its end.
pub fn pass_on() -> io::Result<()> {
    let out = Stream::Out.open()?;
    let mut buffer = vec![0; CHUNK];
    loop {
        match io::stdin().read(&mut buffer)? {
            0 => return Ok(()),
            length => console::write_all(&out, &buffer[..length])?,
        }
    }
}

/// Waits for output or for the command's end. If the command has ended and another process still holds the pipe, gives
/// the number of bytes that are waiting in the pipe.
#[cfg(unix)]
fn left_by_command(pipe: &PipeReader, ended: &PipeReader) -> Option<u64> {
    use rustix::event::{PollFd, PollFlags, poll};
    let mut both = [
        PollFd::new(pipe, PollFlags::IN),
        PollFd::new(ended, PollFlags::IN),
    ];
    rustix::io::retry_on_intr(|| poll(&mut both, None)).ok()?;
    let [pipe_events, ended_events] = both.map(|polled| polled.revents());
    let has_ended = !ended_events.is_empty();
    let has_writer = !pipe_events.contains(PollFlags::HUP);
    if has_ended && has_writer {
        Some(rustix::io::ioctl_fionread(pipe).unwrap_or(0))
    } else {
        None
    }
}

#[cfg(windows)]
fn left_by_command(_: &PipeReader, _: &PipeReader) -> Option<u64> {
    None
}
