use super::*;
use crate::collect::{Process, Thread, Totals};
use abacist_launch::Signal;
use abacist_symbols::Name;
use serde_json::json;

fn report(command: &[OsString]) -> Report<'_> {
    let process = |pid, command: &[u8], instructions, still_running| Process {
        pid,
        command: command.into(),
        forked: false,
        instructions,
        still_running,
    };
    let thread = |process, tid, instructions| Thread {
        tallies: [0; 2],
        id: tid,
        process,
        tid,
        totals: Totals { instructions, ..Totals::default() },
    };
    let function = |name: &'static [u8], instructions| Function {
        name: Name::Symbol(name),
        object: "/opt/demo".as_ref(),
        instructions,
    };
    let run = Run {
        totals: Some(Totals { instructions: 2000, branches: 40, conditional_branches: 30, loads: 1, stores: 0 }),
        processes: vec![process(7, b"./demo\0a b\0", 500, false), process(8, b"/bin/helper\0\xff\0", 1500, true)],
        threads: vec![thread(0, 7, 500), thread(1, 9, 1500)],
        ..Run::default()
    };
    let functions = vec![function(b"_Z4worki", 1000), function(b"main", 750), function(b"_start", 250)];
    Report { command, ending: Ending::Killed(Signal(libc::SIGINT)), run, functions, per_thread: true }
}

#[test]
fn the_text_has_totals_tables_and_notes() {
    let expected = r"
abacist count: ./demo 'a b'

         2,000  instructions          exact
            40  branches              exact
            30  conditional branches  exact
             1  loads                 exact
             0  stores                exact

  instructions   share  function   object
         1,000   50.0%  work(int)  demo
           750   37.5%  main       demo
           250   12.5%  (1 more function)

  instructions   share      pid  process
         1,500   75.0%        8  (still running) helper \xff
           500   25.0%        7  demo 'a b'

  instructions   share      pid   thread
           500   25.0%        7        7
         1,500   75.0%        8        9

Notes:
  - The program was killed by signal 2 (SIGINT), and is counted up to then.
  - 1 process is still running, and is counted up to the program's end.
";
    assert_eq!(text(&report(&["./demo".into(), "a b".into()]), 2), expected);
}

#[test]
fn hostile_text_stays_within_80_printable_columns() {
    let hostile = "\x1b[2J\u{9b}\r\u{202e} long".repeat(40);
    let command = [OsString::from(&hostile)];
    let mut report = report(&command);
    report.functions[0] =
        Function { name: Name::Symbol(hostile.as_bytes()), object: hostile.as_ref(), instructions: 1 };
    report.run.processes[0].command = hostile.as_bytes().into();
    report.run.notes.insert(hostile.clone());
    report.run.totals.as_mut().unwrap().instructions = u64::MAX;
    for line in text(&report, 9).split('\n') {
        assert!(line.chars().count() <= 80, "{line}");
        assert!(line.chars().all(|character| matches!(character, ' '..='~' | '…')), "{line:?}");
    }
}

#[test]
fn the_json_has_every_key() {
    let mut bytes = Vec::new();
    json(&report(&[]), &mut bytes).unwrap();
    let expected = json!({
        "schema": 1,
        "totals": { "instructions": 2000, "branches": 40, "conditional_branches": 30, "loads": 1, "stores": 0 },
        "exit_status": 130,
        "signal": 2,
        "functions": [
            { "name": "work(int)", "object": "/opt/demo", "instructions": 1000 },
            { "name": "main", "object": "/opt/demo", "instructions": 750 },
            { "name": "_start", "object": "/opt/demo", "instructions": 250 },
        ],
        "processes": [
            { "command": ["./demo", "a b"], "pid": 7, "instructions": 500, "forked": false, "still_running": false },
            { "command": ["/bin/helper", "\u{fffd}"], "pid": 8, "instructions": 1500, "forked": false, "still_running": true },
        ],
        "threads": [{ "pid": 7, "tid": 7, "instructions": 500 }, { "pid": 8, "tid": 9, "instructions": 1500 }],
        "threads_cut_short": 0,
        "unfollowed": [],
        "notes": [],
        "conditions": {},
    });
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&bytes).unwrap(), expected);
}
