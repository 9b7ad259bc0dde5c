//! Runs generated jobs alone and under each action's default settings, through the same faults of their providers.
//!
//! A job has a script and a later step that publishes. It runs a few times in one day, so that what the guard
//! remembers comes into play. Each provider is a server of its own, with a key of its own.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use guard_wire::request::credential;
use itertools::Itertools;
use serde_json::json;

use crate::job::{self, Runner, run_step};
use crate::support::github::GitHub;
use crate::support::guard::Guard;
use crate::support::provider::{KEY, answer, daily, error, model, overloaded};
use crate::support::server::{Reply, Server};

const RUNS: usize = 3;
const OTHER_KEY: &str = "key-of-the-other-provider-9876";
/// `gemini N` and `openai N` leave the status in `$status`, and write down the work `N` if it was answered.
const CLIENT: &str = r#"
send() { status=$(curl -s -o /dev/null -w '%{http_code}' "${@:2}") || true; [ "$status" = 200 ] && echo "$RUN $1" >> work.log; }
gemini() { send $1 -H "x-goog-api-key: $GEMINI_API_KEY" -d "{\"contents\":[{\"parts\":[{\"text\":\"$RUN $1\"}]}]}" \
  "$GOOGLE_GEMINI_BASE_URL/v1beta/models/first:generateContent"; }
openai() { send $1 -H "authorization: Bearer $OPENAI_API_KEY" \
  -d "{\"model\":\"own\",\"messages\":[{\"role\":\"user\",\"content\":\"$RUN $1\"}]}" "$OPENAI_BASE_URL/chat/completions"; }
"#;

/// How one model behaves in one run.
#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    /// For its first requests.
    Overloaded(u32),
    RateLimited(u32),
    BadRequest,
    Retired,
}

/// One model's day.
#[derive(Clone, Debug)]
struct ModelDay {
    /// The answers that it gives before its daily quota is spent.
    quota: u32,
    /// The status with which it then refuses.
    spent_status: u16,
    faults: [Fault; RUNS],
}

#[derive(Debug)]
struct Case {
    script: String,
    has_fallback: bool,
    /// For the models `first`, `second` and `own`.
    days: [ModelDay; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Alone,
    StepAction,
    JobAction,
}

#[derive(Debug, Default)]
struct Seen {
    /// Each piece of work that was done, as `RUN NUMBER`.
    work: BTreeSet<String>,
    /// For each run, whether the later step ran, and whether the script had come to its end.
    endings: Vec<(bool, bool)>,
    /// Each provider with each key that it was sent.
    keys: BTreeSet<(&'static str, Option<String>)>,
}

fn line(number: usize, rng: &mut Rng) -> String {
    let status = rng.choice([403, 429, 503]).unwrap();
    match rng.usize(..7) {
        0 => format!("echo \"$RUN {number}\" >> work.log"),
        1 => format!("gemini {number}"),
        2 => format!("gemini {number} || true"),
        3 => format!("gemini {number} || openai {number}"),
        4 => format!("gemini {number} || {{ [ $status = {status} ] && openai {number}; }}"),
        5 => format!("gemini {number} || gemini {number} || true"),
        _ => format!("openai {number} || true"),
    }
}

fn model_day(rng: &mut Rng) -> ModelDay {
    let quota = rng.choice([0, 1, 3, 100]).unwrap();
    let spent_status = rng.choice([403, 429]).unwrap();
    let mut fault = |_| match rng.usize(..12) {
        0 => Fault::Overloaded(rng.u32(1..4)),
        1 => Fault::Overloaded(u32::MAX),
        2 => Fault::RateLimited(rng.u32(1..3)),
        3 => Fault::BadRequest,
        4 => Fault::Retired,
        _ => Fault::None,
    };
    ModelDay { quota, spent_status, faults: std::array::from_fn(&mut fault) }
}

fn case(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let lines = (0..rng.usize(2..5)).map(|number| line(number, &mut rng)).join("\n");
    Case {
        script: format!("{lines}\ntouch ended"),
        has_fallback: rng.bool(),
        days: std::array::from_fn(|_| model_day(&mut rng)),
    }
}

impl ModelDay {
    fn refusal(&mut self, run: usize) -> Option<Reply> {
        match &mut self.faults[run] {
            Fault::Overloaded(left @ 1..) => {
                *left -= 1;
                Some(overloaded())
            }
            Fault::RateLimited(left @ 1..) => {
                *left -= 1;
                Some(error(429, "Too many requests per minute.").header("retry-after", 2))
            }
            Fault::BadRequest => Some(error(400, "The conversation is malformed.")),
            Fault::Retired => Some(error(404, "The model was not found.")),
            _ => None,
        }
    }

