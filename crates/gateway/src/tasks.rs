//! Runs each model request's relay, which sees it through retries and fallbacks, as a separate task. The client is the
//! guarded command, whose requests pass through the gateway, our local server.
//!
//! A client may time out because the gateway made its request wait. If the request is with a provider by then, its task
//! is kept running. The client's retry takes that task over, so that the answer is not paid for twice.

use std::{collections::HashMap, sync::Arc, sync::atomic::Ordering, time::Duration};

use http::StatusCode;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::task::task_tracker::TaskTrackerToken;

use guard_base::lock::Lock;
use guard_core::record::event::GatewayEvent;
use guard_wire::request::Fingerprint;

use super::keep_alive;
use super::relay::Relay;
use super::reply;
use super::reply::Reply;
use super::request::ClientRequest;
use super::session::Session;

/// How long a task is kept for its client's retry. SDKs repeat a timed-out request within seconds.
const KEPT_FOR: Duration = Duration::from_secs(30);
/// A client that hangs up this soon after the reply to another request is not taken to have timed out. Either it sent
/// both and wanted only the faster, or the other reply made its script exit.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// The tasks whose client has gone, by the fingerprint (a hash) of their request.
pub type AbandonedTasks = Arc<Lock<HashMap<Fingerprint, RelayTask>>>;

/// A running relay. Dropping this aborts it.
pub struct RelayTask {
    relay: Relay,
    task: JoinHandle<Reply>,
}

/// Stands for a client that waits for its relay. Hyper drops it when the client goes away.
struct Waiter {
    abandoned: AbandonedTasks,
    /// `None` once the relay has given its reply.
    task: Option<RelayTask>,
    /// Keeps the run from concluding while this client waits.
    _unsettled: TaskTrackerToken,
}

/// Starts `relay`, or takes over the abandoned task of the same request, and gives its reply.
pub async fn await_reply(relay: Relay, abandoned: AbandonedTasks) -> Reply {
    let session = relay.session.clone();
    let earlier = take_over(&relay.request, &abandoned);
    if earlier.is_some() {
        session.note(GatewayEvent::TakenOver(relay.request.fingerprint));
    }
    let task = earlier.unwrap_or_else(|| RelayTask {
        task: tokio::spawn(relay.clone().run()),
        relay,
    });
    let request = task.relay.request.clone();
    let waiter = Waiter {
        abandoned,
        task: Some(task),
        _unsettled: session.unsettled.token(),
    };
    let mut outcome = Box::pin(waiter.reply(session));
    tokio::select! {
        biased;
        reply = &mut outcome => reply,
        head = request.early_head.wait() => keep_alive::until(outcome, head.clone()),
    }
}

impl Waiter {
    async fn reply(mut self, session: Arc<Session>) -> Reply {
        let running = self.task.as_mut().expect("a waiter is made with its task");
        let result = (&mut running.task).await;
        self.task = None;
        *session.last_reply.get() = Some(Instant::now());
        result.unwrap_or_else(|_| {
            session.note(GatewayEvent::Panicked);
            reply::final_own_error(StatusCode::BAD_GATEWAY, "internal error")
        })
    }
}

/// Removes and gives the abandoned task of which `request` is a repeat.
fn take_over(request: &ClientRequest, abandoned: &AbandonedTasks) -> Option<RelayTask> {
    let mut tasks = abandoned.get();
    let earlier = tasks.get(&request.fingerprint)?;
    // The kind includes the provider's address and the account, which must match too.
    if earlier.relay.request.kind != request.kind {
        return None;
    }
    tasks.remove(&request.fingerprint)
}

impl Drop for RelayTask {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let Some(task) = self.task.take() else { return };
        let Relay { session, request } = &task.relay;
        // The task is kept only if the gateway delayed the request and a provider has it now. Otherwise it is aborted.
        let goes_on = request.sent_late.load(Ordering::Relaxed);
        session.note(GatewayEvent::Dropped {
            request: request.fingerprint,
            prompt: request.asked.prompt,
            arrived: request.arrived,
            at: session.now(),
            goes_on,
        });
        learn_client_timeout(&task.relay);
        session.changed.notify_waiters();
        if goes_on {
            keep_for_retry(task, self.abandoned.clone());
        }
    }
}

/// A client that leaves after the gateway made it wait shows how long its timeout is, so later waits can be kept shorter.
fn learn_client_timeout(relay: &Relay) {
    let Relay { session, request } = relay;
    let last_reply = *session.last_reply.get();
    let follows_reply = last_reply.is_some_and(|at| at.elapsed() < REACTION_TIME);
    let has_timed_out = request.was_held.load(Ordering::Relaxed) && !follows_reply;
    if has_timed_out && request.declared_timeout().is_none() {
        let router = &mut session.dispatcher.get().router;
        router
            .client_timeout
            .note_hang_up(request.arrived, session.now());
    }
}

/// Keeps `task` running for `KEPT_FOR`, and then aborts it unless a retry has taken it over.
fn keep_for_retry(task: RelayTask, abandoned: AbandonedTasks) {
    let id = task.task.id();
    abandoned.get().insert(task.relay.request.fingerprint, task);
    tokio::spawn(async move {
        tokio::time::sleep(KEPT_FOR).await;
        abandoned.get().retain(|_, kept| kept.task.id() != id);
    });
}
