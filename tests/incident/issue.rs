//! The life of the incident issue.

use guard_core::incident::alert::Alert;
use guard_core::incident::state::IncidentState;
use guard_core::record::outcome::Outcome;
use guard_io::clock::Clock;
use quota_guard::internals::incident::notifier::announce;
use serde_json::json;

use super::job::{BUDGET, Job, NAME, alert, hour};
use crate::support::github::{BOT, Fault, PERSONAL_TOKEN, USER};
use crate::support::server::{Reply, Server};

#[tokio::test]
async fn three_bad_runs_and_a_good_one_leave_one_closed_issue() {
    let mut job = Job::start().await;
    for hours in [0, 24, 48] {
        let told = job.defer(hours).await;
        assert_eq!(
            told.issue_url.as_deref(),
            Some("https://github.example/acme/news/issues/1")
        );
        assert_eq!((told.unheard, told.warnings), (false, vec![]));
    }
    job.succeed(55).await;
    job.succeed(79).await;
    let [issue] = &job.github.issues()[..] else {
        panic!("{:?}", job.github.issues())
    };
    assert_eq!(
        (issue.open, issue.state_reason.as_deref()),
        (false, Some("completed"))
    );
    assert_eq!(issue.title, "News / digest: daily quota");
    assert_eq!(
        (&issue.labels[..], &issue.assignees[..]),
        (&["quota-guard".to_owned()][..], &[USER.to_owned()][..])
    );
    assert_eq!(issue.comments.len(), 2);
    assert_eq!(job.chat.news(), ["started", "reminder", "recovered"]);
    assert_eq!(
        job.chat.messages()[0]["issue_url"],
        "https://github.example/acme/news/issues/1"
    );
}

#[tokio::test]
async fn a_healthy_run_costs_one_call_and_a_skipped_one_none() {
    let mut job = Job::start().await;
    job.tell(hour(0), &alert(Outcome::Skipped, None)).await;
    let told = job.succeed(1).await;
    assert_eq!(
        (
            job.github.requests().len(),
            job.chat.news().len(),
            told.issue_url
        ),
        (1, 0, None)
    );
}

#[tokio::test]
async fn new_trouble_gets_a_new_issue_and_each_name_its_own() {
    let mut job = Job::start().await;
    job.fail(0).await;
    job.succeed(1).await;
    job.fail(2).await;
    job.fail(3).await;
    let leg = |outcome, cause| Alert {
        name: format!("{NAME} (ja)"),
        ..alert(outcome, cause)
    };
    job.tell(hour(3), &leg(Outcome::Ok, None)).await;
    assert_eq!(job.open(), [false, true]);
    job.tell(hour(4), &leg(Outcome::Failed, Some("exit"))).await;
    assert_eq!(job.open(), [false, true, true]);
}

#[tokio::test]
async fn an_issue_closed_by_hand_is_reopened_while_the_trouble_lasts() {
    let mut job = Job::start().await;
    job.fail(0).await;
    job.github.repo(|repo| repo.issues[0].open = false);
    job.fail(1).await;
    assert_eq!(job.open(), [true]);
    job.github.repo(|repo| repo.issues[0].open = false);
    job.succeed(2).await;
    job.succeed(3).await;
    assert_eq!(job.github.issues()[0].comments.len(), 1);
    assert_eq!(job.chat.news(), ["started", "recovered"]);
}

#[tokio::test]
async fn a_deleted_issue_is_opened_again() {
    let mut job = Job::start().await;
    job.memory = Some(IncidentState::default());
    job.fail(0).await;
    job.github.repo(|repo| repo.issues.clear());
    job.fail(1).await;
    assert_eq!((job.open(), job.chat.news().len()), (vec![true], 1));
}

#[tokio::test]
async fn a_marker_counts_only_in_an_insiders_issue() {
    let mut job = Job::start().await;
    job.fail(0).await;
    job.github.repo(|repo| {
        let body = repo.issues.remove(0).body;
        repo.issue("stranger", "copy", &body);
        repo.issue(BOT, "pull request", &body).pull_request = true;
        repo.issue(BOT, "quoted", &format!("```\n{body}\n```"));
    });
    job.fail(1).await;
    job.succeed(2).await;
    assert_eq!(job.open(), [true, true, false]);
    assert!(
        job.github
            .repo(|repo| repo.issues[..3].iter().all(|issue| issue.updated == 0))
    );
}

#[tokio::test]
async fn the_issue_is_found_on_a_server_that_says_little_of_authors() {
    for user in [json!(null), json!({"login": "actions", "type": "Bot"})] {
        let mut job = Job::start().await;
        job.fail(0).await;
        let issues = json!([{"number": 1, "body": job.github.issues()[0].body, "user": user}]);
        let server = Server::start(move |_| Reply::json(200, &issues)).await;
        job.context.api_url.clone_from(&server.url);
        job.fail(1).await;
        assert_eq!(
            Vec::from_iter(server.requests().iter().map(|it| it.method.to_string())),
            ["GET", "PATCH"]
        );
    }
}

