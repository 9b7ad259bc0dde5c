//! Chooses the variables with which the stand-in for curl starts the real one. A stand-in is this binary, put on a
//! step's `PATH` under another program's name.
//!
//! A proxy changes how curl finds a host and how it fails. So curl gets the guard's proxy only when it calls a guarded
//! host, which is one that serves models, and has no network settings of its own. Otherwise it runs with the user's
//! variables. The proxy is part of the gateway, the guard's local server for model requests.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

use url::Url;

use guard_base::env::Env;
use guard_gateway::addresses::CALLED;
use guard_gateway::intercept::USER;
use guard_wire::hosts::is_loopback;

use super::proxy::{GATEWAY_VARIABLE, NO_PROXY};
use super::replaced::Replacements;
use super::settings::ClientSettings;
use super::{files, settings};

/// With these options, curl has its own way to find or to trust the host, which would be lost behind the proxy.
/// `--config` names a file that may hold any of them.
const OWN_WAYS: [&str; 12] = [
    "--resolve",
    "--connect-to",
    "--interface",
    "--dns-servers",
    "--doh-url",
    "--cacert",
    "--capath",
    "--pinnedpubkey",
    "--cert",
    "--cert-status",
    "--config",
    "--preproxy",
];
/// The short forms of `--cert` and `--config`.
const SHORT_OWN_WAYS: [char; 2] = ['E', 'K'];
/// The files of options that curl reads unasked, each with the variable that names its folder.
const OPTION_FILES: [(&str, &str); 4] = [
    ("CURL_HOME", ".curlrc"),
    ("XDG_CONFIG_HOME", "curlrc"),
    ("HOME", ".curlrc"),
    ("HOME", ".config/curlrc"),
];
const REPORT_LIMIT: Duration = Duration::from_secs(1);

/// The changes to `env` with which the real curl is started. `None` removes a variable. `folder` holds the settings and
/// certificates that the guard wrote for this step.
pub fn variables(
    folder: &Path,
    arguments: &[OsString],
    env: &Env,
) -> Vec<(String, Option<String>)> {
    let words: Vec<&str> = arguments.iter().filter_map(|word| word.to_str()).collect();
    let urls: Vec<Url> = words.iter().filter_map(|word| web_address(word)).collect();
    let mut changes = Replacements::around(env).undo(env);
    // A call to loopback, or to an address that is not among the arguments, may be meant for the gateway, which a proxy
    // of the user's cannot reach. So `NO_PROXY` keeps the guard's value, which exempts loopback.
    if urls.is_empty() || urls.iter().any(is_loopback) {
        changes.retain(|(name, _)| !NO_PROXY.contains(&name.as_str()));
    }
    let Some(settings) = ClientSettings::load(folder) else {
        return changes;
    };
    let Some(gateway) = env.get(GATEWAY_VARIABLE).and_then(web_address) else {
        return changes;
    };
    let mut remote = urls.iter().filter(|url| !is_loopback(url));
    let Some(guarded) = remote.clone().find(|url| settings.guards(url)) else {
        if let Some(url) = remote.find(|url| url.scheme() == "https") {
            report_host(&gateway, url);
        }
        return changes;
    };
    if has_own_way(&words, &env.with(changes.iter().cloned()), &settings) {
        return changes;
    }
    // The path of the gateway's URL is a secret, which is also the proxy's password.
    let secret = gateway.path().trim_start_matches('/');
    let proxy = format!("http://{USER}:{secret}@{}", gateway.authority());
    changes.push((format!("{}_proxy", guarded.scheme()), Some(proxy)));
    let bundle = folder.join(files::BUNDLE).to_string_lossy().into_owned();
    changes.push(("CURL_CA_BUNDLE".to_owned(), Some(bundle)));
    changes
}

fn web_address(word: &str) -> Option<Url> {
    if !word.starts_with("http://") && !word.starts_with("https://") {
        return None;
    }
    Url::parse(word).ok()
}

/// Whether this call of curl has its own way to reach or trust the host, which the gateway does not know of. `users`
/// holds the variables that curl would have had without the guard.
fn has_own_way(words: &[&str], users: &Env, settings: &ClientSettings) -> bool {
    let has_option = words.iter().any(|word| is_own_way_option(word));
    let has_option_file = OPTION_FILES.iter().any(|(variable, file)| {
        users
            .get(variable)
            .is_some_and(|folder| Path::new(folder).join(file).exists())
    });
    let has_other_proxy = settings::proxies(users) != settings.proxies;
    let has_other_authorities = settings::curls_authorities(users) != settings.curls_authorities;
    has_option || has_option_file || has_other_proxy || has_other_authorities
}

fn is_own_way_option(word: &str) -> bool {
    if word.starts_with("--") {
        return OWN_WAYS.contains(&word.split('=').next().unwrap_or_default());
    }
    // Short options can be joined, as in `-sSK`, until one of them takes a value, as in `-XDELETE`.
    let Some(letters) = word.strip_prefix('-') else {
        return false;
    };
    // The letters that are skipped here are common options that take no value.
    letters
        .trim_start_matches(['s', 'S', 'f', 'L', 'v', 'i', 'k', 'N', 'g', 'q'])
        .starts_with(SHORT_OWN_WAYS)
}

/// Tells the gateway that curl calls a host that is not guarded. If the run sees no model request, its log lists those
/// hosts, to show where the requests may have gone. It does not matter if this fails.
fn report_host(gateway: &Url, called: &Url) -> Option<()> {
    let mut stream = TcpStream::connect(gateway.authority()).ok()?;
    stream.set_read_timeout(Some(REPORT_LIMIT)).ok()?;
    let request = format!(
        "GET {}{CALLED}{} HTTP/1.0\r\n\r\n",
        gateway.path(),
        called.host_str()?
    );
    stream.write_all(request.as_bytes()).ok()?;
    // The gateway drops a request whose client has left, so this waits for the first byte of the reply.
    stream.read_exact(&mut [0]).ok()
}
