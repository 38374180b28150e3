//! At a shell's prompt, Ctrl-C and Ctrl-Z do to a counted program what they do to any other.

use crate::harness::count::{Count, Mode};
use crate::harness::process::Job;
use crate::harness::procfs::{is_stopped, parse_pid};
use crate::harness::program::Program;
use crate::harness::terminal::{CTRL_C, CTRL_Z, Terminal};
use crate::harness::trials;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    trials![
        ctrl_c_ends_a_busy_program_with_a_report,
        ctrl_c_ends_the_script_too,
        ctrl_c_reaches_a_handler_once,
        ctrl_z_stops_and_fg_continues
    ]
}

fn ctrl_c_ends_a_busy_program_with_a_report() {
    let count = Count::new(Mode::DEFAULT);
    let mut terminal = Terminal::run(count.wrap(Job::shell("echo ready; while :; do :; done")));
    terminal.expect("ready");
    terminal.press(CTRL_C);
    terminal.expect("SIGINT");
    assert_eq!(terminal.status(), 128 + 2);
}

/// A shell goes on with its script unless the command that it waits for dies of the signal.
fn ctrl_c_ends_the_script_too() {
    let count = Count::new(Mode::DEFAULT);
    let script = Job::new("bash").args(["-c", r#""$@"; exit 1"#, "bash"]);
    let mut terminal = Terminal::run(count.wrap(Job::shell("echo ready; read _")).under(&script));
    terminal.expect("ready");
    terminal.press(CTRL_C);
    assert_eq!(terminal.status(), 128 + 2, "the script went on");
}

fn ctrl_c_reaches_a_handler_once() {
    let count = Count::new(Mode::DEFAULT);
    let mut terminal = Terminal::run(count.wrap(Program::at("driven/listener.c").job()));
    terminal.expect("ready");
    for _ in 0..10 {
        terminal.press(CTRL_C);
        terminal.expect("caught");
    }
    terminal.press("\n");
    terminal.expect("instructions");
    assert_eq!(terminal.status(), 10, "the signals that it caught");
}

fn ctrl_z_stops_and_fg_continues() {
    let count = Count::new(Mode::DEFAULT);
    let mut terminal = Terminal::run(count.wrap(Program::at("driven/listener.c").job()));
    terminal.expect("process ");
    let program = parse_pid(&terminal.expect("ready")).unwrap();
    for _ in 0..3 {
        terminal.press(CTRL_Z);
        terminal.expect("Stopped");
        assert!(is_stopped(program), "the shell has the terminal back, but the program runs");
        terminal.enter("fg");
        terminal.expect("continued");
    }
    terminal.press("\n");
    terminal.expect("instructions");
    assert_eq!(terminal.status(), 0);
}
