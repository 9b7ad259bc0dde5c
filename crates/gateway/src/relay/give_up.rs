//! Chooses the client's reply when no model in a request's chain, the models that it may go to, has given a good
//! answer.

use std::time::Duration;

use http::StatusCode;

use guard_core::quota::decide::FinalRefusal;
use guard_core::quota::failure::Failure;
use guard_wire::diagnosis::{Class, Diagnosis};
use guard_wire::remark::Remark;
use guard_wire::routes::Target;

use super::{Relay, RequestAttempts};
use crate::decode;
use crate::exchange::Refused;
use crate::reply::{Reply, WholeReply};

/// The longest that an error is held back for the answers to other requests.
const LAST_ANSWERS: Duration = Duration::from_secs(60);

impl Relay {
    /// The best of the flawed answers if one is usable, or else a provider's own error.
    pub(super) async fn give_up(&self, attempts: &RequestAttempts<'_>) -> Reply {
        if let Some((target, whole)) = attempts.usable() {
            let decoded = decode::whole(&whole.headers, &whole.body.load()).ok();
            self.keep(target, &attempts.targets[0].label, &whole.headers, decoded);
            return whole.to_reply();
        }
        let session = &self.session;
        let reply = session.fail(self.request.fingerprint, self.final_error(attempts));
        // When a script sends requests in parallel, a quota error comes back before the answers that used the quota up.
        // If the error ended the script, those answers would be lost. So the error is held back until they have come,
        // though not beyond the time that this client is willing to wait.
        let mut longest = LAST_ANSWERS;
        if let Some(waits_end) = attempts.progress.waits_end {
            let time_left = (waits_end - session.now()).to_std().unwrap_or_default();
            longest = longest.min(time_left);
        }
        session
            .until(longest, |router| !router.owes_answers(&attempts.progress))
            .await;
        reply
    }

    /// The error reply for the client, with the failure for the report. The dispatcher, which tracks every model's
    /// errors, may take the two from different models.
    fn final_error(&self, attempts: &RequestAttempts) -> Refused {
        let session = &self.session;
        // An error that an earlier run met is known only from its record, so its reply has to be rebuilt.
        let recall = |failure: &Failure| WholeReply::recalled(failure).into();
        let final_refusal = session
            .dispatcher
            .get()
            .give_up(attempts, recall, session.now());
        match final_refusal {
            Some(FinalRefusal {
                for_client,
                for_people,
            }) => Refused {
                failure: for_people,
                ..self.in_clients_dialect(attempts.targets, for_client)
            },
            None => {
                session
                    .caller
                    .own_error(StatusCode::BAD_REQUEST, Class::Other, Remark::NoModelFits)
            }
        }
    }

    /// Rewrites the error of a model that speaks another dialect (API format), so that the client can read it.
    pub(super) fn in_clients_dialect(&self, targets: &[Target], mut refusal: Refused) -> Refused {
        let Diagnosis { model, message, .. } = &refusal.failure.diagnosis;
        let status = refusal.reply.status;
        let source = targets
            .iter()
            .find(|target| model.as_ref() == Some(&target.label));
        let is_foreign = source.is_some_and(|target| self.request.is_translated_for(target));
        if is_foreign && !status.is_success() {
            let dialect = self.request.asked.format;
            refusal.reply = WholeReply::error(dialect, status.as_u16(), message).into();
        }
        refusal
    }
}
