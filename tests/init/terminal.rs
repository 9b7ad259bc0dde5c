//! A person who runs `init` at a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Child;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{FILE, MODEL, SCHEDULE, checkout, parsed, with_steps};
use crate::support::guard::{Guard, Ran, binary, finish};
use crate::support::parser;
use crate::support::snapshot::Snapshot;

const PROMPT: &str = "\n> ";
const END_OF_INPUT: &str = "\u{4}";

struct Terminal {
    child: Child,
    keyboard: File,
    output: UnboundedReceiver<Vec<u8>>,
    screen: Vec<u8>,
    answered: usize,
}

/// Which of the program's streams are the terminal. Standard output is always a pipe.
#[derive(Clone, Copy, PartialEq)]
enum Attached {
    Both,
    OnlyStdin,
    OnlyStderr,
}

impl Terminal {
    fn start(guard: &Guard, args: &[&str], attached: Attached) -> Self {
        let pty = nix::pty::openpty(None, None).unwrap();
        // Unlike the originals, these copies are not inherited by the programs that other tests start.
        let [keyboard, device] =
            [pty.master, pty.slave].map(|end| File::from(end.try_clone().unwrap()));
        let mut command = guard.command(binary());
        if attached != Attached::OnlyStderr {
            command.stdin(device.try_clone().unwrap());
        }
        if attached != Attached::OnlyStdin {
            command.stderr(device);
        }
        let child = command.args(args).spawn().unwrap();
        let (sender, output) = unbounded_channel();
        let mut display = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 1024];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self {
            child,
            keyboard,
            output,
            screen: Vec::new(),
            answered: 0,
        }
    }

    /// False once the program has closed the terminal.
    async fn show_more(&mut self) -> bool {
        let waiting = tokio::time::timeout(Duration::from_secs(60), self.output.recv()).await;
        let Some(bytes) =
            waiting.unwrap_or_else(|_| panic!("it waits for input:\n{}", self.shown()))
        else {
            return false;
        };
        self.screen.extend(bytes);
        true
    }

    fn shown(&self) -> String {
        String::from_utf8_lossy(&self.screen).replace("\r\n", "\n")
    }

    async fn wait_for_question(&mut self) {
        while self.shown().matches(PROMPT).count() == self.answered {
            assert!(self.show_more().await, "it did not ask:\n{}", self.shown());
        }
    }

    async fn answer(&mut self, keys: &str) {
        self.wait_for_question().await;
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.answered += 1;
    }

    /// What the screen showed is added to `stderr`.
    async fn end(mut self) -> Ran {
        while self.show_more().await {}
        let shown = self.shown();
        let mut ran = finish(self.child).await;
        ran.stderr += &shown;
        ran
    }
}

fn pushing_unseen() -> String {
    with_steps("", &format!("{MODEL}, run: python -m bot"))
}

/// The job's permissions once `init --write` has had each of `answers`.
async fn permissions_after(answers: &[&str]) -> (Value, Ran) {
    let guard = checkout(&pushing_unseen());
    let mut terminal = Terminal::start(&guard, &["init", "--write"], Attached::Both);
    for keys in answers {
        terminal.answer(keys).await;
    }
    let ran = terminal.end().await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let text = guard.read(FILE);
    assert!(text.contains("quota-guard/job"), "{text}");
    parser::check_what_init_wrote(&text).await;
    (parsed(&text)["jobs"]["news"]["permissions"].take(), ran)
}

#[tokio::test]
async fn the_block_holds_what_the_person_says_in_any_usual_way() {
    let push = json!({"contents": "write"});
    let pull_requests = json!({"contents": "write", "pull-requests": "write"});
    for (typed, gained) in [
        ("1", &push),
        ("  Commits. ", &push),
        ("git push", &push),
        ("contents:write", &push),
        ("1,3", &pull_requests),
        ("１、３", &pull_requests),
        ("it pushes commits and opens a Pull Request", &pull_requests),
        ("PRs", &pull_requests),
        ("gh-pages", &json!({"contents": "write", "pages": "write"})),
        (
            "5 6 7",
            &json!({"discussions": "write", "packages": "write", "checks": "write", "statuses": "write"}),
        ),
        ("8 and `issues: read`", &json!({"actions": "write"})),
        ("nothing, models: read", &json!({"models": "read"})),
        ("0", &json!({})),
        ("None", &json!({})),
    ] {
        let mut wanted =
            json!({"actions": "read", "contents": "read", "issues": "write", "packages": "read"});
        wanted
            .as_object_mut()
            .unwrap()
            .extend(gained.as_object().unwrap().clone());
        assert_eq!(
            permissions_after(&[&format!("{typed}\n")]).await.0,
            wanted,
            "{typed}"
        );
    }
}

