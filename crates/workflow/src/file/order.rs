//! Lists a job's steps, and says which run before which.
//!
//! Steps in a `parallel` group, or in the `background`, run at the same time as others. All code that walks a job's
//! steps takes them from here, so that it misses none inside a group.

use super::yaml;
use super::yaml::{Place, Value};

/// A step that runs a script or an action. Only these take an `if`: a group, `wait`, `wait-all` and `cancel` do not.
#[derive(Clone, Copy)]
pub struct WorkStep<'a> {
    pub value: &'a Value,
    pub turn: Turn,
    /// Its position in its `parallel` group, if it is in one.
    member: Option<usize>,
}

/// When a step runs, as positions in its job's `steps`. A group has one position.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub start: usize,
    /// The position by which the step has ended. It is `start`, except for a background step, which ends at the `wait`
    /// or `wait-all` that waits for it, or past the last position if there is none.
    pub end: usize,
}

impl Turn {
    /// Whether this step starts after the other has ended. Only then can it count on the outputs, variables and
    /// `PATH` that the other sets.
    pub fn follows(self, other: Self) -> bool {
        self.start > other.end
    }

    /// Whether this step starts while the other may be running.
    pub fn starts_during(self, other: Self) -> bool {
        (other.start..=other.end).contains(&self.start)
    }
}

impl WorkStep<'_> {
    /// Where the step is in the file, given where its job is.
    pub fn place(&self, job: &Place) -> Place {
        let item = job.join("steps").join(self.turn.start);
        match self.member {
            Some(member) => item.join("parallel").join(member),
            None => item,
        }
    }
}

/// The job's steps that run a script or an action, in the order in which they are written.
pub fn work_steps(job: &Value) -> Vec<WorkStep<'_>> {
    let items: Vec<&Value> = yaml::items(&job["steps"]).collect();
    let mut steps = Vec::new();
    for (start, item) in items.iter().enumerate() {
        let turn = Turn {
            start,
            end: end_of(&items, start),
        };
        steps.push(WorkStep {
            value: item,
            turn,
            member: None,
        });
        for (member, value) in yaml::items(&item["parallel"]).enumerate() {
            steps.push(WorkStep {
                value,
                turn,
                member: Some(member),
            });
        }
    }
    steps.retain(|step| step.value.get("run").is_some() || step.value.get("uses").is_some());
    steps
}

/// The ids of every kind of step in the job, since `wait`, `wait-all` and `cancel` can have one too.
pub fn step_ids(job: &Value) -> Vec<String> {
    let members = yaml::items(&job["steps"]).flat_map(|item| yaml::items(&item["parallel"]));
    yaml::items(&job["steps"])
        .chain(members)
        .filter_map(|step| yaml::text(&step["id"]))
        .collect()
}

/// The position by which the step at `start` has ended. For a background step, that is where the job waits for it.
fn end_of(items: &[&Value], start: usize) -> usize {
    let step = items[start];
    if step["background"].as_bool() != Some(true) {
        return start;
    }
    (start + 1..items.len())
        .find(|position| waits_for(items[*position], step))
        .unwrap_or(items.len())
}

fn waits_for(item: &Value, step: &Value) -> bool {
    if item.get("wait-all").is_some() {
        return true;
    }
    let Some(id) = step.get("id") else {
        return false;
    };
    item["wait"] == *id || yaml::items(&item["wait"]).any(|awaited| awaited == id)
}
