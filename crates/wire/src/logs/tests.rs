//! Tests of which lines of a command's output count as a provider's error.

use crate::diagnosis::Class;
use crate::diagnosis::Class::*;
use crate::logs::LogScanner;

use crate::test_samples::{DAY, gemini_quota, mutate, now};

const FAILURES: [(&str, Class); 19] = [
    (
        "ValueError: `response.text` quick accessor: the [finish_reason](https://ai.google.dev/x) is 4.",
        Blocked,
    ),
    (
        r#"{"type":"result","is_error":true,"result":"Credit balance is too low"}"#,
        Billing,
    ),
    ("gemini try 1: 503 Service Unavailable", Overloaded),
    (
        "openai.RateLimitError: Error code: 429 - {'error': {'code': 'insufficient_quota'}}",
        Billing,
    ),
    (
        "anthropic.APIConnectionError: Connection error.",
        Overloaded,
    ),
    (
        "Error: 403 PERMISSION_DENIED. {'error': {'code': 403, 'message': 'No.'}}",
        Auth,
    ),
    (
        "ClientError: 400 INVALID_ARGUMENT. {'error': {'code': 400, 'message': 'Bad picture.'}}",
        Other,
    ),
    (
        "daily_digest ERROR Gemini API error: 429 Too Many Requests",
        Ambiguous429,
    ),
    (
        "HTTPError: 404 Client Error: Not Found for url: https://generativelanguage.googleapis.com/v1/models/a-1:generateContent",
        ModelGone,
    ),
    (
        "ValueError: The `response.text` quick accessor needs a part. The finish_reason is 2.",
        Empty,
    ),
    (
        "ValueError: The `response.text` quick accessor needs a part. The finish_reason is 3.",
        Blocked,
    ),
    (
        "An error occurred (ThrottlingException) when calling the Converse operation: Too many tokens per day",
        DailyQuota,
    ),
    (
        "You've hit your usage limit. Buy more credits or try again at 4:10 PM.",
        DailyQuota,
    ),
    (
        "Skipping item 4: The model is overloaded. Please come back.",
        Overloaded,
    ),
    (
        "Error 429, Message: Spent, Status: RESOURCE_EXHAUSTED, Details: [map[quotaId:RequestsPerDay quotaValue:5]]",
        DailyQuota,
    ),
    (
        "groq.APIStatusError: Rate limit reached on tokens\nper minute (TPM): Limit 10, Requested\n11.",
        TooLarge,
    ),
    (
        "Traceback (most recent call last):\n  File \"/home/runner/a.py\", line 3, in ask_gemini\n    urlopen(request)\n\
         urllib.error.HTTPError: HTTP Error 503: Service Unavailable",
        Overloaded,
    ),
    (
        "ERROR gemini: 503 Service Unavailable\nINFO Story: a firm's credit balance is too low\nDone",
        Overloaded,
    ),
    (
        "Error: 401 from api.openai.com\nError: 429 from api.openai.com",
        Auth,
    ),
];

const HEALTHY: [&str; 21] = [
    "Claude is down: its maker reports API error 529 for an hour",
    "1. Gemini API returns 429 RESOURCE_EXHAUSTED as Google cuts the free daily quota",
    "OpenAI outage: 503 errors and rate limits hit ChatGPT for hours",
    "INFO Title: Fixing openai.RateLimitError: You exceeded your current quota",
    "Fetched: Claude API Error: 529 Overloaded is back",
    "Developers saw \"Error code: 429 - insufficient_quota\" all morning.",
    "- Anthropic API error: 529 overloaded for the third day",
    "Gemini Error 429: what it means for your quota",
    "{\"title\": \"OpenAI error: quota exceeded for everyone\", \"score\": 3}",
    "ERROR 403 Client Error: Forbidden for url: https://openai.com/blog/rss.xml",
    "WARNING Failed to fetch Anthropic: 503 Service Unavailable",
    "ERROR Slack post failed: 429 Too Many Requests (digest by gemini)",
    "APIError: [429]: Quota exceeded for quota metric 'Reads' and limit 'Reads per minute' of service 'sheets.googleapis.com'",
    "  File \"/x/site-packages/google/cloud/firestore/q.py\", line 1\ngoogle.api_core.exceptions.ResourceExhausted: 429 Quota exceeded.",
    "WARNING keeping gemini under its rate limit of 10 requests per minute",
    "INFO model=gemini-9 error=None timeout=30 quota=ok",
    "DeprecationWarning: The model 'claude-2' is deprecated. Error: none expected",
    "HTTP Request: POST https://api.openai.com/v1/chat/completions \"HTTP/1.1 200 OK\"",
    "ModuleNotFoundError: No module named 'openai'",
    "    except openai.RateLimitError:  # quota exceeded",
    "Calling gemini\nError: 429 Too Many Requests",
];

