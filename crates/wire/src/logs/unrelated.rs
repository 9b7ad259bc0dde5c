//! Tells whether a command that met spent quota went on, and then failed for a reason of its own, such as a rejected
//! `git push`. The guard must not blame such a failure on quota, since the quota's reset would not cure it.

use guard_base::pattern::Pattern;

use super::alternatives::{Alternatives, alternatives};
use super::entries::without_colour;
use super::words::{MARK, NAME};

/// How many unindented lines are read from the end. It leaves room for git's hints and a task runner's last words
/// after the error.
const LAST_LINES: usize = 14;

/// Words of spent quota. The search goes backwards and stops at them, since only a later error counts.
static REFUSAL: Pattern = Pattern::new(
    r"\b429\b|quota|exhausted|rate.?limit|too many requests|(?:usage|daily|your) limit",
);
/// Words that make a line look like an error.
static ERROR: Pattern = Pattern::new(
    r"\b(?:err(?:or)?|fatal|fail(?:ed|ure)|exception|denied|refused|rejected|panic\w*)\b|(?-i:[a-z](?:Error|Exception))\b
    |\b(?:cannot|can't|could not|couldn't|unable to|not found|no such|no space|unbound variable|merge conflict)\b",
);
/// A line that is no error despite its words: a hint, a warning or a count such as `0 errors`.
static HARMLESS: Pattern = Pattern::new(
    r"^\W*(?:hint|note|info|debug|warn(?:ing)?)\b|(?-i:\b(?:INFO|DEBUG|WARN\w*)\b)|\b(?:0|no) (?:errors|fail)|[:=] ?0\b",
);
/// The script says that it is giving up on what needed the answer.
static GIVING_UP: Pattern =
    Pattern::new(r"\bskipp|\bnot (?:post|send|publish)ing|\bnothing\b|\bno \w+ to\b");
/// A rejected push. It counts anywhere in the output, since a script's buffered lines may arrive after it.
static FAILED_PUSH: Pattern = Pattern::new(r"(?m)^(error: failed to push.*)");
/// Failures that no missing answer brings about, whatever else their line holds.
static PLAINLY_OTHER: Pattern = Pattern::new(
    r"^remote: |merge conflict|\bgit\b|\b(?:ssh|scp|rsync)\b|smtp|\b(?:slack|discord|telegram|webhook)
    |command not found|unbound variable|no space left|read-only file system|permission denied
    |\b(?:ModuleNotFound|Import|Name|Reference|Indentation)Error\b|cannot find (?:module|package)",
);
/// Words of an error that a missing answer may cause, such as `NoneType` or `KeyError: 'choices'`, and words with which
/// a script reports that it got no answer.
static ABOUT_THE_ANSWER: Pattern = Pattern::new(
    r"summar|translat|generat|model|prompt|answer|respon[sd]|repl(?:y|ies)|result|retr(?:y|ie)|attempt|completion|\bai\b
    |candidates|choices|\b(?:content|text|parts|message|output|usage)\b|'data'|nonetype|\bnone\b|undefined|\bnull\b|\bnil\b|json|^jq:
    |out of range|empty|by zero|unboundlocal|timed? ?out|abort|cancel",
);
/// A task runner, or a parent program, that repeats a child's exit code.
static EXIT_REPORT: Pattern = Pattern::new(
    r"^(?:g?make\b|npm |yarn |pnpm )|ELIFECYCLE|exit(?:ed with)? (?:code|status)|recipe .* failed|command failed",
);
/// Errors that count as the command's own, if their line does not also mention the answer or a model.
pub static OWN: Alternatives = alternatives! {
    own_exception: r"(?-i:\b(?:Value|Key|Type|Attribute|Assertion|OS|IO|Range|Syntax|FileNotFound|FileExists
        |Permission|Operational|Integrity|Unicode\w*|Connection\w*|URL|SSL|Template\w*|YAML|Parse\w*)(?:Error
        |Exception)\b|\bE(?:NOENT|ACCES|CONN\w+|NOTFOUND)\b|^fatal: )",
    // A program that names itself, as `cp` does.
    named_program: r"^(?-i:[a-z./][\w./-]*): .*(?:cannot|can't|no such|not found|could not resolve
        |failed to connect|couldn't connect)",
    http_status: r"(?:http|status|error|code)\W{0,3}(?:error\W{1,2})?[45]\d\d\b|\b[45]\d\d (?:client|server) error",
    publishing: r"\b(?:deploy|upload|push|database)",
};

/// The error that `output` ends on, if it plainly has nothing to do with spent quota. In doubt it is `None`.
pub fn unrelated_error(output: &str) -> Option<String> {
    let output = without_colour(output);
    if let Some(line) = FAILED_PUSH.value(&output) {
        return Some(line.to_owned());
    }
    let mut lines_left = LAST_LINES;
    for line in output
        .rsplit(['\n', '\r'])
        .filter(|line| !line.trim().is_empty())
    {
        if REFUSAL.is_in(line) || lines_left == 0 {
            return None;
        }
        // An indented line is a stack frame or the inside of an object.
        if line.starts_with([' ', '\t']) {
            continue;
        }
        lines_left -= 1;
        if !ERROR.is_in(line) || HARMLESS.is_in(line) {
            continue;
        }
        if GIVING_UP.is_in(line) {
            return None;
        }
        if PLAINLY_OTHER.is_in(line) {
            return Some(line.to_owned());
        }
        if EXIT_REPORT.is_in(line) {
            continue;
        }
        let may_follow_from_quota =
            ABOUT_THE_ANSWER.is_in(line) || NAME.is_match(line) || MARK.is_match(line);
        if may_follow_from_quota || !OWN.any.is_in(line) {
            return None;
        }
        return Some(line.to_owned());
    }
    None
}
