//! Lines and inlined frames, in programs that the system's compilers build.

use abacist_protocol::FileOffset;
use abacist_recording::{Builder, Code, Id, Kind, Metric, Recording, Run, Schema, SiteId};
use abacist_symbols::{Cataloguer, Module, SourceText, Symbols};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

const C_SOURCE: &str = r#"#define INLINE static inline __attribute__((always_inline))
INLINE void inner(void) {
    __asm__ volatile("nop\n .ascii \"!marker!\"");
}
INLINE void middle(void) {
    inner();
}
void outer(void) {
    middle();
}
"#;
/// What the marker's line is, and the lines that it was inlined at.
const C_FRAMES: [&str; 3] = ["inner a.c:3", "middle a.c:6", "outer a.c:9"];

const GO_SOURCE: &str = "package main

//go:noinline
func marked() uint64 {
    return 0x2172656b72616d21
}

func main() { println(marked()) }
";

struct Program(TempDir);

impl Program {
    /// `script` makes `out` from `a.c` or `a.go`.
    fn build(script: &str) -> Self {
        let program = Self(tempfile::tempdir().unwrap());
        std::fs::write(program.path("a.c"), C_SOURCE).unwrap();
        std::fs::write(program.path("a.go"), GO_SOURCE).unwrap();
        program.shell(script);
        program
    }

