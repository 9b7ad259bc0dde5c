//! Remembers the conversations that ended in a translated reply.
//!
//! With OpenAI's Responses API and Gemini's Interactions API, a client may send the id of an earlier reply in place of
//! the conversation so far. The guard makes up the id of a reply that it translates, so no provider knows it. The
//! conversation is therefore kept here, and written out in any later request that names the id.

use std::collections::VecDeque;

use serde_json::{Value, value::RawValue};

use super::values::{as_list, str_or_empty};
use super::{interactions, responses};
use crate::request::Dialect;

/// Part of every id that the guard makes up, so that such an id can be told from a provider's.
pub const OUR_MARK: &str = "quotaguard";
/// The oldest conversations are forgotten once all together take more than this (32 MiB). The newest is always kept.
const MOST_BYTES: usize = 32 << 20;
/// A translated reply names its id within this many bytes of its start.
const ID_WITHIN: usize = 256;

/// The latest conversations that ended in a translated reply, the oldest first.
#[derive(Default)]
pub struct KeptConversations {
    kept: VecDeque<Conversation>,
    bytes: usize,
}

struct Conversation {
    reply_id: String,
    /// A JSON list of all items (messages, tool calls and results) up to the end of that reply.
    items: String,
}

/// Where an API keeps the parts of a conversation.
struct ConversationFields {
    /// The field of a request that names the reply to go on from.
    previous_id: &'static str,
    /// The field of a stream's last event that holds the whole reply.
    whole_reply: &'static str,
    /// The field of a reply that lists its items.
    output: &'static str,
    /// Turns a request's `input` into a list of items.
    input_items: fn(&Value) -> Vec<Value>,
}

/// `None` for an API whose clients send the whole conversation each time.
fn fields(dialect: Dialect) -> Option<ConversationFields> {
    match dialect {
        Dialect::Responses => Some(ConversationFields {
            previous_id: "previous_response_id",
            whole_reply: "response",
            output: "output",
            input_items: responses::items,
        }),
        Dialect::Interactions => Some(ConversationFields {
            previous_id: "previous_interaction_id",
            whole_reply: "interaction",
            output: "steps",
            input_items: interactions::steps,
        }),
        Dialect::Gemini | Dialect::Chat | Dialect::Messages | Dialect::Embedding => None,
    }
}

/// Whether `reply` is a translated one that a client could go on from by its id.
pub fn is_ours(dialect: Dialect, reply: &[u8]) -> bool {
    fields(dialect).is_some() && is_marked(&reply[..reply.len().min(ID_WITHIN)])
}

fn is_marked(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, OUR_MARK.as_bytes()).is_some()
}

impl KeptConversations {
    /// Keeps the conversation of `request` and its translated `reply`, which may be whole or a stream. Returns `None`
    /// if there was nothing to keep.
    pub fn remember(&mut self, dialect: Dialect, request: &[u8], reply: &[u8]) -> Option<()> {
        let fields = fields(dialect)?;
        let request: Value = serde_json::from_slice(request).ok()?;
        // The last line that is JSON is either the whole reply, or the final event of a stream, which holds the whole
        // reply.
        let mut lines = reply
            .rsplit(|byte| *byte == b'\n')
            .map(|line| line.strip_prefix(b"data:").unwrap_or(line));
        let last: Value = lines.find_map(|line| serde_json::from_slice(line).ok())?;
        let reply = last.get(fields.whole_reply).unwrap_or(&last);
        let reply_id = reply["id"].as_str()?;
        // A provider remembers its own replies, and `store: false` is the client's wish that a reply is not remembered.
        if !reply_id.contains(OUR_MARK) || request["store"] == false {
            return None;
        }
        let mut items = (fields.input_items)(&request["input"]);
        items.extend_from_slice(as_list(&reply[fields.output]));
        let items = Value::from(items).to_string();
        self.bytes += items.len();
        self.kept.push_back(Conversation {
            reply_id: reply_id.to_owned(),
            items,
        });
        while self.bytes > MOST_BYTES && self.kept.len() > 1 {
            let oldest = self.kept.pop_front()?;
            self.bytes -= oldest.items.len();
        }
        Some(())
    }

    /// `request` with the kept conversation in place of a reply's id, and with kept items in place of references to
    /// them. Returns `None` if it names nothing that is kept here.
    pub fn spell_out(&self, dialect: Dialect, request: &[u8]) -> Option<Vec<u8>> {
        let fields = fields(dialect)?;
        if self.kept.is_empty() || !is_marked(request) {
            return None;
        }
        let mut request: Value = serde_json::from_slice(request).ok()?;
        let previous_id = str_or_empty(&request[fields.previous_id]);
        let earlier = self
            .kept
            .iter()
            .rfind(|conversation| conversation.reply_id == previous_id);
        let mut items: Vec<Value> = match earlier {
            Some(conversation) => serde_json::from_str(&conversation.items).unwrap_or_default(),
            None => Vec::new(),
        };
        items.extend((fields.input_items)(&request["input"]));
        let mut had_references = false;
        for item in &mut items {
            if let Some(kept_item) = self.referred_to(item) {
                *item = kept_item;
                had_references = true;
            }
        }
        if earlier.is_none() && !had_references {
            return None;
        }

        let request_fields = request.as_object_mut()?;
        if earlier.is_some() {
            request_fields.shift_remove(fields.previous_id);
        }
        request_fields.insert("input".into(), items.into());
        Some(request.to_string().into())
    }

    /// The kept item that `reference` names. Vercel's AI SDK sends the id of a reply's item in place of the item.
    fn referred_to(&self, reference: &Value) -> Option<Value> {
        if reference["type"] != "item_reference" {
            return None;
        }
        let item_id = reference["id"].as_str()?;
        // The ids of a reply and of its items share a serial. For example, the reply `resp_quotaguardX` has the items
        // `msg_quotaguardX` and `fc_quotaguardX0`.
        let item_serial = serial_in(item_id)?;
        let conversation = self.kept.iter().rfind(|conversation| {
            serial_in(&conversation.reply_id).is_some_and(|serial| item_serial.starts_with(serial))
        })?;
        // The conversation may be long and the reply's items come last, so they are parsed one by one from the end.
        let items: Vec<&RawValue> = serde_json::from_str(&conversation.items).ok()?;
        items
            .iter()
            .rev()
            .filter_map(|item| serde_json::from_str::<Value>(item.get()).ok())
            .find(|item| item["id"] == item_id)
    }
}

/// The serial in an id that the guard made up: the id without its prefix, such as `resp_` or `msg_`. `None` for a
/// provider's id.
fn serial_in(id: &str) -> Option<&str> {
    Some(&id[id.find(OUR_MARK)?..])
}
