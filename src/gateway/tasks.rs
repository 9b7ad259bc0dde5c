//! A relay for each request, which outlives a client that timed out because of our waits.

use std::{collections::HashMap, sync::Arc, sync::atomic::Ordering, time::Duration};

use http::StatusCode;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::task::task_tracker::TaskTrackerToken;

use guard_base::lock::Lock;
use guard_core::record::event::GatewayEvent;
use guard_wire::request::Fingerprint;

use super::relay::Relay;
use super::reply;
use super::reply::Reply;
use super::request::ClientRequest;

/// SDKs repeat a timed-out request within seconds.
const KEPT_FOR: Duration = Duration::from_secs(30);
/// A request that is dropped this soon after another's reply has lost a race, or that reply has ended its script.
const REACTION_TIME: Duration = Duration::from_secs(1);

/// Relays whose client has gone. Its repeat takes one over, so nothing is paid for twice.
pub type AbandonedTasks = Arc<Lock<HashMap<Fingerprint, RelayTask>>>;

pub struct RelayTask {
    relay: Relay,
    task: JoinHandle<Reply>,
}

/// A client's interest in its relay. Hyper drops it when the client goes away.
struct Waiter {
    abandoned: AbandonedTasks,
    task: Option<RelayTask>,
    _unsettled: TaskTrackerToken,
}

pub async fn await_reply(relay: Relay, abandoned: AbandonedTasks) -> Reply {
    let session = relay.session.clone();
    let ClientRequest {
        fingerprint, kind, ..
    } = &*relay.request;
    let is_repeat = abandoned
        .get()
        .get(fingerprint)
        .is_some_and(|it| it.relay.request.kind == *kind);
    let earlier = is_repeat
        .then(|| abandoned.get().remove(fingerprint))
        .flatten();
    session.note(
        earlier
            .is_some()
            .then_some(GatewayEvent::TakenOver(*fingerprint)),
    );
    let mut waiter = Waiter {
        abandoned,
        task: None,
        _unsettled: session.unsettled.token(),
    };
    let task = earlier.unwrap_or_else(|| RelayTask {
        task: tokio::spawn(relay.clone().run()),
        relay,
    });
    let result = (&mut waiter.task.insert(task).task).await;
    waiter.task = None;
    *session.last_reply.get() = Some(Instant::now());
    result.unwrap_or_else(|_| {
        session.note(GatewayEvent::Panicked);
        reply::own(StatusCode::BAD_GATEWAY, "internal error")
    })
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
        let (fingerprint, prompt, arrived) =
            (request.fingerprint, request.asked.prompt, request.arrived);
        let goes_on = request.sent_late.load(Ordering::Relaxed);
        session.note(GatewayEvent::Dropped {
            request: fingerprint,
            prompt,
            arrived,
            at: session.now(),
            goes_on,
        });
        let follows_reply = session
            .last_reply
            .get()
            .is_some_and(|at| at.elapsed() < REACTION_TIME);
        if request.was_held.load(Ordering::Relaxed)
            && request.declared_timeout().is_none()
            && !follows_reply
        {
            session
                .dispatcher
                .get()
                .router
                .client_timeout
                .note_hang_up(arrived, session.now());
        }
        session.news.notify_waiters();
        if goes_on {
            let (abandoned, id) = (self.abandoned.clone(), task.task.id());
            abandoned.get().insert(fingerprint, task);
            tokio::spawn(async move {
                tokio::time::sleep(KEPT_FOR).await;
                abandoned.get().retain(|_, it| it.task.id() != id);
            });
        }
    }
}
