//! The `language` setting of the news digest: how that language is named to the model that writes the summaries, and
//! how dates and counts are written in it. Dates, counts and headings are in Japanese, in Chinese or, for every other
//! language, in English.

pub mod check;
mod words;

use chrono::{DateTime, Datelike, NaiveDate};
use chrono_tz::Tz;

use guard_base::text::counted;

use self::check::LanguageCheck;
pub use self::words::Words;
use self::words::{ENGLISH, JAPANESE, SIMPLIFIED_CHINESE, TRADITIONAL_CHINESE};

#[derive(Clone, Debug)]
pub struct Language {
    /// What the prompt calls the language.
    pub name: String,
    /// The BCP 47 tag, for `lang` attributes.
    pub tag: String,
    /// `None` for a language that the model's answers cannot be checked against.
    check: Option<LanguageCheck>,
}

impl Language {
    /// Reads a name or a tag, such as `Japanese`, `ja` or `pt-BR`. An unknown name is passed to the model as typed.
    pub fn named(text: &str) -> Self {
        let typed: String = text.chars().map(narrow).collect();
        let tag = typed
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase()
            .replace(['_', ' '], "-");
        let is_tag = tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let first_part = tag.split('-').next().unwrap_or_default();
        let check = LanguageCheck::named(first_part);
        let language = |name: &str, tag: &str| Self {
            name: name.to_owned(),
            tag: tag.to_owned(),
            check,
        };
        let names_chinese = ["chinese", "中文"].iter().any(|word| tag.contains(word));
        let names_traditional = ["traditional", "繁", "正體"]
            .iter()
            .any(|word| tag.contains(word));
        match first_part {
            "ja" | "jp" | "japanese" | "日本語" => language("Japanese", "ja"),
            "en" | "english" | "英語" => language("English", "en"),
            code if is_tag && code.len() == 2 => {
                language(&format!("the language whose BCP 47 tag is {tag}"), &tag)
            }
            _ if names_chinese && names_traditional => language(text, "zh-hant"),
            _ if names_chinese => language(text, "zh"),
            // `und` is BCP 47's tag for an undetermined language, here a name whose tag is not known.
            _ => language(text, check.map_or("und", |check| check.tag)),
        }
    }

    /// Whether `text` is clearly in some other language.
    pub fn rejects(&self, text: &str) -> bool {
        self.check.is_some_and(|check| check.rejects(text))
    }

    /// The fixed words of a page, such as its headings.
    pub fn words(&self) -> &'static Words {
        match self.translation_tag() {
            "ja" => &JAPANESE,
            "zh-hant" => &TRADITIONAL_CHINESE,
            "zh" => &SIMPLIFIED_CHINESE,
            _ => &ENGLISH,
        }
    }

    /// The tag that headings and notices are chosen by. It has no region, and only Chinese has a script.
    pub fn translation_tag(&self) -> &str {
        let subtags: Vec<_> = self.tag.split('-').collect();
        match subtags[..] {
            ["zh", "hant" | "tw" | "hk" | "mo", ..] => "zh-hant",
            _ => subtags[0],
        }
    }

    pub fn date(&self, day: NaiveDate) -> String {
        let formats = &self.words().dates;
        let weekday = formats.weekdays[day.weekday().num_days_from_monday() as usize];
        day.format(formats.day).to_string().replace("{}", weekday)
    }

    /// Writes the day and the time for a date in `this_year`, and the day and the year for any other.
    pub fn time(&self, at: DateTime<Tz>, this_year: i32) -> String {
        let formats = &self.words().dates;
        if at.year() == this_year {
            at.format(formats.day_and_time).to_string()
        } else {
            at.format(formats.short_day).to_string()
        }
    }

    /// Writes a line such as `12 items from 3 sources (4 more did not fit)`.
    pub fn tally(&self, items: usize, sources: usize, held_back: usize) -> String {
        let words = self.words();
        let tally = match words.tally {
            Some(pattern) => pattern
                .replace("{items}", &items.to_string())
                .replace("{sources}", &sources.to_string()),
            None => format!(
                "{} from {}",
                counted(items, "item"),
                counted(sources, "source")
            ),
        };
        if held_back == 0 {
            return tally;
        }
        tally + &words.held_back.replace("{}", &held_back.to_string())
    }
}

/// Turns a full-width character into its ASCII form, since a Japanese keyboard types `ｊａ` for `ja`.
fn narrow(character: char) -> char {
    const DISTANCE_FROM_ASCII: u32 = 0xFEE0;
    if !('！'..='～').contains(&character) {
        return character;
    }
    char::from_u32(u32::from(character) - DISTANCE_FROM_ASCII).unwrap_or(character)
}
