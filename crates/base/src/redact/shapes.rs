//! Finds secrets whose values the redactor was never told, by their shape: a provider's prefix, or their place in a
//! URL or a header.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::{Regex, RegexBuilder};

/// A match of one of these is always a secret. Where a pattern has a group, only that group is masked.
const CERTAIN: &[&str] = &[
    // Google
    r"AIza[\w-]{30,}|\bAQ\.[\w-]{30,}|\bya29\.[\w.-]{20,}|\bGOCSPX-[\w-]{20,}",
    // Groq, Hugging Face, Replicate, npm, Stripe, ntfy
    r"\b(?:gsk|hf|r8|npm|[sr]k_live|tk)_[[:alnum:]]{24,}",
    // GitHub
    r"\bgh[pousr]_[\w.-]{19,}\w|\bgithub_pat_\w{20,}",
    // Slack, AWS
    r"\b(?:xox[a-z]|xapp)-[\w-]{10,}|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    // JSON web tokens, Telegram
    r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*|\d{6,}:AA[\w-]{30,}",
    // Webhooks. Some clients print the path without its host.
    r"(?:hooks\.slack(?:-gov)?\.com/\w+|/api(?:/v\d+)?/webhooks|/bot/v2/hook|/webhookb2)/([\w@/-]{16,})",
    r"/services/(T[0-9A-Z]+/B[0-9A-Z]+/\w{16,})|hc-ping\.com/([\w/-]{16,})",
    // Credentials in a query (`?key=…`), in a URL's login (`://user:…@`) and in an `Authorization` header
    r#"(?i)[?&](?:amp;)?(?:key|api[_-]?key|(?:\w+_)?(?:token|secret)|sig|(?:x-\w+-)?signature|password|auth)=([^\s&#"'`<>()\[\]{},;\\]{6,})"#,
    r#"://[^\s/:@"'\\]*:([^\s/"'\\]+)@"#,
    r#"(?i)authorization["']?\s*[:=,]\s*b?["']?(?:bearer|basic)\s+([\w.~+/=-]{12,})"#,
];

/// A private key that is whole, lacks its end, or lacks its start. These patterns look far ahead, so they are not
/// joined with the others, whose search they would slow.
const PRIVATE_KEY: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:-{0,2}[^-])*-----END [A-Z ]*-----",
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s+[[:alnum:]+/=]{16,})+",
    r"(?:[[:alnum:]+/]{40,}\s+)+[[:alnum:]+/=]*\s*-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
];

/// A match of one of these is a secret only if it looks generated, since prose and page names take these forms too.
const LIKELY: &[&str] = &[
    // OpenAI, Anthropic, OpenRouter, DeepSeek, Cerebras, xAI, Perplexity, NVIDIA, Tavily, GitLab
    r"\b(?:sk|csk|xai|pplx|nvapi|tvly|glpat)-[\w-]{20,}",
    // The token in `Bearer …`
    r"(?i)\bbearer\s+([\w.~+/=-]{16,})",
    // The value in an assignment such as `api_key = "…"` or `"password": "…"`
    r#"(?i)(?:(?:api|access|secret|private)[ _-]?key|secret|token|passw(?:or)?d|authorization)["']?\s*[:=]\s*b?["']?([\w.~+/-]{12,}=*)"#,
];

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [CERTAIN, PRIVATE_KEY, LIKELY].map(|patterns| {
        let any = format!("(?:{})", patterns.join(")|(?:"));
        RegexBuilder::new(&any)
            .unicode(false)
            .build()
            .expect("a constant pattern")
    })
});

/// Where `text` holds something that is shaped like a secret.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let [certain, private_key, likely] = &*PATTERNS;
    let generated = places(likely, text).filter(|place| looks_generated(&text[place.clone()]));
    places(certain, text)
        .chain(places(private_key, text))
        .chain(generated)
        .collect()
}

/// The range of each match, or of its group if it has one.
fn places(pattern: &Regex, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    pattern
        .captures_iter(text)
        .filter_map(|groups| Some(groups.iter().flatten().last()?.range()))
}

/// Whether `value` reads as random characters, not as words joined by hyphens or a number. It does if it has an
/// unbroken run of 8 or more that mixes letters and digits, or any run of 32 or more letters or digits.
pub fn looks_generated(value: &[u8]) -> bool {
    let has = |part: &[u8], kind: fn(&u8) -> bool| part.iter().any(kind);
    value
        .split(|byte| !byte.is_ascii_alphanumeric())
        .any(|run| {
            let mixed = has(run, u8::is_ascii_digit) && has(run, u8::is_ascii_alphabetic);
            (mixed && run.len() >= 8) || run.len() >= 32
        })
}
