//! `quota-guard digest`, through the binary.

mod arrivals;
mod config;
mod days;
mod delivery;
mod editing;
mod encodings;
mod feeds;
mod formats;
mod guarded;
mod headlines;
mod mail;
mod mending;
mod model;
mod repeats;
mod scale;
mod site;
mod sources;
mod stories;

use serde_json::{Value, json};

use crate::support::guard::{Guard, Ran};
use crate::support::server::{Reply, Request, Server};
use crate::support::snapshot::Snapshot;

const NOW: &str = "2026-08-03T06:00:00Z";

/// A job with a state folder and a notices file, as under the guard.
fn job(config: &str) -> Guard {
    let guard = Guard::new()
        .now(NOW)
        .env("QUOTA_GUARD_STATE", "state")
        .env("QUOTA_GUARD_NOTICES", "notices");
    guard.write("digest.yml", config);
    guard
}

/// One local feed, and JSON out.
fn job_with_feed(feed: impl AsRef<[u8]>, more: &str) -> Guard {
    let guard = job(&format!("feeds: feed.xml\noutput: out.json\n{more}"));
    guard.write("feed.xml", feed);
    guard
}

fn with_model(guard: Guard, model: &Server) -> Guard {
    guard
        .env("OPENAI_BASE_URL", &model.url)
        .env("QUOTA_GUARD_MODEL", "small")
}

async fn run(guard: &Guard) -> Ran {
    guard.write("notices", "");
    guard.call(&["digest", "digest.yml"]).await
}

async fn edition(guard: &Guard) -> Value {
    let ran = run(guard).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    serde_json::from_str(&guard.read("out.json")).unwrap()
}

/// One field of every item, with `null` as an empty text.
fn column(edition: &Value, field: &str) -> Vec<String> {
    edition["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().unwrap_or("").to_owned())
        .collect()
}

fn rss(items: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><rss version="2.0"><channel><title>Gazette</title>{items}</channel></rss>"#
    )
}

fn item(title: &str, date: &str) -> String {
    format!(
        "<item><title>{title}</title><link>https://news.example/{}</link><pubDate>{date}</pubDate>\
         <description>Text of {title}.</description></item>",
        title.replace(' ', "-")
    )
}

/// An item of the present hour.
fn report(title: &str, link: &str, text: &str) -> String {
    let link = link.replace('&', "&amp;");
    format!(
        "<item><title>{title}</title><link>{link}</link><pubDate>{NOW}</pubDate>\
         <description><![CDATA[{text}]]></description></item>"
    )
}

/// One local feed for each text of items, named `f0`, `f1` and so on.
fn job_with_feeds(feeds: &[String], more: &str) -> Guard {
    let listed: Vec<_> = (0..feeds.len())
        .map(|at| json!({"url": format!("f{at}.xml"), "name": format!("f{at}")}))
        .collect();
    let guard = job(&format!(
        "feeds: {}\noutput: out.json\n{more}",
        json!(listed)
    ));
    feeds
        .iter()
        .zip(0..)
        .for_each(|(items, at)| guard.write(&format!("f{at}.xml"), rss(items)));
    guard
}

fn numbered(name: &str, count: usize) -> String {
    rss(&(0..count)
        .map(|number| item(&format!("{name} {number:03}"), NOW))
        .collect::<String>())
}

fn questions(request: &Request) -> Vec<Value> {
    let body = request.json();
    let (_, items) = body["messages"][0]["content"]
        .as_str()
        .unwrap()
        .split_once("\nITEMS:\n")
        .unwrap();
    items
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn good_answers(request: &Request) -> Vec<Value> {
    let answer = |question: Value| {
        let title = question["title"].as_str().unwrap();
        let summary = format!("About {title}");
        json!({"id": question["id"], "starts": title, "category": "Science", "summary": summary, "why": "It is rare."})
    };
    questions(request).into_iter().map(answer).collect()
}

fn lines(answers: &[Value]) -> String {
    answers.iter().map(|answer| format!("{answer}\n")).collect()
}

fn completion(text: &str) -> Reply {
    Reply::json(
        200,
        &json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}),
    )
}

async fn good_model() -> Server {
    Server::start(|request| completion(&lines(&good_answers(request)))).await
}

/// Good answers, each passed through `change` with its question.
async fn model_that(mut change: impl FnMut(&Value, &mut Value) + Send + 'static) -> Server {
    Server::start(move |request| {
        let mut answers = good_answers(request);
        questions(request)
            .iter()
            .zip(&mut answers)
            .for_each(|(question, answer)| change(question, answer));
        completion(&lines(&answers))
    })
    .await
}

async fn spent_model() -> Server {
    let message = "Rate limit reached for model `small` on requests per day (RPD): Limit 50, Used 50, Requested 1.";
    Server::start(move |_| {
        Reply::json(
            429,
            &json!({"error": {"message": message, "code": "rate_limit_exceeded"}}),
        )
    })
    .await
}
