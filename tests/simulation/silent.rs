//! Faults that leave every run green, and the false alarms that looking for them costs.

use std::ops::Range;

use guard_core::record::history::anomaly::Anomaly;

use super::ALONE;
use super::assumptions::{Assumptions, BASE, DAY, Time};
use super::world::{SilentFault, World};

const FAULTS: [SilentFault; 3] = [
    SilentFault::CutAnswers,
    SilentFault::InputDriesUp,
    SilentFault::DeadFirstModel,
];
const IDLE_DAYS: [f64; 2] = [0.0, 1.0 / 3.0];
/// Passing trouble goes on as ever.
const STATE_KEPT: Assumptions = Assumptions {
    lasting: 0.0,
    cache_lost: 0.0,
    ..BASE
};

fn told(
    assumed: &Assumptions,
    seed: u64,
    idle_days: f64,
    fault: Option<SilentFault>,
) -> Vec<(Time, Anomaly)> {
    let mut world = World::new(assumed, seed);
    let from = fault.map_or(0, |_| world.slots[30 + (seed as usize * 97) % 240].at);
    world.idle_days = idle_days;
    world.silent = fault.map(|fault| (fault, from));
    let anomalies = ALONE.live(&world).anomalies.into_iter();
    // Slots do get dropped here, so word of that is no false alarm.
    let anomalies =
        anomalies.filter(|(_, anomaly)| !matches!(anomaly, Anomaly::MissedSlots { .. }));
    anomalies
        .filter(|(at, _)| *at >= from)
        .map(|(at, anomaly)| (at - from, anomaly))
        .collect()
}

/// For each fault that was told, the day on which it was, from 1 up.
fn days_to_tell(
    assumed: &Assumptions,
    seeds: Range<u64>,
    idle_days: f64,
    fault: SilentFault,
) -> Vec<Time> {
    let names_it = |anomaly: &Anomaly| match fault {
        SilentFault::CutAnswers => matches!(anomaly, Anomaly::NewCuts { .. }),
        SilentFault::InputDriesUp => matches!(anomaly, Anomaly::Idle { .. }),
        SilentFault::DeadFirstModel => matches!(anomaly, Anomaly::SilentModel { .. }),
    };
    let first = |seed| {
        told(assumed, seed, idle_days, Some(fault))
            .into_iter()
            .find(|(_, it)| names_it(it))
    };
    let mut days: Vec<Time> = seeds
        .filter_map(first)
        .map(|(after, _)| after / DAY + 1)
        .collect();
    days.sort_unstable();
    days
}

fn false_alarms(assumed: &Assumptions, seeds: Range<u64>, idle_days: f64) -> f64 {
    seeds
        .clone()
        .map(|seed| told(assumed, seed, idle_days, None).len())
        .sum::<usize>() as f64
        / seeds.count() as f64
}

#[test]
fn every_silent_fault_is_told_and_healthy_jobs_are_left_alone() {
    for idle_days in IDLE_DAYS {
        for fault in FAULTS {
            assert_eq!(
                days_to_tell(&STATE_KEPT, 0..3, idle_days, fault).len(),
                3,
                "{fault:?}, {idle_days}"
            );
        }
        assert!(
            false_alarms(&STATE_KEPT, 0..8, idle_days) < 1.0,
            "{idle_days}"
        );
    }
}

#[test]
fn with_no_state_a_dried_up_input_is_never_told() {
    let forgetful = Assumptions {
        cache_lost: 1.0,
        ..STATE_KEPT
    };
    assert_eq!(
        days_to_tell(&forgetful, 0..1, 0.0, SilentFault::InputDriesUp),
        [0; 0]
    );
}

#[test]
#[ignore = "takes minutes"]
fn full_silent_faults() {
    const YEARS: u64 = 200;
    for assumed in [
        STATE_KEPT,
        Assumptions {
            cache_lost: BASE.cache_lost,
            ..STATE_KEPT
        },
    ] {
        for idle_days in IDLE_DAYS {
            let cells = FAULTS.map(|fault| {
                let days = days_to_tell(&assumed, 0..YEARS, idle_days, fault);
                assert!(
                    assumed.cache_lost > 0.0 || days.len() as u64 == YEARS,
                    "{fault:?}, {idle_days}"
                );
                format!(
                    "{} of {YEARS}; day {}, at worst {}",
                    days.len(),
                    days[days.len() / 2],
                    days[days.len() - 1]
                )
            });
            let alarms = false_alarms(&assumed, 0..YEARS, idle_days);
            println!(
                "| {} | {idle_days:.2} | {} | {alarms:.2} |",
                assumed.cache_lost,
                cells.join(" | ")
            );
            assert!(alarms < 1.0);
        }
    }
}
