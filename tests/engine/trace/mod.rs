//! `abacist trace` shows what a program's comments say, as much of it as was asked for, wherever it was sent.

mod replay;

use crate::harness::count::abacist;
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::terminal::Terminal;
use crate::harness::trials;
use libtest_mimic::Trial;

/// `exact/loop.S` runs one instruction, two in each round, and three more.
const ROUNDS: u64 = 1_000_000;

pub fn trials() -> Vec<Trial> {
    let programs = Program::all_in("traced");
    let kernels = programs.iter().map(|program| program.trial("lines", shows_what_its_comments_say));
    let others = trials![
        skipping_ends_at_the_very_instruction,
        skipping_counts_only_inside_a_region,
        each_thread_has_its_own_lines,
        a_closed_pipe_ends_only_the_trace,
        a_failed_write_is_an_error_after_the_program_has_run,
        a_terminal_gets_only_a_little,
    ];
    kernels.chain(others).chain(replay::trials()).collect()
}

/// Also returns the program's output.
fn trace<'a>(program: &Program, options: impl IntoIterator<Item = &'a str>) -> (String, Vec<u8>) {
    let scratch = Scratch::new();
    let command = Job::new(abacist()).args(["trace", "-o"]).arg(scratch.join("trace")).args(options).arg("--");
    let outcome = program.job().under(&command).run().with_status(program.status());
    (std::fs::read_to_string(scratch.join("trace")).unwrap(), outcome.stdout)
}

/// Without its thread and address, with single spaces. `None` for what only says where a thread is.
fn essence(line: &str) -> Option<String> {
    let mark = line.starts_with('#').then_some("#");
    let mut words = line.split_whitespace().skip(1 + mark.iter().len()).peekable();
    words.next_if(|word| word.starts_with("0x"));
    let is_wanted = !(mark.is_some() && ["is", "has", "in"].contains(words.peek()?));
    is_wanted.then(|| mark.into_iter().chain(words).collect::<Vec<_>>().join(" "))
}

fn essences(trace: &str) -> Vec<String> {
    trace.lines().filter_map(essence).collect()
}

/// After `// > ` stands the essence of a line, in which one `*` stands for any text.
fn shows_what_its_comments_say(program: &Program) {
    let (text, _) = trace(program, program.values("options").flat_map(str::split_whitespace));
    let expected: Vec<&str> = program.text().lines().filter_map(|line| Some(line.split_once("// > ")?.1)).collect();
    let found = essences(&text);
    for (found, expected) in found.iter().zip(&expected) {
        let is_like = |(start, end)| found.starts_with(start) && found.ends_with(end);
        assert!(expected.split_once('*').map_or(found == expected, is_like), "expected {expected}\nfound    {found}");
    }
    assert_eq!(found.len(), expected.len(), "{text}");
}

fn skipping_ends_at_the_very_instruction() {
    let program = Program::at("exact/loop.S");
    for rounds in [0, 1, 509, 510, 123_456, ROUNDS - 2] {
        let (text, _) = trace(&program, ["--skip", &(1 + 2 * rounds).to_string(), "--limit", "3"]);
        let found = essences(&text);
        assert_eq!(found.len(), 3, "{text}");
        for (line, left) in [(&found[0], ROUNDS - rounds - 1), (&found[2], ROUNDS - rounds - 2)] {
            assert!(line.starts_with("dec ") && line.contains(&format!("={left:#x} ")), "after {rounds}: {line}");
        }
    }
    assert_eq!(trace(&program, ["--skip", &(4 + 2 * ROUNDS).to_string()]).0, "");
}

fn skipping_counts_only_inside_a_region() {
    let source = "#include \"asm.h\"\nfunction _start\nrepeat 2000\ncall inside\nagain\nexit\nend _start\n\
                  function inside\ninc %ebx\nnop\nret\nend inside\n";
    let program = Program::generated("called_often.S", source);
    let found = essences(&trace(&program, ["--function", "inside", "--skip", &(3 * 1998).to_string()]).0);
    assert_eq!(found.len(), 2 * 3, "{found:?}");
    assert!(found[0].starts_with("inc ebx | rbx=0x7cf ") && found[3].starts_with("inc ebx | rbx=0x7d0 "), "{found:?}");
}

fn each_thread_has_its_own_lines() {
    let source = "#include \"asm.h\"\nfunction _start\nstart_threads 3, worker\njoin_threads 3\nexit\nend _start\n\
                  function worker\nrepeat 10000\nagain\nsys(exit, $0)\nend worker\n";
    let program = Program::generated("three_workers.S", source);
    let (first, worker) = ((2 + 12 * 3) + (2 + 9 * 3) + 3, 2 + (1 + 2 * 10000) + 3);
    let lines_by_thread = |options: &[&str]| {
        let (text, _) = trace(&program, options.iter().copied());
        ["1 ", "2 ", "3 ", "4 "].map(|number| text.lines().filter(|line| line.starts_with(number)).count())
    };
    assert_eq!(lines_by_thread(&[]), [first, worker, worker, worker]);
    assert_eq!(lines_by_thread(&["--thread", "3", "--skip", "10"]), [0, 0, worker - 10, 0]);
    assert_eq!(lines_by_thread(&["--limit", "30000"]).iter().sum::<usize>(), 30000);
    let outcome = program.job().under(&Job::new(abacist()).args(["trace", "--thread", "5"])).run().with_status(125);
    assert!(outcome.stderr.contains("there is no thread 5"), "{outcome}");
}

fn a_closed_pipe_ends_only_the_trace() {
    let script = "set -o pipefail; \"$0\" trace -o - \"$@\" | head -n 5";
    let outcome =
        Program::at("exact/loop.S").job().under(&Job::new("bash").args(["-c", script]).arg(abacist())).succeed();
    assert_eq!(outcome.text().lines().count(), 5);
    assert!(
        outcome.stderr.contains("2,000,004  instructions") && outcome.stderr.contains("reader had gone"),
        "{outcome}"
    );
}

fn a_failed_write_is_an_error_after_the_program_has_run() {
    let command = Job::new(abacist()).args(["trace", "-o", "/dev/full", "sh", "-c", "echo done"]);
    let outcome = command.run().with_status(125);
    assert!(outcome.text() == "done\n" && outcome.stderr.contains("/dev/full"), "{outcome}");
}

fn a_terminal_gets_only_a_little() {
    let mut terminal = Terminal::run(Program::at("exact/loop.S").job().under(&Job::new(abacist()).arg("trace")));
    let shown = terminal.expect("A terminal gets 1,000 instructions");
    assert_eq!(shown.lines().filter(|line| line.starts_with("1 0x")).count(), 1000);
    assert_eq!(terminal.status(), 0);
}
