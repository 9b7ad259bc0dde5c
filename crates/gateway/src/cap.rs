//! Turns a model request away once the run has sent as many as the `max_requests` input allows.

use std::time::Duration;

use http::StatusCode;

use guard_core::record::event::GatewayEvent;
use guard_wire::request::Fingerprint;

use super::reply;
use super::reply::Reply;
use super::session::Session;

/// The longest wait for the answers to other requests.
const LAST_ANSWERS: Duration = Duration::from_secs(60);

/// Records that the request was over the limit, and gives the error that its client gets.
pub async fn reject(session: &Session, request: Fingerprint) -> Reply {
    session.note(GatewayEvent::Capped(request));
    // The error may end the user's script, which would then lose the answers to its other open requests. So the error
    // is held back until those have come.
    session
        .until(LAST_ANSWERS, |router| router.in_flight() == 0)
        .await;
    reply::final_own_error(
        StatusCode::TOO_MANY_REQUESTS,
        "this run has sent all that max_requests allows; the next run goes on",
    )
}
