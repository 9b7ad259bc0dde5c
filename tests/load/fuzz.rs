//! Seeded damage to what the gateway, the settings and the state folder read. Nothing may panic or hang.

use std::sync::mpsc;

use fastrand::Rng;
use guard_base::env::Env;
use guard_base::github::Context;
use guard_base::lock::Lock;
use guard_base::secrets::Secrets;
use guard_base::values;
use guard_core::run::settings::{Settings, inputs};
use guard_gateway::answers::AnswerStore;
use guard_gateway::answers::file::AnswerFile;
use guard_gateway::answers::seal::{Answer, AnswerKey};
use guard_wire::catalog::Provider;
use guard_wire::chain::Chain;
use guard_wire::request::{Dialect, ModelRequest, credential};
use guard_wire::routes::{RequestKind, Routes};
use guard_wire::{limits, settings, tuning};
use http::{HeaderMap, HeaderName, HeaderValue};
use quota_guard::internals::run::state_folder::StateFolder;

use super::*;
use crate::support::at;

const SPLINTERS: &str = "{ } [ ] \" ' \\ : , / // = % %FF ? # @ - . 0 -1 1e999 NaN null 18446744073709551615 \
    9223372036854775807 999999999999y \\ud800 é İ 語 \u{feff} \0 \n \r \t {0} /models/ /v1";

/// Words, numbers and punctuation are replaced whole, so that much of the result is still well formed.
fn damage(random: &mut Rng, text: &str) -> String {
    let splinters: Vec<&str> = SPLINTERS.split(' ').chain([" ", ""]).collect();
    let parts = text.split_inclusive(|c: char| !c.is_alphanumeric());
    let split = parts
        .map(|part| part.split_at(part.trim_end_matches(|c: char| !c.is_alphanumeric()).len()));
    let mut parts: Vec<&str> = split.flat_map(<[&str; 2]>::from).collect();
    for _ in 0..random.usize(..4) {
        let at = random.usize(..parts.len());
        let other = parts[random.usize(..parts.len())];
        match random.u8(..8) {
            0 => parts.truncate(at + 1),
            1 => parts[at] = other,
            2 | 3 => parts.insert(at, random.choice(&splinters).unwrap()),
            _ => parts[at] = random.choice(&splinters).unwrap(),
        }
    }
    parts.concat()
}

fn any(random: &mut Rng, samples: &[&str]) -> String {
    let sample = random.choice(samples).unwrap();
    damage(random, sample)
}

/// `QUOTA_GUARD_FUZZ` multiplies the rounds. `case` says whether it got past parsing, which some must.
fn fuzz(rounds: u64, mut case: impl FnMut(&mut Rng) -> bool + Send + 'static) {
    let rounds =
        rounds * std::env::var("QUOTA_GUARD_FUZZ").map_or(1, |times| times.parse().unwrap());
    let (sender, results) = mpsc::channel();
    std::thread::spawn(move || {
        (0..rounds).try_for_each(|seed| sender.send(case(&mut Rng::with_seed(seed))))
    });
    let outcome = |seed: &u64| {
        results
            .recv_timeout(HANG)
            .unwrap_or_else(|_| panic!("seed {seed} panicked or hung"))
    };
    let parsed = (0..rounds).filter(outcome).count() as u64;
    assert!(
        (rounds / 50..rounds).contains(&parsed),
        "{parsed} of {rounds} cases were understood"
    );
}

const PATHS: &[&str] = &[
    "/v1beta/models/gemini-2.5-flash:generateContent",
    "/v1/projects/p/publishers/google/models/a%2Fb:streamGenerateContent",
    "/v1/chat/completions",
    "/v1/messages",
    "/responses",
];
const BODIES: &[&str] = &[
    r#"{"model": "a", "temperature": 0.2, "max_tokens": 9, "stream": true, "messages": [{"content": "é"}]}"#,
    r#"{"model":"models/a","generationConfig":{"thinkingConfig":{"thinkingBudget":0},"topK":3},"contents":[]}"#,
    r#" {"input": "x", "reasoning": {"effort": "low"}, "previous_response_id": null, "modalities": ["text"]}"#,
    " { } ",
];
const COMPLAINTS: &[&str] = &[
    "Unsupported parameter: 'max_tokens' is not supported",
    "temperature does not support 0.2",
    "Thinking budget 0 is invalid; top-k and reasoning too",
];

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}

