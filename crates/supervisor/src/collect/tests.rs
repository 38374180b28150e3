use super::*;
use crate::attribute::Attribution;
use crate::fixtures::{Random, Scribe};
use crate::record;
use abacist_protocol::record::{
    Executing, Flushed, Forked, Image, Note, Obstacle, Part, SlabClosed, Span, Unfollowed, Withdrawn,
};
use abacist_symbols::SourceText;
use std::os::unix::fs::FileExt;

/// `dec ecx; jnz`
const LOOP: &[u8] = &[0xff, 0xc9, 0x75, 0xfc];
/// `push rax; mov eax, [rdi]; ret`
const LEAF: &[u8] = &[0x50, 0x8b, 0x07, 0xc3];
const NOP: &[u8] = &[0x90];

/// Process 10 has started in the root journal. Counter 1 is `LOOP` and counter 2 is `LEAF`.
fn started() -> (Scribe, Collector) {
    let (scribe, collector) = Scribe::new();
    scribe.start(0, 10, 0, b"demo\0\0two words\0");
    scribe.module(0, "/missing/demo".as_ref());
    scribe.code(0, 1, 0x1000, &[LOOP, LEAF]);
    (scribe, collector)
}

/// Ends the run, and checks that every breakdown sums to the total.
fn finish(collector: Collector) -> Result<Run> {
    let (run, blocks) = collector.finish()?;
    let total = run.totals.map_or(0, |totals| totals.instructions);
    let mut attribution = Attribution::default();
    assert_eq!(attribution.functions(&blocks)?.0.iter().map(|row| row.instructions).sum::<u64>(), total);
    assert_eq!(run.processes.iter().map(|row| row.instructions).sum::<u64>(), total);
    assert_eq!(run.threads.iter().map(|row| row.totals.instructions).sum::<u64>(), total);
    // A recording checks that its instructions sum to its threads.
    let recording =
        record::Recorder::flat().finish(Default::default(), &run, &blocks, &mut attribution, SourceText::LeftOut)?;
    assert_eq!([0, 1, 2, 3, 4].map(|metric| recording.total(metric)), run.totals.unwrap_or_default().figures());
    Ok(run)
}

fn per_process(run: &Run) -> Vec<(u64, u64)> {
    run.processes.iter().map(|process| (process.pid, process.instructions)).collect()
}

#[test]
fn totals_are_counts_times_costs() {
    let (scribe, collector) = started();
    scribe.count(10, 1, &[1000, 7]);
    scribe.set_locked(0, false);
    let run = finish(collector).unwrap();
    let expected =
        Totals { instructions: 2000 + 21, branches: 1000 + 7, conditional_branches: 1000, loads: 14, stores: 7 };
    assert_eq!(run.totals, Some(expected));
    assert_eq!(run.processes[0].arguments().collect::<Vec<_>>(), ["demo", "", "two words"]);
    assert_eq!((run.processes[0].still_running, run.threads_cut_short), (false, 0));
}

#[test]
fn parts_correct_blocks_of_files_and_of_jits() {
    [true, false].into_iter().for_each(check_parts);
}

fn check_parts(has_room: bool) {
    let (scribe, mut collector) = started();
    // Beyond the limit, a JIT's blocks take another path.
    if !has_room {
        collector.blocks.admit_jit_code(10, MOST_JIT_BLOCKS as u32);
    }
    scribe.code(0, 0, 0x7000, &[LEAF]);
    for block in [2, 3] {
        scribe.append(0, Part { block: CounterId(block), span: Span { start: 1, len: 3 } }, &[]);
    }
    scribe.count(10, 2, &[5, 4, -2, -1]);
    let totals = finish(collector).unwrap().totals.unwrap();
    assert_eq!((totals.instructions, totals.stores, totals.loads), (9 * 3 - 3 * 2, 9, 9 * 2 - 3 * 2));
}

