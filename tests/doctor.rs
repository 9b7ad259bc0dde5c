//! `doctor`, through the binary.

use serde_json::{Value, json};

use crate::support::at;
use crate::support::github::{GitHub, WORKFLOW_PATH};
use crate::support::guard::Guard;
use crate::support::snapshot::Snapshot;

const NOW: &str = "2026-07-31T12:00:00Z";
const GOOD_CRON: &str = "26 21 * * *";
const PERMISSIONS: &str = "permissions: { contents: read, actions: read, issues: write }\n";

/// A workflow with nothing to fix but its cron, which is on line 3.
fn news(cron: &str) -> String {
    format!(
        "on:\n  schedule:\n    - cron: \"{cron}\"\n  workflow_dispatch:\n{PERMISSIONS}jobs:\n  news:\n    steps:\n      \
         - uses: org/quota-guard@v1\n        with: {{ command: ./news }}\n        env:\n          GEMINI_API_KEY: x\n"
    )
}

fn in_zone(cron: &str, zone: &str) -> String {
    news(&format!("{cron}\"\n      timezone: \"{zone}"))
}

fn checkout(files: &[(&str, &str)]) -> Guard {
    let guard = Guard::new().now(NOW);
    for (name, text) in files {
        guard.write(&format!(".github/workflows/{name}"), text);
    }
    guard
}

async fn audit(guard: &Guard) -> Value {
    guard.call(&["doctor", "--json"]).await.json()
}

async fn audit_text(text: &str) -> Value {
    audit(&checkout(&[("news.yml", text)])).await
}

/// Adds the audit as text and as a summary, and then as JSON, which it returns with the exit code.
async fn shown(seen: &mut Snapshot, title: &str, guard: &Guard) -> (Option<i32>, Value) {
    guard.write("summary.md", "");
    let ran = guard
        .clone()
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .call(&["doctor"])
        .await;
    seen.case(title)
        .ran(&ran)
        .part("summary", guard.read("summary.md"));
    let ran = guard.call(&["doctor", "--json"]).await;
    seen.part("JSON, on one line", ran.json());
    (ran.code, ran.json())
}

/// Each as `id:line`.
fn found(audit: &Value) -> Vec<String> {
    let findings = audit["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| format!("{}:{}", finding["id"].as_str().unwrap(), finding["line"]))
        .collect()
}

fn first<'a>(audit: &'a Value, key: &str) -> &'a str {
    audit["findings"][0][key].as_str().unwrap_or_default()
}

#[tokio::test]
async fn a_sound_workflow_has_ten_next_slots_and_no_finding() {
    let guard = checkout(&[
        ("news.yml", &in_zone("26 13 * * *", "America/New_York")),
        ("ci.yml", "on: push"),
    ]);
    let ran = guard
        .call(&["doctor", "--at", "2026-10-30T17:26:00Z", "--json"])
        .await;
    let audit = ran.json();
    assert_eq!((ran.code, found(&audit)), (Some(0), vec![]));
    let next = audit["schedules"][0]["next"].as_array().unwrap();
    assert_eq!(
        (next.len(), &next[0], &next[1]),
        (
            10,
            &json!("2026-10-31T17:26:00Z"),
            &json!("2026-11-01T18:26:00Z")
        )
    );
}

#[tokio::test]
async fn a_bad_cron_is_an_error_with_the_cron_that_was_meant() {
    let mut seen = Snapshot::default();
    for (text, line, meant) in [
        (news("5 16 * * 7"), 3, "5 16 * * 0"),
        (news("5 16 ? * 5-7"), 3, "5 16 * * 5-6,0"),
        (news("@daily"), 3, "17 0 * * *"),
        (news("0 5 16 * * *"), 3, ""),
        (news("*/20 9 * * *").replace('"', ""), 3, "*/20 9 * * *"),
        (news(GOOD_CRON).replace("- cron", "cron"), 3, ""),
        (news(GOOD_CRON).replace("cron: ", ""), 3, ""),
        (
            in_zone(GOOD_CRON, "Asia/Tokyo").replace("timezone", "time_zone"),
            3,
            "",
        ),
        (news(GOOD_CRON).replace("schedule:", "Schedules:"), 3, ""),
        (
            format!("on: workflow_dispatch\nschedule:\n  - cron: {GOOD_CRON}"),
            3,
            "",
        ),
    ] {
        let (exit, audit) = shown(&mut seen, &text, &checkout(&[("news.yml", &text)])).await;
        assert_eq!(
            (exit, found(&audit)),
            (Some(1), vec![format!("invalid_cron:{line}")]),
            "{text}"
        );
        assert_eq!(first(&audit, "cron"), meant);
    }
    seen.check("doctor_bad_crons");
}

