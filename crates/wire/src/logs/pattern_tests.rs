//! Each piece of the log scanner's patterns, with a line that it matches and one that it does not.

use guard_base::pattern::Pattern;

use super::alternatives::Alternatives;
use super::quoted::{HEADLINE, LEAD, LINE, SENTENCE};
use super::signs::{BARE, FAILURE, OTHER_SERVICE, SDK};
use super::source::STATEMENT;
use super::unrelated::OWN;

/// A piece's name, a line that it matches, and a line that it does not.
type Example = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
static EXAMPLES: &[(&Alternatives, &[Example])] = &[
    (&FAILURE, &[
        ("exception_name", "openai.RateLimitError: slow down", "except RateLimitError as e"),
        ("exception_path", "google.api_core.exceptions.NotFound: gone", "see exceptions.md for more"),
        ("error_label", "ERROR the call broke", "no errors today"),
        ("failed_action", "Summary failed: no quota", "it never failed"),
        ("blocked_answer", "blocked by filter: SAFETY", "blocked users: none"),
        ("named_status", "status_code=429", "status_code=200"),
        ("status_with_reason", "[429 Too Many Requests]", "429 articles read"),
        ("status_then_retry", "429, retrying soon", "429 items, done"),
        ("other_language", "エラー: 上限", "エラーについての記事"),
    ]),
    (&BARE, &[
        ("quota_spent", "You exceeded your current quota, please check", "He said You exceeded your current quota, please"),
        ("rate_limit", "Tokens per minute limit exceeded - too many", "Tokens per minute: 300"),
        ("plan_limit", "Claude usage limit reached|1760000000", "Claude usage limit reached for many"),
        ("billing", "Credit balance is too low", "Credit balance is too low for some"),
        ("too_large", "prompt is too long: 9 tokens", "prompt is too long to read"),
        ("key_or_region", "Invalid API key · Please run /login", "Invalid API key handling"),
        ("overloaded", "The model is overloaded. Please try again", "The model is overloaded with features"),
        ("model_gone", "models/old-1 is not found for API version v1", "models/old-1 is loaded"),
        ("bad_call", "Unsupported parameter: 'top_p'", "Unsupported parameter names"),
    ]),
    (&SDK, &[
        ("exception", "openai.APIError", "openai.OpenAI()"),
        ("stack_frame", "site-packages/openai/_client.py", "site-packages/requests/api.py"),
        ("error_format", "Error code: 429 - {'error'", "Error code: 2"),
    ]),
    (&OTHER_SERVICE, &[
        ("news_source", "RSS fetch failed", "feedback failed"),
        ("place_to_post", "Discord returned 429", "discordant answer"),
        ("packages_and_code", "npm ERR! 429", "pipeline failed"),
        ("data_service", "Firestore quota exceeded", "Gemini quota exceeded"),
        ("client_library", "googleapiclient.errors.HttpError", "generativelanguage.googleapis.com"),
        ("address", "404 for url: https://example.com/claude", "see https://example.com"),
        ("github_limit", "API rate limit exceeded for user", "Rate limit reached for a model"),
    ]),
    (&LEAD, &[
        ("text_label", "title: Why the ", "subtotal: 4 of "),
        ("item_label", "Fetched: Gemini hit by ", "Fetched 3 feeds, "),
        ("cjk_label", "要約: Gemini ", "要約 "),
        ("people", "Many users report ", "Superusers "),
        ("open_quotation", "it says \"", "it says "),
    ]),
    (&SENTENCE, &[
        ("prose_word", "how to get past ", "Attempt 2 "),
        ("many_words", "one two three four five six seven eight nine ten more words ", "one two three "),
    ]),
    (&LINE, &[
        ("link_or_title", "[An outage](https://example.com)", "[429] Too Many Requests"),
        ("explainer", "Error 429 explained", "Error 429"),
        ("python_warning", "FutureWarning: old", "Warning: 429"),
        ("issue_title", "[Bug] 429 on start", "[Error] 429 on start"),
        ("passed_test", "handles_429 ... ok", "calling ... 429"),
        ("commit", "fix: retry on 429", "error: 429"),
        ("table_row", "| 429 | quota |", "429 | quota"),
        ("scoped_commit", "ci(news): retry on 429", "build: error 429"),
        ("code_or_test_output", "raise RateLimitError", "raised RateLimitError"),
    ]),
    (&HEADLINE, &[
        ("news_wording", "OpenAI admits errors", "OpenAI error 500"),
        ("handled_story", "Gemini errors (score 8)", "Gemini errors (code 8)"),
        ("no_punctuation", "a b c d e f g h i j k l m n", "a b c d e f g: h i j k l m n"),
    ]),
    (&STATEMENT, &[
        ("definition", "def ask(prompt):", "default model used"),
        ("block", "if status == 429:", "if it persists"),
        ("keyword", "raise QuotaError(\"spent\")", "raise the limit"),
        ("import_or_shell", "from openai import OpenAI", "from the provider"),
        ("decorator_or_comment", "// retry on 429", "/ retry"),
        ("call_or_field", "print(\"error 429\")", "Error (429)"),
    ]),
    (&OWN, &[
        ("own_exception", "KeyError: 'date'", "RateLimitError: slow"),
        ("named_program", "cp: cannot stat out.md", "Sorry: cannot do it"),
        ("http_status", "HTTP 404", "HTTP 200"),
        ("publishing", "upload failed", "summary failed"),
    ]),
];

#[test]
fn each_piece_matches_one_line_and_not_the_other() {
    for (pattern, examples) in EXAMPLES {
        let names: Vec<_> = pattern.pieces.iter().map(|piece| piece.0).collect();
        assert_eq!(
            names,
            examples.iter().map(|example| example.0).collect::<Vec<_>>()
        );
        for ((name, source), (_, matching, other)) in pattern.pieces.iter().zip(*examples) {
            let piece = Pattern::new(source);
            assert!(
                piece.is_in(matching) && pattern.any.is_in(matching),
                "{name} misses {matching}"
            );
            assert!(!piece.is_in(other), "{name} matches {other}");
        }
    }
}
