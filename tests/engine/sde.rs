//! `abacist sde` takes SDE's command lines, and writes files that its readers understand.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::abacist;
use crate::harness::process::{Job, Outcome};
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trials;
use libtest_mimic::Trial;
use std::collections::BTreeMap;

pub fn trials() -> Vec<Trial> {
    let mut trials =
        trials![marks_choose_what_counts, each_process_has_its_file, icount_follows_its_rule, links_help_and_refuse];
    let kernels = Program::all_in("mix").into_iter().filter(|program| program.value("sde").is_some());
    trials.extend(kernels.map(|program| program.trial("sde", header_holds)));
    trials.push(Program::at("mix/opmasks.S").trial("mask_profile", mask_profile_has_the_lanes));
    trials.push(Program::at("isa/unguarded.c").trial("chip_check", chip_check_reports_as_sde_does));
    trials
}

/// Runs in a directory of its own.
pub fn sde(knobs: &str, job: Job, status: i32) -> (Outcome, Scratch) {
    let (scratch, sde) = (Scratch::new(), Job::new(abacist()).arg("sde").args(knobs.split(' ')).arg("--"));
    (job.under(&sde).directory(scratch.path()).run().with_status(status), scratch)
}

pub fn files(scratch: &Scratch) -> BTreeMap<String, String> {
    let entries = std::fs::read_dir(scratch.path()).unwrap().map(Result::unwrap);
    entries
        .map(|file| (file.file_name().into_string().unwrap(), std::fs::read_to_string(file.path()).unwrap()))
        .collect()
}

/// The first histogram with this title.
pub fn rows(text: &str, title: &str) -> BTreeMap<String, u64> {
    let lines = text.split_once(&format!("# {title}\n")).unwrap().1.lines().skip_while(|line| line.starts_with('#'));
    let rows = lines.take_while(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        assert_eq!(line.len(), 72, "{line}");
        line.split_once(' ').map(|(name, count)| (name.into(), count.trim().parse().unwrap())).unwrap()
    });
    rows.collect()
}

fn header_holds(program: &Program) {
    let text = &files(&sde("-mix -iform", program.job(), 0).1)["sde-mix-out.txt"];
    let rows = [rows(text, "$global-dynamic-counts"), rows(text, "$dynamic-counts")];
    assert_eq!(rows[0], rows[1]);
    for (name, sum) in program.values("sde").map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(rows[0].get(name), Some(&evaluate(sum, &[])), "{name} = {sum}");
    }
    let sum = |is_in: &dyn Fn(&str) -> bool| rows[0].iter().filter(|row| is_in(row.0)).map(|row| row.1).sum::<u64>();
    for family in ["*isa-ext-", "*isa-set-", "*category-", "*ilen-", "*legacy-prefixes-and-escapes-"] {
        assert_eq!(sum(&|name| name.starts_with(family)), rows[0]["*total"], "{family}");
    }
    assert_eq!(sum(&|name| !name.starts_with('*')), rows[0]["*total"]);
}

fn marks_choose_what_counts() {
    for (knobs, additions, multiplications) in [
        ("-start_ssc_mark FACE:repeat -stop_ssc_mark DEAD:repeat -global_region", 5, 0),
        ("-control start:ssc:face,stop:ssc:dead,repeat", 5, 0),
        ("-start_ssc_mark FACE -stop_ssc_mark DEAD", 1, 0),
        ("-start_ssc_mark DEAD", 4, 5),
        ("-stop_ssc_mark DEAD", 1, 0),
    ] {
        let files = files(&sde(&format!("-omix mix {knobs}"), Program::at("mix/marked.S").job(), 0).1);
        let rows = rows(&files["mix"], "$global-dynamic-counts");
        assert_eq!(
            ["ADDPD", "MULPD"].map(|name| rows.get(name).copied().unwrap_or(0)),
            [additions, multiplications],
            "{knobs}"
        );
    }
}

