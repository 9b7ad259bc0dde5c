//! `init`, through the binary.

use serde_json::{Value, json};

use crate::support::guard::{Guard, Ran};
use crate::support::snapshot::Snapshot;

const FILE: &str = ".github/workflows/news.yml";
const SCHEDULE: &str = "on:\n  schedule:\n    - cron: \"26 21 * * *\"\n  workflow_dispatch:\n";
const MODEL: &str = "{ run: ./news, env: { GEMINI_API_KEY: x } }";

const NEWS: &str = r#"# 毎朝のニュース
name: News
on:
  schedule:
    - cron: '26 21 * * *'  # 06:26 in Tokyo

jobs:
  news:
    runs-on: ubuntu-latest
    # The work.
    steps:
      # The sources.
      - uses: actions/checkout@v5

      - name: Write
        id: write
        env:
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          MAIL_PASSWORD: ${{ secrets.MAIL_PASSWORD }}
        run: python news.py

      - if: steps.write.outputs.changed == 'true'
        run: ./mail

      - name: Keep the log
        if: ${{ !cancelled() || github.ref_name == 'main' }}
        run: cat log

      - if: failure()
        run: ./alarm

      - run: |
          git commit -am News
          git push
  publish:
    needs: news
    runs-on: ubuntu-latest
    steps:
      - run: ./publish
  report:
    needs: publish
    if: always()
    runs-on: ubuntu-latest
    steps:
      - run: ./report
  tidy:
    runs-on: ubuntu-latest
    steps:
      - run: |
          ./tidy"#;

const FOUR_SPACES: &str = r#""on":
    workflow_dispatch: {}
    schedule:
    -   cron: 11 15 * * 1-5
permissions:
    contents: write # to push
    issues: read # to list them
jobs:
    news:
        steps:
        -   run: |
                ./news "${{ matrix.language }}"
            env:
                OPENAI_API_KEY: ${{ secrets.KEY }}
        strategy:
            matrix:
                language: [en, ja]
        runs-on: ubuntu-latest
    publish:
        permissions: {}
        needs: [news]
        runs-on: ubuntu-latest
        steps:
        -   run: ./publish
"#;

const FLOW: &str = r#"on: { schedule: [cron: "26 21 * * *"] }
permissions: { contents: write }
jobs:
  news:
    runs-on: ubuntu-latest
    steps: [
      uses: actions/checkout@v5,
      { run: ./news, env: { GROQ_API_KEY: "${{ secrets.KEY }}" } },
    ]
"#;

const ANCHORS: &str = r#"on:
  schedule:
    - cron: "26 21 * * *"
jobs:
  first:
    runs-on: ubuntu-latest
    permissions: &may
      contents: read
    steps: &work
      - run: ./news
        env:
          GEMINI_API_KEY: ${{ secrets.KEY }}
  second:
    needs: first
    runs-on: ubuntu-latest
    permissions: *may
    steps: *work
"#;

const STEP_ACTION: &str = r#"on:
  schedule:
    - cron: "26 21 * * *"
permissions: read-all
jobs:
  news:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: org/quota-guard@v1
        with:
          command: |
            ./news
      - run: ./post
"#;

const SAMPLES: [&str; 5] = [NEWS, FOUR_SPACES, FLOW, ANCHORS, STEP_ACTION];

fn checkout(text: &str) -> Guard {
    let guard = Guard::new().now("2026-07-31T12:00:00Z");
    guard.write(FILE, text);
    guard
}

/// The file after `init --write`, which a second run must leave alone.
async fn written(guard: &Guard, args: &[&str]) -> (String, Ran) {
    let args = [&["init", "--write"], args].concat();
    let (ran, text) = (guard.call(&args).await, guard.read(FILE));
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_eq!((guard.call(&args).await.stdout, guard.read(FILE)), (String::new(), text.clone()));
    (text, ran)
}

