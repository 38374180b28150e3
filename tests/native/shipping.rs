//! Completions, man pages and packages. `--help` says what the first two must hold.

use crate::harness::{ABACIST, Scratch};
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each command, with the flags that begin the lines of its help.
fn flags_by_command(scratch: &Scratch) -> Vec<(String, Vec<String>)> {
    let names =
        scratch.ok("abacist --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p' | grep -vx help").stdout;
    assert!(names.lines().count() >= 17, "{names}");
    let flags = |name| {
        let line = format!("abacist {name} --help | sed -nE 's/^ {{2,6}}(-., )?(--?[a-zA-Z][-_a-zA-Z0-9]*).*/\\2/p'");
        let flags: Vec<String> = scratch.ok(&line).stdout.lines().map(Into::into).collect();
        assert!(!flags.is_empty(), "{name}");
        flags
    };
    names.lines().map(|name| (name.into(), flags(name))).collect()
}

#[test]
fn bash_completes_every_flag_of_every_command() {
    let scratch = Scratch::new();
    scratch.ok("abacist completions bash >script");
    let complete = |words: &str| {
        let call = r#"COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _abacist abacist "${@: -1}" "${@: -2:1}""#;
        scratch
            .ok(&format!(r#"bash -c '. ./script; {call}; printf "%s\n" "${{COMPREPLY[@]}}"' - abacist {words}"#))
            .stdout
    };
    assert_eq!(complete("prof"), "profile\n");
    assert_eq!(complete("report --format fla"), "flat\nflamegraph\n");
    for (name, flags) in flags_by_command(&scratch) {
        let offered = complete(&format!("{name} -"));
        flags.iter().for_each(|flag| assert!(offered.lines().any(|line| line == flag), "{name} {flag}"));
    }
}

#[test]
fn every_command_has_a_man_page_with_every_flag() {
    let scratch = Scratch::new();
    scratch.ok("abacist manual new/man1");
    let read = |page: &str| {
        let shown = scratch.ok(&format!("groff -man -ww -Tascii -P-cbou -rLL=300n -rHY=0 new/man1/{page}.1"));
        assert_eq!(shown.stderr, "", "{page}");
        shown.stdout
    };
    let overview = read("abacist");
    for (name, flags) in flags_by_command(&scratch) {
        assert!(overview.contains(&format!("abacist-{name}(1)")), "{name}");
        let page = read(&format!("abacist-{name}"));
        flags.iter().for_each(|flag| assert!(page.contains(flag), "{name} {flag}"));
    }

    let refused = scratch.sh("touch file; abacist manual file/man1");
    assert!(refused.status == 125 && refused.stderr.contains("cannot write file/man1"), "{refused:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_archive_and_the_deb_work_where_they_are_unpacked() {
    let scratch = Scratch::new();
    let binaries = Path::new(ABACIST).parent().unwrap().display();
    scratch.ok(&format!("BINARIES='{binaries}' '{ROOT}/scripts/package' ."));
    scratch.ok("sha256sum --check SHA256SUMS && dpkg-deb -x *.deb deb && tar xf *.tar.gz && mv abacist-*-linux tar");
    assert!(scratch.ok("dpkg-deb -f *.deb Depends").stdout.starts_with("libc6 (>= 2."));
    for prefix in ["tar", "deb/usr"] {
        assert_eq!(scratch.ok(&format!("ls {prefix}/bin")).stdout, "abacist\nabacist-engine\n");
        let ran = scratch.unprivileged(&format!(
            "PATH=$PWD/{prefix}/bin:$PWD/{prefix}/lib/abacist/bin:$PATH; set -e
             abacist count echo counted; abacist profile echo profiled; env time -f %x echo timed; gprof -b -p"
        ));
        assert!(ran.status == 0 && ran.stdout.starts_with("counted\nprofiled\ntimed\nFlat profile"), "{ran:?}");
    }
    scratch.ok("cd tar/share/doc/abacist && grep -q '^== iced-x86 ' copyright && grep -q 'Intel XED' copyright");

    let libraries = scratch.ok("objdump -p tar/bin/* | sed -n 's/ *NEEDED *//p'").stdout;
    let is_libcs = |name: &str| ["libc.so", "libm.so", "ld-linux"].iter().any(|part| name.starts_with(part));
    assert!(libraries.contains("libc.so") && libraries.lines().all(is_libcs), "{libraries}");
}

/// A packaged crate holds only its own directory.
#[test]
fn every_crate_has_the_licences_and_includes_no_file_from_outside() {
    let scratch = Scratch::new();
    for directory in scratch.ok(&format!("grep -L '^publish = false' '{ROOT}'/crates/*/Cargo.toml")).stdout.lines() {
        let directory = Path::new(directory).parent().unwrap().canonicalize().unwrap();
        for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
            assert!(directory.join(licence).is_file(), "run `ln -s ../../{licence}` in {directory:?}");
        }
        let search = format!(r#"grep -rEo 'include(_str|_bytes)?!\("[^"]*' '{}/src'"#, directory.display());
        for line in scratch.sh(&search).stdout.lines() {
            let ((source, _), (_, included)) = (line.split_once(":include").unwrap(), line.rsplit_once('"').unwrap());
            assert!(
                Path::new(source).with_file_name(included).canonicalize().unwrap().starts_with(&directory),
                "{line}"
            );
        }
    }
}
