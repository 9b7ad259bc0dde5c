//! `full_text`: reads the pages of the likely top stories. One that fails keeps its feed's text.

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
/// For the download, and again for the extraction.
const TIME_LIMIT: Duration = Duration::from_secs(15);
const STACK: usize = 64 * 1024 * 1024;

pub async fn read(stories: &mut [Story], wanted: &[usize], homes: &HashMap<HashId, SocketAddr>) {
    let links = wanted
        .iter()
        .filter_map(|index| Some((*index, stories[*index].entry.link.clone()?)));
    let reads = links.take(MOST_PAGES).map(|(index, link)| {
        let home = homes.get(&stories[index].feed).copied();
        async move { (index, text(&link, home).await, link) }
    });
    for (index, text, link) in join_all(reads).await {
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

async fn text(link: &Url, home: Option<SocketAddr>) -> Result<String> {
    let download = web::follow(link, home, SIZE_LIMIT, TIME_LIMIT).await?;
    let (sender, receiver) = oneshot::channel();
    // Unlike one of the runtime's, this thread can be left behind when it takes too long.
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