    fn in_c(flags: &str, afterwards: &str) -> Self {
        Self::build(&format!("cc -O1 -fPIC -c {flags} a.c && cc -shared -nostdlib a.o -o out && {afterwards}"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn shell(&self, script: &str) {
        assert!(Command::new("sh").args(["-c", script]).current_dir(&self.0).status().unwrap().success(), "{script}");
    }

    fn marker(&self) -> u64 {
        std::fs::read(self.path("out")).unwrap().windows(8).position(|bytes| bytes == b"!marker!").unwrap() as u64
    }

    fn record(&self, text: SourceText) -> Recording {
        record(&Module::at(self.path("out")).unwrap(), &[self.marker()], text)
    }
}

/// Reading ahead must change nothing.
fn record(module: &Module, offsets: &[u64], text: SourceText) -> Recording {
    let recording = record_with(module, offsets, text, |_| {});
    assert_eq!(record_with(module, offsets, text, Cataloguer::read_ahead), recording);
    recording
}

fn record_with(module: &Module, offsets: &[u64], text: SourceText, after_each: impl Fn(&mut Cataloguer)) -> Recording {
    let mut builder = Builder::new(Schema::flat(vec![Metric::new("instructions", Kind::Exact)]), Run::default());
    let mut cataloguer = Cataloguer::default();
    let object = cataloguer.object(&mut builder.catalog, Symbols::load(module));
    for &offset in offsets {
        cataloguer.site(&mut builder.catalog, object, FileOffset(offset), Code::default());
        after_each(&mut cataloguer);
    }
    builder.run.notes = cataloguer.finish(&mut builder.catalog, text);
    builder.finish().unwrap()
}

/// The frames of the first site.
fn frames(Recording { catalog, .. }: &Recording) -> Vec<String> {
    let site = catalog.sites[SiteId::from_index(0)];
    let frames = site.position.into_iter().flat_map(|position| catalog.frames(position)).map(|position| {
        let function = position.inlined.map_or(site.function, |inlined| inlined.function);
        let file = catalog.files[position.file].path.rsplit('/').next().unwrap();
        format!("{} {file}:{}", catalog.functions[function].name, position.line)
    });
    frames.collect()
}

#[test]
fn what_was_read_ahead_is_not_read_again() {
    let program = Program::in_c("-g", "true");
    let (module, expected) = (Module::at(program.path("out")).unwrap(), program.record(SourceText::LeftOut));
    let recording = record_with(&module, &[program.marker()], SourceText::LeftOut, |cataloguer| {
        cataloguer.read_ahead();
        program.shell("rm out");
    });
    assert!(!frames(&recording).is_empty() && recording == expected);
}

#[test]
fn every_form_of_dwarf_gives_the_inlined_frames() {
    for (flags, afterwards) in [
        ("-gdwarf-4", "true"),
        ("-gdwarf-5", "true"),
        ("-gdwarf-5", "objcopy --compress-debug-sections=zlib out"),
        ("-gdwarf-5", "objcopy --compress-debug-sections=zlib-gnu out"),
        ("-gdwarf-5", "objcopy --compress-debug-sections=zstd out"),
        ("-gdwarf-4 -gsplit-dwarf", "true"),
        ("-gdwarf-5 -gsplit-dwarf", "true"),
        ("-gdwarf-5 -gsplit-dwarf -fdebug-prefix-map=$PWD=/gone", "true"),
        ("-gdwarf-4 -gsplit-dwarf", "dwp a.dwo -o out.dwp && rm a.dwo"),
        ("-g", "objcopy --only-keep-debug out out.dbg && objcopy -S --add-gnu-debuglink=out.dbg out"),
        ("-g", "cp out twin && dwz -m shared -M shared out twin && readelf -S out | grep -q altlink"),
    ] {
        let recording = Program::in_c(flags, afterwards).record(SourceText::LeftOut);
        assert_eq!(frames(&recording), C_FRAMES, "{flags}; {afterwards}");
        assert_eq!(recording.runs[0].notes, [""; 0]);
    }
}

#[test]
fn a_missing_or_damaged_part_costs_only_what_it_held() {
    for (flags, afterwards, expected, note) in [
        ("-g -gsplit-dwarf", "rm a.dwo", &["outer a.c:3"][..], ".dwo or .dwp file is missing"),
        ("-g", "echo nonsense > junk && objcopy --update-section .debug_info=junk out", &[], "damaged"),
    ] {
        let recording = Program::in_c(flags, afterwards).record(SourceText::Kept);
        assert_eq!(frames(&recording), expected);
        assert!(recording.catalog.functions.values().any(|function| function.name == "outer"));
        assert!(recording.runs[0].notes[0].contains(note), "{:?}", recording.runs[0].notes);
    }
}

#[test]
fn the_text_near_lines_that_ran_is_kept_unless_declined() {
    let program = Program::in_c("-g", "true");
    let text = |recording: &Recording| -> Vec<String> {
        recording.catalog.files.values().flat_map(|file| file.lines.values().cloned()).collect()
    };
    assert_eq!(text(&program.record(SourceText::LeftOut)), [""; 0]);
    program.shell("seq 11 99 >> a.c && touch -d tomorrow a.c");
    let recording = program.record(SourceText::Kept);
    assert_eq!(text(&recording), C_SOURCE.lines().chain(["11", "12", "13", "14"]).collect::<Vec<_>>());
    assert!(recording.runs[0].notes[0].contains("newer than its program"));
}

#[test]
fn a_perf_map_names_code_unless_it_is_stale() {
    // Beyond every real process id, and this test's own.
    let pid = 1 << 32 | u64::from(std::process::id());
    let path = tempfile::TempPath::try_from_path(format!("/tmp/perf-{pid}.map")).unwrap();
    let started = SystemTime::now();
    std::fs::write(&path, "7000 10 JS:*fib /app/@scope/a.js:1\n").unwrap();
    let names = |since| {
        let recording = record(&Module::Jit { pid, since }, &[0x700f, 0x7010], SourceText::Kept);
        recording.catalog.functions.values().map(|function| function.name.clone()).collect::<Vec<_>>()
    };
    assert_eq!(names(started), ["JS:*fib /app/@scope/a.js:1", "[jit]"]);
    assert_eq!(names(started + Duration::from_secs(3600)), ["[jit]"]);
}

/// Overwrites bytes of the named sections at random, and looks up the marker each time.
fn fuzz(program: &Program, sections: &[&str], rounds: usize) {
    let (path, marker) = (program.path("out"), program.marker());
    let elf = abacist_symbols::elf::Elf::open(&path).unwrap();
    let file = std::fs::File::options().read(true).write(true).open(&path).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..rounds {
        use std::os::unix::fs::FileExt;
        let section = elf.section(sections[round % sections.len()]).unwrap();
        let (start, intact) = (section.sh_offset.get(object::LittleEndian), elf.contents(section).unwrap());
        let mut damaged = intact.clone();
        // Headers are short, and the most telling.
        let reach = if random.bool() { intact.len().min(80) } else { intact.len() };
        (0..=reach / 200).for_each(|_| damaged[random.usize(..reach)] = [0, 0xff, random.u8(..)][random.usize(..3)]);
        file.write_all_at(&damaged, start).unwrap();
        let recording = record(&Module::at(&path).unwrap(), &[marker], SourceText::LeftOut);
        assert_eq!(recording.catalog.sites.len(), 1);
        file.write_all_at(&intact, start).unwrap();
    }
}

#[test]
fn fuzzed_dwarf_never_costs_the_instruction() {
    for compression in ["none", "zlib", "zstd"] {
        let program = Program::in_c("-g", &format!("objcopy --compress-debug-sections={compression} out"));
        fuzz(&program, &[".debug_info", ".debug_line", ".debug_abbrev"], 600);
    }
}

/// The marker is an operand, which only x86-64 keeps in one piece.
#[cfg(target_arch = "x86_64")]
#[test]
fn go_is_named_and_located_even_when_stripped() {
    for flags in ["", "-buildmode=pie -ldflags='-s -w'", "-ldflags='-s -w'"] {
        let program = Program::build(&format!("go build {flags} -o out a.go"));
        assert_eq!(frames(&program.record(SourceText::Kept)), ["main.marked a.go:5"], "{flags}");
        if flags.starts_with("-ldflags") {
            fuzz(&program, &[".gopclntab"], 300);
        }
    }
}
