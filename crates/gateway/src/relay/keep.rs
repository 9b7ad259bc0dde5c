//! Records and stores the answer to a model request, and replays a stored answer, that is, gives it to the same request
//! without asking a model. That is how a run resumes the work of one that failed midway, without paying for it twice.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};

use guard_core::record::event::GatewayEvent;
use guard_wire::routes::Target;

use super::Relay;
use crate::answers::seal::Answer;
use crate::reply;
use crate::reply::Reply;
use crate::session::InFlight;
use crate::spool::Spooled;

/// Larger answers are stored at once, so that they do not pile up in memory.
const LARGEST_STORED_LATER: usize = 64 << 10;

impl Relay {
    /// The stored answer to this request, if there is one.
    pub(super) fn replay(&self) -> Option<Reply> {
        let Self { session, request } = self;
        let answer = self.take_stored_answer()?;
        session.note(GatewayEvent::Replayed {
            request: request.fingerprint,
            model: answer.model,
        });
        session.note(GatewayEvent::AnswerBegan {
            prompt: request.asked.prompt,
            at: session.now(),
        });
        request.remember(session, &answer.body);
        let mut headers = HeaderMap::new();
        if let Ok(content_type) = HeaderValue::try_from(answer.content_type) {
            headers.insert(header::CONTENT_TYPE, content_type);
        }
        Some(reply::whole(
            StatusCode::OK,
            headers,
            Spooled::of(answer.body),
        ))
    }

    /// Takes the next stored answer to this request. It skips any for which the model searched the web too long ago.
    fn take_stored_answer(&self) -> Option<Answer> {
        let Self { session, request } = self;
        let key = request.answer_key(session.offered_model.as_deref());
        loop {
            let (answer, stored_at) = session.answers.take(&key)?;
            let is_stale = stored_at < session.searches_since && request.used_live_search(&answer);
            if !is_stale {
                return Some(answer);
            }
        }
    }

    /// Records that `target` answered, and gives the answer to store, if its `decoded` body is known. `first` names the
    /// request's first choice of model, which differs from `target` after a fallback.
    pub(super) fn answered(
        &self,
        target: &Target,
        first: &str,
        headers: &HeaderMap,
        decoded: Option<Bytes>,
    ) -> Option<Answer> {
        let Self { session, request } = self;
        session.note(GatewayEvent::Answered {
            request: request.fingerprint,
            model: target.label.clone(),
            first: first.to_owned(),
        });
        let body = decoded?;
        request.remember(session, &body);
        let content_type = headers
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        Some(Answer {
            model: target.label.clone(),
            content_type: content_type.to_owned(),
            body,
        })
    }

    /// Records the answer as `answered` does, and stores it at once.
    pub(super) fn keep(
        &self,
        target: &Target,
        first: &str,
        headers: &HeaderMap,
        decoded: Option<Bytes>,
    ) {
        if let Some(answer) = self.answered(target, first, headers, decoded) {
            self.store(&answer);
        }
    }

    /// Stores the answer in a task of its own, so that the client does not wait while it is encrypted and written. The
    /// request keeps its `place` among those in flight until then.
    pub(super) fn store_after_reply(&self, answer: Answer, place: InFlight) {
        if answer.body.len() > LARGEST_STORED_LATER {
            return self.store(&answer);
        }
        let relay = self.clone();
        self.session.unsettled.spawn(async move {
            // This gives the task that sends the reply a turn first.
            tokio::task::yield_now().await;
            relay.store(&answer);
            drop(place);
        });
    }

    fn store(&self, answer: &Answer) {
        let Self { session, request } = self;
        let key = request.answer_key(session.offered_model.as_deref());
        session.answers.put(&key, answer, session.now());
    }
}
