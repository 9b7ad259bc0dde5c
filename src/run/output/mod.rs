//! Passes a command's output on as it comes, and keeps the end of it for the report. Each of the command's pipes is
//! read by a pump, which is a thread that copies it to the guard's own output.

pub mod masks;
pub mod pump;
pub mod view;

use std::io::{self, PipeWriter};
use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc;

use guard_base::lock::Lock;
use guard_base::secrets::Secrets;
use guard_io::clock::Clock;
use guard_io::console;
use guard_io::console::Stream;

use self::pump::Pump;
use self::view::{CapturedOutput, View};

/// How long the pipes may stay open after the command has ended. A `tee` that the command started ends just after it,
/// and its lines belong before the guard's own.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputMode {
    /// Both streams are shown and kept.
    Show,
    /// Standard output is an answer for the guard, so it alone is kept, and not shown.
    Capture,
}

/// The output of a running command.
pub struct CommandOutput {
    /// What the pumps have kept of the output so far.
    view: Arc<Lock<View>>,
    clock: Clock,
    /// Closing it tells the pumps that the command has ended.
    running: Option<PipeWriter>,
    /// Closes when the pumps have stopped.
    pumps: mpsc::Receiver<()>,
}

impl CommandOutput {
    /// Starts the pumps, and gives the pipes for the command's standard output and standard error. The pumps are
    /// threads, so that a slow reader of our output cannot stall the gateway.
    pub fn start(
        mode: OutputMode,
        secrets: &Secrets,
        clock: &Clock,
    ) -> io::Result<(Self, [PipeWriter; 2])> {
        let (alive, pumps) = mpsc::channel(1);
        let (ended, running) = io::pipe()?;
        let output = Self {
            view: Arc::default(),
            clock: clock.clone(),
            running: Some(running),
            pumps,
        };
        let start_pump = |stream: Stream| {
            let (pipe, writer) = io::pipe()?;
            let is_shown = mode == OutputMode::Show || stream == Stream::Err;
            let destination = if is_shown { Some(stream.open()?) } else { None };
            let pump = Pump {
                stream,
                destination,
                is_kept: mode == OutputMode::Show || stream == Stream::Out,
                view: output.view.clone(),
                masks: masks::Masks::new(secrets.clone()),
                clock: clock.clone(),
                ended: ended.try_clone()?,
                _alive: alive.clone(),
            };
            std::thread::Builder::new().spawn(move || pump.run(pipe))?;
            io::Result::Ok(writer)
        };
        let errors = start_pump(Stream::Err)?;
        // Where both streams end up in the same place, they share a pipe, since only that keeps the order of their
        // lines.
        let shares_pipe = mode == OutputMode::Show && console::streams_are_one();
        let out = if shares_pipe {
            errors.try_clone()?
        } else {
            start_pump(Stream::Out)?
        };
        Ok((output, [out, errors]))
    }

    /// Ends when the pumps have stopped, as they do once no process holds the pipes.
    pub async fn closed(&mut self) {
        self.pumps.recv().await;
    }

    /// Call it when the command has ended. It ends when all that the command wrote has been passed on, however slowly
    /// the guard's own output is read.
    pub async fn drain(&mut self) {
        if tokio::time::timeout(LINGER, self.closed()).await.is_err() {
            // A background process may be holding the pipes, so the pumps are told to copy only what is in them now.
            self.running = None;
            let _ = tokio::time::timeout(pump::LONGEST_STOP, self.closed()).await;
        }
    }

    /// Gives what was kept of the output.
    pub fn finish(self) -> CapturedOutput {
        let view = std::mem::take(&mut *self.view.get());
        if view.line_is_open {
            console::note_open_line();
        }
        view.finish(self.clock.now())
    }
}
