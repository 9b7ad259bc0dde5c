//! Works out which models a request may go to, at which address and with which key.
//!
//! The chain is the user's list of models: an optional lead, which replaces the model that the command asks for, and
//! then the fallbacks. An upstream is a server that a client's request was meant for. A route is the chain applied to
//! one kind of request, and each model on it is a target. The router then chooses among the targets by their quota.

mod spelling;
pub mod survey;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use url::Url;

use guard_base::env::Env;
use guard_base::text::short_hash;

use crate::catalog::Provider;
use crate::chain::{AUTO, Candidate, Chain, ChainEntry, ModelKey};
use crate::hosts::{NamedHost, named_hosts};
use crate::lists::KnownLists;
use crate::lists::names;
use crate::lists::pick::NoPicks;
use crate::lists::read::Listing;
use crate::request::Dialect;
use crate::reset::Reset;
use crate::served::{self, Served};
use crate::unusable::Flaw;
use crate::upstream::{Upstream, join, key_of};
use crate::variables;

/// A kind of request that the job sends. It is stored, so that the next run can work out the route before its command
/// starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestKind {
    /// The name of its upstream: a variable or a host.
    pub variable: String,
    /// A digest of the request's key, or of the project that the user named.
    pub account: String,
    /// The model that the request names.
    pub asked: Option<String>,
    /// Whether it is a chat-completions request, which other providers take as it is.
    pub portable: bool,
}

/// A provider that a request can be sent to in place of its own, with that provider's key.
#[derive(Clone)]
pub struct OtherProvider {
    name: String,
    /// `None` for a server from the `providers` input.
    provider: Option<Provider>,
    /// Its chat-completions endpoint.
    pub url: String,
    pub key: Option<String>,
}

impl OtherProvider {
    /// A server from the `providers` input. Its key is in the variable `NAME_API_KEY`.
    fn of_user(name: &str, base: &Url, env: &Env) -> Self {
        let base = base
            .as_str()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions");
        let key_variable = format!("{}_API_KEY", name.to_uppercase().replace('-', "_"));
        Self {
            name: name.to_owned(),
            provider: None,
            url: format!("{base}/chat/completions"),
            key: env.get(&key_variable).map(str::to_owned),
        }
    }

    /// The catalog's provider `owner`, at the address of `upstream`.
    fn built_in(owner: Provider, upstream: &Upstream, env: &Env) -> Self {
        let profile = owner.profile();
        Self {
            name: profile.name.to_owned(),
            provider: Some(upstream.provider),
            url: join(&upstream.base, profile.chat_path),
            key: key_of(owner, env).map(str::to_owned),
        }
    }
}

/// One model that a request can be sent to.
#[derive(Clone)]
pub struct Target {
    /// The name in reports: `provider:model` if the request goes to another provider, and else the model alone.
    pub label: String,
    /// The chain's entry, as the user listed it.
    pub entry: String,
    pub candidate: Candidate,
    /// `None` for a server that is no built-in provider.
    pub provider: Option<Provider>,
    /// `None` where the request stays with its own provider and key.
    pub other: Option<OtherProvider>,
}

/// Gives the reason why a target cannot take the request, if there is one.
type Objection<'a> = &'a dyn Fn(&Target) -> Option<String>;

/// The models that one kind of request can go to, in order.
#[derive(Default)]
pub struct Route {
    pub targets: Vec<Target>,
    /// Entries that cannot take this request, and why.
    pub skipped: Vec<(String, String)>,
    /// Each entry `auto` that stands for no model, and why. That is worth saying only once no model is left.
    pub unpicked: Vec<(String, NoPicks)>,
}

impl Route {
    /// `unpicked` as the record lists skipped models.
    pub fn unpicked_listing(&self) -> impl Iterator<Item = (String, Option<String>)> {
        self.unpicked
            .iter()
            .map(|(entry, reason)| (entry.clone(), Some(reason.to_string())))
    }

    /// Adds the target, unless the route has that model already.
    fn add(&mut self, target: Target) {
        let is_repeat = self
            .targets
            .iter()
            .any(|known| known.candidate.key == target.candidate.key);
        if !is_repeat {
            self.targets.push(target);
        }
    }

    /// Moves each target against which `objection` has a reason to `skipped`.
    fn sift(&mut self, objection: Objection) {
        self.targets.retain(|target| match objection(target) {
            Some(reason) => {
                self.skipped.push((target.label.clone(), reason));
                false
            }
            None => true,
        })
    }
}

