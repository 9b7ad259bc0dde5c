//! Copies one of the command's pipes to its destination, on a thread of its own.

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
/// On Windows a pump cannot be told to stop, so it is left behind.
pub const LONGEST_STOP: Duration = if cfg!(unix) {
    Duration::MAX
} else {
    Duration::from_secs(5)
};

pub struct Pump {
    pub stream: Stream,
    pub destination: Option<os_pipe::PipeWriter>,
    pub is_kept: bool,
    pub view: Arc<Lock<View>>,
    pub masks: Masks,
    pub clock: Clock,
    /// Closes when the command has ended.
    pub ended: PipeReader,
    pub _alive: mpsc::Sender<()>,
}

impl Pump {
    /// On a failed write the pipe closes, so that the command finds out as it would have without us.
    pub fn run(mut self, mut pipe: PipeReader) {
        let mut buffer = vec![0; CHUNK];
        let mut last_bytes = None;
        loop {
            last_bytes = last_bytes.or_else(|| left_by_command(&pipe, &self.ended));
            if last_bytes == Some(0) {
                break self.hand_over(pipe);
            }
            let length = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => break,
                Ok(length) => length,
            };
            last_bytes = last_bytes.map(|left| left.saturating_sub(length as u64));
            if let Err(error) = self.take(&buffer[..length]) {
                // A reader that has had enough, such as `head`, is no fault.
                self.view.get().write_error =
                    (error.kind() != io::ErrorKind::BrokenPipe).then(|| error.to_string());
                break;
            }
        }
        self.masks.push(b"\n");
    }

    fn take(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.masks.push(chunk);
        if self.stream == Stream::Err {
            self.view.get().line_is_open = !chunk.ends_with(b"\n");
        }
        if self.is_kept {
            self.view.get().push(self.stream, chunk, self.clock.now());
        }
        self.destination
            .as_ref()
            .map_or(Ok(()), |file| console::write_all(file, chunk))
    }

    /// A process that the command left behind would die of SIGPIPE once we are gone, so another of ours reads on.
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
        command.stdout(
            self.destination
                .take()
                .map_or_else(Stdio::null, Stdio::from),
        );
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let _ = command.spawn();
    }
}

/// Copies standard input to standard output, to its end.
pub fn pass_on() -> io::Result<()> {
    let (out, mut buffer) = (Stream::Out.open()?, vec![0; CHUNK]);
    loop {
        match io::stdin().read(&mut buffer)? {
            0 => return Ok(()),
            length => console::write_all(&out, &buffer[..length])?,
        }
    }
}

/// Waits for output. Once the command has ended and another process still holds the pipe, gives the bytes left in it.
#[cfg(unix)]
fn left_by_command(pipe: &PipeReader, ended: &PipeReader) -> Option<u64> {
    use rustix::event::{PollFd, PollFlags, poll};
    let mut both = [
        PollFd::new(pipe, PollFlags::IN),
        PollFd::new(ended, PollFlags::IN),
    ];
    rustix::io::retry_on_intr(|| poll(&mut both, None)).ok()?;
    let is_held = !both[1].revents().is_empty() && !both[0].revents().contains(PollFlags::HUP);
    is_held.then(|| rustix::io::ioctl_fionread(pipe).unwrap_or(0))
}

#[cfg(windows)]
fn left_by_command(_: &PipeReader, _: &PipeReader) -> Option<u64> {
    None
}
