//! `abacist footprint` finds the lines that a program's source gives it, and those that Valgrind's trace has.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Count, Mode, abacist};
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trials;
use crate::interrupted::states_are_native;
use libtest_mimic::Trial;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};

const TOTALS: [&str; 4] = ["lines_loaded", "lines_stored", "lines_executed", "pages_executed"];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![
        lines_belong_to_the_mapping_of_their_time,
        the_working_set_follows_the_phases,
        sde_has_the_lines_by_class
    ];
    for program in Program::all_in("footprint") {
        let modes = [Mode::FOOTPRINT, Mode::CRAMPED_FOOTPRINT];
        trials.extend(modes.map(|mode| program.trial(mode.name, move |program| header_holds(program, mode))));
    }
    // A signal at each instruction of these long templates is slow, so one program and one mode stand for all.
    let interrupted = Program::at("interrupted/memory_operands.S");
    trials.push(interrupted.trial("signals", |program| drop(states_are_native(program, Mode::FOOTPRINT))));
    let kernels = Program::at("caches/kernels.c").variants();
    let short = kernels.iter().filter(|kernel| kernel.name().ends_with("STRINGS"));
    trials.extend(short.map(|kernel| kernel.trial("footprint", agrees_with_lackey)));
    trials
}

fn measure(job: Job, run: Count, status: i32) -> Value {
    let outcome = run.wrap(job).run().with_status(status);
    run.report(&outcome);
    run.json(&outcome)
}

fn figure(row: &Value, key: &str) -> u64 {
    row[key].as_u64().unwrap_or_else(|| panic!("no {key} in {row}"))
}

fn rows<'a>(row: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    row[key].as_array().unwrap().iter()
}

fn header_holds(program: &Program, mode: Mode) {
    program.job().run().with_status(program.status());
    let run = Count::new(mode).with_options(program.values("options").flat_map(str::split_whitespace));
    let report = measure(program.job(), run, program.status());
    for (key, sum) in TOTALS.into_iter().filter_map(|key| Some((key, program.value(key)?))) {
        assert_eq!(figure(&report["totals"], key), evaluate(sum, &[]), "{key} = {sum}");
    }
    if let Some((threads, lines)) = program.value("threads").and_then(|line| line.split_once(" of ")) {
        let found: Vec<u64> = rows(&report, "working_sets").map(|thread| figure(thread, "lines_loaded")).collect();
        assert_eq!(
            found,
            vec![evaluate(lines, &[]); evaluate(threads, &[]) as usize],
            "the lines that each thread loads"
        );
    }
}

fn lines_belong_to_the_mapping_of_their_time() {
    let directory = Scratch::for_any_user();
    let files = ["first", "second"].map(|name| directory.join(name));
    files.iter().for_each(|file| std::fs::write(file, [0; 8 * 4096]).unwrap());
    for mode in [Mode::FOOTPRINT, Mode::CRAMPED_FOOTPRINT] {
        let report = measure(Program::at("driven/mappings.c").job().args(&files), Count::new(mode), 0);
        let name = |row: &Value| row["name"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        let loaded: HashMap<_, _> =
            rows(&report, "mappings").map(|row| (name(row), figure(row, "lines_loaded"))).collect();
        assert_eq!(["first", "second", "[shared]"].map(|name| loaded[name]), [10, 30, 40]);
        // The loader and the C library use these too, a little.
        let program = loaded.keys().find(|name| name.contains("mappings")).unwrap();
        for (name, lines) in [("[heap]", 5000), ("[anonymous]", 7000), ("[stack]", 3000), (program, 20_000)] {
            assert!((lines..lines + 900).contains(&loaded[name]), "{name} in {loaded:?}");
        }
        assert_eq!(loaded.values().sum::<u64>(), figure(&report["totals"], "lines_loaded"));
    }
}

fn the_working_set_follows_the_phases() {
    const PHASE: u64 = 5 << 20;
    // The default windows double once, in the second phase.
    for (options, len) in [(&[][..], 1 << 17), (&["--window", "655360"], PHASE / 8)] {
        let run = Count::new(Mode::FOOTPRINT).with_options(options.iter().copied());
        let report = measure(Program::at("footprint/phases.S").job(), run, 0);
        let thread = &report["working_sets"][0];
        assert_eq!(figure(thread, "window_instructions"), len);
        let keys = ["start", "lines_loaded", "pages_loaded", "new_lines"];
        let found: Vec<_> = rows(thread, "windows").map(|window| keys.map(|key| figure(window, key))).collect();
        assert_eq!(found.len() as u64, 2 * PHASE / len);
        assert_eq!(found.iter().map(|window| window[3]).sum::<u64>(), figure(thread, "lines_touched"));
        for (index, [start, lines, pages, _]) in (0..).zip(found) {
            assert_eq!(start, index * len);
            assert_eq!([lines, pages], if start < PHASE { [64, 1] } else { [1024, 16] }, "from {start} on");
        }
    }
}

fn sde_has_the_lines_by_class() {
    let rows = |program: &str, knobs: &str| -> Vec<String> {
        let directory = Scratch::for_any_user();
        let sde = Job::new(abacist()).args(["sde", "-footprint"]).args(knobs.split_whitespace()).arg("--");
        Program::at(program).job().under(&sde).directory(directory.path()).succeed();
        let text = std::fs::read_to_string(directory.join("sde-footprint.txt")).unwrap();
        assert!(text.contains("# THREAD_START 0\n") && text.ends_with("\n\n# EOF\n"), "{text}");
        let rows = text.lines().filter(|line| line.starts_with(' ')).inspect(|row| assert_eq!(row.len(), 10 * 13 - 1));
        rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    };
    // Four of its lines are both loaded and stored.
    for knobs in ["", "-mix"] {
        assert_eq!(
            rows("footprint/plain.S", knobs),
            ["-- 0 1007 503 4 8 0 0 0 1522", "-- all 1007 503 4 8 0 0 0 1522"]
        );
    }
    let by_phase = rows("footprint/phases.S", "-fp_icount 5242880 -footprint_page_size 4096");
    assert_eq!(by_phase[..3], ["0 0 1 0 0 1 0 0 0 2", "5242880 0 16 0 0 1 0 0 0 16", "-- 0 17 0 0 1 0 0 0 18"]);
    assert_eq!(
        rows("footprint/phases.S", "-fp_time 1 -footprint_page_size 4096").last().unwrap(),
        "-- all 17 0 0 1 0 0 0 18"
    );
}

fn agrees_with_lackey(program: &Program) {
    let lackey = Job::new("valgrind").args(["-q", "--tool=lackey", "--basic-counts=no", "--trace-mem=yes"]);
    let mut lines: [BTreeSet<u64>; 3] = Default::default();
    for line in program.job().under(&lackey).succeed().stderr.lines().filter(|line| !line.starts_with("==")) {
        let (address, bytes) = line[3..].split_once(',').unwrap();
        let (address, bytes) = (u64::from_str_radix(address, 16).unwrap(), bytes.parse::<u64>().unwrap());
        for (kinds, lines) in [&['L', 'M'][..], &['S', 'M'], &['I']].into_iter().zip(&mut lines) {
            lines.extend((address / 64..=(address + bytes - 1) / 64).filter(|_| line[..2].contains(kinds)));
        }
    }
    let totals = &measure(program.job(), Count::new(Mode::FOOTPRINT), 0)["totals"];
    assert_eq!([0, 1, 2].map(|kind| figure(totals, TOTALS[kind])), lines.map(|lines| lines.len() as u64));
}
