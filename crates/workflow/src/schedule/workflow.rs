//! What a workflow file says about schedules, permissions and the guard.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use chrono_tz::Tz;

use guard_base::text::cut;
use guard_base::values;
use guard_wire::catalog::Provider;

use super::cron::Cron;
use super::order::{Turn, WorkStep, work_steps};
use super::signs::ModelSigns;
use super::slots::{Schedule, Timetable};
use super::steps::GuardForm;
use super::terms::JobTerms;
use super::yaml::{Place, Unreadable, Value};
use super::{steps, yaml};
use crate::github::permission::{Access, Permission, Scope};

pub const FOLDER: &str = ".github/workflows";
pub const ILL_FORMED: &str =
    "`schedule` must be a list under `on`, whose items have `cron` and at most `timezone`";
const CRON_LIMIT: usize = 200;

#[derive(Clone, Debug)]
pub struct Workflow {
    pub name: Option<String>,
    pub triggers: Vec<String>,
    pub schedules: Vec<CronEntry>,
    pub jobs: Vec<Job>,
    pub root: Value,
    source: String,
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
    /// Its own, else the workflow's. `None` leaves them to the repository's settings.
    pub permissions: Option<Permissions>,
    /// Its `if`.
    pub condition: Option<String>,
    pub needs: BTreeSet<String>,
    pub guards: Vec<GuardStep>,
    /// Those whose keys or actions it names.
    pub providers: BTreeSet<Provider>,
    pub calls_model: bool,
    /// The reusable workflow that it calls, in place of steps.
    pub called: Option<String>,
    /// With the workflow's own token.
    pub pushes: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct GuardStep {
    /// As written, with names in lower case and blank values left out.
    pub inputs: BTreeMap<String, String>,
    /// It is the job action, which guards every later step.
    pub whole_job: bool,
    pub turn: Turn,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Permissions {
    /// Those that the block names.
    pub scopes: BTreeMap<String, Access>,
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
            return Err(Unreadable::whole(
                "it has no `on` key, so it is not a workflow",
            ));
        }
        let schedules = entries(&root);
        if schedules.len() > CRON_LIMIT {
            return Err(Unreadable::whole(format!("it has over {CRON_LIMIT} crons")));
        }
        let listed = yaml::items(on).chain([on]).filter_map(yaml::text);
        let shared = ModelSigns::of(&root["env"]);
        Ok(Self {
            name: yaml::text(&root["name"]),
            triggers: listed
                .chain(yaml::entries(on).map(|(event, _)| event))
                .collect(),
            schedules,
            jobs: yaml::entries(&root["jobs"])
                .map(|(id, job)| Job::read(id, job, &root, &shared))
                .collect(),
            root,
            source: source.to_owned(),
        })
    }

    /// Counted from 1. Each call reads the file again.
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

    /// A command, a digest or a whole job runs under the guard.
    pub fn is_guarded(&self) -> bool {
        self.guards().any(|(_, guard)| guard.mode() == "run")
    }

    pub fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.iter().find(|job| job.id == id)
    }
}

fn bare_cron(source: &str, line: usize) -> Option<String> {
    let (_, value) = source
        .lines()
        .nth(line.checked_sub(1)?)?
        .split_once("cron:")?;
    let cron = value.split(['#', '}']).next()?.trim();
    cron.starts_with(['*', '@']).then(|| cut(cron, 80))
}

/// A schedule under a near miss of its key is kept as ill-formed, so that it is reported and not overlooked.
fn entries(root: &Value) -> Vec<CronEntry> {
    let holders = [(&root["on"], Place::top("on")), (root, Place::default())];
    let mut found = Vec::new();
    for (holder, parent) in holders {
        for (key, value) in yaml::entries(holder) {
            if !["schedule", "schedules", "cron"].contains(&key.to_lowercase().as_str()) {
                continue;
            }
            let place = parent.join(key);
            let in_place = place == Place::top("on").join("schedule");
            match value.as_sequence().filter(|_| in_place) {
                Some(list) => found.extend(
                    list.iter()
                        .enumerate()
                        .map(|(at, item)| CronEntry::read(item, place.join(at))),
                ),
                None if value.is_null() || value.as_sequence().is_some_and(Vec::is_empty) => {}
                None => found.push(CronEntry {
                    well_formed: false,
                    ..CronEntry::read(value.get(0).unwrap_or(value), place)
                }),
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
        anyhow::ensure!(self.well_formed, ILL_FORMED);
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
        let minutes = yaml::text(&job["timeout-minutes"]);
        Self {
            id,
            timeout: minutes
                .and_then(|text| values::duration_in(Duration::from_secs(60), text.trim()).ok()),
            permissions: Permissions::read(job, &place)
                .or_else(|| Permissions::read(root, &Place::default())),
            terms: JobTerms::read(job, root),
            condition: yaml::text(&job["if"]),
            needs: yaml::items(&job["needs"])
                .chain([&job["needs"]])
                .filter_map(yaml::text)
                .collect(),
            calls_model: signs.other
                || !signs.providers.is_empty()
                || guards.iter().any(|step| step.mode() == "run"),
            providers: signs.providers,
            called: steps::used(job).map(str::to_owned),
            pushes: steps::pushes(job),
            guards,
            place,
        }
    }

    /// Without the step actions that run under the job action, since those leave issues and messages to it.
    pub fn own_guards(&self) -> impl Iterator<Item = &GuardStep> {
        self.guards.iter().filter(|guard| {
            let follows_job_action = self
                .guards
                .iter()
                .any(|other| other.whole_job && guard.turn.follows(other.turn));
            guard.whole_job || guard.mode() != "run" || !follows_job_action
        })
    }

    /// False where its `if` picks other crons by `github.event.schedule ==`, or rules this one out by `!=`.
    pub fn runs_for(&self, cron: &str) -> bool {
        let packed = |text: &str| text.split_whitespace().collect::<String>();
        let condition = packed(self.condition.as_deref().unwrap_or_default());
        let names = |operator| {
            condition.contains(&format!(
                "github.event.schedule{operator}'{}'",
                packed(cron)
            ))
        };
        names("==") || !(names("!=") || condition.contains("github.event.schedule=='"))
    }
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
            turn: step.turn,
            place: step.place(job),
        })
    }

    pub fn input(&self, name: &str) -> Option<&str> {
        self.inputs.get(name).map(String::as_str)
    }

    /// In lower case; `run` by default.
    pub fn mode(&self) -> String {
        self.input("mode")
            .filter(|_| !self.whole_job)
            .unwrap_or("run")
            .to_lowercase()
    }

    /// `None` if it is unset or an expression.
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
