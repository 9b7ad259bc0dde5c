//! Accounts for the new items that an edition leaves out, so that none goes without a word. The log names each with its
//! reason, and the job's summary counts them.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};
use itertools::Itertools;

use guard_base::text::counted;
use guard_io::actions::log;

use crate::memory::{EditionId, Memory};
use crate::notices::NoticeWriter;
use crate::notices::kind::NoticeKind;
use crate::select::Selection;
use crate::story::{HashId, Story};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Copy,
    Edit,
    Repeat,
    Backdated,
    Old,
    Excluded,
}

impl Reason {
    /// Words that follow "left out".
    fn words(self) -> &'static str {
        match self {
            Self::Copy => "for the link or title of a delivered story",
            Self::Edit => "as an edit of a delivered item",
            Self::Repeat => "as a repeat, in the model's judgement",
            Self::Backdated => "as new in its feed but older than `max_age`",
            Self::Old => "as older than `max_age` when its feed was first read",
            Self::Excluded => "by `exclude`",
        }
    }
}

pub struct LeftOut {
    /// The `arrival` hashes of the items that no earlier run has seen. Any other item has been accounted for.
    unseen: HashSet<HashId>,
    counts: BTreeMap<Reason, usize>,
}

impl LeftOut {
    pub fn new(unseen: HashSet<HashId>, excluded: usize) -> Self {
        let counts = BTreeMap::from([(Reason::Excluded, excluded)]);
        Self { unseen, counts }
    }

    /// Adds the new items that another feed has already brought to every destination. Call it before `memory` is
    /// refreshed, since it then knows them.
    pub fn add_copies(
        &mut self,
        stories: &[Story],
        destinations: &[HashId],
        memory: &Memory,
        now: DateTime<Utc>,
    ) {
        let records = || {
            destinations
                .iter()
                .filter_map(|id| memory.destinations.get(id))
        };
        for story in stories {
            if records().any(|record| record.edition_of(story, now).is_none()) {
                continue;
            }
            for item in &story.hashes {
                let is_known = records().any(|record| record.knows(item));
                if self.unseen.contains(&item.arrival) && !is_known {
                    self.name(Reason::Copy, story, 1);
                }
            }
        }
    }

    /// Adds the delivered items that their feeds have changed, since a feed that reuses a link or an id may have put
    /// news there. Call it before `memory` is refreshed. `rerun` is the edition that this run repeats, if any.
    pub fn add_edits(&mut self, stories: &[Story], memory: &Memory, rerun: Option<EditionId>) {
        let rerun = rerun.map(|edition| edition.number);
        for story in stories {
            for item in &story.hashes {
                let mut records = memory.destinations.values();
                if records.any(|record| record.is_edit(item, rerun)) {
                    self.name(Reason::Edit, story, 1);
                }
            }
        }
    }

    /// Adds the new items that are too old for every destination. Readers are told of those that were backdated, but
    /// the run does not count as degraded, since some feeds bring old items every day.
    pub fn add_old(
        &mut self,
        stories: &[Story],
        selections: &[Selection],
        notices: &mut NoticeWriter,
    ) {
        for (index, story) in stories.iter().enumerate() {
            let is_too_old =
                |selection: &Selection| selection.too_old.binary_search(&index).is_ok();
            let items = story
                .hashes
                .iter()
                .filter(|item| self.unseen.contains(&item.arrival))
                .count();
            if items == 0 || !selections.iter().all(is_too_old) {
                continue;
            }
            if story.appeared.is_some() {
                self.name(Reason::Backdated, story, items);
            } else {
                *self.counts.entry(Reason::Old).or_default() += items;
            }
        }
        if let Some(count) = self.counts.get(&Reason::Backdated) {
            let items = counted(*count, "new item");
            let text = format!(
                "Left out {items} dated further back than `max_age`; the run's log names each."
            );
            notices.tell_readers(NoticeKind::LimitReached, &text);
        }
    }

    /// Adds a story that the model found to repeat `earlier`.
    pub fn add_repeat(&mut self, story: &Story, earlier: &Story) {
        self.name(Reason::Repeat, story, story.hashes.len());
        log(&format!(
            "  it repeats: {} ({})",
            earlier.headline(),
            earlier.source
        ));
    }

    fn name(&mut self, reason: Reason, story: &Story, items: usize) {
        *self.counts.entry(reason).or_default() += items;
        let others = story
            .duplicates
            .iter()
            .map(|report| format!("; {} ({})", report.title, report.source))
            .join("");
        log(&format!(
            "left out {}: {} ({}){others}",
            reason.words(),
            story.headline(),
            story.source
        ));
    }

    /// A sentence such as "Left out: 2 items by `exclude`.", or `None` if nothing was.
    pub fn tally(&self) -> Option<String> {
        let parts = self
            .counts
            .iter()
            .filter(|(_, count)| **count > 0)
            .map(|(reason, count)| format!("{} {}", counted(*count, "item"), reason.words()))
            .join("; ");
        if parts.is_empty() {
            return None;
        }
        Some(format!("Left out: {parts}."))
    }
}
