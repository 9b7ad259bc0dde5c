//! Parses a workflow file into what the rest of the program asks of it: its crons, its jobs, their permissions, and
//! their guard steps, which are the steps that use one of quota-guard's two actions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use chrono_tz::Tz;

use guard_base::say;
use guard_base::text::cut;
use guard_base::values;
use guard_wire::catalog::Provider;

use super::order::{Turn, WorkStep, work_steps};
use super::signs::ModelSigns;
use super::steps::GuardForm;
use super::terms::JobTerms;
use super::yaml::{Place, Unreadable, Value};
use super::{steps, yaml};
use crate::github::permission::{Access, Permission, Scope};
use crate::schedule::cron::Cron;
use crate::schedule::slots::{Schedule, Timetable};

pub const FOLDER: &str = ".github/workflows";
/// A file with more crons than this is refused as unreadable.
const CRON_LIMIT: usize = 200;

#[derive(Clone, Debug)]
pub struct Workflow {
    pub name: Option<String>,
    /// The events under `on`.
    pub triggers: Vec<String>,
    pub schedules: Vec<CronEntry>,
    pub jobs: Vec<Job>,
    /// The whole file, as parsed YAML.
    pub root: Value,
    /// The file's text, without a byte-order mark.
    pub source: String,
}

/// An item under `on.schedule`, as written.
#[derive(Clone, Debug)]
pub struct CronEntry {
    pub cron: String,
    pub timezone: Option<String>,
    /// Written as GitHub demands: an item of the list, with `cron` and no unknown key.
    pub well_formed: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: String,
    /// `timeout-minutes`, where it is a number.
    pub timeout: Option<Duration>,
    pub terms: JobTerms,
    /// Its own `permissions` block, or else the workflow's. `None` leaves them to the repository's settings.
    pub permissions: Option<Permissions>,
    /// Its `if`.
    pub condition: Option<String>,
    pub needs: BTreeSet<String>,
    pub guards: Vec<GuardStep>,
    /// The providers whose keys or actions it names.
    pub providers: BTreeSet<Provider>,
    /// It names a model's key, host or action, or it runs something under the guard.
    pub calls_model: bool,
    /// The reusable workflow that it calls, in place of steps.
    pub called: Option<String>,
    /// It pushes to the repository with the workflow's own token.
    pub pushes: bool,
    pub place: Place,
}

/// A step that uses the step action (`quota-guard`) or the job action (`quota-guard/job`).
#[derive(Clone, Debug)]
pub struct GuardStep {
    /// Its `with` as written, with names in lower case and blank values left out.
    pub inputs: BTreeMap<String, String>,
    /// It is the job action, which guards every later step.
    pub whole_job: bool,
    /// Its own `timeout-minutes`, where that is a number.
    pub timeout: Option<Duration>,
    /// When it runs among the job's steps.
    pub turn: Turn,
    pub place: Place,
}

/// A `permissions` block.
#[derive(Clone, Debug, PartialEq)]
pub struct Permissions {
    /// The scopes that the block names.
    pub scopes: BTreeMap<String, Access>,
    /// The access to every other scope, which only `read-all` and `write-all` give.
    others: Access,
    pub place: Place,
}

impl Workflow {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let source = text.trim_start_matches('\u{feff}');
        let root = yaml::parse(source).map_err(|error| Unreadable {
            bare_cron: bare_cron(source, error.line),
            ..error
        })?;
        let on = &root["on"];
        if on.is_null() {
            return Err(Unreadable::whole(say!("workflow-without-on")));
        }
        let schedules = cron_entries(&root);
        if schedules.len() > CRON_LIMIT {
            return Err(Unreadable::whole(say!(
                "workflow-too-many-crons",
                cron_limit = CRON_LIMIT
            )));
        }
        // `on` can be a list of events, one event, or a map from events to their settings.
        let mut triggers: Vec<String> = yaml::items(on).filter_map(yaml::text).collect();
        triggers.extend(yaml::text(on));
        triggers.extend(yaml::entries(on).map(|(event, _)| event));
        // A model's key in the workflow's top-level `env` counts for every job.
        let shared = ModelSigns::of(&root["env"]);
        Ok(Self {
            name: yaml::text(&root["name"]),
            triggers,
            schedules,
            jobs: yaml::entries(&root["jobs"])
                .map(|(id, job)| Job::read(id, job, &root, &shared))
                .collect(),
            root,
            source: source.to_owned(),
        })
    }

    /// The line of a place, counted from 1. Each call parses the file again.
    pub fn line(&self, place: &Place) -> usize {
        place.line(&self.source)
    }

    pub fn has_trigger(&self, event: &str) -> bool {
        self.triggers.iter().any(|trigger| trigger == event)
    }

    /// The schedules that GitHub would accept.
    pub fn timetable(&self) -> Timetable {
        Timetable(
            self.schedules
                .iter()
                .filter_map(|entry| entry.schedule().ok())
                .collect(),
        )
    }

    pub fn guards(&self) -> impl Iterator<Item = (&Job, &GuardStep)> {
        self.jobs
            .iter()
            .flat_map(|job| job.guards.iter().map(move |guard| (job, guard)))
    }

    /// Whether a command, the built-in news digest or a whole job runs under the guard. A guard step in the mode
    /// `watch` or `doctor` only checks on workflows, and does not count.
    pub fn is_guarded(&self) -> bool {
        self.guards().any(|(_, guard)| guard.mode() == "run")
    }

    pub fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }
}

