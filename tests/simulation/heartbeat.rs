//! A dead man's switch outside GitHub. It speaks when its state changes, over a channel of its own.

use super::assumptions::{END, HEARTBEAT_GRACE, Time};
use super::scene::{Scene, Sender};

pub struct Heartbeat {
    first_slot: Time,
    period: Time,
    deadline: Time,
    /// Its place in the log, while it is down.
    down: Option<usize>,
}

impl Heartbeat {
    pub fn new(first_slot: Time, period: Time) -> Self {
        Self {
            first_slot,
            period,
            deadline: first_slot + HEARTBEAT_GRACE,
            down: None,
        }
    }

    pub fn pass_time(&mut self, scene: &mut Scene, now: Time) {
        if now > self.deadline {
            self.go_down(scene, self.deadline);
        }
    }

    pub fn ping(&mut self, scene: &mut Scene, success: bool, now: Time) {
        self.pass_time(scene, now);
        self.deadline = now - (now - self.first_slot) % self.period + self.period + HEARTBEAT_GRACE;
        if !success {
            self.go_down(scene, now);
        } else if let Some(down) = self.down.take() {
            scene.send(Sender::Heartbeat, now);
            scene.log.heartbeat_down[down].end = now;
        }
    }

    fn go_down(&mut self, scene: &mut Scene, at: Time) {
        if self.down.is_none() {
            self.down = Some(scene.log.heartbeat_down.len());
            scene.send(Sender::Heartbeat, at);
            scene.log.heartbeat_down.push(at..END);
            scene.alarm(at);
        }
    }
}
