//! Pins whole outputs in `tests/snapshots`. After a change that is meant, run the tests with `INSTA_UPDATE=always`.

use std::fmt::Display;

use super::github::Issue;
use super::guard::Ran;

/// What differs from one run, machine or build to the next.
const VARYING: [(&str, &str); 12] = [
    (r"127\.0\.0\.1:\d{4,5}", "127.0.0.1:[port]"),
    (r"(?:/[\w.-]+)*/\.tmp[[:alnum:]]{6}", "[tmp]"),
    (r"(T\d\d:\d\d):\d\d(?:\.\d+)?Z", "$1:[ss]Z"),
    (r"(quota-guard-notices-)[[:alnum:]]{6}", "$1[id]"),
    (r"src/[\w/]+\.rs:\d+(?::\d+)?", "[source]"),
    (r"(thread '[^']*') \(\d+\)", "$1"),
    (r#""(slack|webhook)-[0-9a-f]{6}""#, r#""$1-[id]""#),
    (
        r#""timestamp":"\d+","sign":"[^"]+""#,
        r#""timestamp":"[now]","sign":"[signature]""#,
    ),
    // What is left of a wait depends on how long the requests before it took.
    (
        r"(request waits|between probes:)(?:\s+\d+\s+(?:min|ms|s),?)+",
        "$1 [time]",
    ),
    (r"(failed checks in)(?: \d+ (?:h|min|s))+", "$1 [time]"),
    (r"os error \d+", "os error [n]"),
    (
        concat!(r"(quota-guard[ /]v?)", env!("CARGO_PKG_VERSION")),
        "$1[version]",
    ),
];

/// Related cases, which share one file.
#[derive(Default)]
pub struct Snapshot(String);

impl Snapshot {
    pub fn case(&mut self, title: impl Display) -> &mut Self {
        self.0 += &format!(
            "\n======== {}\n",
            title.to_string().replace('\n', r"\n").trim_end()
        );
        self
    }

    /// An empty text is left out.
    pub fn part(&mut self, name: &str, text: impl Display) -> &mut Self {
        let text = text.to_string();
        if !text.is_empty() {
            self.0 += &format!(
                "-------- {name}\n{}\n",
                text.strip_suffix('\n').unwrap_or(&text)
            );
        }
        self
    }

    pub fn ran(&mut self, ran: &Ran) -> &mut Self {
        self.0 += &format!("-------- exit {}\n", ran.code.unwrap());
        self.part("stdout", &ran.stdout).part("stderr", &ran.stderr)
    }

    pub fn issues(&mut self, issues: &[Issue]) -> &mut Self {
        for Issue {
            number,
            open,
            labels,
            assignees,
            title,
            body,
            comments,
            ..
        } in issues
        {
            let state = if *open { "open" } else { "closed" };
            self.part(
                &format!("issue {number}, {state}, {labels:?}, {assignees:?}"),
                format!("{title}\n\n{body}"),
            );
            self.each("comment", comments);
        }
        self
    }

    pub fn each(&mut self, name: &str, texts: &[String]) -> &mut Self {
        texts
            .iter()
            .fold(self, |snapshot, text| snapshot.part(name, text))
    }

    /// Masks what varies in these cases alone.
    pub fn mask(&mut self, pattern: &str, with: &str) -> &mut Self {
        self.0 = regex::Regex::new(pattern)
            .unwrap()
            .replace_all(&self.0, with)
            .into_owned();
        self
    }

    pub fn check(&self, name: &str) {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path("../snapshots");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_filters(VARYING.to_vec());
        settings.bind(|| insta::assert_snapshot!(name, self.0.trim_start()));
    }
}
