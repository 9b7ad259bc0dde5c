//! Seeded random conversations and replies, through every pair of dialects.

use fastrand::Rng;
use serde_json::{Value, json};

use super::sample_replies::{self, Said};
use super::sample_requests::{PROVIDERS, conversation, samples, words};
use crate::classify::body::BodyJudge;
use crate::request::Dialect;
use crate::tokens::Tokens;
use crate::translate::reply::{Framing, ReplyPlan, Translator};
use crate::translate::request::{read, write};

const CLIENTS: [Dialect; 5] = [
    Dialect::Chat,
    Dialect::Gemini,
    Dialect::Messages,
    Dialect::Responses,
    Dialect::Interactions,
];

fn now() -> chrono::DateTime<chrono::Utc> {
    "2026-07-14T19:00:00Z".parse().unwrap()
}

#[test]
fn a_request_keeps_its_meaning_through_any_series_of_dialects() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let original = conversation(&mut random);
        let mut request = original.clone();
        for dialect in (0..4).map(|_| random.choice(PROVIDERS).unwrap()) {
            let body = write(request, dialect, "m", false).to_string();
            request = read(dialect, body.as_bytes()).unwrap();
            assert_eq!(request, original, "seed {seed}, {dialect:?}: {body}");
        }
    }
}

fn said(random: &mut Rng) -> Said {
    let call = |random: &mut Rng| {
        if random.bool() {
            json!({})
        } else {
            json!({"it": [words(random), 1.5]})
        }
    };
    let calls: Vec<_> = (0..random.usize(..3))
        .map(|it| (format!("tool{it}"), call(random)))
        .collect();
    let text = if calls.is_empty() || random.bool() {
        words(random)
    } else {
        String::new()
    };
    Said {
        text,
        is_cut: calls.is_empty() && random.bool(),
        calls,
    }
}

fn plan(provider: Dialect, client: Dialect, framing: Framing) -> ReplyPlan {
    ReplyPlan {
        client,
        provider,
        framing,
        is_wrapped: false,
        model: "m".into(),
        serial: "1".into(),
        now: now(),
    }
}

/// As servers differ: in line ends, comments, and data over several lines.
fn reply(random: &mut Rng, provider: Dialect, said: &Said, streamed: bool) -> Vec<u8> {
    let (whole, events) = match provider {
        Dialect::Chat => sample_replies::chat(said),
        Dialect::Gemini => sample_replies::gemini(said),
        _ => sample_replies::messages(said),
    };
    let event = |event: &Value| match event.as_str() {
        Some(done) => format!("data: {done}\n\n"),
        None if random.u8(..5) == 0 => {
            format!(
                ": alive\n\ndata: {}\n\n",
                format!("{event:#}").replace('\n', "\ndata: ")
            )
        }
        None => format!("event: it\ndata:{event}\n\n"),
    };
    let text = if streamed {
        events.iter().map(event).collect()
    } else {
        format!("{whole:#}")
    };
    text.replace('\n', random.choice(["\n", "\r\n"]).unwrap())
        .into()
}

/// What a client of `dialect` would take from the reply, and the tokens that it would count.
fn heard(dialect: Dialect, reply: &[u8], framing: Framing) -> (Said, Option<Tokens>) {
    let mut judge = BodyJudge::default();
    judge.push(reply);
    let signals = judge.end();
    assert!(signals.known && signals.ended && judge.finish(now()).is_none());
    let text = std::str::from_utf8(reply).unwrap();
    let events: Vec<Value> = match framing {
        Framing::Whole => vec![serde_json::from_str(text).unwrap()],
        Framing::Array => serde_json::from_str(text).unwrap(),
        Framing::Events => text
            .split('\n')
            .filter_map(|it| serde_json::from_str(it.strip_prefix("data: ")?).ok())
            .collect(),
    };
    let places: &[&str] = match (dialect, framing) {
        (Dialect::Chat, _) => &[
            "/choices/0/message",
            "/choices/0/delta",
            "/choices/0/message/tool_calls",
            "/choices/0/delta/tool_calls",
        ],
        (Dialect::Gemini, _) => &["/candidates/0/content/parts"],
        (Dialect::Messages, _) => &["/content", "/content_block", "/delta"],
        (Dialect::Responses, Framing::Whole) => &["/output/0/content", "/output"],
        (Dialect::Responses, _) => &["/delta", "/item"],
        _ => &["/steps/0/content", "/steps", "/step", "/delta"],
    };
    let mut said = Said {
        is_cut: signals.stopped_early,
        ..Said::default()
    };
    let mut calls = Vec::<(String, String)>::new();
    for event in events
        .iter()
        .filter(|it| it["type"] != "response.output_item.done")
    {
        let found = places.iter().filter_map(|place| event.pointer(place));
        for part in found.flat_map(|it| it.as_array().cloned().unwrap_or(vec![it.clone()])) {
            let part = part
                .get("function")
                .or(part.get("functionCall"))
                .unwrap_or(&part);
            calls.extend(
                part["name"]
                    .as_str()
                    .map(|name| (name.into(), String::new())),
            );
            let is_text = event["type"] == "response.output_text.delta";
            let (text, bare) = if is_text {
                (part, &Value::Null)
            } else {
                (part.get("text").unwrap_or(&part["content"]), part)
            };
            said.text += text.as_str().unwrap_or_default();
            let more = ["arguments", "args", "input", "partial_json"]
                .iter()
                .find_map(|key| part.get(key));
            match more.or(Some(bare).filter(|it| it.is_string())) {
                Some(Value::String(piece)) => calls.last_mut().unwrap().1 += piece,
                Some(whole) if *whole != json!({}) => {
                    calls.last_mut().unwrap().1 = whole.to_string()
                }
                _ => {}
            }
        }
    }
    let input = |text: &str| {
        if text.is_empty() {
            json!({})
        } else {
            serde_json::from_str(text).unwrap()
        }
    };
    said.calls = calls
        .into_iter()
        .map(|(name, text)| (name, input(&text)))
        .collect();
    (said, signals.tokens)
}