/// The chain and every known address, from which the route of any request is made.
#[derive(Clone)]
pub struct Routes {
    /// The upstreams that the step's variables give.
    pub upstreams: Vec<Upstream>,
    /// Each provider at its usual address. It serves where no variable gives one, as for the built-in news digest, or
    /// for a stored kind of request whose variable is not set.
    defaults: Vec<Upstream>,
    /// The hosts that a client may call by name, through the guard's proxy.
    pub hosts: Vec<NamedHost>,
    /// The providers' lists of models, from which the entry `auto` picks.
    pub lists: KnownLists,
    /// Every provider that an entry can name. The user's own servers come first.
    others: Vec<OtherProvider>,
    chain: Chain,
    /// If the user named a project, all keys count as one account.
    project: Option<String>,
}

impl Routes {
    /// `named` holds the user's own providers: each a name and a base URL.
    pub fn new(env: &Env, chain: Chain, named: &[(String, Url)], project: Option<String>) -> Self {
        let upstreams = variables::upstreams(env, named);
        let defaults: Vec<Upstream> = Provider::ALL
            .map(|provider| Upstream::by_default(provider, env))
            .into();
        let mut others = Vec::new();
        for (name, base) in named {
            others.push(OtherProvider::of_user(name, base, env));
        }
        for default in &defaults {
            others.push(OtherProvider::built_in(
                default.owner,
                home(default, &upstreams),
                env,
            ));
        }
        let hosts = named_hosts(env, named, &upstreams);
        Self {
            upstreams,
            defaults,
            hosts,
            lists: KnownLists::new(Vec::new()),
            others,
            chain,
            project,
        }
    }

    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// Whether `name` is a server from the `providers` input, which outranks a built-in provider of that name.
    fn is_own(&self, name: &str) -> bool {
        self.others
            .iter()
            .any(|other| other.name == name && other.provider.is_none())
    }

    /// The upstream that the variable or host `name` stands for.
    pub fn upstream(&self, name: &str) -> Option<&Upstream> {
        let hosts = self.hosts.iter().map(|host| &host.upstream);
        let named = self
            .upstreams
            .iter()
            .chain(hosts)
            .find(|upstream| upstream.name == name);
        if named.is_some() {
            return named;
        }
        let default = self
            .defaults
            .iter()
            .find(|default| default.owner.profile().base_variables.contains(&name))?;
        Some(home(default, &self.upstreams))
    }

    /// The upstream of a request to `host`, and the path behind it. One relay can serve several providers, each under
    /// a path that the provider's variable gives.
    pub fn locate(&self, host: &NamedHost, path: &str) -> (Upstream, String) {
        let here = self
            .upstreams
            .iter()
            .filter(|upstream| upstream.origin().as_ref() == Some(&host.origin));
        let nearest = here
            .filter_map(|upstream| Some((upstream, upstream.within(path)?)))
            .min_by_key(|(_, rest)| rest.len());
        let (upstream, rest) = nearest.unwrap_or((&host.upstream, path.to_owned()));
        (upstream.clone(), rest)
    }

    /// The digest under which the quota of `key` is counted.
    pub fn account(&self, key: Option<&str>) -> String {
        short_hash(self.project.as_deref().or(key).unwrap_or_default())
    }

    /// A digest of all providers' keys. When it changes, what earlier runs learned may no longer hold.
    pub fn keys_digest(&self) -> String {
        let mut accounts = String::new();
        for other in &self.others {
            let is_users_own = other.provider.is_none();
            let is_major =
                Provider::named(&other.name).is_some_and(|provider| provider.profile().is_major);
            // Other providers count only with a key, so that a new row in the catalog changes no stored digest.
            if is_users_own || is_major || other.key.is_some() {
                accounts.push_str(&self.account(other.key.as_deref()));
            }
        }
        short_hash(&accounts)
    }

    /// The likeliest request of a job that has not run yet: to the first provider whose key is set.
    pub fn guess_kind(&self, env: &Env) -> Option<RequestKind> {
        let keyed = self
            .defaults
            .iter()
            .find(|default| key_of(default.owner, env).is_some());
        let upstream = match keyed {
            Some(default) => home(default, &self.upstreams),
            None => self.upstreams.first().or(self.defaults.first())?,
        };
        let key = key_of(upstream.owner, env);
        Some(RequestKind {
            variable: upstream.name.clone(),
            account: self.account(key),
            asked: None,
            portable: true,
        })
    }

    /// When the quota day ends at the provider that the job most likely calls.
    pub fn home_reset(&self, env: &Env) -> Reset {
        let upstream = self
            .guess_kind(env)
            .and_then(|kind| self.upstream(&kind.variable));
        upstream
            .map(|upstream| upstream.provider.profile().reset)
            .unwrap_or_default()
    }