#[tokio::test]
async fn an_unclear_answer_is_asked_for_again() {
    let unclear = [
        "yes",
        "?",
        "9",
        "1-3",
        "no commits",
        "it doesn't push",
        "1 and wikis",
        "content: write",
        "id-token: read",
    ];
    let answers: Vec<String> = unclear
        .iter()
        .chain(&["releases"])
        .map(|typed| format!("{typed}\n"))
        .collect();
    let (permissions, ran) =
        permissions_after(&Vec::from_iter(answers.iter().map(String::as_str))).await;
    assert_eq!(permissions["contents"], "write");
    Snapshot::default().ran(&ran).check("init_question");
}

#[tokio::test]
async fn with_no_answer_the_permissions_are_left_alone() {
    let unfinished = format!("1{END_OF_INPUT}{END_OF_INPUT}");
    for answers in [
        &["\n"][..],
        &[" \n"],
        &["skip\n"],
        &[END_OF_INPUT],
        &["what?\n", END_OF_INPUT],
        &[&unfinished],
    ] {
        let (permissions, ran) = permissions_after(answers).await;
        assert_eq!(permissions, Value::Null, "{answers:?}");
        assert!(ran.stderr.contains("\n    permissions:\n"), "{ran:?}");
    }
}

#[tokio::test]
async fn nobody_is_asked_who_could_not_both_see_and_answer() {
    for attached in [Attached::OnlyStdin, Attached::OnlyStderr] {
        let guard = checkout(&pushing_unseen());
        let ran = Terminal::start(&guard, &["init", "--write"], attached)
            .end()
            .await;
        assert!(
            ran.stderr.contains("keeps the repository's default") && !ran.stderr.contains(PROMPT),
            "{ran:?}"
        );
        assert!(!guard.read(FILE).contains("permissions"));
    }
}

#[tokio::test]
async fn each_job_without_a_block_is_asked_about_and_only_the_diff_is_on_standard_output() {
    let job = |id: &str, more: &str| {
        format!("  {id}:\n    runs-on: ubuntu-latest\n{more}    steps: [{MODEL}]\n")
    };
    let text = format!(
        "{SCHEDULE}jobs:\n{}{}{}",
        job("a", ""),
        job("b", "    permissions: {}\n"),
        job("c", "")
    );
    let guard = checkout(&text);
    let mut terminal = Terminal::start(&guard, &["init"], Attached::Both);
    terminal.answer("0\n").await;
    terminal.answer("1\n").await;
    let ran = terminal.end().await;
    assert_eq!(guard.read(FILE), text);
    let patched = diffy::apply(&text, &diffy::Patch::from_str(&ran.stdout).unwrap()).unwrap();
    let jobs = parsed(&patched)["jobs"].take();
    assert_eq!(
        ["a", "b", "c"].map(|id| jobs[id]["permissions"]["contents"].clone()),
        ["read", "read", "write"]
    );
    parser::check_what_init_wrote(&patched).await;
}

#[tokio::test]
async fn an_edit_made_while_the_question_waits_is_kept() {
    let guard = checkout(&pushing_unseen());
    let mut terminal = Terminal::start(&guard, &["init", "--write"], Attached::Both);
    terminal.wait_for_question().await;
    let edited = format!("# It pushes.\n{}", pushing_unseen());
    guard.write(FILE, &edited);
    terminal.answer("1\n").await;
    let ran = terminal.end().await;
    assert_eq!((ran.code, guard.read(FILE)), (Some(1), edited));
    assert!(ran.stderr.contains("edited in the meantime"), "{ran:?}");
}
