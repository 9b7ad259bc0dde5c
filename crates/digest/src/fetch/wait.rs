//! Reads how long a server that has refused a request wants its client to wait.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// The headers in which servers say when a rate limit ends, if they send no `Retry-After`.
const RESET_HEADERS: [&str; 3] = ["x-ratelimit-reset", "ratelimit-reset", "x-rate-limit-reset"];
/// A larger number is a Unix time, and not a count of seconds.
const LEAST_UNIX_TIME: f64 = 1e9;
/// A larger number is a Unix time in milliseconds.
const LEAST_UNIX_MILLISECONDS: f64 = 1e12;

pub fn asked_for(status: u16, headers: &HeaderMap, now: DateTime<Utc>) -> Option<Duration> {
    let read = |name: &str| length(headers.get(name)?.to_str().ok()?.trim(), now);
    if let Some(wait) = read(RETRY_AFTER.as_str()) {
        return Some(wait);
    }
    // Some servers send the end of their rate limit's window with every reply, so it counts only with a 429.
    if status != 429 {
        return None;
    }
    RESET_HEADERS.into_iter().find_map(read)
}

/// Reads a number of seconds, a Unix time or an HTTP date, as the time from `now`.
fn length(text: &str, now: DateTime<Utc>) -> Option<Duration> {
    let number: f64 = match DateTime::parse_from_rfc2822(text) {
        Ok(date) => date.timestamp() as f64,
        Err(_) => text.parse().ok()?,
    };
    let seconds = if number >= LEAST_UNIX_MILLISECONDS {
        number / 1000.0 - now.timestamp() as f64
    } else if number >= LEAST_UNIX_TIME {
        number - now.timestamp() as f64
    } else {
        number
    };
    Duration::try_from_secs_f64(seconds.max(0.0)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form_that_servers_use() {
        let now = DateTime::from_timestamp(1_785_736_800, 0).unwrap();
        for (status, name, value, seconds) in [
            (503, "retry-after", "30", Some(30)),
            (
                503,
                "retry-after",
                "Mon, 03 Aug 2026 06:00:30 GMT",
                Some(30),
            ),
            (429, "x-ratelimit-reset", "30.0", Some(30)),
            (429, "x-ratelimit-reset", "1785736830", Some(30)),
            (429, "x-ratelimit-reset", "1785736830000", Some(30)),
            (429, "x-ratelimit-reset", "1785736700", Some(0)),
            (429, "ratelimit-reset", "30", Some(30)),
            (429, "x-ratelimit-reset", "soon", None),
            (503, "x-ratelimit-reset", "3600", None),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            let wait = asked_for(status, &headers, now);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{name}: {value}");
        }
    }
}
