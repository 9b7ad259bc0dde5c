//! The gateway's own addresses, and which upstream each stands for.

use serde::{Deserialize, Serialize};

use guard_wire::routes::Routes;
use guard_wire::upstream::Upstream;

/// Marks a path that starts from the upstream's root, and not from its base URL.
pub const FROM_ROOT: &str = "/-root-";

/// Marks a path by which a client reports a host that it calls directly.
pub const CALLED: &str = "/-called-/";

/// All that another process needs to listen at the same addresses.
#[derive(Clone, Serialize, Deserialize)]
pub struct Binding {
    pub secret: String,
    pub ports: Vec<(Option<String>, u16)>,
}

pub struct Addresses {
    /// `/SECRET`: other users of the machine can reach the ports, but cannot guess this.
    pub prefix: String,
    /// `http://127.0.0.1:PORT` for each variable: with a port each, a client may drop the base URL's whole path.
    /// Under no variable, the variable's name follows the secret in each path.
    pub origins: Vec<(Option<String>, String)>,
}

impl Addresses {
    pub fn binding(&self) -> Binding {
        let port = |(variable, origin): &(Option<String>, String)| {
            Some((variable.clone(), origin.rsplit(':').next()?.parse().ok()?))
        };
        let secret = self.prefix.trim_start_matches('/').to_owned();
        Binding {
            secret,
            ports: self.origins.iter().filter_map(port).collect(),
        }
    }

    pub fn origin(&self, variable: Option<&str>) -> &str {
        self.origins
            .iter()
            .find(|(it, _)| it.as_deref() == variable)
            .map_or("", |(_, origin)| origin)
    }

    /// What stands for an upstream's root.
    pub fn root(&self, variable: Option<&str>) -> String {
        format!("{}{}", self.origin(variable), self.prefix)
    }

    pub fn called_host<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.prefix)?.strip_prefix(CALLED)
    }

    /// The upstream, the path behind it, and whether the secret came too.
    pub fn locate(
        &self,
        routes: &Routes,
        variable: Option<&str>,
        path: &str,
    ) -> Option<(Upstream, String, bool)> {
        let behind = path.strip_prefix(&self.prefix);
        let Some(variable) = variable else {
            let behind = behind?.strip_prefix('/')?;
            let (variable, path) = behind.split_at(behind.find('/').unwrap_or(behind.len()));
            return Some((routes.upstream(variable)?.clone(), path.to_owned(), true));
        };
        let upstream = Upstream {
            is_redirected: true,
            ..routes.upstream(variable)?.clone()
        };
        let path = behind.unwrap_or(path);
        let (upstream, path) = match (path.strip_prefix(FROM_ROOT), upstream.within(path)) {
            (Some(path), _) if path.starts_with('/') => (upstream.at_root(), path.to_owned()),
            (_, Some(rest)) => (upstream, rest),
            (_, None) => (upstream.at_root(), path.to_owned()),
        };
        Some((upstream, path, behind.is_some()))
    }
}
