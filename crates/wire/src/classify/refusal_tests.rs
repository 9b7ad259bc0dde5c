//! Tests of what a provider's error reply is taken to mean.

use std::time::Duration;

use crate::diagnosis::Class::*;
use crate::diagnosis::Measure::*;
use serde_json::json;

use crate::test_samples::{DAY, MINUTE, error, gemini_quota, judge};

#[test]
fn the_words_decide_the_class() {
    let cases = [
        (429, "The engine is overloaded right now.", Overloaded),
        (429, "Service tier capacity exceeded.", Overloaded),
        (498, "Flex tier has nothing free.", Overloaded),
        (
            503,
            "Come back in a while. Please retry after 7200 seconds.",
            Overloaded,
        ),
        (429, "Slow down.", Ambiguous429),
        (
            429,
            "Too many requests just now; wait a moment.",
            RateLimited,
        ),
        (429, "请求过于频繁", RateLimited),
        (429, "账号欠费", Billing),
        (403, "The account acme is not active.", Billing),
        (410, "Models are retired here.", ModelGone),
        (429, "Too many concurrent requests.", RateLimited),
        (
            429,
            "Your key is limited to 40 API calls / minute. Enable billing for more.",
            RateLimited,
        ),
        (
            429,
            "Rate limit of 2 per 60s exceeded for UserByModelByMinute.",
            RateLimited,
        ),
        (
            429,
            "Rate limit of 9 per 86400s exceeded for UserByModelByDay.",
            DailyQuota,
        ),
        (429, "Too many tokens per day.", DailyQuota),
        (429, "Your quota will reset after 15h57m40s.", DailyQuota),
        (429, "You have reached your weekly usage limit.", DailyQuota),
        (429, "The model doesn't have a free quota tier.", ZeroQuota),
        (
            429,
            "This would exceed your rate limit of 0 input tokens per minute.",
            ZeroQuota,
        ),
        (
            429,
            "Rate limit reached on tokens per min (TPM): Limit 50, Used 0, Requested 51.",
            TooLarge,
        ),
        (
            429,
            "Rate limit reached on tokens per min (TPM): Limit 50, Used 1, Requested 50.",
            RateLimited,
        ),
        (400, "Your input exceeds the context window.", TooLarge),
        (413, "", TooLarge),
        (429, "The team has used all available credits.", Billing),
        (
            403,
            "The project went past its monthly spending cap.",
            Billing,
        ),
        (
            429,
            "You exceeded your current quota. See https://platform.openai.com/docs",
            Billing,
        ),
        (
            429,
            "You exceeded your current quota. See https://ai.google.dev/docs",
            Ambiguous429,
        ),
        (400, "API key expired.", Auth),
        (400, "This organization has been disabled.", Auth),
        (401, "Who are you?", Auth),
        (
            400,
            "The free tier is not available in your country. Please enable billing.",
            Region,
        ),
        (
            400,
            "The model `old-7b` has been decommissioned.",
            ModelGone,
        ),
        (
            403,
            "Project `p` does not have access to model `big-2`",
            ModelGone,
        ),
        (404, "File files/abc was not found.", Other),
        (400, "top_p is deprecated for this model.", BadParameter),
        (
            400,
            "Unknown name \"thinkingConfig\" at 'generation_config'.",
            BadParameter,
        ),
        (
            400,
            "max_tokens: 90000 > 64000, which is the maximum allowed",
            BadParameter,
        ),
        (400, "Unknown parameter: 'verbose'.", BadParameter),
        (
            400,
            "System instruction is not enabled for small-1.",
            BadParameter,
        ),
        (
            400,
            "Tool use together with search is unsupported.",
            BadParameter,
        ),
        (
            400,
            "Only block_most is supported for safetySetting.",
            BadParameter,
        ),
        (
            400,
            "The value for `frames` is out of bounds.",
            BadParameter,
        ),
        (
            400,
            "Invalid fields for schema with types object in response_format.",
            Other,
        ),
        (400, "Unsupported value in content[2].", Other),
        (400, "tools.0.input_schema must be a JSON Schema.", Other),
        (422, r#"extra_forbidden at ["body", "user"]"#, BadParameter),
        (
            422,
            r#"extra_forbidden at ["body", "messages", 2, "name"]"#,
            Other,
        ),
        (
            400,
            "The maximum tokens asked for exceed the limit, which is 900.",
            BadParameter,
        ),
        (400, "The picture exceeds 5 MB.", TooLarge),
        (404, "That model no longer exists.", ModelGone),
        (400, "request.model: wrong model name format", ModelGone),
        (400, "Requests from this address are blocked.", Auth),
        (400, "Reauthentication is needed.", Auth),
        (429, "Slow down during your 7-day trial.", Ambiguous429),
        (400, "Invalid schema for response_format 'story'.", Other),
        (
            400,
            "messages.3.content.0: invalid signature in thinking block",
            Other,
        ),
        (400, "Invalid image for big-2-thinking.", Other),
        (
            400,
            "The prompt triggered the content management policy.",
            Blocked,
        ),
        (403, "Your input was flagged for violence.", Blocked),
    ];
    for (status, message, class) in cases {
        assert_eq!(
            judge(status, &[], &error(message)).unwrap().class,
            class,
            "{message}"
        );
    }
}

#[test]
fn a_daily_quota_is_found_in_any_wrapping() {
    let body = gemini_quota(&[(MINUTE, Some("5")), (DAY, Some("20"))]);
    let cut = &body[..body.find("\"20\"").unwrap() + 4];
    for wrapped in [
        body.clone(),
        format!("[{body}]"),
        error(&body),
        error(&error(&body)),
        cut.to_owned(),
    ] {
        let found = judge(429, &[], &wrapped).unwrap();
        assert_eq!(
            (found.class, found.limit, found.measure),
            (DailyQuota, Some(20), Some(RequestsPerDay))
        );
        assert_eq!(
            (found.quota.as_deref(), found.model.as_deref()),
            (Some(DAY), Some("gemini-9-flash"))
        );
        assert!(
            found.message.starts_with("You exceeded") && found.message.ends_with("details."),
            "{}",
            found.message
        );
    }
}

#[test]
fn violations_without_values_mean_zero_only_when_minute_and_day_are_both_hit() {
    assert_eq!(
        judge(429, &[], &gemini_quota(&[(MINUTE, None), (DAY, None)]))
            .unwrap()
            .class,
        ZeroQuota
    );
    assert_eq!(
        judge(429, &[], &gemini_quota(&[(DAY, None)]))
            .unwrap()
            .class,
        DailyQuota
    );
}

#[test]
fn a_header_gives_the_limit_only_of_the_quota_that_was_hit() {
    let headers = [
        ("x-ratelimit-limit-requests-day", "900"),
        ("x-ratelimit-remaining-requests-day", "7"),
        ("x-ratelimit-limit-tokens-minute", "6000"),
        ("x-ratelimit-remaining-tokens-minute", "12"),
    ];
    let hit = |message| {
        judge(429, &headers, &error(message))
            .map(|found| (found.limit, found.measure))
            .unwrap()
    };
    assert_eq!(
        hit("Tokens per minute limit exceeded"),
        (Some(6000), Some(TokensPerMinute))
    );
    assert_eq!(
        hit("Tokens per day limit exceeded"),
        (None, Some(TokensPerDay))
    );
    assert_eq!(hit("Slow down"), (None, None));
}

#[test]
fn groq_counts_requests_by_the_day_and_openai_by_the_minute() {
    for (sign, class, measure) in [
        ("x-groq-region", DailyQuota, RequestsPerDay),
        ("openai-version", RateLimited, RequestsPerMinute),
    ] {
        let headers = [
            (sign, "1"),
            ("x-ratelimit-limit-requests", "30"),
            ("x-ratelimit-remaining-requests", "0"),
        ];
        let found = judge(429, &headers, "").unwrap();
        assert_eq!(
            (found.class, found.limit, found.measure),
            (class, Some(30), Some(measure))
        );
    }
}

#[test]
fn waits_are_read_in_every_form() {
    let wait = |headers: &[(&'static str, &str)], message: &str| {
        judge(429, headers, &error(message)).unwrap().wait
    };
    let millis = |amount| Some(Duration::from_millis(amount));
    assert_eq!(wait(&[], "Please try again in 7m12.5s."), millis(432_500));
    assert_eq!(wait(&[], "Please try again in 250ms. Thanks"), millis(250));
    assert_eq!(
        wait(&[], "Try again in 1 day 2 hours 3 minutes."),
        millis(93_780_000)
    );
    assert_eq!(
        wait(&[], "retryDelay: 0s. Please retry in 500ms."),
        millis(500)
    );
    assert_eq!(
        wait(&[], "You will regain access on 2026-07-15 at 00:00 UTC."),
        millis(43_200_000)
    );
    assert_eq!(
        wait(&[], "Limit hit, resets 9am (Europe/Paris)"),
        millis(19 * 3_600_000)
    );
    assert_eq!(wait(&[("retry-after", "3")], ""), millis(3000));
    assert_eq!(
        wait(&[("retry-after", "3"), ("retry-after-ms", "2500")], ""),
        millis(2500)
    );
    let later = ("retry-after", "Tue, 14 Jul 2026 12:01:00 GMT");
    assert_eq!(wait(&[later], ""), millis(60_000));
    assert_eq!(
        wait(&[later, ("date", "Tue, 14 Jul 2026 12:00:50 GMT")], ""),
        millis(10_000)
    );
    assert_eq!(
        wait(
            &[
                ("x-ratelimit-remaining", "0"),
                ("x-ratelimit-reset", "1784030405000")
            ],
            ""
        ),
        millis(5000)
    );
    assert_eq!(
        wait(
            &[
                ("x-ratelimit-remaining-tokens", "9"),
                ("x-ratelimit-reset-tokens", "4s")
            ],
            ""
        ),
        None
    );
    assert_eq!(
        wait(&[("retry-after", "-1")], "Retrying in 4 seconds"),
        None
    );
    assert_eq!(
        wait(&[], &format!("Try again in {}s", "9".repeat(400))),
        millis(366 * 86_400_000)
    );
}

#[test]
fn the_rejected_setting_is_named_in_the_message() {
    let body = json!({ "error": { "message": "Unsupported value.", "param": "reasoning.effort" } });
    let found = judge(400, &[], &body.to_string()).unwrap();
    assert_eq!(
        (found.class, found.message.as_str()),
        (BadParameter, "Unsupported value. (param: reasoning.effort)")
    );
}

#[test]
fn model_output_quoted_in_an_error_is_not_read() {
    let body = json!({ "error": { "message": "Bad JSON.", "failed_generation": "Their \"credit balance is too low\"" } });
    assert_eq!(judge(400, &[], &body.to_string()).unwrap().class, Other);
}
