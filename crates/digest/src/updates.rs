//! Marks a story as an *update* when it is new, but its link has been delivered before. Today's forecast is one, and so
//! is the second version of a paper.

use crate::language::Language;
use crate::memory::Memory;
use crate::story::Story;

const ENGLISH: &str = "Update: ";
const TRANSLATIONS: [(&str, &str); 7] = [
    ("ja", "【更新】"),
    ("zh", "【更新】"),
    ("ko", "[업데이트] "),
    ("es", "Actualización: "),
    ("fr", "Mise à jour : "),
    ("de", "Aktualisiert: "),
    ("pt", "Atualização: "),
];

pub fn mark(stories: &mut [Story], memory: &Memory, language: &Language) {
    let primary_tag = language.tag.split('-').next().unwrap_or_default();
    let translation = TRANSLATIONS.iter().find(|(tag, _)| *tag == primary_tag);
    let label = translation.map_or(ENGLISH, |(_, label)| label);
    for story in stories {
        if memory
            .destinations
            .values()
            .any(|record| record.is_update(story))
        {
            story.update_label = Some(label.to_owned());
        }
    }
}
