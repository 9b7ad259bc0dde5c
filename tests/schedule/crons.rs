//! Crons against a snapshot of their errors, and against the reference samples.

use guard_workflow::schedule::cron::Cron;
use guard_workflow::schedule::slots::Schedule;

use crate::support::snapshot::Snapshot;
use crate::support::{at, reference};

fn schedule(cron: &str, zone: &str) -> Schedule {
    Schedule {
        cron: Cron::parse(cron).unwrap(),
        zone: zone.parse().unwrap(),
    }
}

#[test]
fn what_github_refuses_is_refused_with_its_cause() {
    let mut seen = Snapshot::default();
    for cron in [
        "5 4 * * 7",
        "5 24 * * *",
        "5 4 L * *",
        "5 4 * * MON#2",
        "5 4 * * MONDAY",
        "5 4 * MON *",
        "5 22-3 * * *",
        "5 4 * * SAT-SUN",
        "*/0 4 * * *",
        "5 4 * */MAR *",
        "5 1/2/3 * * *",
        "5, 4 * * *",
        "+5 4 * * *",
        "5 *-4 * * *",
        "@hourly",
        "${{ vars.CRON }}",
        "5 4 * *",
        "",
    ] {
        let error = Cron::parse(cron).unwrap_err().to_string();
        seen.case(format!("{cron:?}")).part("error", error);
    }
    seen.check("cron_errors");
}

#[test]
#[ignore = "needs the reference samples"]
fn reference_crons_agree_in_validity_and_with_another_library_in_their_slots() {
    let table = std::fs::read_to_string(reference("crons.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert!(rows.len() > 50);
    let other = croner::parser::CronParser::builder()
        .sloppy_ranges(true)
        .build();
    for row in rows {
        let cron = row[0];
        let zone = if row[1].is_empty() { "UTC" } else { row[1] };
        assert_eq!(Cron::parse(cron).is_ok(), row[2] == "yes", "{cron}");
        if row[2] == "yes" {
            let schedule = schedule(cron, zone);
            let from = at("2026-06-01T00:00:30Z");
            let theirs = other
                .parse(cron)
                .unwrap()
                .iter_after(from.with_timezone(&schedule.zone));
            let theirs: Vec<_> = theirs.take(20).map(|slot| slot.to_utc()).collect();
            assert_eq!(
                schedule.after(from).take(20).collect::<Vec<_>>(),
                theirs,
                "{cron}"
            );
        }
    }
}