#[tokio::test]
async fn surprising_crons_are_named_and_only_errors_fail() {
    let mut seen = Snapshot::default();
    for (text, finding, code) in [
        (news("26 21 31 2,4 *"), "never_fires:3", 1),
        (in_zone(GOOD_CRON, "Mars/Base"), "invalid_timezone:4", 1),
        (news("26 21 1-7 * 1"), "either_day:3", 0),
        (news("* 21 * * *"), "too_frequent:3", 0),
        (news("*/7 21 * * *"), "uneven_step:3", 0),
        (news("26 21 */2 * *"), "uneven_step:3", 0),
        (news("26 21 31 * *"), "short_months:3", 0),
        (in_zone("26 2 * * *", "Europe/Berlin"), "clock_change:3", 0),
        (
            news("26 21 * * *\"\n    - cron: \"26  21 * * *"),
            "duplicate_cron:4",
            0,
        ),
        (news("30 21 * * *"), "busy_minute:3", 0),
    ] {
        let (exit, audit) = shown(&mut seen, finding, &checkout(&[("news.yml", &text)])).await;
        assert_eq!(
            (exit, found(&audit)),
            (Some(code), vec![finding.to_owned()]),
            "{text}"
        );
    }
    seen.check("doctor_surprising_crons");
}

#[tokio::test]
async fn a_slot_before_the_reset_is_found_in_either_season_and_its_fix_is_clean() {
    let mut seen = Snapshot::default();
    for text in [
        news("41 6 * * *"),
        news("41 7 * * 1"),
        news("41 4 * * *"),
        in_zone("0 23 * * 5", "America/Los_Angeles"),
        news("41 23 * * *").replace("GEMINI", "OPENROUTER"),
    ] {
        let (_, audit) = shown(&mut seen, &text, &checkout(&[("news.yml", &text)])).await;
        assert_eq!(found(&audit)[0], "reset_risk:3");
        let fixed = text.replace(
            audit["schedules"][0]["cron"].as_str().unwrap(),
            first(&audit, "cron"),
        );
        assert_eq!(audit_text(&fixed).await["findings"], json!([]), "{fixed}");
    }
    assert_eq!(
        audit_text(&news("41 6 * * *").replace("GEMINI", "OPENAI")).await["findings"],
        json!([])
    );
    seen.check("doctor_reset");
}

#[tokio::test]
async fn model_jobs_that_start_together_get_fixes_that_do_not() {
    let mut seen = Snapshot::default();
    let same = news(GOOD_CRON);
    let other_provider = news(GOOD_CRON).replace("GEMINI", "GROQ");
    let guard = checkout(&[
        ("a.yml", &same),
        ("b.yml", &same),
        ("c.yml", &same),
        ("d.yml", &other_provider),
    ]);
    let (_, before) = shown(&mut seen, "four jobs", &guard).await;
    assert_eq!(found(&before), ["start_together:3"; 2]);
    for finding in before["findings"].as_array().unwrap() {
        guard.write(
            finding["file"].as_str().unwrap(),
            news(finding["cron"].as_str().unwrap()),
        );
    }
    assert_eq!(
        shown(&mut seen, "fixed", &guard).await.1["findings"],
        json!([])
    );
    seen.check("doctor_together");
}

