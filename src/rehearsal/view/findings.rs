//! Prints what a rehearsal showed about the user's own command: whether its requests reach the gateway (the guard's
//! local server for model requests), and whether it hides errors by exiting 0 when no model answered.

use guard_base::text::counted;

use super::page::Screen;
use super::page::Style::{Dim, Good, Plain, Warning};
use crate::rehearsal::sandbox::{Sandbox, TrialResult};

/// `second_run` is a further run in which the provider refused any request that came, if there was one.
pub fn findings(
    page: &mut Screen,
    result: &TrialResult,
    second_run: Option<&TrialResult>,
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
        whether_it_hides_errors(page, result, second_run);
    } else {
        no_request_came(page, result);
    }
    if let Some(path) = &result.seen.unknown_path {
        page.say(
            "  ! ",
            Warning,
            &format!("It asked for {path}, which is not simulated and gave an error."),
        );
    }
}

fn whether_it_hides_errors(
    page: &mut Screen,
    result: &TrialResult,
    second_run: Option<&TrialResult>,
) {
    let failed_anyway = result.report.unanswered == 0 && result.report.exit_code != Some(0);
    if failed_anyway {
        let text = "It failed although every request was answered. The simulated answers are placeholders, and it may \
                    need more of them; see its output above.";
        page.say("  ! ", Warning, text);
    }
    let refused = match second_run {
        Some(second_run) if second_run.was_all_refused() => Some(second_run),
        _ if result.was_all_refused() => Some(result),
        _ => None,
    };
    let unknown = |why: &str| format!("Whether it hides errors is not known: {why}.");
    let Some(refused) = refused else {
        let why = match second_run {
            Some(_) => "its second run sent no request; try everything-down",
            None => "--once left that trial out",
        };
        return page.say("  ? ", Dim, &unknown(why));
    };
    match refused.report.exit_code {
        Some(0) => {
            page.say(
                "  ✗ ",
                Warning,
                "It hides errors: with every request refused, it still exited 0.",
            );
            let advice = "The guard sees the refusals, calls such a run degraded and tells people. To keep later steps \
                          from publishing its output, set `fail_on: degraded`, or let the error end the script.";
            page.say("    ", Plain, advice);
        }
        Some(_) if failed_anyway => {
            page.say("  ? ", Dim, &unknown("it fails with or without answers"))
        }
        Some(code) => {
            page.say(
                "  ✓ ",
                Good,
                &format!("It does not hide errors: with every request refused, it exited {code}."),
            );
        }
        None => page.say(
            "  ? ",
            Dim,
            &unknown("with every request refused, it ran into the time limit"),
        ),
    }
}

fn no_request_came(page: &mut Screen, result: &TrialResult) {
    page.say(
        "  ? ",
        Warning,
        "Whether it reaches the gateway is not known: no model request came.",
    );
    let likely_reason = match result.report.exit_code {
        Some(0) => "If it had nothing to do, such as no new items, give it work and try again.",
        _ => "It failed, perhaps before its first request; see its output above.",
    };
    page.say("    ", Plain, likely_reason);
    let advice = "If it did call a model, the guard would miss that in a workflow too. Give a host that is not built in \
                  a variable such as LLM_BASE_URL, and use a client that obeys HTTPS_PROXY and not gRPC.";
    page.say("    ", Plain, advice);
    page.say(
        "  ? ",
        Dim,
        "Whether it hides errors cannot be tried until a request comes.",
    );
}
