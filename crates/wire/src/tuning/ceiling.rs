//! Reads from a provider's refusal how many output tokens a request may ask for. `tuning` then lowers the request's
//! output cap (`max_tokens` and the like) to that number. Here, `sent` is the cap that the refused request had.

use guard_base::pattern::Pattern;

/// The lowest number that counts as a ceiling. Smaller ones are HTTP statuses and the low ends of ranges.
const LOWEST: u64 = 512;

/// Words that name the output cap.
static CAP: Pattern = Pattern::new(
    r"max(?:imum)?[_ ]?(?:completion|output|new)?[_ ]?tokens|(?:output|completion) tokens",
);
/// Words that say that a number is too high, or how high it may be.
static BOUND: Pattern = Pattern::new(
    r"at most|up to|less than|greater than|exceed|too (?:large|high|big)|maximum|range|between|limit|<=|≤| > |范围|超过",
);
/// Words of a bound that depends on this prompt or on the account's balance, and so is not the model's own.
static TEMPORARY: Pattern = Pattern::new(r"(?:input|prompt)[_ ]tokens|afford|budget");
/// Captures three things: a leading `less than`, a number, and a trailing `(exclusive`. The first and the last each
/// mean that the number itself is not allowed. A name such as `gpt-4096` matches in the number's place too, so that its
/// digits are not read as a number.
static NUMBER: Pattern = Pattern::new(
    r"(less than |< )?[`'\x22]?([a-z_][\w./:-]*\w|\d{1,3}(?:,\d{3})+\b|\d[\w-]*)([`'\x22]? ?\(exclusive)?",
);

/// The highest number under `sent` that `message` gives as a bound on the output.
pub fn named(message: &str, sent: u64) -> Option<u64> {
    if !CAP.is_in(message) || !BOUND.is_in(message) || TEMPORARY.is_in(message) {
        return None;
    }
    // Without a space, the range `[1,512]` would read as one number, and `max_tokens:9000` as one name.
    let text = message
        .replace("[1,", "[1, ")
        .replace("[0,", "[0, ")
        .replace("tokens:", "tokens ");
    let bounds = NUMBER.all(&text).filter_map(|[below, number, exclusive]| {
        let is_exclusive = !below.is_empty() || !exclusive.is_empty();
        number
            .replace(',', "")
            .parse::<u64>()
            .ok()?
            .checked_sub(is_exclusive.into())
    });
    bounds.filter(|bound| (LOWEST..sent).contains(bound)).max()
}

/// The result of `room` is rounded down to a multiple of this, because providers only estimate a prompt's size, and so
/// that a report does not list a different cap for each request.
const ROOM_STEP: u64 = 1024;

/// A bound on the prompt and the output cap together.
static WINDOW: Pattern = Pattern::new(
    r"context (?:length|window|size|limit) (?:is|of) (?:only )?(\d+)|must be <= ?(\d+)|\+ \d+ > (\d+)|\blimit:? (\d+)(?:,|\.? requested| \(requested)",
);
/// Captures the tokens of the prompt and the output cap together, as in `requested 9000`.
static TOTAL: Pattern = Pattern::new(r"requested:? (?:about |a total of )?(\d+)");
/// Captures the tokens of the prompt alone, as in `5000 input tokens` or `5000 + 4000 > 8192`.
static PROMPT: Pattern = Pattern::new(r"(\d+) `?(?:inputs?|prompt)`? tokens|(\d+) \+ \d+ >");

/// The output tokens that are left beside the prompt, where `message` refuses the two together.
pub fn room(message: &str, sent: u64) -> Option<u64> {
    let number = |pattern: &Pattern| pattern.value(message)?.parse::<u64>().ok();
    let prompt = number(&PROMPT).or_else(|| number(&TOTAL)?.checked_sub(sent))?;
    let left = number(&WINDOW)?.checked_sub(prompt)?;
    let room = left / ROOM_STEP * ROOM_STEP;
    if (ROOM_STEP..sent).contains(&room) {
        Some(room)
    } else {
        None
    }
}
