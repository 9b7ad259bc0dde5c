//! Reads every feed, side by side, and names the ones that it could not.

pub mod reach;
pub mod web;

use std::collections::{HashMap, HashSet};
use std::{fs::File, io::Read, net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::read::MultiGzDecoder;
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use reqwest::Client;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, RETRY_AFTER};
use url::Url;

use guard_base::text::{cut, span};
use guard_io::clock::Clock;
use guard_io::http;

use self::web::Download;
use crate::notices::NoticeWriter;
use crate::notices::caveat::Caveat;
use crate::read;
use crate::read::Document;
use crate::read::opml::Outline;
use crate::settings::config::Config;
use crate::settings::source::{Location, Source};
use crate::story::{Feed, HashId};

const AT_ONCE: usize = 24;
const SIZE_LIMIT: usize = 32 * 1024 * 1024;
const FEED_LIMIT: usize = 2000;
const ITEM_LIMIT: usize = 20_000;
/// The digest's file, a list, and a list in that list.
const LEVELS: usize = 3;
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const NO_FEED: &str =
    "it is a web page that names no feed; use the address of the site's RSS, Atom or JSON feed";
const FORMATS: &str =
    "application/atom+xml, application/rss+xml, application/feed+json, application/xml, */*;q=0.8";

#[derive(Default)]
pub struct FetchedFeeds {
    pub feeds: Vec<Feed>,
    /// Each with its notice.
    pub dead: Vec<(Source, String)>,
    /// How a notice names each feed that was read.
    pub labels: HashMap<HashId, String>,
    /// The address that served each feed.
    pub homes: HashMap<HashId, SocketAddr>,
}

struct FeedReader<'a> {
    client: Client,
    config: &'a Config,
    clock: &'a Clock,
}

/// With the address that served it.
type ServedDocument = (Document, Option<SocketAddr>);

pub async fn all(
    config: &Config,
    clock: &Clock,
    notices: &mut NoticeWriter,
) -> Result<FetchedFeeds> {
    let reader = FeedReader {
        client: http::client(config.feed_timeout)?,
        config,
        clock,
    };
    let (mut fetched, mut known, mut queue) = (
        FetchedFeeds::default(),
        HashSet::new(),
        config.feeds.clone(),
    );
    for _ in 0..LEVELS {
        let room = FEED_LIMIT.saturating_sub(known.len());
        queue.retain(|source| known.insert(source.place.clone()));
        if queue.len() > room {
            notices.add(
                Caveat::Limit,
                &format!(
                    "{} feeds were not read: the limit is {FEED_LIMIT}.",
                    queue.len() - room
                ),
            );
            queue.truncate(room);
        }
        for (source, document) in reader.all(std::mem::take(&mut queue)).await {
            match document {
                Ok((Document::List(outlines), _)) => {
                    queue.extend(listed(&source, outlines, notices))
                }
                Ok((Document::Feed { title, mut entries }, home)) => {
                    if entries.len() > ITEM_LIMIT {
                        notices.add(
                            Caveat::Limit,
                            &format!(
                                "Only the first {ITEM_LIMIT} items of {} were read.",
                                source.label()
                            ),
                        );
                        entries.truncate(ITEM_LIMIT);
                    }
                    let name = source
                        .name
                        .clone()
                        .or(title)
                        .unwrap_or_else(|| source.short_name());
                    fetched.labels.insert(source.id, source.label());
                    fetched.homes.extend(home.map(|home| (source.id, home)));
                    fetched.feeds.push(Feed {
                        id: source.id,
                        name,
                        entries,
                    });
                }
                other => {
                    let cause = other.err().map_or_else(
                        || NO_FEED.to_owned(),
                        |error| cut(&format!("{error:#}"), 300),
                    );
                    let notice = format!("Could not read {}: {cause}.", source.label());
                    fetched.dead.push((source, notice));
                }
            }
        }
    }
    if queue.iter().any(|source| !known.contains(&source.place)) {
        notices.add(
            Caveat::Limit,
            "Some feeds were not read: OPML lists are followed only two deep.",
        );
    }
    Ok(fetched)
}

