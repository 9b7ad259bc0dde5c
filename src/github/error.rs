//! Why a call failed, in words that name the fix.

use std::time::Duration;

use chrono::{DateTime, Utc};
use http::response::Parts;
use itertools::Itertools;
use serde_json::Value;

use guard_base::text::{cut, one_line, span};
use guard_workflow::github::permission::{Access, Permission, Scope};

/// GitHub also answers 403 where no permission would help, as for an archived repository or a locked issue.
const LACKS_PERMISSION: &str = "not accessible by";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    BadToken,
    Forbidden,
    /// Also what GitHub says of a private thing that the token may not see.
    NotFound,
    /// Issues are turned off, or this one was deleted.
    Gone,
    Invalid,
    RateLimited(Duration),
    /// No usable answer. What was asked may or may not have been done.
    Unavailable,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    pub kind: Kind,
    text: String,
}

/// What a call is for and which permission it takes, to word its failure.
#[derive(Clone, Copy)]
pub(super) struct Purpose {
    doing: &'static str,
    permission: Permission,
}

impl Purpose {
    pub const fn new(doing: &'static str, scope: Scope, access: Access) -> Self {
        Self {
            doing,
            permission: Permission(scope, access),
        }
    }
}

impl Error {
    pub(super) fn transport(purpose: Purpose, error: &(dyn std::error::Error + 'static)) -> Self {
        // The outer layers repeat the inner ones, and add a backtrace.
        let root = std::iter::successors(Some(error), |error| error.source())
            .last()
            .unwrap_or(error);
        let reason = cut(root.to_string().lines().next().unwrap_or_default(), 200);
        let text = format!(
            "could not {}: GitHub gave no usable answer ({reason})",
            purpose.doing
        );
        Self {
            kind: Kind::Unavailable,
            text,
        }
    }

    pub(super) fn refusal(purpose: Purpose, head: &Parts, body: &[u8], now: DateTime<Utc>) -> Self {
        let (status, said) = (head.status.as_u16(), explanation(body));
        let kind = match (status, rate_limit(head, &said, now)) {
            (403 | 429, Some(wait)) => Kind::RateLimited(wait),
            (401, _) => Kind::BadToken,
            (403, _) => Kind::Forbidden,
            (404, _) => Kind::NotFound,
            (410, _) => Kind::Gone,
            (408 | 500.., _) => Kind::Unavailable,
            _ => Kind::Invalid,
        };
        let permission = purpose.permission;
        let fix = match kind {
            Kind::BadToken => "; the token is missing, wrong or expired".to_owned(),
            Kind::Forbidden if said.contains(LACKS_PERMISSION) => {
                format!("; grant `{permission}` in the workflow's `permissions`, or to the token")
            }
            Kind::NotFound => "; check the name, and that the token may see it".to_owned(),
            Kind::Gone => {
                "; turn on Issues in the repository's settings, or set `issue: false` and `notify`"
                    .into()
            }
            Kind::RateLimited(wait) => format!("; the token's rate limit lifts in {}", span(wait)),
            Kind::Forbidden | Kind::Invalid | Kind::Unavailable => String::new(),
        };
        let answer = one_line(&format!("{status} {said}"));
        Self {
            kind,
            text: format!("could not {}: GitHub answered {answer}{fix}", purpose.doing),
        }
    }
}

fn explanation(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten();
    let details =
        details.filter_map(|detail| detail["message"].as_str().or(detail["code"].as_str()));
    cut(
        &body["message"]
            .as_str()
            .into_iter()
            .chain(details)
            .join(": "),
        300,
    )
}

fn rate_limit(head: &Parts, said: &str, now: DateTime<Utc>) -> Option<Duration> {
    let number = |name| {
        head.headers
            .get(name)?
            .to_str()
            .ok()?
            .trim()
            .parse::<u32>()
            .ok()
    };
    let until_reset = || {
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        Some(u64::try_from(i64::from(reset) - now.timestamp()).unwrap_or(0))
    };
    let unnamed = (head.status == 429 || said.to_lowercase().contains("rate limit")).then_some(60);
    number("retry-after")
        .map(u64::from)
        .or_else(until_reset)
        .or(unnamed)
        .map(Duration::from_secs)
}
