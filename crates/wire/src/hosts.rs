//! Lists the hosts whose requests the guard's proxy reads.
//!
//! A client can reach the guard in two ways: through a base-URL variable that the guard has changed, or by calling a
//! provider's host by name through `HTTPS_PROXY`. This file serves the second way. An upstream is the server that the
//! guard sends a request on to.

use itertools::Itertools;
use url::{Host, Position, Url};

use guard_base::env::Env;

use crate::catalog::Provider;
use crate::upstream::{SIMULATOR_VARIABLE, Upstream};

/// A host that serves models, and that a client asks the proxy for by name.
#[derive(Clone, Debug)]
pub struct NamedHost {
    pub origin: Url,
    /// Where its requests are sent on to.
    pub upstream: Upstream,
}

/// The built-in hosts, then those of `own`, the servers in the `providers` input, then those of `of_variables`, the
/// addresses in variables such as `OPENAI_BASE_URL`. Of two with the same origin, the first is kept.
pub fn named_hosts(env: &Env, own: &[(String, Url)], of_variables: &[Upstream]) -> Vec<NamedHost> {
    let mut hosts = built_in();
    // In a rehearsal, a simulated provider takes the place of every built-in host.
    if let Some(simulator) = env.get(SIMULATOR_VARIABLE) {
        for host in &mut hosts {
            host.upstream.base = host.upstream.in_simulator(simulator);
        }
    }
    for (name, url) in own {
        // If several of the user's servers share a host, the host alone does not tell which is meant. It then goes by
        // its host name, and not by the name of one of them.
        let is_shared = own
            .iter()
            .filter(|(_, other)| other.origin() == url.origin())
            .count()
            > 1;
        let name = if is_shared {
            url.host_str().unwrap_or(name)
        } else {
            name
        };
        hosts.extend(NamedHost::at(url, Provider::COMPATIBLE, Some(name)));
    }
    for upstream in of_variables {
        let at_root = Upstream {
            is_host: true,
            ..upstream.at_root()
        };
        if let Some(origin) = upstream.origin() {
            hosts.push(NamedHost {
                origin,
                upstream: at_root,
            });
        }
    }
    // Clients bypass a proxy for loopback addresses, so no request for such a host would arrive.
    hosts
        .into_iter()
        .filter(|host| !is_loopback(&host.origin))
        .unique_by(|host| host.origin.clone())
        .collect()
}

/// The hosts in the catalog: the providers' own, then those of their cloud services.
fn built_in() -> Vec<NamedHost> {
    let at = |host: &str, provider, own_name| {
        NamedHost::at(
            &Url::parse(&format!("https://{host}")).ok()?,
            provider,
            own_name,
        )
    };
    let mut hosts = Vec::new();
    for provider in Provider::ALL {
        hosts.extend(provider.hosts().filter_map(|host| at(host, provider, None)));
    }
    // Cloud services that have a name of their own are listed first.
    let clouds = Provider::ALL
        .into_iter()
        .filter_map(|provider| Some((provider, provider.profile().cloud.as_ref()?)))
        .sorted_by_key(|(_, cloud)| cloud.own_name.is_none());
    for (provider, cloud) in clouds {
        for host in cloud.hosts {
            hosts.extend(at(host, provider, cloud.own_name));
        }
        for region in cloud.regions {
            let host = format!("{region}{}", cloud.regional_suffix);
            hosts.extend(at(&host, provider, cloud.own_name));
        }
    }
    hosts
}

impl NamedHost {
    fn at(url: &Url, provider: Provider, own_name: Option<&str>) -> Option<Self> {
        let name = &url[Position::BeforeHost..Position::AfterPort];
        let upstream = Upstream::new(name, provider, &url.origin().ascii_serialization());
        let upstream = Upstream {
            is_host: true,
            own_name: own_name.map(str::to_owned),
            ..upstream
        };
        Some(Self {
            origin: upstream.origin()?,
            upstream,
        })
    }

    /// This host for a request to `origin`, with any wildcard filled in. `None` if `origin` is another host.
    pub fn serving(&self, origin: &Url) -> Option<Self> {
        if self.origin == *origin {
            return Some(self.clone());
        }
        let (_, domain) = origin.as_str().strip_prefix("https://")?.split_once('.')?;
        if self.origin.as_str().strip_prefix("https://*.")? != domain {
            return None;
        }
        let base = self
            .upstream
            .base
            .replace(self.origin.host_str()?, origin.host_str()?);
        Some(Self {
            origin: origin.clone(),
            upstream: Upstream {
                base,
                ..self.upstream.clone()
            },
        })
    }

    pub fn is_secure(&self) -> bool {
        self.origin.scheme() == "https"
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        _ => url.host_str() == Some("localhost"),
    }
}
