//! The hosts that a client can name itself and be guarded.

use itertools::Itertools;
use url::{Host, Position, Url};

use guard_base::env::Env;

use crate::catalog::Provider;
use crate::upstream::{SIMULATOR_VARIABLE, Upstream};

/// Each customer has a host of their own, and `*` stands for its first label.
const AZURE_HOSTS: [&str; 3] = [
    "*.openai.azure.com",
    "*.cognitiveservices.azure.com",
    "*.services.ai.azure.com",
];
const VERTEX_HOSTS: [&str; 3] = [
    "aiplatform.googleapis.com",
    "aiplatform.us.rep.googleapis.com",
    "aiplatform.eu.rep.googleapis.com",
];
/// Each has the host `REGION-aiplatform.googleapis.com`. No wildcard covers these without covering all of Google's APIs.
const VERTEX_REGIONS: [&str; 30] = [
    "asia-east1",
    "asia-east2",
    "asia-northeast1",
    "asia-northeast3",
    "asia-south1",
    "asia-southeast1",
    "australia-southeast1",
    "europe-central2",
    "europe-north1",
    "europe-southwest1",
    "europe-west1",
    "europe-west2",
    "europe-west3",
    "europe-west4",
    "europe-west6",
    "europe-west8",
    "europe-west9",
    "me-central1",
    "me-central2",
    "me-west1",
    "northamerica-northeast1",
    "southamerica-east1",
    "us-central1",
    "us-east1",
    "us-east4",
    "us-east5",
    "us-south1",
    "us-west1",
    "us-west3",
    "us-west4",
];

/// A host that serves models. A client asks for it by name, so nothing about the address is guessed.
#[derive(Clone, Debug)]
pub struct NamedHost {
    pub origin: Url,
    pub upstream: Upstream,
}

/// The built-in hosts, then those of the user's `own` servers, then those that the step's variables give.
pub fn named_hosts(env: &Env, own: &[(String, Url)], of_variables: &[Upstream]) -> Vec<NamedHost> {
    let mut hosts = built_in();
    if let Some(simulator) = env.get(SIMULATOR_VARIABLE) {
        hosts
            .iter_mut()
            .for_each(|host| host.upstream.base = host.upstream.in_simulator(simulator));
    }
    for (name, url) in own {
        // Entries that share a host differ in their paths, so a request to the host belongs to none of them.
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
        hosts.extend(upstream.origin().map(|origin| NamedHost {
            origin,
            upstream: at_root,
        }));
    }
    // No client is sent through a proxy for loopback.
    hosts
        .into_iter()
        .filter(|host| !is_loopback(&host.origin))
        .unique_by(|host| host.origin.clone())
        .collect()
}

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
    hosts.extend(
        AZURE_HOSTS
            .iter()
            .filter_map(|host| at(host, Provider::COMPATIBLE, Some("azure"))),
    );
    let regional = VERTEX_REGIONS.map(|region| format!("{region}-aiplatform.googleapis.com"));
    let vertex = VERTEX_HOSTS
        .into_iter()
        .chain(regional.iter().map(String::as_str));
    hosts.extend(vertex.filter_map(|host| at(host, Provider::Gemini, None)));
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

    /// This host, if `origin` is the same or fits its wildcard.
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
