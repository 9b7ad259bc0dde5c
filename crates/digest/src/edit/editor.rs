//! Has the model score, summarise and explain the stories, in as few requests as the quota calls for.

use std::collections::{BTreeSet, HashMap};
use std::{cell::Cell, net::SocketAddr};

use futures_util::{StreamExt, stream};

use guard_base::env::Env;
use guard_base::text::counted;
use guard_io::actions::log;

use super::model::{Model, ModelError};
use super::prompt::Assignment;
use super::{answer, article, prompt};
use crate::select::{Selection, rank};
use crate::settings::config::Config;
use crate::story::{HashId, Note, Story};

const USUAL_BATCH: usize = 34;
/// Beyond these, answers are cut off by output limits.
const LARGEST_BATCH: usize = 100;
const SCORE_BATCH: usize = 200;
const MOST_SCORE_REQUESTS: usize = 5;
/// For a first request of scores, the top stories, and asking again. With these, 100 items take 6 at most.
const EXTRA_REQUESTS: usize = 3;
/// They move up when the model finds that two top stories are one.
const RUNNERS_UP: usize = 2;
const DEFAULT_CONCURRENCY: usize = 2;

pub struct Editor<'a> {
    config: &'a Config,
    env: &'a Env,
    /// Made on first use.
    model: Option<Model>,
    /// Requests that may still be sent.
    left: usize,
    has_scored: bool,
    refusal: Option<ModelError>,
    has_wrong_language: bool,
}

impl<'a> Editor<'a> {
    pub fn new(config: &'a Config, env: &'a Env) -> Self {
        let left = number(env, "QUOTA_GUARD_REQUESTS_LEFT").unwrap_or(usize::MAX);
        Self {
            config,
            env,
            model: None,
            left,
            has_scored: false,
            refusal: None,
            has_wrong_language: false,
        }
    }

    /// Scores the stories that compete for room under `max_items`, unless that would cost the edition its summaries.
    pub async fn score(&mut self, stories: &mut [Story], selections: &[Selection]) {
        let crowded = || {
            selections
                .iter()
                .filter(|selection| selection.held_back > 0)
        };
        let rivals: BTreeSet<_> = crowded()
            .flat_map(|selection| &selection.new)
            .copied()
            .collect();
        let room = crowded()
            .map(|selection| selection.new.len().saturating_sub(selection.held_back))
            .max();
        let requests = self
            .left
            .saturating_sub(room.unwrap_or(0).div_ceil(LARGEST_BATCH))
            .min(MOST_SCORE_REQUESTS);
        let rivals = rank::in_turns(stories, &Vec::from_iter(rivals));
        self.has_scored = !rivals.is_empty() && requests > 0;
        self.ask(stories, &rivals, Assignment::Score, requests, false)
            .await;
        let unscored = rivals
            .iter()
            .filter(|index| stories[**index].note.score.is_none())
            .count();
        if unscored > 0 {
            log(&format!(
                "{} had no score when `max_items` was applied",
                counted(unscored, "item")
            ));
        }
    }

    /// Gives the `wanted` stories their notes, and says what they lack.
    pub async fn edit(
        &mut self,
        stories: &mut [Story],
        wanted: &[usize],
        homes: &HashMap<HashId, SocketAddr>,
    ) -> Option<String> {
        let (quota, usual) = (self.left, wanted.len().div_ceil(USUAL_BATCH));
        self.left = quota.min(usual + EXTRA_REQUESTS - usize::from(self.has_scored));
        let shortlist = if self.config.top == 0 {
            0
        } else {
            self.config.top + RUNNERS_UP
        };
        let mut wanted = rank::best_first(stories, wanted);
        if wanted.len() > shortlist {
            // Summaries for all come before reasons for a few.
            let kept_back =
                usize::from(shortlist > 0 && self.left > wanted.len().div_ceil(LARGEST_BATCH));
            self.ask_twice(stories, &wanted, Assignment::Summarise, kept_back)
                .await;
            join_repeats(stories, &mut wanted);
        }
        let top: Vec<_> = rank::best_first(stories, &wanted)
            .into_iter()
            .take(shortlist)
            .collect();
        if self.config.full_text {
            article::read(stories, &top, homes).await;
        }
        self.ask_twice(stories, &top, Assignment::Top, 0).await;
        join_repeats(stories, &mut wanted);
        self.loss(
            &wanted
                .iter()
                .map(|index| &stories[*index])
                .collect::<Vec<_>>(),
            quota,
        )
    }