#[test]
fn a_damaged_request_keeps_its_meaning_under_another_model() {
    fuzz(5000, |random| {
        let path = any(random, PATHS);
        let body = any(random, BODIES);
        let Some(format) = Dialect::of(&path) else {
            return false;
        };
        let request = ModelRequest::read(format, &path, body.as_bytes());
        request.fingerprint(&any(random, &["alt=sse&key=abc"]), body.as_bytes());
        let (new_path, new_body) = request.for_model("other/mo\"del", body.as_bytes());
        let new_body = new_body.unwrap_or_else(|| body.clone().into());
        assert_eq!(is_json(&new_body), is_json(body.as_bytes()), "{body}");
        let swapped = ModelRequest::read(format, &new_path, &new_body);
        assert!(
            request.pinned || swapped.model.as_deref() == Some("other/mo\"del"),
            "{path} {body}"
        );
        !request.pinned
    });
}

#[test]
fn a_dropped_setting_leaves_json_and_stays_dropped() {
    fuzz(5000, |random| {
        let body = any(random, BODIES);
        let format = random.choice([Dialect::Chat, Dialect::Gemini]).unwrap();
        let message = any(random, COMPLAINTS);
        let complaint = tuning::Complaint {
            message: &message,
            error: &message,
            is_about_a_setting: true,
            is_substitute: random.bool(),
        };
        let Some(rejected) = random.choice(tuning::find(format, body.as_bytes(), &complaint))
        else {
            return false;
        };
        let mut known = Vec::new();
        tuning::remember(&mut known, rejected);
        let (adjusted, _) = tuning::apply(format, body.as_bytes(), &known).unwrap();
        assert!(
            is_json(&adjusted) && tuning::apply(format, &adjusted, &known).is_none(),
            "{body}"
        );
        true
    });
}

#[test]
fn damaged_headers_never_panic() {
    let names = [
        "x-ratelimit-limit-requests",
        "x-ratelimit-remaining-requests-day",
        "authorization",
        "x-api-key",
    ];
    fuzz(5000, move |random| {
        let mut header = |_| {
            let name = HeaderName::try_from(any(random, &names)).ok()?;
            Some((
                name,
                HeaderValue::try_from(any(random, &["1000", "Bearer abc"])).ok()?,
            ))
        };
        let headers: HeaderMap = (0..4).filter_map(&mut header).collect();
        assert_ne!(
            credential(&headers, &any(random, &["alt=sse&other=%41bc"])).as_deref(),
            Some("")
        );
        limits::allowance(random.choice(Provider::ALL), &headers) != limits::Allowance::default()
    });
}

#[test]
fn damaged_base_urls_and_chains_never_panic() {
    let bases = [
        "http://127.0.0.1:8080/v1/",
        "https://user:word@example.org/openai/v1",
        "http://[::1]/v1beta",
    ];
    fuzz(2000, move |random| {
        let variable = random
            .choice(["OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GROQ_BASE_URL"])
            .unwrap();
        let env = Env::from_iter([
            (variable, any(random, &bases)),
            ("GROQ_API_KEY", KEY.to_owned()),
        ]);
        let own =
            settings::providers(&any(random, &["local=http://127.0.0.1:9/v1"])).unwrap_or_default();
        let fallbacks = settings::entries(
            &any(random, &["a, groq:b/c, local:d:8b, google:models/e"]),
            &own,
        );
        let routes = Routes::new(
            &env,
            Chain {
                fallbacks: fallbacks.unwrap_or_default(),
                ..Chain::default()
            },
            &own,
            None,
        );
        let Some(upstream) = routes.upstream(variable) else {
            return false;
        };
        let path = format!("/{}", any(random, PATHS).trim_start_matches('/'));
        let is_given = routes.upstreams.iter().any(|it| it.name == variable);
        let base = if is_given {
            env.get(variable).unwrap().trim_end_matches('/')
        } else {
            "https://"
        };
        assert!(upstream.address(&path, "").starts_with(base));
        let asked = Some(any(random, &["groq:b/c"]));
        let kind = RequestKind {
            variable: variable.to_owned(),
            account: String::new(),
            asked,
            portable: random.bool(),
        };
        assert_eq!(routes.pinned_route(&kind).targets.len(), 1);
        is_given && !routes.route(&kind).targets.is_empty()
    });
}

