//! The ladder: the less of the daily quota is left, the fewer requests may be in flight at once.
//!
//! Its rungs are at 60, 30 and 10 percent left. From 60 up a run has its full concurrency, from 30 up two thirds of it,
//! and below that one request at a time. The rung at 10 does not change the concurrency: see `LOWEST_RUNG`.

/// The full concurrency where the quota left is known and the user has set none.
const DEFAULT_CONCURRENCY: u32 = 3;
/// With less than this percentage left, the quota counts as spent, and a run may be deferred before it starts.
pub const LOWEST_RUNG: f64 = 10.0;

/// How many requests may be in flight; `None` is no cap. `concurrency` is the user's setting. The result is never 0,
/// since the quota left is an estimate, and only a provider's refusal may stop a running command.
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

#[cfg(test)]
mod tests {
    use super::allowed;

    #[test]
    fn the_rungs_are_at_60_30_and_10() {
        let rungs = [100.0, 60.0, 59.9, 30.0, 29.9, 10.0, 0.0];
        assert_eq!(
            rungs.map(|left| allowed(Some(left), None).unwrap()),
            [3, 3, 2, 2, 1, 1, 1]
        );
        assert_eq!(
            rungs.map(|left| allowed(Some(left), Some(9)).unwrap()),
            [9, 9, 6, 6, 1, 1, 1]
        );
        assert_eq!(
            [
                allowed(None, None),
                allowed(None, Some(5)),
                allowed(Some(30.0), Some(1))
            ],
            [None, Some(5), Some(1)]
        );
    }
}
