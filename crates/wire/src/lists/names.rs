//! Reads what a model's name says about it: its family, tier and version. The fallback `auto`, which picks models from
//! a provider's list, orders its picks by this. A name never shows a price, since a newer `mini` can cost more than an
//! older one. The tables hold single words and not whole names, since whole names last for months at most.

use guard_base::pattern::Pattern;

/// The words that makers use for each tier of size, from the smallest to the largest.
const TIERS: [&[&str]; 4] = [
    &["lite", "nano", "micro", "tiny", "luna"],
    &["flash", "mini", "haiku", "small", "air"],
    &["sonnet", "medium", "plus", "terra"],
    &["pro", "opus", "large", "max", "ultra", "sol"],
];
/// An index in `TIERS`. A word of this tier or below marks a smaller version of a model, as `mini` does.
pub const SMALL_TIER: usize = 1;
const PREVIEW: [&str; 6] = ["preview", "exp", "experimental", "beta", "alpha", "rc"];

/// Models for other work than answering in text, where the list does not say so itself.
static SPECIAL: Pattern = Pattern::new(
    r"embed|rerank|moderat|guard|safety|reward|transcri|translat|whisper|realtime|search|robotics|computer|voxtral|codex
    |orpheus|leanstral|banana
    |\b(?:tts|asr|stt|ocr|mt|audio|speech|voice|live|omni|images?|imagen|imagine|video|veo|lyria|sora|genie|fim|base)\b
    |\b(?:sonar|online|compound)\b",
);
/// The date or revision that ends the name of a snapshot, which is one fixed release, such as `gpt-4o-2024-08-06`. Its
/// alias, `gpt-4o`, leaves that out. `-latest` is matched too.
static SNAPSHOT: Pattern =
    Pattern::new(r"[-@:](?:latest|\d{4}-\d\d-\d\d|\d{8}|\d{6}|\d{4}|00\d|\d\d-\d\d|0)$");

/// The name without the prefixes that Gemini's list and LiteLLM's users add.
pub fn bare(name: &str) -> &str {
    name.trim_start_matches("gemini/")
        .trim_start_matches("models/")
}

/// The name without its date or revision, which is the same for an alias and its snapshots.
pub fn stem(name: &str) -> String {
    SNAPSHOT.replace(&bare(name).to_lowercase(), "")
}

/// The words of the name in lower case, without any `vendor/` before it.
fn words(name: &str) -> Vec<String> {
    let own = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    own.split(['-', '_', ':', '@']).map(str::to_owned).collect()
}

/// The index in `TIERS` of the lowest tier that the name has a word of, so `flash-lite` counts as `lite`.
pub fn tier(name: &str) -> Option<usize> {
    let words = words(name);
    TIERS
        .iter()
        .position(|tier| words.iter().any(|word| tier.contains(&word.as_str())))
}

/// The letters that the name starts with, such as `gemini` or `qwen`.
pub fn family(name: &str) -> String {
    words(name)[0]
        .chars()
        .take_while(|c| c.is_alphabetic())
        .collect()
}

/// The numbers in the name, which put a later version after an earlier one.
pub fn version(name: &str) -> Vec<u64> {
    stem(name)
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

pub fn is_preview(name: &str) -> bool {
    words(name)
        .iter()
        .any(|word| PREVIEW.contains(&word.as_str()))
}

/// Whether the name shows that the model is for other work than answering in text.
pub fn is_special(name: &str) -> bool {
    SPECIAL.is_in(&words(name).join("-"))
}
