//! Starts a command in a process group of its own, and stops the whole group when it must.

use std::io::{self, IsTerminal, PipeWriter};
use std::process::{ExitStatus, Stdio};
use std::{ffi::OsString, path::Path, time::Duration};

use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout};

use guard_base::secrets::Secrets;
use guard_core::record::outcome::Exit;
use guard_io::clock::Clock;
use guard_io::signals::{Cancellation, StopSignals};
use guard_io::{console, programs};

use super::output::view::CapturedOutput;
use super::output::{CommandOutput, OutputMode};

const GRACE_ON_TIMEOUT: Duration = Duration::from_secs(5);
/// The runner kills us about 10 s after it cancels, and the report comes first.
const GRACE_ON_CANCEL: Duration = Duration::from_secs(1);
/// A process that even this does not end (one under sudo, say) is left behind.
const GRACE_ON_KILL: Duration = Duration::from_millis(500);

/// Our own lines belong before the command's, but a stalled reader must not hold it up.
const GRACE_FOR_OUR_LINES: Duration = Duration::from_millis(100);

pub struct Launch<'a> {
    pub words: &'a [OsString],
    pub directory: Option<&'a Path>,
    /// `None` removes the variable.
    pub variables: &'a [(String, Option<String>)],
    pub listen: OutputMode,
    pub limit: Option<Duration>,
    /// A cancel is left to the command, as in a plain step: it gets each signal, and ends when it will.
    pub passes_signals: bool,
}

pub struct Finished {
    pub exit: Exit,
    pub output: CapturedOutput,
    /// Its process group, in which some of it may still be running.
    pub group: Option<u32>,
}

impl Finished {
    pub fn not_started(reason: String) -> Self {
        Self {
            exit: Exit::NotStarted(reason),
            output: CapturedOutput::default(),
            group: None,
        }
    }
}

/// Kills the group if the guard itself gives out while the command runs.
struct Group(Option<u32>);

pub async fn run(
    launch: Launch<'_>,
    secrets: &Secrets,
    cancellation: &Cancellation,
    clock: &Clock,
) -> Finished {
    let _ = timeout(GRACE_FOR_OUR_LINES, console::flushed()).await;
    let started = CommandOutput::start(launch.listen, secrets, clock)
        .and_then(|(output, pipes)| Ok((output, start(&launch, pipes)?)));
    let (mut output, mut child) = match started {
        Ok(started) => started,
        Err(error) => {
            let program = launch
                .words
                .first()
                .map(|word| word.to_string_lossy())
                .unwrap_or_default();
            return Finished::not_started(format!("`{program}`: {error}"));
        }
    };
    let mut group = Group(child.id());
    let (began, limit) = (Instant::now(), launch.limit.unwrap_or(Duration::MAX));
    let ended = if launch.passes_signals && !cancellation.happened() {
        Some(Ok(wait_passing_signals(&mut child).await))
    } else {
        cancellation.unless(timeout(limit, child.wait())).await
    };
    let exit = match ended {
        Some(Ok(status)) => {
            status.map_or_else(|error| Exit::NotStarted(error.to_string()), exit_of)
        }
        Some(Err(_)) => Exit::TimedOut,
        None => Exit::Cancelled,
    };
    if matches!(exit, Exit::TimedOut | Exit::Cancelled) {
        group.signal(Force::Ask);
        cancellation
            .allowing(
                GRACE_ON_CANCEL,
                timeout(GRACE_ON_TIMEOUT, all_ended(&mut child, &mut output)),
            )
            .await;
        group.signal(Force::Kill);
        let _ = timeout(GRACE_ON_KILL, child.wait()).await;
    }
    // As with a `run:` step, what a finished command left in the background lives on.
    let group = group.0.take();
    let time_left = limit.saturating_sub(began.elapsed()).max(GRACE_ON_TIMEOUT);
    let drained = cancellation
        .allowing(GRACE_ON_KILL, timeout(time_left, output.drain()))
        .await;
    let seen = output.finish();
    let exit = match (exit, &seen.write_error, drained) {
        (exit @ (Exit::TimedOut | Exit::Cancelled), ..) => exit,
        (_, Some(reason), _) => Exit::OutputLost(reason.clone()),
        (_, _, Some(Err(_))) => {
            Exit::OutputLost("nothing read it within the time limit".to_owned())
        }
        (exit, ..) => exit,
    };
    Finished {
        exit,
        output: seen,
        group,
    }
}

