//! Who is told when channels, GitHub or the cache fail.

use std::time::Duration;

use guard_core::incident::state::IncidentState;
use guard_core::record::outcome::Outcome;

use super::job::{BUDGET, Job, Webhook, alert, hour};
use crate::support::github::Fault;
use crate::support::snapshot::Snapshot;

#[tokio::test]
async fn twelve_failures_in_a_day_give_one_issue_and_one_message() {
    for (issue, issues_off, keeps_state) in [
        (true, false, false),
        (false, false, true),
        (true, true, true),
    ] {
        let mut job = Job::start().await;
        job.people.issue = issue;
        job.memory = keeps_state.then(IncidentState::default);
        job.github.repo(|repo| repo.issues_off = issues_off);
        for run in 0..12 {
            assert!(!job.fail(run * 2).await.unheard);
        }
        assert_eq!(job.chat.news(), ["started"]);
        assert_eq!(job.github.issues().len(), usize::from(issue && !issues_off));
        assert!(
            job.github
                .issues()
                .iter()
                .all(|issue| issue.comments.is_empty() && issue.body.contains("12 affected"))
        );
        assert_eq!(job.github.requests().is_empty(), !issue);
    }
}

#[tokio::test]
async fn every_trouble_reaches_a_person_or_is_unheard() {
    let mut seen = Snapshot::default();
    let troubles = [
        Outcome::Ok,
        Outcome::Degraded,
        Outcome::Deferred,
        Outcome::Failed,
    ];
    for outcome in troubles {
        for issue in ["works", "off", "disabled", "denied", "down", "no token"] {
            for chat in [Some(200), Some(404), None] {
                let mut job = Job::start().await;
                match issue {
                    "off" => job.people.issue = false,
                    "disabled" => job.github.repo(|repo| repo.issues_off = true),
                    "denied" => job.github.repo(|repo| repo.denied = vec!["issues: write"]),
                    "down" => job.github.fail("", "", Fault::Status(503), usize::MAX),
                    "no token" => job.people.token = None,
                    _ => {}
                }
                chat.map_or_else(
                    || job.people.channels.clear(),
                    |status| job.chat.answer(status),
                );
                let told = job.tell(hour(0), &alert(outcome, Some("model_gone"))).await;
                let cell = format!("{outcome:?} {issue} {chat:?} {told:?}");
                assert_eq!(
                    job.github.issues().len(),
                    usize::from(issue == "works"),
                    "{cell}"
                );
                assert_eq!(
                    job.chat.messages().len(),
                    usize::from(chat.is_some()),
                    "{cell}"
                );
                assert_eq!(
                    told.unheard,
                    issue != "works" && chat != Some(200),
                    "{cell}"
                );
                if outcome == Outcome::Failed {
                    seen.case(format!("issue {issue}, chat {chat:?}"))
                        .each("warning", &told.warnings);
                }
            }
        }
    }
    seen.check("incident_warnings");
}

#[tokio::test]
async fn outside_actions_the_terminal_is_the_channel_until_another_is_set() {
    let mut job = Job::start().await;
    job.context.in_actions = false;
    job.context.repository = None;
    job.chat.answer(404);
    assert!(job.fail(0).await.unheard);
    job.people.channels.clear();
    let told = job.fail(1).await;
    assert_eq!((told.unheard, told.warnings), (false, vec![]));
}

#[tokio::test]
async fn a_message_counts_only_once_its_channel_took_it() {
    let mut job = Job::start().await;
    let broken = Webhook::start().await;
    job.people.channels.push(broken.channel());
    broken.answer(404);
    assert_eq!(job.fail(0).await.warnings.len(), 1);
    broken.answer(200);
    job.fail(1).await;
    job.fail(2).await;
    broken.answer(404);
    assert!(!job.succeed(3).await.unheard);
    broken.answer(200);
    job.succeed(4).await;
    job.succeed(5).await;
    assert_eq!(job.chat.news(), ["started", "recovered"]);
    assert_eq!(
        broken.news(),
        ["started", "started", "recovered", "recovered"]
    );
    assert_eq!(
        (job.open(), job.github.issues()[0].comments.len()),
        (vec![false], 1)
    );
}

#[tokio::test]
async fn a_hanging_github_leaves_time_for_chat() {
    for (method, path_end) in [("", ""), ("POST", "/issues")] {
        let mut job = Job::start().await;
        job.budget = Duration::from_secs(6);
        job.github
            .fail(method, path_end, Fault::Silence, usize::MAX);
        let told = tokio::time::timeout(BUDGET, job.fail(0))
            .await
            .expect("the budget was ignored");
        assert_eq!((told.unheard, job.chat.news().len()), (false, 1));
        assert!(
            told.warnings[0].contains("did not answer in time"),
            "{told:?}"
        );
    }
}

#[tokio::test]
async fn a_hanging_chat_leaves_time_for_the_issue() {
    let mut job = Job::start().await;
    job.fail(0).await;
    job.chat.answer(0);
    job.budget = Duration::from_secs(6);
    job.succeed(1).await;
    assert_eq!(job.open(), [false]);
}

#[tokio::test]
async fn runs_during_an_outage_of_github_are_joined_with_the_issue_afterwards() {
    let mut job = Job::start().await;
    job.memory = Some(IncidentState::default());
    job.fail(0).await;
    job.github.fail("", "", Fault::Status(503), usize::MAX);
    assert!(!job.fail(1).await.unheard);
    job.succeed(2).await;
    job.github.heal();
    job.succeed(3).await;
    assert_eq!(job.chat.news(), ["started", "recovered"]);
    assert_eq!(job.open(), [false]);
    assert!(job.github.issues()[0].comments[0].contains("2 affected runs in 2 h"));
}

#[tokio::test]
async fn alert_after_counts_from_the_last_ok_run_and_a_lost_state_ends_the_wait() {
    for (keeps_state, first_told) in [(true, 6), (false, 2)] {
        let mut job = Job::start().await;
        job.people.alert_after = Duration::from_secs(6 * 3600);
        job.memory = keeps_state.then(IncidentState::default);
        job.succeed(0).await;
        for hours in [2, 4, 6, 8] {
            assert!(!job.defer(hours).await.unheard);
            assert_eq!(
                (job.open().len(), job.chat.news().len()),
                if hours < first_told { (0, 0) } else { (1, 1) }
            );
        }
        assert!(
            job.github.issues()[0]
                .body
                .contains("4 affected runs in 6 h")
        );
    }
}

#[tokio::test]
async fn a_notice_is_told_once_even_if_its_issue_is_closed_by_hand() {
    let mut job = Job::start().await;
    for day in 0..5 {
        assert!(
            !job.tell(hour(day * 24), &alert(Outcome::Ok, Some("model_gone")))
                .await
                .unheard
        );
        assert_eq!(job.open(), [day < 3]);
        job.github.repo(|repo| repo.issues[0].open = day < 2);
    }
    assert_eq!(job.chat.news(), ["started"]);
    job.fail(130).await;
    assert_eq!((job.open(), job.chat.news().len()), (vec![true], 2));
}
