//! Renders a run's report in Markdown, as an issue and as a job summary. The first lines say what happened and what to
//! do.

use itertools::Itertools;

use guard_base::github::Context;
use guard_base::text::{code, cut_middle, encode, fence, markdown, prose};
use guard_wire::diagnosis::Class;

use super::history::run::COLUMNS;
use super::outcome::Outcome;
use super::report::{ErrorReport, ModelReport, Report};

/// The most bytes of one list or table. This limit and the next keep the issue under GitHub's 65,536 characters, even
/// with a provider's whole error in it.
const LIST_LIMIT: usize = 3500;
const LOG_LIMIT: usize = 6000;

pub fn issue(report: &Report, context: &Context) -> String {
    let mut parts = vec![body(report)];
    if !report.log.is_empty() {
        let log = cut_middle(&report.log.join("\n"), LOG_LIMIT);
        parts.push(format!("### Last lines of output\n\n{}", fence(&log)));
    }
    parts.push(rerun(report, context));
    parts.join("\n\n")
}

pub fn summary(report: &Report, context: &Context) -> String {
    let title = format!("### {}: {}", markdown(&report.name), report.outcome.name());
    let mut parts = vec![title, body(report)];
    if let Some(url) = &report.issue_url {
        parts.push(format!("[The incident issue]({url})"));
    }
    if report.history.len() > 1 {
        parts.push(history(&report.history));
    }
    if report.outcome > Outcome::Ok {
        parts.push(rerun(report, context));
    }
    parts.join("\n\n")
}

fn history(runs: &[[String; 5]]) -> String {
    let rows = runs.iter().map(|cells| {
        format!(
            "| {} |",
            cells.iter().map(|cell| markdown(cell)).join(" | ")
        )
    });
    let table = format!(
        "| {} |\n|---|---|---|---|---|\n{}",
        COLUMNS.join(" | "),
        rows.format("\n")
    );
    format!("### The last {} runs\n\n{table}", runs.len())
}

/// What the issue and the job summary have in common.
fn body(report: &Report) -> String {
    let mut parts = vec![format!("**{}**", prose(&report.summary))];
    if let Some((first_step, more_steps)) = report.steps.split_first() {
        parts.push(format!("**What to do:** {}", prose(first_step)));
        parts.extend(bullets(more_steps));
    }
    parts.extend(section("Notices", bullets(&report.notices)));
    parts.extend(section("Models", table(&report.models)));
    parts.extend(report.error.as_ref().map(error));
    parts.extend(section("Notes", bullets(&report.notes)));
    parts.extend(section("Warnings", bullets(&report.warnings)));
    parts.join("\n\n")
}

fn table(models: &[ModelReport]) -> Option<String> {
    let rows = lines_within(models.iter().map(row))?;
    Some(format!("| Model | Sent | Result |\n|---|--:|---|\n{rows}"))
}

fn row(model: &ModelReport) -> String {
    let mut results = Vec::new();
    if model.answered > 0 {
        // `model.cut` counts all answers that were cut short. Those that were not passed on to the command are listed
        // among the refusals, so they are left out here.
        let cut_and_withheld = model.refusals.get(&Class::Truncated).copied().unwrap_or(0);
        let cut = model.cut.saturating_sub(cut_and_withheld);
        if cut > 0 {
            results.push(format!("{} answered ({cut} cut short)", model.answered));
        } else {
            results.push(format!("{} answered", model.answered));
        }
    }
    for (class, count) in &model.refusals {
        results.push(format!("{count} × {}", code(&class.name())));
    }
    results.extend(model.remarks.iter().map(|remark| markdown(remark)));
    let mut result = results.join("; ");
    if result.is_empty() && model.sent == 0 {
        result = "not asked".to_owned();
    }
    format!("| {} | {} | {result} |", markdown(&model.model), model.sent)
}

fn error(error: &ErrorReport) -> String {
    let source = [
        error.model.as_deref().map(markdown),
        error.status.map(|status| format!("HTTP {status}")),
    ];
    let source = source.into_iter().flatten().join(", ");
    let source = if source.is_empty() {
        source
    } else {
        format!(" ({source})")
    };
    format!("### The error{source}\n\n{}", fence(&error.text))
}

fn rerun(report: &Report, context: &Context) -> String {
    let run = report
        .run_url
        .as_ref()
        .map(|url| format!("[This run's log]({url}). "))
        .unwrap_or_default();
    let how = match (&context.repository, context.workflow_file()) {
        (Some(repository), Some(file)) => {
            let page = format!(
                "{}/{repository}/actions/workflows/{}",
                context.server_url,
                encode(file)
            );
            let command = format!(
                "gh workflow run {} --repo {repository}",
                shlex::try_quote(file).unwrap_or_default()
            );
            format!("[the workflow's page]({page}), or run {}", code(&command))
        }
        _ => "the workflow's page in the Actions tab".to_owned(),
    };
    format!(
        "### Rerun\n\n{run}Press **Run workflow** on {how}. The workflow needs the `workflow_dispatch` trigger."
    )
}

fn bullets(items: &[String]) -> Option<String> {
    lines_within(items.iter().map(|item| format!("- {}", prose(item))))
}

/// As many whole lines as fit in `LIST_LIMIT`, and at least one. `None` if there are no lines.
fn lines_within(lines: impl Iterator<Item = String>) -> Option<String> {
    let mut kept = Vec::new();
    let mut left_out = 0;
    let mut size = 0;
    for line in lines {
        size += line.len();
        if size <= LIST_LIMIT || kept.is_empty() {
            kept.push(line);
        } else {
            left_out += 1;
        }
    }
    if kept.is_empty() {
        return None;
    }
    if left_out > 0 {
        kept.push(format!("\n…and {left_out} more, in the JSON report."));
    }
    Some(kept.join("\n"))
}

fn section(title: &str, content: Option<String>) -> Option<String> {
    content.map(|content| format!("### {title}\n\n{content}"))
}
