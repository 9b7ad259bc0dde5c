//! Whether a text is in the language that was asked for. In doubt it is.

use whatlang::{Detector, Lang, Script};

#[rustfmt::skip]
const TAGS: [(&str, Lang); 30] = [
    ("en", Lang::Eng), ("ja", Lang::Jpn), ("zh", Lang::Cmn), ("ko", Lang::Kor), ("es", Lang::Spa), ("fr", Lang::Fra),
    ("de", Lang::Deu), ("pt", Lang::Por), ("it", Lang::Ita), ("nl", Lang::Nld), ("ru", Lang::Rus), ("uk", Lang::Ukr),
    ("pl", Lang::Pol), ("cs", Lang::Ces), ("sv", Lang::Swe), ("da", Lang::Dan), ("nb", Lang::Nob), ("fi", Lang::Fin),
    ("tr", Lang::Tur), ("el", Lang::Ell), ("hu", Lang::Hun), ("ro", Lang::Ron), ("ar", Lang::Ara), ("fa", Lang::Pes),
    ("he", Lang::Heb), ("hi", Lang::Hin), ("bn", Lang::Ben), ("th", Lang::Tha), ("vi", Lang::Vie), ("id", Lang::Ind),
];
const OTHER_NAMES: [(&str, &str); 5] = [
    ("jp", "ja"),
    ("英語", "en"),
    ("chinese", "zh"),
    ("中文", "zh"),
    ("简体中文", "zh"),
];
/// Fewer letters may be a name.
const LEAST_LETTERS: usize = 12;
/// Fewer words do not tell languages of one script apart.
const LEAST_WORDS: usize = 8;
/// Japanese has kana in any sentence this long.
const LONGEST_WITHOUT_KANA: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Tongue {
    pub tag: &'static str,
    language: Lang,
}

/// From a lower-case tag or name.
pub fn named(name: &str) -> Option<Tongue> {
    let name = OTHER_NAMES
        .iter()
        .find(|(other, _)| *other == name)
        .map_or(name, |(_, tag)| tag);
    let is_named = |(tag, it): &(&str, Lang)| {
        [*tag, it.eng_name(), it.name()]
            .iter()
            .any(|it| it.to_lowercase() == name)
    };
    TAGS.into_iter()
        .find(is_named)
        .map(|(tag, language)| Tongue { tag, language })
}

impl Tongue {
    pub fn rejects(self, text: &str) -> bool {
        let scripts: Vec<_> = text
            .chars()
            .filter(|c| c.is_alphabetic())
            .filter_map(script)
            .collect();
        let count = |wanted: &dyn Fn(Script) -> bool| {
            scripts.iter().filter(|script| wanted(**script)).count()
        };
        let kana = count(&|script| matches!(script, Script::Hiragana | Script::Katakana));
        let han = count(&|script| script == Script::Mandarin);
        let own = count(&|script| script.langs().contains(&self.language));
        let foreign_share = |own: usize| scripts.len() >= LEAST_LETTERS && own * 8 < scripts.len();
        match self.language {
            Lang::Jpn => foreign_share(kana + han) || (kana == 0 && han > LONGEST_WITHOUT_KANA),
            Lang::Cmn => foreign_share(han) || kana * 2 > han.max(LEAST_LETTERS),
            // Two of these characters carry about a word, so they outweigh a few names in Latin letters.
            _ if kana + han >= LEAST_LETTERS && (kana + han) * 2 > own => true,
            _ => foreign_share(own) || self.is_outdone(text),
        }
    }

    /// Another language of the same script clearly fits better. Names say nothing of the language around them.
    fn is_outdone(self, text: &str) -> bool {
        let words: Vec<_> = text
            .split_whitespace()
            .filter(|word| word.starts_with(char::is_lowercase))
            .collect();
        if words.len() < LEAST_WORDS {
            return false;
        }
        let text = words.join(" ");
        let best =
            Detector::with_allowlist(TAGS.map(|(_, language)| language).into()).detect(&text);
        let rival = best.filter(|it| {
            it.lang() != self.language && it.script().langs().contains(&self.language)
        });
        let duel = rival.and_then(|rival| {
            Detector::with_allowlist(vec![self.language, rival.lang()]).detect(&text)
        });
        duel.is_some_and(|it| it.lang() != self.language && it.is_reliable())
    }
}

fn script(letter: char) -> Option<Script> {
    if letter.is_ascii() {
        Some(Script::Latin)
    } else {
        whatlang::detect_script(letter.encode_utf8(&mut [0; 4]))
    }
}
