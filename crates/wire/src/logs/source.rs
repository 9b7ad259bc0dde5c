//! Recognises source code that a command printed, so that the log scanner can drop it. Code that handles errors is
//! full of errors that have not happened.

use guard_base::pattern::Pattern;

use super::alternatives::{Alternatives, alternatives};

/// The start of a statement. A keyword alone is not enough, as a wrapped message may go on with "for more details" or
/// "if it persists".
///
/// `start` comes before each of the other pieces, and makes them heed letter case. Line breaks inside a piece are
/// dropped.
pub static STATEMENT: Alternatives = alternatives! {
    start: r"(?-i)^",
    definition: r"(?:(?:pub(?:\(\w+\))?|export|default|async) )*(?:def|fn|func|function|class|impl|struct|enum
        |const|let|var|static) [\w(<{\[]\w*(?:[(<:.]|.*[={])",
    block: r"(?:if|elif|for|while|with|except|case) .*(?::|\{|; (?:then|do))$|(?:try|else|except|finally):$
        |(?:\} )?catch ?\(|if \(",
    keyword: r#"(?:raise|throw|return|assert|await|yield) [\w. ]*[(\["'`=]"#,
    import_or_shell: r#"import [\w{*]|from [\w.]+ import |(?:\+ )?(?:echo|printf|grep) ["'-]"#,
    decorator_or_comment: r#"@[a-z][\w.]*(?:\(|$)|//|/\*|[rf]?""""#,
    // As in `print("…")`, `json! {` and `retries: int`.
    call_or_field: r#"[a-z_][\w.:]*!?\((?:[rf]?["'`]|[\w.]+[(,]|$)|\w+! ?\{|\w+: (?:Optional|str|int)\b"#,
};
/// An assignment. An error's own fields look the same, so this counts only outside a message.
static ASSIGNMENT: Pattern = Pattern::new(r"^[a-z_][\w.]*(?:: [^=]{1,60})? :?= \S");

/// Follows a statement, and the lines nested under it.
#[derive(Default)]
pub struct SourceCode {
    /// The indentation of the statement that is being followed.
    indent: Option<usize>,
}

impl SourceCode {
    /// Takes the log's next line, without its indentation, and returns whether it is source code. `in_message` says
    /// whether the line would otherwise continue an error message of several lines.
    pub fn read_line(&mut self, line: &str, indent: usize, in_message: bool) -> bool {
        let closes = line.starts_with([')', ']', '}']);
        let is_nested = self
            .indent
            .is_some_and(|outer| indent > outer || (indent == outer && closes));
        if is_nested {
            return true;
        }
        // A diff puts a plus or a minus before each line.
        let line = line.strip_prefix(['+', '-']).map_or(line, str::trim_start);
        let opens = STATEMENT.any.is_in(line) || (!in_message && ASSIGNMENT.is_in(line));
        self.indent = if opens { Some(indent) } else { None };
        opens
    }
}
