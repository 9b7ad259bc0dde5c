//! The `full_text` setting: downloads the pages of the likely top stories, so that the model can read more than the
//! feed gave. A story whose page cannot be read keeps its feed's text.

use std::{collections::HashMap, net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use tokio::{sync::oneshot, time::timeout};
use url::Url;

use guard_base::text::cut;
use guard_io::actions::log;

use crate::fetch::web;
use crate::read::page;
use crate::read::plain::EXCERPT_LIMIT;
use crate::story::{HashId, Story};

const MOST_PAGES: usize = 12;
const SIZE_LIMIT: usize = 3 * 1024 * 1024;
/// This holds for the download, and again for the extraction.
const TIME_LIMIT: Duration = Duration::from_secs(15);
/// Extraction recurses through the page's elements, so its thread gets a large stack.
const STACK: usize = 64 * 1024 * 1024;

/// Replaces the article of each `wanted` story with its page's text, where that is longer. `wanted` holds indexes into
/// `stories`. `servers` has the address that served each feed: a link may lead to its own feed's server even if that is
/// on a private network, but to no other private address.
pub async fn read(stories: &mut [Story], wanted: &[usize], servers: &HashMap<HashId, SocketAddr>) {
    let links = wanted
        .iter()
        .filter_map(|index| Some((*index, stories[*index].entry.link.clone()?)));
    let links: Vec<_> = links.take(MOST_PAGES).collect();
    let reads = links.iter().map(|(index, link)| {
        let feed_server = servers.get(&stories[*index].feed).copied();
        text(link, feed_server)
    });
    let texts = join_all(reads).await;
    for ((index, link), text) in links.into_iter().zip(texts) {
        let entry = &mut stories[index].entry;
        match text {
            Ok(text) if text.len() > entry.text().len() => entry.article = text,
            Ok(_) => {}
            Err(error) => log(&format!(
                "did not read a page of {}: {error:#}",
                link.host_str().unwrap_or_default()
            )),
        }
        if entry.excerpt.is_empty() {
            entry.excerpt = cut(&entry.article, EXCERPT_LIMIT);
        }
    }
}

async fn text(link: &Url, feed_server: Option<SocketAddr>) -> Result<String> {
    let download = web::follow(link, feed_server, SIZE_LIMIT, TIME_LIMIT).await?;
    let (sender, receiver) = oneshot::channel();
    // This gets a plain thread and not one of Tokio's, so that the program need not wait for it if it takes too long.
    let extract = move || drop(sender.send(page::article(&download.body, &download.content_type)));
    std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(extract)?;
    timeout(TIME_LIMIT, receiver)
        .await
        .ok()
        .and_then(Result::ok)
        .context("its text could not be extracted")?
}