#[tokio::test]
async fn gaps_in_the_set_up_are_found_at_their_lines() {
    let mut seen = Snapshot::default();
    let edit = |from, to| news(GOOD_CRON).replace(from, to);
    let second_job =
        "jobs:\n  more:\n    steps: [{ uses: org/quota-guard@v1, env: { GEMINI_API_KEY: x } }]";
    for (text, findings) in [
        (
            edit("  workflow_dispatch:\n", ""),
            vec!["missing_dispatch:1"],
        ),
        (edit(PERMISSIONS, ""), vec!["missing_permission:6"]),
        (edit("actions: read, ", ""), vec!["missing_permission:5"]),
        (
            edit("issues: write", "issues: read"),
            vec!["missing_permission:5", "missing_channel:9"],
        ),
        (
            edit("command: ./news", "mode: watch, catch_up: true"),
            vec!["missing_permission:5"],
        ),
        (
            edit("command: ./news", "issue: false"),
            vec!["missing_channel:9"],
        ),
        (
            edit("command: ./news", "issue: false, notify: x").replace(", issues: write", ""),
            vec![],
        ),
        (
            edit("command: ./news", "token: '${{ secrets.PAT }}'").replace(PERMISSIONS, ""),
            vec![],
        ),
        (
            edit("org/quota-guard", "org/other"),
            vec!["unguarded_job:7"],
        ),
        (edit("jobs:", second_job), vec!["start_together:9"]),
    ] {
        let (_, audit) = shown(&mut seen, &text, &checkout(&[("news.yml", &text)])).await;
        assert_eq!(found(&audit), findings, "{text}");
    }
    seen.check("doctor_set_up");
}

#[tokio::test]
async fn one_bad_file_hides_no_other_however_the_files_are_named() {
    let mut seen = Snapshot::default();
    let guard = checkout(&[
        ("a.yml", "on: push\njobs: [\n"),
        ("b.yaml", &news(GOOD_CRON)),
        ("c.txt", "on: ["),
    ]);
    let names = |audit: Value| {
        (
            audit["schedules"].as_array().unwrap().len(),
            found(&audit).len(),
        )
    };
    assert_eq!(
        names(shown(&mut seen, "one bad file", &guard).await.1),
        (1, 1)
    );
    assert_eq!(
        names(
            audit(
                &guard
                    .clone()
                    .input("workflows", "b.yaml, .github/workflows/*.yaml")
            )
            .await
        ),
        (1, 0)
    );
    let ran = guard.call(&["doctor", "--json", "gone.yml", "."]).await;
    assert_eq!((ran.code, names(ran.json())), (Some(1), (1, 2)));
    seen.case("an absent file").ran(&ran);
    seen.case("no file")
        .ran(&Guard::new().call(&["doctor"]).await);
    seen.check("doctor_files");
}

#[tokio::test]
async fn text_from_a_workflow_stays_text() {
    let guard = checkout(&[(
        "news.yml",
        &news("\\n::error::x ##[error] ` @team <img> ``"),
    )]);
    let guard = guard.env("GITHUB_STEP_SUMMARY", "summary.md");
    for args in [&["doctor"][..], &["doctor", "--json"]] {
        let output = guard.call(args).await.stdout;
        assert!(
            !output.contains("##[") && !output.lines().any(|line| line.trim().starts_with("::")),
            "{output}"
        );
    }
    let summary = guard.read("summary.md");
    assert!(
        summary.contains("&lt;img&gt;") && !summary.contains("@team"),
        "{summary}"
    );
}

#[tokio::test]
async fn without_a_checkout_the_api_gives_the_files_and_the_drift_since_the_last_edit() {
    let github = GitHub::start().await;
    github.repo(|repo| {
        repo.files
            .insert(format!("{WORKFLOW_PATH}@old"), news("11 14 * * *"));
        let workflow = repo.workflow("news.yml", &news("11 2 * * *"));
        for day in 1..=30 {
            match day {
                ..=10 => {
                    workflow
                        .run("schedule", format!("2026-07-{day:02}T14:20:00Z"))
                        .head_sha = "old".to_owned()
                }
                20 => _ = workflow.run("schedule", "2026-07-20T14:12:00Z"),
                _ => _ = workflow.run("schedule", format!("2026-07-{day:02}T07:11:00Z")),
            }
            workflow.run("workflow_dispatch", format!("2026-07-{day:02}T23:00:00Z"));
        }
    });
    let guard = github.point(checkout(&[]));
    let ran = guard.call(&["doctor", "--json", "news.yml"]).await;
    assert_eq!(
        ran.json()["drift"],
        json!({ "seconds": 5 * 3600, "source": "measured", "runs": 15 })
    );
    assert_eq!(
        (ran.code, found(&ran.json())),
        (Some(0), vec!["reset_risk:3".to_owned()])
    );
    Snapshot::default()
        .ran(&ran)
        .ran(&guard.call(&["doctor"]).await)
        .check("doctor_measured");
    assert_eq!(
        audit(&guard.input("drift", "1h")).await["findings"],
        json!([])
    );
}

