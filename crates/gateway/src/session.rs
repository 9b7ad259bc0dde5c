//! The state that all requests to one gateway share. The gateway is the local proxy between the user's command, its
//! client, and the providers of models.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{collections::HashSet, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use guard_base::lock::Lock;
use guard_core::quota::decide::Dispatcher;
use guard_core::quota::router::{Permit, Router};
use guard_core::record::event::{Event, GatewayEvent};
use guard_wire::request::Fingerprint;
use guard_wire::routes::Routes;
use guard_wire::translate::history::KeptConversations;

use super::addresses::Addresses;
use super::exchange::{Caller, Refused};
use super::lists::ListWatch;
use super::reply::{Reply, WholeReply};
use crate::answers::AnswerStore;
use crate::journal::Journal;

/// The most unguarded hosts that are recorded.
const MOST_HOSTS: usize = 30;

pub struct Session {
    /// The providers' addresses, and the models that each request may fall back to.
    pub routes: Routes,
    /// Where this gateway itself listens.
    pub addresses: Addresses,
    /// Makes the calls to the providers.
    pub caller: Caller,
    /// Decides for each request whether to send, wait or give up. Its lock must not be held across an `await`.
    pub dispatcher: Lock<Dispatcher<Arc<WholeReply>>>,
    /// The stored answers, from which a failed run is resumed.
    pub answers: Arc<AnswerStore>,
    /// The conversations behind translated replies, to which a client may refer by id.
    pub conversations: Lock<KeptConversations>,
    /// The run's events, from which its report is made.
    pub journal: Arc<Journal>,
    /// The model that the command was advised to ask, in `QUOTA_GUARD_MODEL`.
    pub offered_model: Option<String>,
    /// Wakes the waiting requests whenever the dispatcher might now decide otherwise, such as when a request ends.
    pub changed: Notify,
    /// Requests whose client still waits, or whose answer is yet to be recorded and kept.
    pub unsettled: TaskTracker,
    /// An answer for which the model searched the web goes stale, so it is not replayed if it is older than this.
    pub searches_since: DateTime<Utc>,
    /// When a client was last given a reply.
    pub last_reply: Lock<Option<tokio::time::Instant>>,
    /// The providers' lists of their models, as far as requests are waiting for them.
    pub lists: ListWatch,
    /// The hosts that were called and are not guarded.
    pub other_hosts: Lock<HashSet<String>>,
    pub has_answered: AtomicBool,
    /// Whether the run has ended. Later requests, from processes that the command left running, are forwarded unguarded.
    pub is_over: AtomicBool,
}

/// A place among the requests in flight, freed when dropped.
pub struct InFlight {
    pub session: Arc<Session>,
    pub permit: Permit,
}

impl Session {
    pub fn now(&self) -> DateTime<Utc> {
        self.caller.clock.now()
    }

    /// Adds the event, if there is one, to the journal.
    pub fn note(&self, event: impl Into<Option<GatewayEvent>>) {
        if let Some(event) = event.into() {
            // A host that is called again after an answer may be given that answer, so it is noted anew.
            if event.gives_answer() && !self.has_answered.swap(true, Ordering::Relaxed) {
                self.other_hosts.get().clear();
            }
            self.journal.queue(Event::Gateway(event));
        }
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    /// Records a call to a host that is not guarded. The report names these hosts if the run saw no model request.
    pub fn note_other_host(&self, host: &str) {
        let mut hosts = self.other_hosts.get();
        if hosts.len() < MOST_HOSTS && hosts.insert(host.to_owned()) {
            self.journal
                .append(Event::OtherHost(self.caller.secrets.clean(host)));
        }
    }

    /// Records that the request has failed for good, and gives the error reply for its client.
    pub fn fail(&self, request: Fingerprint, refusal: Refused) -> Reply {
        self.note(GatewayEvent::Failed {
            request,
            failure: refusal.failure,
            at: self.now(),
        });
        refusal.reply.to_reply()
    }

    /// Waits until `condition` holds, or for `limit` at most.
    pub async fn until(&self, limit: Duration, condition: impl Fn(&Router) -> bool) {
        let deadline = tokio::time::Instant::now() + limit;
        loop {
            // Listening starts before the check, so that a change in between is not missed.
            let changed = self.changed.notified();
            let holds = condition(&self.dispatcher.get().router);
            if holds || tokio::time::timeout_at(deadline, changed).await.is_err() {
                return;
            }
        }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.session.dispatcher.get().router.release(&self.permit);
        self.session.changed.notify_waiters();
    }
}
