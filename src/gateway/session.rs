//! What all requests of a run share.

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
use crate::run::journal::Journal;

const MOST_HOSTS: usize = 30;

pub struct Session {
    pub routes: Routes,
    pub addresses: Addresses,
    pub caller: Caller,
    pub dispatcher: Lock<Dispatcher<Arc<WholeReply>>>,
    pub answers: Arc<AnswerStore>,
    pub conversations: Lock<KeptConversations>,
    pub journal: Arc<Journal>,
    /// What the command was given as `QUOTA_GUARD_MODEL`.
    pub offered_model: Option<String>,
    /// Wakes the requests that wait for a probe or a free place.
    pub news: Notify,
    /// Requests whose client still waits, or whose answer is yet to be recorded and kept.
    pub unsettled: TaskTracker,
    /// An answer from a live search is not replayed if it is older than this.
    pub searches_since: DateTime<Utc>,
    /// When a client was last given a reply.
    pub last_reply: Lock<Option<tokio::time::Instant>>,
    pub lists: ListWatch,
    /// The hosts that were called and are not guarded.
    pub other_hosts: Lock<HashSet<String>>,
    /// The run has ended, so what still comes is only passed on.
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

    pub fn note(&self, event: impl Into<Option<GatewayEvent>>) {
        event
            .into()
            .into_iter()
            .for_each(|event| self.journal.append(Event::Gateway(event)));
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    pub fn note_other_host(&self, host: &str) {
        let mut hosts = self.other_hosts.get();
        if hosts.len() < MOST_HOSTS && hosts.insert(host.to_owned()) {
            self.journal
                .append(Event::OtherHost(self.caller.secrets.clean(host)));
        }
    }

    /// The refusal reaches the command.
    pub fn fail(&self, request: Fingerprint, refusal: Refused) -> Reply {
        self.note(GatewayEvent::Failed {
            request,
            failure: refusal.failure,
            at: self.now(),
        });
        refusal.reply.to_reply()
    }

    /// Gives up quietly after `limit`.
    pub async fn until(&self, limit: Duration, holds: impl Fn(&Router) -> bool) {
        let deadline = tokio::time::Instant::now() + limit;
        loop {
            let news = self.news.notified();
            if holds(&self.dispatcher.get().router)
                || tokio::time::timeout_at(deadline, news).await.is_err()
            {
                return;
            }
        }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.session.dispatcher.get().router.release(&self.permit);
        self.session.news.notify_waiters();
    }
}
