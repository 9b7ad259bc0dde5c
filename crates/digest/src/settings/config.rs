//! The digest's YAML file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono_tz::Tz;
use serde_yaml::Value;
use url::Url;

use guard_base::env::Folder;
use guard_base::text::one_line;
use guard_base::values;
use guard_wire::catalog::Provider;

use super::exclude::Exclusions;
use super::keys::{Keys, scalar, variable};
use super::language::Language;
use super::letter::MailSettings;
use super::source::{Location, Source, web_link};
use crate::story::HashId;

const KEYS: [&str; 21] = [
    "feeds",
    "max_age",
    "max_items",
    "output",
    "chat",
    "title",
    "language",
    "timezone",
    "categories",
    "interests",
    "url",
    "model",
    "provider",
    "feed_timeout",
    "state",
    "top",
    "exclude",
    "instructions",
    "full_text",
    "site",
    "email",
];
/// Two days, since many feeds date an item before it appears, or give only its day.
const DEFAULT_MAX_AGE: Duration = Duration::from_secs(48 * 3600);
const DEFAULT_FEED_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_TOP: usize = 5;
const MOST_TOP: u32 = 20;
const INSTRUCTIONS_LIMIT: usize = 2000;
const EXAMPLE: &str = "write `feeds:` and under it lines such as `- https://example.com/feed.xml`";

pub struct Config {
    pub feeds: Vec<Source>,
    pub max_age: Option<Duration>,
    /// `None` when the file does not say.
    pub max_items: Option<usize>,
    pub outputs: Vec<OutputFile>,
    /// The variables that hold chat URLs.
    pub chat: Vec<String>,
    pub title: String,
    pub language: Language,
    pub timezone: Tz,
    /// Ends with the one for everything else.
    pub categories: Vec<String>,
    pub interests: Vec<String>,
    pub url: Option<Url>,
    pub model: Option<String>,
    pub provider: Option<Provider>,
    pub feed_timeout: Duration,
    pub state: Option<PathBuf>,
    pub top: usize,
    pub exclude: Exclusions,
    pub instructions: Option<String>,
    pub full_text: bool,
    pub site: Option<PathBuf>,
    pub email: Option<MailSettings>,
}

#[derive(Clone)]
pub struct OutputFile {
    /// May hold `{date}`.
    pub path: PathBuf,
    pub format: OutputFormat,
    pub id: HashId,
}

#[derive(Clone, Copy)]
pub enum OutputFormat {
    Markdown,
    Html,
    Atom,
    Json,
}

impl Config {
    /// Relative paths start from `folder`.
    pub fn parse(text: &str, folder: Folder) -> Result<Self> {
        // Text copied from a web page has no-break spaces, which YAML takes for letters.
        let text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ");
        let document: Value = serde_yaml::from_str(&text).context(
            "it is not valid YAML (indent with spaces, and quote a value that holds `: `)",
        )?;
        ensure!(document.is_mapping(), "it holds no keys; {EXAMPLE}");
        let keys = Keys::of(&document, &KEYS)?;
        let language = Language::named(&keys.text("language")?.unwrap_or_else(|| "en".to_owned()));
        let config = Self {
            feeds: feeds(keys.get("feeds"), folder)?,
            max_age: keys
                .value("max_age", |text| unless_none(text, length))?
                .unwrap_or(Some(DEFAULT_MAX_AGE)),
            max_items: keys.value("max_items", max_items)?,
            outputs: keys.list("output", |path| output(path, folder))?,
            chat: keys.list("chat", chat)?,
            title: keys.text("title")?.map_or_else(
                || language.words().title.to_owned(),
                |title| one_line(&title),
            ),
            timezone: keys.value("timezone", values::zone)?.unwrap_or(Tz::UTC),
            categories: categories(
                keys.list("categories", |name| Ok(one_line(name)))?,
                &language,
            ),
            interests: keys.list("interests", |interest| Ok(one_line(interest)))?,
            url: keys.value("url", |text| {
                web_link(text, None).context("write an http or https URL")
            })?,
            model: keys.text("model")?,
            provider: keys.value("provider", provider)?,
            feed_timeout: keys
                .value("feed_timeout", length)?
                .unwrap_or(DEFAULT_FEED_TIMEOUT),
            state: keys.text("state")?.map(|path| folder.join(&path)),
            top: keys.value("top", top)?.unwrap_or(DEFAULT_TOP),
            exclude: Exclusions::parse(keys.get("exclude")).context("`exclude`")?,
            instructions: instructions(keys.get("instructions")).context("`instructions`")?,
            full_text: keys.value("full_text", values::switch)?.unwrap_or(false),
            site: keys.value("site", |path| site(path, folder))?,
            email: keys
                .get("email")
                .map(MailSettings::parse)
                .transpose()
                .context("`email`")?,
            language,
        };
        for OutputFile { path, .. } in &config.outputs {
            let is_feed = config
                .feeds
                .iter()
                .any(|feed| matches!(&feed.place, Location::File(feed) if feed == path));
            ensure!(
                !is_feed,
                "`output` would overwrite the feed {}; choose another path",
                path.display()
            );
            let own = ["index.html", "feed.atom", "{date}.html", "data/{date}.json"];
            let is_sites = config
                .site
                .iter()
                .any(|site| own.iter().any(|name| site.join(name) == *path));
            ensure!(
                !is_sites,
                "`site` writes {} itself; take it out of `output`",
                path.display()
            );
        }
        Ok(config)
    }