#[tokio::test]
async fn the_cut_off_is_announced_for_a_quiet_public_repository() {
    let mut seen = Snapshot::default();
    let github = GitHub::start().await;
    let guard = github.point(checkout(&[("news.yml", &news(GOOD_CRON))]));
    github.repo(|repo| {
        repo.workflow("news.yml", &news(GOOD_CRON));
        repo.pushed_at = Some(at("2026-06-10T00:00:00Z"));
    });
    assert_eq!(
        found(&shown(&mut seen, "quiet", &guard).await.1),
        ["inactivity_cutoff:2"]
    );
    github.repo(|repo| repo.private = true);
    assert_eq!(audit(&guard).await["findings"], json!([]));
    github.repo(|repo| repo.workflows[0].state = "disabled_inactivity".to_owned());
    assert_eq!(
        found(&shown(&mut seen, "disabled", &guard).await.1),
        ["disabled:2"]
    );
    seen.check("doctor_cut_off");
}

#[tokio::test]
async fn a_refusal_by_github_leaves_a_note_and_the_rest_of_the_audit() {
    let mut seen = Snapshot::default();
    let github = GitHub::start().await;
    github.repo(|repo| repo.denied.push("actions: read"));
    let (_, audit) = shown(
        &mut seen,
        "no permission",
        &github.point(checkout(&[("news.yml", &news("41 6 * * *"))])),
    )
    .await;
    assert_eq!(
        (&audit["drift"]["source"], found(&audit)),
        (&json!("assumed"), vec!["reset_risk:3".to_owned()])
    );
    seen.check("doctor_refused");
}

/// A scheduled workflow whose one job is `job`, in YAML's flow style.
fn with_job(permissions: &str, job: &str) -> String {
    format!(
        "on: {{ schedule: [cron: '{GOOD_CRON}'], workflow_dispatch: }}\n{permissions}\njobs:\n  news: {{ {job} }}\n"
    )
}

#[tokio::test]
async fn the_fix_for_an_unguarded_job_fits_what_calls_the_model() {
    for (job, fix) in [
        (
            "steps: [run: npm ci, uses: anthropics/claude-code-action@v1]",
            "`quota-guard init`",
        ),
        (
            "env: { GEMINI_API_KEY: x }, steps: [uses: actions/setup-node@v5, run: ./news]",
            "`quota-guard init`",
        ),
        (
            "uses: ./.github/workflows/ask.yml, secrets: { GEMINI_API_KEY: x }",
            "in `./.github/workflows/ask.yml`",
        ),
    ] {
        let audit = audit_text(&with_job("", job)).await;
        assert_eq!(found(&audit), ["unguarded_job:4"], "{job}");
        assert!(first(&audit, "fix").contains(fix), "{audit}");
    }
}

#[tokio::test]
async fn a_job_that_pushes_needs_to_write_contents() {
    let read = PERMISSIONS.trim();
    let push = "run: git add . && git -C site push";
    let guarded = format!("{{ uses: org/quota-guard@v1, with: {{ command: ./news }} }}, {push}");
    for (permissions, steps, severity) in [
        (read, push, "warning"),
        (read, "uses: EndBug/add-and-commit@v9", "warning"),
        (read, &guarded, "warning"),
        ("", &guarded, "warning"),
        ("permissions: { issues: write }", push, "warning"),
        ("", push, "advice"),
        ("permissions: write-all", push, ""),
        (read, "run: '# git push'", ""),
        (read, "run: git stash push", ""),
        (read, "run: 'git push git@example.org:a/b'", ""),
        (
            read,
            "{ uses: peaceiris/actions-gh-pages@v4, with: { deploy_key: x } }",
            "",
        ),
        (
            read,
            "{ uses: actions/checkout@v5, with: { token: '${{ secrets.PAT }}' } }, run: git push",
            "",
        ),
    ] {
        let audit = audit_text(&with_job(permissions, &format!("steps: [{steps}]"))).await;
        let wanted = usize::from(!severity.is_empty());
        assert_eq!(
            (first(&audit, "severity"), found(&audit).len()),
            (severity, wanted),
            "{steps}: {audit}"
        );
        assert_eq!(
            first(&audit, "fix").matches("`contents: write`").count(),
            wanted,
            "{audit}"
        );
    }
}

