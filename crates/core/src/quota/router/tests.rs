//! Drives the router against made-up providers, with a clock that jumps to the next event.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Permit, Progress, Router, Rules, Step};
use crate::quota::failure::Failure;
use crate::quota::ledger::Ledger;
use chrono::{DateTime, TimeDelta, Utc};
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::diagnosis::{Class, Diagnosis, Measure};
use guard_wire::reset::Reset;

const NOON: &str = "2026-07-14T19:00:00Z";
const LATENCY: TimeDelta = TimeDelta::milliseconds(200);

/// A request that has been sent, and whose reply has not come yet.
struct Flight {
    reply_at: DateTime<Utc>,
    call: usize,
    progress: Progress,
    permit: Permit,
    /// `None` for an answer.
    reply: Option<Diagnosis>,
}

struct Tally {
    /// Each request to the upstream: the model, and seconds since the start.
    sent: Vec<(String, i64)>,
    refusals: usize,
    answered: usize,
    seconds: i64,
}

fn at(time: &str) -> DateTime<Utc> {
    time.parse().unwrap()
}

fn fingerprint(call: usize) -> [u8; 32] {
    let mut fingerprint = [0; 32];
    fingerprint[..8].copy_from_slice(&(call as u64).to_le_bytes());
    fingerprint
}

fn rules() -> Rules {
    Rules {
        max_wait: Duration::from_secs(480),
        wait_for_reset: Duration::from_secs(600),
        ..Rules::default()
    }
}

fn refusal(class: Class, wait: Option<u64>) -> Option<Diagnosis> {
    Some(Diagnosis {
        class,
        wait: wait.map(Duration::from_secs),
        ..Diagnosis::default()
    })
}

/// `threads` clients make `calls` requests in all. The upstream gets the model, the call's number and the time.
fn drive(
    start: &str,
    models: &[&str],
    (calls, threads): (usize, usize),
    mut upstream: impl FnMut(&str, usize, DateTime<Utc>) -> Option<Diagnosis>,
) -> Tally {
    let key = |model: &&str| ModelKey {
        provider: "p".into(),
        account: "a".into(),
        model: (*model).into(),
    };
    let chain: Vec<_> = models
        .iter()
        .map(|model| Candidate {
            key: key(model),
            reset: Reset::MidnightPacific,
        })
        .collect();
    let mut router = Router::new(rules(), Ledger::default());
    let start = at(start);
    let mut tally = Tally {
        sent: Vec::new(),
        refusals: 0,
        answered: 0,
        seconds: 0,
    };
    let mut flying: VecDeque<Flight> = VecDeque::new();
    let mut now = start;
    let mut calls = 0..calls;
    let mut waiting = Vec::new();
    for _ in 0..100_000 {
        waiting.extend(
            calls
                .by_ref()
                .take(threads - waiting.len() - flying.len())
                .map(|call| (call, Progress::new(fingerprint(call), chain.clone()))),
        );
        if waiting.is_empty() && flying.is_empty() {
            return Tally {
                seconds: (now - start).num_seconds(),
                ..tally
            };
        }
        let mut wakes = Vec::new();
        for (call, progress) in std::mem::take(&mut waiting) {
            match router.next(&progress, now) {
                Step::Send(permit) => {
                    let model = &permit.candidate.key.model;
                    tally
                        .sent
                        .push((model.clone(), (now - start).num_seconds()));
                    let reply = upstream(model, call, now);
                    flying.push_back(Flight {
                        reply_at: now + LATENCY,
                        call,
                        progress,
                        permit,
                        reply,
                    });
                }
                Step::Wait(until) => {
                    assert!(
                        until.is_none_or(|until| until > now),
                        "a wait that is over would spin"
                    );
                    wakes.extend(until);
                    waiting.push((call, progress));
                }
                Step::GiveUp | Step::OutOfTime => wakes.push(now),
            }
        }
        now = wakes
            .into_iter()
            .chain(flying.front().map(|flight| flight.reply_at))
            .min()
            .expect("all wait for news that never comes");
        if let Some(Flight {
            call,
            mut progress,
            permit,
            reply,
            ..
        }) = flying.pop_front_if(|flight| flight.reply_at <= now)
        {
            match reply {
                None => {
                    router.answered(&permit, &progress.features, now);
                    tally.answered += 1;
                }
                Some(diagnosis) => {
                    router.refused(
                        &mut progress,
                        &permit,
                        &Failure {
                            diagnosis,
                            ..Failure::default()
                        },
                        now,
                    );
                    tally.refusals += 1;
                    waiting.insert(0, (call, progress));
                }
            }
            router.release(&permit);
        }
    }
    panic!("the router never settled");
}

fn times(tally: &Tally, model: &str) -> Vec<i64> {
    tally
        .sent
        .iter()
        .filter(|(name, _)| name == model)
        .map(|(_, second)| *second)
        .collect()
}

#[test]
fn an_overloaded_model_is_asked_after_5_15_and_45_seconds_while_the_next_answers() {
    for threads in [1, 8] {
        let tally = drive(NOON, &["a", "b"], (4000, threads), |model, _, _| {
            if model == "a" {
                refusal(Class::Overloaded, None)
            } else {
                None
            }
        });
        assert_eq!(times(&tally, "a"), [0, 5, 20, 65]);
        assert_eq!((times(&tally, "b")[0], tally.answered), (5, 4000));
    }
}

#[test]
fn a_burst_against_a_spent_model_wastes_one_request() {
    let tally = drive(NOON, &["a", "b"], (20, 20), |model, _, _| {
        if model == "a" {
            refusal(Class::DailyQuota, Some(38))
        } else {
            None
        }
    });
    assert_eq!((tally.refusals, tally.answered, tally.seconds), (1, 20, 0));
}