    /// Asks once more for what an answer left out. After a refusal, the guard has done the asking again.
    async fn ask_twice(
        &mut self,
        stories: &mut [Story],
        wanted: &[usize],
        assignment: Assignment,
        kept_back: usize,
    ) {
        let answered = self
            .ask(
                stories,
                wanted,
                assignment,
                self.left.saturating_sub(kept_back),
                false,
            )
            .await;
        let lacks = |story: &Story| {
            let lacks_why = assignment == Assignment::Top && story.note.why.is_none();
            let lacks_summary =
                (story.note.summary.is_none() || lacks_why) && !story.entry.text().is_empty();
            story.note.same.is_none() && (story.note.category.is_none() || lacks_summary)
        };
        let skipped: Vec<_> = answered
            .into_iter()
            .filter(|index| lacks(&stories[*index]))
            .collect();
        self.ask(
            stories,
            &skipped,
            assignment,
            self.left.saturating_sub(kept_back),
            true,
        )
        .await;
    }

    /// Sends `requests` at most, and gives the stories whose request was answered.
    async fn ask(
        &mut self,
        stories: &mut [Story],
        wanted: &[usize],
        assignment: Assignment,
        requests: usize,
        is_repeat: bool,
    ) -> Vec<usize> {
        if wanted.is_empty() || requests == 0 || !self.is_ready() {
            return Vec::new();
        }
        let (Some(model), config, all, stopped) =
            (&self.model, self.config, &*stories, &Cell::new(false))
        else {
            return Vec::new();
        };
        let ask = |batch| async move {
            let asked: Vec<_> = <[usize]>::iter(batch).map(|index| &all[*index]).collect();
            let questions = prompt::questions(&asked, assignment);
            if stopped.get() {
                return None;
            }
            let answer = model
                .ask(prompt::write(&questions, assignment, is_repeat, config))
                .await;
            stopped.set(stopped.get() || answer.as_ref().is_err_and(|refusal| refusal.is_final));
            Some((
                batch,
                answer.map(|answer| answer::read(&answer, &questions, &asked, config)),
            ))
        };
        let batches = wanted
            .chunks(batch_size(wanted.len(), requests, assignment))
            .take(requests);
        let at_once = number(self.env, "QUOTA_GUARD_CONCURRENCY").unwrap_or(DEFAULT_CONCURRENCY);
        let results: Vec<_> = stream::iter(batches)
            .map(ask)
            .buffered(at_once)
            .collect()
            .await;
        let mut answered = Vec::new();
        for (batch, result) in results.into_iter().flatten() {
            self.left -= 1;
            match result {
                Ok(notes) => {
                    self.has_wrong_language |= notes.has_wrong_language;
                    batch
                        .iter()
                        .zip(notes.each)
                        .for_each(|(index, note)| enter(&mut stories[*index], note, assignment));
                    answered.extend(batch);
                }
                Err(refusal) => {
                    self.refusal = self
                        .refusal
                        .take()
                        .filter(|first| first.is_final)
                        .or(Some(refusal))
                }
            }
        }
        answered
    }

    fn is_ready(&mut self) -> bool {
        if self.model.is_none() && self.refusal.is_none() {
            match Model::find(self.config, self.env) {
                Ok(model) => self.model = Some(model),
                Err(error) => {
                    self.refusal = Some(ModelError {
                        reason: format!("{error:#}"),
                        is_final: true,
                    })
                }
            }
        }
        !self
            .refusal
            .as_ref()
            .is_some_and(|refusal| refusal.is_final)
    }