#[tokio::test]
async fn files_of_one_name_are_told_apart_in_the_timeline() {
    let guard = Guard::new().now(NOW);
    for file in [
        "jobs/node/workflow.yml",
        "jobs/python/workflow.yml",
        "jobs/python/weekly.yml",
    ] {
        guard.write(file, news(GOOD_CRON));
    }
    let page = guard.call(&["doctor", "jobs/*/*.yml"]).await.stdout;
    let rows = page
        .lines()
        .filter(|line| line.contains('●') && line.ends_with(GOOD_CRON));
    let labels: Vec<_> = rows
        .filter_map(|row| row.split_whitespace().next())
        .collect();
    assert_eq!(
        labels,
        ["node/workflow.yml", "weekly.yml", "python/workflow.yml"],
        "{page}"
    );
}

const JOB_ACTION: &str = "uses: org/quota-guard/job@v1";

#[tokio::test]
async fn the_job_action_counts_as_a_guard_and_gets_its_own_advice() {
    let mut seen = Snapshot::default();
    let gemini = "{ run: ./a, env: { GEMINI_API_KEY: x } }";
    let openai = "{ run: ./a, env: { OPENAI_API_KEY: x } }";
    let action = "{ uses: acme/ask@v1, with: { openai-api-key: x } }";
    let chain = "with: { fallback_models: 'gemini:b, groq:c' }";
    for (steps, finding) in [
        (format!("{JOB_ACTION}, {gemini}"), ""),
        (format!("{JOB_ACTION}, {openai}"), ""),
        (format!("{JOB_ACTION}, {action}"), "unguarded_step"),
        (
            format!("{{ {JOB_ACTION}, with: {{ intercept: true }} }}, {action}"),
            "",
        ),
        (
            format!("{{ {JOB_ACTION}, with: {{ gateway: false }} }}, {action}"),
            "",
        ),
        (
            format!("{{ {JOB_ACTION}, {chain} }}, {gemini}"),
            "hidden_key",
        ),
        (
            format!(
                "{{ {JOB_ACTION}, {chain}, env: {{ GROQ_API_KEY: x, GOOGLE_API_KEY: x }} }}, {gemini}"
            ),
            "",
        ),
        (
            format!("{JOB_ACTION}, {{ run: ./a, env: {{ ANTHROPIC_BASE_URL: x }} }}"),
            "",
        ),
        (
            format!("{JOB_ACTION}, uses: 'docker://alpine:3', {openai}, run: docker compose up"),
            "",
        ),
        (
            format!("{{ {JOB_ACTION}, with: {{ intercept: true }} }}, uses: 'docker://alpine:3'"),
            "unguarded_step",
        ),
        (
            format!("{JOB_ACTION}, {{ uses: 'docker://alpine:3', env: {{ GEMINI_API_KEY: x }} }}"),
            "unguarded_step",
        ),
        (
            format!("{JOB_ACTION}, {{ run: ./a, shell: pwsh }}"),
            "unguarded_step",
        ),
        (
            format!("{JOB_ACTION}, {{ run: ./a, shell: '/bin/bash -e {{0}}' }}"),
            "unguarded_step",
        ),
        (
            format!(
                "{JOB_ACTION}, {{ run: ./a, shell: 'quota-guard pwsh {{0}}' }}, {{ run: ./a, shell: python }}"
            ),
            "",
        ),
        (
            format!("{JOB_ACTION}, uses: actions/setup-python@v6, {{ run: ./a, shell: python }}"),
            "unguarded_step",
        ),
        (
            format!("{{ {JOB_ACTION}, with: {{ steps: '${{{{ toJSON(steps) }}}}' }} }}"),
            "large_input",
        ),
        (
            format!("{{ {JOB_ACTION}, with: {{ steps: '${{{{ toJSON(steps.*.outcome) }}}}' }} }}"),
            "",
        ),
        (format!("{gemini}, {JOB_ACTION}"), "late_guard"),
        (
            format!("uses: actions/checkout@v5, {JOB_ACTION}"),
            "late_guard",
        ),
        (
            format!("{{ {JOB_ACTION}, with: {{ command: ./a, shell: sh }} }}"),
            "ignored_input",
        ),
    ] {
        let audit = audit_text(&with_job(PERMISSIONS.trim(), &format!("steps: [{steps}]"))).await;
        assert_eq!(
            found(&audit).join(" ").trim_end_matches(":4"),
            finding,
            "{steps}"
        );
        seen.case(&steps)
            .part(first(&audit, "severity"), first(&audit, "message"))
            .part("fix", first(&audit, "fix"));
    }
    let audit = audit_text(&with_job(
        "",
        &format!("env: {{ OPENAI_API_KEY: x }}, steps: [{JOB_ACTION}, run: ./a]"),
    ))
    .await;
    assert_eq!(found(&audit), ["missing_permission:4"]);
    seen.check("doctor_job_action");
}