#[test]
fn a_four_minute_outage_is_outlasted() {
    let over = at(NOON) + TimeDelta::minutes(4);
    let tally = drive(NOON, &["a"], (10, 1), |_, _, now| {
        if now < over {
            refusal(Class::Overloaded, None)
        } else {
            None
        }
    });
    assert_eq!(times(&tally, "a")[..6], [0, 5, 20, 65, 155, 276]);
    assert_eq!(tally.answered, 10);
}

#[test]
fn all_waiting_for_one_outage_ends_at_max_wait() {
    for threads in [1, 8] {
        let tally = drive(NOON, &["a", "b"], (200, threads), |_, _, _| {
            refusal(Class::Overloaded, None)
        });
        assert!((480..490).contains(&tally.seconds), "{}", tally.seconds);
        assert!(tally.sent.len() <= 20, "{:?}", tally.sent);
    }
}

#[test]
fn one_request_that_always_draws_a_500_does_not_sink_the_rest() {
    for threads in [1, 4] {
        let tally = drive(NOON, &["a"], (50, threads), |_, call, _| {
            if call == 3 {
                refusal(Class::Overloaded, None)
            } else {
                None
            }
        });
        assert_eq!(tally.answered, 49);
    }
}

#[test]
fn a_named_wait_is_kept_unless_it_is_longer_than_max_wait() {
    for (wait, asked) in [
        (Some(30), vec![0, 31, 62]),
        (None, vec![0, 15, 30]),
        (Some(1200), vec![0]),
    ] {
        let tally = drive(NOON, &["a", "b"], (3, 1), |model, _, _| {
            if model == "a" {
                refusal(Class::RateLimited, wait)
            } else {
                None
            }
        });
        assert_eq!((times(&tally, "a"), tally.answered), (asked, 3));
    }
}

#[test]
fn two_hundred_calls_at_ten_a_minute_draw_no_refusal_once_the_limit_is_known() {
    for threads in [1, 8] {
        let mut window = VecDeque::new();
        let mut known_at = None;
        let mut later_refusals = 0;
        let tally = drive(NOON, &["a"], (200, threads), |_, _, now| {
            window.retain(|sent| now - *sent < TimeDelta::minutes(1));
            if window.len() < 10 {
                window.push_back(now);
                return None;
            }
            later_refusals += usize::from(now > *known_at.get_or_insert(now + LATENCY));
            let wait = (window[0] + TimeDelta::minutes(1) - now).num_seconds() as u64;
            let limited = refusal(Class::RateLimited, Some(wait))?;
            Some(Diagnosis {
                limit: Some(10),
                measure: Some(Measure::RequestsPerMinute),
                ..limited
            })
        });
        assert_eq!((tally.answered, later_refusals), (200, 0));
        assert!(tally.seconds < 21 * 60, "{}", tally.seconds);
    }
}

#[test]
fn a_burst_under_a_token_limit_is_served_for_longer_than_max_wait() {
    let mut window = VecDeque::new();
    let tally = drive(NOON, &["a"], (50, 50), |_, _, now| {
        window.retain(|sent| now - *sent < TimeDelta::minutes(1));
        if window.len() == 3 {
            return refusal(Class::RateLimited, Some(60));
        }
        window.push_back(now);
        None
    });
    assert_eq!((tally.answered, tally.seconds / 60), (50, 16));
}

#[test]
fn a_near_reset_is_slept_through_and_a_far_one_is_not() {
    let reset = at("2026-07-15T07:00:00Z");
    for (start, answered) in [("2026-07-15T06:51:00Z", 3), ("2026-07-15T06:49:00Z", 0)] {
        let tally = drive(start, &["a"], (3, 1), |_, _, now| {
            if now < reset {
                refusal(Class::DailyQuota, Some(38))
            } else {
                None
            }
        });
        assert_eq!((tally.answered, tally.refusals), (answered, 1));
    }
}

#[test]
fn any_mix_of_refusals_settles() {
    use Class::*;
    let classes = [
        Overloaded,
        RateLimited,
        Ambiguous429,
        DailyQuota,
        ModelGone,
        Auth,
        TooLarge,
        Empty,
        BadParameter,
    ];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let threads = random.usize(1..12);
        let chance = random.f32();
        let kinds = random.usize(1..=classes.len());
        let start = [
            "2026-07-15T06:55:00Z",
            "2026-07-15T07:01:00Z",
            "2026-07-14T23:58:00Z",
            NOON,
        ][random.usize(..4)];
        let tally = drive(
            start,
            &["a", "b", "c"][..random.usize(1..=3)],
            (40, threads),
            |_, _, _| {
                let wait = if random.bool() {
                    Some(random.u64(..700))
                } else {
                    None
                };
                let class = classes[random.usize(..kinds)];
                if random.f32() < chance {
                    refusal(class, wait)
                } else {
                    None
                }
            },
        );
        assert!(
            tally.answered <= 40 && tally.sent.len() < 2000,
            "seed {seed}"
        );
    }
}

#[test]
fn a_bare_429_is_one_requests_until_a_second_draws_it() {
    let bare = || refusal(Class::Ambiguous429, None);
    let always = drive(NOON, &["a", "b"], (9, 1), |model, _, _| {
        if model == "a" { bare() } else { None }
    });
    assert_eq!(
        (always.answered, times(&always, "a")),
        (9, vec![0, 15, 30, 30])
    );

    // The other thread's requests go on meanwhile, to the same model.
    let once = drive(
        NOON,
        &["a"],
        (9, 2),
        |_, call, _| if call == 0 { bare() } else { None },
    );
    let sent_late = times(&once, "a").into_iter().filter(|second| *second > 5);
    assert_eq!((once.answered, sent_late.count()), (8, 2));
}
