use super::JobHistory;
use crate::record::conclusion::conclude;
use crate::record::event::{Attempt, Event, GatewayEvent};
use crate::record::outcome::Exit;
use crate::record::summary::Summary;

#[test]
fn a_history_is_bounded_and_an_hourly_jobs_nights_are_no_alarm() {
    let now = "2026-07-14T19:00:00Z".parse().unwrap();
    let mut history = JobHistory::default();
    let mut alarms = Vec::new();
    for hour in 0..1800 {
        let idle = hour % 24 >= 16 || hour >= 1000;
        let mut summary = Summary::default();
        if !idle {
            summary.apply(Event::Gateway(GatewayEvent::Passed {
                request: [0; 32],
                is_free: false,
            }));
        }
        let attempt = Attempt {
            exit: Some(Exit::Code(0)),
            idle,
            ..Attempt::default()
        };
        summary.apply(Event::AttemptEnded(attempt.into()));
        let record = conclude(summary, history, now);
        if hour >= 48 && record.anomaly.is_some() {
            alarms.push(hour);
        }
        history = record.history;
    }
    assert_eq!(alarms, Vec::from_iter(1012..1800));
    assert_eq!(history.runs.len(), 500);
}
