//! A stand-in for the model providers, in each of their formats, and a job that calls it.

use serde_json::{Value, json};

use super::guard::{Guard, Ran};
use super::server::{Piece, Reply, Request, Server};

pub const KEY: &str = "key-of-the-job-0123456789";
/// The last words of `daily()`, where a cut error would lose them.
pub const END_OF_ERROR: &str = "the-very-end-of-the-error";
/// Midday in Pacific time, far from every reset.
pub const NOON: &str = "2026-07-14T19:00:00Z";

/// Shell functions that print the answer and fail on an error status: `ask MODEL PROMPT` and `chat MODEL PROMPT`.
pub const CLIENT: &str = r#"
ask() { curl -sS --fail-with-body -H "x-goog-api-key: $GEMINI_API_KEY" -H 'content-type: application/json' -w '\n' \
  -d "{\"contents\":[{\"parts\":[{\"text\":\"$2\"}]}]${3:-}}" "$GOOGLE_GEMINI_BASE_URL/v1beta/models/$1:generateContent"; }
chat() { curl -sS --fail-with-body -H "authorization: Bearer $OPENAI_API_KEY" -H 'content-type: application/json' -w '\n' \
  -d "{\"model\":\"$1\",\"messages\":[{\"role\":\"user\",\"content\":\"$2\"}]${3:-}}" "$OPENAI_BASE_URL/chat/completions"; }
"#;

pub fn model(request: &Request) -> String {
    let in_path = request
        .path
        .split_once("/models/")
        .and_then(|(_, rest)| rest.split_once(':'));
    in_path.map_or_else(
        || {
            request.json()["model"]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        },
        |(it, _)| it.to_owned(),
    )
}

pub fn prompt(request: &Request) -> String {
    let body = request.json();
    let places = ["/contents/0/parts/0/text", "/messages/0/content", "/input"];
    places
        .iter()
        .find_map(|place| body.pointer(place)?.as_str())
        .unwrap_or_default()
        .to_owned()
}

/// `MODEL answers PROMPT`, in the request's own format.
pub fn answer(request: &Request) -> Reply {
    say(
        request,
        &format!("{} answers {}", model(request), prompt(request)),
    )
}