    fn reply(&mut self, run: usize) -> Option<Reply> {
        if self.quota == 0 {
            return Some(Reply { status: self.spent_status, ..daily() });
        }
        let refusal = self.refusal(run);
        if refusal.is_none() {
            self.quota -= 1;
        }
        refusal
    }
}

impl Case {
    async fn observe(&self, form: Form) -> Seen {
        let day = Arc::new(Mutex::new((0, self.days.clone())));
        let provider = async |names: &'static [&'static str]| {
            let day = day.clone();
            Server::start(move |request| {
                let (run, days) = &mut *day.lock().unwrap();
                let asked = model(request);
                match ["first", "second", "own"].iter().position(|name| *name == asked && names.contains(name)) {
                    Some(index) => days[index].reply(*run).unwrap_or_else(|| answer(request)),
                    None => error(404, "The model was not found."),
                }
            })
            .await
        };
        let gemini = provider(&["first", "second"]).await;
        let openai = provider(&["own"]).await;
        let github = job::github(json!([])).await;
        let machine = machine(&github, &gemini, &openai);
        let mut seen = Seen::default();
        for run in 0..RUNS {
            day.lock().unwrap().0 = run;
            let machine = machine.clone().env("RUN", run).now(format!("2026-07-14T{}:00:00Z", 17 + run));
            let has_published = self.is_green(form, &machine).await;
            seen.endings.push((has_published, std::fs::remove_file(machine.path("ended")).is_ok()));
        }
        seen.work = machine.read("work.log").lines().map(str::to_owned).collect();
        for (name, server) in [("gemini", &gemini), ("openai", &openai)] {
            let requests = [server.requests(), server.list_requests()].concat();
            seen.keys.extend(requests.iter().map(|request| (name, credential(&request.headers, &request.query))));
        }
        seen
    }

    async fn is_green(&self, form: Form, machine: &Guard) -> bool {
        let script = format!("{CLIENT}\n{}", self.script);
        let chain = if self.has_fallback { "second" } else { "none" };
        let ran = match form {
            Form::Alone => run_step(machine, "bash -e {0}", &script).await,
            Form::StepAction => {
                machine.clone().input("command", script).input("fallback_models", chain).call(&["run"]).await
            }
            Form::JobAction => {
                let runner = Runner::start(machine, &[("fallback_models", chain)]).await;
                assert!(runner.proceeds(), "{self:#?}");
                let ran = run_step(&runner.later(), "bash -e {0}", &script).await;
                runner.end(if ran.code == Some(0) { "success" } else { "failure" }).await;
                ran
            }
        };
        ran.code == Some(0)
    }
}

fn machine(github: &GitHub, gemini: &Server, openai: &Server) -> Guard {
    let machine = job::job(github, &gemini.url).env("QUOTA_GUARD_SPEED", 5000);
    machine.write("work.log", "");
    (machine.env("GEMINI_API_KEY", KEY).env("OPENAI_API_KEY", OTHER_KEY))
        .env("OPENAI_BASE_URL", format!("{}/v1", openai.url))
}

async fn check(seeds: std::ops::Range<u64>) {
    let own_keys = BTreeSet::from([("gemini", Some(KEY.to_owned())), ("openai", Some(OTHER_KEY.to_owned()))]);
    for seed in seeds {
        let case = case(seed);
        let alone = case.observe(Form::Alone).await;
        let form = if seed % 2 == 0 { Form::StepAction } else { Form::JobAction };
        let guarded = case.observe(form).await;
        let story = format!("seed {seed}, {form:?}: {case:?}\nalone: {alone:?}\nguarded: {guarded:?}");
        // A guard that gets an answer sooner spends the day's quota sooner, so the pieces need not be the same ones.
        assert!(guarded.work.len() >= alone.work.len(), "less work was done with {story}");
        assert!(guarded.keys.is_subset(&own_keys), "a key went astray with {story}");
        for (has_published, has_ended) in guarded.endings {
            assert_eq!(has_published, has_ended, "the later step did not follow the script with {story}");
        }
    }
}

#[tokio::test]
async fn a_guarded_job_is_never_worse_off_than_alone() {
    check(0..24).await;
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn full_a_guarded_job_is_never_worse_off_than_alone() {
    check(24..400).await;
}
