//! Printed source code, which is full of errors that have not happened.

use guard_base::pattern::Pattern;

use super::alternatives::{Alternatives, alternatives};

/// A keyword alone is not enough, as a wrapped message may go on with "for more details" or "if it persists".
pub static STATEMENT: Alternatives = alternatives! {
    start: r"(?-i)^",
    definition: r"(?:(?:pub(?:\(\w+\))?|export|default|async) )*(?:def|fn|func|function|class|impl|struct|enum
        |const|let|var|static) [\w(<{\[]\w*(?:[(<:.]|.*[={])",
    block: r"(?:if|elif|for|while|with|except|case) .*(?::|\{|; (?:then|do))$|(?:try|else|except|finally):$
        |(?:\} )?catch ?\(|if \(",
    keyword: r#"(?:raise|throw|return|assert|await|yield) [\w. ]*[(\["'`=]"#,
    import_or_shell: r#"import [\w{*]|from [\w.]+ import |(?:\+ )?(?:echo|printf|grep) ["'-]"#,
    decorator_or_comment: r#"@[a-z][\w.]*(?:\(|$)|//|/\*|[rf]?""""#,
    call_or_field: r#"[a-z_][\w.:]*!?\((?:[rf]?["'`]|[\w.]+[(,]|$)|\w+! ?\{|\w+: (?:Optional|str|int)\b"#,
};
/// An error's own fields look the same, so this counts only outside a message.
static ASSIGNMENT: Pattern = Pattern::new(r"^[a-z_][\w.]*(?:: [^=]{1,60})? :?= \S");

/// Follows a statement, and the lines nested under it.
#[derive(Default)]
pub struct SourceCode {
    indent: Option<usize>,
}

impl SourceCode {
    pub fn includes(&mut self, line: &str, indent: usize, in_message: bool) -> bool {
        let closes = line.starts_with([')', ']', '}']);
        if self
            .indent
            .is_some_and(|outer| indent > outer || (indent == outer && closes))
        {
            return true;
        }
        // A diff marks each line.
        let line = line.strip_prefix(['+', '-']).map_or(line, str::trim_start);
        let opens = STATEMENT.any.is_in(line) || (!in_message && ASSIGNMENT.is_in(line));
        self.indent = opens.then_some(indent);
        opens
    }
}
