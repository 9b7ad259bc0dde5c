//! Plain words that the log scanner searches for before any regular expression runs, so that healthy output costs
//! little. The words that belong to one built-in provider are in its row of the catalog.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::catalog::Provider;

/// Words that suggest a language model, unless they stand in a URL.
const NAMES: &[&str] = &[
    "cohere.",
    "cohereex",
    "cohere api",
    "ollama",
    "llama",
    "bedrock",
    "llm",
    "langchain",
    "github models",
    "copilot",
    "chat completion",
    "chatcompletion",
    "generatecontent",
    "generate_content",
    "generating content",
    "provider returned",
    "context window",
    "max_tokens",
    "maxoutputtokens",
    "thinking budget",
    "thinking_budget",
    "thinking level",
    "this model",
    "the model",
    "modelnotfound",
    "ai error",
    "ai api",
    "language model",
];
/// What a model's clients print around an error, though another service's may too.
const WRAPPERS: &[&str] = &[
    "api error: ",
    "apistatuserror",
    "apiconnectionerror",
    "apitimeouterror",
    "ratelimiterror",
    "got status",
    "api_error",
    "api_core.exceptions.",
    "resourceexhausted:",
    "resource_exhausted",
    "invalid_argument",
    "failed_precondition",
    "503 unavailable",
    "500 internal.",
    "'status': 'not_found",
    "\"status\": \"unavailable",
    "\"status\":\"unavailable",
    "error code: ",
    "permission_denied. ",
    "raised resourceexhausted",
    "raised ratelimit",
    "internalservererror: ",
    "error, status code: ",
];
/// Hosts, codes and wordings that only a model's API or its clients produce.
const MARKS: &[&str] = &[
    "api.cohere.",
    "models.github.ai",
    "models.inference.",
    "/chat/completions",
    "/v1/messages",
    ":11434",
    "litellm.",
    "ai_apicallerror",
    "ai_retryerror",
    "invokemodel",
    "converse operation",
    "conversestream",
    "invalid_request_error",
    "overloaded_error",
    "rate_limit_error",
    "authentication_error",
    "not_found_error",
    "insufficient_quota",
    "context_length",
    "raw_status_code",
    "too_many_tokens_error",
    "too_many_requests_error",
    "usage_limit_reached",
    "userbymodel",
    "tokens_limit_reached",
    "tokens per min",
    "tokens per day",
    "tokens per \\",
    "free-models-per",
    "exceeded your current quota",
    "resource has been exhausted",
    "user location is not",
    "prepayment credits",
    "credit balance is too",
    "credit balance too",
    "input token count",
    "maximum context length",
    "prompt is too long",
    "quick accessor",
    "model is overloaded",
    "experiencing high demand",
    "exhausted your capacity",
    "exhausted your daily quota",
    "hit your limit",
    "hit your usage limit",
    "hit your session limit",
    "hit your weekly limit",
    "no endpoints found",
    "incorrect api key provided",
    "rate-limited upstream",
    "requires more credits",
    "out of extra usage",
    "please run /login",
    "blockedprompt",
    "stopcandidate",
    "service tier capacity",
    "unsupported_country",
    "request too large for",
    "terminalquota",
    "territory not supported",
    "exceeded retry limit, last",
    "stream disconnected before",
    "too many tokens",
    "would exceed your account",
    "would exceed the rate limit",
    "unsupported parameter: '",
    "unsupported value: '",
    "specified api usage",
    "error-code-429",
    "no capacity available for",
    "is not supported with this model",
    "quota will reset after",
    "s0 pricing tier",
    "content management policy",
    "monthly included credits",
    "using a trial key",
    "model stream ended",
    "quotaid",
    "api key not valid",
    "monthly spending cap",
    "402 insufficient balance",
    "api deployment for this",
    "malformed function call",
    "unable to submit request because",
    "no longer available to new users",
    "harmblockthreshold",
    "harm_category_",
    "generatecontentrequest.",
    "port=11434",
    "transientaiexception",
    "账户已达到速率限制",
    "账户已欠费",
    "当前使用该api的并发",
];
/// Words that are too common to prove anything, but are part of an error in `signs::BARE`, which must not be missed.
const HINTS: &[&str] = &[
    "limit reached",
    "invalid api key",
    "api key expired",
    "limit exceeded",
    "quota exceeded for",
    "rate limit is exceeded",
    "selected model",
];
/// Every error that the scanner knows holds at least one of these words.
const TROUBLE: &[&str] = &[
    "error",
    "exception",
    "fail",
    "limit",
    "quota",
    "exhaust",
    "exceed",
    "overload",
    "unavailable",
    "credit",
    "not supported",
    "not found",
    "blocked",
    "invalid",
    "incorrect",
    "too many",
    "too long",
    "too large",
    "high demand",
    "empty",
    "maximum context",
    "usage",
    " 40",
    " 41",
    "429",
    " 50",
    " 529",
    "status",
    "capacity",
    "disconnected",
    "unsupported",
    "not valid",
    "not exist",
    "not set",
    "depleted",
    "400 ",
    "401 ",
    "403 ",
    "404 ",
    "503 ",
    "cap.",
    "no endpoints",
    "/login",
    "out of room",
    "malformed",
    "timed out",
    "timeout",
    "denied",
    "forbidden",
    "unauthori",
    "safety",
    "no content",
    "finish",
];

pub static NAME: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(&names()));
pub static WRAPPER: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(WRAPPERS));
pub static MARK: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(&marks()));
/// Finds any word that ties a text to a model.
pub static SUBJECT: LazyLock<AhoCorasick> =
    LazyLock::new(|| searcher(&[&names(), WRAPPERS, &marks(), HINTS].concat()));
/// Finds any word that tells of a failure.
pub static PROBLEM: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(TROUBLE));

/// A quick look that lets almost all healthy output pass without a regular expression.
pub fn may_hold_error(block: &[u8]) -> bool {
    // Encoded data and progress marks have no space, and looking for one byte is the fastest search there is.
    block.contains(&b' ') && SUBJECT.is_match(block) && PROBLEM.is_match(block)
}

fn names() -> Vec<&'static str> {
    let of_providers = Provider::ALL
        .into_iter()
        .flat_map(|provider| provider.profile().log_names);
    of_providers.chain(NAMES).copied().collect()
}

fn marks() -> Vec<&'static str> {
    let of_providers = Provider::ALL
        .into_iter()
        .flat_map(|provider| provider.profile().log_marks);
    of_providers.chain(MARKS).copied().collect()
}

fn searcher(words: &[&str]) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(words)
        .expect("constant words")
}
