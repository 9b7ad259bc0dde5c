//! What people use today. Each has its SDK's retries and GitHub's mail about a red run, which is always read.

use super::assumptions::{DAY, MINUTE, Time};
use super::heartbeat::Heartbeat;
use super::scene::{Log, Refusal, Scene, Sender};
use super::world::{Fault, MODELS, World};

const SDK_WAITS: [Time; 2] = [1, 2];
/// The same as the guard's.
const SCRIPT_WAITS: [Time; 3] = [5, 15, 45];

#[derive(Clone, Copy)]
pub struct Rival {
    /// Of the whole script, a minute apart.
    pub attempts: u32,
    /// The script waits out overloads, changes model, and posts its plain version before it exits 1.
    pub falls_back: bool,
    pub heartbeat: bool,
}

impl Rival {
    pub fn live(self, world: &World) -> Log {
        let mut scene = Scene::new(world);
        let mut heartbeat = None;
        if self.heartbeat {
            heartbeat = Some(Heartbeat::new(world.slots[0].at, DAY));
        }
        for (index, slot) in world.slots.iter().enumerate() {
            heartbeat
                .iter_mut()
                .for_each(|heartbeat| heartbeat.pass_time(&mut scene, slot.at));
            scene.let_readers_complain(index);
            let Some(mut now) = slot.starts.filter(|at| scene.schedule_fires(*at)) else {
                continue;
            };
            let is_broken = scene.meets(Fault::ScriptBroken, now);
            let full = !is_broken && self.step(&mut scene, &mut now) && !slot.scheduled.killed;
            if full || self.falls_back && world.has_plain && !is_broken && !slot.scheduled.killed {
                scene.deliver(index, full, now);
            }
            if full {
                heartbeat
                    .iter_mut()
                    .for_each(|heartbeat| heartbeat.ping(&mut scene, true, now));
            } else {
                scene.send(Sender::GitHub, now);
                scene.alarm(world.api_down.clear_from(now));
            }
        }
        scene.log
    }

    fn step(self, scene: &mut Scene, now: &mut Time) -> bool {
        (0..self.attempts).any(|attempt| {
            *now += if attempt > 0 { MINUTE } else { 0 };
            self.script(scene, now)
        })
    }

    fn script(self, scene: &mut Scene, now: &mut Time) -> bool {
        let (models, waits) = if self.falls_back {
            (MODELS, &SCRIPT_WAITS[..])
        } else {
            (1, &[][..])
        };
        let mut unusable = [false; MODELS];
        (0..scene.world.need).all(|_| {
            (0..models).any(|model| {
                if unusable[model] {
                    return false;
                }
                let reply = persist(
                    waits,
                    now,
                    |refusal| refusal == Refusal::Overloaded,
                    |now| sdk(scene, model, now),
                );
                unusable[model] = reply.is_err_and(|refusal| refusal != Refusal::Overloaded);
                reply.is_ok()
            })
        })
    }
}

/// An SDK repeats any 429 or 5xx.
fn sdk(scene: &mut Scene, model: usize, now: &mut Time) -> Result<(), Refusal> {
    persist(
        &SDK_WAITS,
        now,
        |refusal| !matches!(refusal, Refusal::Retired | Refusal::BadKey),
        |now| scene.ask(model, now),
    )
}

fn persist(
    waits: &[Time],
    now: &mut Time,
    is_repeated: fn(Refusal) -> bool,
    mut send: impl FnMut(&mut Time) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    for wait in waits {
        match send(now) {
            Err(refusal) if is_repeated(refusal) => *now += wait,
            reply => return reply,
        }
    }
    send(now)
}
