//! Notices that the run is being cancelled.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Cancellation(CancellationToken);

impl Cancellation {
    /// From here on a signal no longer ends the guard, which has a report to make first.
    pub fn listen() -> Result<Self> {
        let mut signals = Signals::listen().context("could not listen for signals")?;
        let token = CancellationToken::new();
        let cancelled = token.clone();
        tokio::spawn(async move {
            signals.next().await;
            cancelled.cancel();
        });
        Ok(Self(token))
    }

    pub fn happened(&self) -> bool {
        self.0.is_cancelled()
    }

    /// `None` if the run is cancelled and `grace` is not enough for the rest of the work.
    pub async fn allowing<T>(&self, grace: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut work = std::pin::pin!(work);
        match self.unless(&mut work).await {
            None => tokio::time::timeout(grace, work).await.ok(),
            result => result,
        }
    }

    /// `None` if the run is cancelled first.
    pub async fn unless<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.0.run_until_cancelled(work).await
    }
}

/// The signals that ask a program to stop.
#[cfg(unix)]
pub struct Signals {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    hangup: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
pub struct StopSignal(rustix::process::Signal);

#[cfg(unix)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let hangup = if hangup_would_end_us() { Some(signal(SignalKind::hangup())?) } else { None };
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())?, hangup })
    }

    pub async fn next(&mut self) -> StopSignal {
        use rustix::process::Signal;
        tokio::select! {
            _ = self.interrupt.recv() => StopSignal(Signal::INT),
            _ = self.terminate.recv() => StopSignal(Signal::TERM),
            Some(()) = async { self.hangup.as_mut()?.recv().await } => StopSignal(Signal::HUP),
        }
    }
}

#[cfg(unix)]
impl StopSignal {
    pub fn send_to(self, process: Option<u32>) {
        if let Some(process) = process.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process(process, self.0);
        }
    }
}

/// Under `nohup` it would not, and listening would undo that. Only Linux tells.
#[cfg(unix)]
fn hangup_would_end_us() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 == 0)
}

#[cfg(windows)]
pub struct Signals {
    interrupt: tokio::signal::windows::CtrlC,
    terminate: tokio::signal::windows::CtrlBreak,
}

#[cfg(windows)]
pub struct StopSignal;

#[cfg(windows)]
impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self { interrupt: tokio::signal::windows::ctrl_c()?, terminate: tokio::signal::windows::ctrl_break()? })
    }

    pub async fn next(&mut self) -> StopSignal {
        tokio::select! {
            _ = self.interrupt.recv() => StopSignal,
            _ = self.terminate.recv() => StopSignal,
        }
    }
}

#[cfg(windows)]
impl StopSignal {
    /// Every process on the console has had it already.
    pub fn send_to(self, _: Option<u32>) {}
}
