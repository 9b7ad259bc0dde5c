//! How a guarded job's end is judged and told.

use serde_json::json;

use super::{Runner, fail_step, github, job};
use crate::support::provider::{END_OF_ERROR, KEY, asked, daily, error, first_gives, provider};

#[tokio::test]
async fn later_steps_fall_back_and_the_next_job_skips_the_spent_model() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let job = job(&github, &provider.url);
    for _ in 0..2 {
        let runner = Runner::start(&job, &[("fallback_models", "second")]).await;
        assert!(runner.proceeds());
        assert_eq!(
            runner.step("ask first a").await.answers(),
            ["second answers a"]
        );
        assert_eq!(
            runner.step("ask first b").await.answers(),
            ["second answers b"]
        );
        let end = runner.end("success").await;
        assert_eq!(
            (end.verdict(), end.is_green(), &end.report["requests"]),
            ("ok".into(), true, &json!(2))
        );
    }
    assert_eq!(
        asked(&provider),
        ["first", "second", "second", "second", "second"]
    );
    assert_eq!(github.issues().len(), 0);
}

#[tokio::test]
async fn a_failed_step_is_named_and_the_next_good_job_closes_its_issue() {
    let github = github(json!([])).await;
    let provider = provider(|_| None).await;
    let job = job(&github, &provider.url);
    fail_step(&github, "Run pip install <b>@all</b>", 0);
    let end = Runner::start(&job, &[]).await.end("failure").await;
    assert_eq!(end.verdict(), "failed step");
    assert_eq!(
        end.report["summary"],
        "The run failed. The job failed at the step \"Run pip install <b>@all</b>\"."
    );
    assert!(
        github.issues()[0].title.contains("pip install")
            && !github.issues()[0].body.contains("<b>@all")
    );
    let runner = Runner::start(&job, &[]).await;
    runner.step("ask first a").await;
    assert_eq!(runner.end("success").await.verdict(), "ok");
    assert_eq!(
        github
            .issues()
            .iter()
            .map(|issue| issue.open)
            .collect::<Vec<_>>(),
        [false]
    );
}

#[tokio::test]
async fn a_refusal_explains_only_the_step_that_met_it() {
    for (refusal, began, verdict) in [
        (daily(), -5, "deferred daily_quota"),
        (daily(), 5, "failed step"),
        (error(401, "API key not valid"), -5, "failed auth"),
    ] {
        let github = github(json!([])).await;
        let provider = first_gives(refusal).await;
        let runner = Runner::start(&job(&github, &provider.url), &[]).await;
        runner.step("ask first a").await;
        fail_step(&github, "Publish", began);
        let end = runner.end("failure").await;
        assert_eq!(end.verdict(), verdict);
        assert!(
            end.report["summary"]
                .as_str()
                .unwrap()
                .ends_with("the step \"Publish\"."),
            "{}",
            end.report
        );
    }
}

