//! Which model to ask for, where, and with which key.

use anyhow::{Context, Result, bail};
use url::Url;

use guard_base::env::Env;
use guard_wire::catalog::Provider;
use guard_wire::upstream::{join, key_of};

use super::config::Config;
use super::source::web_link;

const NO_MODEL: &str =
    "No model is named. Set the action's `model` input, or `model` in the digest's file.";

pub struct Endpoint {
    pub url: Url,
    pub key: Option<String>,
    pub model: String,
    pub is_gateway: bool,
}

impl Endpoint {
    /// The gateway replaces the model asked for, and falls back from it, so there the file's own is asked for first.
    /// Without a gateway nothing would, so the guard's choice leads.
    pub fn find(config: &Config, env: &Env) -> Result<Self> {
        let access = Credentials::read(env);
        let of_file = config
            .model
            .as_deref()
            .map(|entry| access.endpoint(config, entry, false));
        let of_guard = env
            .get("QUOTA_GUARD_MODEL")
            .map(|entry| access.endpoint(config, entry, access.is_gateway));
        let (first, second) = if access.is_gateway {
            (of_file, of_guard)
        } else {
            (of_guard, of_file)
        };
        match (first, second) {
            (Some(Err(_)), Some(Ok(endpoint))) => Ok(endpoint),
            (first, second) => first.or(second).context(NO_MODEL)?,
        }
    }
}

struct Credentials<'a> {
    env: &'a Env,
    is_gateway: bool,
    /// Providers at an address that the user gave, which may need no key.
    own_servers: Vec<&'a str>,
}

impl<'a> Credentials<'a> {
    fn read(env: &'a Env) -> Self {
        let is_gateway = env.get("QUOTA_GUARD_GATEWAY").is_some();
        let own_servers = match is_gateway {
            true => env
                .get("QUOTA_GUARD_OWN_SERVERS")
                .unwrap_or_default()
                .split(',')
                .collect(),
            false => Provider::at_own_address(env)
                .map(|provider| provider.profile().name)
                .collect(),
        };
        Self {
            env,
            is_gateway,
            own_servers,
        }
    }

    fn is_open(&self, provider: Provider) -> bool {
        key_of(provider, self.env).is_some() || self.own_servers.contains(&provider.profile().name)
    }

    /// With `in_chain`, the gateway knows the entry and follows its prefix itself.
    fn endpoint(&self, config: &Config, entry: &str, in_chain: bool) -> Result<Endpoint> {
        let with_key = || {
            Provider::ALL
                .into_iter()
                .find(|provider| key_of(*provider, self.env).is_some())
        };
        let open = || {
            Provider::ALL
                .into_iter()
                .find(|provider| self.is_open(*provider))
        };
        let home = config.provider.or_else(with_key).or_else(open);
        let (prefix, rest) = entry.split_once(':').unwrap_or_default();
        let named = Provider::named(prefix);
        match named.or(home) {
            _ if in_chain && !prefix.is_empty() && self.own_servers.contains(&prefix) => {}
            Some(provider) if self.is_open(provider) => {}
            Some(provider) => bail!(no_key(&[provider])),
            None => bail!(no_key(&Vec::from_iter(
                Provider::ALL.into_iter().filter(|it| it.profile().is_major)
            ))),
        }
        let (provider, model) = match named {
            Some(provider) if !in_chain => (provider, rest.trim()),
            _ => (home.unwrap_or(Provider::COMPATIBLE), entry),
        };
        let profile = provider.profile();
        let given = profile
            .base_variables
            .iter()
            .find_map(|name| Some((*name, self.env.get(name)?)));
        let (variable, base) = given.unwrap_or((profile.base_variables[0], profile.base_url));
        let mut url = web_link(&join(base.trim_end_matches('/'), profile.chat_path), None)
            .with_context(|| {
                format!(
                    "{} must be an http or https URL.",
                    profile.base_variables.join(" or ")
                )
            })?;
        if let Some(gateway) = self.env.get("QUOTA_GUARD_GATEWAY") {
            url = format!("{gateway}/{variable}{}", profile.chat_path)
                .parse()
                .context("QUOTA_GUARD_GATEWAY is no URL.")?;
        }
        let key = key_of(provider, self.env).map(str::to_owned);
        Ok(Endpoint {
            url,
            key,
            model: model.to_owned(),
            is_gateway: self.is_gateway,
        })
    }
}

fn no_key(providers: &[Provider]) -> String {
    let variables: Vec<_> = providers
        .iter()
        .map(|provider| provider.profile().key_variables[0])
        .collect();
    let choice = if variables.len() > 1 { "one of " } else { "" };
    format!(
        "The model's API key is missing. Set {choice}{} in the step's `env`, from a secret that exists.",
        variables.join(", ")
    )
}
