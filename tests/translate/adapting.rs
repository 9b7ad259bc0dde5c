//! A substitute is asked in the way that it takes, and its answer is held to what the script asked for.

use serde_json::{Value, json};

use super::stand_in::OTHER_KEY;
use super::strict::{self, Rule};
use crate::support::guard::Guard;
use crate::support::provider::*;
use crate::support::root;
use crate::support::server::Server;

/// A function of `adapt.py`, and what it should print.
type Task = (&'static str, &'static str);

const WEATHER: &str = "東京 It is sunny.";
const UNCUT: &str = "One. END Two.";

/// A job whose model `first` is spent, and whose fallback at `provider` goes by `rule`.
async fn strict_job(provider: &str, rule: Rule) -> (Guard, Server) {
    let server = Server::start(move |request| strict::reply(rule, request)).await;
    let mut job = job(&server.url).input("fallback_models", format!("{provider}:second"));
    for name in ["DEEPSEEK", "DASHSCOPE", "MISTRAL", "GROQ"] {
        job = job
            .env(&format!("{name}_BASE_URL"), &server.url)
            .env(&format!("{name}_API_KEY"), OTHER_KEY);
    }
    (job, server)
}

fn sent_to_second(server: &Server) -> Vec<Value> {
    let requests = server.requests();
    let to_second = requests.iter().filter(|request| model(request) == "second");
    to_second.map(|request| request.json()).collect()
}

#[tokio::test]
#[ignore = "needs the SDKs"]
async fn each_providers_rule_is_met_through_the_real_sdks_and_remembered() {
    let tools = [
        ("chat_tools", WEATHER),
        ("gemini_tools", WEATHER),
        ("gemini_streamed_tools", WEATHER),
    ];
    let cases: [(&str, Rule, &[Task]); 9] = [
        ("openai", strict::tools_without_reasoning, &tools),
        ("openai", strict::tools_only_in_responses, &tools),
        (
            "openai",
            strict::no_stop,
            &[("chat_stop", "One."), ("chat_streamed_stop", "One.")],
        ),
        (
            "openai",
            strict::no_unknown_arguments,
            &[("chat_extras", UNCUT)],
        ),
        (
            "deepseek",
            strict::deepseek,
            &[
                ("chat_schema", "Kyoto"),
                ("gemini_schema", "Kyoto"),
                ("chat_tools", WEATHER),
                ("gemini_tools", WEATHER),
                ("chat_forced_tool", "weather"),
            ],
        ),
        (
            "anthropic",
            strict::anthropic,
            &[
                ("chat_choices_schema", "Kyoto"),
                ("messages_effort", "Kyoto"),
                ("messages_context", UNCUT),
                ("messages_forced_tool", "weather"),
            ],
        ),
        ("dashscope", strict::dashscope, &[("chat_plain", UNCUT)]),
        ("groq", strict::groq, &[("chat_with_reasoning", UNCUT)]),
        (
            "mistral",
            strict::mistral,
            &[("chat_pdf", "I read it."), ("gemini_pdf", "I read it.")],
        ),
    ];
    for (provider, rule, tasks) in cases {
        let (job, server) = strict_job(provider, rule).await;
        let job = job.env("SDK", root().join("tests/sdk").display());
        let names: Vec<&str> = tasks.iter().map(|(name, _)| *name).collect();
        let expected: String = tasks
            .iter()
            .map(|(_, shown)| format!("{shown}\n"))
            .collect();
        let command = format!("python3 $SDK/adapt.py {}", names.join(" "));
        let run = job.run(&command).await;
        assert_eq!(run.ran.stdout, expected, "{names:?} {}", run.ran.stderr);
        assert_eq!(run.verdict(), "ok", "{run:?}");

        let sent_before = server.requests().len();
        let run = job.manual().run(&command).await;
        assert_eq!(run.ran.stdout, expected, "{names:?} {}", run.ran.stderr);
        let requests = server.requests();
        for request in requests[sent_before..]
            .iter()
            .filter(|request| model(request) == "second")
        {
            assert_eq!(rule(request, &request.json()), None, "{}", request.text());
        }
    }
}

