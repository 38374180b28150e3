//! A function's name, which is demangled only when it is displayed.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use rustix::process::{Resource, getrlimit};
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::sync::LazyLock;

/// Substitutions let a short mangled name stand for an exponentially long one.
const LONGEST_DEMANGLED: usize = 64 << 10;

/// The C++ demangler recurses, at about 1 KiB a level, and we share the program's `ulimit -s`.
static DEEPEST_NESTING: LazyLock<u32> =
    LazyLock::new(|| (getrlimit(Resource::Stack).current.unwrap_or(u64::MAX) / 2048).clamp(1, 256) as u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name<'a> {
    /// As the symbol table has it.
    Symbol(&'a [u8]),
    /// The same, but a C++ template keeps its return type, as in GNU's tools.
    Signature(&'a [u8]),
    /// The PLT stub of this symbol.
    Stub(&'a [u8]),
    /// As a JIT or Go wrote it.
    Text(&'a [u8]),
    /// A function with no symbol, at the address that `objdump` shows for it.
    Stripped {
        file: &'a OsStr,
        address: u64,
    },
    Plain(&'static str),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let brief = DemangleOptions::new().no_return_type();
        match *self {
            Self::Symbol(symbol) => demangle(symbol, brief, f),
            Self::Signature(symbol) => demangle(symbol, DemangleOptions::new(), f),
            Self::Stub(symbol) => demangle(symbol, brief, f).and_then(|()| f.write_str("@plt")),
            Self::Stripped { file, address } => write!(f, "{}+{address:#x}", file.display()),
            Self::Text(text) => f.write_str(&String::from_utf8_lossy(text)),
            Self::Plain(text) => f.write_str(text),
        }
    }
}

/// Splits `name@VERSION` or `name@@VERSION` before the first `@`.
pub fn split_version(symbol: &[u8]) -> (&[u8], &[u8]) {
    symbol.split_at(symbol.iter().position(|&byte| byte == b'@').filter(|&at| at > 0).unwrap_or(symbol.len()))
}

fn demangle(symbol: &[u8], options: DemangleOptions, f: &mut fmt::Formatter) -> fmt::Result {
    let symbol = String::from_utf8_lossy(split_version(symbol).0);
    // Both demanglers also accept plain words, such as `i` for `int`.
    if symbol.starts_with("_Z") || symbol.starts_with("_R") {
        if let Ok(rust) = rustc_demangle::try_demangle(&symbol) {
            return write!(f, "{rust:#}");
        }
        if let Some(cpp) = demangle_cpp(&symbol, options) {
            return f.write_str(&cpp);
        }
    }
    f.write_str(&symbol)
}

fn demangle_cpp(symbol: &str, options: DemangleOptions) -> Option<String> {
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() <= LONGEST_DEMANGLED { Ok(()) } else { Err(fmt::Error) }
        }
    }
    let mut out = Bounded(String::new());
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(*DEEPEST_NESTING)).ok()?;
    parsed.structured_demangle(&mut out, &options.recursion_limit(*DEEPEST_NESTING)).ok()?;
    Some(with_suffixes(&out.0))
}

/// Writes template arguments as compilers and GNU's tools do: `53ul` for `(unsigned long)53`.
fn with_suffixes(name: &str) -> String {
    const SUFFIXES: [(&str, &str); 5] = [
        ("unsigned int", "u"),
        ("long", "l"),
        ("unsigned long", "ul"),
        ("long long", "ll"),
        ("unsigned long long", "ull"),
    ];
    let mut pieces = name.split('(');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |mut name, piece| {
        let literal = piece.split_once(')').and_then(|(cast, rest)| {
            let (_, suffix) = SUFFIXES.iter().find(|(known, _)| *known == cast)?;
            let (number, rest) = rest.split_at(rest.find(|next| !matches!(next, '-' | '0'..='9'))?);
            (!number.is_empty()).then_some([number, suffix, rest])
        });
        name.extend(literal.unwrap_or(["(", piece, ""]));
        name
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_their_source_does() {
        for (symbol, expected) in [
            ("_ZN5shape4areaEdi", "shape::area(double, int)"),
            ("_Z3maxIiET_S0_S0_", "max<int>(int, int)"),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_RNvNtCs1234_4demo5shape4area", "demo::shape::area"),
            ("_Z1fILm53ELln2ELi1EEvl", "f<53ul, -2l, 1>(long)"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("i", "i"),
            ("_Znonsense", "_Znonsense"),
        ] {
            assert_eq!(Name::Symbol(symbol.as_bytes()).to_string(), expected);
        }
        assert_eq!(Name::Stub(b"_Znwm").to_string(), "operator new(unsigned long)@plt");
    }
}
