//! The job action under act.

use serde_json::{Value, json};

use super::act::Act;
use crate::support::provider::{asked, daily, first_gives, provider};

const CALLS: &str = r#"
import sys
from google import genai
client = genai.Client()
print("answer:", ", ".join(client.models.generate_content(model="first", contents=item).text for item in sys.argv[1]))
"#;
const NODE_ACTION: &str = r#"
const base = process.env.GOOGLE_GEMINI_BASE_URL ?? "https://generativelanguage.googleapis.com";
const reply = await fetch(`${base}/v1beta/models/first:generateContent`, {
  method: "POST",
  headers: { "x-goog-api-key": process.env.INPUT_KEY },
  body: JSON.stringify({ contents: [{ parts: [{ text: "node" }] }] }),
});
console.log("answer:", (await reply.json()).candidates[0].content.parts[0].text);
"#;

fn workflow(inputs: Value, steps: &[Value]) -> String {
    let first = [
        json!({"uses": "org/quota-guard/job@v1", "with": inputs}),
        json!({"uses": "actions/checkout@v5"}),
    ];
    let workflow = json!({
        "name": "News",
        "on": {"schedule": [{"cron": "26 21 * * *"}]},
        "jobs": {"news": {"runs-on": "ubuntu-latest", "steps": ([&first, steps].concat())}},
    });
    serde_yaml::to_string(&workflow).unwrap()
}

fn python(items: &str) -> Value {
    json!({"run": format!("python news.py {items}"), "env": {"GEMINI_API_KEY": "${{ secrets.GEMINI_API_KEY }}"}})
}

#[tokio::test]
#[ignore = "needs act"]
async fn one_step_guards_a_script_and_a_node_action_and_names_the_step_that_fails() {
    let may_fail = |name| json!({"name": name, "run": format!("[ \"$FAILS\" != {name} ]")});
    let action = json!({"uses": "./ask", "with": {"key": "${{ secrets.GEMINI_API_KEY }}"}});
    let steps = [may_fail("Install"), python("a"), action, may_fail("Push")];
    let text = workflow(
        json!({"fallback_models": "${{ vars.MODEL_FALLBACK }}", "intercept": true}),
        &steps,
    );
    let act = Act::new(&text, first_gives(daily()).await).await;
    act.write("news.py", CALLS);
    act.write(
        "ask/action.yml",
        "name: ask\ninputs: {key: {}}\nruns: {using: node20, main: ask.mjs}\n",
    );
    act.write("ask/ask.mjs", NODE_ACTION);
    for (issues, name) in [(1, "Install"), (2, "Push")] {
        let listed =
            json!({"id": 1, "name": "news", "steps": [{"name": name, "conclusion": "failure"}]});
        act.github.repo(|repo| repo.run_jobs = vec![listed]);
        assert!(!act.run(&[("FAILS", name)]).await.green);
        let all = act.github.issues();
        assert_eq!((all.len(), all[issues - 1].open), (issues, true));
        assert!(
            all[issues - 1]
                .title
                .contains(&format!("step \"{name}\" failed")),
            "{all:?}"
        );
        let job = act.run(&[]).await;
        assert_eq!(
            (job.green, job.printed("answer")),
            (true, vec!["second answers a", "second answers node"])
        );
        assert!(act.github.issues().iter().all(|issue| !issue.open));
    }
    assert_eq!(
        asked(&act.provider)
            .iter()
            .filter(|model| *model == "first")
            .count(),
        1
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn the_next_job_skips_the_spent_model_and_replays_answers() {
    let mut second_has = 2;
    let provider = provider(move |model| {
        second_has -= i32::from(model == "second");
        (model == "first" || model == "second" && second_has < 0).then(daily)
    });
    let text = workflow(
        json!({"fallback_models": "second${{ env.MORE }}"}),
        &[python("abc")],
    );
    let act = Act::new(&text, provider.await).await;
    act.write("news.py", CALLS);
    let job = act.run(&[]).await;
    assert!(!job.green && job.log.contains("deferred: "));
    let job = act
        .run(&[
            ("MORE", ",third"),
            ("QUOTA_GUARD_NOW", "2026-07-14T20:00:00Z"),
        ])
        .await;
    assert_eq!(
        (job.green, job.printed("answer")),
        (
            true,
            vec!["second answers a, second answers b, third answers c"]
        )
    );
    assert_eq!(
        asked(&act.provider),
        ["first", "second", "second", "second", "third"]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_step_action_inside_has_one_issue_and_keeps_the_state_that_it_had_alone() {
    let command = r#"echo "note: [$(cat "$QUOTA_GUARD_STATE/note")]"; echo kept > "$QUOTA_GUARD_STATE/note"; python news.py a; exit $CODE"#;
    let mut step = python("a");
    step = json!({"uses": "org/quota-guard@v1", "with": {"command": command, "fallback_models": "second"}, "env": step["env"]});
    let inside = workflow(json!({}), &[step]);
    let act = Act::new(
        &inside.replace(
            "- uses: org/quota-guard/job@v1\n      with: {}",
            "- run: 'true'",
        ),
        first_gives(daily()).await,
    )
    .await;
    act.write("news.py", CALLS);
    assert_eq!(act.run(&[]).await.printed("saved").len(), 2);
    act.write(crate::support::github::WORKFLOW_PATH, &inside);
    let job = act.run(&[("CODE", "3")]).await;
    assert_eq!(
        (job.green, job.printed("note"), job.printed("saved").len()),
        (false, vec!["[kept]"], 0)
    );
    assert_eq!(
        (act.github.issues().len(), asked(&act.provider)),
        (1, ["first", "second", "second"].map(String::from).to_vec())
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_step_action_s_own_chain_wins_and_the_guard_serves_as_a_shell() {
    let step_action = |inputs: Value| json!({"uses": "org/quota-guard@v1", "with": inputs, "env": python("")["env"]});
    let mut as_shell = python("c");
    as_shell["shell"] = json!("quota-guard {0}");
    let steps = [
        step_action(json!({"command": "python news.py a"})),
        step_action(
            json!({"command": "python news.py b || echo answer: none", "fallback_models": "none", "on_exhausted": "run"}),
        ),
        as_shell,
        json!({"run": "import subprocess; subprocess.run(['python', 'news.py', 'd'])", "shell": "python", "env": python("")["env"]}),
    ];
    let act = Act::new(
        &workflow(json!({"fallback_models": "second"}), &steps),
        first_gives(daily()).await,
    )
    .await;
    act.write("news.py", CALLS);
    let job = act.run(&[]).await;
    assert_eq!(
        job.printed("answer"),
        [
            "second answers a",
            "none",
            "second answers c",
            "second answers d"
        ]
    );
    assert!(job.green && !job.log.contains("these steps"));
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_large_output_does_not_keep_a_tolerated_failure_from_being_told() {
    let large = json!({"id": "large", "run": "echo \"text=$(seq -s , 50000)\" >> $GITHUB_OUTPUT"});
    let failing = json!({"id": "post", "uses": "./fails", "continue-on-error": true});
    let text = workflow(
        json!({"steps": "${{ toJSON(steps.*.outcome) }}"}),
        &[large, failing],
    );
    let act = Act::new(&text, provider(|_| None).await).await;
    act.write(
        "fails/action.yml",
        "name: fails\nruns: {using: node20, main: fail.mjs}\n",
    );
    act.write("fails/fail.mjs", "process.exit(1);");
    assert!(act.run(&[]).await.green);
    assert!(
        act.github.issues()[0]
            .body
            .contains("A step failed, and the job went on")
    );
}
