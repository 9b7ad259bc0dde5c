//! Which of a workflow's cron lines are backups, whose runs only make up for an undelivered slot.

use chrono::{DateTime, TimeDelta, Utc};

use guard_base::text::{cut, one_line};

use super::cron::Cron;
use super::slots::Timetable;
use super::workflow::{CronEntry, Workflow};

const MOST_AHEAD: usize = 48;

/// The lines of `backup_crons`, as typed.
#[derive(Clone, Debug, Default)]
pub struct BackupLines(Vec<String>);

#[derive(Clone, Debug, Default)]
pub struct SplitTimetable {
    pub real: Timetable,
    pub backups: Timetable,
}

impl BackupLines {
    /// A comma belongs to a cron, so only one that follows a fifth field separates two.
    pub fn parse(text: &str) -> Self {
        let lines = text.lines().map(|line| {
            line.split('#')
                .next()
                .unwrap_or_default()
                .replace("cron:", " ")
        });
        let mut crons = Vec::new();
        for line in lines {
            for item in line.split([';', '|', '"', '\'', '[', ']', '{', '}', '\r', '\u{feff}']) {
                let mut words: Vec<&str> = item
                    .split_whitespace()
                    .filter(|word| !["-", ","].contains(word))
                    .collect();
                while words.len() > 5
                    && let Some((last, next)) = last_field(words[4], words.len())
                {
                    crons.push(format!("{} {last}", words[..4].join(" ")));
                    words.splice(..5, Some(next).filter(|next| !next.is_empty()));
                }
                crons.extend(
                    (!words.is_empty()).then(|| words.join(" ").trim_matches(',').to_owned()),
                );
            }
        }
        Self(crons)
    }

    /// Those that any guarded step of the file names.
    pub fn named_in(workflow: &Workflow) -> Self {
        let texts = workflow
            .guards()
            .filter_map(|(_, step)| step.input("backup_crons"));
        Self(texts.flat_map(|text| Self::parse(text).0).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, cron: &str) -> bool {
        self.0.iter().any(|line| is_same(line, cron))
    }

    /// The workflow with its real lines alone. With none of those, no line counts as a backup.
    pub fn without(&self, workflow: &Workflow) -> Workflow {
        let mut real = workflow.clone();
        if !workflow.schedules.iter().all(|entry| self.has(&entry.cron)) {
            real.schedules.retain(|entry| !self.has(&entry.cron));
        }
        real
    }

    /// With a job, only the lines that its `if` lets it run for.
    pub fn split(&self, workflow: &Workflow, job: Option<&str>) -> SplitTimetable {
        let job = job.and_then(|id| workflow.job(id));
        let own = workflow
            .schedules
            .iter()
            .filter(|entry| job.is_none_or(|job| job.runs_for(&entry.cron)));
        let (backups, real): (Vec<_>, Vec<_>) = own.partition(|entry| self.has(&entry.cron));
        let timetable = |entries: Vec<&CronEntry>| {
            Timetable(entries.iter().flat_map(|it| it.schedule()).collect())
        };
        let (backups, real) = (timetable(backups), timetable(real));
        if real.0.is_empty() {
            SplitTimetable {
                real: backups,
                backups: real,
            }
        } else {
            SplitTimetable { real, backups }
        }
    }

    /// Those that are not under the workflow's `schedule`.
    pub fn strays(&self, workflow: &Workflow) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|line| {
            !workflow
                .schedules
                .iter()
                .any(|entry| is_same(line, &entry.cron))
        })
    }

    pub fn warnings(&self, workflow: &Workflow) -> Vec<String> {
        let word = |line: &String| {
            let shown = cut(&one_line(line), 80);
            match Cron::parse(line) {
                Ok(_) => format!(
                    "backup_crons: `{shown}` is not under the workflow's `schedule`, so no backup run comes of it; \
                     write the same line in both places"
                ),
                Err(error) => {
                    format!("backup_crons: `{shown}` is left out, as it is not a cron: {error}")
                }
            }
        };
        let is_all = !workflow.schedules.is_empty()
            && workflow.schedules.iter().all(|entry| self.has(&entry.cron));
        let all = "backup_crons: it names every line of the `schedule`, so each runs as usual; leave the real line out";
        self.strays(workflow)
            .take(5)
            .map(word)
            .chain(is_all.then(|| all.to_owned()))
            .collect()
    }
}

/// A cron's fifth word, and what of it begins the next cron. Each comma that joins two crons saves a word.
fn last_field(word: &str, words: usize) -> Option<(&str, &str)> {
    if words.is_multiple_of(5) {
        Some((word.trim_end_matches(','), ""))
    } else {
        word.rsplit_once(',')
    }
}

fn is_same(one: &str, other: &str) -> bool {
    matches!((Cron::parse(one), Cron::parse(other)), (Ok(one), Ok(other)) if one.fires_like(&other))
}

impl SplitTimetable {
    /// The backup times after `at` and before the next real slot.
    pub fn backups_after(&self, at: DateTime<Utc>) -> Vec<DateTime<Utc>> {
        let Some(end) = self.real.next(at) else {
            return Vec::new();
        };
        let times = std::iter::successors(self.backups.next(at), |time| self.backups.next(*time));
        times
            .take_while(|time| *time < end)
            .take(MOST_AHEAD)
            .collect()
    }

    /// From the latest slot to its first backup.
    pub fn first_backup_delay(&self, now: DateTime<Utc>) -> Option<TimeDelta> {
        let slot = self.real.latest(now)?;
        Some(*self.backups_after(slot).first()? - slot)
    }
}