async fn jobs_after(text: &str) -> (Value, String) {
    let (text, ran) = written(&checkout(text), &[]).await;
    (serde_yaml::from_str::<Value>(&text).unwrap()["jobs"].take(), ran.stderr)
}

#[tokio::test]
async fn each_layout_is_guarded_in_its_own_manner() {
    let mut seen = Snapshot::default();
    for (number, text) in SAMPLES.iter().enumerate() {
        let guard = checkout(text);
        let shown = guard.call(&["init"]).await;
        assert_eq!(guard.read(FILE), *text);
        assert_eq!(written(&guard, &[]).await.1.stdout, shown.stdout);
        seen.case(number).ran(&shown);
        let audit = guard.call(&["doctor", "--json"]).await.json();
        assert_eq!(audit["findings"], json!([]), "{text}");
    }
    seen.check("init_layouts");
}

#[tokio::test]
async fn backups_come_with_every_condition_that_doctor_asks_for() {
    let mut seen = Snapshot::default();
    for (number, text) in SAMPLES.iter().enumerate() {
        let guard = checkout(text);
        written(&guard, &[]).await;
        seen.case(number).ran(&written(&guard, &["--backups"]).await.1);
        assert_eq!(guard.call(&["doctor", "--json"]).await.json()["findings"], json!([]), "{text}");
    }
    seen.check("init_backups");
}

#[tokio::test]
async fn line_endings_and_the_byte_order_mark_stay() {
    for text in SAMPLES {
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let plain = written(&checkout(text), &["--backups"]).await.0;
        assert_eq!(written(&checkout(&windows(text)), &["--backups"]).await.0, windows(&plain));
    }
}

#[tokio::test]
async fn no_permission_is_lost_and_no_other_job_gains_one() {
    let with = |more: Value| {
        let mut all = json!({ "contents": "read", "actions": "read", "issues": "write" });
        all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        all
    };
    let defaults = |contents: &str| with(json!({ "contents": contents, "packages": "read" }));
    let token = "env: { GH_TOKEN: '${{ github.token }}' }";
    for (top, step, wanted) in [
        ("", "uses: actions/setup-node@v5", defaults("read")),
        ("", "run: git push", defaults("write")),
        ("", "run: python -m tools.publish", defaults("write")),
        ("", "run: cd tools && python publish.py", defaults("write")),
        ("", "{ run: python publish.py, working-directory: tools }", defaults("write")),
        ("defaults: { run: { working-directory: ./tools } }", "run: python publish.py", defaults("write")),
        ("", "run: npm start", defaults("write")),
        ("", "run: npm test", defaults("read")),
        ("", "run: make -C tools", defaults("write")),
        ("", "run: bash all.sh", defaults("write")),
        ("", &format!("{{ run: git add . && git push, {token} }}"), defaults("write")),
        (
            "",
            "uses: peter-evans/create-pull-request@v7",
            with(json!({ "contents": "write", "packages": "read", "pull-requests": "write" })),
        ),
        ("", &format!("{{ run: ./release, {token} }}"), Value::Null),
        ("", "uses: someone/labeler@v1", Value::Null),
        (token, "run: ./a", Value::Null),
        ("permissions: write-all", "run: ./a", Value::Null),
        ("permissions: {}", "run: ./a", with(json!({}))),
        (
            "permissions: { actions: write, id-token: write }",
            "run: ./a",
            with(json!({ "actions": "write", "id-token": "write" })),
        ),
    ] {
        let text =
            format!("{SCHEDULE}{top}\njobs:\n  news:\n    steps: [{MODEL}, {step}]\n  other:\n    steps: [run: ./b]\n");
        let guard = checkout(&text);
        guard.write("tools/publish.py", "subprocess.run(['git', 'push'])");
        guard.write("tools/Makefile", "all:\n\tpython publish.py");
        guard.write("all.sh", "make -C tools");
        let scripts = json!({ "test": "npm test", "poststart": "npm run send", "send": "sh all.sh" });
        guard.write("package.json", json!({ "scripts": scripts }).to_string());
        let (after, ran) = written(&guard, &[]).await;
        let [before, after] = [&text, &after].map(|text| serde_yaml::from_str::<Value>(text).unwrap());
        assert_eq!(after["jobs"]["news"]["permissions"], wanted, "{text}");
        assert_eq!(
            (&after["permissions"], &after["jobs"]["other"]),
            (&before["permissions"], &before["jobs"]["other"])
        );
        let is_left = wanted.is_null() && !top.starts_with("permissions");
        assert_eq!(ran.stderr.contains("keeps the repository's default permissions"), is_left, "{ran:?}");
    }
}

