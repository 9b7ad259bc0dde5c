//! HTTP plumbing: clients, each with a timeout, and connections to our own servers.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper_util::rt::TokioIo;
use reqwest::{Client, ClientBuilder, Response};
use tokio::net::{TcpListener, TcpStream};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
pub const USER_AGENT: &str = concat!("quota-guard/", env!("CARGO_PKG_VERSION"));

/// For the guard's own calls. `timeout` covers a whole request, body included.
pub fn client(timeout: Duration) -> Result<Client> {
    build(Client::builder().user_agent(USER_AGENT).timeout(timeout))
}

pub fn build(builder: ClientBuilder) -> Result<Client> {
    builder
        .connect_timeout(CONNECT_TIMEOUT)
        .build()
        .context("could not set up HTTPS; is the ca-certificates package installed?")
}

/// The whole body, or an error as soon as it passes `limit` bytes.
pub async fn read_limited(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(reqwest::Error::without_url)?
    {
        ensure!(
            body.len() + chunk.len() <= limit,
            "the reply is over the limit of {limit} bytes"
        );
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The error with its causes and without its URL, which is often a credential.
pub fn describe(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}

pub async fn accept(listener: &TcpListener) -> TokioIo<TcpStream> {
    loop {
        if let Ok((socket, _)) = listener.accept().await {
            let _ = socket.set_nodelay(true);
            return TokioIo::new(socket);
        }
        // Out of file descriptors, until a connection ends.
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
