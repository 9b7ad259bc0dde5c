//! Tests of translation that need no server. Those that go through the gateway are in the suite's `translate`.

mod properties;
mod requests;
mod sample_replies;
mod sample_requests;

// The suite includes the two files of samples too, so they reach the crate only through these names.
use super::neutral;
use crate::request::Dialect;