#[tokio::test]
async fn the_guard_is_given_no_key_and_the_steps_that_it_will_miss_are_named() {
    let steps = "{ run: ./a, env: { OPENAI_API_KEY: a, OPENAI_API_BASE: 'https://relay.example/v1' } }, { run: ./b, shell: pwsh }";
    let (jobs, said) = jobs_after(&format!("{SCHEDULE}jobs:\n  news:\n    steps: [{steps}]\n")).await;
    let guard = json!({"uses": "org/quota-guard/job@v1", "with": {"fallback_models": "${{ vars.MODEL_FALLBACK }}"}});
    assert_eq!(jobs["news"]["steps"][0], guard);
    assert!(format!("{said:?}").contains("`./b` is not guarded"), "{said:?}");
}

#[tokio::test]
async fn a_reusable_workflow_never_asks_for_more_than_its_caller_has() {
    let caller = format!("{SCHEDULE}jobs:\n  news:\n    uses: ./.github/workflows/ask.yml\n    secrets: inherit\n");
    let called = format!("on: workflow_call\njobs:\n  ask:\n    steps: [{MODEL}]\n");
    let guard = checkout(&caller);
    guard.write(".github/workflows/ask.yml", &called);
    let (text, ran) = written(&guard, &[]).await;
    assert_eq!((text, guard.read(".github/workflows/ask.yml")), (caller, called));
    assert!(ran.stderr.contains("Run `init` on that file"), "{ran:?}");
    let (_, ran) = written(&guard, &["ask.yml"]).await;
    let text = guard.read(".github/workflows/ask.yml");
    assert!(text.contains("quota-guard/job") && !text.contains("permissions"), "{text}");
    assert!(ran.stderr.contains("to each caller"), "{ran:?}");
}

#[tokio::test]
async fn a_workflow_that_shows_no_model_is_guarded_only_by_name() {
    let text = format!("{SCHEDULE}jobs:\n  news:\n    steps: [run: ./news]\n");
    let guard = checkout(&text);
    for args in [&[][..], &["."], &["*.yml"]] {
        assert_eq!(written(&guard, args).await.0, text);
    }
    assert!(written(&guard, &["news.yml"]).await.0.contains("quota-guard/job"));
}

#[tokio::test]
async fn backups_are_left_out_whole_where_they_could_do_harm() {
    for (from, to, reason) in [
        ("26 21 * * *", "26 * * * *", "more than once a day"),
        ("jobs:", "concurrency: { group: a, cancel-in-progress: true }\njobs:", "cancel"),
        ("./mail", "./mail '${{ github.event.schedule }}'", "github.event.schedule"),
        ("if: failure()", "if: ${{ inputs.a }} == 1", "always true"),
    ] {
        let (text, ran) = written(&checkout(&NEWS.replace(from, to)), &["--backups"]).await;
        assert!(
            text.contains("quota-guard/job") && !text.contains("backup_crons") && !text.contains("proceed"),
            "{text}"
        );
        assert!(ran.stderr.contains(reason), "{ran:?}");
    }
}

