//! The addresses of the gateway, the local server through which a command's model requests go, and which upstream each
//! address stands for.
//!
//! An upstream is a provider's address, known by the name of the base-URL variable that gives it, such as
//! `OPENAI_BASE_URL`. The gateway has one port for each upstream, so that a client which drops the path of its base URL
//! still reaches the right one. It also has one general port, which is filed under the variable `None`.

use serde::{Deserialize, Serialize};

use guard_wire::routes::Routes;
use guard_wire::upstream::Upstream;

/// Marks a path that starts from the upstream's root, and not from its base URL. With the base URL `https://host/v1`,
/// `/-root-/files` stands for `https://host/files`.
pub(crate) const FROM_ROOT: &str = "/-root-";

/// The hooks that the guard puts into curl, Python and Node request `/SECRET/-called-/HOST` to report a host that they
/// call without the gateway.
pub const CALLED: &str = "/-called-/";

/// All that another process needs to listen at the same addresses.
#[derive(Clone, Serialize, Deserialize)]
pub struct Binding {
    pub secret: String,
    /// The port for each variable, and the general port under `None`.
    pub ports: Vec<(Option<String>, u16)>,
}

/// Where one gateway listens.
pub(crate) struct Addresses {
    /// `/SECRET`: other users of the machine can reach the ports, but cannot guess this.
    pub prefix: String,
    /// `http://127.0.0.1:PORT` for each variable, and for the general port.
    pub origins: Vec<(Option<String>, String)>,
}

/// The place that a request to one of the gateway's ports is meant for.
pub(crate) struct Destination {
    pub upstream: Upstream,
    /// The rest of the path, behind the upstream's base URL.
    pub path: String,
    /// Whether the request's path began with the gateway's secret.
    pub has_secret: bool,
}

impl Addresses {
    pub fn binding(&self) -> Binding {
        let mut ports = Vec::new();
        for (variable, origin) in &self.origins {
            if let Some((_, port)) = origin.rsplit_once(':')
                && let Ok(port) = port.parse()
            {
                ports.push((variable.clone(), port));
            }
        }
        Binding {
            secret: self.secret().to_owned(),
            ports,
        }
    }

    pub fn secret(&self) -> &str {
        self.prefix.trim_start_matches('/')
    }

    pub fn origin(&self, variable: Option<&str>) -> &str {
        self.origins
            .iter()
            .find(|(name, _)| name.as_deref() == variable)
            .map_or("", |(_, origin)| origin)
    }

    /// The origin with the secret behind it, which a client uses in place of the upstream's own origin.
    pub fn root(&self, variable: Option<&str>) -> String {
        format!("{}{}", self.origin(variable), self.prefix)
    }

    /// The host that `path` reports as called directly, if it is such a report.
    pub fn called_host<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)?.strip_prefix(CALLED)
    }

    /// Works out where a request for `path`, made at the port of `variable`, is meant to go. The general port demands
    /// the secret. An upstream's port does not, as its client may have dropped it with the base URL's path.
    pub fn locate(
        &self,
        routes: &Routes,
        variable: Option<&str>,
        path: &str,
    ) -> Option<Destination> {
        let behind_secret = path.strip_prefix(&self.prefix);
        let Some(variable) = variable else {
            return locate_by_name(routes, behind_secret?);
        };
        let upstream = Upstream {
            is_pointed_at_gateway: true,
            ..routes.upstream(variable)?.clone()
        };
        let path = behind_secret.unwrap_or(path);
        // A path that is marked with `FROM_ROOT`, or that lies outside the base URL, starts from the upstream's root.
        let (upstream, path) = match (path.strip_prefix(FROM_ROOT), upstream.within(path)) {
            (Some(from_root), _) if from_root.starts_with('/') => {
                (upstream.at_root(), from_root.to_owned())
            }
            (_, Some(behind_base)) => (upstream, behind_base),
            (_, None) => (upstream.at_root(), path.to_owned()),
        };
        Some(Destination {
            upstream,
            path,
            has_secret: behind_secret.is_some(),
        })
    }
}

/// At the general port, the path names its upstream, as in `/SECRET/OPENAI_BASE_URL/chat/completions`.
fn locate_by_name(routes: &Routes, behind_secret: &str) -> Option<Destination> {
    let rest = behind_secret.strip_prefix('/')?;
    let name_length = rest.find('/').unwrap_or(rest.len());
    let (variable, path) = rest.split_at(name_length);
    Some(Destination {
        upstream: routes.upstream(variable)?.clone(),
        path: path.to_owned(),
        has_secret: true,
    })
}
