//! Sends what the gateway decides to send to the simulated provider.

use std::sync::{Arc, LazyLock};

use guard_core::quota::attempts::{self, Attempts};
use guard_core::quota::decide::Dispatcher;
use guard_core::quota::failure::Failure;
use guard_core::quota::router::Step;
use guard_core::record::event::{Event, GatewayEvent};
use guard_core::record::summary::Summary;
use guard_wire::chain::{Candidate, ModelKey};
use guard_wire::diagnosis::{Class, Diagnosis, Measure};
use guard_wire::request::Fingerprint;
use guard_wire::reset::Reset;
use guard_wire::routes::{Route, Target};

use crate::simulation::assumptions::Time;
use crate::simulation::scene::{Refusal, Scene};
use crate::simulation::world::{date, time};

pub static ROUTE: LazyLock<Arc<[Route]>> = LazyLock::new(|| {
    let target = |model: &str| {
        let key = ModelKey {
            provider: String::new(),
            account: String::new(),
            model: model.to_owned(),
        };
        let candidate = Candidate {
            key,
            reset: Reset::MidnightPacific,
        };
        Target {
            label: model.to_owned(),
            entry: model.to_owned(),
            candidate,
            provider: None,
            other: None,
        }
    };
    Arc::new([Route {
        targets: ["a", "b"].map(target).into(),
        ..Route::default()
    }])
});

/// Whether the request was answered.
pub fn relay(
    dispatcher: &mut Dispatcher<()>,
    summary: &mut Summary,
    scene: &mut Scene,
    request: Fingerprint,
    now: &mut Time,
) -> bool {
    let mut note = |event| summary.apply(Event::Gateway(event));
    let mut attempts = Attempts::new(request, &ROUTE[0].targets);
    note(GatewayEvent::Contact);
    note(GatewayEvent::Arrived(request));
    loop {
        match dispatcher.next(&mut attempts, date(*now)).0 {
            Step::Send(permit) => {
                let reply = scene.ask(permit.index, now);
                if let Err(refusal) = reply {
                    let failure = Box::new(Failure {
                        diagnosis: diagnose(refusal),
                        ..Failure::default()
                    });
                    let refusal = attempts::Refusal {
                        reply: (),
                        failure,
                        worth: Default::default(),
                    };
                    note(
                        dispatcher
                            .refused(&mut attempts, &permit, refusal, Vec::new(), date(*now))
                            .0,
                    );
                } else {
                    dispatcher
                        .answered(&attempts, &permit, &[], date(*now))
                        .into_iter()
                        .for_each(&mut note);
                    let model = permit.candidate.key.model.clone();
                    let first = ROUTE[0].targets[0].label.clone();
                    let (tokens, is_cut) = scene.answer(*now);
                    note(GatewayEvent::Used {
                        model: model.clone(),
                        tokens: Some(tokens),
                        is_cut,
                    });
                    note(GatewayEvent::Answered {
                        request,
                        model,
                        first,
                    });
                }
                dispatcher.router.release(&permit);
                if reply.is_ok() {
                    return true;
                }
            }
            Step::Wait(until) => {
                let until = time(until.expect("the router waits for news with nothing in flight"));
                assert!(until > *now, "the router waits for a time that has passed");
                *now = until;
            }
            Step::GiveUp | Step::OutOfTime => {
                let refusal = dispatcher
                    .give_up(&attempts, |_| (), date(*now))
                    .expect("there is a refusal to show");
                note(GatewayEvent::Failed {
                    request,
                    failure: refusal.for_people,
                    at: date(*now),
                });
                return false;
            }
        }
    }
}

fn diagnose(refusal: Refusal) -> Diagnosis {
    let (class, limit) = match refusal {
        Refusal::Overloaded => (Class::Overloaded, None),
        Refusal::Spent { limit } => (Class::DailyQuota, Some(limit)),
        Refusal::NoQuota => (Class::ZeroQuota, Some(0)),
        Refusal::Retired => (Class::ModelGone, None),
        Refusal::BadKey => (Class::Auth, None),
    };
    Diagnosis {
        class,
        blames_key: class == Class::Auth,
        limit,
        measure: limit.map(|_| Measure::RequestsPerDay),
        ..Diagnosis::default()
    }
}
