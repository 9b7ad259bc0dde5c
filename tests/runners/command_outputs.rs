//! What the command writes to `GITHUB_OUTPUT` comes back.

use serde_json::{Value, json};

use super::job_with;
use crate::support::{chat::Chat, github::GitHub, guard::Guard};

fn job(github: &GitHub) -> Guard {
    job_with(github, "").env("GITHUB_OUTPUT", "outputs")
}

fn output(job: &Guard) -> Value {
    job.read("outputs")
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("command_outputs="))
        .unwrap()
        .parse()
        .unwrap()
}

#[tokio::test]
async fn both_forms_come_back_as_the_runner_reads_them() {
    let github = GitHub::start().await;
    for (written, wanted) in [
        ("", json!({})),
        (
            "a=1\n\nb=x=y<<z\na=2\nempty=",
            json!({ "a": "2", "b": "x=y<<z", "empty": "" }),
        ),
        (
            "a<<E=\n\"一\"\nb=1\n E=\n\nE=\nc<<E\nE",
            json!({ "a": "\"一\"\nb=1\n E=\n", "c": "" }),
        ),
        (
            "\u{feff}a=1\r\nb<<E\r\nx\r\ny\r\nE\r\n",
            json!({ "a": "1", "b": "x\r\ny" }),
        ),
        (
            "outcome=mine\nnonsense\nopen<<E\nb=1\n",
            json!({ "outcome": "mine" }),
        ),
    ] {
        let job = job(&github);
        job.write("outputs", "earlier=1\n");
        job.write("written", written);
        let run = job.run("cat written >> $GITHUB_OUTPUT").await;
        assert_eq!(
            (run.verdict().as_str(), &run.report["command_outputs"]),
            ("ok", &wanted)
        );
        assert_eq!(output(&job), wanted);
        assert!(
            job.read("outputs")
                .starts_with(&format!("earlier=1\n{written}")),
            "a `run:` step keeps its outputs"
        );
    }
}

#[tokio::test]
async fn secrets_reach_later_steps_and_nothing_else() {
    let github = GitHub::start().await;
    let chat = Chat::start("webhook").await;
    let secrets = ["k7Qw9zLp2XvB4nRt", "m3Hs8dYc5JfG1aUe", "t6Vb0oNi4KxW7qZr"];
    let [known, masked, named] = secrets;
    let job = job(&github)
        .input("notify", &chat.url)
        .env("SERVICE_API_KEY", known);
    job.write(
        "written",
        format!("a={known}\nb={masked}\naccess_token={named}\nplain=unremarkable\n"),
    );
    let run = job
        .run(&format!(
            "echo ::add-mask::{masked}; cat written >> $GITHUB_OUTPUT; false"
        ))
        .await;
    assert_eq!(
        output(&job),
        json!({ "a": known, "b": masked, "access_token": named, "plain": "unremarkable" })
    );
    assert_eq!(run.report["command_outputs"]["plain"], "unremarkable");
    let state = job.shell("find state -type f -exec cat {} +").await.stdout;
    let told = [
        state,
        github.issues()[0].body.clone(),
        chat.messages()[0].clone(),
    ]
    .concat();
    assert!(!told.contains("unremarkable"), "{told}");
    for secret in secrets {
        assert!(
            !told.contains(secret) && !run.report.to_string().contains(secret),
            "{secret}: {}",
            run.report
        );
    }
}

#[tokio::test]
async fn a_value_too_large_costs_only_itself() {
    let github = GitHub::start().await;
    let job = job(&github);
    job.write(
        "written",
        format!("page={}\ncount=3\n", "x".repeat(1 << 20)),
    );
    let run = job.run("cat written > $GITHUB_OUTPUT").await;
    assert_eq!(
        (run.is_green(), output(&job)),
        (true, json!({ "count": "3" }))
    );
    assert!(
        run.ran
            .stderr
            .contains("command_outputs holds 1 MiB and lacks page"),
        "{}",
        run.ran.stderr
    );
}
