//! Redaction of large inputs and of the reference samples. Its other tests are beside its code.

use guard_base::redact::Redactor;
use serde_json::Value;

use crate::support;

/// Keys are made at run time, so that no scanner takes this file for a leak.
fn random(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    "q7Z"
        .chars()
        .chain(std::iter::repeat_with(|| rng.alphanumeric()))
        .take(length)
        .collect()
}

#[test]
fn repetitive_text_is_cleaned_in_one_pass() {
    let key = format!("AIza{} ", random(40));
    for unit in [
        key.as_str(),
        "-----BEGIN PRIVATE KEY-----",
        "://a:",
        r"\\%25",
        "?a_",
        "A",
    ] {
        let started = std::time::Instant::now();
        let cleaned =
            Redactor::default().clean(&format!("{} {key}", unit.repeat(200_000 / unit.len())));
        assert!(
            !cleaned.contains("AIza") && started.elapsed().as_secs() < 20,
            "{unit}"
        );
    }
}

#[test]
#[ignore = "needs the reference samples"]
fn reference_errors_without_a_key_pass_unchanged() {
    let mut changed = Vec::new();
    for file in ["errors/http.jsonl", "errors/logs.jsonl"] {
        for row in std::fs::read_to_string(support::reference(file))
            .unwrap()
            .lines()
        {
            let row: Value = serde_json::from_str(row).unwrap();
            let lines = row
                .as_object()
                .unwrap()
                .values()
                .filter_map(Value::as_str)
                .flat_map(str::lines);
            let cleaned = lines.map(|line| (line.to_owned(), Redactor::default().clean(line)));
            changed.extend(
                cleaned.filter(|(line, cleaned)| line != cleaned && !line.contains("?key=")),
            );
        }
    }
    assert!(changed.is_empty(), "{changed:#?}");
}
