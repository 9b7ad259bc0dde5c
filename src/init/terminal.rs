//! How the `init` command talks to a person: its notes and questions go to standard error, and answers come from
//! standard input. Standard output is left for the diff.

use std::io::{BufRead, IsTerminal, Write};

use guard_base::text::{inert, one_line};
use guard_workflow::init::question;
use guard_workflow::init::question::TypedAnswer;
use guard_workflow::init::scopes::Grants;

/// Prints the text as one line.
pub fn tell(text: &str) {
    show_line(&one_line(text));
}

/// Prints a line with its indentation kept, and with control codes and workflow commands made harmless.
pub fn show_line(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", inert(line));
}

/// Asks which permissions the job's GitHub token needs. `None` if there is no terminal, or no answer.
pub fn ask_what_job_needs(file: &str, job_id: &str) -> Option<Grants> {
    // Standard output may be a pipe all the same, as in `quota-guard init | git apply`.
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return None;
    }
    tell(&format!("{file}:"));
    for line in question::wording(&one_line(job_id)) {
        show_line(&line);
    }
    loop {
        match question::read_answer(&read_line()?) {
            TypedAnswer::Needs(needs) => return Some(needs),
            TypedAnswer::Declined => return None,
            TypedAnswer::Unclear => tell(question::ASKING_AGAIN),
        }
    }
}

/// Prompts for a line. `None` at the end of input, even after some letters, since that answer was not finished.
fn read_line() -> Option<String> {
    write!(std::io::stderr(), "> ").ok()?;
    let mut line = Vec::new();
    std::io::stdin().lock().read_until(b'\n', &mut line).ok()?;
    if !line.ends_with(b"\n") {
        show_line("");
        return None;
    }
    Some(String::from_utf8_lossy(&line).into_owned())
}
