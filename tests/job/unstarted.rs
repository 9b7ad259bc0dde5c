//! `job/main.mjs` when the binary cannot start.

use fastrand::Rng;
use guard_workflow::schedule::lines::BackupLines;
use itertools::Itertools;
use serde_json::json;

use crate::support::guard::{Guard, finish};
use crate::support::root;

const FIRED: [&str; 5] = [
    "26 1,9 * * *",
    "5 3 * * 1,2",
    "0 */8 1 1-3 *",
    "5 3 1-31 * 1,2",
    "26 1 * * *",
];
/// Each names the first two of `FIRED`.
const SPELLINGS: [&str; 11] = [
    "26 1,9 * * *\n5 3 * * 1,2",
    "\u{feff}26  1,9 * * *\r\n\r\n5 3 * * MON,tue # not \"26 1 * * *\"\r\n",
    "26 1,9 * * *, 5 3 * * 1,2",
    "26 1,9 * * *,5 3 * * 1-2",
    "5 3 * * 1,2,26 1,9 * * *",
    "5 3 * * 1,2; 26 9,1 * * *;",
    "5 3 * * 1,2 26 1,9 * * *",
    "05 03 * * 1,2 | 26 1-9/8 */1 JAN-DEC 0-6",
    r#"["26 1,9 * * *", "5 3 * * 1,2"]"#,
    "[{cron: 26 1,9 * * *}, {cron: 5 3 * * 1,2}]",
    "- cron: '26 1,9 * * *'\n- 5 3 * * 1,2",
];
const COMPARE: &str = r#"
import { readFileSync } from "node:fs";
const { isBackup } = await import(process.argv[2]);
const [texts, fired] = JSON.parse(readFileSync("cases.json", "utf8"));
console.log(JSON.stringify(texts.map((text) => fired.map((cron) => isBackup(text, cron)))));
"#;

async fn proceeds(lines: &str, event: &str) -> bool {
    let job = Guard::new()
        .env("RUNNER_OS", "Plan 9")
        .env("INPUT_BACKUP_CRONS", lines);
    let job = job
        .env("GITHUB_EVENT_NAME", "schedule")
        .env("GITHUB_EVENT_PATH", "event.json");
    let job = job
        .env("GITHUB_OUTPUT", "output")
        .env("GITHUB_STATE", "state");
    job.write("event.json", event);
    let ran = finish(
        job.command("node")
            .arg(root().join("job/main.mjs"))
            .spawn()
            .unwrap(),
    )
    .await;
    assert!(
        ran.code == Some(0) && ran.stdout.contains("could not start"),
        "{ran:?}"
    );
    job.read("output") == "proceed=true\n"
}

#[tokio::test]
#[ignore = "needs Node"]
async fn only_a_backup_run_is_held_back_however_its_line_is_spelt() {
    let event = |cron| json!({"schedule": cron}).to_string();
    for text in SPELLINGS {
        for (cron, is_backup) in [(FIRED[0], true), (FIRED[1], true), (FIRED[4], false)] {
            assert_eq!(
                BackupLines::parse(text).has(cron),
                is_backup,
                "{cron} in {text:?}"
            );
            assert_eq!(
                proceeds(text, &event(cron)).await,
                !is_backup,
                "{cron} in {text:?}"
            );
        }
    }
    for event in ["{}", "not JSON"] {
        assert!(proceeds(SPELLINGS[0], event).await);
    }
}

#[tokio::test]
#[ignore = "needs Node"]
async fn the_script_and_the_binary_read_mistyped_lines_alike() {
    let mut random = Rng::with_seed(6);
    let slips = " ,-/*#;'\n\t0127x".chars().collect_vec();
    let mistype = |text: &str| {
        let mut letters = text.chars().collect_vec();
        for _ in 0..random.usize(..3) {
            let at = random.usize(..letters.len());
            letters.splice(
                at..at + random.usize(..2),
                random.choice(slips.clone()).filter(|_| random.bool()),
            );
        }
        letters.into_iter().collect::<String>()
    };
    let more = [
        "0 0,8,16 1 jan-Mar *, 5 3 */1 * 1,2",
        "0 0/8 1 1,2,3 */1,5 3 1/1 * 1-2 26 1 * * *",
    ];
    let texts = SPELLINGS
        .into_iter()
        .chain(more)
        .cycle()
        .take(5000)
        .map(mistype)
        .collect_vec();
    let job = Guard::new();
    job.write("cases.json", json!([texts, FIRED]).to_string());
    job.write("compare.mjs", COMPARE);
    let ran = finish(
        job.command("node")
            .arg("compare.mjs")
            .arg(root().join("job/backups.mjs"))
            .spawn()
            .unwrap(),
    )
    .await;
    let answers = ran.json();
    for (at, text) in texts.iter().enumerate() {
        let lines = BackupLines::parse(text);
        assert_eq!(
            answers[at],
            json!(FIRED.map(|cron| lines.has(cron))),
            "{text:?}"
        );
    }
}
