//! Joins the stories that the model says report the same event, which grouping by words had left apart.

use crate::story::Story;

/// Lists each repeat among `wanted` under its lead, and takes it out of `wanted`. A repeat is a story whose `note.same`
/// names another, and that other is its lead. `wanted` holds indexes into `stories`. It also loses the stories that
/// repeat an earlier edition.
pub fn join(stories: &mut [Story], wanted: &mut Vec<usize>) {
    // A story that repeats an earlier edition is about to be left out, so no other may be listed under it.
    wanted.retain(|index| stories[*index].note.repeats.is_none());
    for index in wanted.clone().into_iter().rev() {
        let Some(lead_id) = stories[index].note.same.take() else {
            continue;
        };
        let Some(lead) = wanted
            .iter()
            .copied()
            .find(|other| stories[*other].id() == lead_id)
        else {
            continue;
        };
        // A story that the site has already stays on its own day's page.
        let are_on_same_page = stories[lead].on_site == stories[index].on_site;
        if !are_on_same_page || stories[lead].history != stories[index].history {
            continue;
        }
        // The repeat also stays in `stories`, since a chat or file that does not get the lead in this run still gets
        // the repeat.
        let repeat = stories[index].clone();
        add_repeat(&mut stories[lead], repeat);
        stories[index].joined = Some(lead);
        wanted.retain(|other| *other != index);
    }
}

/// The lead takes the higher score, a summary if it has none, and the fuller text.
fn add_repeat(lead: &mut Story, repeat: Story) {
    lead.note.score = lead.note.score.max(repeat.note.score);
    if lead.note.summary.is_none() {
        lead.note.summary.clone_from(&repeat.note.summary);
    }
    // A lead with no summary takes no text. A story with text and no summary counts as unfinished, and readers would be
    // told that a summary is missing.
    let repeat_is_fuller = repeat.entry.text().len() > lead.entry.text().len();
    if lead.note.summary.is_some() && repeat_is_fuller {
        lead.entry.article = repeat.entry.text().to_owned();
    }
    lead.absorb(repeat);
}
