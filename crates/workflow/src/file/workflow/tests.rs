//! Tests of reading a workflow file.

use std::time::Duration;

use guard_wire::catalog::Provider;

use super::Workflow;
use crate::github::permission::{Access, Scope};

const NEWS: &str = r#"name: News
on:
  schedule:
    # Mornings in Tokyo.
    - cron: &morning "26 6 * * *"
      timezone: Asia/Tokyo
    - cron: 5 9 * * 1
  workflow_dispatch:
permissions: read-all
jobs:
  news:
    timeout-minutes: 25
    permissions: { issues: write }
    steps:
      - uses: actions/checkout@v5
      - uses: Someone/Quota-Guard@v1
        with: &guard
          Name: morning
          issue: false
          notify: ""
        env:
          KEY: ${{ secrets.GEMINI_API_KEY }}
  watch:
    timeout-minutes: ${{ vars.LIMIT }}
    steps:
      - uses: org/quota-guard@0123abc
        with: { mode: Watch }
      - uses: org/not-quota-guard@v1
        with: *guard
"#;

fn crons(text: &str) -> Vec<(String, usize)> {
    let workflow = Workflow::parse(text).unwrap();
    workflow
        .schedules
        .iter()
        .map(|entry| (entry.cron.clone(), workflow.line(&entry.place)))
        .collect()
}

#[test]
fn a_workflow_gives_its_jobs_permissions_and_guard_steps() {
    let workflow = Workflow::parse(NEWS).unwrap();
    assert_eq!(workflow.name.as_deref(), Some("News"));
    assert_eq!(workflow.triggers, ["schedule", "workflow_dispatch"]);
    assert_eq!(workflow.timetable().0[0].zone.name(), "Asia/Tokyo");
    let [news, watch] = &workflow.jobs[..] else {
        panic!()
    };
    assert_eq!(
        (news.timeout, watch.timeout),
        (Some(Duration::from_secs(1500)), None)
    );
    assert_eq!((news.calls_model, watch.calls_model), (true, false));
    assert_eq!(Vec::from_iter(&news.providers), [&Provider::Gemini]);
    let [own, inherited] = [news, watch].map(|job| job.permissions.as_ref().unwrap());
    assert_eq!(
        [own.access(Scope::Issues), own.access(Scope::Actions)],
        [Access::Write, Access::None]
    );
    assert_eq!(inherited.access(Scope::Actions), Access::Read);
    assert_eq!(
        [workflow.line(&own.place), workflow.line(&inherited.place)],
        [13, 9]
    );
    let guards: Vec<_> = workflow
        .guards()
        .map(|(_, guard)| (guard.mode(), workflow.line(&guard.place)))
        .collect();
    assert_eq!(guards, [("run".to_owned(), 16), ("watch".to_owned(), 26)]);
    let guard = &news.guards[0];
    assert_eq!(
        (
            guard.input("name"),
            guard.switch("issue"),
            guard.input("notify")
        ),
        (Some("morning"), Some(false), None)
    );
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_crons_and_lines() {
    let expected = [("26 6 * * *".to_owned(), 5), ("5 9 * * 1".to_owned(), 7)];
    let quoted = NEWS.replace("\non:", "\n\"on\":");
    let unended = format!("{NEWS}      - run: |\n          ./news");
    for text in [
        NEWS,
        &quoted,
        &unended,
        &format!("\u{feff}{NEWS}"),
        &NEWS.replace('\n', "\r\n"),
        &format!("{NEWS}...\n"),
    ] {
        assert_eq!(crons(text), expected);
    }
    // GitHub takes flow lists that are indented less than the YAML standard asks.
    let flow = "on:\n  schedule: [\n  {cron: '1 2 * * *'},\n  {cron: '3 4 * * *'}\n  ]\n";
    assert_eq!(
        crons(flow),
        [("1 2 * * *".to_owned(), 3), ("3 4 * * *".to_owned(), 4)]
    );
    for (text, triggers) in [
        ("on: push", vec!["push"]),
        ("on: [push, fork]", vec!["push", "fork"]),
    ] {
        assert_eq!(Workflow::parse(text).unwrap().triggers, triggers);
    }
}

#[test]
fn a_job_can_be_tied_to_one_of_several_crons() {
    let runs = |condition: &str| {
        let workflow =
            Workflow::parse(&format!("on: push\njobs:\n  a:\n    if: {condition}")).unwrap();
        ["1 2 * * *", "3 4 * * *"].map(|cron| workflow.jobs[0].runs_for(cron))
    };
    assert_eq!(runs("github.event.schedule == '1 2 * * *'"), [true, false]);
    assert_eq!(
        runs("${{ github.event.schedule != '1 2 * * *' }}"),
        [false, true]
    );
    assert_eq!(runs("github.repository == 'a/b'"), [true, true]);
}

#[test]
fn files_past_the_limits_are_refused() {
    let laughs: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    for (text, cause) in [
        (format!("on: push\n#{}", "x".repeat(1 << 20)), "1 MiB"),
        (format!("on: {}", "[".repeat(500_000)), "nest"),
        (format!("on:\n  {}x", "- ".repeat(5000)), "limit"),
        (format!("on: push\na0: &a0 x\n{laughs}"), "limit"),
        (
            format!(
                "on: &big {}\nb: [{}]",
                "x".repeat(100_000),
                "*big,".repeat(1000)
            ),
            "16 MiB",
        ),
        (
            format!("on:\n  schedule:\n{}", "  - cron: 1 2 * * *\n".repeat(201)),
            "200 crons",
        ),
        ("on: push\non: fork".to_owned(), "duplicate"),
        (String::new(), "no `on`"),
    ] {
        let error = Workflow::parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn mangled_workflows_never_panic_or_hang() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = [
        "\n", ": ", "- ", "[", "{", "*guard", "&a ", "\"", "!x ", "<<: ", "\t", "---\n", "? ", "~",
        "é",
    ];
    let mut accepted = 0;
    for _ in 0..600 {
        let mut text = NEWS.to_owned();
        let start = random.usize(..text.len() - 20);
        text.replace_range(
            start..start + random.usize(..20),
            random.choice(pieces).unwrap(),
        );
        if let Ok(workflow) = Workflow::parse(&text) {
            assert!(
                workflow
                    .jobs
                    .iter()
                    .all(|job| workflow.line(&job.place) <= text.lines().count())
            );
            accepted += 1;
        }
    }
    assert!(accepted > 50, "{accepted}");
}

#[test]
fn the_job_action_is_a_guard_whatever_its_inputs() {
    let read = |uses: &str| {
        let text = format!(
            "on: push\njobs: {{ a: {{ steps: [{{ uses: {uses}, with: {{ mode: watch }} }}] }} }}"
        );
        let workflow = Workflow::parse(&text).unwrap();
        (
            workflow.is_guarded(),
            workflow.guards().map(|(_, guard)| guard.whole_job).next(),
        )
    };
    assert_eq!(read("org/quota-guard/job@v1"), (true, Some(true)));
    assert_eq!(read("./tools/Quota-Guard/job/"), (true, Some(true)));
    assert_eq!(read("org/quota-guard@v1"), (false, Some(false)));
    assert_eq!(read("org/other/job@v1"), (false, None));
}