fn listed(list: &Source, outlines: Vec<Outline>, notices: &mut NoticeWriter) -> Vec<Source> {
    let follow = |outline: Outline| {
        let skipped = |error: &_| {
            notices.add(
                Caveat::Limit,
                &format!("Skipped an entry of {}: {error:#}.", list.label()),
            )
        };
        Some(Source {
            name: outline.name,
            ..list.listed(&outline.address).inspect_err(skipped).ok()?
        })
    };
    outlines.into_iter().filter_map(follow).collect()
}

impl FeedReader<'_> {
    /// In the order given, though a slow feed holds up no other.
    async fn all(&self, sources: Vec<Source>) -> Vec<(Source, Result<ServedDocument>)> {
        let numbered = stream::iter(sources.into_iter().enumerate());
        let reads =
            numbered.map(|(index, source)| async move { (index, self.one(&source).await, source) });
        let done: Vec<_> = reads.buffer_unordered(AT_ONCE).collect().await;
        done.into_iter()
            .sorted_by_key(|(index, ..)| *index)
            .map(|(_, found, source)| (source, found))
            .collect()
    }

    async fn one(&self, source: &Source) -> Result<ServedDocument> {
        let url = match &source.place {
            Location::File(path) => return Ok((parse(file(path)?, None).await?, None)),
            Location::Web(url) => url,
        };
        let first = self.download(url).await?;
        let link = match parse(first.body, Some(first.url)).await? {
            Document::Page(Some(link)) => link,
            document => return Ok((document, first.server)),
        };
        let feed = match link.origin() == url.origin() {
            true => self.download(&link).await,
            false => web::follow(&link, first.server, SIZE_LIMIT, self.config.feed_timeout).await,
        };
        let feed = feed.context("the feed that its page names")?;
        Ok((parse(feed.body, Some(feed.url)).await?, feed.server))
    }

    async fn download(&self, url: &Url) -> Result<Download> {
        let explain = |error: reqwest::Error| match error.is_timeout() {
            true => anyhow!(
                "it did not arrive within {} (`feed_timeout`)",
                span(self.config.feed_timeout)
            ),
            false => anyhow!("{}", anyhow::Error::new(error.without_url()).root_cause()),
        };
        let mut waits = RETRY_WAITS.into_iter();
        loop {
            let request = self
                .client
                .get(url.clone())
                .header(ACCEPT, FORMATS)
                .header(ACCEPT_ENCODING, "gzip");
            let response = request.send().await.map_err(explain)?;
            let status = response.status();
            if status.is_success() {
                let download = Download::of(response, SIZE_LIMIT).await;
                return download
                    .map_err(|error| error.downcast().map_or_else(|other| other, explain));
            }
            let asked = response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            let wait = waits
                .next()
                .map(|usual| asked.map_or(usual, Duration::from_secs));
            match (status.as_u16(), wait) {
                (429 | 500 | 502..=504, Some(wait)) if wait <= LONGEST_WAIT => {
                    self.clock.sleep(wait).await
                }
                _ => bail!("the server answered {status}"),
            }
        }
    }
}

async fn parse(bytes: Vec<u8>, address: Option<Url>) -> Result<Document> {
    let bytes = if bytes.starts_with(GZIP_MAGIC) {
        limited(MultiGzDecoder::new(bytes.as_slice()))?
    } else {
        bytes
    };
    // On its own thread, a long parse runs down no other feed's timeout, and a panic loses only this feed.
    let parse = tokio::task::spawn_blocking(move || read::document(&bytes, address.as_ref()));
    parse.await.ok().context("the feed parser failed on it")?
}

fn file(path: &Path) -> Result<Vec<u8>> {
    ensure!(
        path.is_file(),
        "there is no such file (a path starts from the folder of the file that lists it, and a URL with https://)"
    );
    limited(File::open(path)?)
}

fn limited(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= SIZE_LIMIT,
        "it is over the limit of {SIZE_LIMIT} bytes"
    );
    Ok(bytes)
}
