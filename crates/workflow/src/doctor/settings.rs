//! The settings of the `doctor` command, which checks workflow files for mistakes.

use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{DateTime, Datelike, Utc};
use chrono_tz::Tz;

use guard_base::env::Env;
use guard_base::input::{Input, InputValues, inputs};
use guard_base::values;
use guard_notify::settings::{TIMEZONE, TOKEN};

use crate::drift::settings::{AUDIT_INPUTS, DRIFT};

inputs! {
    WORKFLOWS: "workflows", "Workflow files, folders or globs to audit; by default all of the repository's";
    AT: "at", "Audit as of this time instead of now";
}

pub fn inputs() -> impl Iterator<Item = &'static Input> {
    INPUTS.iter().chain(AUDIT_INPUTS).chain(&[TOKEN, TIMEZONE])
}

pub struct DoctorSettings {
    /// The files, folders or globs to check. If this is empty, all of the repository's workflows are checked.
    pub workflows: Vec<String>,
    /// The moment as of which the schedules are judged. `None` means now.
    pub at: Option<DateTime<Utc>>,
    /// How late GitHub is taken to start a scheduled run. With `None` it is measured from the run history, or else
    /// assumed.
    pub drift: Option<Duration>,
    pub token: Option<String>,
    pub timezone: Option<Tz>,
}

impl DoctorSettings {
    pub fn read(given: &InputValues, env: &Env) -> Self {
        Self {
            workflows: given
                .text(WORKFLOWS)
                .into_iter()
                .flat_map(values::list)
                .map(|name| env.path(&name).to_string_lossy().into_owned())
                .collect(),
            at: given.optional(AT, moment),
            drift: given.optional(DRIFT, values::duration),
            token: given
                .text(TOKEN)
                .or(env.get("GITHUB_TOKEN"))
                .map(str::to_owned),
            timezone: given.optional(TIMEZONE, values::zone),
        }
    }
}

fn moment(text: &str) -> Result<DateTime<Utc>> {
    let at = values::time(text)?;
    ensure!(
        (1970..=9000).contains(&at.year()),
        "`{text}` is out of range; write the year in four digits"
    );
    Ok(at)
}
