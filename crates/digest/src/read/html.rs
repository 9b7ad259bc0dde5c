//! Walks through HTML as a series of tags and texts, without building a tree.

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

/// Passes each tag and text to `is_enough` until that returns true, and says whether it ever did. The callback is `dyn`
/// because a generic one would add a copy of the tokenizer, of 130 KB, to the binary for each caller.
pub fn scan(html: &str, is_enough: &mut dyn FnMut(CallbackEvent<'_>) -> bool) -> bool {
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        // The tokenizer yields whatever this returns, so the first `Some` ends the call to `next` below.
        if is_enough(event) { Some(()) } else { None }
    });
    // This has the content of elements such as `<script>` read as text, and not as tags.
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).next().is_some()
}
