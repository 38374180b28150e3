//! `abacist sde -debugtrace` and `-ast` write SDE's layouts, also beside its other tools.

use crate::harness::program::Program;
use crate::harness::trials;
use crate::sde::{files, rows, sde};
use libtest_mimic::Trial;

const TRACE: &str = "sde-debugtrace-out.txt";

pub fn trials() -> Vec<Trial> {
    let mut trials =
        trials![each_iteration_is_an_instruction, each_process_has_its_trace, the_trace_agrees_with_the_mix];
    trials.push(Program::at("transitions/back_and_forth.S").trial("ast", ast_has_the_manuals_figures));
    trials.push(Program::at("traced/vectors.S").trial("debugtrace", vectors_follow_their_instruction));
    trials
}

/// Of the marked part, with single spaces and without the addresses of instructions.
fn marked_trace(knobs: &str, program: &Program) -> String {
    let text = &files(&sde(&format!("{knobs} -start_ssc_mark 111 -stop_ssc_mark 222"), program.job(), 0).1)[TRACE];
    let line = |line: &str| {
        line.split_whitespace().filter(|word| !word.starts_with("0x00000000004")).collect::<Vec<_>>().join(" ")
    };
    text.lines().map(|text| line(text) + "\n").collect()
}

fn each_iteration_is_an_instruction() {
    let text = marked_trace("-debugtrace -dt_print_tid -dt_rawinst", &Program::at("traced/strings.S"));
    let forwards = "\
        TID0: Read 0x1 = *(UINT8*)0x10000001\n\
        TID0: INS [f3a4] BASE rep movsb [rdi], [rsi] | rcx = 0x1, rsi = 0x10000002, rdi = 0x10000003\n\
        TID0: Write *(UINT8*)0x10000002 = 0x1\n";
    let backwards = "| rcx = 0x2, rdi = 0x10000004\nTID0: Write *(UINT16*)0x10000006 = 0x201\n";
    assert!(text.contains(forwards) && text.contains(backwards), "{text}");
    assert_eq!(text.matches("INS ").count(), 18 + 1 + 2 + 3 + 1 + 2 + 2 + 3);
}

fn vectors_follow_their_instruction(program: &Program) {
    let text = marked_trace("-debugtrace", program);
    let expected = "\
        Read 0xfffffffc = *(UINT32*)0x10000ffc\n\
        INS AVX2 vpmaskmovd xmm3, xmm2, [rdi]\n\
        XMM3 := 00000000_fffffffc_00000000_00000001\n\
        (doubles) ";
    assert!(text.contains(expected), "{text}");
}

fn each_process_has_its_trace() {
    let source = "#include \"asm.h\"\nfunction _start\nsys(fork)\ntest %eax, %eax\njz 1f\nreap\n1: exit\nend _start\n";
    let files = files(&sde("-dt_out trace", Program::generated("forks_once.S", source).job(), 0).1);
    let instructions: Vec<usize> = files.values().map(|text| text.matches("INS ").count()).collect();
    assert_eq!(instructions, [2 + 2 + 6 + 3, 2 + 3], "{:?}", files.keys());
}

fn the_trace_agrees_with_the_mix() {
    let files = files(&sde("-mix -footprint -debugtrace -ast", Program::at("stepped/hello.c").job(), 0).1);
    let total = rows(&files["sde-mix-out.txt"], "$global-dynamic-counts")["*total"];
    assert_eq!(files[TRACE].lines().filter(|line| line.starts_with("INS 0x")).count() as u64, total);
    assert!(files["sde-avx-sse-transition-out.txt"].contains(&format!("# Dynamic_insts:{:26}{total}\n", "")));
}

/// The loop's block has six instructions, and the last block four.
fn ast_has_the_manuals_figures(program: &Program) {
    let text = &files(&sde("-ast", program.job(), 0).1)["sde-avx-sse-transition-out.txt"];
    let rows = text.lines().filter(|line| line.trim_start().starts_with("0x"));
    let figures: Vec<Vec<&str>> = rows.map(|row| row.split_whitespace().skip(1).take(5).collect()).collect();
    assert_eq!(figures, [["100", "100", "6", "100", "600"], ["1", "0", "4", "1", "4"]], "{text}");
    for line in [
        "#Penalty detected in routine: _start @ 0x",
        "# AVX_to_SSE_transition_instances:        101\n",
        "# SSE_to_AVX_transition_instances:        100\n",
        "# Dynamic_insts:                          605\n",
    ] {
        assert!(text.contains(line), "{line}\n{text}");
    }
}
