//! The Actions cache service: version 2 of its protocol on github.com, and version 1 on Enterprise Server and act.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use bytes::Bytes;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use url::Url;

use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::text::{cut, encode};
use guard_io::clock::Clock;
use guard_io::http;

use super::archive::ARCHIVE_LIMIT;

const TWIRP: &str = "twirp/github.actions.results.api.v1.CacheService";
const CHUNK: usize = 32 << 20;
/// Five attempts in all, as GitHub's own toolkit makes.
const RETRY_WAITS: [Duration; 4] = [
    Duration::from_secs(3),
    Duration::from_secs(5),
    Duration::from_secs(8),
    Duration::from_secs(12),
];

pub struct CacheService {
    client: Client,
    clock: Clock,
    url: String,
    token: String,
    is_second_version: bool,
}

impl CacheService {
    /// `None` where the runner names no cache.
    pub fn of(context: &Context, env: &Env, timeout: Duration) -> Result<Option<Self>> {
        let server = Url::parse(&context.server_url).ok();
        let host = server.as_ref().and_then(Url::host_str).unwrap_or_default();
        let is_cloud =
            host == "github.com" || host.ends_with(".ghe.com") || host.ends_with(".localhost");
        let is_second_version = is_cloud && env.get("ACTIONS_CACHE_SERVICE_V2").is_some();
        let url = env
            .get("ACTIONS_CACHE_URL")
            .filter(|_| !is_second_version)
            .or(env.get("ACTIONS_RESULTS_URL"));
        let Some(url) = url.map(|url| url.trim_end_matches('/').to_owned()) else {
            return Ok(None);
        };
        let token = env
            .get("ACTIONS_RUNTIME_TOKEN")
            .unwrap_or_default()
            .to_owned();
        Ok(Some(Self {
            client: http::client(timeout)?,
            clock: Clock::from_env(env),
            url,
            token,
            is_second_version,
        }))
    }

    pub async fn download(
        &self,
        key: &str,
        prefixes: &[String],
        version: &str,
    ) -> Result<Option<Vec<u8>>> {
        let address = if self.is_second_version {
            let asked = json!({"key": key, "restore_keys": prefixes, "version": version});
            field(
                &self.twirp("GetCacheEntryDownloadURL", asked).await?,
                ["signed_download_url", "signedDownloadUrl"],
            )
        } else {
            let keys = encode(&format!("{key},{}", prefixes.join(",")));
            field(
                &self
                    .json_of(
                        self.rest(Method::GET, &format!("cache?keys={keys}&version={version}")),
                    )
                    .await?,
                ["archiveLocation"],
            )
        };
        let Some(address) = address else {
            return Ok(None);
        };
        let (status, body) = self.send_patiently(self.client.get(address)).await?;
        // An entry whose content is gone has nothing left that a newer one could hide.
        if status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        accepted(status, body).map(Some)
    }

    pub async fn upload(&self, key: &str, version: &str, archive: Vec<u8>) -> Result<()> {
        let (size, archive) = (archive.len(), Bytes::from(archive));
        if self.is_second_version {
            let made = self
                .twirp("CreateCacheEntry", json!({"key": key, "version": version}))
                .await?;
            let address = field(&made, ["signed_upload_url", "signedUploadUrl"])
                .with_context(|| refusal(&made))?;
            self.send(
                self.client
                    .put(address)
                    .header("x-ms-blob-type", "BlockBlob")
                    .body(archive),
            )
            .await?;
            let whole = json!({"key": key, "version": version, "size_bytes": size.to_string()});
            let done = self.twirp("FinalizeCacheEntryUpload", whole).await?;
            ensure!(done["ok"] == true, refusal(&done));
            return Ok(());
        }
        let made = self
            .json_of(
                self.rest(Method::POST, "caches")
                    .json(&json!({"key": key, "version": version, "cacheSize": size})),
            )
            .await?;
        let entry = format!(
            "caches/{}",
            made["cacheId"].as_u64().with_context(|| refusal(&made))?
        );
        for start in (0..size).step_by(CHUNK) {
            let end = size.min(start + CHUNK);
            let part = self
                .rest(Method::PATCH, &entry)
                .header("content-type", "application/octet-stream");
            self.send(
                part.header("content-range", format!("bytes {start}-{}/*", end - 1))
                    .body(archive.slice(start..end)),
            )
            .await?;
        }
        self.send(self.rest(Method::POST, &entry).json(&json!({"size": size})))
            .await
            .map(drop)
    }

    async fn twirp(&self, method: &str, body: Value) -> Result<Value> {
        self.json_of(
            self.client
                .post(format!("{}/{TWIRP}/{method}", self.url))
                .bearer_auth(&self.token)
                .json(&body),
        )
        .await
    }

    fn rest(&self, method: Method, route: &str) -> RequestBuilder {
        let request = self
            .client
            .request(method, format!("{}/_apis/artifactcache/{route}", self.url));
        request
            .bearer_auth(&self.token)
            .header("accept", "application/json;api-version=6.0-preview.1")
    }

    /// An empty reply reads as `null`.
    async fn json_of(&self, request: RequestBuilder) -> Result<Value> {
        let body = self.send(request).await?;
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .context("its reply is not JSON")
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let (status, body) = self.send_patiently(request).await?;
        accepted(status, body)
    }

    /// Tries again after a server's error or a broken connection.
    async fn send_patiently(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>)> {
        let mut waits = RETRY_WAITS.into_iter();
        loop {
            let reply = exchange(
                request
                    .try_clone()
                    .context("the request cannot be repeated")?,
            )
            .await;
            let is_passing = reply
                .as_ref()
                .map_or(true, |(status, _)| status.is_server_error());
            if is_passing && let Some(wait) = waits.next() {
                self.clock.sleep(wait).await;
                continue;
            }
            return reply;
        }
    }
}

fn accepted(status: StatusCode, body: Vec<u8>) -> Result<Vec<u8>> {
    ensure!(
        status.is_success(),
        "{} ({status})",
        refusal(&serde_json::from_slice(&body).unwrap_or_default())
    );
    Ok(body)
}

/// Protobuf's JSON allows two spellings of a name.
fn field<const N: usize>(reply: &Value, names: [&str; N]) -> Option<String> {
    names
        .iter()
        .find_map(|name| reply[name].as_str())
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

fn refusal(reply: &Value) -> String {
    format!(
        "it refused: {}",
        cut(&field(reply, ["message", "msg"]).unwrap_or_default(), 200)
    )
}

/// No message holds the address, which may be signed.
async fn exchange(request: RequestBuilder) -> Result<(StatusCode, Vec<u8>)> {
    let reply = request
        .send()
        .await
        .map_err(|error| anyhow!(http::describe(error)))?;
    Ok((
        reply.status(),
        http::read_limited(reply, ARCHIVE_LIMIT).await?,
    ))
}
