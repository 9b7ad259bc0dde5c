//! A guarded step inside a guarded job.

use serde_json::json;

use super::{Runner, fail_step, github, job};
use crate::support::chat::Chat;
use crate::support::guard::binary;
use crate::support::provider::{asked, daily, first_gives};
use crate::support::server::Reply;

#[tokio::test]
async fn it_has_the_job_s_chain_unless_one_is_written_on_it() {
    for (of_job, of_step, model) in [
        ("second", "(left out)", "second"),
        ("", "third", "third"),
        ("second", "third", "third"),
    ] {
        let github = github(json!([])).await;
        let provider = first_gives(daily()).await;
        let runner =
            Runner::start(&job(&github, &provider.url), &[("fallback_models", of_job)]).await;
        runner.step("ask other a").await;
        let step = runner
            .later()
            .input("report", "report.json")
            .input("fallback_models", of_step);
        let step = step.run("ask first b").await;
        assert_eq!(
            (step.verdict(), step.answers()),
            ("ok".into(), vec![format!("{model} answers b")])
        );
        assert_eq!(
            runner.step("ask other a").await.answers(),
            ["other answers a"]
        );
        let end = runner.end("success").await;
        assert_eq!(
            (end.verdict(), &end.report["requests"]),
            ("ok".into(), &json!(3))
        );
        assert_eq!(asked(&provider), ["other", "first", model, "other"]);
    }
}

#[tokio::test]
async fn a_default_that_is_written_on_it_wins() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(
        &job(&github, &provider.url),
        &[("fallback_models", "second")],
    )
    .await;
    let step = runner.later().input("report", "report.json");
    assert_eq!(
        step.input("fallback_models", "none")
            .run("ask first a")
            .await
            .verdict(),
        "deferred daily_quota"
    );
    runner.end("success").await;

    let runner = Runner::start(&job(&github, &provider.url), &[("gateway", "false")]).await;
    let step = runner.later().input("report", "report.json");
    let step = step.input("gateway", true).run("ask other a").await;
    assert_eq!(step.report["requests"], 1);
    runner.end("success").await;
}

#[tokio::test]
async fn an_empty_chain_means_auto_on_the_job_and_on_it() {
    let models = ["first", "second"].map(|name| json!({"name": format!("models/{name}")}));
    for (of_job, of_step, model) in [
        ("", "(left out)", "second"),
        ("(left out)", "", "second"),
        ("third", "", "third"),
    ] {
        let github = github(json!([])).await;
        let provider = first_gives(daily()).await;
        provider.set_list(Reply::json(200, &json!({"models": models})));
        let runner =
            Runner::start(&job(&github, &provider.url), &[("fallback_models", of_job)]).await;
        let step = runner.later().input("report", "report.json");
        let step = step
            .input("fallback_models", of_step)
            .run("ask first a")
            .await;
        assert_eq!(step.answers(), [format!("{model} answers a")], "{step:?}");
        if of_job != "(left out)" {
            let script = runner.step("ask first b").await;
            assert_eq!(script.answers(), [format!("{model} answers b")]);
        }
        assert_eq!(runner.end("success").await.verdict(), "ok");
    }
}

#[tokio::test]
async fn the_job_s_min_answered_fails_it_unless_it_has_a_rule_of_its_own() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[("min_answered", "100%")]).await;
    let step = runner
        .later()
        .input("report", "report.json")
        .input("on_exhausted", "run");
    assert!(!step.run("ask first a || true").await.is_green());
    assert!(
        step.input("fail_on", "failed")
            .run("ask first a || true")
            .await
            .is_green()
    );
    runner.end("failure").await;
}

#[tokio::test]
async fn a_guard_that_a_script_starts_is_one_more_step() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(
        &job(&github, &provider.url),
        &[("fallback_models", "second")],
    )
    .await;
    let script = format!(
        "export -f ask; {} run --fallback-models third -- bash -c 'ask first a'",
        binary().display()
    );
    assert_eq!(runner.step(&script).await.answers(), ["third answers a"]);
    let end = runner.end("success").await;
    assert_eq!(
        (
            end.verdict(),
            &end.report["requests"],
            &end.report["warnings"]
        ),
        ("ok".into(), &json!(1), &json!([]))
    );
}

#[tokio::test]
async fn its_trouble_is_told_once_by_the_job_and_where_it_asked() {
    for (script, fail_on, status, verdict) in [
        ("exit 3", "", "failure", "failed exit"),
        ("ask first a", "", "failure", "deferred daily_quota"),
        ("ask first a", "failed", "success", "deferred daily_quota"),
    ] {
        let github = github(json!([])).await;
        let provider = first_gives(daily()).await;
        let chat = Chat::start("slack").await;
        let runner = Runner::start(&job(&github, &provider.url), &[]).await;
        let step = runner
            .later()
            .input("report", "report.json")
            .input("notify", &chat.url);
        let step = step.input("fail_on", fail_on).run(script).await;
        assert_eq!(
            (step.verdict(), step.is_green(), github.issues().len()),
            (verdict.into(), status == "success", 0)
        );
        let end = runner.end(status).await;
        assert_eq!((end.verdict(), end.is_green()), (verdict.into(), true));
        assert_eq!((github.issues().len(), chat.messages().len()), (1, 1));
    }
}

#[tokio::test]
async fn a_later_failure_outranks_its_success() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    assert_eq!(
        runner
            .later()
            .input("report", "report.json")
            .run("ask other a")
            .await
            .verdict(),
        "ok"
    );
    fail_step(&github, "Push", 5);
    let end = runner.end("failure").await;
    assert_eq!(
        (end.verdict(), &end.report["models_used"]),
        ("failed step".into(), &json!(["other"]))
    );
}

#[tokio::test]
async fn a_failed_push_is_named_after_its_tolerated_failure() {
    let github = github(json!([{"uses": "org/quota-guard@v1", "continue-on-error": true}])).await;
    for fail_on in ["failed", "never"] {
        let runner = Runner::start(&job(&github, "http://127.0.0.1:1"), &[]).await;
        runner
            .later()
            .input("report", "report.json")
            .input("fail_on", fail_on)
            .run("exit 3")
            .await;
        fail_step(&github, "Push", 5);
        assert_eq!(
            runner.end("failure").await.report["headline"],
            "step \"Push\" failed"
        );
    }
}

#[tokio::test]
async fn a_strict_job_is_red_for_its_milder_trouble() {
    let github = github(json!([])).await;
    let runner = Runner::start(
        &job(&github, "http://127.0.0.1:1"),
        &[("fail_on", "degraded")],
    )
    .await;
    assert!(
        runner
            .later()
            .input("report", "report.json")
            .run("echo hm > $QUOTA_GUARD_NOTICES")
            .await
            .is_green()
    );
    let end = runner.end("success").await;
    assert_eq!(
        (end.verdict(), end.is_green()),
        ("degraded notice".into(), false)
    );
}

#[tokio::test]
async fn the_job_counts_the_unanswered_requests_of_both_kinds_of_step() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    runner
        .later()
        .input("report", "report.json")
        .run("ask first a || true")
        .await;
    runner
        .step("ask first b || true; ask first c || true")
        .await;
    assert_eq!(runner.end("success").await.report["unanswered"], 3);
}

#[tokio::test]
async fn a_script_that_fails_after_it_was_allowed_to_is_the_job_s_failure() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    runner
        .later()
        .input("report", "report.json")
        .input("fail_on", "degraded")
        .run("ask first a || true")
        .await;
    fail_step(&github, "Publish", 0);
    runner.step("exit 1").await;
    assert_eq!(runner.end("failure").await.verdict(), "failed step");
}
