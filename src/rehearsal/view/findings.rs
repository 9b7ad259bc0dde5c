//! What the rehearsal showed about the user's own command.

use guard_base::text::counted;

use super::page::Screen;
use super::page::Style::{Dim, Good, Plain, Warning};
use crate::rehearsal::sandbox::{Sandbox, TrialResult};

/// `trial` is a further run, in which every request was refused.
pub fn findings(
    page: &mut Screen,
    result: &TrialResult,
    trial: Option<&TrialResult>,
    sandbox: &Sandbox,
) {
    let times = match sandbox.starts {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        starts => counted(starts, "time"),
    };
    page.heading(&format!("Your command (it ran {times})"));
    if result.was_asked() {
        let requests = counted(result.report.requests, "model request");
        page.say(
            "  ✓ ",
            Good,
            &format!("It reaches the gateway: {requests} came through."),
        );
        hiding(page, result, trial);
    } else {
        bypassing(page, result);
    }
    if let Some(path) = &result.seen.unknown_path {
        page.say(
            "  ! ",
            Warning,
            &format!("It asked for {path}, which is not simulated and gave an error."),
        );
    }
}

fn hiding(page: &mut Screen, result: &TrialResult, trial: Option<&TrialResult>) {
    let failed_anyway = result.report.unanswered == 0 && result.report.exit_code != Some(0);
    if failed_anyway {
        let text = "It failed although every request was answered. The simulated answers are placeholders, and it may \
                    need more of them; see its output above.";
        page.say("  ! ", Warning, text);
    }
    let refused = trial
        .into_iter()
        .chain([result])
        .find(|result| result.was_all_refused());
    let unknown = |why: &str| format!("Whether it hides errors is not known: {why}.");
    match refused.map(|result| result.report.exit_code) {
        Some(Some(0)) => {
            page.say(
                "  ✗ ",
                Warning,
                "It hides errors: with every request refused, it still exited 0.",
            );
            let advice = "The guard sees the refusals, calls such a run degraded and tells people. To keep later steps \
                          from publishing its output, set `fail_on: degraded`, or let the error end the script.";
            page.say("    ", Plain, advice);
        }
        Some(Some(_)) if failed_anyway => {
            page.say("  ? ", Dim, &unknown("it fails with or without answers"))
        }
        Some(Some(code)) => {
            page.say(
                "  ✓ ",
                Good,
                &format!("It does not hide errors: with every request refused, it exited {code}."),
            );
        }
        Some(None) => page.say(
            "  ? ",
            Dim,
            &unknown("with every request refused, it ran into the time limit"),
        ),
        None if trial.is_some() => page.say(
            "  ? ",
            Dim,
            &unknown("its second run sent no request; try everything-down"),
        ),
        None => page.say("  ? ", Dim, &unknown("--once left that trial out")),
    }
}

fn bypassing(page: &mut Screen, result: &TrialResult) {
    page.say(
        "  ? ",
        Warning,
        "Whether it reaches the gateway is not known: no model request came.",
    );
    let innocent = match result.report.exit_code {
        Some(0) => "If it had nothing to do, such as no new items, give it work and try again.",
        _ => "It failed, perhaps before its first request; see its output above.",
    };
    page.say("    ", Plain, innocent);
    let advice = "If it did call a model, the guard would miss that in a workflow too. Give a host that is not built in \
                  a variable such as LLM_BASE_URL, and use a client that obeys HTTPS_PROXY and not gRPC.";
    page.say("    ", Plain, advice);
    page.say(
        "  ? ",
        Dim,
        "Whether it hides errors cannot be tried until a request comes.",
    );
}