#[tokio::test]
async fn a_bad_file_is_named_and_stops_no_other() {
    let guard = checkout(NEWS);
    let latin = [NEWS.as_bytes(), b"\n# caf\xe9"].concat();
    guard.write(".github/workflows/a.yml", "on: push\njobs: [\n");
    guard.write(".github/workflows/b.yml", &latin);
    guard.write(".github/workflows/c.yml", format!("{SCHEDULE}jobs:\n  a:\n    env: {{ GROQ_API_KEY: x }}\n"));
    guard.write(".github/workflows/ci.yml", "on: push");
    let ran = guard.call(&["init", "--write"]).await;
    assert!(guard.read(FILE).contains("quota-guard/job"));
    assert_eq!((ran.code, std::fs::read(guard.path(".github/workflows/b.yml")).unwrap()), (Some(1), latin));
    let mut seen = Snapshot::default();
    seen.part("stderr", ran.stderr).ran(&guard.call(&["init", "gone.yml"]).await);
    seen.ran(&guard.call(&["init", "ci.yml"]).await).check("init_mistakes");
}

#[tokio::test]
async fn a_mangled_workflow_is_edited_soundly_or_left_alone() {
    let mut random = fastrand::Rng::with_seed(13);
    let pieces =
        ["\n", "\n\n", " ", "  # é\n", "\n# -\n", ": ", "- ", "&a ", "\"", "\t", "? ", "~", "é", "|+\n", "\r", "{}"];
    let guard = Guard::new().now("2026-07-31T12:00:00Z");
    let mut mangle = |number: usize| {
        let mut text: Vec<char> = SAMPLES[number % SAMPLES.len()].chars().collect();
        let start = random.usize(..text.len());
        let end = if number.is_multiple_of(7) { text.len() } else { text.len().min(start + random.usize(..4)) };
        text.splice(start..end, random.choice(pieces).unwrap().chars());
        let (file, text) = (format!(".github/workflows/{number}.yml"), String::from_iter(text));
        guard.write(&file, &text);
        (file, text)
    };
    let files: Vec<(String, String)> = (0..100).map(&mut mangle).collect();
    let ran = guard.call(&["init", "--write", "--backups"]).await;
    assert_eq!(ran.code, Some(1), "{}", ran.stderr);
    let runs = |text: &str| -> Vec<Value> {
        let workflow: Value = serde_yaml::from_str(text).unwrap();
        let steps = workflow["jobs"].as_object().unwrap().values().filter_map(|job| job["steps"].as_array()).flatten();
        steps.filter_map(|step| step.get("run").cloned()).collect()
    };
    let changed = files.iter().filter(|(file, text)| guard.read(file) != *text);
    let checked = changed.inspect(|(file, text)| assert_eq!(runs(&guard.read(file)), runs(text), "{text}"));
    assert!(checked.count() > 20);
    assert_eq!(guard.call(&["init", "--backups"]).await.stdout, "");
}

#[tokio::test]
async fn the_diff_names_a_file_from_the_current_folder_however_it_was_given() {
    let guard = checkout(SAMPLES[0]);
    for path in [format!("./{FILE}"), format!(".github/../{FILE}"), guard.path(FILE).display().to_string()] {
        let ran = guard.call(&["init", &path]).await;
        assert!(ran.stdout.starts_with(&format!("--- a/{FILE}\n+++ b/{FILE}\n")), "{ran:?}");
    }
}

#[tokio::test]
#[ignore = "needs actionlint and git"]
async fn git_applies_the_diff_and_actionlint_accepts_the_result() {
    for text in SAMPLES.into_iter().flat_map(|text| [text.to_owned(), text.replace('\n', "\r\n")]) {
        let guard = checkout(&text);
        let line = format!("git init -q && \"$GUARD\" init --backups | git apply && actionlint -shellcheck= {FILE}");
        let ran = guard.shell(&line).await;
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert_eq!(guard.read(FILE), written(&checkout(&text), &["--backups"]).await.0);
    }
}
