//! One day as text: when each cron fires, how far drift can carry it, and where the resets fall.

use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveTime, TimeDelta, Timelike, Utc};
use chrono_tz::Tz;

use guard_base::text::{cut, one_line};
use guard_wire::catalog::Provider;
use guard_wire::reset::Reset;

use super::audit::Audit;
use super::placement::ScheduleRow;

const CELLS: usize = 48;
const CELL: TimeDelta = TimeDelta::minutes(30);
const NAME_WIDTH: usize = 24;
const LEGEND: &str = "● slot   ─ possible delay   │ quota reset   ╳ the delay can cross the reset";

pub fn draw(audit: &Audit, zone: Tz) -> String {
    let width = audit
        .schedules
        .iter()
        .map(|row| name(row, audit).chars().count())
        .chain(["reset".len()])
        .max()
        .unwrap_or(0);
    let hours: String = (0..24)
        .step_by(3)
        .map(|hour| format!("{hour:02}    "))
        .collect();
    let mut lines = vec![format!("{:width$}  {hours}  hour in {zone}", "")];
    for (reset, title) in [
        (Reset::MidnightPacific, "midnight Pacific"),
        (Reset::MidnightUtc, "midnight UTC"),
    ] {
        if audit
            .schedules
            .iter()
            .any(|row| row.resets.contains(&reset))
        {
            let (next, title) = (
                reset.next(audit.at),
                format!("{title} ({})", Provider::titles_with(reset)),
            );
            let bar = format!("{:>1$}", '▼', cell(next, zone) + 1);
            lines.push(format!(
                "{:width$}  {bar:CELLS$}  {}, {title}",
                "reset",
                clock(next, zone).format("%H:%M")
            ));
        }
    }
    for row in &audit.schedules {
        let Some(first) = row.next.first() else {
            continue;
        };
        let own_zone = if row.schedule.zone == zone {
            String::new()
        } else {
            format!(" ({})", row.schedule.zone)
        };
        let cron = cut(&row.schedule.cron.to_string(), 40);
        lines.push(format!(
            "{:width$}  {}  {cron}{own_zone}",
            name(row, audit),
            bar(row, *first, audit, zone)
        ));
    }
    format!("{}\n\n{LEGEND}", lines.join("\n"))
}

/// As much of the end of its path as tells the row's file from the others.
fn name(row: &ScheduleRow, audit: &Audit) -> String {
    let others = || {
        audit
            .schedules
            .iter()
            .filter(|other| other.file != row.file)
    };
    let is_distinct = |folders: &usize| {
        others().all(|other| label(&other.file, *folders) != label(&row.file, *folders))
    };
    let folders = (0..Path::new(&row.file).iter().count()).find(is_distinct);
    folders.map_or_else(|| one_line(&row.file), |folders| label(&row.file, folders))
}

fn label(file: &str, folders: usize) -> String {
    let parts: Vec<_> = Path::new(file).iter().collect();
    let end = one_line(
        &PathBuf::from_iter(&parts[parts.len().saturating_sub(folders + 1)..]).to_string_lossy(),
    );
    if folders == 0 {
        cut(&end, NAME_WIDTH)
    } else {
        end
    }
}

/// The cron's next day of runs. Later marks cover earlier ones.
fn bar(row: &ScheduleRow, first: DateTime<Utc>, audit: &Audit, zone: Tz) -> String {
    let day = row
        .schedule
        .after(first)
        .take_while(|slot| *slot - first < TimeDelta::days(1));
    let slots: Vec<_> = [first].into_iter().chain(day).collect();
    let drift = TimeDelta::from_std(audit.drift.allowance)
        .unwrap_or_default()
        .min(TimeDelta::days(1));
    let mut cells = ['·'; CELLS];
    for slot in &slots {
        let steps = std::iter::successors(Some(*slot), |at| Some(*at + CELL))
            .take_while(|at| *at < *slot + drift);
        steps
            .chain([*slot + drift])
            .for_each(|at| cells[cell(at, zone)] = '─');
    }
    for reset in &row.resets {
        let crossed = slots.iter().any(|slot| reset.next(*slot) <= *slot + drift);
        cells[cell(reset.next(first), zone)] = if crossed { '╳' } else { '│' };
    }
    slots.iter().for_each(|slot| cells[cell(*slot, zone)] = '●');
    cells.iter().collect()
}

fn clock(at: DateTime<Utc>, zone: Tz) -> NaiveTime {
    at.with_timezone(&zone).time()
}

fn cell(at: DateTime<Utc>, zone: Tz) -> usize {
    clock(at, zone).num_seconds_from_midnight() as usize * CELLS / 86_400 % CELLS
}