#[test]
fn a_damaged_setting_is_read_or_named() {
    let texts = [
        "1h 30m",
        "5s,15s,45s",
        "1.5",
        "20",
        "59,9 %",
        "true",
        "[\"a\", 'groq:b']\n- c",
        "a=20; b=1000",
        "local=http://127.0.0.1:9/v1",
        "out/**/[a-z]*.md",
        "perl -e '{0}'",
        "Asia/Tokyo",
        "2026-07-31 22:31:00.5+09:00",
    ];
    let program = clap::Arg::new("program").value_parser(clap::value_parser!(std::ffi::OsString));
    let args = clap::Command::new("run")
        .arg(program)
        .get_matches_from(["run", "true"]);
    let inputs: Vec<_> = inputs()
        .filter(|input| !["command", "digest"].contains(&input.name))
        .collect();
    fuzz(10_000, move |random| {
        let input = random.choice(&inputs).unwrap();
        let text = any(random, &texts);
        let _ = (values::time(&text), values::zone(&text));
        let env = Env::from_iter([(input.variable(), text)]);
        let Settings {
            problems,
            alert_problems,
            ..
        } = Settings::read(&args, &Context::read(&env), &env);
        let problems = [problems, alert_problems].concat();
        assert!(
            problems
                .iter()
                .all(|problem| problem.starts_with(input.name)),
            "{problems:?}"
        );
        problems.is_empty()
    });
}

#[tokio::test]
async fn damaged_state_costs_at_most_a_warning() {
    let upstream = first_gives(daily()).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    job.run("ask first hello; exit 1").await;
    let store = StateFolder::new(&job.path("state"), "news");
    let files = [store.job.join("job.json"), store.shared.join("ledger.json")];
    let files = files.map(|path| (std::fs::read_to_string(&path).unwrap(), path));
    fuzz(500, move |random| {
        for (text, path) in &files {
            std::fs::write(path, damage(random, text)).unwrap();
        }
        let (mut state, warnings) = store.load(at(NOON));
        store
            .save(&mut state, &Secrets::new(Default::default()), at(NOON))
            .unwrap();
        assert_eq!(store.load(at(NOON)).1, [""; 0]);
        warnings.is_empty()
    });
}

#[test]
fn a_damaged_file_of_answers_never_gives_a_wrong_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("answers.bin");
    let open = |path: &std::path::Path| {
        let mut file = AnswerFile::new(path.to_owned(), Duration::from_secs(3600));
        file.open(at(NOON));
        AnswerStore {
            file: Lock::new(file),
            secret: None,
        }
    };
    let question = |fingerprint| AnswerKey {
        fingerprint,
        model: "first",
        follows_chain: false,
        key: Some(KEY),
    };
    const PRINTS: &[[u8; 32]] = &[[1; 32], [2; 32], [3; 32]];
    let answers = open(&path);
    for print in PRINTS {
        let answer = Answer {
            model: "first".into(),
            content_type: "text/plain".into(),
            body: print.to_vec().into(),
        };
        answers.put(&question(print), &answer, at(NOON));
    }
    let whole = std::fs::read(&path).unwrap();
    fuzz(500, move |random| {
        let mut bytes = whole.clone();
        let from = random.usize(..whole.len());
        let span = from..(from + random.usize(..9)).min(whole.len());
        match random.u8(..4) {
            0 => bytes.truncate(from),
            1 => drop(bytes.drain(span)),
            2 => bytes[span].fill(0xff),
            _ => random.fill(&mut bytes[span]),
        }
        std::fs::write(&path, bytes).unwrap();
        let answers = open(&path);
        let found = PRINTS
            .iter()
            .filter_map(|print| Some((print, answers.take(&question(print))?)));
        found
            .inspect(|(print, (answer, _))| assert_eq!(answer.body, print[..]))
            .count()
            > 0
    });
}