fn scan(log: &[u8], size: usize) -> Option<Class> {
    let mut scanner = LogScanner::default();
    for chunk in log.chunks(size) {
        scanner.push(chunk);
    }
    scanner.finish(now()).map(|(found, _)| found.class)
}

fn daily() -> String {
    format!(
        "google.genai.errors.ClientError: 429 RESOURCE_EXHAUSTED. {}\n",
        gemini_quota(&[(DAY, Some("20"))])
    )
}

fn expect<'a>(cases: impl Iterator<Item = (&'a str, Option<Class>)>) {
    let wrong: Vec<_> = cases
        .map(|(log, class)| (log, class, scan(log.as_bytes(), 5)))
        .filter(|case| case.1 != case.2)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn expect_classes(cases: &[(&str, Class)]) {
    expect(cases.iter().map(|&(log, class)| (log, Some(class))));
}

fn expect_nothing(logs: &[&str]) {
    expect(logs.iter().map(|&log| (log, None)));
}

#[test]
fn errors_are_found_and_healthy_lines_are_not() {
    expect_classes(&FAILURES);
    expect_nothing(&HEALTHY);
}

#[test]
fn a_script_may_tell_of_a_refusal_in_its_own_words() {
    expect_classes(&[
        ("Groq rate limit hit, sleeping 30s", Ambiguous429),
        (
            "Daily quota of gemini-9 is used up; skipping 4 items",
            DailyQuota,
        ),
        (
            "[gemini] 429 from gemini-9-flash, trying the next one",
            Ambiguous429,
        ),
        ("Mistral 429: quota gone", Ambiguous429),
        (
            "Processing 4/20: Tea... Gemini error: 429 Too Many Requests",
            Ambiguous429,
        ),
        (
            "- gemini-9-flash failed: 429 RESOURCE_EXHAUSTED",
            Ambiguous429,
        ),
        (
            "Error fetching summary from Gemini: 503 Service Unavailable",
            Overloaded,
        ),
        ("[try 2] gemini-9-flash: 503 UNAVAILABLE", Overloaded),
        (
            "Gemini error: the call ended with a status code of 502",
            Overloaded,
        ),
        (
            "WARNING Gemini gave nothing. Finish Reason: SAFETY",
            Blocked,
        ),
        (
            "ERROR Gemini blocked the response due to its settings",
            Blocked,
        ),
        ("ERROR Gemini left no usable text", Empty),
        ("Gemini error: MALFORMED_FUNCTION_CALL", Empty),
        ("Item 4 was blocked at Gemini: FinishReason.SAFETY", Blocked),
    ]);
}

#[test]
fn errors_are_found_in_other_languages() {
    expect_classes(&[
        ("Ошибка при вызове Gemini: 503 try later", Overloaded),
        ("Fehler von Claude: 500 try later", Overloaded),
        ("Gemini 请求失败：status 429", Ambiguous429),
        ("Gemini 호출 실패 (status 429), 재시도", Ambiguous429),
    ]);
}

#[test]
fn a_client_may_be_all_that_points_to_a_model() {
    expect_classes(&[
        (
            "tenacity.RetryError: RetryError[<Future at 0x1 state=finished raised ResourceExhausted>]",
            Ambiguous429,
        ),
        ("AI_APICallError: The picture is unreadable", Other),
        ("AI_APICallError: Unauthorized", Auth),
        ("TransientAiException: 502 - nobody home", Overloaded),
        (
            "digest stopped: error, status code: 503, message: come back later",
            Overloaded,
        ),
        ("Credit balance too low · Top up to go on", Billing),
        (
            "ERROR task stopped: 400 * GenerateContentRequest.contents: nothing given",
            Other,
        ),
        (
            "Error: HTTPConnectionPool(host='localhost', port=11434): Max retries exceeded with url: /api/chat",
            Overloaded,
        ),
        (
            "Error calling Gemini for feed 3: 503 Service Unavailable",
            Overloaded,
        ),
        (
            "Gemini call failed for feed 3: 503 Service Unavailable",
            Overloaded,
        ),
    ]);
}

#[test]
fn a_whole_error_counts_after_an_apology_or_a_title() {
    expect_classes(&[
        (
            "Sorry, I could not finish: Error code: 503 - {'error': {'code': 503, 'status': 'UNAVAILABLE'}}",
            Overloaded,
        ),
        (
            "Item \"Why we like tea\" failed: 503 UNAVAILABLE. {'error': {'code': 503, 'status': 'UNAVAILABLE'}}",
            Overloaded,
        ),
    ]);
}

#[test]
fn talk_of_errors_is_no_error() {
    expect_nothing(&[
        "Title: Rate limit reached for gpt-4 in organization",
        "Translating: OpenAI error: insufficient_quota confuses newcomers",
        "Processing article 4/20: OpenAI Error 429: Too Many Requests",
        "[HN] Claude Code error: rate limit reached after 5 minutes",
        "[WARN] OpenAI: HTTP 403",
        "WARNING Anthropic: status 404, skipping",
        "Customers posted this: Error code: 503 - {'error': {'code': 503, 'status': 'UNAVAILABLE'}}",
        "Summary: Claude's API gave Error code: 529 all night",
        "[2/9] Summarizing: Claude API Error: 529 Overloaded",
        "Gemini API error 429 annoys developers again",
        "Calls to Claude failed with 529 errors on Friday",
        "> Error: 429 is the answer of OpenAI to haste",
        "Gemini ClientError 429 RESOURCE_EXHAUSTED on the very first call of the day after a long pause",
        "Summarized: Gemini API Error 429 RESOURCE_EXHAUSTED for beginners",
        "❌ Left out (score 3): Claude usage limit reached for all",
        "WARNING Duplicate item: Groq rate limit exceeded for free plans",
        "⚠ Google says the model is overloaded this week",
        "要約: Gemini API error: 429 が増えた",
        "Claude 出现大量 529 overloaded 错误，现已恢复。",
        "a1b2c3d Retry on Gemini API error: 503 Service Unavailable",
        "fix(llm): Gemini API error: 503 is retried",
        "ci(nightly): let Gemini HTTP 503 pass",
        "Groq responds with status 429 to a hasty caller.",
        "Gemini blocked again: ACME blames overloaded servers",
        "| Gemini API error: 429 | wait a minute |",
        "  ✓ survives Gemini API error: 503 Service Unavailable",
        "tests/test_a.py::test_b[Error code: 429 - rate_limit_error] PASSED",
    ]);
}

#[test]
fn care_and_counts_are_no_error() {
    expect_nothing(&[
        "Rate limiting Gemini calls, sleeping 6s",
        "WARNING Gemini is close to its daily limit, switching to the small model",
        "WARNING GEMINI_API_KEY is not set",
        "INFO gemini: retry on status 429 and 503",
        "Gemini: 503 tokens sent, skipping the cache",
        "gemini totals: ok=9 failed: 0 overloaded: 0",
    ]);
}

#[test]
fn other_services_are_left_out_even_when_they_name_a_model() {
    expect_nothing(&[
        "ERROR r/ClaudeAI: HTTP Error 429: Too Many Requests",
        "ERROR openai/codex: HTTP Error 403: rate limit exceeded",
        "WARNING: Retrying after ReadTimeoutError(\"timed out\"): /simple/anthropic/",
        "gmail failed: {\"error\": {\"code\": 429, \"status\": \"RESOURCE_EXHAUSTED\"}}",
        "Failed to post the Gemini digest to Mastodon: 429 Too Many Requests",
        "Error reading \"Claude turns three\": HTTP 403",
        "Weather API error: 503 Service Unavailable",
        "Could not install the gemini tool: download timed out",
        "Error: gemini-notes not kept, artifact storage quota reached",
    ]);
}

#[test]
fn a_name_that_only_resembles_another_service_hides_nothing() {
    expect_classes(&[
        (
            "Error in lib/R/ask.R for gemini: 503 Service Unavailable",
            Overloaded,
        ),
        (
            "build: Gemini API error: 503 Service Unavailable",
            Overloaded,
        ),
    ]);
}

#[test]
fn housekeeping_of_an_sdk_is_no_error() {
    let prices = "WARNING litellm.main: could not load the cost map: timed out";
    expect_nothing(&[
        prices,
        "WARNING openai.agents [non-fatal] Tracing is down: HTTP 502",
        "ERROR gemini client failed to export telemetry: connection reset",
    ]);
    expect_classes(&[(
        &format!("{prices}\nlitellm.RateLimitError: slow down"),
        Ambiguous429,
    )]);
}

#[test]
fn printed_source_code_is_no_error() {
    expect_nothing(&[
        "def ask():\n    log(\"Gemini API error: 429 Too Many Requests\")",
        "+  throw new Error(\"Gemini API error: 503 Service Unavailable\");",
        "MESSAGE = \"openai.RateLimitError: Error code: 429\"",
    ]);
}

#[test]
fn an_error_after_printed_source_code_is_found() {
    expect_classes(&[(
        "try:\n    ask()\nGemini API error: 503 Service Unavailable",
        Overloaded,
    )]);
}

#[test]
fn source_code_on_the_seam_of_two_blocks_is_still_source_code() {
    let function = format!(
        "def ask():\n{}",
        "    Gemini API error: 503 Service Unavailable\n".repeat(40)
    );
    assert_eq!(scan(function.repeat(40).as_bytes(), 4096), None);
}

#[test]
fn decoration_and_wrapping_change_nothing() {
    let each = |dress: fn(&str) -> String| daily().lines().map(dress).collect::<String>();
    let flat = daily()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace('"', "'");
    let logs = [
        each(|line| format!("2026-07-14T12:00:00.1234567Z {line}\r\n")),
        each(|line| format!("news\tRun digest\t2026-07-14T12:00:00.1234567Z {line}\n")),
        each(|line| format!("\x1b[31m{line}\x1b[0m\n")),
        each(|line| format!("│ {line:110} │\n")),
        flat.replace("PerDay", "Per\nDay"),
        flat[..flat.find("PerProject").unwrap()].to_owned(),
    ];
    for log in logs {
        assert_eq!(scan(log.as_bytes(), 4096), Some(DailyQuota), "{log}");
    }
}

#[test]
fn an_error_is_found_wherever_it_lies_in_a_long_log() {
    for lines in (3990..4110).step_by(10) {
        let log = "item is fine\n".repeat(lines - 320) + &daily() + &"item is fine\n".repeat(9000);
        assert_eq!(scan(log.as_bytes(), 65_536), Some(DailyQuota), "{lines}");
    }
}

#[test]
fn an_error_is_found_after_an_endless_line_and_after_a_flood() {
    let endless = "x".repeat(64 << 20) + "\n" + &daily();
    assert_eq!(scan(endless.as_bytes(), 1 << 20), Some(DailyQuota));
    let flood = format!("gemini is within its quota {}\n", "and so on ".repeat(200)).repeat(1600)
        + &daily();
    assert_eq!(scan(flood.as_bytes(), 1 << 20), Some(DailyQuota));
}

#[test]
fn damaged_logs_never_panic() {
    let mut random = fastrand::Rng::with_seed(11);
    let samples: Vec<String> = FAILURES
        .iter()
        .map(|case| case.0)
        .chain(HEALTHY)
        .map(String::from)
        .chain([daily()])
        .collect();
    for _ in 0..1500 {
        let sample = &samples[random.usize(..samples.len())];
        scan(&mutate(&mut random, sample), 64);
    }
}