    /// The route of a request that no other model can take: only the model that it asks for.
    pub fn pinned_route(&self, kind: &RequestKind) -> Route {
        let asked = ChainEntry {
            provider: None,
            model: kind.asked.clone().unwrap_or_default(),
        };
        Route {
            targets: self.exact_target(kind, &asked).into_iter().collect(),
            ..Route::default()
        }
    }

    pub fn route(&self, kind: &RequestKind) -> Route {
        self.route_without(kind, &|_| None)
    }

    /// The route of a request of this kind: the lead, or else the model that it asks for, and then the fallbacks. Each
    /// entry against which `objection` has a reason is skipped.
    pub fn route_without(&self, kind: &RequestKind, objection: Objection) -> Route {
        let mut route = Route::default();
        // A lead that this provider may not serve must not replace a model that works, so it becomes the first fallback.
        let mut doubtful_lead = None;
        if let Some(lead) = &self.chain.lead {
            if self.served(kind, &self.meaning_of(kind, lead)) == Served::Unknown {
                doubtful_lead = Some(lead);
            } else {
                self.add_entry(&mut route, kind, lead);
                route.sift(objection);
            }
        }
        // The model that the command asks for is used only if no lead has taken its place.
        if let Some(asked) = &kind.asked
            && route.targets.is_empty()
        {
            self.add_entry(&mut route, kind, &self.entry_for(asked));
        }
        for entry in doubtful_lead.into_iter().chain(&self.chain.fallbacks) {
            if entry.is_auto() {
                self.add_picks(&mut route, kind, entry);
            } else {
                self.add_entry(&mut route, kind, entry);
            }
        }
        route.sift(objection);
        route
    }

    /// The model that a request asks for, as an entry. The guard gives the command an entry of the chain in
    /// `QUOTA_GUARD_MODEL`, so a request may ask for `provider:model`. That is read as the entry, with its provider.
    fn entry_for(&self, asked: &str) -> ChainEntry {
        match self
            .chain
            .entries()
            .find(|entry| entry.to_string() == asked)
        {
            Some(listed) => listed.clone(),
            None => ChainEntry {
                provider: None,
                model: asked.to_owned(),
            },
        }
    }

    /// Whether the request's own provider serves `entry`. That is in doubt only for a client that calls a provider's
    /// host by name, through the proxy: it may call several providers, while an entry with no `provider:` was meant for
    /// one.
    fn served(&self, kind: &RequestKind, entry: &ChainEntry) -> Served {
        let is_other_model = kind
            .asked
            .as_ref()
            .is_some_and(|asked| *asked != entry.model);
        let Some(host) = self.upstream(&kind.variable) else {
            return Served::Here;
        };
        let is_in_doubt = host.is_host && entry.provider.is_none() && is_other_model;
        if !is_in_doubt {
            return Served::Here;
        }
        if host.own_name.is_none() {
            let by_name = served::by_name(&entry.model, host.provider);
            if by_name != Served::Unknown {
                return by_name;
            }
        }
        // A rival is another provider that the script seems to call, and that the entry could be meant for. If the
        // chain names a provider, that explains why its key is set, so the key is no sign that the script calls it.
        let is_rival = |other: &OtherProvider| {
            let has_other_key = other
                .key
                .as_ref()
                .is_some_and(|key| short_hash(key) != kind.account);
            let may_have_it = other
                .provider
                .is_none_or(|provider| served::may_be_at(&entry.model, provider));
            has_other_key
                && may_have_it
                && !host.is_called(&other.name)
                && !self.is_chained(&other.name)
        };
        if self.others.iter().any(is_rival) {
            Served::Unknown
        } else {
            Served::Here
        }
    }

    /// Adds the models that the entry `auto` stands for, from the provider's list.
    fn add_picks(&self, route: &mut Route, kind: &RequestKind, auto: &ChainEntry) {
        let place = match self.target(kind, auto) {
            Ok(target) => target.candidate.key,
            Err(flaw) => return route.skipped.push((auto.to_string(), flaw.to_string())),
        };
        // A server that relays to other providers may list a model that is itself called `auto`. A user who writes that
        // word then means this model.
        let lists_auto = |listing: &Listing| listing.models.iter().any(|model| model.name == AUTO);
        let is_written = self.chain.written().any(|entry| entry == auto);
        if is_written && self.lists.look_in(&place, lists_auto) == Some(true) {
            return self.add_entry(route, kind, auto);
        }
        let before: Vec<&ModelKey> = route
            .targets
            .iter()
            .map(|target| &target.candidate.key)
            .collect();
        let models = match self.lists.picks(&place, &before) {
            Ok(models) => models,
            Err(reason) => return route.unpicked.push((auto.to_string(), reason)),
        };
        for model in models {
            let entry = ChainEntry {
                model,
                ..auto.clone()
            };
            if let Ok(target) = self.exact_target(kind, &entry) {
                route.add(Target {
                    entry: auto.to_string(),
                    ..target
                });
            }
        }
    }

