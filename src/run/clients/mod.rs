//! Works out the variables that lead a step's HTTP clients to its gateway, the local server through which model
//! requests pass, and leave their network as it was in every other way. There are four means:
//!
//! - A base-URL variable, such as `OPENAI_BASE_URL`, is pointed at the gateway.
//! - `HTTPS_PROXY` names the gateway's proxy, and other variables make clients trust its certificate authority.
//! - Hooks, which are scripts that Python and Node load at their start, send their model calls to the proxy.
//! - Stand-ins, which are links to this binary on the `PATH`, start curl, Docker, Python and Node with what suits each.

mod containers;
mod curl;
mod files;
mod hooks;
mod proxy;
pub mod replaced;
mod settings;
pub mod stand_ins;
mod step_text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustls::pki_types::CertificateDer;

pub use self::files::{ClientFolder, missing_authorities, users_authorities};
use guard_base::env::Env;
use guard_base::say;
use guard_core::run::reach::Reach;
use guard_gateway::Gateway;
use guard_gateway::tls::AUTHORITY_VARIABLES;
use guard_io::actions;

use self::hooks::{NODE_OPTIONS, PYTHONPATH};
use self::proxy::{Changes, GATEWAY_VARIABLE, NO_PROXY, NODE_PROXY_SWITCH, PROXIES};
use self::replaced::Replacements;
use self::settings::ClientSettings;
use self::step_text::{OwnValue, StepText};
use super::context::RunContext;

/// Whose variables are changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// The one command that this step guards.
    Command,
    /// Every later step. The runner does not let an action set `NODE_OPTIONS` for those, and manages their `PATH`
    /// itself.
    WholeJob,
}

/// A step whose gateway is a proxy.
struct ProxiedStep<'a> {
    run: &'a RunContext,
    /// Where the files that the proxy's clients need are written.
    folder: &'a Path,
    /// The proxy's URL, with its login.
    address: String,
    authority: &'a CertificateDer<'static>,
}

/// Gives the variables to set. The files that the proxy's clients need are written to `folder`. Without a folder or a
/// proxy, only base-URL variables lead to the gateway.
pub async fn lead(
    run: &RunContext,
    gateway: &Gateway,
    folder: Option<&Path>,
    audience: Audience,
) -> Replacements {
    let mut changes = vec![(GATEWAY_VARIABLE.to_owned(), gateway.url())];
    if let Some(folder) = folder
        && let Some((address, authority)) = gateway.proxy()
    {
        let step = ProxiedStep {
            run,
            folder,
            address,
            authority,
        };
        let redirected = redirected(run, gateway, run.settings.reach).await;
        let to_proxy = match audience {
            Audience::Command => step.for_command(!redirected.is_empty()),
            Audience::WholeJob => step.for_whole_job(),
        };
        match to_proxy {
            Ok(to_proxy) => {
                return Replacements::new(&run.env, [changes, to_proxy, redirected].concat());
            }
            Err(error) => run.journal.warn(&say!(
                "no-proxy-files",
                folder = folder.display().to_string(),
                error = format!("{error:#}")
            )),
        }
    }
    // There is no proxy to use, so no client comes through it, whatever the settings say.
    changes.extend(redirected(run, gateway, Reach::Nobody).await);
    if proxy::has_own_proxy(&run.env) {
        changes.extend(proxy::around_proxies(&run.env));
    }
    Replacements::new(&run.env, changes)
}

/// The base-URL variables that have to lead to the gateway, since their clients do not come through the proxy. `reach`
/// says which clients do. An upstream is a provider's address, and its `name` is the variable that holds the address.
async fn redirected(run: &RunContext, gateway: &Gateway, reach: Reach) -> Changes {
    let mut changes = Changes::new();
    for upstream in &run.routes.upstreams {
        // The digest, which is the guard's built-in command, finds the gateway through `QUOTA_GUARD_GATEWAY` alone. A
        // variable that only the job action was given is not set in this step, and has to stay so.
        let is_read = !run.settings.is_digest() && run.env.get(&upstream.name).is_some();
        if !is_read || proxy::is_proxied(upstream, reach, &run.env) {
            continue;
        }
        if let Some(address) = gateway.in_place_of(upstream).await {
            changes.push((upstream.name.clone(), address));
        }
    }
    changes
}

