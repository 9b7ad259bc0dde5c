//! Where each value of a YAML text begins and ends, in bytes.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use anyhow::{Context, Result, bail};
use libyaml_safer::{Event, EventData, MappingStyle, SequenceStyle};

use crate::schedule::yaml;
use crate::schedule::yaml::Place;

pub struct YamlNode {
    /// A block list or map ends with its last value.
    pub span: Range<usize>,
    pub form: NodeForm,
}

pub enum NodeForm {
    Scalar(String),
    Alias(Rc<YamlNode>),
    /// `opening` is just after the bracket, or on the first line of a block. A map's keys and values alternate.
    Group {
        is_map: bool,
        is_flow: bool,
        opening: usize,
        members: Vec<Rc<YamlNode>>,
    },
}

impl YamlNode {
    /// The text must have passed `yaml::parse`, which limits its depth.
    pub fn of(text: &str) -> Result<Rc<Self>> {
        let mut events = yaml::parser(text)
            .map_while(Result::ok)
            .skip(2)
            .map(|mut event| {
                for mark in [&mut event.start_mark, &mut event.end_mark] {
                    mark.index = mark.index.min(text.len() as u64);
                }
                event
            });
        Self::read(&mut events, &mut BTreeMap::new())?
            .ok()
            .context("it is empty")
    }

    /// The inner `Err` is the end of the group that is being read.
    fn read(
        events: &mut impl Iterator<Item = Event>,
        anchors: &mut BTreeMap<String, Rc<Self>>,
    ) -> Result<Result<Rc<Self>, Range<usize>>> {
        let event = events.next().context("it ends too soon")?;
        let span = event.start_mark.index as usize..event.end_mark.index as usize;
        let mut group = |is_map: bool, is_flow: bool| {
            let mut members: Vec<Rc<Self>> = Vec::new();
            let closing = loop {
                match Self::read(events, anchors)? {
                    Ok(member) => members.push(member),
                    Err(closing) => break closing,
                }
            };
            // A lone pair in a list has no brackets either.
            let last = members.last().filter(|_| !is_flow || span.is_empty());
            let end = last.map_or(closing.end, |last| last.span.end);
            let form = NodeForm::Group {
                is_map,
                is_flow,
                opening: span.end,
                members,
            };
            anyhow::Ok(Self {
                span: span.start..end,
                form,
            })
        };
        let (anchor, node) = match event.data {
            EventData::Scalar { anchor, value, .. } => (
                anchor,
                Self {
                    span,
                    form: NodeForm::Scalar(value),
                },
            ),
            EventData::SequenceStart { anchor, style, .. } => {
                (anchor, group(false, style == SequenceStyle::Flow)?)
            }
            EventData::MappingStart { anchor, style, .. } => {
                (anchor, group(true, style == MappingStyle::Flow)?)
            }
            EventData::Alias { anchor } => {
                let target = anchors.get(&anchor).context("an alias has no anchor")?;
                (
                    None,
                    Self {
                        span,
                        form: NodeForm::Alias(Rc::clone(target)),
                    },
                )
            }
            EventData::SequenceEnd | EventData::MappingEnd => return Ok(Err(span)),
            _ => bail!("it has more than one document"),
        };
        let node = Rc::new(node);
        anchors.extend(anchor.map(|anchor| (anchor, Rc::clone(&node))));
        Ok(Ok(node))
    }

    /// Where it is written out.
    pub fn resolved(&self) -> &Self {
        match &self.form {
            NodeForm::Alias(target) => target,
            _ => self,
        }
    }

    pub fn find(&self, place: &Place) -> Option<&Self> {
        let found =
            place
                .parts()
                .iter()
                .try_fold(self, |holder, part| match &holder.resolved().form {
                    NodeForm::Group {
                        is_map: true,
                        members,
                        ..
                    } => Some(&*members[key_position(members, part)? + 1]),
                    NodeForm::Group { members, .. } => {
                        members.get(part.parse::<usize>().ok()?).map(Rc::as_ref)
                    }
                    _ => None,
                });
        found.map(Self::resolved)
    }
}

pub fn key_position(members: &[Rc<YamlNode>], key: &str) -> Option<usize> {
    (0..members.len())
        .step_by(2)
        .find(|at| matches!(&members[*at].form, NodeForm::Scalar(text) if text == key))
}