fn each_process_has_its_file() {
    let files =
        files(&sde("-omix 100%p.txt -file_suffix -a -i -dyn_mask_profile", Program::at("mix/marked.S").job(), 0).1);
    let mixes = files.iter().filter_map(|(name, text)| Some((name.strip_prefix("100%p-a.txt.")?, text)));
    let mut subtractions = Vec::new();
    for (pid, text) in mixes {
        assert!(text.contains(&format!("# EMIT_DYNAMIC_STATS FOR TID 0  OS-TID {pid} EMIT #1\n")), "{text}");
        assert!(files[&format!("sde-dyn-mask-profile-a.txt.{pid}")].contains("  <thread-number> 0 </thread-number>\n"));
        subtractions.push(rows(text, "$global-dynamic-counts").get("SUBPD").copied());
    }
    subtractions.sort();
    assert_eq!((subtractions, files.len()), (vec![None, Some(1)], 4));
}

fn icount_follows_its_rule() {
    let program = Program::at("mix/strings.S");
    let once = evaluate(program.value("instructions").unwrap(), &[]);
    for (knob, expected) in [("-icount_norep", once), ("-icount", once + 49 + 2 + 4 + 3 + 6 + 15)] {
        let ((outcome, scratch), line) = (sde(knob, program.job(), 0), format!("$$ TID: 0 ICOUNT: {expected}\n"));
        assert_eq!([&outcome.stderr, &files(&scratch)["sde-icount.txt"]], [&line; 2]);
    }
}

fn mask_profile_has_the_lanes(program: &Program) {
    let text = &files(&sde("-dyn_mask_profile", program.job(), 0).1)["sde-dyn-mask-profile.txt"];
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains(" masked mask 512b 16elem 32b fp | 1 5 31.250 "), "{text}");
    assert!(words.contains("<computation-count> 16 <"), "{text}");
}

fn chip_check_reports_as_sde_does(program: &Program) {
    let (outcome, scratch) = sde("-nhm -chip-check-exe-only", program.job(), 1);
    let lines: Vec<&str> = outcome.stderr.lines().collect();
    let start = "TID 0 SDE-ERROR: Executed instruction not valid for specified chip (NEHALEM): 0x";
    assert!(lines[0].starts_with(start) && lines[0].ends_with(" vpaddd ymm0, ymm0, ymm0"), "{outcome}");
    assert!(lines[1].starts_with("Image: /") && lines[1].contains("/unguarded+0x"), "{outcome}");
    assert_eq!((lines[2], &lines[4..]), ("Function: in_child", &["Instruction bytes are: c5 fd fe c0"][..]));
    assert_eq!(files(&scratch).into_values().collect::<Vec<_>>(), [outcome.stderr]);

    let warned = sde("-chip_check IVYBRIDGE -nhm -chip_check_die 0", program.job(), 0).0;
    assert_eq!(warned.stderr.matches("SDE-WARNING").count(), 2, "{warned}");
    assert_eq!(sde("-nhm -chip_check_disable", program.job(), 0).0.stderr, "");
}

fn links_help_and_refuse() {
    let scratch = Scratch::new();
    for name in ["sde", "sde64"] {
        std::os::unix::fs::symlink(abacist(), scratch.join(name)).unwrap();
        assert_eq!(Job::new(scratch.join(name)).args(["--", "echo", "ran"]).succeed().text(), "ran\n");
    }
    for knob in ["-help", "-thelp", "-phelp"] {
        assert!(Job::new(scratch.join("sde")).arg(knob).succeed().text().contains("-omix FILE"));
    }
    for (knobs, named) in [("-mix -mix_loops", "-mix_loops"), ("-future", "-future"), ("-omix no/such", "no/such")] {
        let (outcome, _) = sde(knobs, Job::new("echo").arg("ran"), 125);
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains(named), "{outcome}");
    }
}
