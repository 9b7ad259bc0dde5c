//! Passes a command's output on as it comes, and keeps a bounded view of it.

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

/// A `tee` that the command started ends just after it, and its lines belong before ours.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputMode {
    Show,
    /// Standard output is an answer for the guard, so it alone is kept, and not shown.
    Capture,
}

pub struct CommandOutput {
    view: Arc<Lock<View>>,
    clock: Clock,
    /// Closing it tells the pumps that the command has ended.
    running: Option<PipeWriter>,
    /// Closes when the pumps have stopped.
    pumps: mpsc::Receiver<()>,
}

impl CommandOutput {
    /// With the pipes to give the command. Threads serve them, so that a slow reader cannot stall the gateway.
    pub fn start(
        listen: OutputMode,
        secrets: &Secrets,
        clock: &Clock,
    ) -> io::Result<(Self, [PipeWriter; 2])> {
        let ((alive, pumps), (ended, running)) = (mpsc::channel(1), io::pipe()?);
        let output = Self {
            view: Arc::default(),
            clock: clock.clone(),
            running: Some(running),
            pumps,
        };
        let serve = |stream: Stream| {
            let (pipe, writer) = io::pipe()?;
            let pump = Pump {
                stream,
                destination: (listen == OutputMode::Show || stream == Stream::Err)
                    .then(|| stream.open())
                    .transpose()?,
                is_kept: listen == OutputMode::Show || stream == Stream::Out,
                view: output.view.clone(),
                masks: masks::Masks::new(secrets.clone()),
                clock: clock.clone(),
                ended: ended.try_clone()?,
                _alive: alive.clone(),
            };
            std::thread::Builder::new().spawn(move || pump.run(pipe))?;
            io::Result::Ok(writer)
        };
        let errors = serve(Stream::Err)?;
        // Only one pipe keeps the order of what is written to both.
        let is_one = listen == OutputMode::Show && console::streams_are_one();
        let out = if is_one {
            errors.try_clone()?
        } else {
            serve(Stream::Out)?
        };
        Ok((output, [out, errors]))
    }

    /// Ends when no process holds the pipes.
    pub async fn closed(&mut self) {
        self.pumps.recv().await;
    }

    /// Ends when all that the command wrote has been passed on, however slow our reader is.
    pub async fn drain(&mut self) {
        if tokio::time::timeout(LINGER, self.closed()).await.is_err() {
            self.running = None;
            let _ = tokio::time::timeout(pump::LONGEST_STOP, self.closed()).await;
        }
    }

    pub fn finish(self) -> CapturedOutput {
        let view = std::mem::take(&mut *self.view.get());
        if view.line_is_open {
            console::note_open_line();
        }
        view.into_seen(self.clock.now())
    }
}