#[tokio::test]
async fn a_marker_in_a_quoted_log_is_only_text() {
    let mut job = Job::start().await;
    job.fail(0).await;
    let body = job.github.repo(|repo| repo.issues.remove(0).body);
    job.tell(
        hour(1),
        &Alert {
            name: "other".into(),
            body,
            ..alert(Outcome::Failed, Some("exit"))
        },
    )
    .await;
    job.succeed(2).await;
    assert_eq!(job.open(), [true]);
    assert_eq!(
        job.github.issues()[0]
            .body
            .matches("<!-- quota-guard")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_personal_token_finds_its_issue_even_without_a_role() {
    let mut job = Job::start().await;
    job.people.token = Some(PERSONAL_TOKEN.to_owned());
    job.github.repo(|repo| repo.user_is_outsider = true);
    job.fail(0).await;
    job.fail(1).await;
    assert_eq!(job.open(), [true]);
}

#[tokio::test]
async fn a_server_that_names_no_author_gets_one_issue() {
    let mut job = Job::start().await;
    job.fail(0).await;
    job.github.repo(|repo| repo.issues[0].author.clear());
    job.fail(1).await;
    assert_eq!(job.open(), [true]);
}

#[tokio::test]
async fn the_issue_is_found_behind_many_newer_ones() {
    for others in [250, 1200] {
        let mut job = Job::start().await;
        job.fail(0).await;
        job.github.repo(|repo| {
            (0..others).for_each(|_| repo.issue("stranger", "other", "").updated = 9999)
        });
        job.succeed(1).await;
        assert!(!job.open()[0], "{others}");
    }
}

#[tokio::test]
async fn racing_runs_leave_one_open_issue_and_one_message() {
    let job = Job::start().await;
    let alert = alert(Outcome::Failed, Some("exit"));
    let clock = Clock::new(hour(0), 1000);
    let run = async || {
        announce(
            &job.people,
            &job.context,
            &clock,
            "a-key",
            &alert,
            &mut IncidentState::default(),
            BUDGET,
        )
        .await
    };
    let (first, second) = tokio::join!(run(), run());
    assert_eq!(
        (first.unheard, second.unheard, &first.issue_url),
        (false, false, &second.issue_url)
    );
    assert_eq!((job.open()[0], job.chat.news().len()), (true, 1));
    assert!(
        job.github.issues()[1..]
            .iter()
            .all(|issue| !issue.open && issue.body.starts_with("Duplicate of #1."))
    );
}

#[tokio::test]
async fn a_run_leaves_chat_to_the_one_that_has_just_opened_the_issue() {
    let mut job = Job::start().await;
    // The issue stays as it is between its creation and the note of who was told.
    job.github.fail("PATCH", "", Fault::Status(403), 1);
    job.fail(0).await;
    assert!(!job.fail(0).await.unheard);
    assert_eq!(job.chat.news().len(), 1);
    job.fail(1).await;
    assert_eq!(
        job.chat.news().len(),
        2,
        "a run that never finished telling is not waited for"
    );
}

#[tokio::test]
async fn duplicates_that_a_slow_list_hid_are_merged_later() {
    let mut job = Job::start().await;
    job.fail(0).await;
    job.github
        .repo(|repo| _ = repo.issue(BOT, "twin", &repo.issues[0].body.clone()));
    job.fail(1).await;
    assert_eq!(job.open(), [true, false]);
}

#[tokio::test]
async fn a_write_that_meets_a_server_error_happens_exactly_once() {
    for fault in [Fault::LostReply, Fault::Status(500)] {
        let mut job = Job::start().await;
        job.github.fail("POST", "/issues", fault, 1);
        job.github.fail("POST", "/comments", fault, 1);
        assert_eq!(job.fail(0).await.warnings, [""; 0]);
        assert_eq!(job.fail(24).await.warnings, [""; 0]);
        assert_eq!(
            (job.open(), job.github.issues()[0].comments.len()),
            (vec![true], 1),
            "{fault:?}"
        );
    }
}

#[tokio::test]
async fn odd_names_labels_and_sizes_fit_githubs_limits() {
    let mut job = Job::start().await;
    job.people.labels = vec!["l".repeat(80), "ops".into()];
    let body = format!("{}the cause", "語".repeat(70_000));
    let odd = Alert {
        name: format!("日報 --> \"a\" {}", "n".repeat(400)),
        body,
        ..alert(Outcome::Failed, Some("exit"))
    };
    for hours in [0, 1] {
        assert_eq!(job.tell(hour(hours), &odd).await.warnings, [""; 0]);
    }
    let [issue] = &job.github.issues()[..] else {
        panic!()
    };
    assert!(issue.title.starts_with("日報 --> \"a\" n") && issue.title.ends_with(": exit"));
    assert!(issue.body.contains("the cause") && issue.labels.len() == 2);
}

#[tokio::test]
async fn a_bad_assignee_costs_only_a_warning_and_the_default_is_the_owner() {
    let mut job = Job::start().await;
    job.people.assignees = vec![format!("@{USER} nobody")];
    let told = job.fail(0).await;
    assert_eq!(told.warnings.len(), 1);
    job.succeed(1).await;
    job.people.assignees.clear();
    job.github.repo(|repo| repo.personal = true);
    job.fail(2).await;
    assert_eq!(
        job.github
            .issues()
            .iter()
            .map(|issue| issue.assignees.join(","))
            .collect::<Vec<_>>(),
        [USER, "acme"]
    );
}
