//! Whatever the workflow takes from `secrets` stays in, whatever it is called.

use serde_json::{Value, json};

use crate::job::{Runner, run_step};
use crate::support::chat::Chat;
use crate::support::github::{GitHub, WORKFLOW_PATH};
use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::server::REFUSING;

const CODE: &str = "plain words 1234";
const FAILING: &str = "echo \"login with plain words $((1233 + 1)) failed\"; exit 1";

/// All that people are told of a failing command in a private repository. `job` is null where no workflow can be read.
async fn told(job: Value, settings: impl FnOnce(Guard) -> Guard, script: &str) -> String {
    let github = GitHub::start().await;
    let webhook = Chat::start("webhook").await;
    let guard = github
        .point(crate::support::provider::job(REFUSING))
        .input("notify", &webhook.url);
    let guard = guard.env("GITHUB_EVENT_PATH", "event.json");
    guard.write("event.json", r#"{"repository": {"private": true}}"#);
    if !job.is_null() {
        guard.write(
            WORKFLOW_PATH,
            json!({"on": "workflow_dispatch", "jobs": {"digest": job}}).to_string(),
        );
    }
    let run = settings(guard).run(script).await;
    format!(
        "{}\n{}\n{}",
        github.issues()[0].body,
        webhook.server.requests()[0].text(),
        run.report
    )
}

fn guard_step(env: Value) -> Value {
    json!({"uses": "org/quota-guard@v1", "with": {"command": "./send"}, "env": env})
}

#[tokio::test]
async fn a_variable_that_is_filled_from_a_secret_is_one() {
    let in_address = format!("smtp://mail.example.org/?code={CODE}&port=25");
    let as_lines = format!("PORT=25\nMAIL_CODE=\"{CODE}\"");
    let as_json = json!({"mail": {"code": CODE}}).to_string();
    for (job, value) in [
        (
            json!({"steps": [guard_step(json!({"MAIL_CODE": "${{ secrets.MAIL_CODE }}"}))]}),
            CODE,
        ),
        (
            json!({"steps": [guard_step(json!({"MAIL_CODE": "${{ secrets.DOTENV }}"}))]}),
            &as_lines,
        ),
        (
            json!({"steps": [guard_step(json!({"MAIL_CODE": "${{ secrets.JSON }}"}))]}),
            &as_json,
        ),
        (
            json!({"env": {"MAIL_CODE": "${{secrets['x'] || vars.X}}"}, "steps": [guard_step(json!({}))]}),
            CODE,
        ),
        (
            json!({"steps": [guard_step(json!({"MAIL_CODE": "smtp://mail.example.org/?code=${{ SECRETS.A }}&port=25"}))]}),
            &in_address,
        ),
    ] {
        let told = told(job.clone(), |guard| guard.env("MAIL_CODE", value), FAILING).await;
        assert!(
            told.contains("login with *** failed") && !told.contains(CODE),
            "{job}: {told}"
        );
    }
}

#[tokio::test]
async fn output_is_quoted_only_where_the_secrets_are_known_or_the_user_asks() {
    let in_command = json!({"uses": "org/quota-guard@v1", "with": {"command": "./send ${{ secrets.MAIL_CODE }}"}});
    let writes_file = json!({"run": "echo ${{ secrets.MAIL_CODE }} > code.txt"});
    let hands_on = json!({"run": "./configure", "env": {"CODE": "${{ secrets.MAIL_CODE }}"}});
    let own_token =
        json!({"uses": "actions/checkout@v5", "with": {"token": "${{ secrets.GITHUB_TOKEN }}"}});
    let plain = guard_step(json!({}));
    let with_code = |written: &str| guard_step(json!({"CODE": written}));
    for (job, is_quoted) in [
        (json!(null), false),
        (json!({"steps": [in_command]}), false),
        (
            json!({"services": {"db": {"env": {"CODE": "${{ secrets.MAIL_CODE }}"}}}, "steps": [plain]}),
            false,
        ),
        (json!({"steps": [writes_file, plain]}), false),
        (json!({"steps": [hands_on, plain]}), false),
        (
            json!({"steps": [hands_on, with_code("${{ secrets.OTHER }}")]}),
            false,
        ),
        (
            json!({"steps": [writes_file, with_code("${{ secrets.MAIL_CODE != '' }}")]}),
            false,
        ),
        (
            json!({"steps": [writes_file, with_code("${{ secrets.OTHER || secrets.MAIL_CODE }}")]}),
            false,
        ),
        (
            json!({"steps": [with_code("${{ vars.USER }} ${{ secrets.MAIL_CODE }}")]}),
            false,
        ),
        (
            json!({"steps": [with_code("${{ format('x={0}', secrets.MAIL_CODE) }}")]}),
            false,
        ),
        (
            json!({"steps": [with_code("${{ toJSON(secrets) }}")]}),
            false,
        ),
        (
            json!({"env": {"CODE": "${{ secrets.MAIL_CODE }}"}, "steps": [with_code("none")]}),
            false,
        ),
        (
            json!({"steps": [{"uses": "./.github/actions/news"}]}),
            false,
        ),
        (
            json!({"uses": "./.github/workflows/called.yml", "secrets": "inherit"}),
            false,
        ),
        (json!({"steps": [own_token, plain, hands_on]}), true),
    ] {
        assert_eq!(
            told(job.clone(), |guard| guard, FAILING)
                .await
                .contains(CODE),
            is_quoted,
            "{job}"
        );
    }
    assert!(
        told(json!(null), |guard| guard.input("log_lines", 5), FAILING)
            .await
            .contains(CODE)
    );
}

#[tokio::test]
async fn an_error_that_was_read_from_the_output_is_output_too() {
    let script = "echo \"openai.RateLimitError: Error code: 429 - requests per day, for plain words $((1233 + 1))\"; exit 1";
    let told = told(json!(null), |guard| guard, script).await;
    assert!(
        told.contains("daily_quota") && !told.contains(CODE),
        "{told}"
    );
}

#[tokio::test]
async fn a_secret_given_as_a_model_is_not_stored_and_its_quota_is_still_remembered() {
    let secret = "private-deployment-7f3a9c";
    let upstream = provider(move |model| (model == secret).then(daily)).await;
    let job = job(&upstream.url)
        .env("DEPLOYMENT_SECRET", secret)
        .input("fallback_models", "second");
    let job = job.input("daily_limit", format!("{secret}=50"));
    for prompt in ["a", "b"] {
        assert_eq!(
            job.run(&format!("ask $DEPLOYMENT_SECRET {prompt}"))
                .await
                .verdict(),
            "ok"
        );
    }
    assert_eq!(asked(&upstream), [secret, "second", "second"]);
    assert_eq!(
        job.shell("grep -rl private-deployment state").await.stdout,
        ""
    );
}

#[tokio::test]
async fn a_job_keeps_out_a_model_whose_secret_only_one_step_has() {
    let secret = "private-deployment-7f3a9c";
    let github =
        crate::job::github(json!([{"run": "./ask", "env": {"M": "${{ secrets.M }}"}}])).await;
    let upstream = provider(|_| None).await;
    let machine = crate::job::job(&github, &upstream.url);
    let runner = Runner::start(&machine, &[]).await;
    let step = run_step(
        &runner.later().env("M", secret),
        "bash -e {0}",
        &format!("{CLIENT}\nask $M a"),
    )
    .await;
    assert_eq!(step.code, Some(0), "{step:?}");
    let end = runner.end("success").await;
    assert!(
        end.verdict() == "ok" && !format!("{end:?}").contains(secret),
        "{end:?}"
    );
    assert_eq!(
        machine
            .shell("grep -rl private-deployment state")
            .await
            .stdout,
        ""
    );
}
