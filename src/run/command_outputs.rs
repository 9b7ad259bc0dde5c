//! What the command writes to `GITHUB_OUTPUT`. A composite action would lose it, so it is handed back as JSON.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::Value;

use guard_base::env::Env;
use guard_base::secrets::Secrets;
use guard_base::text::cut;

pub const NAME: &str = "command_outputs";
const FILE_LIMIT: u64 = 16 << 20;
/// The runner fails a step whose expressions grow too large, and a job may pass on no more than this.
const JSON_LIMIT: usize = 1 << 20;

/// The command keeps the runner's own file, so that its outputs still work in a `run:` step.
pub struct StepOutputFile {
    path: Option<PathBuf>,
    /// What the step wrote before the guard started.
    before: Vec<u8>,
}

#[derive(Default)]
pub struct CommandOutputs {
    values: IndexMap<String, String>,
    left_out: Vec<String>,
}

impl StepOutputFile {
    pub fn note(env: &Env) -> Self {
        let file = Self {
            path: env.get("GITHUB_OUTPUT").map(PathBuf::from),
            before: Vec::new(),
        };
        Self {
            before: file.bytes(),
            ..file
        }
    }

    pub fn read(&self) -> CommandOutputs {
        let bytes = self.bytes();
        let text =
            String::from_utf8_lossy(bytes.strip_prefix(self.before.as_slice()).unwrap_or(&bytes));
        let (mut outputs, mut room) = (CommandOutputs::default(), JSON_LIMIT);
        for (name, value) in parse(text.trim_start_matches('\u{feff}')) {
            match room.checked_sub(serde_json::json!({ name: value }).to_string().len()) {
                Some(left) => {
                    room = left;
                    outputs.values.insert(name.to_owned(), value.to_owned());
                }
                None => outputs.left_out.push(name.to_owned()),
            }
        }
        outputs
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        // Opening a pipe would wait for ever.
        let path = self.path.as_ref().filter(|path| path.is_file());
        let _ = path.map(|path| File::open(path)?.take(FILE_LIMIT).read_to_end(&mut bytes));
        bytes
    }
}

impl CommandOutputs {
    /// Unchanged, as a `run:` step's would be: later steps need the values, and the runner masks its own log.
    pub fn for_steps(&self) -> (&'static str, String) {
        (NAME, Value::from_iter(self.values.clone()).to_string())
    }

    /// An output named like a secret is taken for one, as a variable would be.
    pub fn for_report(&self, secrets: &Secrets) -> Value {
        secrets.redactor().add_variables(
            self.values
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str())),
        );
        self.values
            .iter()
            .map(|(name, value)| (secrets.clean(name), secrets.clean(value)))
            .collect()
    }

    pub fn warning(&self, secrets: &Secrets) -> Option<String> {
        let names = cut(&secrets.clean(&self.left_out.join(", ")), 200);
        (!names.is_empty())
            .then(|| format!("{NAME} holds 1 MiB and lacks {names}; pass large values in a file"))
    }
}

/// `NAME=VALUE`, or `NAME<<END` and the lines up to `END`. The last value of a name counts.
fn parse(text: &str) -> IndexMap<&str, &str> {
    let mut outputs = IndexMap::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let line = without_line_end(line);
        rest = after;
        if let Some((name, end)) = line
            .split_once("<<")
            .filter(|(name, _)| !name.contains('='))
        {
            let lines = || after.split_inclusive('\n');
            let length: usize = lines()
                .take_while(|line| without_line_end(line) != end)
                .map(str::len)
                .sum();
            let Some(last) = after[length..].split_inclusive('\n').next() else {
                break;
            };
            outputs.insert(name, without_line_end(&after[..length]));
            rest = &after[length + last.len()..];
        } else {
            outputs.extend(line.split_once('='));
        }
    }
    outputs
}

fn without_line_end(text: &str) -> &str {
    let text = text.strip_suffix('\n').unwrap_or(text);
    text.strip_suffix('\r').unwrap_or(text)
}