pub fn say(request: &Request, text: &str) -> Reply {
    let model = model(request);
    let (whole, events) = match request.path.rsplit(['/', ':']).next().unwrap() {
        "completions" => chat_completion(&model, text),
        "responses" => response(&model, text),
        "messages" => message(&model, text),
        _ => {
            let content = json!({"role": "model", "parts": [{"text": text}]});
            let usage =
                json!({"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2});
            let whole = json!({"candidates": [{"content": content, "finishReason": "STOP"}], "modelVersion": model, "usageMetadata": usage});
            (whole.clone(), vec![whole])
        }
    };
    let streamed =
        request.path.ends_with("streamGenerateContent") || request.json()["stream"] == true;
    if streamed {
        stream(events.iter().map(event).collect())
    } else {
        Reply::json(200, &whole)
    }
}

pub fn stream(pieces: Vec<Piece>) -> Reply {
    Reply::pieces(200, pieces).header("content-type", "text/event-stream")
}

pub fn event(data: &Value) -> Piece {
    let name = data["type"]
        .as_str()
        .map(|name| format!("event: {name}\n"))
        .unwrap_or_default();
    let data = data
        .as_str()
        .map_or_else(|| data.to_string(), str::to_owned);
    Piece::Data(format!("{name}data: {data}\n\n").into())
}

pub fn chunk(delta: Value, finish: Value) -> Value {
    json!({"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m",
           "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
}

fn chat_completion(model: &str, text: &str) -> (Value, Vec<Value>) {
    let choice = json!({"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
    let whole = json!({"id": "c1", "object": "chat.completion", "created": 1, "model": model, "choices": [choice]});
    let deltas = [
        json!({"role": "assistant", "content": ""}),
        json!({"content": text}),
    ];
    let events = deltas.map(|delta| chunk(delta, Value::Null)).into_iter();
    (
        whole,
        events
            .chain([chunk(json!({}), json!("stop")), json!("[DONE]")])
            .collect(),
    )
}

fn response(model: &str, text: &str) -> (Value, Vec<Value>) {
    let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
    let item = json!({"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": content});
    let state = |status, output| json!({"id": "r1", "object": "response", "model": model, "status": status, "output": output});
    let events = vec![
        json!({"type": "response.created", "response": state("in_progress", json!([]))}),
        json!({"type": "response.output_text.delta", "item_id": "m1", "output_index": 0, "content_index": 0, "delta": text}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": state("completed", json!([item]))}),
    ];
    (state("completed", json!([item])), events)
}

fn message(model: &str, text: &str) -> (Value, Vec<Value>) {
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let state = |content, stop| json!({"id": "m1", "type": "message", "role": "assistant", "model": model, "content": content, "stop_reason": stop, "usage": usage});
    let events = vec![
        json!({"type": "message_start", "message": state(json!([]), Value::Null)}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    (
        state(json!([{"type": "text", "text": text}]), json!("end_turn")),
        events,
    )
}

pub fn error(status: u16, message: &str) -> Reply {
    Reply::json(
        status,
        &json!({"error": {"code": status, "message": message}}),
    )
}

/// Gemini's 429, which only its last lines show to be per day or per minute.
pub fn quota(period: &str, limit: u32, wait_seconds: u64) -> Reply {
    let id = format!("GenerateRequestsPer{period}PerProjectPerModel-FreeTier");
    let details = json!([
        {"@type": "type.googleapis.com/google.rpc.Help", "links": [{"description": "More on quotas. ".repeat(40)}]},
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": id, "quotaValue": limit.to_string()}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": format!("{wait_seconds}s"), "note": END_OF_ERROR},
    ]);
    let message = format!("The quota of key {KEY} is used up.");
    Reply::json(
        429,
        &json!({"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}),
    )
}

pub fn daily() -> Reply {
    quota("Day", 20, 38)
}

pub fn overloaded() -> Reply {
    error(503, "The model is overloaded.")
}

/// Each model answers, unless `refuse` has something else for it.
pub async fn provider(mut refuse: impl FnMut(&str) -> Option<Reply> + Send + 'static) -> Server {
    Server::start(move |request| refuse(&model(request)).unwrap_or_else(|| answer(request))).await
}

/// The model `first` always gives `refusal`, and the others answer.
pub async fn first_gives(refusal: Reply) -> Server {
    provider(move |model| (model == "first").then(|| refusal.clone())).await
}

/// The models that were asked, in order.
pub fn asked(server: &Server) -> Vec<String> {
    server.requests().iter().map(model).collect()
}

/// A job whose providers are all at `url`, with its waits a thousand times shorter.
pub fn job(url: &str) -> Guard {
    let keys = ["GEMINI_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"];
    (keys
        .into_iter()
        .fold(Guard::new(), |guard, name| guard.env(name, KEY)))
    .env("GOOGLE_GEMINI_BASE_URL", url)
    .env("OPENAI_BASE_URL", format!("{url}/v1"))
    .env("ANTHROPIC_BASE_URL", url)
    .env("GROQ_BASE_URL", url)
    .env("QUOTA_GUARD_SPEED", 1000)
    .now(NOON)
    .input("name", "news")
    .input("state_dir", "state")
    .input("report", "report.json")
}

#[derive(Debug)]
pub struct Guarded {
    pub ran: Ran,
    pub report: Value,
}

impl Guarded {
    /// `OUTCOME`, or `OUTCOME CAUSE`.
    pub fn verdict(&self) -> String {
        let words = [&self.report["outcome"], &self.report["cause"]].map(Value::as_str);
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub fn is_green(&self) -> bool {
        self.ran.code == Some(0)
    }

    /// The text of each answer that the command printed.
    pub fn answers(&self) -> Vec<String> {
        let places = [
            "/candidates/0/content/parts/0/text",
            "/choices/0/message/content",
        ];
        let bodies = self
            .ran
            .stdout
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        bodies
            .filter_map(|body| {
                places
                    .iter()
                    .find_map(|place| Some(body.pointer(place)?.as_str()?.to_owned()))
            })
            .collect()
    }
}

impl Guard {
    /// Guards `script`, which may use the functions of `CLIENT`.
    pub async fn run(&self, script: &str) -> Guarded {
        let _ = std::fs::remove_file(self.path("report.json"));
        self.reported(self.scripted(script).call(&["run"]).await)
    }

    pub fn scripted(&self, script: &str) -> Self {
        self.clone().input("command", format!("{CLIENT}\n{script}"))
    }

    pub fn reported(&self, ran: Ran) -> Guarded {
        let report = std::fs::read(self.path("report.json"))
            .unwrap_or_else(|error| panic!("no report: {error}: {ran:?}"));
        Guarded {
            ran,
            report: serde_json::from_slice(&report).unwrap(),
        }
    }

    /// Starts a run whose command only waits, so that a test can be the gateway's client.
    pub async fn open(&self) -> Open {
        let script = "echo \"$QUOTA_GUARD_GATEWAY\" > url.new; mv url.new url; read -r _ || true";
        let _ = std::fs::remove_file(self.path("url"));
        let child = self.scripted(script).spawn(&["run"]);
        self.await_file("url").await;
        let client = reqwest::Client::builder()
            .no_proxy()
            .timeout(std::time::Duration::from_secs(120))
            .build()
            .unwrap();
        Open {
            guard: self.clone(),
            url: self.read("url").trim().to_owned(),
            client,
            child,
        }
    }

    pub async fn await_file(&self, name: &str) {
        for _ in 0..6000 {
            if self.path(name).exists() {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        panic!("{name} was never written");
    }
}

pub struct Open {
    guard: Guard,
    /// The gateway; a base-URL variable's name comes next in the path.
    pub url: String,
    pub client: reqwest::Client,
    pub child: tokio::process::Child,
}

impl Open {
    pub fn post(&self, variable: &str, path: &str) -> reqwest::RequestBuilder {
        self.client
            .post(format!("{}/{variable}{path}", self.url))
            .bearer_auth(KEY)
    }

    /// A chat completion; `more` is merged into its body.
    pub fn chat(&self, model: &str, prompt: &str, more: Value) -> reqwest::RequestBuilder {
        let mut body = json!({"model": model, "messages": [{"role": "user", "content": prompt}]});
        body.as_object_mut()
            .unwrap()
            .extend(more.as_object().cloned().unwrap_or_default());
        self.post("OPENAI_BASE_URL", "/chat/completions")
            .json(&body)
    }

    /// Lets the command exit 0.
    pub async fn close(mut self) -> Guarded {
        drop(self.child.stdin.take());
        self.guard.reported(super::guard::finish(self.child).await)
    }
}
