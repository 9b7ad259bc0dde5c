//! Leads a step's clients to its gateway, and leaves their network as it was in every other way.

pub mod containers;
mod files;
mod proxy;
pub mod replaced;
mod sandbox;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use rustls::pki_types::CertificateDer;

pub use self::files::{ClientFolder, missing_authorities, users_authorities};
use self::proxy::Changes;
use self::replaced::Replacements;
use super::{context::RunContext, reach::Reach};
use crate::base::env::Env;
use crate::gateway::Gateway;

const GATEWAY_VARIABLE: &str = "QUOTA_GUARD_GATEWAY";

/// Whose variables are changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Command,
    /// Every later step. The runner refuses `NODE_OPTIONS` there, and `PATH` is its own affair.
    WholeJob,
}

/// `folder` takes the files that the proxy's clients need.
pub async fn lead(run: &RunContext, gateway: &Gateway, folder: Option<&Path>, audience: Audience) -> Replacements {
    let mut changes = vec![(GATEWAY_VARIABLE.to_owned(), gateway.url())];
    let mut reach = Reach::Nobody;
    if let Some((folder, found)) = folder.zip(gateway.proxy()) {
        match to_proxy(run, folder, found, audience) {
            Ok(to_proxy) => {
                changes.extend(to_proxy);
                reach = run.settings.reach;
            }
            Err(error) => run.journal.warn(&format!("the step ran without the guard's proxy: {error:#}")),
        }
    }
    for upstream in &run.routes.upstreams {
        // The digest asks the gateway by name, and an address that only the job action has is none of this step's.
        let is_read = !run.settings.is_digest() && run.env.get(&upstream.name).is_some();
        if is_read && !proxy::is_proxied(upstream, reach, &run.env) {
            changes.extend(gateway.in_place_of(upstream).await.map(|address| (upstream.name.clone(), address)));
        }
    }
    changes.extend(proxy::around_proxies(reach, &run.env));
    Replacements::new(&run.env, changes)
}

fn to_proxy(
    run: &RunContext,
    folder: &Path,
    (address, authority): (String, &CertificateDer<'static>),
    audience: Audience,
) -> Result<Changes> {
    let RunContext { env, settings, routes, .. } = run;
    let mut changes = Changes::new();
    let mut write = || {
        if settings.reach.is_everyone() {
            changes.extend(proxy::proxy_variables(&address, settings.reach, &routes.hosts, env));
            changes.extend(files::write_bundles(folder, authority, env, settings.working_directory.as_deref())?);
        }
        if audience == Audience::WholeJob {
            return Ok(());
        }
        let scripts = files::write_scripts(folder, authority, &routes.hosts, settings.reach, env)?;
        changes.push(prefixed(env, "PYTHONPATH", &scripts.python)?);
        changes.push(sandbox::node_options(run, &scripts.node)?);
        if let Some(stand_ins) = containers::install(folder, env)? {
            changes.push(prefixed(env, "PATH", &stand_ins)?);
        }
        anyhow::Ok(())
    };
    write().with_context(|| format!("its files could not be written to {}", folder.display()))?;
    Ok(changes)
}

/// The list of folders in the variable `name`, with `first` before them.
fn prefixed(env: &Env, name: &str, first: &Path) -> Result<(String, String)> {
    let others = env.get(name).into_iter().flat_map(std::env::split_paths);
    let joined = std::env::join_paths([PathBuf::from(first)].into_iter().chain(others))?;
    Ok((name.to_owned(), joined.to_string_lossy().into_owned()))
}
