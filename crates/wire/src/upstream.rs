//! An upstream is the server that a client's request is meant for. The gateway, which is the guard's local server,
//! receives the request first and sends it on there. This file describes an upstream, and joins a client's path to its
//! address.

use url::{Position, Url};

use guard_base::env::Env;

use crate::catalog::Provider;
use crate::request::Dialect;

/// The variable that holds the address of the simulated provider of `quota-guard rehearse`. When it is set, that
/// address replaces every provider's default one.
pub const SIMULATOR_VARIABLE: &str = "QUOTA_GUARD_SIMULATOR";

/// A model's address: one that a variable gives, or a host that a client names itself.
#[derive(Clone, Debug)]
pub struct Upstream {
    /// The name of the environment variable, or the host. A variable's value can be a secret, so reports and saved
    /// state hold this name in its place.
    pub name: String,
    /// The provider whose SDK reads the variable.
    pub owner: Provider,
    /// The provider at the address. It can differ from `owner`, as `OPENAI_BASE_URL` often names another provider.
    pub provider: Provider,
    /// The base URL, without a final slash.
    pub base: String,
    /// All that follows the host in the variable, as the user wrote it.
    pub written_path: String,
    /// Whether the upstream is known only by its host name, and no variable gives it as a model's address. A client may
    /// then also call that host for things other than models.
    pub is_host: bool,
    /// Whether the client was given the gateway's address in place of this upstream's.
    pub is_pointed_at_gateway: bool,
    /// For a server that is no built-in provider, its name in the chain, which is the list of models to try in order.
    pub own_name: Option<String>,
}

impl Upstream {
    pub fn new(name: &str, provider: Provider, base: &str) -> Self {
        Self {
            name: name.to_owned(),
            owner: provider,
            provider,
            base: base.trim_end_matches('/').to_owned(),
            written_path: base[origin_length(base)..].to_owned(),
            is_host: false,
            is_pointed_at_gateway: false,
            own_name: None,
        }
    }

    /// The provider at the address that its SDK uses by default.
    pub fn by_default(provider: Provider, env: &Env) -> Self {
        let profile = provider.profile();
        let real = Self::new(profile.base_variables[0], provider, profile.base_url);
        match env.get(SIMULATOR_VARIABLE) {
            Some(simulator) => Self {
                base: real.in_simulator(simulator),
                ..real
            },
            None => real,
        }
    }

    /// This upstream's base URL inside a rehearsal's simulator, which tells providers apart by the start of the path.
    pub fn in_simulator(&self, simulator: &str) -> String {
        format!(
            "{simulator}/{}{}",
            self.provider.profile().name,
            self.written_path
        )
    }

    /// Whether the chain knows this upstream as `name`. A request for the chain's entry `name:model` then goes to this
    /// same upstream, with the client's own key.
    pub fn is_called(&self, name: &str) -> bool {
        match &self.own_name {
            Some(own_name) => own_name == name,
            None => self.owner.profile().name == name || self.provider.profile().name == name,
        }
    }

    /// Whether the server is surely `provider`'s. The variable of a shared SDK can name any server.
    pub fn is_known_provider(&self) -> bool {
        let is_at_own_host = || {
            self.host()
                .and_then(|host| Provider::at_host(&host))
                .is_some()
        };
        self.own_name.is_none() && (!self.provider.has_shared_sdk() || is_at_own_host())
    }

    /// Whether the server is a cloud platform that serves the provider's models among others, such as Vertex AI.
    pub fn is_cloud_service(&self) -> bool {
        let Some(cloud) = &self.provider.profile().cloud else {
            return false;
        };
        let is_other_host = self.is_host
            && self
                .host()
                .and_then(|host| Provider::at_host(&host))
                .is_none();
        is_other_host || cloud.base_variables.contains(&self.name.as_str())
    }

    fn host(&self) -> Option<String> {
        Some(self.origin()?.host_str()?.to_owned())
    }

    /// Whether `path` belongs to a model's API. A provider's host can also serve pages and take telemetry.
    pub fn is_api(&self, path: &str) -> bool {
        if !self.is_host || Dialect::of(path).is_some() {
            return true;
        }
        // On a bare host, an unknown path counts as the API if one of its first three segments is a version, such as
        // `v1`.
        let is_versioned = path.split('/').take(4).any(is_version);
        let is_telemetry = path.contains("/event_logging/");
        is_versioned && !is_telemetry
    }

    /// The full URL for a client's `path` and `query`.
    pub fn address(&self, path: &str, query: &str) -> String {
        let url = join(&self.base, path);
        if query.is_empty() {
            url
        } else {
            format!("{url}?{query}")
        }
    }

    /// The scheme, host and port of the base URL, without any user name or password.
    pub fn origin(&self) -> Option<Url> {
        let url = Url::parse(&self.base).ok()?;
        Url::parse(&format!(
            "{}://{}",
            url.scheme(),
            &url[Position::BeforeHost..Position::AfterPort]
        ))
        .ok()
    }

    /// Whether the address holds a user name or password.
    pub fn has_login(&self) -> bool {
        self.base[..origin_length(&self.base)].contains('@')
    }

    pub fn base_path(&self) -> &str {
        &self.base[origin_length(&self.base)..]
    }

    /// The same host, with no path.
    pub fn at_root(&self) -> Self {
        Self {
            base: self.base[..origin_length(&self.base)].to_owned(),
            ..self.clone()
        }
    }

    /// What follows the base URL in `path`, which starts from the host's root. `None` if it lies outside.
    pub fn within(&self, path: &str) -> Option<String> {
        let rest = path.strip_prefix(self.base_path())?;
        if rest.is_empty() || rest.starts_with('/') {
            Some(rest.to_owned())
        } else {
            None
        }
    }
}

fn is_version(segment: &str) -> bool {
    segment
        .strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(char::is_numeric))
}

/// The length of `scheme://host:port` at the start of `url`.
fn origin_length(url: &str) -> usize {
    url.match_indices('/')
        .nth(2)
        .map_or(url.len(), |(at, _)| at)
}

/// Joins without doubling a version that ends `base` and begins `path`, such as `/v1` or `/openai/v1`.
pub fn join(base: &str, path: &str) -> String {
    let is_shared =
        |part: &str| base[origin_length(base)..].ends_with(part) && part.split('/').any(is_version);
    let shared = path
        .rmatch_indices('/')
        .map(|(at, _)| at)
        .find(|at| is_shared(&path[..*at]));
    format!("{base}{}", &path[shared.unwrap_or(0)..])
}

/// The provider's API key, from the first of its variables that is set.
pub fn key_of(provider: Provider, env: &Env) -> Option<&str> {
    provider
        .profile()
        .key_variables
        .iter()
        .find_map(|variable| env.get(variable))
}
