//! Runners, branches and workflows as GitHub has them, through the binary.

mod branches;
mod cache;
mod command_outputs;
mod deadline;
mod siblings;

use crate::support::github::{GitHub, WORKFLOW_PATH};
use crate::support::guard::Guard;

fn open_titles(github: &GitHub) -> Vec<String> {
    github
        .issues()
        .into_iter()
        .filter(|issue| issue.open)
        .map(|issue| issue.title)
        .collect()
}

/// The job `digest`, named `news`, with these keys in its workflow file.
fn job_with(github: &GitHub, keys: &str) -> Guard {
    let job = github
        .point(Guard::new())
        .input("name", "news")
        .input("state_dir", "state")
        .input("report", "report.json");
    job.write(
        WORKFLOW_PATH,
        format!("on: workflow_dispatch\njobs:\n  digest: {{ {keys} }}\n"),
    );
    job
}