#[test]
fn a_recording_has_each_instruction_of_overlapping_blocks_once() {
    let (scribe, collector) = started();
    scribe.code(0, 1, 0x1005, &[&LEAF[1..]]);
    scribe.count(10, 1, &[0, 7, 100]);
    let (run, blocks) = collector.finish().unwrap();
    let recording = record::Recorder::flat().finish(
        Default::default(),
        &run,
        &blocks,
        &mut Attribution::default(),
        SourceText::Kept,
    );
    let recording = recording.unwrap();
    let rows = recording.runs[0].sites.iter().map(|(site, costs)| (&recording.catalog.sites[site], costs));
    let rows: Vec<_> = rows.map(|(site, costs)| (site.address, site.code.bytes(), costs)).collect();
    let expected: [(u64, &[u8], &[u64]); 3] = [
        (0x1004, &LEAF[..1], &[7, 0, 0, 0, 7]),
        (0x1005, &LEAF[1..3], &[107, 0, 0, 107, 0]),
        (0x1007, &LEAF[3..], &[107, 107, 0, 107, 0]),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_child_inherits_counters_as_they_stood_at_the_fork() {
    let (scribe, mut collector) = started();
    scribe.append(0, Forked { journal: JournalId(11) }, &[]);
    scribe.code(0, 1, 0x2000, &[LOOP]);
    scribe.count(10, 3, &[100]);
    // The parent is gone before the child has begun.
    scribe.set_locked(0, false);
    collector.poll().unwrap();
    scribe.start(11, 12, 10, b"");
    scribe.code(11, 1, 0x3000, &[NOP]);
    scribe.count(12, 2, &[1, 100]);
    let run = finish(collector).unwrap();
    assert_eq!(per_process(&run), [(10, 200), (12, 3 + 100)]);
    assert_eq!(run.processes[1].command, run.processes[0].command);
}

#[test]
fn a_script_starts_in_the_second_journal() {
    let (scribe, collector) = Scribe::new();
    scribe.append(0, Executing { journal: JournalId(1) }, &[]);
    // Longer than the window that records are read through.
    scribe.start(1, 2, 0, &[b"x\0"[..].repeat(READ_WINDOW * 3), b"last\0".to_vec()].concat());
    scribe.code(1, 0, 0, &[LOOP]);
    scribe.count(2, 1, &[4]);
    let run = finish(collector).unwrap();
    assert_eq!(per_process(&run), [(2, 8)]);
    assert_eq!(run.processes[0].arguments().last().unwrap(), "last");
}

#[test]
fn a_vfork_child_counts_in_its_parents_journal_and_ends_alone() {
    let (scribe, collector) = started();
    scribe.append(0, Image { id: 11, forked_from: 10, pid: 11 }, &[]);
    scribe.thread(0, 11, 11, 11);
    scribe.count(10, 0, &[1, 5]);
    scribe.count(11, 2, &[1]);
    scribe.append(0, SlabClosed { slab: SlabId(11) }, &[]);
    let run = finish(collector).unwrap();
    assert_eq!(per_process(&run), [(10, 10), (11, 3)]);
    assert_eq!([run.processes[0].still_running, run.processes[1].still_running], [true, false]);
    assert_eq!(run.threads_cut_short, 0);
}

#[test]
fn a_thread_goes_on_after_a_flush_under_the_first_journals_lock() {
    let (scribe, mut collector) = started();
    scribe.count(10, 1, &[10]);
    scribe.append(0, Forked { journal: JournalId(11) }, &[]);
    scribe.append(0, Flushed { journal: JournalId(12) }, &[]);
    scribe.set_epoch(12, 1);
    scribe.append(12, Withdrawn { journal: JournalId(11) }, &[]);
    scribe.thread(12, 10, 10, 13);
    scribe.code(12, 0, 0, &[NOP]);
    collector.poll().unwrap();
    assert_eq!(collector.open_journals(), 1);
    scribe.count(13, 0, &[1, 7]);
    assert_eq!(collector.instructions_so_far().unwrap(), 27);
    scribe.set_locked(0, false);
    let run = finish(collector).unwrap();
    assert_eq!(run.threads.iter().map(|row| (row.tid, row.totals.instructions)).collect::<Vec<_>>(), [(10, 27)]);
    assert_eq!(run.threads_cut_short, 1);
}

#[test]
fn an_address_space_between_locks_is_not_folded() {
    let (scribe, mut collector) = started();
    scribe.count(10, 1, &[1]);
    scribe.set_epoch(0, 2);
    scribe.set_locked(0, false);
    collector.poll().unwrap();
    scribe.count(10, 1, &[50]);
    assert_eq!(per_process(&finish(collector).unwrap()), [(10, 100)]);
}

#[test]
fn failed_execs_are_forgotten_and_notes_are_not_repeated() {
    let (scribe, collector) = started();
    for (journal, path) in [(11, b"/a"), (12, b"/b")] {
        scribe.append(0, Unfollowed { journal: JournalId(journal), pid: 10, reason: Obstacle::PRIVILEGED }, path);
        scribe.append(0, Note { pid: journal }, b"the same");
    }
    scribe.append(0, Withdrawn { journal: JournalId(11) }, &[]);
    let run = finish(collector).unwrap();
    assert_eq!(run.unfollowed, [run::Unfollowed { path: "/b".into(), reason: Obstacle::PRIVILEGED }]);
    assert_eq!(Vec::from_iter(run.notes), ["the same"]);
}

#[test]
fn an_exec_that_never_arrives_is_noted() {
    let (scribe, collector) = started();
    scribe.append(0, Executing { journal: JournalId(11) }, &[]);
    assert!(finish(collector).unwrap().notes.first().unwrap().ends_with("have no row: 1."));
}

#[test]
fn finished_processes_and_threads_leave_no_pages_and_no_blocks() {
    let (scribe, mut collector) = started();
    let mut baseline = None;
    for id in (20..).step_by(3).take(10_000) {
        scribe.append(0, Executing { journal: JournalId(id) }, &[]);
        scribe.start(id, id + 1, 0, b"child\0");
        scribe.module(id, "/missing/demo".as_ref());
        scribe.code(id, 1, 0x1000, &[LOOP, LEAF]);
        scribe.count(id + 1, 1, &[3]);
        scribe.set_locked(id, false);
        scribe.thread(0, 10, id + 2, id + 2);
        scribe.count(id + 2, 2, &[1]);
        scribe.append(0, SlabClosed { slab: SlabId(id + 2) }, &[]);
        collector.poll().unwrap();
        baseline.get_or_insert(scribe.bytes_in_use());
    }
    assert!(scribe.bytes_in_use() <= baseline.unwrap() + scribe.committed(0) + 4096);
    assert_eq!((collector.open_journals(), collector.blocks().all().len()), (1, 2));
    assert_eq!(finish(collector).unwrap().totals.unwrap().instructions, 10_000 * (6 + 3));
}

#[test]
fn counters_beyond_holes_are_found() {
    let (scribe, collector) = started();
    for offset in 0..20 {
        scribe.code(0, 1, 0x10_0000 + offset * 1000, &[NOP; 1000]);
    }
    for (counter, count) in [(3, 1), (511, 10), (512, 100), (9000, 1000), (20_002, 10_000)] {
        scribe.count(10, counter, &[count]);
    }
    assert_eq!(per_process(&finish(collector).unwrap()), [(10, 11_111)]);
}

#[test]
fn impossible_stores_are_errors() {
    let damages: [fn(&Scribe); 9] = [
        |scribe| scribe.count(10, 1, &[0x7ffd_1234_5678]),
        |scribe| scribe.count(10, 1, &[-1]),
        |scribe| scribe.count(10, 0, &[2]),
        |scribe| scribe.code(0, 9, 0, &[NOP]),
        |scribe| {
            scribe.code(0, 0, 0, &[&LEAF[..2]]);
            scribe.count(10, 3, &[1]);
        },
        |scribe| scribe.thread(0, 99, 11, 11),
        |scribe| scribe.append(0, Forked { journal: JournalId::ROOT }, &[]),
        |scribe| scribe.append(0, Part { block: CounterId(1), span: Span { start: 2, len: 3 } }, &[]),
        |scribe| scribe.file.write_all_at(&[0xff], JournalId::ROOT.offset()).unwrap(),
    ];
    for (index, damage) in damages.iter().enumerate() {
        let (scribe, collector) = started();
        damage(&scribe);
        assert!(matches!(finish(collector), Err(Error::Damaged(_))), "damage {index}");
    }
}

#[test]
fn random_damage_gives_an_error_or_a_consistent_result() {
    let mut random = Random(1);
    let mut errors = 0;
    for _ in 0..2000 {
        let (scribe, mut collector) = started();
        scribe.append(0, Part { block: CounterId(2), span: Span { start: 1, len: 3 } }, &[]);
        scribe.append(0, Forked { journal: JournalId(11) }, &[]);
        scribe.append(0, SlabClosed { slab: SlabId(10) }, &[]);
        scribe.append(0, Flushed { journal: JournalId(13) }, &[]);
        scribe.start(11, 12, 10, b"");
        scribe.code(11, 0, 0, &[LOOP]);
        scribe.count(10, 1, &[100, 5, -1]);
        scribe.count(12, 1, &[1, 2, 0, 4]);
        let regions = [0, 11].map(|journal| (JournalId(journal).offset(), 16 + scribe.committed(journal)));
        let (start, len) = [regions[0], regions[1], (SlabId(10).offset(), 32)][random.below(3) as usize];
        let junk: Vec<u8> =
            (0..=random.below(8)).map(|_| [0, 0xff, random.below(256) as u8][random.below(3) as usize]).collect();
        scribe.file.write_all_at(&junk, start + random.below(len)).unwrap();
        match collector.poll().and_then(|()| finish(collector)) {
            Err(Error::Damaged(_)) => errors += 1,
            result => drop(result.unwrap()),
        }
    }
    assert!(errors > 500, "only {errors} damaged stores were noticed");
}

#[test]
fn a_child_that_never_begins_is_set_aside_until_it_does() {
    let (scribe, mut collector) = Scribe::new();
    scribe.start(0, 10, 0, b"parent\0");
    scribe.append(0, Forked { journal: JournalId(11) }, &[]);
    (0..2000).for_each(|_| collector.poll().unwrap());
    assert_eq!(collector.open_journals(), 1);
    scribe.start(11, 12, 10, b"");
    collector.expect_latecomers();
    collector.poll().unwrap();
    assert_eq!(collector.open_journals(), 2);
}
