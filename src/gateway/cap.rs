//! Refuses a request once the run has sent as many as `max_requests` allows.

use std::time::Duration;

use http::StatusCode;

use guard_core::record::event::GatewayEvent;
use guard_wire::request::Fingerprint;

use super::reply;
use super::reply::Reply;
use super::session::Session;

const LAST_ANSWERS: Duration = Duration::from_secs(60);

pub async fn refuse(session: &Session, request: Fingerprint) -> Reply {
    session.note(GatewayEvent::Capped(request));
    // A script that this refusal ends would lose the answers that are on their way.
    session
        .until(LAST_ANSWERS, |router| router.in_flight() == 0)
        .await;
    reply::own(
        StatusCode::TOO_MANY_REQUESTS,
        "this run has sent all that max_requests allows; the next run goes on",
    )
}
