//! An upper bound on full deliveries.
//!
//! The oracle sends each request at any instant of the slot's 24 hours, needs no schedule, is never killed, finds each
//! quota day unspent by itself, and tells the person of a lasting fault as it begins. Only the repair takes as long.

use std::ops::Range;

use super::assumptions::{DAY, Time};
use super::scene::{Delivery, Log};
use super::world::{Fault, Lasting, MODELS, RESETS, Spans, World, quota_day};

pub fn live(world: &World) -> Log {
    let deliveries: Vec<Delivery> = world
        .slots
        .iter()
        .map(|slot| deliver(world, slot.at..slot.at + DAY))
        .collect();
    let requests = world.need
        * deliveries
            .iter()
            .filter(|delivery| delivery.full.is_some())
            .count() as u64;
    Log {
        deliveries,
        requests,
        ..Log::default()
    }
}

fn deliver(world: &World, day: Range<Time>) -> Delivery {
    // Nearly always the slot's own instant will do.
    let holds = |test: &dyn Fn(&[Time]) -> bool| test(&[day.start]) || test(&openings(world, &day));
    let can_run = |at: &Time| {
        !world.actions_down.cover(*at) && active(world, Fault::ScriptBroken, *at).next().is_none()
    };
    let runs = holds(&|instants| instants.iter().any(can_run));
    let full = runs && holds(&|instants| capacity(world, instants) >= world.need);
    let plain = runs && !full && world.has_plain;
    Delivery {
        full: if full { Some(day.start) } else { None },
        plain,
        posts: u32::from(full || plain),
        ..Delivery::default()
    }
}

/// The day's start and each instant in it when something stops being in the way, in order.
fn openings(world: &World, day: &Range<Time>) -> Vec<Time> {
    let spans = world
        .models
        .iter()
        .map(|model| &model.overloaded)
        .chain([&world.actions_down]);
    let ends = spans.flat_map(|Spans(spans)| spans).map(|span| span.end);
    let repairs = world
        .lasting
        .iter()
        .map(|lasting| lasting.from + lasting.repair_takes);
    let all = ends
        .chain(repairs)
        .chain(RESETS.iter().copied())
        .chain([day.start]);
    let mut instants: Vec<Time> = all.filter(|at| day.contains(at)).collect();
    instants.sort_unstable();
    instants
}

fn capacity(world: &World, instants: &[Time]) -> u64 {
    let best = |model, instants: &[Time]| {
        instants
            .iter()
            .map(|at| quota(world, model, *at))
            .max()
            .unwrap_or(0)
    };
    let days = instants.chunk_by(|one, other| quota_day(*one) == quota_day(*other));
    days.map(|instants| (0..MODELS).map(|model| best(model, instants)).sum::<u64>())
        .sum()
}

fn quota(world: &World, index: usize, at: Time) -> u64 {
    let model = &world.models[index];
    if model.overloaded.cover(at) || model.drained.cover(at) {
        return 0;
    }
    let faults = [
        Fault::KeyRevoked,
        Fault::Retired(index),
        Fault::Lowered(index),
    ];
    let limits = faults
        .into_iter()
        .flat_map(|fault| active(world, fault, at))
        .map(|lasting| lasting.limit);
    limits.min().unwrap_or(model.daily_limit)
}

fn active(world: &World, fault: Fault, at: Time) -> impl Iterator<Item = &Lasting> {
    world.lasting.iter().filter(move |breakage| {
        breakage.from <= at && at < breakage.from + breakage.repair_takes && breakage.fault == fault
    })
}