impl ProxiedStep<'_> {
    fn for_whole_job(&self) -> Result<Changes> {
        let mut changes = self.for_any_client()?;
        changes.extend(proxy::around_proxies(&self.run.env));
        changes.push((NODE_PROXY_SWITCH.to_owned(), "1".to_owned()));
        Ok(changes)
    }

    /// Writes the files for one command, and gives its variables. `calls_gateway` says that a base-URL variable leads
    /// to the gateway.
    fn for_command(&self, calls_gateway: bool) -> Result<Changes> {
        let RunContext { env, settings, .. } = self.run;
        let text = StepText::read(self.run);
        let mut changes = Changes::new();
        // Whether the step sets a network variable itself, so that ours for the proxy are not set.
        let mut is_left_to_step = false;
        // The proxy is meant for every client, and not only for Python and Node.
        if settings.reach.is_everyone() {
            // This also writes the bundle of authorities, which the stand-in for curl needs even if the variables go
            // unused.
            let for_any_client = self.for_any_client()?;
            match variable_in_the_way(&text, settings.reach) {
                Some(name) => {
                    actions::log(&format!(
                        "the step sets {name} itself, so only Python, Node and curl are guarded"
                    ));
                    is_left_to_step = true;
                }
                None => changes = for_any_client,
            }
        }
        // `NO_PROXY` has to exempt loopback where clients call the gateway directly, or have any proxy, ours or the
        // user's. A proxy alone is not reason enough if the network variables are left to the step.
        let has_proxy = !changes.is_empty() || proxy::has_own_proxy(env);
        let needs_no_proxy = calls_gateway || (has_proxy && !is_left_to_step);
        if needs_no_proxy {
            changes.extend(proxy::around_proxies(env));
        }

        let launchers = self.install_launchers(&text)?;
        let hidden = self.hidden(&changes, calls_gateway);
        let client_settings = self.client_settings(hidden, launchers.as_deref());
        client_settings.save(self.folder)?;
        hooks::write(self.folder, &client_settings)?;
        changes.extend(self.to_hooks(&text)?);
        changes.extend(self.to_stand_ins(launchers)?);
        Ok(changes)
    }

    /// The variables for a proxy and its authority, which most programs obey.
    fn for_any_client(&self) -> Result<Changes> {
        let RunContext {
            env,
            settings,
            routes,
            ..
        } = self.run;
        let mut changes = proxy::proxy_variables(&self.address, settings.reach, &routes.hosts, env);
        changes.extend(files::write_bundles(
            self.folder,
            self.authority,
            env,
            settings.working_directory.as_deref(),
        )?);
        Ok(changes)
    }

    /// The variables that make Python and Node load our scripts. If the step has a default for one, as in
    /// `${PYTHONPATH:-src}`, that variable is left unset so that the default applies. A stand-in then adds our script
    /// to it.
    fn to_hooks(&self, text: &StepText) -> Result<Changes> {
        let env = &self.run.env;
        let is_free =
            |name| env.get(name).is_some() || text.assignment(name) != Some(OwnValue::AsDefault);
        let mut changes = Changes::new();
        if is_free(PYTHONPATH) {
            let path = hooks::prefixed(env, PYTHONPATH, &self.folder.join(hooks::PYTHON_FOLDER))?;
            changes.push((PYTHONPATH.to_owned(), path));
        }
        if is_free(NODE_OPTIONS) {
            let is_sandboxed = text.has_sandbox_flag()
                || env.get(NODE_OPTIONS).is_some_and(hooks::has_sandbox_flag);
            changes.push((
                NODE_OPTIONS.to_owned(),
                hooks::node_options(self.folder, is_sandboxed, env)?,
            ));
        }
        Ok(changes)
    }

    /// Makes the stand-ins for Python and Node, called launchers, and gives their folder. They are needed only where
    /// the step would lose our scripts by setting `PYTHONPATH` or `NODE_OPTIONS` itself. A step that asks where the
    /// program is, as with `which python`, gets none, since a stand-in's path is of no use under `sudo` or in a later
    /// step.
    fn install_launchers(&self, text: &StepText) -> Result<Option<PathBuf>> {
        let mut names = Vec::new();
        if text.assignment(PYTHONPATH).is_some() && !text.asks_where_is("python") {
            names.extend(stand_ins::PYTHONS);
        }
        if text.assignment(NODE_OPTIONS).is_some() && !text.asks_where_is(stand_ins::NODE) {
            names.push(stand_ins::NODE);
        }
        Ok(stand_ins::install(
            self.folder.join("launchers"),
            names,
            &self.run.env,
        )?)
    }

    /// Makes the stand-ins for Docker and its like, and for curl. Gives the variables that put them and the `launchers`
    /// first on the `PATH`.
    fn to_stand_ins(&self, launchers: Option<PathBuf>) -> Result<Changes> {
        let RunContext { env, settings, .. } = self.run;
        let mut names = containers::PROGRAMS.to_vec();
        // Where the proxy is only for Python and Node, as on macOS, curl is left alone. The system's curl there may
        // trust only the system's store.
        if settings.reach.is_everyone() {
            names.push(stand_ins::CURL);
        }
        let others = stand_ins::install(self.folder.join("bin"), names, env)?;
        let mut folders: Vec<PathBuf> = launchers.into_iter().chain(others).collect();
        if folders.is_empty() {
            return Ok(Changes::new());
        }
        folders.extend(env.get("PATH").into_iter().flat_map(std::env::split_paths));
        let path = std::env::join_paths(folders)?
            .to_string_lossy()
            .into_owned();
        let own_folder = self.folder.to_string_lossy().into_owned();
        Ok(vec![
            ("PATH".to_owned(), path),
            (stand_ins::FOLDER_VARIABLE.to_owned(), own_folder),
        ])
    }

    /// Those of `changes` that our scripts hide from the user's Python and Node code. The scripts send HTTPS to the
    /// proxy by themselves, so the variables for HTTPS can be hidden. Plain HTTP, to the proxy or the gateway, still
    /// needs `HTTP_PROXY` and `NO_PROXY`.
    fn hidden(&self, changes: &Changes, calls_gateway: bool) -> BTreeMap<String, String> {
        let mut hidden: BTreeMap<String, String> = changes.iter().cloned().collect();
        let has_plain_proxy = hidden.contains_key("HTTP_PROXY");
        hidden.retain(|name, _| !name.eq_ignore_ascii_case("HTTP_PROXY"));
        if has_plain_proxy || calls_gateway || proxy::has_own_proxy(&self.run.env) {
            hidden.retain(|name, _| !NO_PROXY.contains(&name.as_str()));
        }
        // The address holds the proxy's login, which must not be written to a file. An empty value stands for it.
        for value in hidden.values_mut().filter(|value| **value == self.address) {
            value.clear();
        }
        hidden
    }

    fn client_settings(
        &self,
        hidden: BTreeMap<String, String>,
        launchers: Option<&Path>,
    ) -> ClientSettings {
        let RunContext { env, routes, .. } = self.run;
        let hosts = |is_secure: bool| {
            let hosts = routes
                .hosts
                .iter()
                .filter(|host| host.is_secure() == is_secure);
            hosts
                .filter_map(|host| settings::host_and_port(&host.origin))
                .collect()
        };
        ClientSettings {
            hosts: hosts(true),
            plain_hosts: hosts(false),
            authority: files::as_pem([self.authority.clone()].into_iter()),
            proxies: settings::proxies(env),
            curls_authorities: settings::curls_authorities(env),
            set_by_user: set_by_user(&hidden, env),
            hidden,
            python_entry: hooks::python_entry_put_back(self.folder),
            node_option: hooks::require_option(self.folder),
            launchers: launchers
                .map(|folder| folder.to_string_lossy().into_owned())
                .unwrap_or_default(),
        }
    }
}

