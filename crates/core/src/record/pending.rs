//! The requests that have no answer yet, from which a run's count of unanswered requests comes.
//!
//! A request is open while its client waits, and lost once it was refused or the client went away. A request that
//! arrives after an identical one was lost is its repeat, and an answer to the repeat makes up for the loss.

use foldhash::HashMap;

use guard_wire::diagnosis::Class;
use guard_wire::request::Fingerprint;

const MOST_TRACKED: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Pending {
    requests: HashMap<Fingerprint, Copies>,
    /// Lost requests past `MOST_TRACKED`, which a repeat can no longer clear.
    untracked: u64,
    /// How many refusals there have been, which gives each its place in time.
    troubles: u64,
}

/// Identical requests. Each number counts one request's tries, which one answer settles together.
#[derive(Clone, Debug, Default)]
struct Copies {
    open: Vec<u64>,
    lost: Vec<u64>,
    /// A refusal reached the command, which did more than stop waiting.
    refused: bool,
    /// The latest refusal, and its place among all.
    trouble: Option<(u64, Class)>,
}

impl Pending {
    pub fn arrive(&mut self, request: Fingerprint) {
        if self.requests.len() < MOST_TRACKED || self.requests.contains_key(&request) {
            let copies = self.requests.entry(request).or_default();
            copies.open.push(copies.lost.pop().unwrap_or(0) + 1);
        }
    }

    /// It was answered, or is no longer needed.
    pub fn settle(&mut self, request: &Fingerprint) {
        self.change(request, |copies| copies.open.pop());
    }

    /// A repeat that the gateway did not count has made up for a loss.
    pub fn make_up(&mut self, request: &Fingerprint) {
        self.change(request, |copies| copies.lost.pop());
    }

    /// Notes the refusal that is keeping the request waiting, in case the client gives up.
    pub fn trouble(&mut self, request: &Fingerprint, class: Class) {
        self.troubles += 1;
        let trouble = (self.troubles, class);
        self.change(request, |copies| copies.trouble = Some(trouble));
    }

    /// The client was given an error instead of an answer.
    pub fn refuse(&mut self, request: &Fingerprint) {
        let is_untracked =
            !self.requests.contains_key(request) && self.requests.len() >= MOST_TRACKED;
        if is_untracked {
            self.untracked += 1;
        }
        self.change(request, |copies| {
            copies.lost.extend(copies.open.pop());
            copies.refused = true;
        });
    }

    /// The client has gone. With `goes_on`, the call to the provider stays in flight, as an open request with no tries,
    /// but its answer does not reach that client.
    pub fn abandon(&mut self, request: &Fingerprint, goes_on: bool) {
        self.change(request, |copies| match copies.open.pop() {
            Some(tries) => {
                copies.lost.push(tries);
                if goes_on {
                    copies.open.push(0);
                }
            }
            None if goes_on => copies.lost.push(1),
            None => {}
        });
    }

    pub fn abandon_all(&mut self) {
        for copies in self.requests.values_mut() {
            copies.lost.append(&mut copies.open);
        }
    }

    /// A repeat has taken over a call that went on, and shares its fate.
    pub fn take_over(&mut self, request: &Fingerprint) {
        self.change(request, |copies| {
            let tries = match copies.lost.iter().rposition(|tries| *tries > 0) {
                Some(index) => copies.lost.remove(index),
                None => 0,
            };
            // The call is the copy with no tries. If it has been answered, there is none.
            let mut all_copies = copies.open.iter_mut().chain(&mut copies.lost);
            if let Some(call) = all_copies.find(|tries| **tries == 0) {
                *call = tries;
            }
        });
    }

    pub fn open(&self) -> impl Iterator<Item = &Fingerprint> {
        self.requests
            .iter()
            .filter(|(_, copies)| !copies.open.is_empty())
            .map(|(request, _)| request)
    }

    /// How many tries have no answer.
    pub fn count(&self) -> u64 {
        self.untracked
            + self
                .requests
                .values()
                .flat_map(|copies| copies.open.iter().chain(&copies.lost))
                .sum::<u64>()
    }

    /// The class of the last refusal that reached the command, or else of the one that it stopped waiting on.
    pub fn class(&self) -> Option<Class> {
        let last = self
            .requests
            .values()
            .max_by_key(|copies| (copies.refused, copies.trouble))?;
        last.trouble.map(|(_, class)| class)
    }

    /// Changes a tracked request, and forgets it once nothing of it is left unanswered.
    fn change<T>(&mut self, request: &Fingerprint, change: impl FnOnce(&mut Copies) -> T) {
        let Some(copies) = self.requests.get_mut(request) else {
            return;
        };
        change(copies);
        if copies.open.is_empty() && copies.lost.iter().all(|tries| *tries == 0) {
            self.requests.remove(request);
        }
    }
}
