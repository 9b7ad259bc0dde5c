//! The guard's environment: the user's own, without anything that leads to a real service.

use guard_base::env::Env;
use guard_wire::catalog::Provider;
use guard_wire::keys::{
    AI_SDK_KEY_VARIABLE, GENERAL_KEY_VARIABLE, OTHER_KEY_VARIABLES, is_other_access_variable,
};
use guard_wire::upstream::SIMULATOR_VARIABLE;
use guard_wire::variables;

const DUMMY_KEY: &str = "rehearsal-dummy-key";
const WITHHELD_PREFIXES: [&str; 5] = ["GITHUB_", "GH_", "ACTIONS_", "RUNNER_", "QUOTA_GUARD_"];
/// A placeholder such as `1` or `none` is no key, and other variables may well hold the same.
const SHORTEST_KEY: usize = 12;

/// Changes to the inherited variables, in order. `None` removes one.
pub fn changes(env: &Env, simulator: &str) -> Vec<(String, Option<String>)> {
    let known_keys = || {
        Provider::ALL
            .into_iter()
            .flat_map(|provider| provider.profile().key_variables)
            .copied()
            .filter(|name| *name != GENERAL_KEY_VARIABLE)
    };
    // Keys of services other than models are the command's own affair.
    let other_keys = || OTHER_KEY_VARIABLES.into_iter().chain([AI_SDK_KEY_VARIABLE]);
    let real_keys: Vec<&str> = known_keys()
        .chain(other_keys())
        .filter_map(|name| env.get(name))
        .collect();
    let holds_key = |name: &str, value: &str| {
        other_keys().any(|other| other == name)
            || real_keys
                .iter()
                .any(|key| key.len() >= SHORTEST_KEY && value.contains(key))
    };
    let copies = env
        .iter()
        .filter(|(name, value)| holds_key(name, value))
        .map(|(name, _)| name);
    let dummies = known_keys()
        .chain(copies)
        .map(|name| (name, Some(DUMMY_KEY.to_owned())));
    let removed = env
        .iter()
        .filter(|(name, _)| is_withheld(name))
        .map(|(name, _)| (name, None));
    // As in a workflow, no address is set that the user did not set.
    let addresses = variables::upstreams(env, &[]);
    let bases = addresses.iter().map(|upstream| {
        (
            upstream.name.as_str(),
            Some(upstream.in_simulator(simulator)),
        )
    });
    // On macOS and Windows a proxy can also come from the system's settings.
    let direct =
        ["NO_PROXY", "no_proxy"].map(|name| (name, Some("127.0.0.1,localhost".to_owned())));
    let hosts = [(SIMULATOR_VARIABLE, Some(simulator.to_owned()))];
    dummies
        .chain(removed)
        .chain(bases)
        .chain(hosts)
        .chain(direct)
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn is_withheld(name: &str) -> bool {
    let name = name.to_uppercase();
    name.ends_with("_PROXY")
        || name == "QUOTA_REMAINING_PCT"
        || is_other_access_variable(&name)
        || WITHHELD_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}
