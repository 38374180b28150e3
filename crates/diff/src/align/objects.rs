//! Finds each old executable and library among the new, wherever it has moved.

use super::names::without_hash;
use abacist_recording::{Object, Recording};
use abacist_report::fit::file_name;
use std::collections::{BTreeMap, BTreeSet};

pub fn is_library(path: &str) -> bool {
    library_stem(path).is_some() || path == "[vdso]"
}

/// `libz` for `/lib/libz.so.1.3`.
fn library_stem(path: &str) -> Option<&str> {
    let name = file_name(path);
    name.strip_suffix(".so").or_else(|| Some(name.split_once(".so.")?.0))
}

/// The file's name without a library's version or Cargo's hash, and whether it is a library.
fn identity(path: &str) -> (&str, bool) {
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let stem =
        library_stem(path).map(|stem| stem.rsplit_once('-').filter(|(_, end)| is_version(end)).map_or(stem, |it| it.0));
    (without_hash(stem.unwrap_or(file_name(path)), "-"), stem.is_some())
}

pub fn take_new_paths([old, new]: &mut [Recording; 2]) {
    let paths = [&*old, &*new].map(|it| it.catalog.objects.values().map(|object| &*object.path).collect());
    let moves = moves(paths);
    old.catalog.objects = old.catalog.objects.map(|Object { path, build_id }| Object {
        path: moves.get(&**path).copied().unwrap_or(path).into(),
        build_id: build_id.clone(),
    });
}

/// From old paths to new ones.
fn moves<'a>([old, new]: [BTreeSet<&'a str>; 2]) -> BTreeMap<&'a str, &'a str> {
    let (mut gone, mut added) = (&old - &new, &new - &old);
    let alike =
        |from: &'a str| added.iter().filter(move |to| identity(from) == identity(to)).map(move |&to| (from, to));
    let mut candidates: Vec<_> = gone.iter().copied().flat_map(alike).collect();
    // Of several files of one name, those whose directories end most alike belong together.
    candidates
        .sort_by_key(|(from, to)| from.rsplit('/').zip(to.rsplit('/')).skip(1).take_while(|(a, b)| a == b).count());
    let mut moves = BTreeMap::new();
    for (from, to) in candidates.into_iter().rev() {
        if gone.contains(from) && added.remove(to) {
            gone.remove(from);
            moves.insert(from, to);
        }
    }
    // As in `./before` and `./after`.
    let programs =
        [gone, added].map(|paths| Vec::from_iter(paths.into_iter().filter(|it| it.contains('/') && !is_library(it))));
    if let ([from], [to]) = (&programs[0][..], &programs[1][..]) {
        moves.insert(from, to);
    }
    moves
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_followed_through_moves_versions_and_hashes() {
        let expected = BTreeMap::from([
            ("/old/a/test", "/new/a/test"),
            ("/old/b/test", "/new/b/test"),
            ("/old/deps/bench-0123456789abcdef", "/new/deps/bench-fedcba9876543210"),
            ("/lib/libstd-0123456789abcdef.so", "/lib/libstd-00000000000000ff.so"),
            ("/lib/libc-2.31.so", "/usr/lib/libc.so.6"),
            ("/lib/libz.so.1.2.13", "/lib/libz.so.1.3"),
            ("/tmp/before", "/tmp/after"),
        ]);
        let old = expected.keys().copied().chain(["/bin/sh", "/lib/libssl.so.3", "[jit]"]).collect();
        let new = expected.values().copied().chain(["/bin/sh", "/lib/libgnutls.so.30", "[vdso]"]).collect();
        assert_eq!(moves([old, new]), expected);
    }
}