#[tokio::test]
async fn a_value_that_tools_need_is_not_forced_on_other_requests() {
    let (job, server) = strict_job("openai", strict::tools_without_reasoning).await;
    let tools = r#"',"tools":[{"type":"function","function":{"name":"weather"}}]'"#;
    let run = job
        .run(&format!("chat first a {tools}; chat first b"))
        .await;
    let efforts: Vec<Value> = sent_to_second(&server)
        .iter()
        .map(|body| body["reasoning_effort"].clone())
        .collect();
    assert_eq!(efforts, [Value::Null, json!("none"), Value::Null]);
    assert_eq!(
        run.report["models"][1]["remarks"],
        json!([r#"sent with reasoning_effort set to "none""#])
    );
}

#[tokio::test]
async fn the_model_that_the_script_names_is_never_sent_a_rewritten_request() {
    let (job, server) = strict_job("openai", strict::no_stop).await;
    let stop = r#"',"stop":" END"'"#;
    let run = job.run(&format!("chat first a {stop}")).await;
    assert_eq!(run.answers(), ["One."]);
    let run = job.run(&format!("chat second b {stop}")).await;
    assert_eq!(run.verdict(), "failed bad_parameter");
    assert_eq!(sent_to_second(&server).last().unwrap()["stop"], " END");
}

#[tokio::test]
async fn a_change_that_did_not_help_is_not_remembered() {
    let mut refusals = vec![error(400, "Der Dienst mag 'seed' heute nicht."); 2];
    let upstream = provider(move |_| refusals.pop()).await;
    let seed = r#"',"seed":1'"#;
    job(&upstream.url)
        .run(&format!("chat first a {seed} || true; chat first b {seed}"))
        .await;
    let has_seed: Vec<bool> = upstream
        .requests()
        .iter()
        .map(|request| request.json()["seed"].is_number())
        .collect();
    assert_eq!(has_seed, [true, false, true]);
}

#[tokio::test]
async fn what_a_request_means_is_never_dropped() {
    let settings = [
        ("n", json!(2)),
        ("logprobs", json!(true)),
        ("web_search_options", json!({})),
        ("structured_outputs", json!({"json": {}})),
        (
            "extra_body",
            json!({"google": {"safety_settings": [], "thinking_config": {}}}),
        ),
        ("guided_regex", json!("a+")),
        ("provider", json!({"data_collection": "deny"})),
        ("parallel_tool_calls", json!(false)),
        (
            "tools",
            json!([{"type": "function", "function": {"name": "f"}}]),
        ),
    ];
    for (name, value) in settings {
        let refusal = error(400, &format!("Unsupported parameter: '{name}'."));
        let upstream = provider(move |model| {
            Some(if model == "first" {
                daily()
            } else {
                refusal.clone()
            })
        })
        .await;
        let job = job(&upstream.url).input("fallback_models", "second");
        let guard = job.open().await;
        let reply = guard.chat("first", "a", json!({name: value})).send();
        assert_eq!(reply.await.unwrap().status(), 429);
        assert_eq!(asked(&upstream), ["first", "second"], "{name}");
    }
}

#[tokio::test]
async fn a_setting_that_says_nothing_is_dropped_only_while_it_says_nothing() {
    let upstream = Server::start(|request| {
        let body = request.json();
        let named = ["n", "logprobs", "tools"]
            .into_iter()
            .find(|name| body.get(name).is_some());
        match named {
            _ if model(request) == "first" => daily(),
            Some(name) => error(400, &format!("Unsupported parameter: '{name}'.")),
            None => answer(request),
        }
    })
    .await;
    let guard = job(&upstream.url)
        .input("fallback_models", "second")
        .open()
        .await;
    let cases = [
        (json!({"n": 1, "logprobs": false, "tools": []}), 200),
        (json!({"logprobs": null}), 200),
        (json!({"logprobs": true}), 429),
    ];
    for (more, status) in cases {
        let reply = guard.chat("first", "a", more.clone()).send().await.unwrap();
        assert_eq!(reply.status(), status, "{more}");
    }
}

#[tokio::test]
async fn the_model_that_the_script_names_keeps_a_setting_that_the_guard_does_not_know() {
    let (job, server) = strict_job("openai", strict::no_unknown_arguments).await;
    let flux = r#"',"flux_level":3'"#;
    let run = job
        .run(&format!("chat first a {flux}; chat second b {flux}"))
        .await;
    assert_eq!(run.answers(), [UNCUT]);
    assert_eq!(sent_to_second(&server).last().unwrap()["flux_level"], 3);
}

#[tokio::test]
async fn an_error_cannot_talk_a_request_into_being_stored() {
    let upstream = provider(|model| {
        Some(if model == "first" {
            daily()
        } else {
            error(400, "Please set `store` to true.")
        })
    })
    .await;
    let job = job(&upstream.url).input("fallback_models", "second");
    job.run(r#"chat first a ',"store":false'"#).await;
    let stores: Vec<Value> = sent_to_second(&upstream)
        .iter()
        .map(|body| body["store"].clone())
        .collect();
    assert_eq!(stores, [false]);
}

const LIST: &str = r#"',"generationConfig":{"responseMimeType":"application/json","responseSchema":{"type":"ARRAY","items":{"type":"STRING","nullable":true}}}'"#;

#[tokio::test]
async fn a_substitutes_answer_has_to_fit_the_schema() {
    for chain in ["second, third", "groq:second, groq:third"] {
        let upstream = Server::start(|request| match model(request).as_str() {
            "first" => daily(),
            "second" if prompt(request) == "prose" => say(request, "Sorry, no idea."),
            "second" => say(request, r#"{"items": ["a"]}"#),
            _ => say(request, r#"["a", null]"#),
        })
        .await;
        let job = job(&upstream.url).env("GROQ_API_KEY", OTHER_KEY);
        let script = format!("ask first a {LIST}");
        let run = job
            .clone()
            .input("fallback_models", chain)
            .run(&script)
            .await;
        assert_eq!(run.answers(), [r#"["a", null]"#], "{run:?}");
        assert_eq!(run.verdict(), "ok");

        // With no model that fits, the script gets the error that it would have got alone.
        let (only_second, _) = chain.split_once(',').unwrap();
        let script = format!("ask first prose {LIST} || {script}");
        let run = job.input("fallback_models", only_second).run(&script).await;
        assert!(run.answers().is_empty(), "{run:?}");
        assert_eq!(run.verdict(), "deferred daily_quota");
    }
}

#[tokio::test]
async fn the_answer_of_the_model_asked_for_is_not_held_to_the_schema() {
    let upstream = Server::start(|request| say(request, r#"{"items": []}"#)).await;
    let job = job(&upstream.url).input("fallback_models", "second");
    let run = job.run(&format!("ask first a {LIST}")).await;
    assert_eq!(run.verdict(), "ok");
    assert_eq!(asked(&upstream), ["first"]);
}

#[tokio::test]
async fn a_schema_that_cannot_be_used_costs_no_answer() {
    let upstream = Server::start(|request| match model(request).as_str() {
        "first" => daily(),
        _ => say(request, r#"{"a": "b"}"#),
    })
    .await;
    let elsewhere = format!("{}/schema.json", upstream.url);
    let schemas = [
        json!({"$ref": "#"}),
        json!({"$ref": elsewhere}),
        json!({"type": "thing"}),
        json!({"properties": {"a": {"pattern": "(?<=x)b"}}}),
        json!({"properties": {"a": {"format": "date"}}}),
    ];
    let job = job(&upstream.url).input("fallback_models", "second");
    let guard = job.open().await;
    for schema in schemas {
        let format = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": schema}});
        let reply = guard
            .chat("first", "a", json!({"response_format": format}))
            .send();
        assert_eq!(reply.await.unwrap().status(), 200, "{schema}");
    }
    assert!(
        upstream
            .requests()
            .iter()
            .all(|request| request.method == "POST")
    );
}
