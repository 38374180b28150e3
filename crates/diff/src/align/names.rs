//! Takes off a function's name what changes from one build to the next.

/// What GCC and LLVM append, after a dot, to a copy of a function or to a name that must be unique.
const COPIES: [&str; 10] =
    ["isra", "constprop", "lto_priv", "localalias", "clone", "llvm", "__uniq", "specialized", "argprom", "argelim"];
/// The same, for a piece that was split off.
const PIECES: [&str; 3] = ["part", "cold", "__part"];
/// How a demangled C++ name shows a suffix.
const CPP_SUFFIX: &str = " [clone .";
const HASH_DIGITS: usize = 16;

pub fn plain(name: &str) -> &str {
    without_hash(split_suffix(name).0, "::h")
}

pub fn is_piece(name: &str) -> bool {
    split_suffix(name).1.split(['.', ']']).any(|word| PIECES.contains(&word))
}

/// Drops `separator` and a hash of Rust's from the end.
pub fn without_hash<'a>(name: &'a str, separator: &str) -> &'a str {
    let is_hash = |hash: &str| hash.len() == HASH_DIGITS && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
    name.rsplit_once(separator)
        .filter(|(start, hash)| !start.is_empty() && is_hash(hash))
        .map_or(name, |(start, _)| start)
}

/// A suffix begins at the first dot, so Go's `main.run.func1.2` has none.
fn split_suffix(name: &str) -> (&str, &str) {
    let is_added = |word: &str| {
        COPIES.contains(&word)
            || PIECES.contains(&word)
            || !word.is_empty() && word.bytes().all(|it| it.is_ascii_digit())
    };
    let dotted = || name.find('.').filter(|&dot| name[dot + 1..].split('.').all(is_added));
    name.split_at(name.find(CPP_SUFFIX).or_else(dotted).filter(|&start| start > 0).unwrap_or(name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_compiler_added_is_taken_off() {
        for (name, expected, piece) in [
            ("parse.isra.0", "parse", false),
            ("parse.constprop.3.isra.0.cold", "parse", true),
            ("parse.part.12", "parse", true),
            ("parse.llvm.8125462934", "parse", false),
            ("parse.__uniq.1234.llvm.99", "parse", false),
            ("nested.2841", "nested", false),
            ("f(int, ...) [clone .isra.0]", "f(int, ...)", false),
            ("f(int) [clone .lto_priv.0] [clone .cold]", "f(int)", true),
            ("core::fmt::write::h0123456789abcdef", "core::fmt::write", false),
            ("core::fmt::write::h0123456789abcdef.llvm.7", "core::fmt::write", false),
        ] {
            assert_eq!((plain(name), is_piece(name)), (expected, piece), "{name}");
        }
        for name in ["main.run.func1.2", "os.init.0", "a::hash", "call_once{{vtable.shim}}", ".1", "z.so.1+0x10", "f."]
        {
            assert_eq!((plain(name), is_piece(name)), (name, false));
        }
    }

    #[test]
    fn any_name_keeps_a_start_of_itself() {
        let words = [".", "é", "0", "cold", CPP_SUFFIX, "]", "::h", "0123456789abcdef"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let name: String = (0..random.usize(1..7)).map(|_| words[random.usize(..words.len())]).collect();
            assert!(!plain(&name).is_empty() && name.starts_with(plain(&name)), "{name}");
        }
    }
}
