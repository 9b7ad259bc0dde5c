//! An audit for the terminal, the job summary and other programs.

use chrono_tz::Tz;
use serde_json::{Value, json};

use guard_base::text::{
    code, counted, fence, inert, markdown, moment, one_line, prose, rfc3339, span,
};

use super::audit::Audit;
use super::placement::ScheduleRow;
use super::problem::{Problem, Severity};
use super::{backup_lines, timeline};
use crate::schedule::drift::usual::DriftSource;

pub struct AuditPage<'a> {
    pub audit: &'a Audit,
    /// The zone that people read.
    pub zone: Tz,
    /// What could not be checked.
    pub notes: &'a [String],
}

impl AuditPage<'_> {
    pub fn json(&self) -> Value {
        let Audit {
            at,
            drift,
            schedules,
            backups,
            findings,
            ..
        } = self.audit;
        let schedule = |row: &ScheduleRow| {
            json!({
                "file": row.file,
                "line": row.line,
                "cron": row.written,
                "timezone": row.schedule.zone,
                "next": row.next.iter().copied().map(rfc3339).collect::<Value>(),
            })
        };
        json!({
            "at": rfc3339(*at),
            "drift": { "seconds": drift.allowance.as_secs(), "source": drift.source, "runs": drift.runs },
            "schedules": schedules.iter().map(schedule).collect::<Value>(),
            "backups": backups.iter().map(|(file, crons)| json!({ "file": file, "crons": crons })).collect::<Value>(),
            "findings": findings,
            "notes": self.notes,
        })
    }

    pub fn terminal(&self) -> String {
        let mut parts = Vec::new();
        if let Some(timeline) = self.timeline() {
            let next = |row: &ScheduleRow| {
                format!("  {}  {}", self.next_slot(row), place(&row.file, row.line))
            };
            let slots: Vec<String> = self.audit.schedules.iter().map(next).collect();
            parts.extend([
                format!("{timeline}\n{}", self.drift()),
                format!("Next slots\n{}", slots.join("\n")),
            ]);
        }
        for Problem {
            id,
            severity,
            file,
            line,
            message,
            fix,
            ..
        } in &self.audit.findings
        {
            let (place, message, fix) = (place(file, *line), one_line(message), one_line(fix));
            parts.push(format!(
                "{place}: {severity} [{id}]\n  {message}\n  Fix: {fix}"
            ));
        }
        parts.extend(self.backups().map(|proposal| one_line(&proposal)));
        parts.extend(
            self.notes
                .iter()
                .map(|note| format!("Note: {}", one_line(note))),
        );
        parts.push(self.verdict());
        inert(&parts.join("\n\n"))
    }

    pub fn markdown(&self) -> String {
        let mut parts = vec!["## quota-guard doctor".to_owned(), self.verdict()];
        if let Some(timeline) = self.timeline() {
            let row = |row: &ScheduleRow| {
                let (place, cron) = (markdown(&place(&row.file, row.line)), code(&row.written));
                format!(
                    "| {place} | {cron} | {} | {} |\n",
                    row.schedule.zone,
                    self.next_slot(row)
                )
            };
            let rows: String = self.audit.schedules.iter().map(row).collect();
            let table = format!(
                "| Where | Cron | Zone | Next slot |\n|---|---|---|---|\n{}",
                rows.trim_end()
            );
            parts.extend([fence(&timeline), self.drift(), table]);
        }
        for Problem {
            id,
            severity,
            file,
            line,
            message,
            fix,
            ..
        } in &self.audit.findings
        {
            let (place, message, fix) = (markdown(&place(file, *line)), prose(message), prose(fix));
            parts.push(format!(
                "- **{severity}** `{id}` in {place}\\\n  {message}\\\n  Fix: {fix}"
            ));
        }
        parts.extend(self.backups().map(|proposal| prose(&proposal)));
        parts.extend(
            self.notes
                .iter()
                .map(|note| format!("Note: {}", prose(note))),
        );
        parts.join("\n\n")
    }

    fn backups(&self) -> impl Iterator<Item = String> {
        self.audit
            .backups
            .iter()
            .map(|(file, lines)| format!("{file}: {}", backup_lines::offer(lines)))
    }

    fn timeline(&self) -> Option<String> {
        (!self.audit.schedules.is_empty()).then(|| timeline::draw(self.audit, self.zone))
    }

    fn next_slot(&self, row: &ScheduleRow) -> String {
        row.next
            .first()
            .map_or("never".to_owned(), |slot| moment(*slot, self.zone))
    }

    fn drift(&self) -> String {
        let drift = self.audit.drift;
        let basis = match drift.source {
            DriftSource::Measured => {
                format!("measured from {}", counted(drift.runs, "scheduled run"))
            }
            DriftSource::Assumed => "assumed, as there is no run history to measure".to_owned(),
            DriftSource::Setting => "as set".to_owned(),
        };
        format!("The possible delay is {}, {basis}.", span(drift.allowance))
    }

    fn verdict(&self) -> String {
        let audit = self.audit;
        let checked = format!(
            "Checked {} in {}",
            counted(audit.schedules.len(), "schedule"),
            counted(audit.files, "file")
        );
        if audit.findings.is_empty() {
            return format!("{checked}: nothing to fix.");
        }
        let counts = [
            (Severity::Error, "error"),
            (Severity::Warning, "warning"),
            (Severity::Advice, "suggestion"),
        ];
        format!(
            "{checked}: {}.",
            counts
                .map(|(severity, noun)| counted(audit.count(severity), noun))
                .join(", ")
        )
    }
}

fn place(file: &str, line: usize) -> String {
    format!("{}:{line}", one_line(file))
}
