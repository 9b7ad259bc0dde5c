//! Cuts a log into entries for the log scanner to judge. An entry is one message, with its wrapped lines rejoined, and
//! without colours or timestamps. Stack frames are kept apart as its context, and printed source code is dropped.

use guard_base::pattern::Pattern;

use super::source::SourceCode;

/// An entry that is longer than this takes no more lines.
const ENTRY_BYTES: usize = 12 * 1024;
const CONTEXT_BYTES: usize = 2048;

/// A terminal's escape sequences, including those whose escape character was printed as `^[` or `␛`.
static COLOUR: Pattern =
    Pattern::new(r"(?:\x1b|\^\[|␛)\[[0-9;?]*[a-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)");
/// What the runner, `gh run view --log` and `docker compose` put before every line.
static MARGIN: Pattern = Pattern::new(
    r"(?m)^(?:[^\t\n]*\t[^\t\n]*\t)?(?:\xEF\xBB\xBF)?(?:\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7,9}Z ?|[\w.-]+[-_]\d+ +\| )",
);
/// A line of a stack trace, from Python or JavaScript.
static FRAME: Pattern = Pattern::new(
    r#"^(?:File "|at (?:async |new )?[^ ]+(?: \[as \w+\])? \(.*\)$|at (?:async )?[^ ]+:\d+|[\^~]+$|Traceback \()"#,
);
/// The start of a line that always begins a new message: a time, a level or the name of an exception.
static OPENING: Pattern = Pattern::new(
    r"^(?:\[?\d{4}[-/]\d\d[-/]\d\d|\[?\d\d:\d\d:\d\d|\[?(?-i:INFO|WARN|WARNING|ERROR|DEBUG|CRITICAL)\b|\[(?:info|warn|warning|error|debug)\]
    |##\[|::|[\w.]*(?-i:Error|Exception): |⎿|✕|✖|❌|⚠|✅)",
);
/// The start of a line that carries on the message before it.
static CONTINUATION: Pattern = Pattern::new(
    r#"^(?:[{}\]<"']|\[[{"]|\[$|\* Quota|Please |Body:|Response(?: body)?:|Details:|Message:|Status:|ErrorCode:|Headers:|Limit \d|Visit |Access resets|For more
    |violations|links|retry_delay|, )"#,
);

#[derive(Default)]
pub struct LogEntry {
    pub text: String,
    /// The stack frames that came with it.
    pub context: String,
}

pub fn without_colour(log: &str) -> String {
    COLOUR.replace(log, "")
}

pub fn split(log: &str) -> Vec<LogEntry> {
    let log = MARGIN.replace(&without_colour(log), "");
    let mut splitter = Splitter::default();
    for line in log.split(['\n', '\r']) {
        if !line.is_empty() {
            splitter.add_line(line);
        }
    }
    splitter.close();
    splitter.entries
}

#[derive(Default)]
struct Splitter {
    entries: Vec<LogEntry>,
    /// The entry that lines are being added to.
    entry: LogEntry,
    /// The indentation of that entry's first line.
    indent: usize,
    /// How many braces that entry has opened and not closed.
    open_braces: usize,
    /// The last line was a Python frame, so its source code comes next.
    source_follows: bool,
    /// Recognises lines that are printed source code.
    source: SourceCode,
}

impl Splitter {
    fn add_line(&mut self, line: &str) {
        let is_box_drawing = |c: char| ('\u{2500}'..='\u{257f}').contains(&c) || c == '\u{feff}';
        let line = line.trim_end().trim_matches(is_box_drawing);
        let indent = line.len() - line.trim_start().len();
        let line = line.trim().trim_end_matches(" \\");
        let is_source = std::mem::take(&mut self.source_follows) && indent > 0;
        if FRAME.is_in(line) {
            // Python prints frames before its error, and JavaScript after.
            if !line.starts_with("at ") && !self.entry.text.is_empty() {
                self.close();
            }
            self.source_follows = line.starts_with("File ");
            return self.add_context(line);
        }
        if is_source || line.is_empty() {
            return;
        }
        let continues = !self.entry.text.is_empty() && self.continues(line, indent);
        let is_inside_object = continues && self.open_braces > 0;
        let is_code = !is_inside_object && self.source.read_line(line, indent, continues);
        if !self.entry.text.is_empty() && (is_code || !continues) {
            self.close();
        }
        if is_code {
            return;
        }
        if self.entry.text.is_empty() {
            self.indent = indent;
        } else {
            self.entry.text.push('\n');
        }
        self.entry.text.push_str(line);
        self.open_braces += line.matches('{').count();
        self.open_braces = self.open_braces.saturating_sub(line.matches('}').count());
    }

    /// Whether `line` belongs to the open entry.
    fn continues(&self, line: &str, indent: usize) -> bool {
        let text = &self.entry.text;
        if text.len() > ENTRY_BYTES || OPENING.is_in(line) {
            return false;
        }
        let is_next_object = text.ends_with('}') && self.open_braces == 0 && line.starts_with('{');
        if is_next_object {
            return false;
        }
        let unfinished = text.ends_with([':', ',', '-', '(']) || text.rfind('[') > text.rfind(']');
        let mid_sentence = text.ends_with(|c: char| c.is_alphanumeric() || c == ')')
            && line.starts_with(char::is_lowercase);
        // A line may have been wrapped just before a number, as in `Limit 6000` or `try again in 20s`.
        let before_amount = ["Limit", "Used", "Requested", " in"]
            .iter()
            .any(|word| text.ends_with(word));
        self.open_braces > 0
            || indent > self.indent
            || unfinished
            || mid_sentence
            || before_amount
            || CONTINUATION.is_in(line)
    }

    /// Adds a stack frame to the open entry, and keeps only the last `CONTEXT_BYTES` of its frames.
    fn add_context(&mut self, frame: &str) {
        let context = &mut self.entry.context;
        context.push_str(frame);
        context.push('\n');
        context.drain(..context.floor_char_boundary(context.len().saturating_sub(CONTEXT_BYTES)));
    }

    fn close(&mut self) {
        self.open_braces = 0;
        self.entries.push(std::mem::take(&mut self.entry));
    }
}
