//! The chain of models that a request can use, and the upstreams that requests can be for.

use serde::{Deserialize, Serialize};
use url::Url;

use guard_base::env::Env;
use guard_base::text::short_hash;

use crate::belonging::Belonging;
use crate::catalog::Provider;
use crate::chain::{Candidate, Chain, ChainEntry, ModelKey};
use crate::hosts::{NamedHost, named_hosts};
use crate::lists::KnownLists;
use crate::reset::Reset;
use crate::upstream::{Upstream, join, key_of};
use crate::{belonging, variables};

/// A kind of request that the job sends, remembered so that the next run knows its chain before it starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestKind {
    /// The name of its upstream: a variable or a host.
    pub variable: String,
    pub account: String,
    pub asked: Option<String>,
    /// A chat-completions request, which other providers take as it is.
    pub portable: bool,
}

/// A provider that requests can cross to, with its own key.
#[derive(Clone)]
pub struct OtherProvider {
    name: String,
    provider: Option<Provider>,
    pub url: String,
    pub key: Option<String>,
}

#[derive(Clone)]
pub struct Target {
    /// The model as people read it.
    pub label: String,
    /// As the user listed it.
    pub entry: String,
    pub candidate: Candidate,
    pub provider: Option<Provider>,
    /// `None` where the request stays with its own provider and key.
    pub other: Option<OtherProvider>,
}

type Objection<'a> = &'a dyn Fn(&Target) -> Option<String>;

#[derive(Default)]
pub struct Route {
    pub targets: Vec<Target>,
    /// Entries that cannot take this request, and why.
    pub skipped: Vec<(String, String)>,
}

impl Route {
    fn sift(&mut self, objection: Objection) {
        let skipped = &mut self.skipped;
        self.targets.retain(|it| {
            objection(it)
                .map(|reason| skipped.push((it.label.clone(), reason)))
                .is_none()
        });
    }
}

#[derive(Clone)]
pub struct Routes {
    /// Those that the step's variables give.
    pub upstreams: Vec<Upstream>,
    /// Each provider at its usual address, for the digest and for kinds of request that name an unset variable.
    defaults: Vec<Upstream>,
    pub hosts: Vec<NamedHost>,
    pub lists: KnownLists,
    others: Vec<OtherProvider>,
    chain: Chain,
    project: Option<String>,
}

