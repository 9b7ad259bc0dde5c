//! Runs generated jobs alone and under each action's default settings, through the same faults of their providers.
//!
//! A job has a script and a later step that publishes. It runs a few times in one day, so that what the guard
//! remembers comes into play. Each of its two providers has a key of its own.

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
use crate::support::server::{Reply, Request, Server};
use crate::support::tls::Identity;

const RUNS: usize = 3;
const OTHER_KEY: &str = "key-of-the-other-provider-9876";
/// `gemini N` and `openai N` leave the status in `$status`, and write down the work `N` if it was answered.
const CLIENT: &str = r#"
send() { status=$(curl -s -o /dev/null -w '%{http_code}' $TIMEOUT "${@:2}") || echo "$RUN $1" >> broken.log
  [ "$status" = 200 ] && echo "$RUN $1" >> work.log; }
gemini() { send $1 -H "x-goog-api-key: $GEMINI_API_KEY" -d "{\"contents\":[{\"parts\":[{\"text\":\"$RUN $1\"}]}]}" \
  "${GOOGLE_GEMINI_BASE_URL:-https://generativelanguage.googleapis.com}/v1beta/models/first:generateContent"; }
openai() { send $1 -H "authorization: Bearer $OPENAI_API_KEY" \
  -d "{\"model\":\"own\",\"messages\":[{\"role\":\"user\",\"content\":\"$RUN $1\"}]}" "${OPENAI_BASE_URL:-https://api.openai.com/v1}/chat/completions"; }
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
    chain: &'static str,
    /// It calls the providers' own hosts, and not addresses from its variables.
    names_hosts: bool,
    has_timeout: bool,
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
    /// The requests that timed out or lost their connection.
    broken: String,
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
    ModelDay {
        quota,
        spent_status,
        faults: std::array::from_fn(&mut fault),
    }
}

fn case(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let lines = (0..rng.usize(2..5))
        .map(|number| line(number, &mut rng))
        .join("\n");
    Case {
        script: format!("{lines}\ntouch ended"),
        chain: rng
            .choice(["none", "none", "second", "openai:own"])
            .unwrap(),
        names_hosts: rng.bool(),
        has_timeout: rng.usize(..4) == 0,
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
            return Some(Reply {
                status: self.spent_status,
                ..daily()
            });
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
        let shared_day = day.clone();
        let reply = move |request: &Request| {
            let (run, days) = &mut *shared_day.lock().unwrap();
            let index = match (provider_of(request), model(request).as_str()) {
                ("gemini", "first") => 0,
                ("gemini", "second") => 1,
                ("openai", "own") => 2,
                _ => return error(404, "The model was not found."),
            };
            days[index].reply(*run).unwrap_or_else(|| answer(request))
        };
        let identity = Identity::new();
        let providers = if self.names_hosts {
            Server::secure(&identity, reply).await
        } else {
            Server::start(reply).await
        };
        let github = job::github(json!([])).await;
        let machine = self.machine(&github, &providers, &identity);
        let mut seen = Seen::default();
        for run in 0..RUNS {
            day.lock().unwrap().0 = run;
            let machine = machine
                .clone()
                .env("RUN", run)
                .now(format!("2026-07-14T{}:00:00Z", 17 + run));
            let has_published = self.is_green(form, &machine).await;
            seen.endings.push((
                has_published,
                std::fs::remove_file(machine.path("ended")).is_ok(),
            ));
        }
        seen.work = machine
            .read("work.log")
            .lines()
            .map(str::to_owned)
            .collect();
        seen.broken = machine.read("broken.log");
        for request in [providers.requests(), providers.list_requests()].concat() {
            seen.keys.insert((
                provider_of(&request),
                credential(&request.headers, &request.query),
            ));
        }
        seen
    }

    async fn is_green(&self, form: Form, machine: &Guard) -> bool {
        let script = format!("{CLIENT}\n{}", self.script);
        let chain = self.chain;
        let ran = match form {
            Form::Alone => run_step(machine, "bash -e {0}", &script).await,
            Form::StepAction => {
                machine
                    .clone()
                    .input("command", script)
                    .input("fallback_models", chain)
                    .call(&["run"])
                    .await
            }
            Form::JobAction => {
                let runner = Runner::start(machine, &[("fallback_models", chain)]).await;
                assert!(runner.proceeds(), "{self:#?}");
                let ran = run_step(&runner.later(), "bash -e {0}", &script).await;
                runner
                    .end(if ran.code == Some(0) {
                        "success"
                    } else {
                        "failure"
                    })
                    .await;
                ran
            }
        };
        ran.code == Some(0)
    }

    fn machine(&self, github: &GitHub, providers: &Server, identity: &Identity) -> Guard {
        let mut machine = job::job(github, "")
            .env("GEMINI_API_KEY", KEY)
            .env("OPENAI_API_KEY", OTHER_KEY);
        machine.write("work.log", "");
        machine.write("broken.log", "");
        machine.write("authority.pem", &identity.authority);
        machine = if self.names_hosts {
            let authority = machine.path("authority.pem");
            machine
                .env("HTTPS_PROXY", &providers.url)
                .env("NO_PROXY", "127.0.0.1")
                .env("SSL_CERT_FILE", authority.display())
        } else {
            (machine.env(
                "GOOGLE_GEMINI_BASE_URL",
                format!("{}/gemini", providers.url),
            ))
            .env("OPENAI_BASE_URL", format!("{}/openai/v1", providers.url))
        };
        if self.has_timeout {
            // At this speed curl's 10 s are 200 s to the guard, which is less than the waits for an outage add up to.
            machine
                .env("TIMEOUT", "-m 10 -H x-stainless-timeout:30")
                .env("QUOTA_GUARD_SPEED", 20)
        } else {
            machine.env("QUOTA_GUARD_SPEED", 5000)
        }
    }
}

fn provider_of(request: &Request) -> &'static str {
    let is_openai =
        request.header("host") == Some("api.openai.com") || request.path.starts_with("/openai/");
    if is_openai { "openai" } else { "gemini" }
}

async fn check(seeds: std::ops::Range<u64>) {
    let own_keys = BTreeSet::from([
        ("gemini", Some(KEY.to_owned())),
        ("openai", Some(OTHER_KEY.to_owned())),
    ]);
    for seed in seeds {
        let case = case(seed);
        let alone = case.observe(Form::Alone).await;
        let form = if seed % 2 == 0 {
            Form::StepAction
        } else {
            Form::JobAction
        };
        let guarded = case.observe(form).await;
        let story =
            format!("seed {seed}, {form:?}: {case:?}\nalone: {alone:?}\nguarded: {guarded:?}");
        // A guard that gets an answer sooner spends the day's quota sooner, so the pieces need not be the same ones.
        assert!(
            guarded.work.len() >= alone.work.len(),
            "less work was done with {story}"
        );
        assert!(
            alone.broken.is_empty() && guarded.broken.is_empty(),
            "a request broke with {story}"
        );
        assert!(
            guarded.keys.is_subset(&own_keys),
            "a key went astray with {story}"
        );
        for (has_published, has_ended) in guarded.endings {
            assert_eq!(
                has_published, has_ended,
                "the later step did not follow the script with {story}"
            );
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
