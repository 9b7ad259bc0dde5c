//! Makes the values of `HTTPS_PROXY`, `NO_PROXY` and their like, which send a step's clients to the guard's proxy and
//! keep calls to loopback away from any proxy.
//!
//! The proxy is part of the gateway, the guard's local server for model requests. `Reach` says which clients are meant
//! to use the proxy: none, only Python and Node, all of a command's, or all of the job's.

use hyper_util::client::proxy::matcher::Matcher;

use guard_base::env::Env;
use guard_core::run::reach::Reach;
use guard_wire::hosts::{NamedHost, is_loopback};
use guard_wire::upstream::Upstream;

/// Variables with their new values.
pub type Changes = Vec<(String, String)>;

/// Holds the gateway's URL.
pub const GATEWAY_VARIABLE: &str = "QUOTA_GUARD_GATEWAY";
pub const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];
/// Node obeys the variables for a proxy only if this one is set.
pub const NODE_PROXY_SWITCH: &str = "NODE_USE_ENV_PROXY";
pub const PROXIES: [&str; 6] = [
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
];

/// The variables that name the proxy at `address`.
pub fn proxy_variables(address: &str, reach: Reach, hosts: &[NamedHost], env: &Env) -> Changes {
    let mut names = vec!["HTTPS_PROXY"];
    // Most clients prefer the name in lower case, so setting it would outrank an `HTTPS_PROXY` that the script itself
    // sets. It is set only for the whole job, or where the user's own would outrank ours.
    if reach == Reach::WholeJob || env.get("https_proxy").is_some() {
        names.push("https_proxy");
    }
    // Plain HTTP is left as it was, unless a server in the input `providers` speaks it and no base-URL variable names
    // that server. Such a variable would be pointed at the gateway instead.
    let needs_plain_proxy =
        |host: &NamedHost| !host.is_secure() && env.get(&host.upstream.name).is_none();
    if hosts.iter().any(needs_plain_proxy) {
        names.extend(["HTTP_PROXY", "http_proxy"]);
    }
    names
        .into_iter()
        .map(|name| (name.to_owned(), address.to_owned()))
        .collect()
}

/// Whether the user has set a proxy of their own.
pub fn has_own_proxy(env: &Env) -> bool {
    PROXIES.iter().any(|name| env.get(name).is_some())
}

/// Whether clients that call `upstream`, a provider's address, come through the proxy. Otherwise the base-URL variable
/// that holds the address has to lead to the gateway.
pub fn is_proxied(upstream: &Upstream, reach: Reach, env: &Env) -> bool {
    let Some(origin) = upstream.origin() else {
        return false;
    };
    let exempt = NO_PROXY
        .iter()
        .filter_map(|name| env.get(name))
        .collect::<Vec<_>>()
        .join(",");
    // The matcher is only asked whether a client would use a proxy for this origin, so any address will do.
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

/// `NO_PROXY` in both spellings, with loopback added. Many clients would otherwise use a proxy even for loopback, where
/// the gateway and the step's own servers are.
pub fn around_proxies(env: &Env) -> Changes {
    // With a proxy of the user's own, only the gateway's address is added, so that their proxy gets all that it got
    // before.
    let loopback = if has_own_proxy(env) {
        "127.0.0.1"
    } else {
        "127.0.0.1,localhost,::1"
    };
    let in_either_spelling = NO_PROXY.iter().find_map(|name| env.get(name));
    let extended = |name: &str| match env.get(name).or(in_either_spelling) {
        // `*` exempts every host already.
        Some("*") => "*".to_owned(),
        Some(hosts) => format!("{hosts},{loopback}"),
        None => loopback.to_owned(),
    };
    NO_PROXY
        .map(|name| (name.to_owned(), extended(name)))
        .into()
}
