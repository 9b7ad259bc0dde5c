//! What `watch` remembers where no issue can.

use std::{io::Write, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use guard_io::files;

use super::incidents::IncidentStates;

const FILE: &str = "watch.json";

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    repositories: IncidentStates,
}

/// A missing or damaged file costs a repeated message at most.
pub fn load(folder: &Path) -> IncidentStates {
    let state = std::fs::read(folder.join(FILE))
        .ok()
        .and_then(|bytes| serde_json::from_slice::<State>(&bytes).ok());
    state.map(|state| state.repositories).unwrap_or_default()
}

pub fn save(folder: &Path, repositories: IncidentStates) -> Result<()> {
    let state = serde_json::to_vec(&State {
        version: 1,
        repositories,
    })?;
    files::replace(&folder.join(FILE), |file| file.write_all(&state))
        .with_context(|| format!("could not keep the state in {}", folder.display()))
}
