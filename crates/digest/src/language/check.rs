//! Checks that a text from the model is in the language that it was asked for. A text that is too short or too mixed to
//! tell passes, since a rejected summary costs another request.

use whatlang::{Detector, Lang, Script};

/// The languages that can be checked, each with its two-letter tag.
#[rustfmt::skip]
const TAGS: [(&str, Lang); 30] = [
    ("en", Lang::Eng), ("ja", Lang::Jpn), ("zh", Lang::Cmn), ("ko", Lang::Kor), ("es", Lang::Spa), ("fr", Lang::Fra),
    ("de", Lang::Deu), ("pt", Lang::Por), ("it", Lang::Ita), ("nl", Lang::Nld), ("ru", Lang::Rus), ("uk", Lang::Ukr),
    ("pl", Lang::Pol), ("cs", Lang::Ces), ("sv", Lang::Swe), ("da", Lang::Dan), ("nb", Lang::Nob), ("fi", Lang::Fin),
    ("tr", Lang::Tur), ("el", Lang::Ell), ("hu", Lang::Hun), ("ro", Lang::Ron), ("ar", Lang::Ara), ("fa", Lang::Pes),
    ("he", Lang::Heb), ("hi", Lang::Hin), ("bn", Lang::Ben), ("th", Lang::Tha), ("vi", Lang::Vie), ("id", Lang::Ind),
];
/// Names that people type and the detector does not know, each with the tag that it stands for.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("jp", "ja"),
    ("英語", "en"),
    ("chinese", "zh"),
    ("中文", "zh"),
    ("简体中文", "zh"),
];
/// A text with fewer letters may be only a name, so its script says nothing.
const LEAST_LETTERS: usize = 12;
/// Fewer words do not tell languages of one script apart.
const LEAST_WORDS: usize = 8;
/// A Japanese sentence with more Chinese characters than this always has some kana (Japanese syllable letters) too.
const LONGEST_WITHOUT_KANA: usize = 20;

/// The check for one of the languages in `TAGS`.
#[derive(Clone, Copy, Debug)]
pub struct LanguageCheck {
    pub tag: &'static str,
    language: Lang,
}

impl LanguageCheck {
    /// Finds the check for a lower-case tag or name, such as `de`, `german` or `deutsch`.
    pub fn named(name: &str) -> Option<Self> {
        let name = OTHER_NAMES
            .iter()
            .find(|(other, _)| *other == name)
            .map_or(name, |(_, tag)| tag);
        for (tag, language) in TAGS {
            let names = [tag, language.eng_name(), language.name()];
            if names.iter().any(|known| known.to_lowercase() == name) {
                return Some(Self { tag, language });
            }
        }
        None
    }

    /// Whether `text` is clearly in some other language.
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
        // `han` counts Chinese characters, which Japanese uses too.
        let han = count(&|script| script == Script::Mandarin);
        let in_own_script = count(&|script| script.langs().contains(&self.language));
        // A text is rejected if under an eighth of its letters are in the language's script.
        let is_tiny_share =
            |letters: usize| scripts.len() >= LEAST_LETTERS && letters * 8 < scripts.len();
        match self.language {
            Lang::Jpn => {
                let looks_chinese = kana == 0 && han > LONGEST_WITHOUT_KANA;
                is_tiny_share(kana + han) || looks_chinese
            }
            Lang::Cmn => {
                let looks_japanese = kana * 2 > han.max(LEAST_LETTERS);
                is_tiny_share(han) || looks_japanese
            }
            _ => {
                // Two Chinese or Japanese characters carry about a word, so they count double, and outweigh a few names
                // in Latin letters.
                let looks_chinese_or_japanese =
                    kana + han >= LEAST_LETTERS && (kana + han) * 2 > in_own_script;
                looks_chinese_or_japanese
                    || is_tiny_share(in_own_script)
                    || self.another_fits_better(text)
            }
        }
    }

    /// Whether another language of the same script clearly fits `text` better.
    fn another_fits_better(self, text: &str) -> bool {
        // Words with a capital are left out, since names say nothing of the language around them.
        let words: Vec<_> = text
            .split_whitespace()
            .filter(|word| word.starts_with(char::is_lowercase))
            .collect();
        if words.len() < LEAST_WORDS {
            return false;
        }
        let text = words.join(" ");
        let all_languages = TAGS.map(|(_, language)| language);
        let Some(best) = Detector::with_allowlist(all_languages.into()).detect(&text) else {
            return false;
        };
        let shares_script = best.script().langs().contains(&self.language);
        if best.lang() == self.language || !shares_script {
            return false;
        }
        // The detector's confidence compares its first two guesses, and the wanted language may be neither. So it is
        // asked again, to choose between only the wanted language and its best guess.
        Detector::with_allowlist(vec![self.language, best.lang()])
            .detect(&text)
            .is_some_and(|winner| winner.lang() != self.language && winner.is_reliable())
    }
}

fn script(letter: char) -> Option<Script> {
    if letter.is_ascii() {
        Some(Script::Latin)
    } else {
        whatlang::detect_script(letter.encode_utf8(&mut [0; 4]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_takes_its_own_sentence_and_refuses_the_others() {
        let sentences = [
            (
                "english",
                "The central bank raised its interest rate again, and said that prices would keep rising this year.",
            ),
            (
                "de",
                "Die Zentralbank hat den Leitzins erneut erhöht und erklärt, dass die Preise in diesem Jahr weiter steigen.",
            ),
            (
                "français",
                "La banque centrale a de nouveau relevé son taux et prévoit que les prix continueront d'augmenter.",
            ),
            (
                "ja",
                "GitHub ActionsとKubernetesの新しいバージョンが公開され、起動が速くなった。",
            ),
            (
                "zh",
                "中央银行再次上调基准利率，并表示今年物价将继续保持上涨趋势。",
            ),
            (
                "ko",
                "중앙은행은 기준금리를 다시 올리고 올해 물가가 계속 오를 것이라고 밝혔다.",
            ),
            (
                "ru",
                "Центральный банк снова повысил ставку и заявил, что цены продолжат расти в этом году.",
            ),
        ];
        for (name, _) in sentences {
            let check = LanguageCheck::named(name).unwrap();
            for (of, text) in &sentences {
                assert_eq!(check.rejects(text), *of != name, "{name}: {text}");
            }
            assert!(!check.rejects("Rust 1.90"));
        }
    }
}
