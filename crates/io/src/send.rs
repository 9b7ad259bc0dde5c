//! Sends a chat message or a heartbeat ping, and again where that helps.

use std::time::Duration;

use anyhow::{Result, anyhow};
use chrono::Utc;
use itertools::Itertools;
use reqwest::{Client, Method};
use tokio::time::{Instant, sleep, timeout};
use url::Position;
use uuid::Uuid;

use guard_base::redact::Redactor;
use guard_base::text::{cut, one_line, span};
use guard_notify::chat::reply::{SendError, ServiceReply};
use guard_notify::chat::request::Request;
use guard_notify::chat::{Channel, Message};
use guard_notify::heartbeat::{Heartbeat, Ping};

use crate::http;

const RETRY_WAITS: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
];
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_REPLY: usize = 256 * 1024;
const LONGEST_REASON: usize = 300;

/// `Ok` only once the service has taken the message. Returns within `budget`.
pub async fn send(
    client: &Client,
    channel: &Channel,
    message: &Message,
    budget: Duration,
) -> Result<()> {
    let deadline = Instant::now() + budget;
    let request = channel.request(message, Utc::now(), Uuid::new_v4());
    deliver(client, &request, deadline, |answer| channel.judge(answer))
        .await
        .map_err(|refusal| {
            anyhow!(
                "{} did not take the message: {}",
                channel.label(),
                explain(&refusal, &request, &channel.secrets())
            )
        })
}

/// `run` is the same text for the start and end of one run. Returns within `budget`.
pub async fn ping(
    heartbeat: &Heartbeat,
    client: &Client,
    run: &str,
    ping: Ping<'_>,
    budget: Duration,
) -> Result<()> {
    let deadline = Instant::now() + budget;
    let mut request = heartbeat.request(run, ping);
    let mut result = deliver(client, &request, deadline, |answer| {
        heartbeat.judge(ping, answer)
    })
    .await;
    // Some other services take only GET.
    if !heartbeat.is_healthchecks()
        && result
            .as_ref()
            .is_err_and(|refusal| matches!(refusal.status, Some(404 | 405)))
    {
        request = Request {
            method: Method::GET,
            body: String::new(),
            ..request
        };
        result = deliver(client, &request, deadline, |answer| {
            heartbeat.judge(ping, answer)
        })
        .await;
    }
    result.map_err(|refusal| {
        anyhow!(
            "the heartbeat was not taken: {}",
            explain(&refusal, &request, &heartbeat.secrets())
        )
    })
}

/// Repeats `request` until `judge` accepts a reply, or until waiting would not help or would pass `deadline`.
async fn deliver(
    client: &Client,
    request: &Request,
    deadline: Instant,
    judge: impl Fn(&ServiceReply) -> Result<(), SendError>,
) -> Result<(), SendError> {
    let left = || deadline.saturating_duration_since(Instant::now());
    let mut waits = RETRY_WAITS.into_iter();
    loop {
        let answer = attempt(client, request, left().min(ATTEMPT_TIMEOUT)).await;
        let Err(refusal) = answer.and_then(|answer| judge(&answer)) else {
            return Ok(());
        };
        match waits.next().map(|usual| refusal.wait.unwrap_or(usual)) {
            Some(wait) if refusal.transient && wait < left() => sleep(wait).await,
            _ => return Err(refusal),
        }
    }
}

async fn attempt(
    client: &Client,
    request: &Request,
    limit: Duration,
) -> Result<ServiceReply, SendError> {
    let failed = |reason, transient| SendError {
        reason,
        transient,
        ..SendError::default()
    };
    match timeout(limit, exchange(client, request)).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(error)) => {
            let transient = !error.is_builder() && !error.is_redirect();
            Err(failed(http::describe(error), transient))
        }
        Err(_) => Err(failed(format!("no reply within {}", span(limit)), true)),
    }
}

async fn exchange(client: &Client, request: &Request) -> reqwest::Result<ServiceReply> {
    let mut builder = client
        .request(request.method.clone(), request.url.clone())
        .body(request.body.clone());
    for (name, value) in &request.headers {
        builder = builder.header(*name, value);
    }
    let built = builder.build()?;
    let called = built.url()[..Position::AfterQuery].to_owned();
    let response = client.execute(built).await?;
    let retry_after = response
        .headers()
        .get("retry-after")
        .and_then(|value| value.to_str().ok());
    Ok(ServiceReply {
        status: response.status().as_u16(),
        retry_after: retry_after.map(str::to_owned),
        redirected_to: Some(response.url())
            .filter(|url| url[..Position::AfterQuery] != called)
            .cloned(),
        // The status stands even if the body is cut short or endless.
        body: match http::read_limited(response, LONGEST_REPLY).await {
            Ok(body) => String::from_utf8_lossy(&body).into_owned(),
            Err(error) => format!("({error})"),
        },
    })
}

/// One line for people. Servers echo the path that was called, so that is hidden along with `secrets`.
fn explain(refusal: &SendError, request: &Request, secrets: &[String]) -> String {
    let mut redactor = Redactor::default();
    let called = [request.url.path(), request.url.query().unwrap_or_default()];
    for secret in secrets.iter().map(String::as_str).chain(called) {
        redactor.add(secret);
    }
    let reason = cut(&one_line(&redactor.clean(&refusal.reason)), LONGEST_REASON);
    let wait = refusal
        .wait
        .map(|wait| format!("it asks for a wait of {}", span(wait)));
    [Some(reason), wait, refusal.advice.clone()]
        .into_iter()
        .flatten()
        .join("; ")
}
