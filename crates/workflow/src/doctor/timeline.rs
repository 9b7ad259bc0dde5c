//! Draws the timeline that the `doctor` command shows: one day as a row of characters for each cron.
//!
//! A row shows the cron's slots (the times at which it fires), how late GitHub may start each run, and where the
//! daily resets of its quotas fall.

use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveTime, TimeDelta, Timelike, Utc};
use chrono_tz::Tz;

use guard_base::text::{cut, one_line};
use guard_wire::catalog::Provider;
use guard_wire::reset::Reset;

use super::audit::Audit;
use super::placement::ScheduleRow;

/// A row has one character for each half hour of the day.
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
    // Each label is six characters wide, which is three hours of cells.
    let hours: String = (0..24)
        .step_by(3)
        .map(|hour| format!("{hour:02}    "))
        .collect();
    let mut lines = vec![format!("{:width$}  {hours}  hour in {zone}", "")];
    for (reset, title) in [
        (Reset::MidnightPacific, "midnight Pacific"),
        (Reset::MidnightUtc, "midnight UTC"),
    ] {
        let is_relevant = audit
            .schedules
            .iter()
            .any(|row| row.resets.contains(&reset));
        if !is_relevant {
            continue;
        }
        let next = reset.next(audit.at);
        let title = format!("{title} ({})", Provider::titles_with(reset));
        let bar = format!("{:>1$}", '▼', cell(next, zone) + 1);
        let time = clock(next, zone).format("%H:%M");
        lines.push(format!("{:width$}  {bar:CELLS$}  {time}, {title}", "reset"));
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
    match folders {
        Some(folders) => label(&row.file, folders),
        None => one_line(&row.file),
    }
}

/// The file's name, with this many of the folders above it.
fn label(file: &str, folders: usize) -> String {
    let parts: Vec<_> = Path::new(file).iter().collect();
    let first_shown = parts.len().saturating_sub(folders + 1);
    let end = one_line(&PathBuf::from_iter(&parts[first_shown..]).to_string_lossy());
    if folders == 0 {
        cut(&end, NAME_WIDTH)
    } else {
        end
    }
}

/// Draws the cron's runs in the day that begins with its slot `first`. Later marks cover earlier ones.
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
        let latest_start = *slot + drift;
        let mut at = *slot;
        while at < latest_start {
            cells[cell(at, zone)] = '─';
            at += CELL;
        }
        cells[cell(latest_start, zone)] = '─';
    }
    for reset in &row.resets {
        let crossed = slots.iter().any(|slot| reset.next(*slot) <= *slot + drift);
        cells[cell(reset.next(first), zone)] = if crossed { '╳' } else { '│' };
    }
    for slot in &slots {
        cells[cell(*slot, zone)] = '●';
    }
    cells.iter().collect()
}

fn clock(at: DateTime<Utc>, zone: Tz) -> NaiveTime {
    at.with_timezone(&zone).time()
}

/// The position in a row at which a moment is drawn.
fn cell(at: DateTime<Utc>, zone: Tz) -> usize {
    clock(at, zone).num_seconds_from_midnight() as usize * CELLS / 86_400 % CELLS
}