#[tokio::test]
async fn a_key_that_only_a_later_step_has_is_masked() {
    let github = github(json!([])).await;
    let provider = first_gives(daily()).await;
    let runner = Runner::start(&job(&github, &provider.url), &[]).await;
    runner
        .step(r#"ask first a || true; echo "lost with $GEMINI_API_KEY and a-password" >> "$QUOTA_GUARD_NOTICES""#)
        .await;
    let end = runner.end("success").await;
    assert_eq!(
        (end.verdict(), &end.report["notices"]),
        (
            "degraded daily_quota".into(),
            &json!(["The job's log ends with 1 notice from its steps."])
        )
    );
    assert!(
        end.ran
            .stderr
            .contains("notice: lost with *** and a-password")
            && !format!("{:?}", github.issues()).contains("a-password")
    );
    let told = format!("{end:?} {:?}", github.issues());
    assert!(
        github.issues()[0].body.contains(END_OF_ERROR) && !told.contains(KEY),
        "{told}"
    );
}

#[tokio::test]
async fn a_step_that_cannot_be_named_is_still_told() {
    let github = github(json!([])).await;
    github.repo(|repo| repo.denied = vec!["actions: read"]);
    let end = Runner::start(&job(&github, "http://127.0.0.1:1"), &[])
        .await
        .end("failure")
        .await;
    assert_eq!(
        (end.verdict(), github.issues().len()),
        ("failed step".into(), 1)
    );
    assert!(
        end.report["warnings"].to_string().contains("actions: read"),
        "{}",
        end.report
    );
}

#[tokio::test]
async fn a_cancel_and_the_job_s_timeout_are_told() {
    for (ended, verdict) in [
        ("2026-07-14T19:02:00Z", "failed cancelled"),
        ("2026-07-14T19:10:00Z", "failed timeout"),
    ] {
        let github = github(json!([])).await;
        github.repo(|repo| {
            repo.workflow(
                "news.yml",
                "on: push\njobs: {digest: {timeout-minutes: 10}}",
            )
            .id
        });
        let job = job(&github, "http://127.0.0.1:1")
            .env("QUOTA_GUARD_SPEED", 1)
            .now("2026-07-14T19:00:00Z");
        let mut runner = Runner::start(&job, &[]).await;
        runner.guard = runner.guard.now(ended);
        assert_eq!(
            (
                runner.end("cancelled").await.verdict(),
                github.issues().len()
            ),
            (verdict.into(), 1)
        );
    }
}

#[tokio::test]
async fn proceed_is_false_with_quota_spent_and_steps_that_run_anyway_are_judged_by_their_work() {
    let tested = json!([{"if": "steps.guard.outputs.proceed == 'true'", "run": "ask"}]);
    for (steps, asks, verdict) in [
        (&tested, false, "deferred daily_quota"),
        (&tested, true, "ok"),
        (&json!([]), false, "ok"),
    ] {
        let github = github(steps.clone()).await;
        let provider = provider(|_| None).await;
        let own = [
            ("model", "first"),
            ("remaining_pct", "0"),
            ("GEMINI_API_KEY", KEY),
        ];
        let runner = Runner::start(&job(&github, &provider.url), &own).await;
        assert!(!runner.proceeds());
        if asks {
            assert_eq!(
                runner.step("ask first a").await.answers(),
                ["first answers a"]
            );
        }
        assert_eq!(runner.end("success").await.verdict(), verdict);
    }
}

#[tokio::test]
async fn the_run_cap_counts_each_job_once() {
    let github = github(json!([{"if": "steps.guard.outputs.proceed == 'true'"}])).await;
    let job = job(&github, "http://127.0.0.1:1").now("2026-07-14T19:00:00Z");
    let mut seen = Vec::new();
    for _ in 0..3 {
        let runner = Runner::start(&job, &[("max_runs_per_day", "2")]).await;
        seen.push((runner.proceeds(), runner.end("success").await.verdict()));
    }
    assert_eq!(
        seen,
        [
            (true, "ok".into()),
            (true, "ok".into()),
            (false, "deferred run_cap".to_owned())
        ]
    );
}

#[tokio::test]
async fn a_checked_out_file_is_not_the_expected_output() {
    let checkout = "cd work; echo old > news.md; sleep 0.05; mkdir -p .git/logs; touch .git/logs/HEAD; sleep 0.05";
    for (then, verdict) in [
        ("true", "failed missing_output"),
        ("echo new > news.md", "ok"),
    ] {
        let github = github(json!([])).await;
        let runner = Runner::start(
            &job(&github, "http://127.0.0.1:1"),
            &[("expect_files", "*.md")],
        )
        .await;
        runner.step(&format!("{checkout}; {then}")).await;
        assert_eq!(runner.end("success").await.verdict(), verdict);
    }
}

#[tokio::test]
async fn an_action_s_failure_under_continue_on_error_is_told_where_the_outcomes_are_passed_and_else_called_unseen()
 {
    let github =
        github(json!([{"id": "news", "uses": "acme/news@v1", "continue-on-error": true}])).await;
    let job = job(&github, "http://127.0.0.1:1");
    let unseen = Runner::start(&job, &[]).await.end("success").await;
    assert!(
        unseen.report["warnings"]
            .to_string()
            .contains("continue-on-error is not seen")
    );
    let end = Runner::start(&job, &[("QUOTA_GUARD_JOB_FAILURES", "1")])
        .await
        .end("success")
        .await;
    assert_eq!(
        (end.verdict(), end.is_green()),
        ("degraded notice".into(), true)
    );
    assert!(
        !end.report["warnings"]
            .to_string()
            .contains("continue-on-error")
    );
    assert!(
        github.issues()[0]
            .body
            .contains("failed, and the job went on")
    );
}

#[tokio::test]
async fn a_script_s_failure_under_continue_on_error_is_told_unless_it_is_an_action_s_own_affair() {
    let tolerating = json!([{"id": "news", "run": "false", "continue-on-error": true}]);
    for (steps, script, verdict) in [
        (&tolerating, "false", "degraded notice"),
        (&json!([]), "false", "ok"),
        (&json!([]), "ask a a; false", "degraded notice"),
    ] {
        let github = github(steps.clone()).await;
        let provider = provider(|_| None).await;
        let runner = Runner::start(
            &job(&github, &provider.url).env("GITHUB_ACTION", "news"),
            &[],
        )
        .await;
        runner.step(script).await;
        let end = runner.end("success").await;
        assert_eq!(
            (end.verdict(), end.ran.stderr.contains("\"news\" failed")),
            (verdict.into(), verdict != "ok")
        );
    }
}

#[tokio::test]
async fn a_job_that_fails_before_the_guard_s_step_is_told_unless_that_step_was_switched_off() {
    let conditional =
        "on: push\njobs: {digest: {steps: [{uses: org/quota-guard/job@v1, if: vars.GUARD}]}}";
    let cases = [
        (false, "Pre Harden", "failure", 1),
        (false, "Pre Harden", "success", 0),
        (true, "Pre Harden", "failure", 1),
        (true, "Publish", "failure", 0),
    ];
    for (is_conditional, step, status, issues) in cases {
        let github = github(json!([])).await;
        if is_conditional {
            github.repo(|repo| repo.workflow("news.yml", conditional).id);
        }
        fail_step(&github, step, 0);
        job(&github, "http://127.0.0.1:1")
            .env("QUOTA_GUARD_JOB_STATUS", status)
            .call(&["job", "end"])
            .await;
        assert_eq!(
            github.issues().len(),
            issues,
            "{is_conditional} {step} {status}"
        );
        assert!(
            github
                .issues()
                .iter()
                .all(|issue| issue.title.contains(step))
        );
    }
}