    /// An item with no text counts only when a request failed.
    fn loss(&self, stories: &[&Story], quota: usize) -> Option<String> {
        let counts = |story: &Story| self.refusal.is_some() || !story.entry.text().is_empty();
        let lacking =
            |lacks: fn(&Story) -> bool| stories.iter().filter(|it| counts(it) && lacks(it)).count();
        let (plain, unsorted) = (
            lacking(|it| !it.is_edited()),
            lacking(|it| it.note.category.is_none()),
        );
        let has_no_reasons =
            self.config.top > 0 && stories.iter().all(|story| story.note.why.is_none());
        let total = counted(stories.len(), "item");
        let loss = match (plain, unsorted) {
            (0, 0) if has_no_reasons && self.refusal.is_some() => {
                "The top stories do not say why they matter.".into()
            }
            (0, 0) => return None,
            (0, _) => format!("No category for {unsorted} of {total}."),
            (_, 0) => {
                format!("No summary for {plain} of {total}; the feeds' own excerpts stand in.")
            }
            _ => format!(
                "No summary for {plain} of {total} and no category for {unsorted}; the feeds' own excerpts stand in."
            ),
        };
        let reason = match &self.refusal {
            Some(refusal) => refusal.reason.clone(),
            None if quota < stories.len().div_ceil(LARGEST_BATCH) => {
                format!(
                    "Today's quota had room for only {}.",
                    counted(quota, "request")
                )
            }
            None if self.has_wrong_language => {
                "The model did not answer in the digest's `language`.".to_owned()
            }
            None => "The model's answer was cut off, incomplete or garbled.".to_owned(),
        };
        Some(format!("{loss} {reason}"))
    }
}

/// A count of 0 may be stale, so one request is always tried.
fn number(env: &Env, name: &str) -> Option<usize> {
    env.get(name)?
        .parse::<usize>()
        .ok()
        .map(|number| number.max(1))
}

/// Even batches, which grow when there are too few requests for the usual size.
fn batch_size(items: usize, requests: usize, assignment: Assignment) -> usize {
    let (usual, largest) = if assignment == Assignment::Score {
        (SCORE_BATCH, SCORE_BATCH)
    } else {
        (USUAL_BATCH, LARGEST_BATCH)
    };
    items
        .div_ceil(items.div_ceil(usual).clamp(1, requests))
        .clamp(1, largest)
}

fn enter(story: &mut Story, mut note: Note, assignment: Assignment) {
    // The shortlist keeps the scores that made it, so that no story without a reason overtakes it.
    note.score
        .take_if(|_| assignment == Assignment::Top && story.note.score.is_some());
    note.why.take_if(|_| assignment != Assignment::Top);
    story.note = note.or(std::mem::take(&mut story.note));
}

/// A story with no summary takes no text, since it would then be reported as lacking one.
fn take_fuller_text(lead: &mut Story, repeat: &Story) {
    lead.note.summary = lead
        .note
        .summary
        .take()
        .or_else(|| repeat.note.summary.clone());
    if lead.note.summary.is_some() && repeat.entry.text().len() > lead.entry.text().len() {
        lead.entry.article = repeat.entry.text().to_owned();
    }
}

/// Lists a story under the one that the model says it repeats, and takes it out of `wanted`.
fn join_repeats(stories: &mut [Story], wanted: &mut Vec<usize>) {
    for index in wanted.clone().into_iter().rev() {
        let Some(same) = stories[index].note.same.take() else {
            continue;
        };
        let Some(lead) = wanted
            .iter()
            .copied()
            .find(|other| stories[*other].id() == same)
        else {
            continue;
        };
        let repeat = stories[index].clone();
        stories[lead].note.score = stories[lead].note.score.max(repeat.note.score);
        take_fuller_text(&mut stories[lead], &repeat);
        stories[lead].absorb(repeat);
        stories[index].joined = Some(lead);
        wanted.retain(|other| *other != index);
    }
}
