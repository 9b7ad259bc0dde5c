//! The text that `quota-guard rehearse` prints: its opening, the account of one run of the guard against the simulated
//! provider, and its closing.

pub mod findings;
pub mod outage;
pub mod page;

use guard_base::text::{counted, cut};
use guard_core::record::outcome::Outcome;

use self::page::Style::{Bold, Dim, Good, Plain, Warning};
use self::page::{Screen, Style};
use super::plan::{OUTAGE_RUNS, Rehearsal, Workload};
use super::recipients::Notification;
use super::samples::SampleEdition;
use super::sandbox::TrialResult;
use super::scenario::Scenario;

const QUOTE: &str = "  │ ";
/// The most causes of errors that are listed, and the most reactions under each.
const MOST_DECISIONS: usize = 20;

/// Says what is about to run, and warns that the user's own command runs for real.
pub fn opening(page: &mut Screen, rehearsal: &Rehearsal) {
    let Rehearsal {
        scenario,
        job,
        once,
        ..
    } = rehearsal;
    page.say("", Bold, &format!("Rehearsal: {}.", scenario.title()));
    page.say(
        "",
        Dim,
        "The guard is real. The provider is simulated and waits are shortened.",
    );
    let Workload::Command(words) = job else {
        let what = match job {
            Workload::Digest => "The job is a digest of made-up feeds.",
            _ => "The job is a sample script.",
        };
        return page.say("", Dim, &format!("{what} Nothing leaves this machine."));
    };
    let times = match scenario {
        Scenario::Outage => format!(
            "up to {} times, once for each run of the outage",
            OUTAGE_RUNS.len()
        ),
        _ if *once || *scenario == Scenario::EverythingDown => "once".to_owned(),
        _ => "at most twice: in this scenario, then with every request refused".to_owned(),
    };
    page.gap();
    page.say(
        "  $ ",
        Bold,
        &shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    );
    page.say("  ", Plain, &format!("It will run {times}."));
    let caution = "It gets dummy model keys, and the guard sends nothing. Whatever else the command does, such as \
                   posting or writing files, it still does for real.";
    page.say("  ", Warning, caution);
}

/// The full account of one run. `told` is what people would be told of it.
pub fn single_run(
    page: &mut Screen,
    result: &TrialResult,
    scenario: Scenario,
    told: Option<&Notification>,
) {
    page.heading("What the guard did");
    decisions(page, result);
    if !result.was_exercised() {
        let why = match scenario {
            _ if !result.was_asked() => "no model request reached the guard",
            Scenario::RejectedSetting => {
                "the command sent no tuning setting, such as temperature, to reject"
            }
            _ => "the command asked only for embeddings, which it leaves alone",
        };
        page.say(
            "  ! ",
            Warning,
            &format!("This scenario was not exercised: {why}."),
        );
    }
    delivery(page, result);
    page.gap();
    outcome(page, "", result);
    page.say("  ", Plain, &result.report.summary);
    match told {
        Some(told) => messages(page, told),
        None => page.say(
            "  ",
            Plain,
            "No issue or message would go out: nothing needs a person.",
        ),
    }
}

/// Each error that the provider gave, what the guard did about it, and which models answered in the end.
fn decisions(page: &mut Screen, result: &TrialResult) {
    let all = &result.transcript.decisions;
    for (cause, steps) in all.iter().take(MOST_DECISIONS) {
        page.say("  ✗ ", Warning, cause);
        for (step, count) in steps.iter().take(MOST_DECISIONS) {
            let times = if *count > 1 {
                format!(" ({count} times)")
            } else {
                String::new()
            };
            page.say("    → ", Plain, &format!("{step}{times}"));
        }
    }
    if all.len() > MOST_DECISIONS {
        page.say(
            "    ",
            Dim,
            &format!("…and {} more", all.len() - MOST_DECISIONS),
        );
    }
    if !result.transcript.waits.is_empty() {
        let waits = cut(&result.transcript.waits.join(", "), 200);
        page.say(
            "  … ",
            Plain,
            &format!("With no model left, it waited between probes: {waits}."),
        );
    }
    for model in &result.report.models {
        if model.answered > 0 {
            let requests = counted(model.answered, "request");
            page.say(
                "  ✓ ",
                Good,
                &format!("{} answered {requests}.", model.model),
            );
        }
    }
    if result.report.unanswered > 0 {
        let requests = counted(result.report.unanswered, "request");
        page.say("  ✗ ", Warning, &format!("{requests} went unanswered."));
    }
}

/// The news that the sample digest delivered, or else the end of the command's output.
fn delivery(page: &mut Screen, result: &TrialResult) {
    if let Some(edition) = &result.edition {
        page.heading("What was delivered");
        return digest(page, edition);
    }
    page.heading("What the command printed");
    let output = result.transcript.output.lines();
    let errors = result.transcript.errors.lines();
    if output.is_empty() && errors.is_empty() {
        page.say("  ", Dim, "Nothing.");
    }
    for line in &output {
        page.say(QUOTE, Plain, line);
    }
    for line in &errors {
        page.say(QUOTE, Dim, line);
    }
}

fn digest(page: &mut Screen, edition: &SampleEdition) {
    page.say(QUOTE, Bold, &edition.title);
    for notice in &edition.notices {
        page.say("  │ ! ", Warning, notice);
    }
    let mut items: Vec<_> = edition.items.iter().collect();
    items.sort_by_key(|item| &item.category);
    for section in items.chunk_by(|one, next| one.category == next.category) {
        page.say(QUOTE, Plain, "");
        if let Some(category) = &section[0].category {
            page.say(QUOTE, Bold, category);
        }
        for item in section {
            page.say(
                "  │ • ",
                Plain,
                &format!("{} · {}", item.title, item.source),
            );
            if let Some(summary) = &item.summary {
                page.say("  │   ", Dim, summary);
            }
        }
    }
}

fn outcome(page: &mut Screen, lead: &str, result: &TrialResult) {
    let report = &result.report;
    let colour = if result.is_green { "green" } else { "red" };
    let style: Style = if report.outcome == Outcome::Ok {
        Good
    } else {
        Warning
    };
    page.say(
        lead,
        style,
        &format!("Outcome: {} (the step is {colour})", report.outcome.name()),
    );
}

/// The issue and the chat message, in full.
fn messages(page: &mut Screen, told: &Notification) {
    page.heading("The issue that would be opened");
    page.say(QUOTE, Bold, &told.title);
    page.say(QUOTE, Plain, &format!("\n{}", told.issue));
    page.heading("The chat message that would go out");
    chat(page, told);
}

fn chat(page: &mut Screen, told: &Notification) {
    page.say(QUOTE, Bold, &told.message.title);
    page.say(QUOTE, Plain, &told.message.text);
}

/// Suggests what to rehearse next, to a user who has not yet tried a command of their own.
pub fn closing(page: &mut Screen, rehearsal: &Rehearsal) {
    if rehearsal.runs_users_command() {
        return;
    }
    let next = match rehearsal.scenario {
        Scenario::Outage => ("daily-quota", "the same error, with a fallback model"),
        _ => ("outage", "see the issue and the chat message"),
    };
    page.heading("Try next");
    for (words, what) in [
        next,
        ("-- python job.py", "your own script"),
        ("--help", "every scenario"),
    ] {
        page.line(
            "  ",
            Plain,
            &format!("quota-guard rehearse {words:<18}# {what}"),
        );
    }
}
