//! The question that `init` asks at a terminal about a job without a `permissions` block: what does the job write
//! on GitHub? This file words the question, and turns the typed answer into permissions.

use std::collections::BTreeMap;

use guard_base::pattern::Pattern;

use super::scopes;
use super::scopes::Grants;
use crate::github::permission::Access;

/// Something that a job can write.
struct Choice {
    label: &'static str,
    /// What people call it, separated by spaces. A plural in `s` is understood too.
    words: &'static str,
    /// The scopes to which the job then needs write access.
    scopes: &'static [&'static str],
}

const CHOICES: [Choice; 8] = [
    Choice {
        label: "commits, branches, tags or releases (any kind of push)",
        words: "commit push pushes branch branches tag release content file code readme repo repository",
        scopes: &["contents"],
    },
    // Many tools deploy a site by pushing it to a branch.
    Choice {
        label: "a site on GitHub Pages",
        words: "site website page gh-page blog",
        scopes: &["contents", "pages"],
    },
    // A new pull request needs a branch to be pushed first.
    Choice {
        label: "pull requests",
        words: "pull pull-request pr",
        scopes: &["contents", "pull-requests"],
    },
    Choice {
        label: "issues",
        words: "issue",
        scopes: &["issues"],
    },
    Choice {
        label: "discussions",
        words: "discussion",
        scopes: &["discussions"],
    },
    Choice {
        label: "packages or container images",
        words: "package container image docker ghcr",
        scopes: &["packages"],
    },
    Choice {
        label: "checks or statuses",
        words: "check status statuses",
        scopes: &["checks", "statuses"],
    },
    Choice {
        label: "runs of other workflows",
        words: "run workflow action",
        scopes: &["actions"],
    },
];
/// Words by which an answer says that the job writes nothing.
const NOTHING_WORDS: &str = "0 nothing none no nope n";
/// Words that add nothing to an answer such as "it pushes commits and opens a pull request".
const FILLER_WORDS: &str = "a an the it its and or also only just to on of other new some git github request \
                            write open create make publish publishes start post update yes";

/// Matches a scope with its access, such as `issues: read` or `pages=write`.
static NAMED_PERMISSION: Pattern = Pattern::new(r"([a-z-]+) *[:=] *(read|write)\b");

pub const ASKING_AGAIN: &str = "That was not clear. Give numbers from the list, such as `1 3`, or `0` for nothing. Enter alone changes nothing.";

/// Given a job's id, returns the permissions that a person says it needs. `None` if nobody says.
pub type AskPerson<'a> = &'a dyn Fn(&str) -> Option<Grants>;

pub enum TypedAnswer {
    /// What the job needs, which can be nothing.
    Needs(Grants),
    /// The permissions are to stay as they are.
    Declined,
    Unclear,
}

/// The question, as lines to print.
pub fn wording(job_id: &str) -> Vec<String> {
    let mut lines = vec![
        format!(
            "The job `{job_id}` has no `permissions`. The guard needs some, and a block denies what it leaves out."
        ),
        "What does the job write on GitHub, in its steps or in any program that they start?"
            .to_owned(),
        "  0  nothing".to_owned(),
    ];
    for (index, choice) in CHOICES.iter().enumerate() {
        lines.push(format!("  {}  {}", index + 1, choice.label));
    }
    lines.push("Give numbers or words. If it writes anything else, or reads more than code, packages, runs".to_owned());
    lines.push(
        "and issues, add that as in `pull-requests: read`. Enter alone leaves the permissions as they are.".to_owned(),
    );
    lines
}

/// Reads numbers, words and permissions such as `issues: read`. One word that is not understood makes the whole
/// answer unclear, since it could be a "not" or a further need.
pub fn read_answer(typed: &str) -> TypedAnswer {
    let text = typed
        .chars()
        .map(half_width)
        .collect::<String>()
        .trim()
        .to_lowercase();
    if text.is_empty() || text == "skip" {
        return TypedAnswer::Declined;
    }
    let mut needs = BTreeMap::new();
    for [scope, level] in NAMED_PERMISSION.all(&text) {
        let access = if level == "write" {
            Access::Write
        } else {
            Access::Read
        };
        if !scopes::allows(scope, access) {
            return TypedAnswer::Unclear;
        }
        scopes::raise(&mut needs, scope, access);
    }
    let rest = NAMED_PERMISSION.replace(&text, " ");

    let mut says_nothing = false;
    let words = rest.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    for word in words.filter(|word| !word.is_empty()) {
        if let Some(choice) = chosen_by(word) {
            for scope in choice.scopes {
                scopes::raise(&mut needs, scope, Access::Write);
            }
        } else if is_among(word, NOTHING_WORDS) {
            says_nothing = true;
        } else if !is_among(word, FILLER_WORDS) {
            return TypedAnswer::Unclear;
        }
    }
    let names_a_write = needs.values().any(|access| *access == Access::Write);
    // "Nothing" contradicts a write, but may come with a read. Any other answer must name at least one need.
    let is_clear = if says_nothing {
        !names_a_write
    } else {
        !needs.is_empty()
    };
    if is_clear {
        TypedAnswer::Needs(needs)
    } else {
        TypedAnswer::Unclear
    }
}

/// The choice that a word or a number names.
fn chosen_by(word: &str) -> Option<&'static Choice> {
    match word.parse::<usize>() {
        Ok(number) => CHOICES.get(number.checked_sub(1)?),
        Err(_) => CHOICES.iter().find(|choice| is_among(word, choice.words)),
    }
}

fn is_among(word: &str, words: &str) -> bool {
    words
        .split_whitespace()
        .any(|known| word == known || word.strip_suffix('s') == Some(known))
}

/// Turns a full-width digit, letter or sign, which keyboards for Japanese and Chinese type, into ASCII.
fn half_width(letter: char) -> char {
    if !('！'..='～').contains(&letter) {
        return letter;
    }
    char::from_u32(u32::from(letter) - u32::from('！') + u32::from('!')).unwrap_or(letter)
}
