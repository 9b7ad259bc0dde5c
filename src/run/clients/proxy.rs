//! The variables that send clients to the proxy, and around it.

use hyper_util::client::proxy::matcher::Matcher;

use guard_base::env::Env;
use guard_core::run::reach::Reach;
use guard_wire::hosts::{NamedHost, is_loopback};
use guard_wire::upstream::Upstream;

/// Variables with their new values.
pub type Changes = Vec<(String, String)>;

pub const GATEWAY_VARIABLE: &str = "QUOTA_GUARD_GATEWAY";
pub const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];
pub const NODE_PROXY_SWITCH: &str = "NODE_USE_ENV_PROXY";
pub const PROXIES: [&str; 6] = [
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
];

pub fn proxy_variables(address: &str, reach: Reach, hosts: &[NamedHost], env: &Env) -> Changes {
    let mut names = vec!["HTTPS_PROXY"];
    // Most clients prefer the name in lower case, so ours would outrank a proxy that the script itself sets.
    if reach == Reach::WholeJob || env.get("https_proxy").is_some() {
        names.push("https_proxy");
    }
    // Plain HTTP is left as it was, unless a server in `providers` needs it.
    if hosts
        .iter()
        .any(|host| !host.is_secure() && env.get(&host.upstream.name).is_none())
    {
        names.extend(["HTTP_PROXY", "http_proxy"]);
    }
    names
        .into_iter()
        .map(|name| (name.to_owned(), address.to_owned()))
        .collect()
}

pub fn has_own_proxy(env: &Env) -> bool {
    PROXIES.iter().any(|name| env.get(name).is_some())
}

/// Whether the clients of this address come through the proxy. Otherwise its variable has to lead to the gateway.
pub fn is_proxied(upstream: &Upstream, reach: Reach, env: &Env) -> bool {
    let Some(origin) = upstream.origin() else {
        return false;
    };
    let exempt = NO_PROXY
        .iter()
        .filter_map(|name| env.get(name))
        .collect::<Vec<_>>()
        .join(",");
    let proxies = Matcher::builder()
        .https("http://127.0.0.1")
        .no(exempt)
        .build();
    let is_matched = origin
        .as_str()
        .parse()
        .is_ok_and(|origin| proxies.intercept(&origin).is_some());
    reach.is_everyone() && is_matched && !is_loopback(&origin)
}

/// Many clients would use a proxy even for loopback, where the gateway and the step's own servers are.
pub fn around_proxies(env: &Env) -> Changes {
    // What the user's own proxy gets stays their affair, apart from the gateway's address.
    let loopback = if has_own_proxy(env) {
        "127.0.0.1"
    } else {
        "127.0.0.1,localhost,::1"
    };
    let extended = |name: &str| match env
        .get(name)
        .or(NO_PROXY.iter().find_map(|other| env.get(other)))
    {
        Some("*") => "*".to_owned(),
        Some(hosts) => format!("{hosts},{loopback}"),
        None => loopback.to_owned(),
    };
    NO_PROXY
        .map(|name| (name.to_owned(), extended(name)))
        .into()
}
