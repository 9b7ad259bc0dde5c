//! The environment with which `quota-guard rehearse` starts the guard. It is the user's, but with dummy keys, with
//! every model's address pointed at the simulated provider, and without anything else that leads to a real service.

use guard_base::env::Env;
use guard_wire::catalog::Provider;
use guard_wire::keys::{
    AI_SDK_KEY_VARIABLE, GENERAL_KEY_VARIABLE, OTHER_KEY_VARIABLES, is_other_access_variable,
};
use guard_wire::upstream::SIMULATOR_VARIABLE;
use guard_wire::variables;

const DUMMY_KEY: &str = "rehearsal-dummy-key";
const WITHHELD_PREFIXES: [&str; 5] = ["GITHUB_", "GH_", "ACTIONS_", "RUNNER_", "QUOTA_GUARD_"];
/// A shorter value, such as `1` or `none`, is a placeholder. It is not searched for in other variables, which may
/// contain it by chance.
const SHORTEST_KEY: usize = 12;

/// Changes to the inherited variables, in order. `None` removes one. `simulator` is the simulated provider's URL.
pub fn changes(env: &Env, simulator: &str) -> Vec<(String, Option<String>)> {
    let mut changes = Vec::new();
    for name in provider_key_variables().chain(other_holders_of_keys(env)) {
        changes.push((name.to_owned(), Some(DUMMY_KEY.to_owned())));
    }
    for (name, _) in env.iter() {
        if is_withheld(name) {
            changes.push((name.to_owned(), None));
        }
    }
    // Only the base URLs that the user has set are redirected here. `SIMULATOR_VARIABLE` has the guard redirect the
    // providers' built-in addresses.
    for upstream in variables::upstreams(env, &[]) {
        let address = upstream.in_simulator(simulator);
        changes.push((upstream.name, Some(address)));
    }
    changes.push((SIMULATOR_VARIABLE.to_owned(), Some(simulator.to_owned())));
    // Removing the variables for a proxy is not enough: on macOS and Windows one can come from the system's settings.
    for name in ["NO_PROXY", "no_proxy"] {
        changes.push((name.to_owned(), Some("127.0.0.1,localhost".to_owned())));
    }
    changes
}

/// The usual variables for the built-in providers' keys. Each gets a dummy key, whether it was set or not. `HF_TOKEN`
/// is left out, since a command may also need it to download files.
fn provider_key_variables<'a>() -> impl Iterator<Item = &'a str> {
    Provider::ALL
        .into_iter()
        .flat_map(|provider| provider.profile().key_variables)
        .copied()
        .filter(|name| *name != GENERAL_KEY_VARIABLE)
}

/// The variables that are set and hold a model's key, either by their name or because their value contains one. Keys
/// for other services are left as they are.
fn other_holders_of_keys(env: &Env) -> Vec<&str> {
    let other_key_variables = || OTHER_KEY_VARIABLES.into_iter().chain([AI_SDK_KEY_VARIABLE]);
    let real_keys: Vec<&str> = provider_key_variables()
        .chain(other_key_variables())
        .filter_map(|name| env.get(name))
        .filter(|key| key.len() >= SHORTEST_KEY)
        .collect();
    let mut holders = Vec::new();
    for (name, value) in env.iter() {
        let is_key_variable = other_key_variables().any(|variable| variable == name);
        if is_key_variable || real_keys.iter().any(|key| value.contains(key)) {
            holders.push(name);
        }
    }
    holders
}

/// Whether the variable could lead the rehearsal to GitHub, a proxy or a real account, or change the guard's settings.
fn is_withheld(name: &str) -> bool {
    let name = name.to_uppercase();
    name.ends_with("_PROXY")
        || name == "QUOTA_REMAINING_PCT"
        || is_other_access_variable(&name)
        || WITHHELD_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}
