//! Gets the document behind each source, from the web or from a file, and has it parsed.
//!
//! A busy server is asked again, gzip is unpacked, and a web page that names a feed is followed to that feed.

use std::{fs::File, io::Read, net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::read::MultiGzDecoder;
use futures_util::{StreamExt, stream};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, RETRY_AFTER};
use reqwest::{Client, Response};
use url::Url;

use guard_base::text::span;
use guard_io::clock::Clock;
use guard_io::http;

use super::web::{self, Download};
use crate::read::{self, Document};
use crate::settings::source::{Location, Source};
const AT_ONCE: usize = 24;
const SIZE_LIMIT: usize = 32 * 1024 * 1024;
/// The waits before the second and the third try, unless the server names its own in `Retry-After`.
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// If a server asks for a longer wait than this, the download fails at once.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const FORMATS: &str =
    "application/atom+xml, application/rss+xml, application/feed+json, application/xml, */*;q=0.8";

pub struct FeedReader<'a> {
    client: Client,
    /// The `feed_timeout` setting, which holds for each download.
    timeout: Duration,
    clock: &'a Clock,
}

pub struct ServedDocument {
    pub document: Document,
    /// The address that served it, or `None` for a local file.
    pub server: Option<SocketAddr>,
}

impl<'a> FeedReader<'a> {
    pub fn new(timeout: Duration, clock: &'a Clock) -> Result<Self> {
        Ok(Self {
            client: http::client(timeout)?,
            timeout,
            clock,
        })
    }

    /// Reads the sources side by side, so that a slow one holds up no other. The results are in the order given.
    pub async fn read_all(&self, sources: &[Source]) -> Vec<Result<ServedDocument>> {
        let mut results: Vec<_> = stream::iter(sources.iter().enumerate())
            .map(|(index, source)| async move { (index, self.read(source).await) })
            .buffer_unordered(AT_ONCE)
            .collect()
            .await;
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    async fn read(&self, source: &Source) -> Result<ServedDocument> {
        match &source.location {
            Location::File(path) => Ok(ServedDocument {
                document: parse(read_file(path)?, None).await?,
                server: None,
            }),
            Location::Web(url) => self.read_from_web(url).await,
        }
    }

    async fn read_from_web(&self, url: &Url) -> Result<ServedDocument> {
        let first = self.download(url).await?;
        let feed_link = match parse(first.body, Some(first.url)).await? {
            Document::Page(Some(link)) => link,
            document => {
                return Ok(ServedDocument {
                    document,
                    server: first.server,
                });
            }
        };
        // The user chose this site, so a feed on it is trusted. A link to any other site was written by a stranger, so
        // `web::follow` keeps it from reaching a private address.
        let feed = if feed_link.origin() == url.origin() {
            self.download(&feed_link).await
        } else {
            web::follow(&feed_link, first.server, SIZE_LIMIT, self.timeout).await
        };
        let feed = feed.context("the feed that its page names")?;
        Ok(ServedDocument {
            document: parse(feed.body, Some(feed.url)).await?,
            server: feed.server,
        })
    }

    async fn download(&self, url: &Url) -> Result<Download> {
        let mut usual_waits = RETRY_WAITS.into_iter();
        loop {
            let request = self
                .client
                .get(url.clone())
                .header(ACCEPT, FORMATS)
                .header(ACCEPT_ENCODING, "gzip");
            let response = request.send().await.map_err(|error| self.explain(error))?;
            let status = response.status();
            if status.is_success() {
                let download = Download::of(response, SIZE_LIMIT).await;
                return download.map_err(|error| match error.downcast::<reqwest::Error>() {
                    Ok(error) => self.explain(error),
                    Err(other) => other,
                });
            }
            let is_temporary = matches!(status.as_u16(), 429 | 500 | 502..=504);
            let wait = usual_waits
                .next()
                .map(|usual| retry_after(&response).unwrap_or(usual));
            match wait {
                Some(wait) if is_temporary && wait <= LONGEST_WAIT => self.clock.sleep(wait).await,
                _ => bail!("the server answered {status}"),
            }
        }
    }

    /// Words an error without its URL, which may hold a token.
    fn explain(&self, error: reqwest::Error) -> anyhow::Error {
        if error.is_timeout() {
            return anyhow!(
                "it did not arrive within {} (`feed_timeout`)",
                span(self.timeout)
            );
        }
        anyhow!("{}", anyhow::Error::new(error.without_url()).root_cause())
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    seconds.parse().ok().map(Duration::from_secs)
}

async fn parse(bytes: Vec<u8>, address: Option<Url>) -> Result<Document> {
    let bytes = if bytes.starts_with(GZIP_MAGIC) {
        read_limited(MultiGzDecoder::new(bytes.as_slice()))?
    } else {
        bytes
    };
    // The parser gets its own thread, so that a long parse does not stall the other downloads until they time out, and
    // a panic loses only this feed.
    let parse = tokio::task::spawn_blocking(move || read::document(&bytes, address.as_ref()));
    parse.await.ok().context("the feed parser failed on it")?
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    ensure!(
        path.is_file(),
        "there is no such file (a path starts from the folder of the file that lists it, and a URL with https://)"
    );
    read_limited(File::open(path)?)
}

fn read_limited(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= SIZE_LIMIT,
        "it is over the limit of {SIZE_LIMIT} bytes"
    );
    Ok(bytes)
}