    /// Adds the entry as a target, or else notes why it is skipped.
    fn add_entry(&self, route: &mut Route, kind: &RequestKind, entry: &ChainEntry) {
        match self.target(kind, entry) {
            Ok(target) => route.add(target),
            Err(flaw) => route.skipped.push((entry.to_string(), flaw.to_string())),
        }
    }

    /// The provider that `entry` sends a request to, or `None` if the request stays with `upstream` and its own key.
    fn other_provider(
        &self,
        upstream: &Upstream,
        entry: &ChainEntry,
    ) -> Result<Option<&OtherProvider>, Flaw> {
        let Some(name) = &entry.provider else {
            return Ok(None);
        };
        // If the user gave one of their own servers a built-in provider's name, the entry means the user's server.
        let is_outranked = upstream.own_name.is_none() && self.is_own(name);
        if upstream.is_called(name) && !is_outranked {
            return Ok(None);
        }
        let other = self
            .others
            .iter()
            .find(|other| other.name == *name)
            .ok_or(Flaw::NoAddress)?;
        // A built-in provider needs a key, while the user's own server may not.
        let lacks_key = other.provider.is_some() && other.key.is_none();
        if lacks_key && let Some(provider) = Provider::named(name) {
            let variable = provider.profile().key_variables[0];
            return Err(Flaw::NoKey(variable.to_owned()));
        }
        Ok(Some(other))
    }

    /// Where `entry` sends a request of this kind, or the reason why it cannot take one.
    fn target(&self, kind: &RequestKind, entry: &ChainEntry) -> Result<Target, Flaw> {
        // A name that only the command uses is one that its provider knows, whatever it looks like.
        if !self.chain.entries().any(|written| written == entry) {
            return self.exact_target(kind, entry);
        }
        Ok(Target {
            entry: entry.to_string(),
            ..self.exact_target(kind, &self.meaning_of(kind, entry))?
        })
    }

    /// Like `target`, but any slash in the entry is part of the model's name.
    fn exact_target(&self, kind: &RequestKind, entry: &ChainEntry) -> Result<Target, Flaw> {
        let upstream = self.upstream(&kind.variable).ok_or(Flaw::NoAddress)?;
        if self.served(kind, entry) == Served::Elsewhere {
            let title = upstream.provider.profile().title;
            return Err(Flaw::NotServedBy(title.to_owned()));
        }
        let other = self.other_provider(upstream, entry)?;
        let provider = match other {
            Some(other) => other.provider,
            None if upstream.own_name.is_some() => None,
            None => Some(upstream.provider),
        };
        let own_name = entry.provider.as_deref().or(upstream.own_name.as_deref());
        let name = provider
            .map(|provider| provider.profile().name)
            .or(own_name)
            .unwrap_or_default();
        // Gemini's own API takes a model's name without the prefixes that its list and LiteLLM add.
        let speaks_gemini =
            provider.is_some_and(|provider| provider.profile().native_dialect == Dialect::Gemini);
        let model = if speaks_gemini && !kind.portable {
            names::bare(&entry.model)
        } else {
            &entry.model
        };
        let account = match other {
            Some(other) => self.account(other.key.as_deref()),
            None => kind.account.clone(),
        };
        Ok(Target {
            label: if other.is_some() {
                entry.to_string()
            } else {
                model.to_owned()
            },
            entry: entry.to_string(),
            candidate: Candidate {
                key: ModelKey {
                    provider: name.to_owned(),
                    account,
                    model: model.to_owned(),
                },
                reset: provider.map_or(Reset::Continuous, |provider| provider.profile().reset),
            },
            provider,
            other: other.cloned(),
        })
    }
}

/// A provider's address: the first that its variables give, or else its default.
fn home<'a>(default: &'a Upstream, given: &'a [Upstream]) -> &'a Upstream {
    let variables = default.owner.profile().base_variables;
    given
        .iter()
        .find(|upstream| variables.contains(&upstream.name.as_str()))
        .unwrap_or(default)
}