/// The cron on a line that YAML could not read, if it lacks the quotes that a leading `*` or `@` needs.
fn bare_cron(source: &str, line: usize) -> Option<String> {
    let (_, value) = source
        .lines()
        .nth(line.checked_sub(1)?)?
        .split_once("cron:")?;
    let cron = value.split(['#', '}']).next()?.trim();
    if !cron.starts_with(['*', '@']) {
        return None;
    }
    Some(cut(cron, 80))
}

/// Finds the crons. One under a misspelt or misplaced key is kept as ill-formed, so that `doctor` can report it.
fn cron_entries(root: &Value) -> Vec<CronEntry> {
    let holders = [(&root["on"], Place::top("on")), (root, Place::default())];
    let mut found = Vec::new();
    for (holder, parent) in holders {
        for (key, value) in yaml::entries(holder) {
            let looks_like_schedule =
                ["schedule", "schedules", "cron"].contains(&key.to_lowercase().as_str());
            let is_empty = value.is_null() || value.as_sequence().is_some_and(Vec::is_empty);
            if !looks_like_schedule || is_empty {
                continue;
            }
            let place = parent.join(key);
            let is_proper_key = place == Place::top("on").join("schedule");
            if is_proper_key && let Some(items) = value.as_sequence() {
                for (position, item) in items.iter().enumerate() {
                    found.push(CronEntry::read(item, place.join(position)));
                }
            } else {
                let item = value.get(0).unwrap_or(value);
                found.push(CronEntry {
                    well_formed: false,
                    ..CronEntry::read(item, place)
                });
            }
        }
    }
    found
}

impl CronEntry {
    fn read(item: &Value, place: Place) -> Self {
        let known_keys = yaml::entries(item).all(|(key, _)| key == "cron" || key == "timezone");
        Self {
            cron: yaml::text(&item["cron"])
                .or_else(|| yaml::text(item))
                .unwrap_or_default(),
            timezone: yaml::text(&item["timezone"]).filter(|zone| !zone.trim().is_empty()),
            well_formed: known_keys && item.get("cron").is_some(),
            place,
        }
    }

    pub fn zone(&self) -> Result<Tz> {
        self.timezone
            .as_deref()
            .map_or(Ok(Tz::UTC), |name| values::zone(name.trim()))
    }

    pub fn schedule(&self) -> Result<Schedule> {
        anyhow::ensure!(self.well_formed, say!("cron-ill-formed"));
        Ok(Schedule {
            cron: Cron::parse(&self.cron)?,
            zone: self.zone()?,
        })
    }
}

impl Job {
    fn read(id: String, job: &Value, root: &Value, shared: &ModelSigns) -> Self {
        let place = Place::top("jobs").join(&id);
        let guards: Vec<_> = work_steps(job)
            .iter()
            .filter_map(|step| GuardStep::read(step, &place))
            .collect();
        let mut signs = shared.clone();
        signs.gather(job);
        let guards_work = guards.iter().any(|guard| guard.mode() == "run");
        Self {
            id,
            timeout: timeout_of(job),
            permissions: Permissions::read(job, &place)
                .or_else(|| Permissions::read(root, &Place::default())),
            terms: JobTerms::read(job, root),
            condition: yaml::text(&job["if"]),
            needs: yaml::items(&job["needs"])
                .chain([&job["needs"]])
                .filter_map(yaml::text)
                .collect(),
            calls_model: signs.shows_model() || guards_work,
            providers: signs.providers,
            called: steps::action_of(job).map(str::to_owned),
            pushes: steps::pushes_with_workflow_token(job),
            guards,
            place,
        }
    }

