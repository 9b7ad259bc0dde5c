//! Tells a workflow's backup lines from its real cron lines, by the guard's `backup_crons` input.
//!
//! A real line gives the slots: the times at which the job is meant to run. A backup line is a further cron under
//! `on.schedule`, whose runs do the job only if the last slot delivered nothing.

use chrono::{DateTime, TimeDelta, Utc};

use guard_base::text::{cut, one_line};

use super::workflow::Workflow;
use crate::schedule::cron::Cron;
use crate::schedule::slots::Timetable;

/// The most backup times that are listed between one slot and the next.
const MAX_BACKUPS_AHEAD: usize = 48;

/// The characters that end a cron wherever they stand in `backup_crons`. A comma is not among them, since crons contain
/// commas.
const SEPARATORS: [char; 10] = [';', '|', '"', '\'', '[', ']', '{', '}', '\r', '\u{feff}'];

/// The lines of `backup_crons`, as typed.
#[derive(Clone, Debug, Default)]
pub struct BackupLines(Vec<String>);

/// A workflow's schedules, with the real lines and the backup lines apart.
#[derive(Clone, Debug, Default)]
pub struct SplitTimetable {
    pub real: Timetable,
    pub backups: Timetable,
}

impl BackupLines {
    /// Reads the input leniently, since people paste it from their YAML with quotes, dashes, `cron:` and comments.
    pub fn parse(text: &str) -> Self {
        let mut crons = Vec::new();
        for line in text.lines() {
            let without_comment = line.split('#').next().unwrap_or_default();
            for item in without_comment.replace("cron:", " ").split(SEPARATORS) {
                crons.extend(split_into_crons(item));
            }
        }
        Self(crons)
    }

    /// The lines that any guard step of the file names.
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

    /// The workflow with only its real lines. If every line is named as a backup, all are kept and count as real.
    pub fn without(&self, workflow: &Workflow) -> Workflow {
        let mut real = workflow.clone();
        if !workflow.schedules.iter().all(|entry| self.has(&entry.cron)) {
            real.schedules.retain(|entry| !self.has(&entry.cron));
        }
        real
    }

    /// Sorts the workflow's schedules into real and backup. Given a job, it takes only those that the job's `if`
    /// lets it run for.
    pub fn split(&self, workflow: &Workflow, job: Option<&str>) -> SplitTimetable {
        let job = job.and_then(|id| workflow.job(id));
        let own = workflow
            .schedules
            .iter()
            .filter(|entry| job.is_none_or(|job| job.runs_for(&entry.cron)));
        let mut real = Timetable::default();
        let mut backups = Timetable::default();
        for entry in own {
            let Ok(schedule) = entry.schedule() else {
                continue;
            };
            if self.has(&entry.cron) {
                backups.0.push(schedule);
            } else {
                real.0.push(schedule);
            }
        }
        // With no real line there is nothing to make up for, so every line runs as a real one.
        if real.0.is_empty() {
            std::mem::swap(&mut real, &mut backups);
        }
        SplitTimetable { real, backups }
    }

    /// The lines that are not under the workflow's `schedule`, and so start no run.
    pub fn strays(&self, workflow: &Workflow) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|line| {
            !workflow
                .schedules
                .iter()
                .any(|entry| is_same(line, &entry.cron))
        })
    }

    /// What a run should tell the person about mistakes in the input.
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
        let mut warnings: Vec<String> = self.strays(workflow).take(5).map(word).collect();
        let names_every_line = workflow.schedules.iter().all(|entry| self.has(&entry.cron));
        if names_every_line && !workflow.schedules.is_empty() {
            let warning = "backup_crons: it names every line of the `schedule`, so each runs as usual; leave the real line out";
            warnings.push(warning.to_owned());
        }
        warnings
    }
}

/// Splits text in which several crons may follow one another, as in `5 4 * * *, 5 9 * * 1,3`.
fn split_into_crons(text: &str) -> Vec<String> {
    let mut words: Vec<&str> = text
        .split_whitespace()
        .filter(|word| !["-", ","].contains(word))
        .collect();
    let mut crons = Vec::new();
    while words.len() > 5 {
        let Some((weekday, next_minute)) = split_fifth_word(words[4], words.len()) else {
            break;
        };
        crons.push(format!("{} {weekday}", words[..4].join(" ")));
        words.drain(..5);
        if !next_minute.is_empty() {
            words.insert(0, next_minute);
        }
    }
    if !words.is_empty() {
        crons.push(words.join(" ").trim_matches(',').to_owned());
    }
    crons
}

/// Splits the fifth word of a cron into that cron's weekday and the next cron's minute. In `5 4 * * *,7 9 * * *` the
/// word `*,7` gives `*` and `7`. The minute is empty if a space comes before it.
fn split_fifth_word(word: &str, words_left: usize) -> Option<(&str, &str)> {
    // Two crons that a bare comma joins share a word, so the words then no longer come in fives.
    if words_left.is_multiple_of(5) {
        Some((word.trim_end_matches(','), ""))
    } else {
        word.rsplit_once(',')
    }
}

/// Whether both are valid crons that fire at the same times.
fn is_same(one: &str, other: &str) -> bool {
    match (Cron::parse(one), Cron::parse(other)) {
        (Ok(one), Ok(other)) => one.fires_like(&other),
        _ => false,
    }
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
            .take(MAX_BACKUPS_AHEAD)
            .collect()
    }

    /// The time from the latest slot to its first backup run.
    pub fn first_backup_delay(&self, now: DateTime<Utc>) -> Option<TimeDelta> {
        let slot = self.real.latest(now)?;
        Some(*self.backups_after(slot).first()? - slot)
    }
}
