//! Quota decides how fast: the less is left, the fewer requests are in flight.

const DEFAULT_CONCURRENCY: u32 = 3;
/// With less than this left, a run does not start.
pub const LOWEST_RUNG: f64 = 10.0;

/// Requests allowed in flight; `None` is no cap. Never 0, since only a real refusal stops a running command.
pub fn allowed(percent_left: Option<f64>, concurrency: Option<u32>) -> Option<u32> {
    let Some(percent) = percent_left else {
        return concurrency;
    };
    let full = concurrency.unwrap_or(DEFAULT_CONCURRENCY);
    Some(match percent {
        60.0.. => full,
        30.0.. => (full.saturating_mul(2) / 3).max(1),
        _ => 1,
    })
}