    /// The guards that open issues and send messages themselves. A step action in `run` mode that comes after the job
    /// action lets the job action report for it, and is left out.
    pub fn reporting_guards(&self) -> impl Iterator<Item = &GuardStep> {
        self.guards.iter().filter(|guard| {
            let follows_job_action = self
                .guards
                .iter()
                .any(|other| other.whole_job && guard.turn.follows(other.turn));
            guard.whole_job || guard.mode() != "run" || !follows_job_action
        })
    }

    /// The guards that are to be given the extra cron lines, and that wait for a slot. Only the mode `run` does work that
    /// can be skipped. In a job with the job action, that action decides for any step action too, so it alone gets them.
    pub fn line_holders(&self) -> impl Iterator<Item = &GuardStep> {
        let has_job_action = self.guards.iter().any(|guard| guard.whole_job);
        self.guards
            .iter()
            .filter(move |guard| guard.mode() == "run" && guard.whole_job == has_job_action)
    }

    /// Whether the job runs when `cron` fires. That is false if its `if` names only other crons with
    /// `github.event.schedule ==`, or rules this one out with `!=`. The `if` is searched as text, and not evaluated.
    pub fn runs_for(&self, cron: &str) -> bool {
        let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
        let condition = without_spaces(self.condition.as_deref().unwrap_or_default());
        let cron = without_spaces(cron);
        let picks_this = condition.contains(&format!("github.event.schedule=='{cron}'"));
        let rules_out_this = condition.contains(&format!("github.event.schedule!='{cron}'"));
        let picks_some = condition.contains("github.event.schedule=='");
        picks_this || (!rules_out_this && !picks_some)
    }
}

/// The `timeout-minutes` of a job or a step, where it is a number.
fn timeout_of(holder: &Value) -> Option<Duration> {
    let minutes = yaml::text(&holder["timeout-minutes"])?;
    values::duration_in(Duration::from_secs(60), minutes.trim()).ok()
}

impl GuardStep {
    fn read(step: &WorkStep, job: &Place) -> Option<Self> {
        let whole_job = GuardForm::of_step(step.value)? == GuardForm::Job;
        let input = |(name, value): (String, &Value)| {
            Some((name.to_lowercase(), yaml::text(value)?.trim().to_owned()))
        };
        let inputs = yaml::entries(&step.value["with"])
            .filter_map(input)
            .filter(|(_, value)| !value.is_empty());
        Some(Self {
            inputs: inputs.collect(),
            whole_job,
            timeout: timeout_of(step.value),
            turn: step.turn,
            place: step.place(job),
        })
    }

    pub fn input(&self, name: &str) -> Option<&str> {
        self.inputs.get(name).map(String::as_str)
    }

    /// Its `mode` input in lower case, which is `run` by default. The job action has no other mode.
    pub fn mode(&self) -> String {
        match self.input("mode") {
            Some(mode) if !self.whole_job => mode.to_lowercase(),
            _ => "run".to_owned(),
        }
    }

    /// An input that is true or false. `None` if it is unset or an expression.
    pub fn switch(&self, name: &str) -> Option<bool> {
        values::switch(self.input(name)?).ok()
    }
}

impl Permissions {
    fn read(holder: &Value, place: &Place) -> Option<Self> {
        let access = |value: &Value| match value.as_str() {
            Some("write" | "write-all") => Access::Write,
            Some("read" | "read-all") => Access::Read,
            _ => Access::None,
        };
        let block = holder.get("permissions").filter(|block| !block.is_null())?;
        let scopes = yaml::entries(block)
            .map(|(scope, value)| (scope, access(value)))
            .collect();
        Some(Self {
            scopes,
            others: access(block),
            place: place.join("permissions"),
        })
    }

    pub fn access(&self, scope: Scope) -> Access {
        self.scopes
            .get(&scope.to_string())
            .copied()
            .unwrap_or(self.others)
    }

    pub fn covers(&self, Permission(scope, access): Permission) -> bool {
        self.access(scope) >= access
    }
}

#[cfg(test)]
mod tests;