/// A variable that the step sets itself, and with which our variables for the proxy and its authority could clash. With
/// `intercept: true` there is none, since the user has asked for ours.
fn variable_in_the_way(text: &StepText, reach: Reach) -> Option<&'static str> {
    if reach == Reach::WholeJob {
        return None;
    }
    let mut network = PROXIES
        .into_iter()
        .chain(NO_PROXY)
        .chain(AUTHORITY_VARIABLES);
    if let Some(name) = network.find(|name| text.assignment(name).is_some()) {
        return Some(name);
    }
    // If the step replaces `PYTHONPATH` and starts Python without the stand-in, as by its full path, our script is not
    // loaded. Nothing then hides our variables, and they would outrank the proxy or authorities that the code chooses.
    if text.assignment(PYTHONPATH).is_some() && text.has_own_python_connection() {
        return Some(PYTHONPATH);
    }
    None
}

/// The hidden variables, and `PYTHONPATH`, that had a value before the guard changed them.
fn set_by_user(hidden: &BTreeMap<String, String>, env: &Env) -> Vec<String> {
    let mut names: Vec<String> = hidden
        .keys()
        .filter(|name| env.exact(name).is_some())
        .cloned()
        .collect();
    if env.get(PYTHONPATH).is_some() {
        names.push(PYTHONPATH.to_owned());
    }
    names
}