async fn wait_passing_signals(child: &mut Child) -> io::Result<ExitStatus> {
    let mut signals = StopSignals::listen()?;
    loop {
        tokio::select! {
            status = child.wait() => return status,
            signal = signals.next() => signal.send_to(child.id()),
        }
    }
}

/// A shell ends at the first signal, while the program that it started may still be saving its work.
async fn all_ended(child: &mut Child, output: &mut CommandOutput) {
    let _ = tokio::join!(child.wait(), output.closed());
}

/// A file that is there but is no program goes to a shell, which runs a script with no `#!`, or says what is wrong.
fn start(launch: &Launch, pipes: [PipeWriter; 2]) -> io::Result<Child> {
    match spawn(launch, launch.words, &pipes) {
        Err(error) if cfg!(unix) && error.kind() != io::ErrorKind::NotFound => {
            let through = |shell| {
                [
                    &[shell, "-c", r#"exec "$0" "$@""#].map(OsString::from),
                    launch.words,
                ]
                .concat()
            };
            spawn(launch, &through("bash"), &pipes)
                .or_else(|_| spawn(launch, &through("sh"), &pipes))
                .or(Err(error))
        }
        started => started,
    }
}

fn spawn(
    launch: &Launch,
    words: &[OsString],
    [stdout, stderr]: &[PipeWriter; 2],
) -> io::Result<Child> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = by_name(program, launch);
    command
        .args(arguments)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    // A background group that reads the terminal would be stopped for ever.
    if io::stdin().is_terminal() || launch.listen == OutputMode::Capture {
        command.stdin(Stdio::null());
    }
    if let Some(directory) = launch.directory {
        command.current_dir(directory);
    }
    // Unless PATH is set here, System32 is searched before it, and the `bash` there starts WSL.
    #[cfg(windows)]
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    programs::change_variables(command.as_std_mut(), launch.variables);
    #[cfg(unix)]
    command.process_group(0);
    command.spawn()
}

/// With `PATH` changed, the C library would do the search, and hand a script that has no `#!` to `sh` and not to bash.
#[cfg(unix)]
fn by_name(program: &OsString, launch: &Launch) -> Command {
    let path = launch
        .variables
        .iter()
        .find(|(name, _)| name == "PATH")
        .and_then(|(_, path)| path.as_ref());
    let found = path.and_then(|path| {
        which::which_in(
            program,
            Some(path),
            launch.directory.unwrap_or(Path::new(".")),
        )
        .ok()
    });
    let is_bare_name = Path::new(program).components().count() == 1;
    let mut command = match found {
        Some(found) if is_bare_name && found.is_absolute() => Command::new(found),
        _ => Command::new(program),
    };
    command.arg0(program);
    command
}

#[cfg(not(unix))]
fn by_name(program: &OsString, _: &Launch) -> Command {
    Command::new(program)
}

pub fn exit_of(status: ExitStatus) -> Exit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Exit::Signal(signal);
    }
    Exit::Code(status.code().unwrap_or(1))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Force {
    Ask,
    Kill,
}

impl Group {
    /// A refusal changes nothing: the report goes out all the same.
    #[cfg(unix)]
    fn signal(&self, force: Force) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(leader) = self.0.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(
                leader,
                if force == Force::Kill {
                    Signal::KILL
                } else {
                    Signal::TERM
                },
            );
        }
    }

    #[cfg(windows)]
    fn signal(&self, force: Force) {
        if let Some(leader) = self.0 {
            let mut command = std::process::Command::new("taskkill");
            let _ = command
                .args(["/T", "/PID", &leader.to_string()])
                .args((force == Force::Kill).then_some("/F"))
                .output();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Force::Kill);
    }
}
