//! Counts the tries for which the user's command has got no answer from a model. Each try is one HTTP request to the
//! gateway, the local proxy between the command and the providers.
//!
//! A request is open while its client waits, and lost once it was refused or the client went away. A request that
//! arrives after an identical one was lost is its repeat, and an answer to the repeat makes up for the loss. So a
//! request that is refused twice counts as two, and as none once its third try is answered.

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
    refusals: u64,
}

/// The copies of one request. `open` and `lost` have an entry for each copy, which is the number of its tries so far.
///
/// An entry of 0 is a call to the provider that goes on although its client has gone. Its tries are counted in the lost
/// entry that the client left.
#[derive(Clone, Debug, Default)]
struct Copies {
    open: Vec<u64>,
    lost: Vec<u64>,
    /// Whether the command was given an error, as opposed to hanging up while it waited.
    was_given_error: bool,
    /// The latest refusal, and its place among all.
    latest_refusal: Option<(u64, Class)>,
}

impl Pending {
    pub fn arrive(&mut self, request: Fingerprint) {
        if self.requests.len() < MOST_TRACKED || self.requests.contains_key(&request) {
            let copies = self.requests.entry(request).or_default();
            // A repeat inherits the tries of the copy that was lost.
            let earlier_tries = copies.lost.pop().unwrap_or(0);
            copies.open.push(earlier_tries + 1);
        }
    }

    /// It was answered, or is no longer needed.
    pub fn settle(&mut self, request: &Fingerprint) {
        self.change(request, |copies| copies.open.pop());
    }

    /// A repeat has made up for a loss without a call of `arrive`, which uploads and the like get only if they fail.
    pub fn make_up(&mut self, request: &Fingerprint) {
        self.change(request, |copies| copies.lost.pop());
    }

    /// Notes the refusal that is keeping the request waiting, in case the client gives up.
    pub fn note_refusal(&mut self, request: &Fingerprint, class: Class) {
        self.refusals += 1;
        let refusal = (self.refusals, class);
        self.change(request, |copies| copies.latest_refusal = Some(refusal));
    }

    /// The client was given an error instead of an answer.
    pub fn fail(&mut self, request: &Fingerprint) {
        let is_untracked =
            !self.requests.contains_key(request) && self.requests.len() >= MOST_TRACKED;
        if is_untracked {
            self.untracked += 1;
        }
        self.change(request, |copies| {
            copies.lost.extend(copies.open.pop());
            copies.was_given_error = true;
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
            // No copy is open when the call has just been answered. The client still went without.
            None if goes_on => copies.lost.push(1),
            None => {}
        });
    }

    pub fn abandon_all(&mut self) {
        for copies in self.requests.values_mut() {
            copies.lost.append(&mut copies.open);
        }
    }

    /// A repeat now waits for a call that went on without its client. The lost tries move to that call, so that they are
    /// cleared if it is answered and stay lost if it is not.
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
            .max_by_key(|copies| (copies.was_given_error, copies.latest_refusal))?;
        last.latest_refusal.map(|(_, class)| class)
    }

    /// Whether the command was given an error for any request that is still unanswered.
    pub fn was_given_error(&self) -> bool {
        self.requests.values().any(|copies| copies.was_given_error)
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
