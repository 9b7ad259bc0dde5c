//! A client may go on from a reply by its id. No provider knows the id of a translated reply, so we keep its history.

use std::collections::VecDeque;

use serde_json::{Value, value::RawValue};

use super::values::{each, string};
use super::{interactions, responses};
use crate::request::Dialect;

/// In every id that we make up.
pub const OUR_MARK: &str = "quotaguard";
const MOST_BYTES: usize = 32 << 20;
/// Our replies name their id within this many bytes.
const ID_WITHIN: usize = 256;

/// The latest translated replies: each id, with all items up to the end of that reply as JSON text.
#[derive(Default)]
pub struct KeptConversations {
    kept: VecDeque<(String, String)>,
    bytes: usize,
}

struct ConversationFields {
    previous: &'static str,
    /// What holds the whole reply in a stream's last event.
    whole: &'static str,
    output: &'static str,
    items: fn(&Value) -> Vec<Value>,
}

fn fields(dialect: Dialect) -> Option<ConversationFields> {
    let (previous, whole, output, items): (_, _, _, fn(&Value) -> _) = match dialect {
        Dialect::Responses => (
            "previous_response_id",
            "response",
            "output",
            responses::items,
        ),
        Dialect::Interactions => (
            "previous_interaction_id",
            "interaction",
            "steps",
            interactions::steps,
        ),
        _ => return None,
    };
    Some(ConversationFields {
        previous,
        whole,
        output,
        items,
    })
}

pub fn is_ours(dialect: Dialect, reply: &[u8]) -> bool {
    fields(dialect).is_some() && is_marked(&reply[..reply.len().min(ID_WITHIN)])
}

fn is_marked(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, OUR_MARK.as_bytes()).is_some()
}

impl KeptConversations {
    /// `reply` is one of ours, whole or as a stream.
    pub fn remember(&mut self, dialect: Dialect, request: &[u8], reply: &[u8]) -> Option<()> {
        let (fields, request) = (
            fields(dialect)?,
            serde_json::from_slice::<Value>(request).ok()?,
        );
        let mut lines = reply
            .rsplit(|byte| *byte == b'\n')
            .map(|line| line.strip_prefix(b"data:").unwrap_or(line));
        let last: Value = lines.find_map(|line| serde_json::from_slice(line).ok())?;
        let reply = last.get(fields.whole).unwrap_or(&last);
        let id = reply["id"]
            .as_str()
            .filter(|id| id.contains(OUR_MARK) && request["store"] != false)?;
        let mut items = (fields.items)(&request["input"]);
        items.extend_from_slice(each(&reply[fields.output]));
        let items = Value::from(items).to_string();
        self.bytes += items.len();
        self.kept.push_back((id.to_owned(), items));
        while self.bytes > MOST_BYTES && self.kept.len() > 1 {
            self.bytes -= self.kept.pop_front()?.1.len();
        }
        Some(())
    }

    /// The request with the history in place of the id, if it goes on from a reply that is kept here or refers to
    /// an item of one.
    pub fn spell_out(&self, dialect: Dialect, request: &[u8]) -> Option<Vec<u8>> {
        let fields = fields(dialect).filter(|_| !self.kept.is_empty() && is_marked(request))?;
        let mut request = serde_json::from_slice::<Value>(request).ok()?;
        let earlier = self
            .kept
            .iter()
            .rfind(|(id, _)| id == string(&request[fields.previous]));
        let mut items: Vec<Value> = earlier
            .and_then(|(_, it)| serde_json::from_str(it).ok())
            .unwrap_or_default();
        items.extend((fields.items)(&request["input"]));
        let mut is_changed = earlier.is_some();
        for item in &mut items {
            if let Some(kept) = self.referred_to(item) {
                (*item, is_changed) = (kept, true);
            }
        }
        if earlier.is_some() {
            request.as_object_mut()?.shift_remove(fields.previous);
        }
        request
            .as_object_mut()
            .filter(|_| is_changed)?
            .insert("input".into(), items.into());
        Some(request.to_string().into())
    }

    /// Vercel's AI SDK sends the id of a reply's item in place of the item.
    fn referred_to(&self, reference: &Value) -> Option<Value> {
        let id = reference["id"]
            .as_str()
            .filter(|_| reference["type"] == "item_reference")?;
        let serial = &id[id.find(OUR_MARK)?..];
        let is_its_reply = |reply: &str| {
            reply
                .find(OUR_MARK)
                .is_some_and(|at| serial.starts_with(&reply[at..]))
        };
        let (_, items) = self.kept.iter().rfind(|(reply, _)| is_its_reply(reply))?;
        // The history before it may be long, and only the last items are the reply's.
        let items: Vec<&RawValue> = serde_json::from_str(items).ok()?;
        items
            .iter()
            .rev()
            .filter_map(|it| serde_json::from_str::<Value>(it.get()).ok())
            .find(|it| it["id"] == id)
    }
}
