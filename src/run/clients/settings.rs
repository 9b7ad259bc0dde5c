//! What the guard tells its own code inside a step: the scripts that Python and Node load at their start, and the
//! stand-in for curl, which is this binary under curl's name. They need to know which hosts go to the guard's proxy,
//! called the guarded hosts, and what the user's own settings were.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use url::Url;

use guard_base::env::Env;

use super::files;

const FILE: &str = "settings.json";
const SECURE_PROXIES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
const CURLS_AUTHORITIES: [&str; 3] = ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// Every user of the machine can read these, so they hold no login. They hold no boolean or null either, because their
/// JSON is pasted into the Python script as a literal.
#[derive(Serialize, Deserialize)]
pub struct ClientSettings {
    /// The guarded HTTPS hosts, each as `HOST:PORT`. The first label of a host may be `*`.
    pub hosts: Vec<String>,
    /// The guarded hosts that speak plain HTTP.
    pub plain_hosts: Vec<String>,
    /// The certificate of the proxy's certificate authority, as PEM.
    pub authority: String,
    /// The user's own proxies when the step began, through which the guard sends requests on.
    pub proxies: BTreeSet<String>,
    /// The authorities that curl was told to trust when the step began.
    pub curls_authorities: Vec<String>,
    /// The variables that the guard has set, and that our scripts hide from the user's Python and Node code, with their
    /// values. An empty value stands for the proxy's address, which holds a login.
    pub hidden: BTreeMap<String, String>,
    /// Those of the hidden variables, and `PYTHONPATH`, that the user had set too.
    pub set_by_user: Vec<String>,
    /// The entry that is put back into `PYTHONPATH` to load our script, where the step has replaced that variable.
    pub python_entry: String,
    /// The option of `NODE_OPTIONS` that loads our script.
    pub node_option: String,
    /// The folder of the stand-ins for Python and Node. It is empty where the step has none.
    pub launchers: String,
}

impl ClientSettings {
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        files::write(folder.join(FILE), &serde_json::to_string(self)?)?;
        Ok(())
    }

    pub fn load(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()
    }

    /// Whether `url` is on one of the guarded hosts.
    pub fn guards(&self, url: &Url) -> bool {
        let Some(address) = host_and_port(url) else {
            return false;
        };
        match url.scheme() {
            "http" => self.plain_hosts.contains(&address),
            "https" => {
                let domain = address.split_once('.').map_or("", |(_, domain)| domain);
                self.hosts.contains(&address) || self.hosts.contains(&format!("*.{domain}"))
            }
            _ => false,
        }
    }
}

pub fn host_and_port(url: &Url) -> Option<String> {
    Some(format!(
        "{}:{}",
        url.host_str()?,
        url.port_or_known_default()?
    ))
}

/// The proxies that `env` names for HTTPS, without their logins.
pub fn proxies(env: &Env) -> BTreeSet<String> {
    let addresses = SECURE_PROXIES.iter().filter_map(|name| env.get(name));
    addresses
        .map(|address| address.rsplit('@').next().unwrap_or_default().to_owned())
        .collect()
}

/// The values of the variables that tell curl what to trust. One that is not set gives an empty string.
pub fn curls_authorities(env: &Env) -> Vec<String> {
    CURLS_AUTHORITIES
        .map(|name| env.get(name).unwrap_or_default().to_owned())
        .into()
}
