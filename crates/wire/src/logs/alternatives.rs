//! Builds one of the log scanner's long regular expressions from named pieces, so that each piece can be read alone,
//! and tested alone in `pattern_tests.rs`.

use guard_base::pattern::Pattern;

/// A regular expression that matches where any of its pieces does.
pub struct Alternatives {
    /// All the pieces as one expression, so that a text is searched once.
    pub any: Pattern,
    /// The name and expression of each.
    #[cfg(test)]
    pub pieces: &'static [(&'static str, &'static str)],
}

/// Makes `Alternatives` from a list of `name: expression`. An optional first item, `start`, holds flags and text that
/// come before every piece.
macro_rules! alternatives {
    (start: $start:literal, $first:ident: $source:literal, $($name:ident: $other:literal,)*) => {
        Alternatives {
            any: Pattern::new(concat!($start, "(?:", $source, $("|", $other,)* ")")),
            #[cfg(test)]
            pieces: &[
                (stringify!($first), concat!($start, "(?:", $source, ")")),
                $((stringify!($name), concat!($start, "(?:", $other, ")")),)*
            ],
        }
    };
    ($($pieces:tt)*) => { alternatives! { start: "", $($pieces)* } };
}
pub(super) use alternatives;