    /// Whether editions are meant for a chat or a mailbox.
    pub fn has_readers(&self) -> bool {
        !self.chat.is_empty() || self.email.is_some()
    }

    /// Where a file of the site is published. `url` names the site's folder, or its index.
    pub fn published(&self, file: &str) -> Option<Url> {
        let mut url = self.url.clone().filter(|_| self.site.is_some())?;
        if !url.path().ends_with(".html") {
            url.path_segments_mut().ok()?.pop_if_empty().push("");
        }
        url.join(file).ok()
    }
}

fn feeds(value: Option<&Value>, folder: Folder) -> Result<Vec<Source>> {
    let entries = match value {
        Some(Value::Sequence(entries)) => entries
            .iter()
            .filter(|entry| !entry.is_null())
            .cloned()
            .collect(),
        Some(Value::String(text)) => addresses(text).map(Value::from).collect(),
        Some(Value::Null) | None => Vec::new(),
        Some(entry) => vec![entry.clone()],
    };
    ensure!(!entries.is_empty(), "it lists no feed; {EXAMPLE}");
    let numbered = |(entry, position)| {
        feed(entry, folder, position).with_context(|| format!("number {position} under `feeds`"))
    };
    entries.iter().zip(1..).map(numbered).collect()
}

/// A URL can hold a comma and a path a space, so each is split only where it cannot go on.
fn addresses(text: &str) -> impl Iterator<Item = String> {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| {
        if !line.contains("://") {
            return values::list(line);
        }
        let line = line
            .replace(",http://", " http://")
            .replace(",https://", " https://");
        let words = line
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'))
            .filter(|word| *word != "-");
        words
            .map(|word| word.trim_end_matches([',', ';']).to_owned())
            .filter(|word| !word.is_empty())
            .collect()
    })
}

fn feed(entry: &Value, folder: Folder, position: usize) -> Result<Source> {
    if !entry.is_mapping() {
        return Source::local(&scalar(entry)?, folder, position);
    }
    let keys = Keys::of(entry, &["url", "name"])?;
    let address = keys.text("url")?.context("it has no `url`; add one")?;
    Ok(Source {
        name: keys.text("name")?.map(|name| one_line(&name)),
        ..Source::local(&address, folder, position)?
    })
}

fn unless_none<T>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    if text.eq_ignore_ascii_case("none") {
        Ok(None)
    } else {
        parse(text).map(Some)
    }
}

fn length(text: &str) -> Result<Duration> {
    let length = values::duration(text)?;
    ensure!(
        !length.is_zero(),
        "`{text}` is no time at all; write a longer one"
    );
    Ok(length)
}

fn max_items(text: &str) -> Result<usize> {
    Ok(unless_none(text, values::positive_count)?.map_or(usize::MAX, |count| count as usize))
}

fn output(path: &str, folder: Folder) -> Result<OutputFile> {
    let format = match Path::new(&path.to_lowercase())
        .extension()
        .and_then(|extension| extension.to_str())
    {
        Some("md" | "markdown") => OutputFormat::Markdown,
        Some("html" | "htm") => OutputFormat::Html,
        Some("atom" | "xml") => OutputFormat::Atom,
        Some("json") => OutputFormat::Json,
        _ => bail!("`{path}` has no known format; end it in .md, .html, .atom or .json"),
    };
    Ok(OutputFile {
        path: folder.join(path),
        format,
        id: HashId::of(&["file", path]),
    })
}

/// The error does not repeat the value, which may be the secret itself.
fn chat(text: &str) -> Result<String> {
    variable(text).context(
        "a chat URL is a secret; write the name of the environment variable that holds it, such as SLACK_WEBHOOK",
    )
}

fn top(text: &str) -> Result<usize> {
    let count = unless_none(text, values::count)?.unwrap_or(0);
    ensure!(
        count <= MOST_TOP,
        "{count} is over the limit of {MOST_TOP}; write a smaller number"
    );
    Ok(count as usize)
}

fn instructions(value: Option<&Value>) -> Result<Option<String>> {
    let parts = value.map_or(&[][..], |value| {
        value
            .as_sequence()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    let text = one_line(
        &parts
            .iter()
            .map(scalar)
            .collect::<Result<Vec<_>>>()?
            .join(" "),
    );
    ensure!(
        text.chars().count() <= INSTRUCTIONS_LIMIT,
        "it is over {INSTRUCTIONS_LIMIT} characters; shorten it"
    );
    Ok(Some(text).filter(|text| !text.is_empty()))
}

fn site(path: &str, folder: Folder) -> Result<PathBuf> {
    let is_folder = !path.contains("://") && !["true", "false"].contains(&path);
    ensure!(
        is_folder,
        "write the folder for the archive, such as `site`; its address goes in `url`"
    );
    Ok(folder.join(path))
}

fn provider(text: &str) -> Result<Provider> {
    let names = Provider::ALL
        .map(|provider| provider.profile().name)
        .join(", ");
    Provider::named(text)
        .with_context(|| format!("`{text}` is not a provider; write one of {names}"))
}

fn categories(mut names: Vec<String>, language: &Language) -> Vec<String> {
    let words = language.words();
    if names.is_empty() {
        names = words.categories.map(str::to_owned).into();
    }
    names.retain(|name| !name.eq_ignore_ascii_case(words.other));
    names.push(words.other.to_owned());
    names
}
