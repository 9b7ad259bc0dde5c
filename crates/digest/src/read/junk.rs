//! Removes what generators put in an item's text that is not about the story.

use guard_base::pattern::Pattern;

use super::plain::{EXCERPT_LIMIT, tidy};
use crate::settings::keys::letters;
use crate::story::FeedEntry;

static BOILERPLATE: Pattern = Pattern::new(
    r"\b(?:Article|Comments)\sURL:\s\S+|\bPoints:\s\d+\s\#\sComments:\s\d+
      |\bsubmitted\sby\s/u/\S+(?:\sto\s/?r/\S+)?|\[link\]\s\[comments\]
      |\bThe\spost\s.*\s(?:appeared\sfirst|first\sappeared)\son\s.*$
      |(?-i:Continue\s[Rr]eading|Read\s(?:[Mm]ore|(?:the\s)?full\s(?:story|article)))(?:\sat\s\S+)?\W*$
      |^(?:comments|no\sdescription|undefined|null|https?://\S+)\W*$",
);

pub fn removed(entry: FeedEntry) -> FeedEntry {
    let title = letters(&entry.title);
    let clean = |text: String| {
        let text = if BOILERPLATE.is_in(&text) {
            tidy(&BOILERPLATE.replace(&text, ""), usize::MAX)
        } else {
            text
        };
        let repeats_title =
            !title.is_empty() && text.len() <= entry.title.len() * 2 && letters(&text) == title;
        if repeats_title { String::new() } else { text }
    };
    let (excerpt, article) = (clean(entry.excerpt), clean(entry.article));
    let excerpt = if excerpt.is_empty() {
        tidy(&article, EXCERPT_LIMIT)
    } else {
        excerpt
    };
    FeedEntry {
        excerpt,
        article,
        ..entry
    }
}
