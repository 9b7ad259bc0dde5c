//! Where a feed comes from, and how to name it without giving away its token.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use url::Url;

use guard_base::env::{Env, Folder};

use crate::story::HashId;

/// A run of letters and digits this long, in a path, may be a credential.
const TOKEN_LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Web(Url),
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Source {
    pub place: Location,
    /// Given in the digest's file or an OPML list; replaces the feed's own title.
    pub name: Option<String>,
    pub id: HashId,
    /// Its place under `feeds`, counted from 1.
    pub position: usize,
}

impl Source {
    /// An address written in a local file that is in `folder`.
    pub fn local(address: &str, folder: Folder, position: usize) -> Result<Self> {
        let address = without_feed_scheme(address);
        let place = if address.contains("://") {
            let url = Url::parse(&address).context("it is not a valid URL")?;
            match url.scheme() {
                "http" | "https" => Location::Web(url),
                "file" => {
                    Location::File(url.to_file_path().ok().context("it names no local file")?)
                }
                scheme => {
                    bail!("`{scheme}:` cannot be fetched; write an http or https URL, or a path")
                }
            }
        } else {
            Location::File(folder.join(&address))
        };
        Ok(Self {
            place,
            name: None,
            id: HashId::of(&[address]),
            position,
        })
    }

    /// An address that this source, an OPML list, holds. A list on the web can only lead to the web.
    pub fn listed(&self, address: &str) -> Result<Self> {
        match &self.place {
            Location::File(path) => {
                let folder = Folder {
                    path: path.parent().unwrap_or(path),
                    env: &Env::default(),
                };
                Self::local(address, folder, self.position)
            }
            Location::Web(list) => {
                let url = web_link(&without_feed_scheme(address), Some(list));
                let url =
                    url.context("a list on the web may only hold http and https addresses")?;
                Ok(Self {
                    id: HashId::of(&[url.as_str()]),
                    place: Location::Web(url),
                    name: None,
                    ..*self
                })
            }
        }
    }

    /// For a feed with no title.
    pub fn short_name(&self) -> String {
        match &self.place {
            Location::Web(url) => url.host_str().unwrap_or_default().to_owned(),
            Location::File(path) => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        }
    }

    /// For a notice.
    pub fn label(&self) -> String {
        let address = match &self.place {
            Location::File(path) => path.display().to_string(),
            Location::Web(url) => {
                let path: Vec<_> = url
                    .path()
                    .split('/')
                    .map(|part| if is_token(part) { "…" } else { part })
                    .collect();
                let query = if url.query().is_some() { "?…" } else { "" };
                format!(
                    "{}{}{query}",
                    url.origin().ascii_serialization(),
                    path.join("/")
                )
            }
        };
        match &self.name {
            Some(name) => format!("{name} ({address})"),
            None if address.contains('…') => {
                format!("{address} (number {} under `feeds`)", self.position)
            }
            None => address,
        }
    }
}

/// The only way a link gets into an edition: absolute, and http or https.
pub fn web_link(text: &str, base: Option<&Url>) -> Option<Url> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    Url::options()
        .base_url(base)
        .parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// "Subscribe" buttons give `feed://host/…` or `feed:https://host/…`.
fn without_feed_scheme(address: &str) -> String {
    let address = address.trim();
    match address.strip_prefix("feed:") {
        Some(rest) if rest.starts_with("//") => format!("https:{rest}"),
        Some(rest) => rest.to_owned(),
        None => address.to_owned(),
    }
}

fn is_token(segment: &str) -> bool {
    segment
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|run| {
            let is_word = run.chars().skip(1).all(|c| c.is_ascii_lowercase());
            run.len() >= TOKEN_LENGTH && !is_word
        })
}
