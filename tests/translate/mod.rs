//! Requests that cross to a provider of another dialect.

mod adapting;
mod chains;
mod crossing;
mod interactions;
#[path = "../../crates/wire/src/translate/tests/sample_replies.rs"]
mod sample_replies;
#[path = "../../crates/wire/src/translate/tests/sample_requests.rs"]
mod sample_requests;
mod sdks;
mod stand_in;
mod strict;

// The two files of samples, which the wire crate's own tests share, reach that crate through these names.
use guard_wire::request::Dialect;
use guard_wire::translate::neutral;
