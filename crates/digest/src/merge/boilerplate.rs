//! Removes from an item's text what a feed generator added and is not about the story, such as "Continue reading" or a
//! count of comments.

use guard_base::pattern::Pattern;

use crate::read::plain::{EXCERPT_LIMIT, tidy};
use crate::story::FeedEntry;
use crate::story::terms::letters;

/// Line by line, this matches: the links and counts in Hacker News feeds; Reddit's "submitted by" and "\[link\]
/// \[comments\]"; WordPress's "The post … appeared first on …"; a closing "Continue reading" or "Read more", only with
/// its capital; and a whole text that is only a placeholder or a URL.
static BOILERPLATE: Pattern = Pattern::new(
    r"\b(?:Article|Comments)\sURL:\s\S+|\bPoints:\s\d+\s\#\sComments:\s\d+
      |\bsubmitted\sby\s/u/\S+(?:\sto\s/?r/\S+)?|\[link\]\s\[comments\]
      |\bThe\spost\s.*\s(?:appeared\sfirst|first\sappeared)\son\s.*$
      |(?-i:Continue\s[Rr]eading|Read\s(?:[Mm]ore|(?:the\s)?full\s(?:story|article)))(?:\sat\s\S+)?\W*$
      |^(?:comments|no\sdescription|undefined|null|https?://\S+)\W*$",
);

/// Cleans the entry's excerpt and article. If nothing is left of the excerpt, the start of the article replaces it.
pub fn removed(entry: FeedEntry) -> FeedEntry {
    let article = cleaned(entry.article, &entry.title);
    let mut excerpt = cleaned(entry.excerpt, &entry.title);
    if excerpt.is_empty() {
        excerpt = tidy(&article, EXCERPT_LIMIT);
    }
    FeedEntry {
        excerpt,
        article,
        ..entry
    }
}

/// Removes the boilerplate from `text`. If what is left only repeats the title, the result is empty.
fn cleaned(mut text: String, title: &str) -> String {
    if BOILERPLATE.is_in(&text) {
        text = tidy(&BOILERPLATE.replace(&text, ""), usize::MAX);
    }
    if repeats_title(&text, title) {
        String::new()
    } else {
        text
    }
}

fn repeats_title(text: &str, title: &str) -> bool {
    if text.len() > title.len() * 2 {
        return false;
    }
    let title_letters = letters(title);
    !title_letters.is_empty() && letters(text) == title_letters
}
