//! HTML as a series of tags and text.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

/// Reads until `is_enough` says so, and gives whether it did. It is `dyn`, since each type would add a tokenizer of
/// 130 KB to the binary.
pub fn scan(html: &str, is_enough: &mut dyn FnMut(CallbackEvent<'_>) -> bool) -> bool {
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        is_enough(event).then_some(())
    });
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).next().is_some()
}
