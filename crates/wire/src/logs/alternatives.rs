//! A pattern made of named pieces, so that each can be read and tested alone.

use guard_base::pattern::Pattern;

pub struct Alternatives {
    /// All the pieces as one expression, so that a text is searched once.
    pub any: Pattern,
    /// The name and expression of each.
    #[cfg(test)]
    pub pieces: &'static [(&'static str, &'static str)],
}

/// Each piece follows `start`, which holds any flags and text that they share.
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