#[test]
fn a_reply_keeps_its_meaning_in_every_dialect_however_it_is_split() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let said = said(&mut random);
        let provider = random.choice(PROVIDERS).unwrap();
        let client = random.choice(CLIENTS).unwrap();
        let framings = [
            Framing::Whole,
            Framing::Events,
            if client == Dialect::Gemini {
                Framing::Array
            } else {
                Framing::Events
            },
        ];
        let framing = random.choice(framings).unwrap();
        // Some servers answer whole when they are asked for a stream.
        let streamed = framing != Framing::Whole && random.u8(..5) > 0;
        let body = reply(&mut random, provider, &said, streamed);
        let plan = plan(provider, client, framing);
        let translated = plan.translate(&body).unwrap();
        let expected = (
            said,
            Some(Tokens {
                input: 11,
                output: 7,
            }),
        );
        assert_eq!(heard(client, &translated, framing), expected, "seed {seed}");

        let mut translator = Translator::new(plan);
        let mut rest = &body[..];
        let mut output = Vec::new();
        let longest = random.choice([1, 7, 200]).unwrap();
        while !rest.is_empty() {
            output.extend(
                translator.push(
                    rest.split_off(..random.usize(..=longest).min(rest.len()))
                        .unwrap(),
                ),
            );
        }
        output.extend(translator.finish().0);
        assert_eq!(
            String::from_utf8(output),
            String::from_utf8(translated.clone()),
            "seed {seed}"
        );

        if PROVIDERS.contains(&client) && framing != Framing::Array {
            let back = self::plan(client, provider, framing)
                .translate(&translated)
                .unwrap();
            assert_eq!(heard(provider, &back, framing), expected, "seed {seed}");
        }
    }
}

#[test]
fn a_stream_that_breaks_off_anywhere_never_passes_for_a_whole_answer() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let said = said(&mut random);
        let provider = random.choice(PROVIDERS).unwrap();
        let body = reply(&mut random, provider, &said, true);
        let Ok(translated) = plan(provider, Dialect::Responses, Framing::Events)
            .translate(&body[..random.usize(..body.len())])
        else {
            continue;
        };
        if String::from_utf8_lossy(&translated).contains("event: response.completed") {
            assert_eq!(
                heard(Dialect::Responses, &translated, Framing::Events).0,
                said,
                "seed {seed}"
            );
        }
    }
}

/// Replaces one value, at any depth, by one of another type.
fn damage(random: &mut Rng, value: &mut Value) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Array(list) if !list.is_empty() && random.u8(..6) > 0 => list.iter_mut().collect(),
        Value::Object(fields) if !fields.is_empty() && random.u8(..6) > 0 => {
            fields.values_mut().collect()
        }
        _ => {
            return *value = random
                .choice([
                    json!(null),
                    json!(1),
                    json!("é"),
                    json!([]),
                    json!([[]]),
                    json!({}),
                ])
                .unwrap();
        }
    };
    let at = random.usize(..inner.len());
    damage(random, inner[at]);
}

#[test]
fn a_damaged_request_is_translated_or_skipped() {
    let mut translated = 0;
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let (dialect, mut body) = random.choice(samples()).unwrap();
        (0..random.usize(1..4)).for_each(|_| damage(&mut random, &mut body));
        let Ok(request) = read(dialect, body.to_string().as_bytes()) else {
            continue;
        };
        assert!(write(request, random.choice(PROVIDERS).unwrap(), "m", false).is_object());
        translated += 1;
    }
    assert!((300..1400).contains(&translated), "{translated}");
}
