//! The report as an issue and as a job summary. The first lines say what happened and what to do.

use itertools::Itertools;

use guard_base::github::Context;
use guard_base::text::{code, cut_middle, encode, fence, markdown, prose};
use guard_wire::diagnosis::Class;

use super::history::run::COLUMNS;
use super::outcome::Outcome;
use super::report::{ErrorReport, ModelReport, Report};

/// With a whole error, these keep the issue under GitHub's limit.
const LIST_LIMIT: usize = 3500;
const LOG_LIMIT: usize = 6000;

pub fn issue(report: &Report, context: &Context) -> String {
    let log = (!report.log.is_empty()).then(|| {
        format!(
            "### Last lines of output\n\n{}",
            fence(&cut_middle(&report.log.join("\n"), LOG_LIMIT))
        )
    });
    join([Some(body(report)), log, Some(rerun(report, context))])
}

pub fn summary(report: &Report, context: &Context) -> String {
    let title = format!("### {}: {}", markdown(&report.name), report.outcome.name());
    let issue = report
        .issue_url
        .as_ref()
        .map(|url| format!("[The incident issue]({url})"));
    let rerun = (report.outcome > Outcome::Ok).then(|| rerun(report, context));
    join([
        Some(title),
        Some(body(report)),
        issue,
        history(&report.history),
        rerun,
    ])
}

fn history(runs: &[[String; 5]]) -> Option<String> {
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
    section(
        &format!("The last {} runs", runs.len()),
        (runs.len() > 1).then_some(table),
    )
}

fn body(report: &Report) -> String {
    let (first, more) = report.steps.split_first().unzip();
    join([
        Some(format!("**{}**", prose(&report.summary))),
        first.map(|step| format!("**What to do:** {}", prose(step))),
        bullets(more.unwrap_or_default()),
        section("Notices", bullets(&report.notices)),
        section("Models", table(&report.models)),
        report.error.as_ref().map(error),
        section("Notes", bullets(&report.notes)),
        section("Warnings", bullets(&report.warnings)),
    ])
}

fn table(models: &[ModelReport]) -> Option<String> {
    let row = |model: &ModelReport| {
        let answered = (model.answered > 0).then(|| format!("{} answered", model.answered));
        let cut = model
            .cut
            .saturating_sub(model.refusals.get(&Class::Truncated).copied().unwrap_or(0));
        let answered = answered.map(|text| {
            if cut > 0 {
                format!("{text} ({cut} cut short)")
            } else {
                text
            }
        });
        let refusals = model
            .refusals
            .iter()
            .map(|(class, count)| format!("{count} × {}", code(&class.name())));
        let parts = answered
            .into_iter()
            .chain(refusals)
            .chain(model.remarks.iter().map(|it| markdown(it)))
            .join("; ");
        let result = if parts.is_empty() && model.sent == 0 {
            "not asked".to_owned()
        } else {
            parts
        };
        format!("| {} | {} | {result} |", markdown(&model.model), model.sent)
    };
    Some(format!(
        "| Model | Sent | Result |\n|---|--:|---|\n{}",
        lines_within(models.iter().map(row))?
    ))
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

/// Whole lines, as many as fit.
fn lines_within(lines: impl Iterator<Item = String>) -> Option<String> {
    let (mut kept, mut left_out, mut size) = (Vec::new(), 0, 0);
    for line in lines {
        size += line.len();
        if size <= LIST_LIMIT || kept.is_empty() {
            kept.push(line)
        } else {
            left_out += 1
        }
    }
    kept.extend((left_out > 0).then(|| format!("\n…and {left_out} more, in the JSON report.")));
    (!kept.is_empty()).then(|| kept.join("\n"))
}

fn section(title: &str, content: Option<String>) -> Option<String> {
    content.map(|content| format!("### {title}\n\n{content}"))
}

fn join(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().join("\n\n")
}
