//! Turns a download's bytes into text. A byte that makes no character costs only that character.

use encoding_rs::{Encoding, UTF_8};
use feedparser_rs::util::encoding::{detect_encoding, detect_encoding_with_hint};

use guard_base::pattern::Pattern;

/// An XML declaration that names an encoding, with that name as group 1.
static DECLARATION: Pattern =
    Pattern::new(r#"^\s*<\?xml\s[^<>]*?encoding\s*=\s*["']([^"'<>]*)["'][^<>]*>"#);

pub struct Decoded {
    /// The text, without its XML declaration of an encoding, which a parser would apply a second time.
    pub text: String,
    /// Why the text may be garbled, in words that follow a feed's name.
    pub doubt: Option<String>,
}

/// `content_type` is the server's header, and is empty for a local file.
pub fn decoded(bytes: &[u8], content_type: &str) -> Decoded {
    let named = |label: &str| Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8);
    // The standard's order is the byte order mark, the server's charset, the XML declaration, and then UTF-8.
    let standard = named(detect_encoding_with_hint(bytes, Some(content_type)));
    let declared = named(detect_encoding(bytes));
    let fits = |encoding: &'static Encoding| !encoding.decode(bytes).2;
    // Servers often send a default charset, and declarations outlive a move to UTF-8, so the bytes may overrule either.
    let encoding = if is_utf8(bytes) {
        UTF_8
    } else if !fits(standard) && fits(declared) {
        declared
    } else {
        standard
    };
    let (text, _, has_invalid_bytes) = encoding.decode(bytes);

    let do_disagree = DECLARATION.is_in(&text) && standard != declared && !is_utf8(bytes);
    // Any bytes fit a single-byte encoding, so only a fit of another kind proves the declaration right.
    let is_settled = encoding == declared && !declared.is_single_byte();
    let doubt = if do_disagree && !is_settled {
        Some(format!(
            "may be garbled: its server says {}, it declares {}, and it was read as {}",
            standard.name(),
            declared.name(),
            encoding.name()
        ))
    } else if has_invalid_bytes {
        Some(format!(
            "has bytes that are not valid {}, which are shown as \u{fffd}",
            encoding.name()
        ))
    } else {
        None
    };
    Decoded {
        text: DECLARATION.replace(&text, ""),
        doubt,
    }
}

/// Text in another encoding is next to never valid UTF-8. The exceptions are ISO-2022-JP, which has escape characters,
/// and UTF-16, which has zeros.
fn is_utf8(bytes: &[u8]) -> bool {
    let has_escape_or_zero = memchr::memchr2(0x1b, 0, bytes).is_some();
    str::from_utf8(bytes).is_ok() && !has_escape_or_zero
}
