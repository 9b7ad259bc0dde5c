//! Keeps the state in the Actions cache, in the same entries as the step action does through `actions/cache`.

mod archive;
mod service;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use futures_util::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use guard_base::env::Env;
use guard_base::github::Context;

use self::archive::Compression;
use self::service::CacheService;
use crate::run::locate::StateLocation;
use crate::run::state_folder::StateFolder;
use crate::workflows::files::workspace;

/// Enough for all of a request's retries.
const BUDGET: Duration = Duration::from_secs(60);

#[derive(Clone, Serialize, Deserialize)]
pub struct CacheEntry {
    folder: PathBuf,
    /// An entry only matches this very text.
    path: String,
    /// It is part of an entry's identity, and a later step may install zstd. So it is chosen once.
    compression: Compression,
    key: String,
    /// Of the keys to restore from, the best first. Empty where the folder is newer than the cache.
    prefixes: Vec<String>,
}

/// The keys that begin with `quota-guard-first-` are the step action's. `action.yml` says why it has them.
pub fn entries(location: &StateLocation, name: &str, env: &Env) -> Vec<CacheEntry> {
    let StateLocation {
        cached,
        job_id,
        sibling_prefix,
        save_id,
        ..
    } = location;
    let StateFolder { shared, job, .. } = StateFolder::new(&location.folder, name);
    let entry = |folder, path: &PathBuf, names: &[String]| CacheEntry {
        folder,
        path: path.to_string_lossy().into_owned(),
        compression: Compression::of_runner(env),
        key: format!("quota-guard-{}{save_id}", names[0]),
        prefixes: (names.iter().unique())
            .flat_map(|name| {
                [
                    format!("quota-guard-{name}"),
                    format!("quota-guard-first-{name}"),
                ]
            })
            .collect(),
    };
    let of_name = format!("job-{job_id}-");
    let mut own = entry(
        job,
        &cached.job,
        &[format!("{of_name}{sibling_prefix}"), of_name],
    );
    if location.is_in_use {
        own.prefixes.clear();
    }
    vec![entry(shared, &cached.shared, &["shared-".to_owned()]), own]
}

/// Gives the entries that may be saved at the job's end, and warnings. One that could not be read is not among them,
/// since the next run takes the newest entry, and this run's would hide all that came before.
pub async fn restore(
    entries: Vec<CacheEntry>,
    context: &Context,
    env: &Env,
) -> (Vec<CacheEntry>, Vec<String>) {
    if is_mode(env, &["none", "write-only"]) {
        return (Vec::new(), Vec::new());
    }
    let downloads = each(&entries, context, env, async |service, entry| {
        if entry.prefixes.is_empty() {
            return Ok(None);
        }
        service
            .download(
                &entry.key,
                &entry.prefixes,
                &entry.compression.version(&entry.path),
            )
            .await
    });
    let downloads = downloads.await;
    let mut read = Vec::new();
    let mut warnings = Vec::new();
    for (entry, download) in entries.into_iter().zip(downloads) {
        match download {
            Ok(bytes) => {
                if let Some(Err(error)) = bytes.map(|bytes| archive::unpack(&bytes, entry.compression, &entry.folder)) {
                    warnings.push(format!("the state in the cache is damaged, and will be replaced: {error:#}"));
                }
                read.push(entry);
            }
            Err(error) => warnings.push(format!(
                "the state was not restored from the cache, so it is left as it is for the next run: {error:#}"
            )),
        }
    }
    (read, warnings)
}

/// Gives warnings.
pub async fn save(entries: &[CacheEntry], context: &Context, env: &Env) -> Vec<String> {
    if is_mode(env, &["none", "read"]) {
        return Vec::new();
    }
    let uploads = each(entries, context, env, async |service, entry| {
        let bytes = archive::pack(&entry.folder, workspace(env), entry.compression)?;
        service
            .upload(&entry.key, &entry.compression.version(&entry.path), bytes)
            .await
    });
    let errors = uploads.await.into_iter().filter_map(Result::err);
    errors
        .map(|error| format!("the state was not saved in the cache: {error:#}"))
        .unique()
        .collect()
}

fn is_mode(env: &Env, modes: &[&str]) -> bool {
    env.get("ACTIONS_CACHE_MODE")
        .is_some_and(|mode| modes.contains(&mode.to_lowercase().as_str()))
}

/// One result for each entry, or none at all where the runner names no cache.
async fn each<T>(
    entries: &[CacheEntry],
    context: &Context,
    env: &Env,
    work: impl AsyncFn(&CacheService, &CacheEntry) -> Result<T>,
) -> Vec<Result<T>> {
    let service = match CacheService::of(context, env, BUDGET) {
        Ok(Some(service)) => service,
        Ok(None) => return Vec::new(),
        Err(error) => return entries.iter().map(|_| Err(anyhow!("{error:#}"))).collect(),
    };
    let in_time = async |entry| {
        tokio::time::timeout(BUDGET, work(&service, entry))
            .await
            .ok()
            .context("it did not answer in time")?
    };
    join_all(entries.iter().map(in_time)).await
}
