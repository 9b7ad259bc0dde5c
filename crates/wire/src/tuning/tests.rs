//! Tests of how a rejected output cap is lowered.

use serde_json::json;

use crate::classify::classify;
use crate::diagnosis::Class;
use crate::request::Dialect;
use crate::test_samples::now;
use crate::tuning;

#[test]
fn the_ceiling_is_read_from_each_providers_words() {
    let cases = [
        (
            "max_tokens is too large: 200000. This model supports at most 16384 completion tokens, whereas you provided 200000.",
            Some(16384),
        ),
        (
            "max_tokens: 200000 > 64000, which is the maximum allowed number of output tokens for claude-9-150000",
            Some(64000),
        ),
        (
            "It has a maxOutputTokens value of 200000 but the supported range is from 1 (inclusive) to 65537 (exclusive).",
            Some(65536),
        ),
        (
            "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window`",
            Some(8192),
        ),
        (
            "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
            Some(8192),
        ),
        (
            "<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1,512]",
            Some(512),
        ),
        ("max_tokens参数非法：限制数值范围[1,131072]", Some(131_072)),
        (
            "max_tokens (200000) exceeds the model's maximum output tokens (32,768) (ref: 3761884e-99999-4c46)",
            Some(32768),
        ),
        ("max_tokens must be less than 4097", Some(4096)),
        ("<400> max_tokens is out of range", None),
        (
            "`max_tokens` must be greater than `thinking.budget_tokens`, which is 1024",
            None,
        ),
        ("top_k must be less than 1000", None),
    ];
    let bodies = [
        (Dialect::Chat, r#"{"max_completion_tokens":N}"#),
        (Dialect::Messages, r#"{"max_tokens":N,"model":"m"}"#),
        (Dialect::Responses, r#"{"max_output_tokens":N}"#),
        (
            Dialect::Gemini,
            r#"{"generationConfig":{"maxOutputTokens":N,"seed":1}}"#,
        ),
    ];
    for (message, ceiling) in cases {
        let error = json!({"error": {"message": message}}).to_string();
        let diagnosis = classify(400, &Default::default(), error.as_bytes(), now()).unwrap();
        assert_eq!(diagnosis.class, Class::BadParameter, "{message}");
        let complaint = tuning::Complaint {
            message: &diagnosis.message,
            error: &error,
            is_about_a_setting: true,
            is_substitute: false,
        };
        for (dialect, body) in bodies {
            let with = |cap: u64| body.replace('N', &cap.to_string());
            let known = tuning::find(dialect, with(200_000).as_bytes(), &complaint);
            let sent =
                |cap| tuning::apply(dialect, with(cap).as_bytes(), &known).map(|(body, _)| body);
            assert_eq!(
                (sent(200_000), sent(100)),
                (ceiling.map(|ceiling| with(ceiling).into()), None),
                "{message}"
            );
        }
    }
}
