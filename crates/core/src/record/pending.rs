//! The requests that have no answer yet. A request that arrives after an identical one was lost is its repeat.

use foldhash::HashMap;

use guard_wire::diagnosis::Class;
use guard_wire::request::Fingerprint;

const MOST_TRACKED: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Pending {
    requests: HashMap<Fingerprint, Copies>,
    /// Lost requests past `MOST_TRACKED`, which a repeat can no longer clear.
    untracked: u64,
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

    /// Notes what it is being kept waiting by, in case the client gives up.
    pub fn trouble(&mut self, request: &Fingerprint, class: Class) {
        self.troubles += 1;
        let trouble = (self.troubles, class);
        self.change(request, |copies| copies.trouble = Some(trouble));
    }

    pub fn refuse(&mut self, request: &Fingerprint) {
        self.untracked +=
            u64::from(!self.requests.contains_key(request) && self.requests.len() >= MOST_TRACKED);
        self.change(request, |copies| {
            copies.lost.extend(copies.open.pop());
            copies.refused = true;
        });
    }

    /// The client has gone, so even an answer to a call that `goes_on` does not reach it.
    pub fn abandon(&mut self, request: &Fingerprint, goes_on: bool) {
        self.change(request, |copies| {
            let tries = copies.open.pop();
            copies.lost.extend(tries.or(goes_on.then_some(1)));
            copies.open.extend(tries.filter(|_| goes_on).map(|_| 0));
        });
    }

    pub fn abandon_all(&mut self) {
        self.requests
            .values_mut()
            .for_each(|copies| copies.lost.append(&mut copies.open));
    }

    /// A repeat has taken over a call that went on, and shares its fate.
    pub fn take_over(&mut self, request: &Fingerprint) {
        self.change(request, |copies| {
            let tries = copies
                .lost
                .iter()
                .rposition(|tries| *tries > 0)
                .map_or(0, |at| copies.lost.remove(at));
            // The call itself counts as no try, and is gone if it was answered.
            copies
                .open
                .iter_mut()
                .chain(&mut copies.lost)
                .find(|it| **it == 0)
                .into_iter()
                .for_each(|it| *it = tries);
        });
    }

    pub fn open(&self) -> impl Iterator<Item = &Fingerprint> {
        self.requests
            .iter()
            .filter(|(_, copies)| !copies.open.is_empty())
            .map(|(request, _)| request)
    }

    pub fn count(&self) -> u64 {
        self.untracked
            + self
                .requests
                .values()
                .flat_map(|it| it.open.iter().chain(&it.lost))
                .sum::<u64>()
    }

    /// Of the last refusal that reached the command, else of the one that it stopped waiting on.
    pub fn class(&self) -> Option<Class> {
        let last = self
            .requests
            .values()
            .max_by_key(|copies| (copies.refused, copies.trouble))?;
        last.trouble.map(|(_, class)| class)
    }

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