/// Its backup line is just before the reset and on the hour, which would be two findings for a slot.
fn with_backup(action: &str, rest: &str) -> String {
    format!(
        "on: {{ schedule: [cron: '{GOOD_CRON}', cron: '0 1,6 * * *'], workflow_dispatch: }}\n{PERMISSIONS}jobs:\n  news:\n    \
         steps:\n      - {{ id: g, uses: org/{action}@v1, with: {{ backup_crons: '0 1,6 * * *' }} }}\n{rest}"
    )
}

#[tokio::test]
async fn backup_lines_are_no_slots_and_must_be_in_the_workflow() {
    let sound = with_backup("quota-guard", "");
    let typed = |lines: &str| {
        sound.replace(
            "backup_crons: '0 1,6 * * *'",
            &format!("backup_crons: {}", json!(lines)),
        )
    };
    for lines in [
        "0 1,6 * * *",
        "\r\n- cron: \"0  01,6 * * *\" # twice\r\n",
        "['0 1,6 * * *']",
    ] {
        let audit = audit_text(&typed(lines)).await;
        assert_eq!(
            (found(&audit), audit["schedules"].as_array().unwrap().len()),
            (vec![], 1),
            "{lines}"
        );
        assert_eq!(audit["backups"], json!([]));
    }
    assert_eq!(
        found(&audit_text(&typed("0 1,6 * * *\n26 9 * * *")).await),
        ["unknown_backup:6"]
    );
    assert_eq!(
        found(&audit_text(&typed(&format!("0 1,6 * * *\n{GOOD_CRON}"))).await),
        ["only_backups:1"]
    );
    let cancelling = format!("{sound}concurrency: {{ group: a, cancel-in-progress: true }}");
    assert_eq!(found(&audit_text(&cancelling).await), ["backup_cancels:7"]);
}

#[tokio::test]
async fn a_later_step_needs_a_condition_that_is_false_in_a_skipped_run() {
    for (action, condition, is_enough) in [
        ("quota-guard/job", "steps.g.outputs.proceed == 'true'", true),
        (
            "quota-guard/job",
            "${{ always() && Steps.G.outputs['proceed'] != 'false' }}",
            true,
        ),
        (
            "quota-guard/job",
            "fromJSON(steps.g.outputs.proceed) && (inputs.a || inputs.b)",
            true,
        ),
        ("quota-guard/job", "failure() || cancelled()", true),
        ("quota-guard/job", "github.event_name == 'push'", true),
        (
            "quota-guard/job",
            "github.event.schedule == '26 21 * * *'",
            true,
        ),
        (
            "quota-guard/job",
            "steps.g.outputs.proceed == 'false'",
            true,
        ),
        ("quota-guard/job", "", false),
        ("quota-guard/job", "always()", false),
        ("quota-guard/job", "steps.g.outputs.proceed", false),
        (
            "quota-guard/job",
            "steps.g.outputs.proceed == 'true' || inputs.force",
            false,
        ),
        (
            "quota-guard/job",
            "steps.other.outputs.proceed == 'true'",
            false,
        ),
        (
            "quota-guard/job",
            "steps.g.outputs.outcome != 'skipped'",
            false,
        ),
        (
            "quota-guard/job",
            "${{ steps.g.outputs.proceed }} == 'true'",
            false,
        ),
        ("quota-guard", "steps.g.outputs.outcome != 'skipped'", true),
        ("quota-guard", "steps.g.outputs.delivered == 'true'", true),
        (
            "quota-guard",
            "contains(fromJSON('[\"ok\", \"degraded\"]'), steps.g.outputs.outcome)",
            true,
        ),
        (
            "quota-guard",
            "!(steps.g.outputs.outcome == 'skipped')",
            true,
        ),
        ("quota-guard", "steps.g.outputs.outcome == 'skipped'", true),
        ("quota-guard", "steps.g.outputs.outcome != 'ok'", false),
        ("quota-guard", "steps.g.outcome != 'skipped'", false),
        ("quota-guard", &format!("{}false", "(".repeat(900)), false),
    ] {
        let text = with_backup(
            action,
            &format!("      - {{ run: ./post, if: {} }}", json!(condition)),
        );
        let ran = checkout(&[("news.yml", &text)])
            .call(&["doctor", "--json"])
            .await;
        let wanted = if is_enough {
            (Some(0), vec![])
        } else {
            (Some(1), vec!["missing_condition:7".to_owned()])
        };
        assert_eq!((ran.code, found(&ran.json())), wanted, "{condition}");
    }
}

