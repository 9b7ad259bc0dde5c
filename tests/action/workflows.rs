//! Whole workflows under act.

use serde_json::{Value, json};

use super::act::Act;
use super::{FEED, project_file};
use crate::support::provider::{END_OF_ERROR, KEY, asked, daily, first_gives, provider};

const ONE_CALL: &str = r#"
from google import genai
client = genai.Client()
print("answer:", client.models.generate_content(model="first", contents="the news").text)
"#;

const THREE_CALLS: &str = r#"
from google import genai
client = genai.Client()
answers = [client.models.generate_content(model="first", contents=item).text for item in "abc"]
print("answer:", ", ".join(answers))
"#;

/// The README's workflow with the job action, and the same with its step action in place of the script.
fn readme_workflows() -> [String; 2] {
    let readme = project_file("README.md");
    let mut blocks = readme
        .split("```yaml\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let whole = blocks.next().unwrap();
    let step = blocks.next().unwrap();
    let head = whole
        .split_once("      - uses: org/quota-guard/job@v1")
        .unwrap()
        .0;
    [
        whole.to_owned(),
        format!("{head}      - uses: actions/checkout@v5\n{step}"),
    ]
}

fn guard(inputs: Value) -> Value {
    json!({
        "id": "guard", "uses": "org/quota-guard@v1", "with": inputs,
        "env": {"GEMINI_API_KEY": "${{ secrets.GEMINI_API_KEY }}"},
    })
}

/// `steps`, then one that prints some outputs of the step `guard`.
fn workflow(steps: &[Value]) -> String {
    let outputs = ["outcome", "cause", "models_used", "replayed"]
        .map(|it| format!("${{{{ steps.guard.outputs.{it} }}}}"));
    let show = json!({"if": "always()", "run": "echo \"outputs: $OUTPUTS\"", "env": {"OUTPUTS": outputs.join("/")}});
    let steps = [&[json!({"uses": "actions/checkout@v5"})], steps, &[show]].concat();
    let workflow = json!({
        "name": "News",
        "on": {"schedule": [{"cron": "26 21 * * *"}], "workflow_dispatch": {}},
        "permissions": {"contents": "read", "actions": "read", "issues": "write"},
        "jobs": {"news": {"runs-on": "ubuntu-latest", "steps": steps}},
    });
    serde_yaml::to_string(&workflow).unwrap()
}

#[tokio::test]
#[ignore = "needs act"]
async fn the_readme_workflows_fall_back() {
    for workflow in readme_workflows() {
        let act = Act::new(&workflow, first_gives(daily()).await).await;
        act.write("digest.py", ONE_CALL);
        let job = act.run(&[]).await;
        assert_eq!(
            (job.green, job.printed("answer")),
            (true, vec!["second answers the news"])
        );
        assert_eq!(asked(&act.provider), ["first", "second"]);
        assert_eq!(act.github.issues().len(), 0);
    }
}

#[tokio::test]
#[ignore = "needs act"]
async fn the_readme_workflows_end_in_an_issue() {
    for workflow in readme_workflows() {
        let act = Act::new(&workflow, provider(|_| Some(daily())).await).await;
        act.write("digest.py", ONE_CALL);
        assert!(!act.run(&[]).await.green);
        assert_eq!(asked(&act.provider), ["first", "second", "third"]);
        let [issue] = &act.github.issues()[..] else {
            panic!("{:?}", act.github.issues())
        };
        assert!(
            issue.open && issue.body.contains(END_OF_ERROR) && !issue.body.contains(KEY),
            "{issue:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_late_run_learns_its_slot_from_the_run_history() {
    let show = json!({"run": "echo \"late: ${{ steps.guard.outputs.slot }} ${{ steps.guard.outputs.drift_seconds }}\""});
    let act = Act::new(
        &workflow(&[guard(json!({"command": "true"})), show]),
        first_gives(daily()).await,
    )
    .await;
    assert_eq!(
        act.run(&[]).await.printed("late"),
        ["2026-07-13T21:26:00Z 3000"]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn the_next_run_skips_the_spent_model_and_replays_what_a_red_run_paid_for() {
    let step = guard(
        json!({"command": "python digest.py", "fallback_models": "second${{ env.MORE }}", "fail_on": "deferred"}),
    );
    let mut second_has = 2;
    let provider = provider(move |model| {
        second_has -= i32::from(model == "second");
        (model == "first" || model == "second" && second_has < 0).then(daily)
    });
    let act = Act::new(&workflow(&[step]), provider.await).await;
    act.write("digest.py", THREE_CALLS);
    let job = act.run(&[]).await;
    assert_eq!(
        (job.green, job.printed("outputs")),
        (false, vec!["deferred/daily_quota/second/0"])
    );
    assert_eq!(
        asked(&act.provider),
        ["first", "second", "second", "second"]
    );

    let job = act
        .run(&[
            ("MORE", ",third"),
            ("QUOTA_GUARD_NOW", "2026-07-14T20:00:00Z"),
        ])
        .await;
    assert_eq!(
        job.printed("answer"),
        ["second answers a, second answers b, third answers c"]
    );
    assert_eq!(
        (job.green, job.printed("outputs")),
        (true, vec!["ok//second,third/2"])
    );
    assert_eq!(asked(&act.provider)[4..], ["third"]);
    assert_eq!(
        act.github
            .issues()
            .iter()
            .map(|issue| issue.open)
            .collect::<Vec<_>>(),
        [false]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn another_job_learns_of_the_spent_model_but_has_its_own_folder() {
    let command = r#"python digest.py; echo "kept: [$(ls "$QUOTA_GUARD_STATE")]"; touch "$QUOTA_GUARD_STATE/$JOB""#;
    let step =
        guard(json!({"command": command, "fallback_models": "second", "name": "${{ env.JOB }}"}));
    let act = Act::new(&workflow(&[step]), first_gives(daily()).await).await;
    act.write("digest.py", ONE_CALL);
    for (name, kept) in [("a", "[]"), ("b", "[]"), ("a", "[a]")] {
        assert_eq!(act.run(&[("JOB", name)]).await.printed("kept"), [kept]);
    }
    assert_eq!(
        asked(&act.provider),
        ["first", "second", "second", "second"]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn trouble_with_state_stops_nothing() {
    let step = guard(
        json!({"command": r#"echo "state: ${QUOTA_GUARD_STATE#"$PWD"/}""#, "state_dir": "mine"}),
    );
    let act = Act::new(&workflow(&[step]), first_gives(daily()).await).await;
    let assert_unharmed = async |changes, sign| {
        let job = act.run(changes).await;
        assert_eq!((job.green, job.printed("outputs")), (true, vec!["ok///0"]));
        assert!(job.printed("state")[0].starts_with("mine/jobs/") && job.log.contains(sign));
    };
    assert_unharmed(&[("CACHE_IS_DOWN", "1")], "the cache is down").await;
    let launcher = project_file("dist/launch")
        .replace("set -eo pipefail", "set -eo pipefail; [ \"$1\" != locate ]");
    act.scratch.write("action/dist/launch", launcher);
    assert_unharmed(&[], "State is not kept").await;
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_run_that_could_not_restore_hides_no_state() {
    let command =
        r#"cd "$QUOTA_GUARD_STATE"; echo "$RUN" >> notes; echo "notes: $(xargs < notes)""#;
    let act = Act::new(
        &workflow(&[guard(json!({"command": command}))]),
        first_gives(daily()).await,
    )
    .await;
    for (run, fails, notes) in [
        ("1", "", "1"),
        ("2", "yes", "2"),
        ("3", "", "1 3"),
        ("4", "yes", "4"),
        ("5", "", "1 3 5"),
    ] {
        let job = act
            .run(&[("RUN", run), ("CACHE_FAILS_TO_RESTORE", fails)])
            .await;
        assert_eq!(job.printed("notes"), [notes]);
    }
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_second_step_with_no_name_does_not_end_the_first_ones_incident() {
    let failing =
        json!({"uses": "org/quota-guard@v1", "with": {"command": "false", "fail_on": "never"}});
    let act = Act::new(
        &workflow(&[failing, guard(json!({"command": "true"}))]),
        first_gives(daily()).await,
    )
    .await;
    assert!(act.run(&[]).await.green);
    assert_eq!(
        act.github
            .issues()
            .iter()
            .map(|issue| issue.open)
            .collect::<Vec<_>>(),
        [true]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn doctor_passes_a_sound_workflow_and_fails_a_bad_cron() {
    let act = Act::new(
        &workflow(&[guard(json!({"mode": "Doctor"}))]),
        first_gives(daily()).await,
    )
    .await;
    let job = act.run(&[]).await;
    assert!(job.green && job.log.contains("nothing to fix") && job.printed("restored").is_empty());
    act.write(
        ".github/workflows/other.yml",
        &workflow(&[]).replace("26 21 * * *", "26 21 30 2 *"),
    );
    let job = act.run(&[]).await;
    assert!(!job.green && job.log.contains("other.yml:"));
}

#[tokio::test]
#[ignore = "needs act"]
async fn watch_tells_once_beside_a_guarded_step() {
    let watch = json!({"mode": "WATCH", "issue": false, "notify": "${{ secrets.NOTIFY_URL }}"});
    let steps = [
        json!({"uses": "org/quota-guard@v1", "with": watch}),
        guard(json!({"command": "true"})),
    ];
    let act = Act::new(&workflow(&steps), first_gives(daily()).await).await;
    act.github.repo(|repo| {
        repo.workflows[0].runs.clear();
        repo.workflows[0]
            .run("schedule", "2026-07-13T21:30:00Z")
            .conclusion = Some("failure");
    });
    // With no issue, only the cache can tell the second run that people know.
    for _ in 0..2 {
        let job = act.run(&[]).await;
        assert_eq!((job.green, act.slack.messages().len()), (true, 1));
        let owner = |key: &&str| {
            key.replace("first-", "")
                .split('-')
                .take(4)
                .collect::<String>()
        };
        assert_eq!(
            job.printed("saved")
                .iter()
                .map(owner)
                .collect::<std::collections::BTreeSet<_>>()
                .len(),
            3
        );
    }
    assert!(
        act.slack.messages()[0].contains("scheduled run failed"),
        "{:?}",
        act.slack.messages()
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_digest_is_delivered_and_not_repeated() {
    let mut step = guard(json!({"digest": "digest.yml", "model": "${{ vars.MODEL }}"}));
    step["env"]["NEWS"] = json!("${{ secrets.NOTIFY_URL }}");
    let show = json!({"run": "echo \"page: $(grep -c 'A comet returns' site/news.md)\""});
    let act = Act::new(&workflow(&[step, show]), first_gives(daily()).await).await;
    act.write(
        "digest.yml",
        "feeds: [feed.xml]\noutput: site/news.md\nchat: NEWS\n",
    );
    act.write("feed.xml", FEED);
    let job = act.run(&[]).await;
    assert_eq!((job.green, job.printed("page")), (true, vec!["1"]));
    assert!(job.printed("outputs")[0].starts_with("degraded/"));
    assert!(act.provider.requests()[0].text().contains("comet"));
    assert!(act.run(&[]).await.green);
    assert_eq!(
        act.slack
            .messages()
            .iter()
            .filter(|message| message.contains("A comet returns"))
            .count(),
        1
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn shell_metacharacters_stay_text_and_the_environment_is_the_user_s() {
    let marker = tempfile::tempdir().unwrap();
    let touch = format!("touch {}/made", marker.path().display());
    let text = format!("\"; {touch}; ' $({touch}) `{touch}` %s");
    let command =
        r#"echo "mode: $MODE"; echo "ours: $(compgen -e | grep ^QUOTA_GUARD_ | xargs)"; exit 3"#;
    let mut step =
        guard(json!({"command": command, "name": text, "project": text, "state_dir": text}));
    step["env"]["MODE"] = json!("mine");
    let act = Act::new(&workflow(&[step]), first_gives(daily()).await).await;
    let job = act.run(&[]).await;
    assert_eq!(
        (job.green, job.printed("outputs"), job.printed("mode")),
        (false, vec!["failed/exit//0"], vec!["mine"])
    );
    assert_eq!(
        job.printed("ours"),
        [
            "QUOTA_GUARD_CLIENTS QUOTA_GUARD_GATEWAY QUOTA_GUARD_NOTICES QUOTA_GUARD_NOW QUOTA_GUARD_OWN_SERVERS QUOTA_GUARD_REPLACED QUOTA_GUARD_SLOT QUOTA_GUARD_STATE"
        ]
    );
    assert!(
        act.github.issues()[0].title.contains(&text),
        "{:?}",
        act.github.issues()
    );
    assert_eq!(marker.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
#[ignore = "needs act"]
async fn legs_that_share_a_name_start_from_its_cache_and_then_keep_their_own() {
    let command = r#"cd "$QUOTA_GUARD_STATE"; echo "found: $(cat note || echo nothing)"; echo "$TONGUE" > note"#;
    let mut step = guard(json!({"command": command, "name": "news"}));
    step["env"]["TONGUE"] = json!("${{ matrix.tongue }}");
    let mut legs: Value = serde_yaml::from_str(&workflow(&[step])).unwrap();
    legs["jobs"]["news"]["strategy"] =
        json!({"max-parallel": 1, "matrix": {"tongue": ["en", "ja"]}});
    let act = Act::new(
        &serde_yaml::to_string(&legs).unwrap(),
        first_gives(daily()).await,
    )
    .await;
    assert_eq!(act.run(&[]).await.printed("found"), ["nothing", "en"]);
    assert_eq!(act.run(&[]).await.printed("found"), ["en", "ja"]);
}

#[tokio::test]
#[ignore = "needs act"]
async fn each_matrix_leg_has_its_own_issue() {
    let mut legs: Value =
        serde_yaml::from_str(&workflow(&[guard(json!({"command": "exit 1"}))])).unwrap();
    legs["jobs"]["news"]["strategy"] =
        json!({"fail-fast": false, "max-parallel": 1, "matrix": {"tongue": ["en", "ja"]}});
    let act = Act::new(
        &serde_yaml::to_string(&legs).unwrap(),
        first_gives(daily()).await,
    )
    .await;
    assert!(!act.run(&[]).await.green);
    let names = act
        .github
        .issues()
        .into_iter()
        .map(|issue| issue.title.split(':').next().unwrap().to_owned());
    assert_eq!(
        names.collect::<Vec<_>>(),
        ["News / news (en)", "News / news (ja)"]
    );
}

#[tokio::test]
#[ignore = "needs act"]
async fn a_later_step_reads_the_command_s_outputs() {
    let mut step =
        guard(json!({"command": r"printf 'title<<END\none\ntwo\nEND\n' >> $GITHUB_OUTPUT"}));
    step["id"] = json!("news");
    let title = "${{ fromJSON(steps.news.outputs.command_outputs || '{}').title }}";
    let later = json!({"run": "echo title: $TITLE", "env": {"TITLE": title}});
    let job = Act::new(&workflow(&[step, later]), first_gives(daily()).await)
        .await
        .run(&[])
        .await;
    assert_eq!(
        (job.green, job.printed("title")),
        (true, vec!["one two"]),
        "{}",
        job.log
    );
}
