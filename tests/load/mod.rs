//! Load and faults. Each `load_…` test is the full size of a small one, for a release build: see docs/development/benchmark.md.

#![cfg(target_os = "linux")]

mod bodies;
mod clients;
mod faults;
mod fuzz;
mod machine;
mod volume;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Child;

use crate::support::provider::*;
use crate::support::server::{Piece, Reply, Server};

const MB: usize = 1_000_000;
/// Far longer than anything here takes, and far shorter than the guard's own timeouts.
const HANG: Duration = Duration::from_secs(60);

fn peak_megabytes(child: &Child) -> f64 {
    peak_while_alive(child).expect("the guard has ended")
}

fn peak_while_alive(child: &Child) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", worker(child)?)).ok()?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / MB as f64)
}

fn open_files(child: &Child) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", worker(child).unwrap()))
        .unwrap()
        .count()
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < HANG, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// The body of a successful reply from the model `first`, or from one that stood in.
async fn try_ask(run: &Open, prompt: &str, stream: bool) -> reqwest::Result<String> {
    run.chat("first", prompt, json!({"stream": stream}))
        .send()
        .await?
        .error_for_status()?
        .text()
        .await
}

async fn expect_answer(run: &Open, model: &str, prompt: &str, stream: bool) {
    let body = try_ask(run, prompt, stream).await.unwrap();
    assert_eq!(
        body.matches(&format!("\"{model} answers {prompt}\""))
            .count(),
        1,
        "{body}"
    );
    assert_eq!(body.ends_with("data: [DONE]\n\n"), stream, "{body}");
}

/// Shares the numbers below `requests` among clients that each ask one thing at a time.
async fn crowd<T>(clients: usize, requests: usize, ask: impl AsyncFn(usize) -> T) -> Vec<T> {
    let client = async |first: usize| {
        let mut results = Vec::new();
        for number in (first..requests).step_by(clients) {
            results.push(ask(number).await);
        }
        results
    };
    join_all((0..clients).map(client))
        .await
        .into_iter()
        .flatten()
        .collect()
}

fn chat_body(prompt: &str, stream: bool) -> String {
    json!({"model": "first", "stream": stream, "messages": [{"role": "user", "content": prompt}]})
        .to_string()
}

fn words(text: &str) -> Piece {
    event(&chunk(json!({"content": text}), Value::Null))
}

async fn connect(run: &Open) -> TcpStream {
    TcpStream::connect(run.url.split('/').nth(2).unwrap())
        .await
        .unwrap()
}

/// A chat request's head, for a client that works the socket itself.
fn head(run: &Open, framing: &str) -> String {
    let secret = run.url.rsplit('/').next().unwrap();
    let line = format!("POST /{secret}/OPENAI_BASE_URL/chat/completions HTTP/1.1");
    format!(
        "{line}\r\nhost: guard\r\nconnection: close\r\nauthorization: Bearer {KEY}\r\n{framing}\r\n\r\n"
    )
}

fn raw_request(run: &Open, prompt: &str, stream: bool) -> String {
    let body = chat_body(prompt, stream);
    head(run, &format!("content-length: {}", body.len())) + &body
}

async fn send_raw(run: &Open, text: &str) -> TcpStream {
    let mut socket = connect(run).await;
    socket.write_all(text.as_bytes()).await.unwrap();
    socket
}

/// All that arrives until the connection closes or is reset.
async fn read_raw(mut socket: impl AsyncReadExt + Unpin) -> String {
    let mut bytes = Vec::new();
    let _ = tokio::time::timeout(HANG, socket.read_to_end(&mut bytes))
        .await
        .expect("the gateway hung");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The process that was started only waits for this one.
fn worker(front: &tokio::process::Child) -> Option<u32> {
    let id = front.id()?;
    std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"))
        .ok()?
        .trim()
        .parse()
        .ok()
}