impl Routes {
    /// `named` holds the user's own providers: each a name and a base URL.
    pub fn new(env: &Env, chain: Chain, named: &[(String, Url)], project: Option<String>) -> Self {
        let upstreams = variables::upstreams(env, named);
        let defaults: Vec<Upstream> = Provider::ALL
            .map(|provider| Upstream::by_default(provider, env))
            .into();
        let own = named.iter().map(|(name, base)| OtherProvider {
            name: name.clone(),
            provider: None,
            url: format!(
                "{}/chat/completions",
                base.as_str()
                    .trim_end_matches('/')
                    .trim_end_matches("/chat/completions")
            ),
            key: env
                .get(&format!(
                    "{}_API_KEY",
                    name.to_uppercase().replace('-', "_")
                ))
                .map(str::to_owned),
        });
        let known = defaults.iter().map(|default| {
            let profile = default.owner.profile();
            let upstream = home(default, &upstreams);
            OtherProvider {
                name: profile.name.to_owned(),
                provider: Some(upstream.provider),
                url: join(&upstream.base, profile.chat_path),
                key: key_of(default.owner, env).map(str::to_owned),
            }
        });
        let others = own.chain(known).collect();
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

    /// The user's own entry outranks a built-in name.
    fn is_own(&self, name: &str) -> bool {
        self.others
            .iter()
            .any(|other| other.name == name && other.provider.is_none())
    }

    pub fn upstream(&self, name: &str) -> Option<&Upstream> {
        let hosts = self.hosts.iter().map(|host| &host.upstream);
        let named = self
            .upstreams
            .iter()
            .chain(hosts)
            .find(|upstream| upstream.name == name);
        named.or_else(|| {
            let default = self
                .defaults
                .iter()
                .find(|it| it.owner.profile().base_variables.contains(&name))?;
            Some(home(default, &self.upstreams))
        })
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

    pub fn account(&self, key: Option<&str>) -> String {
        short_hash(self.project.as_deref().or(key).unwrap_or_default())
    }

    /// Changes when any provider's key does, and with it what earlier runs learned.
    pub fn keys_digest(&self) -> String {
        // A provider that joins the catalog must not change the digests that are stored.
        let counts = |it: &&OtherProvider| {
            it.provider.is_none()
                || Provider::named(&it.name).is_some_and(|it| it.profile().is_major)
                || it.key.is_some()
        };
        short_hash(
            &self
                .others
                .iter()
                .filter(counts)
                .map(|other| self.account(other.key.as_deref()))
                .collect::<String>(),
        )
    }

    /// The likeliest request of a job that has not run yet: to the first provider whose key is set.
    pub fn guess_kind(&self, env: &Env) -> Option<RequestKind> {
        let keyed = self
            .defaults
            .iter()
            .find(|default| key_of(default.owner, env).is_some());
        let upstream = keyed.map(|default| home(default, &self.upstreams));
        let upstream = upstream
            .or(self.upstreams.first())
            .or(self.defaults.first())?;
        let key = key_of(upstream.owner, env);
        Some(RequestKind {
            variable: upstream.name.clone(),
            account: self.account(key),
            asked: None,
            portable: true,
        })
    }

    pub fn home_reset(&self, env: &Env) -> Reset {
        let upstream = self
            .guess_kind(env)
            .and_then(|kind| self.upstream(&kind.variable));
        upstream
            .map(|upstream| upstream.provider.profile().reset)
            .unwrap_or_default()
    }

    /// Only the model asked for.
    pub fn pinned_route(&self, kind: &RequestKind) -> Route {
        let asked = ChainEntry {
            provider: None,
            model: kind.asked.clone().unwrap_or_default(),
        };
        Route {
            targets: self.target(kind, &asked).into_iter().collect(),
            skipped: Vec::new(),
        }
    }

    pub fn route(&self, kind: &RequestKind) -> Route {
        self.route_without(kind, &|_| None)
    }

    /// Skips each entry against which `objection` has a reason.
    pub fn route_without(&self, kind: &RequestKind, objection: Objection) -> Route {
        let mut route = Route::default();
        // A guess must not replace a model that works, so such a lead only follows it.
        let is_guess = |lead: &&ChainEntry| self.belonging(kind, lead) == Belonging::Unknown;
        if let Some(lead) = self.chain.lead.as_ref().filter(|lead| !is_guess(lead)) {
            self.extend(&mut route, kind, lead);
            route.sift(objection);
        }
        if let Some(asked) = kind.asked.as_ref().filter(|_| route.targets.is_empty()) {
            // A command may ask for QUOTA_GUARD_MODEL, which can name a provider.
            let listed = self
                .chain
                .entries()
                .find(|entry| entry.to_string() == *asked)
                .cloned();
            self.extend(
                &mut route,
                kind,
                &listed.unwrap_or(ChainEntry {
                    provider: None,
                    model: asked.clone(),
                }),
            );
        }
        for entry in self
            .chain
            .lead
            .iter()
            .filter(is_guess)
            .chain(&self.chain.fallbacks)
        {
            if entry.is_auto() {
                self.pick(&mut route, kind, entry)
            } else {
                self.extend(&mut route, kind, entry)
            }
        }
        route.sift(objection);
        route
    }

    /// A client that names a host may call it beside the provider that the chain was written for.
    fn belonging(&self, kind: &RequestKind, entry: &ChainEntry) -> Belonging {
        let is_open = entry.provider.is_none()
            && kind
                .asked
                .as_ref()
                .is_some_and(|asked| *asked != entry.model);
        let host = self
            .upstream(&kind.variable)
            .filter(|it| is_open && it.is_host);
        let Some(host) = host else {
            return Belonging::Here;
        };
        if host.own_name.is_none() {
            let known = belonging::of(&entry.model, host.provider);
            if known != Belonging::Unknown {
                return known;
            }
        }
        // A provider that the chain names has its key for that, and not because the script calls it.
        let is_chained = |name: &String| {
            self.chain
                .entries()
                .any(|entry| entry.provider.as_ref() == Some(name))
        };
        let is_rival = |other: &OtherProvider| {
            let has_other_key = other
                .key
                .as_ref()
                .is_some_and(|key| short_hash(key) != kind.account);
            let may_have_it = other
                .provider
                .is_none_or(|provider| belonging::may_be_at(&entry.model, provider));
            has_other_key && may_have_it && !host.is_called(&other.name) && !is_chained(&other.name)
        };
        if self.others.iter().any(is_rival) {
            Belonging::Unknown
        } else {
            Belonging::Here
        }
    }

    fn pick(&self, route: &mut Route, kind: &RequestKind, auto: &ChainEntry) {
        let before: Vec<&ModelKey> = route
            .targets
            .iter()
            .map(|target| &target.candidate.key)
            .collect();
        match self
            .target(kind, auto)
            .and_then(|place| self.lists.picks(&place.candidate.key, &before))
        {
            Ok(models) => {
                let named = route.targets.len();
                models.into_iter().for_each(|model| {
                    self.extend(
                        route,
                        kind,
                        &ChainEntry {
                            model,
                            ..auto.clone()
                        },
                    )
                });
                route.targets[named..]
                    .iter_mut()
                    .for_each(|target| target.entry = auto.to_string());
            }
            Err(reason) => route.skipped.push((auto.to_string(), reason)),
        }
    }

    fn extend(&self, route: &mut Route, kind: &RequestKind, entry: &ChainEntry) {
        match self.target(kind, entry) {
            Ok(target)
                if route
                    .targets
                    .iter()
                    .any(|known| known.candidate.key == target.candidate.key) => {}
            Ok(target) => route.targets.push(target),
            Err(reason) => route.skipped.push((entry.to_string(), reason)),
        }
    }

    pub fn target(&self, kind: &RequestKind, entry: &ChainEntry) -> Result<Target, String> {
        let upstream = self
            .upstream(&kind.variable)
            .ok_or("its provider is not behind the gateway")?;
        if self.belonging(kind, entry) == Belonging::Elsewhere {
            return Err(format!(
                "it is no model of {}; write it as provider:model",
                upstream.provider.profile().title
            ));
        }
        let is_away = |name: &&String| {
            !upstream.is_called(name) || upstream.own_name.is_none() && self.is_own(name)
        };
        let other = match entry.provider.as_ref().filter(is_away) {
            None => None,
            Some(name) => Some(
                self.others
                    .iter()
                    .find(|other| other.name == *name)
                    .ok_or("unknown provider")?,
            ),
        };
        if let Some(OtherProvider {
            name,
            key: None,
            provider: Some(_),
            ..
        }) = other
            && let Some(provider) = Provider::named(name)
        {
            return Err(format!(
                "{} is not set",
                provider.profile().key_variables[0]
            ));
        }
        let provider = other.map_or(
            upstream.own_name.is_none().then_some(upstream.provider),
            |other| other.provider,
        );
        let own_name = entry.provider.as_deref().or(upstream.own_name.as_deref());
        let name = provider
            .map(|provider| provider.profile().name)
            .or(own_name)
            .unwrap_or_default();
        let model = match provider {
            // `gemini/` is how LiteLLM's users know the name.
            Some(Provider::Gemini) if !kind.portable => entry
                .model
                .trim_start_matches("gemini/")
                .trim_start_matches("models/"),
            _ => &entry.model,
        };
        let account = other.map_or_else(
            || kind.account.clone(),
            |other| self.account(other.key.as_deref()),
        );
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
