//! Finds where each value of a YAML text begins and ends, so that `init` can edit the text in place.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use anyhow::{Context, Result, bail};
use libyaml_safer::{Event, EventData, MappingStyle, SequenceStyle};

use crate::file::yaml;
use crate::file::yaml::Place;

/// One value in the text.
pub struct YamlNode {
    /// Its range in bytes. A list or map without brackets ends with its last value.
    pub span: Range<usize>,
    form: NodeForm,
}

enum NodeForm {
    Scalar(String),
    /// `*name`, with the node that has the anchor `&name`.
    Alias(Rc<YamlNode>),
    Map(Collection),
    List(Collection),
}

/// The contents of a map or a list.
pub struct Collection {
    /// It is written in YAML's flow style, as `{ a: b }` or `[a, b]`, and not with one member a line.
    pub is_flow: bool,
    /// The position just after the opening bracket. Without brackets, it is a position on the first line.
    pub opening: usize,
    /// A list's items, or a map's keys and values in turn.
    pub members: Vec<Rc<YamlNode>>,
}

impl YamlNode {
    /// Returns the document's root. The text must have passed `yaml::parse`, which limits its depth.
    pub fn of(text: &str) -> Result<Rc<Self>> {
        let mut reader = NodeReader {
            // The first two events only start the stream and the document.
            events: yaml::parser(text).map_while(Result::ok).skip(2),
            text_length: text.len(),
            anchors: BTreeMap::new(),
        };
        match reader.read()? {
            Piece::Node(root) => Ok(root),
            Piece::Closing { .. } => bail!("it is empty"),
        }
    }

    pub fn as_map(&self) -> Option<&Collection> {
        match &self.form {
            NodeForm::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&Collection> {
        match &self.form {
            NodeForm::List(list) => Some(list),
            _ => None,
        }
    }

    /// The node at `place`. An alias leads to its anchor, since that is where the value is written out.
    pub fn find(&self, place: &Place) -> Option<&Self> {
        let mut node = self.resolved();
        for part in place.parts() {
            let member = match &node.form {
                NodeForm::Map(map) => &map.members[map.key_position(part)? + 1],
                NodeForm::List(list) => list.members.get(part.parse::<usize>().ok()?)?,
                NodeForm::Scalar(_) | NodeForm::Alias(_) => return None,
            };
            node = member.resolved();
        }
        Some(node)
    }

    fn resolved(&self) -> &Self {
        match &self.form {
            NodeForm::Alias(target) => target,
            _ => self,
        }
    }
}

impl Collection {
    /// The position of `key` among a map's members. Its value is the next member.
    pub fn key_position(&self, key: &str) -> Option<usize> {
        let is_key = |node: &YamlNode| matches!(&node.form, NodeForm::Scalar(text) if text == key);
        (0..self.members.len())
            .step_by(2)
            .find(|position| is_key(&self.members[*position]))
    }
}

/// Builds nodes from the parser's events.
struct NodeReader<Events> {
    events: Events,
    text_length: usize,
    anchors: BTreeMap<String, Rc<YamlNode>>,
}

/// What comes next in the text.
enum Piece {
    Node(Rc<YamlNode>),
    /// The end of the map or list that is being read.
    Closing {
        end: usize,
    },
}

impl<Events: Iterator<Item = Event>> NodeReader<Events> {
    fn read(&mut self) -> Result<Piece> {
        let event = self.events.next().context("it ends too soon")?;
        // The parser is given one more line break than the text has, so its positions can lie past the end.
        let start = (event.start_mark.index as usize).min(self.text_length);
        let end = (event.end_mark.index as usize).min(self.text_length);
        let span = start..end;
        let (anchor, node) = match event.data {
            EventData::Scalar { anchor, value, .. } => {
                let form = NodeForm::Scalar(value);
                (anchor, YamlNode { span, form })
            }
            EventData::SequenceStart { anchor, style, .. } => {
                let is_flow = style == SequenceStyle::Flow;
                (anchor, self.read_collection(span, is_flow, NodeForm::List)?)
            }
            EventData::MappingStart { anchor, style, .. } => {
                let is_flow = style == MappingStyle::Flow;
                (anchor, self.read_collection(span, is_flow, NodeForm::Map)?)
            }
            EventData::Alias { anchor } => {
                let target = self
                    .anchors
                    .get(&anchor)
                    .context("an alias has no anchor")?;
                let form = NodeForm::Alias(Rc::clone(target));
                (None, YamlNode { span, form })
            }
            EventData::SequenceEnd | EventData::MappingEnd => return Ok(Piece::Closing { end }),
            _ => bail!("it has more than one document"),
        };
        let node = Rc::new(node);
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, Rc::clone(&node));
        }
        Ok(Piece::Node(node))
    }

    /// Reads the rest of the map or list whose first event has the span `opening`.
    fn read_collection(
        &mut self,
        opening: Range<usize>,
        is_flow: bool,
        form: fn(Collection) -> NodeForm,
    ) -> Result<YamlNode> {
        let mut members = Vec::new();
        let closing_end = loop {
            match self.read()? {
                Piece::Node(member) => members.push(member),
                Piece::Closing { end } => break end,
            }
        };
        // The map in `[run: ./news]` is in flow style, and yet has no brackets of its own.
        let has_brackets = is_flow && !opening.is_empty();
        let end = match members.last() {
            Some(last) if !has_brackets => last.span.end,
            _ => closing_end,
        };
        Ok(YamlNode {
            span: opening.start..end,
            form: form(Collection {
                is_flow,
                opening: opening.end,
                members,
            }),
        })
    }
}
