//! Prints the rehearsal of a long outage: a short account of each run, with what people would be told, and a summary.
//!
//! A rehearsal runs the real guard against a simulated provider, to show the user what a failure would look like.

use chrono::{DateTime, Utc};

use guard_base::text::counted;
use guard_core::incident::state::News;

use super::page::Screen;
use super::page::Style::{Dim, Plain};
use super::{chat, decisions, messages, outcome};
use crate::rehearsal::plan::Trigger;
use crate::rehearsal::recipients::Notification;
use crate::rehearsal::sandbox::TrialResult;

/// Prints one run of the outage. `told` is what people were sent after it, and `None` if they were sent nothing.
pub fn outage_run(
    page: &mut Screen,
    at: DateTime<Utc>,
    trigger: Trigger,
    result: &TrialResult,
    told: Option<&Notification>,
) {
    let trigger = match trigger {
        Trigger::Schedule => "scheduled run, with no fallback model",
        Trigger::Rerun => "manual rerun",
        Trigger::ChangeOfModel => "manual rerun, after a change of model",
    };
    page.heading(&format!("{} · {trigger}", at.format("%Y-%m-%d %H:%M UTC")));
    decisions(page, result);
    outcome(page, "  ", result);
    let Some(told) = told else {
        return page.say("  ", Dim, "No new message: people already know.");
    };
    let news = match told.news {
        News::Started => {
            return page.say(
                "  ",
                Plain,
                "People hear now: an issue is opened and chat is told (below).",
            );
        }
        News::Recovered => "People hear that it is over: the issue is closed, and chat is told:",
        News::Reminder => "People are reminded, in the issue and in chat:",
        News::Worse | News::Changed | News::Eased => {
            "People hear of the change, in the issue and in chat:"
        }
    };
    page.say("  ", Plain, news);
    chat(page, told);
}

/// Shows the first issue and message in full, and says how soon and how often people heard.
pub fn outage_end(page: &mut Screen, runs: &[(TrialResult, Option<Notification>)]) {
    let Some(first_told) = runs.iter().position(|(_, told)| told.is_some()) else {
        return;
    };
    let notifications: Vec<&Notification> =
        runs.iter().filter_map(|(_, told)| told.as_ref()).collect();
    messages(page, notifications[0]);
    page.heading("In all");
    let messages = counted(notifications.len(), "message");
    let runs = counted(runs.len(), "run");
    let summary = format!(
        "People hear in run {}, and get {messages} in {runs}. With a model in fallback_models, the job would have kept \
         delivering.",
        first_told + 1
    );
    page.say("  ", Plain, &summary);
}
