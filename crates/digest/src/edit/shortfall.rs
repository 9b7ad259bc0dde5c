//! Words what the stories still lack after the model's work, for the notice at the head of the edition, which is the
//! news that one run delivers.

use guard_base::text::counted;

use crate::story::Story;

/// Gives `None` if nothing is missing. `wants_reasons` says that the top stories should say why they matter, and
/// `request_failed` that some request got no answer.
pub fn describe(stories: &[&Story], wants_reasons: bool, request_failed: bool) -> Option<String> {
    // A model may rightly skip an item with no text, so such an item counts only when a request failed.
    let considered = || {
        stories
            .iter()
            .filter(|story| request_failed || !story.entry.text().is_empty())
    };
    let unsummarised = considered().filter(|story| !story.is_edited()).count();
    let unsorted = considered()
        .filter(|story| story.note.category.is_none())
        .count();
    let lacks_reasons = wants_reasons && stories.iter().all(|story| story.note.why.is_none());
    let total = counted(stories.len(), "item");
    let text = match (unsummarised, unsorted) {
        (0, 0) if lacks_reasons && request_failed => {
            "The top stories do not say why they matter.".to_owned()
        }
        (0, 0) => return None,
        (0, _) => format!("No category for {unsorted} of {total}."),
        (_, 0) => {
            format!("No summary for {unsummarised} of {total}; the feeds' own excerpts stand in.")
        }
        _ => format!(
            "No summary for {unsummarised} of {total} and no category for {unsorted}; the feeds' own excerpts stand in."
        ),
    };
    Some(text)
}
