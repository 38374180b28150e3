//! Names, as a report gets them, in objects that the system's compiler builds.

use super::*;
use crate::fixtures::{Random, Scribe};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// `marker` makes the code easy to find in the file.
const SOURCE: &str = "
    .text
    .globl exported, __exported_alias
    .type exported, @function
    .type __exported_alias, @function
    .type internal, @function
exported: __exported_alias:
    .cfi_startproc
    movabs $0x2172656b72616d21, %rax
inside:
    nop
    .cfi_endproc
    .size exported, . - exported
    .size __exported_alias, . - exported
internal:
    .cfi_startproc
    nop; nop; nop
    .cfi_endproc
    .size internal, . - internal
sizeless:
    call puts@plt
";
/// From `exported` to the end of `sizeless`.
const CODE_LEN: usize = 11 + 3 + 5;

struct Library {
    directory: TempDir,
    path: PathBuf,
}

impl Library {
    fn build(link_flags: &str, afterwards: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("lib.s"), SOURCE).unwrap();
        let library = Self { path: directory.path().join("lib.so"), directory };
        library.shell(&format!("cc -shared -nostdlib {link_flags} lib.s -o lib.so && {afterwards}"));
        library
    }

    fn shell(&self, script: &str) {
        let status = Command::new("sh").args(["-c", script]).current_dir(&self.directory).status().unwrap();
        assert!(status.success(), "{script}");
    }

    /// The offset of `exported`, which is also its address, and the code from there on.
    fn code(&self) -> (u64, Vec<u8>) {
        let bytes = std::fs::read(&self.path).unwrap();
        let offset = bytes.windows(8).position(|window| window == b"!marker!").unwrap() - 2;
        (offset as u64, bytes[offset..][..CODE_LEN].to_vec())
    }

    fn symbols(&self) -> Symbols {
        Symbols::load(&Module::at(&self.path).unwrap())
    }

    /// The rows and notes after all the code ran ten times as one block, and then `afterwards` did.
    fn rows(&self, afterwards: &str) -> (Vec<String>, Vec<String>) {
        let (scribe, collector) = Scribe::new();
        let (offset, code) = self.code();
        scribe.start(0, 1, 0, b"");
        scribe.module(0, &self.path);
        scribe.code(0, 1, offset, &[&code]);
        scribe.count(1, 1, &[10]);
        self.shell(afterwards);
        let (_, blocks) = collector.finish().unwrap();
        let mut attribution = Attribution::default();
        let (functions, notes) = attribution.functions(&blocks).unwrap();
        (functions.iter().map(|row| format!("{} {}", row.name, row.instructions)).collect(), notes)
    }
}

const NAMED_ROWS: [&str; 3] = ["internal 30", "exported 20", "sizeless 10"];

#[test]
fn a_block_is_split_between_its_functions() {
    assert_eq!(Library::build("", "true").rows("true").0, NAMED_ROWS);
}

#[test]
fn a_stripped_function_is_a_row_of_its_own() {
    let library = Library::build("", "strip lib.so");
    let internal = format!("lib.so+{:#x} 30", library.code().0 + 11);
    assert_eq!(library.rows("true").0, [&internal, "exported 20", "[unknown] 10"]);
}

#[test]
fn a_linked_debug_file_is_used_only_if_it_matches() {
    let split = "objcopy --only-keep-debug lib.so lib.dbg && objcopy -S --add-gnu-debuglink=lib.dbg lib.so";
    for flags in ["-Wl,--build-id=none", "-Wl,--build-id=sha1"] {
        let library = Library::build(flags, split);
        assert_eq!(library.rows("mkdir .debug && mv lib.dbg .debug").0, NAMED_ROWS);
        let (rows, _) = library.rows("cc -shared -nostdlib -Wl,--build-id=md5 lib.s -o .debug/lib.dbg");
        assert!(rows[0].starts_with("lib.so+0x"), "{rows:?}");
    }
}

#[test]
fn a_changed_file_costs_names_but_no_count() {
    for change in ["echo >> lib.so", "rm lib.so", "rm lib.so && mkfifo lib.so"] {
        let (rows, notes) = Library::build("", "true").rows(change);
        assert_eq!(rows, ["[unknown] 60"]);
        assert!(notes[0].contains("lib.so: the file that ran was changed or removed"), "{notes:?}");
    }
}

#[test]
fn stubs_are_named_after_their_targets() {
    for flags in ["", "-Wl,-z,now", "-Wl,-z,ibtplt"] {
        let library = Library::build(flags, "true");
        let (offset, code) = library.code();
        let stub =
            (offset + CODE_LEN as u64).wrapping_add_signed(i32::from_le_bytes(*code.last_chunk().unwrap()).into());
        let symbols = library.symbols();
        assert_eq!(symbols.name(symbols.locate(FileOffset(stub)).0).to_string(), "puts@plt", "{flags}");
    }
}

#[test]
fn a_damaged_object_still_gives_every_offset_an_answer() {
    let intact = std::fs::read(&Library::build("-Wl,-z,noseparate-code,-z,norelro", "true").path).unwrap();
    let mut random = Random(2);
    for _ in 0..3000 {
        let mut bytes = intact.clone();
        for _ in 0..8 {
            let start = random.below(bytes.len() as u64 - 8) as usize;
            bytes[start..][..=random.below(8) as usize].fill([0, 0xff, random.below(256) as u8][start % 3]);
        }
        let symbols = Symbols::load(&Module::Vdso(bytes.into()));
        for offset in (0..intact.len() as u64).step_by(13) {
            let (function, room) = symbols.locate(FileOffset(offset));
            assert!(room > 0, "{}", symbols.name(function));
        }
    }
}
