//! Reads an entry of the chain that is written as LiteLLM writes models: `provider/model`.
//!
//! Routers and hosts of open models put a vendor before their own models' names, as in `openai/gpt-oss-120b` at Groq.
//! So the same text can mean two things, and a wrong reading would send a prompt to a provider that the user never
//! named. The word before the slash is taken for a provider only where the name can mean nothing else.

use super::{RequestKind, Routes};
use crate::catalog::Provider;
use crate::chain::{ChainEntry, ModelKey};
use crate::lists::check::{Presence, presence};
use crate::lists::read::Listing;
use crate::upstream::Upstream;

/// How the keys start of the providers whose SDKs, and so whose variables, are also used for other servers.
const KEY_STARTS: [(Provider, &[&str]); 2] = [
    (Provider::OpenAi, &["sk-proj-", "sk-svcacct-"]),
    (Provider::Anthropic, &["sk-ant-"]),
];

/// How the server that a request is meant for names its models.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    /// No name has a vendor before it.
    Plain,
    /// Names have the form `vendor/model`.
    ByVendor,
    /// The server may take any name, as a LiteLLM proxy does.
    Any,
}

impl Routes {
    /// What `entry` means for a request of this kind: `provider:model` if it is in LiteLLM's spelling, or else itself.
    pub(super) fn meaning_of(&self, kind: &RequestKind, entry: &ChainEntry) -> ChainEntry {
        self.as_litellm_name(kind, entry)
            .unwrap_or_else(|| entry.clone())
    }

    /// Whether the meaning of some entry rests on a server's list of models that has never been asked for.
    pub fn lacks_list_for_spelling(&self, kind: &RequestKind) -> bool {
        let may_name_provider = |entry| self.provider_before_slash(entry).is_some();
        if !self.chain.entries().any(may_name_provider) {
            return false;
        }
        self.upstream(&kind.variable).is_some_and(|upstream| {
            !upstream.is_known_provider() && !self.lists.was_asked(&home_key(upstream, kind))
        })
    }

    /// Whether an entry names this provider, in either spelling.
    pub(super) fn is_chained(&self, name: &str) -> bool {
        self.chain
            .fallbacks
            .iter()
            .chain(&self.chain.lead)
            .any(|entry| {
                entry.provider.as_deref() == Some(name)
                    || self.provider_before_slash(entry) == Some(name)
            })
    }

    fn as_litellm_name(&self, kind: &RequestKind, entry: &ChainEntry) -> Option<ChainEntry> {
        let name = self.provider_before_slash(entry)?;
        let (word, rest) = entry.model.split_once('/')?;
        let profile = Provider::named(name).map(Provider::profile);
        let has_second_slash = rest.contains('/');
        let is_no_vendor = profile.is_some_and(|profile| {
            profile
                .litellm_word
                .is_some_and(|own| own.eq_ignore_ascii_case(word))
        });
        let is_clear = match self.naming(kind, &entry.model)? {
            Naming::Plain => true,
            Naming::ByVendor => is_no_vendor || has_second_slash,
            Naming::Any => false,
        };
        if !is_clear || self.may_misdirect_key(kind, name) {
            return None;
        }
        // A few models have their provider's name as their vendor, and keep it.
        let keeps_word = !has_second_slash
            && profile.is_some_and(|profile| {
                let mut starts = profile.self_named_models.iter();
                starts.any(|start| entry.model.starts_with(start))
            });
        let model = if keeps_word { &entry.model } else { rest };
        Some(ChainEntry {
            provider: Some(name.to_owned()),
            model: model.to_owned(),
        })
    }

    /// Whether a request that is sent on to the provider `name` could carry another server's key. A script often keeps a
    /// router's key in `OPENAI_API_KEY` and the router's address in its code, and `openai/x` is then the router's model.
    fn may_misdirect_key(&self, kind: &RequestKind, name: &str) -> bool {
        let Some((provider, starts)) = KEY_STARTS
            .iter()
            .find(|(provider, _)| provider.profile().name == name)
        else {
            return false;
        };
        let stays_at_home = self
            .upstream(&kind.variable)
            .is_some_and(|home| home.is_called(name));
        let variables = provider.profile().base_variables;
        let has_given_address = self
            .upstreams
            .iter()
            .any(|upstream| variables.contains(&upstream.name.as_str()));
        if stays_at_home || has_given_address || self.is_own(name) {
            return false;
        }
        let other = self.others.iter().find(|other| other.name == name);
        let key = other.and_then(|other| other.key.as_deref());
        key.is_some_and(|key| !starts.iter().any(|start| key.starts_with(start)))
    }

    /// The provider, or the user's own server, that the word before the entry's first slash could stand for.
    fn provider_before_slash(&self, entry: &ChainEntry) -> Option<&str> {
        let (word, rest) = entry.model.split_once('/')?;
        if entry.provider.is_some() || rest.is_empty() {
            return None;
        }
        let name = Provider::called(word).map_or(word, |provider| provider.profile().name);
        let mut names = self.others.iter().map(|other| other.name.as_str());
        names.find(|known| known.eq_ignore_ascii_case(name))
    }

    /// The naming by which to read `model`, for a request of this kind.
    fn naming(&self, kind: &RequestKind, model: &str) -> Option<Naming> {
        let upstream = self.upstream(&kind.variable)?;
        let naming = if !upstream.is_known_provider() {
            let by_list = |listing: &Listing| naming_by_list(listing, model, kind);
            self.lists
                .look_in(&home_key(upstream, kind), by_list)
                .unwrap_or(Naming::Any)
        } else if upstream.provider.profile().names_vendors || upstream.is_cloud_service() {
            Naming::ByVendor
        } else {
            Naming::Plain
        };
        if naming == Naming::Plain && self.may_call_router(upstream) {
            return Some(Naming::ByVendor);
        }
        Some(naming)
    }

    /// Whether the step's variables show that the command may also call a server that names vendors, beside `home`. An
    /// entry could then be meant for that one.
    fn may_call_router(&self, home: &Upstream) -> bool {
        let has_routers_key = self.others.iter().any(|other| {
            let names_vendors = Provider::named(&other.name)
                .is_some_and(|provider| provider.profile().names_vendors);
            names_vendors && other.key.is_some() && !self.is_chained(&other.name)
        });
        let has_routers_address = self.upstreams.iter().any(|upstream| {
            let is_router =
                upstream.provider != upstream.owner && upstream.provider.profile().names_vendors;
            is_router && upstream.name != home.name
        });
        has_routers_key || has_routers_address
    }
}

/// What the list of a server of no known kind shows. It settles nothing unless it clearly lacks `model`.
fn naming_by_list(listing: &Listing, model: &str, kind: &RequestKind) -> Naming {
    let asked = Vec::from_iter(kind.asked.as_deref());
    let is_absent = matches!(presence(listing, None, model, &asked), Presence::Absent(_));
    if !is_absent {
        Naming::Any
    } else if listing
        .models
        .iter()
        .any(|listed| listed.name.contains('/'))
    {
        Naming::ByVendor
    } else {
        Naming::Plain
    }
}

/// The key of a model at the request's own server and account, under which that account's list is found.
fn home_key(upstream: &Upstream, kind: &RequestKind) -> ModelKey {
    let provider = upstream.own_name.as_deref();
    ModelKey {
        provider: provider
            .unwrap_or(upstream.provider.profile().name)
            .to_owned(),
        account: kind.account.clone(),
        model: String::new(),
    }
}