#[tokio::test]
async fn other_jobs_need_a_condition_unless_a_skip_reaches_them() {
    let mut seen = Snapshot::default();
    let output = "    outputs: { go: '${{ steps.g.outputs.proceed }}' }\n";
    let post = "  post: { needs: news, if: needs.news.outputs.go == 'true' }\n";
    for (rest, findings) in [
        (
            "      - run: ./post\n  post: { needs: news }".to_owned(),
            vec!["missing_condition:7", "missing_condition:8"],
        ),
        (post.to_owned(), vec!["missing_condition:7"]),
        (format!("{output}{post}  last: {{ needs: post }}"), vec![]),
        (
            format!("{output}{post}  last: {{ needs: post, if: always() }}"),
            vec!["missing_condition:9"],
        ),
        ("  alarm: { needs: news, if: failure() }".to_owned(), vec![]),
        ("    needs: first\n  first: {}".to_owned(), vec![]),
        ("  other: {}".to_owned(), vec!["missing_condition:7"]),
        (
            format!("  other: {{ if: github.event.schedule == '{GOOD_CRON}' }}"),
            vec![],
        ),
    ] {
        let guard = checkout(&[("news.yml", &with_backup("quota-guard/job", &rest))]);
        let audit = audit(&guard).await;
        assert_eq!(found(&audit), findings, "{rest}");
        seen.case(&rest)
            .part(first(&audit, "severity"), first(&audit, "message"))
            .part("fix", first(&audit, "fix"));
    }
    seen.check("doctor_conditions");
}

#[tokio::test]
async fn backup_lines_are_proposed_after_the_reset_and_on_the_right_days() {
    for (text, lines) in [
        (news(GOOD_CRON), json!(["26 1,8 * * *"])),
        (
            news(GOOD_CRON).replace("GEMINI", "OPENROUTER"),
            json!(["26 0,9 * * *"]),
        ),
        (
            news(GOOD_CRON).replace("GEMINI", "OPENAI"),
            json!(["26 1,9 * * *"]),
        ),
        (news("0 6 * * *"), json!(["17 9,18 * * *"])),
        (news("11 9 * * *"), json!(["11 13,21 * * *"])),
        (
            news("11 15 * * 1-5"),
            json!(["11 19 * * 1,2,3,4,5", "11 8 * * 2,3,4,5,6"]),
        ),
        (news("11 22 1 * *"), json!(["11 2,8 2 * *"])),
        (in_zone("26 6 * * 1", "Asia/Tokyo"), json!(["26 1,8 * * 1"])),
        (news("26 */6 * * *"), Value::Null),
        (
            news(GOOD_CRON).replace("org/quota-guard", "org/other"),
            Value::Null,
        ),
    ] {
        assert_eq!(
            audit_text(&text).await["backups"][0]["crons"],
            lines,
            "{text}"
        );
    }
}

