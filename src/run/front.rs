//! Splits the guard into two processes, so that its gateway, the local server for model requests, can outlive the step
//! and serve what the command left running.
//!
//! The runner waits for the first process, called the front, which only passes on signals and the exit code. The
//! second, called the worker, does all the rest. It can release the front, by sending it the exit code early, and then
//! go on alone.

use std::ffi::OsString;
use std::{io, path::Path};

use tokio::process::Command;

use guard_base::env::Env;
use guard_io::programs;
use guard_io::signals::StopSignals;

use super::clients::replaced::Replacements;
use super::process::{exit_code, exit_of};

/// The first argument of a worker. It is cryptic so that no script's `pkill -f` matches it by chance.
pub const WORKER: &str = "--qg-w";
/// At a job's end, the runner kills each process that was started with this variable. A script can keep a server alive
/// by clearing it, and that server may need the gateway. So the worker is started without it too, and ends by itself
/// when the command's last process has.
const TRACKING_ID: &str = "RUNNER_TRACKING_ID";
/// Holds the value of `TRACKING_ID` inside the worker, so that the command can be given it again.
const KEPT_TRACKING_ID: &str = "QUOTA_GUARD_TRACKING_ID";

/// Starts `binary` as the worker, and gives the step's exit code. The worker gets the variables that the user had
/// before any guard around this one, with `changes`. An error means that nothing was started.
pub async fn wait_for_worker(
    binary: &Path,
    arguments: &[OsString],
    env: &Env,
    changes: &[(String, Option<String>)],
) -> io::Result<u8> {
    let mut command = Command::new(binary);
    command.arg(WORKER).args(arguments);
    programs::change_variables(command.as_std_mut(), &Replacements::around(env).undo(env));
    programs::change_variables(command.as_std_mut(), changes);
    if let Some(id) = env.exact(TRACKING_ID) {
        command.env_remove(TRACKING_ID).env(KEPT_TRACKING_ID, id);
    }
    let early_code = line::connect(&mut command)?;
    let mut signals = StopSignals::listen()?;
    let mut worker = command.spawn()?;
    // `command` still holds a copy of the worker's end of the socket, which has to close when the worker ends.
    drop(command);
    let id = worker.id();
    let passing_on = async {
        loop {
            signals.next().await.send_to(id);
        }
    };
    tokio::select! {
        Some(code) = early_code => Ok(code),
        status = worker.wait() => match status {
            Ok(status) => Ok(exit_code(&exit_of(status))),
            Err(_) => Ok(1),
        },
        never = passing_on => never,
    }
}

/// The changes that give the user's command `TRACKING_ID` back, so that the runner cleans up its processes as usual.
pub fn tracking(env: &Env) -> Vec<(String, Option<String>)> {
    let Some(id) = env.exact(KEPT_TRACKING_ID) else {
        return Vec::new();
    };
    vec![
        (TRACKING_ID.to_owned(), Some(id.to_owned())),
        (KEPT_TRACKING_ID.to_owned(), None),
    ]
}

pub use line::{attach, is_killed, release};

/// The socket between the front and the worker. It reaches the worker as its standard input, and its first message
/// carries the step's real standard input over.
#[cfg(unix)]
mod line {
    use std::io::{self, IoSlice, IoSliceMut};
    use std::mem::MaybeUninit;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::net::UnixStream;
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::net::{
        self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
    };
    use tokio::{io::AsyncReadExt, process::Command};

    use guard_io::console;

    static TO_FRONT: OnceLock<UnixStream> = OnceLock::new();
    static IS_RELEASED: AtomicBool = AtomicBool::new(false);

    /// Sets `worker` up to get its end of the socket. The future gives the exit code, if the worker sends one before it
    /// ends.
    pub fn connect(worker: &mut Command) -> io::Result<impl Future<Output = Option<u8>> + use<>> {
        let (near, far) = UnixStream::pair()?;
        let stdin = io::stdin();
        let carried = [stdin.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut message = SendAncillaryBuffer::new(&mut space);
        message.push(SendAncillaryMessage::ScmRights(&carried));
        // A file descriptor has to travel with some data, so one byte is sent.
        net::sendmsg(
            &near,
            &[IoSlice::new(&[0])],
            &mut message,
            net::SendFlags::empty(),
        )?;
        // In a process group of its own, the worker gets each signal only from the front, and is spared the hang-up
        // when the step's terminal closes.
        worker.stdin(OwnedFd::from(far)).process_group(0);
        near.set_nonblocking(true)?;
        let mut near = tokio::net::UnixStream::from_std(near)?;
        Ok(async move { near.read_u8().await.ok() })
    }

    /// Takes up the socket, and puts the step's real standard input in its place. A worker does this first of all.
    pub fn attach() -> io::Result<()> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut message = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(
            &socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut message,
            net::RecvFlags::empty(),
        )?;
        for part in message.drain() {
            if let RecvAncillaryMessage::ScmRights(mut files) = part {
                files.try_for_each(rustix::stdio::dup2_stdin)?;
            }
        }
        socket.set_nonblocking(true)?;
        let _ = TO_FRONT.set(socket);
        Ok(())
    }

    /// Ends if the front is killed before it was released, since whoever did that meant to kill the whole guard.
    /// Otherwise it never ends.
    pub async fn is_killed() {
        if let Some(socket) = TO_FRONT.get()
            && let Ok(socket) = socket.try_clone()
            && let Ok(mut line) = tokio::net::UnixStream::from_std(socket)
        {
            // The front sends nothing more, so this read ends when the front does.
            let _ = line.read_u8().await;
            if !IS_RELEASED.load(Ordering::Relaxed) {
                return;
            }
        }
        std::future::pending().await
    }

    /// Ends the step with `code`, while this process goes on. Gives whether there was a front to do that.
    pub async fn release(code: u8) -> bool {
        let Some(socket) = TO_FRONT.get() else {
            return false;
        };
        // The runner waits for whoever holds the step's pipes, so the worker swaps its own for `/dev/null`.
        let _ = console::close().await;
        let let_go = || {
            let nothing = std::fs::File::options()
                .read(true)
                .write(true)
                .open("/dev/null")?;
            rustix::stdio::dup2_stdin(&nothing)?;
            rustix::stdio::dup2_stdout(&nothing)?;
            rustix::stdio::dup2_stderr(&nothing)?;
            IS_RELEASED.store(true, Ordering::Relaxed);
            io::Write::write_all(&mut &*socket, &[code])
        };
        let_go().is_ok()
    }
}

/// On Windows a worker cannot let go of the step's pipes, so it always ends with its step.
#[cfg(not(unix))]
mod line {
    use std::io;

    pub fn connect(
        _: &mut tokio::process::Command,
    ) -> io::Result<impl Future<Output = Option<u8>> + use<>> {
        Ok(std::future::ready(None))
    }

    pub fn attach() -> io::Result<()> {
        Ok(())
    }

    pub async fn is_killed() {
        std::future::pending().await
    }

    pub async fn release(_: u8) -> bool {
        false
    }
}
