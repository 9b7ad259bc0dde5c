//! Edits a workflow's text in place, so that comments and layout stay. Each edit is read back, and refused unless it
//! gives the value that was meant.

use std::{ops::Range, rc::Rc};

use anyhow::{Context, Result, bail, ensure};

use super::layout::{FileManner, inline};
use super::node::{NodeForm, YamlNode, key_position};
use crate::schedule::workflow::Workflow;
use crate::schedule::yaml::{Place, Value};

/// The file's size times the number of edits, since each one reads it again.
const READING_LIMIT: usize = 16 << 20;
const UNKNOWN_LAYOUT: &str = "its layout is not one that can be edited safely";

/// Where a new key goes.
#[derive(Clone, Copy)]
pub enum Spot {
    /// After the first entry, or before it if that has several lines.
    Top,
    Before(&'static str),
    End,
}

#[derive(Clone)]
pub struct WorkflowDraft {
    /// Without a byte-order mark.
    pub text: String,
    pub workflow: Workflow,
    /// Some edit was under an anchor, and so changed what its aliases stand for too.
    pub reached_aliases: bool,
    read_bytes: usize,
}

type Splice = (Range<usize>, String);

impl WorkflowDraft {
    pub fn new(text: &str) -> Result<Self> {
        Ok(Self {
            text: text.to_owned(),
            workflow: Workflow::parse(text)?,
            reached_aliases: false,
            read_bytes: 0,
        })
    }

    pub fn value(&self, place: &Place) -> &Value {
        place.within(&self.workflow.root)
    }

    /// Sets `key` in the map at `place`.
    pub fn set(&mut self, place: &Place, key: &str, value: Value, spot: Spot) -> Result<()> {
        let node = YamlNode::of(&self.text)?;
        let map = node.find(place).context(UNKNOWN_LAYOUT)?;
        let NodeForm::Group {
            is_map: true,
            is_flow,
            opening,
            members,
        } = &map.form
        else {
            bail!(UNKNOWN_LAYOUT)
        };
        let manner = FileManner::of(&self.text);
        let column = members.first().map_or(0, |key| self.column(key.span.start));
        let flow_entry = format!("{key}: {}", inline(&value, true));
        let splice = match (key_position(members, key), is_flow) {
            (Some(at), true) => (members[at + 1].span.clone(), inline(&value, true)),
            (Some(at), false) => self.replacement(&members[at], &members[at + 1], &value, &manner),
            // A lone pair in a list, as in `[run: ./news]`.
            (None, true) if *opening == map.span.start => (
                map.span.clone(),
                format!("{{ {}, {flow_entry} }}", &self.text[map.span.clone()]),
            ),
            (None, true) => self.in_flow(members, *opening, &flow_entry, matches!(spot, Spot::End)),
            (None, false) => {
                let entry = manner.entry(key, &value, column);
                let is_short = |at: usize| {
                    !self.text[members[at].span.start..members[at + 1].span.end].contains('\n')
                };
                let following = match spot {
                    Spot::Top => 2 * usize::from(is_short(0)),
                    Spot::Before(next) => key_position(members, next).unwrap_or(members.len()),
                    Spot::End => members.len(),
                };
                match following.checked_sub(1) {
                    Some(previous) => self.after_line(members[previous].span.end, column, &entry),
                    None => at(
                        members[0].span.start,
                        format!("{entry}{}{}", manner.newline, " ".repeat(column)),
                    ),
                }
            }
        };
        let value = if *is_flow && value.is_null() {
            Value::Mapping(Default::default())
        } else {
            value
        };
        let mut meant = self.value(place).clone();
        meant[key] = value;
        self.apply(splice, place, meant)
    }

    /// `key: value` as a person would add it to the map at `place`, above one of its keys.
    pub fn lines_to_paste(&self, place: &Place, key: &str, value: &Value) -> Result<Vec<String>> {
        let node = YamlNode::of(&self.text)?;
        let map = node.find(place).context(UNKNOWN_LAYOUT)?;
        let NodeForm::Group {
            is_map: true,
            is_flow,
            members,
            ..
        } = &map.form
        else {
            bail!(UNKNOWN_LAYOUT)
        };
        let column = members.first().map_or(0, |key| self.column(key.span.start));
        if *is_flow {
            return Ok(vec![format!(
                "{}{key}: {},",
                " ".repeat(column),
                inline(value, true)
            )]);
        }
        let entry = format!(
            "{}{}",
            " ".repeat(column),
            FileManner::of(&self.text).entry(key, value, column)
        );
        Ok(entry.lines().map(str::to_owned).collect())
    }

