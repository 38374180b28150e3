//! What cannot be counted or written gets one message, with a cause and a cure, and the right exit status.

use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trial;
use crate::harness::user::{install_abacist, unprivileged};
use libtest_mimic::Trial;
use std::fs;

const OWN_ERROR: i32 = 125;
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// The test's name, how to make `./program`, the exit status, and part of the message.
type BadProgram = (&'static str, fn(&Scratch), i32, &'static str);

const BAD_PROGRAMS: [BadProgram; 16] = [
    ("missing", |_| {}, NOT_FOUND, "./program: not found"),
    ("directory", |at| fs::create_dir(at.join("program")).unwrap(), NOT_EXECUTABLE, "directory"),
    ("not_executable", |at| put(at, elf(), 0o644), NOT_EXECUTABLE, "permission denied"),
    ("unreadable", |at| put(at, elf(), 0o111), NOT_EXECUTABLE, "unreadable"),
    ("empty", |at| put(at, "", 0o755), NOT_EXECUTABLE, "neither an ELF executable nor a #! script"),
    ("cut_in_file_header", |at| put(at, &elf()[..40], 0o755), NOT_EXECUTABLE, "truncated"),
    ("cut_in_program_headers", |at| put(at, &elf()[..100], 0o755), NOT_EXECUTABLE, "truncated"),
    ("cut_before_code", |at| put(at, &elf()[..2000], 0o755), NOT_EXECUTABLE, "truncated"),
    ("absurd_header_count", |at| put(at, patched(E_PHNUM, 0xfff0), 0o755), NOT_EXECUTABLE, "damaged"),
    ("foreign", |at| put(at, patched(E_MACHINE, EM_AARCH64), 0o755), NOT_EXECUTABLE, "another processor"),
    ("thirty_two_bit", |at| put(at, built("driven/thirty_two_bit.S", &[]), 0o755), NOT_EXECUTABLE, "32-bit"),
    ("missing_interpreter", |at| put(at, "#!/no/shell\n", 0o755), NOT_FOUND, "interpreter /no/shell: not found"),
    ("dos_line_ending", |at| put(at, "#!/bin/sh\r\n", 0o755), NOT_FOUND, "interpreter /bin/sh\\r: not found"),
    ("own_interpreter", |at| put(at, "#!./program\n", 0o755), NOT_EXECUTABLE, "too many levels"),
    ("missing_loader", |at| put(at, with_loader("/no/loader"), 0o755), NOT_FOUND, "interpreter /no/loader: not found"),
    ("directory_as_loader", |at| put(at, with_loader("/usr"), 0o755), NOT_EXECUTABLE, "interpreter /usr"),
];

/// The test's name, the arguments of `count`, the exit status, and part of the message.
const BAD_ARGUMENTS: [(&str, &str, i32, &str); 5] = [
    ("not_in_path", "no-such-program", NOT_FOUND, "no-such-program: not found in PATH"),
    ("output_in_missing_directory", "--json no/report echo ran", OWN_ERROR, "cannot write no/report"),
    ("output_in_closed_directory", "--json report echo ran", OWN_ERROR, "cannot write report"),
    ("output_is_directory", "--json . echo ran", OWN_ERROR, "cannot write ."),
    ("output_names_unset_variable", "--json %q{NEVER_SET} echo ran", OWN_ERROR, "NEVER_SET"),
];

const E_MACHINE: usize = 18;
const E_PHNUM: usize = 56;
const EM_AARCH64: u16 = 183;

pub fn trials() -> Vec<Trial> {
    let case = |name: &str, arrange: fn(&Scratch), arguments: &'static str, status, cause: &'static str| {
        trial(format!("bad_input::{name}"), move || is_refused(arrange, arguments, status, cause))
    };
    let programs = BAD_PROGRAMS.map(|(name, arrange, status, cause)| case(name, arrange, "./program", status, cause));
    let arguments = BAD_ARGUMENTS.map(|(name, arguments, status, cause)| case(name, |_| {}, arguments, status, cause));
    let remove_engine = |at: &Scratch| fs::remove_file(at.join("abacist-engine")).unwrap();
    let no_engine = case("missing_engine", remove_engine, "echo ran", OWN_ERROR, "abacist-engine");
    programs.into_iter().chain(arguments).chain([no_engine]).collect()
}

fn is_refused(arrange: fn(&Scratch), arguments: &str, status: i32, cause: &str) {
    let scratch = Scratch::new();
    let job = Job::new(install_abacist(&scratch)).arg("count").args(arguments.split(' '));
    arrange(&scratch);
    scratch.set_mode(0o555);
    let outcome = job.under(&unprivileged()).directory(scratch.path()).run().with_status(status);
    let is_one_message = matches!(
        outcome.stderr.lines().collect::<Vec<_>>()[..],
        [first, second] if first.starts_with("abacist: ") && first.contains(cause) && second.starts_with("help: ")
    );
    assert!(is_one_message, "expected one message with {cause:?}\n{outcome}");
    assert!(outcome.stdout.is_empty(), "the program ran\n{outcome}");
}

fn put(scratch: &Scratch, contents: impl AsRef<[u8]>, mode: u32) {
    scratch.write("program", contents, mode);
}

fn built(source: &str, flags: &[&str]) -> Vec<u8> {
    fs::read(Program::at(source).with_flags(flags.iter().copied()).build()).unwrap()
}

fn elf() -> Vec<u8> {
    built("exact/loop.S", &[])
}

fn patched(offset: usize, value: u16) -> Vec<u8> {
    let mut bytes = elf();
    bytes[offset..offset + 2].copy_from_slice(&value.to_le_bytes());
    bytes
}

fn with_loader(path: &str) -> Vec<u8> {
    built("stepped/hello.c", &[&format!("-Wl,--dynamic-linker={path}")])
}