#[tokio::test]
async fn advice_on_permissions_fits_the_workflow() {
    let step = "{ uses: org/quota-guard@v1, with: { command: ./news, notify: x } }";
    let watch = "{ uses: org/quota-guard@v1, with: { mode: watch, keepalive: true, notify: x } }";
    let called = |permissions: &str| {
        format!("on: workflow_call\n{permissions}\njobs:\n  news: {{ steps: [{step}] }}")
    };
    let scheduled =
        |permissions: &str, steps: &str| with_job(permissions, &format!("steps: [{steps}]"));
    for (text, fixes) in [
        (called(""), &[][..]),
        (
            called("permissions: { contents: read, actions: read }"),
            &[
                "Under `permissions`, set `issues: write` to open the incident issue. First check that each caller has \
               as much, or its call cannot start.",
            ],
        ),
        (
            scheduled("permissions: read-all", step),
            &[
                "In place of `read-all`, list all that the job reads, and `issues: write` to open the incident issue.",
            ],
        ),
        (
            scheduled(
                "permissions: { contents: write, issues: write }",
                &format!("{step}, {watch}"),
            ),
            &["Under `permissions`, set `actions: write` to enable and start workflows."],
        ),
    ] {
        let audit = audit_text(&text).await;
        let given: Vec<_> = audit["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["fix"].clone())
            .collect();
        assert_eq!(given, fixes, "{text}");
    }
}

#[tokio::test]
async fn steps_in_groups_are_seen_and_found_at_their_own_lines() {
    let step_action =
        "{ uses: org/quota-guard@v1, with: { command: ./news }, env: { GEMINI_API_KEY: x } }";
    let model = "{ run: ./news, env: { GEMINI_API_KEY: x } }";
    let setup = "uses: actions/setup-python@v6";
    let python = "{ run: ask(), shell: python }";
    // The first step is on line 6.
    for (steps, findings) in [
        (format!("- parallel: [{step_action}]"), &[][..]),
        (format!("- parallel: [{JOB_ACTION}]\n- {model}"), &[]),
        (
            format!("- parallel:\n  - {JOB_ACTION}\n  - {model}"),
            &["late_guard:7"],
        ),
        (
            format!("- {{ {JOB_ACTION}, background: true }}\n- {model}"),
            &["late_guard:6"],
        ),
        (
            format!("- {JOB_ACTION}\n- parallel:\n  - run: ./a\n  - {{ run: ./b, shell: pwsh }}"),
            &["unguarded_step:9"],
        ),
        (
            format!("- {JOB_ACTION}\n- parallel: [{setup}, {python}]\n- {python}"),
            &["unguarded_step:8"],
        ),
        (
            format!("- {JOB_ACTION}\n- parallel: [run: git push]"),
            &["missing_permission:2"],
        ),
    ] {
        let steps: String = steps
            .lines()
            .map(|line| format!("      {line}\n"))
            .collect();
        let on = format!("on: {{ schedule: [cron: '{GOOD_CRON}'], workflow_dispatch: }}");
        let audit = audit_text(&format!(
            "{on}\n{PERMISSIONS}jobs:\n  news:\n    steps:\n{steps}"
        ))
        .await;
        assert_eq!(found(&audit), findings, "{steps}");
    }
}

#[tokio::test]
async fn a_condition_is_asked_of_the_steps_in_a_group_and_of_no_control_step() {
    let controls = "      - wait-all:\n      - wait: a\n      - cancel: a\n";
    let group = "      - parallel:\n        - { run: ./a, if: steps.g.outputs.proceed == 'true' }\n        - run: ./b\n";
    let audit = audit_text(&with_backup(
        "quota-guard/job",
        &format!("{controls}{group}"),
    ))
    .await;
    assert_eq!(found(&audit), ["missing_condition:12"]);

    // A guard in the background has no outputs yet, so this condition is true in every run.
    let early = with_backup(
        "quota-guard",
        "      - { run: ./post, if: steps.g.outputs.outcome != 'skipped' }",
    );
    let audit = audit_text(&early.replace("id: g,", "id: g, background: true,")).await;
    assert_eq!(found(&audit), ["missing_condition:7"]);
    assert!(
        first(&audit, "message").contains("does not wait for the guard"),
        "{audit}"
    );
}