    /// Adds the map `item` at one end of the list at `place`.
    pub fn add_item(&mut self, place: &Place, item: Value, at_end: bool) -> Result<()> {
        let node = YamlNode::of(&self.text)?;
        let list = node.find(place).context(UNKNOWN_LAYOUT)?;
        let NodeForm::Group {
            is_map: false,
            is_flow,
            opening,
            members,
        } = &list.form
        else {
            bail!(UNKNOWN_LAYOUT)
        };
        let splice = if *is_flow {
            self.in_flow(members, *opening, &inline(&item, true), at_end)
        } else {
            let (manner, first_line) = (FileManner::of(&self.text), self.line_start(*opening));
            let dash = self.text[first_line..].find('-').context(UNKNOWN_LAYOUT)?;
            let gap = self.text[first_line + dash + 1..]
                .find(|c| c != ' ')
                .unwrap_or(1)
                .max(1);
            let lines = format!(
                "-{}{}",
                " ".repeat(gap),
                manner.block(&item, dash + 1 + gap)
            );
            if at_end {
                self.after_line(list.span.end, dash, &lines)
            } else {
                let is_spaced = members.get(1).is_some_and(|second| {
                    let start = self.above_comments(self.line_start(second.span.start));
                    self.text[..start]
                        .lines()
                        .next_back()
                        .is_some_and(|line| line.trim().is_empty())
                });
                let breaks = manner.newline.repeat(1 + usize::from(is_spaced));
                at(
                    self.above_comments(first_line),
                    format!("{}{lines}{breaks}", " ".repeat(dash)),
                )
            }
        };
        let mut meant = self
            .value(place)
            .as_sequence()
            .context(UNKNOWN_LAYOUT)?
            .clone();
        meant.insert(if at_end { meant.len() } else { 0 }, item);
        self.apply(splice, place, Value::Sequence(meant))
    }

    fn replacement(
        &self,
        key: &YamlNode,
        old: &YamlNode,
        value: &Value,
        manner: &FileManner,
    ) -> Splice {
        let colon = self.text[key.span.end..]
            .find(':')
            .map_or(key.span.end, |at| key.span.end + at + 1);
        let end = self.text[..old.span.end].trim_end().len().max(colon);
        // A comment on the line stays right only beside a value of one line.
        let has_comment = self.text[end..]
            .lines()
            .next()
            .is_some_and(|rest| rest.contains('#'));
        match has_comment {
            true => (colon..end, format!(" {}", inline(value, false))),
            false => (
                colon..end,
                manner.after_colon(value, self.column(key.span.start)),
            ),
        }
    }

    fn in_flow(
        &self,
        members: &[Rc<YamlNode>],
        opening: usize,
        text: &str,
        at_end: bool,
    ) -> Splice {
        let (Some(first), Some(last)) = (members.first(), members.last()) else {
            return at(opening, format!(" {text} "));
        };
        let before = &self.text[self.line_start(first.span.start)..first.span.start];
        match at_end {
            true => at(
                self.text[..last.span.end].trim_end().len(),
                format!(", {text}"),
            ),
            false if before.trim().is_empty() => at(
                first.span.start,
                format!("{text},{}{before}", FileManner::of(&self.text).newline),
            ),
            false => at(first.span.start, format!("{text}, ")),
        }
    }

    /// After the line on which a value ends. A block scalar ends after its line break.
    fn after_line(&self, end: usize, column: usize, lines: &str) -> Splice {
        let last = self.text[..end].trim_end().len();
        let line_end = self.text[last..]
            .find(['\r', '\n'])
            .map_or(self.text.len(), |at| last + at);
        at(
            line_end,
            format!(
                "{}{}{lines}",
                FileManner::of(&self.text).newline,
                " ".repeat(column)
            ),
        )
    }

    /// The comments right above a line belong to it.
    fn above_comments(&self, line_start: usize) -> usize {
        let comments = self.text[..line_start]
            .split_inclusive('\n')
            .rev()
            .take_while(|it| it.trim().starts_with('#'));
        line_start - comments.map(str::len).sum::<usize>()
    }

    fn line_start(&self, position: usize) -> usize {
        self.text[..position].rfind('\n').map_or(0, |at| at + 1)
    }

    fn column(&self, position: usize) -> usize {
        self.text[self.line_start(position)..position]
            .chars()
            .count()
    }

    fn apply(&mut self, (range, new): Splice, place: &Place, meant: Value) -> Result<()> {
        self.read_bytes += self.text.len();
        ensure!(
            self.read_bytes <= READING_LIMIT,
            "it needs too many edits for its size"
        );
        let mut text = self.text.clone();
        text.replace_range(range, &new);
        let workflow = Workflow::parse(&text).ok().context(UNKNOWN_LAYOUT)?;
        let (before, after, old) = (&self.workflow.root, &workflow.root, self.value(place));
        ensure!(*place.within(after) == meant, UNKNOWN_LAYOUT);
        let copies = changed_copies(before, after, old, &meant).context(UNKNOWN_LAYOUT)?;
        self.reached_aliases |= copies > 1;
        (self.text, self.workflow) = (text, workflow);
        Ok(())
    }
}

fn at(position: usize, text: String) -> Splice {
    (position..position, text)
}

/// In how many places `old` became `new`. `None` if anything else changed.
fn changed_copies(before: &Value, after: &Value, old: &Value, new: &Value) -> Option<usize> {
    match (before, after) {
        _ if before == after => Some(0),
        _ if before == old && after == new => Some(1),
        (Value::Sequence(before), Value::Sequence(after)) if before.len() == after.len() => before
            .iter()
            .zip(after)
            .map(|(before, after)| changed_copies(before, after, old, new))
            .sum(),
        (Value::Mapping(before), Value::Mapping(after)) if before.len() == after.len() => before
            .iter()
            .map(|(key, before)| changed_copies(before, after.get(key)?, old, new))
            .sum(),
        _ => None,
    }
}
