//! Building, summing, saving and reading, on random runs whose totals the test keeps itself.

use abacist_recording::*;
use fastrand::Rng;
use std::collections::BTreeMap;

/// Calls and own cost, by function.
type Ledger = BTreeMap<String, [u64; 2]>;

fn schema() -> Schema {
    let metrics = vec![Metric::new("instructions", Kind::Exact), Metric::new("misses", Kind::Modelled)];
    Schema { tree_metrics: 1, ..Schema::with_calls(metrics) }
}

fn random_run(seed: u64, context_limit: usize) -> (Recording, Ledger) {
    let mut random = Rng::with_seed(seed);
    let mut builder = Builder::new(schema(), Run::new("profile", vec!["app".into()]));
    builder.set_context_limit(context_limit);
    builder.run.tallies.insert("resynchronisations".into(), seed);
    let object = builder.catalog.object(Object { path: "/app".into(), build_id: vec![1, 2] });
    let lines = [(seed as u32, "text".into())].into();
    let file = builder.catalog.file(SourceFile { path: "app.c".into(), checksum: Some(7), lines });
    let process = builder.process(seed, vec!["app".into()]);
    let mut ledger = Ledger::new();
    for tid in 0..2 {
        let thread = builder.thread(process, tid);
        let mut stack = Vec::new();
        for _ in 0..60 {
            stack.truncate(stack.len().saturating_sub(random.usize(..3)));
            let number = random.u32(..6);
            let function = builder.catalog.function(Function::new(format!("f{number}"), object));
            let into = builder.catalog.position(Position { file, line: number, inlined: None });
            let inlined = Some(Inlined { function, into });
            let position = Some(builder.catalog.position(Position { file, line: 9, inlined }));
            let address = u64::MAX / u64::from(number + 1);
            let site = builder.catalog.site(Site { function, address, code: Code::new(&[0x90]), position });
            let context = builder.context(thread, stack.last().copied(), function, random.bool().then_some(site));
            stack.push(context);
            let (calls, costs) = (random.u64(..9), [random.u64(..1 << 40), random.u64(..9)]);
            builder.charge_context(thread, context, calls, &costs);
            builder.charge_thread(thread, &costs);
            builder.charge_site(random.bool().then_some(thread), site, &costs);
            enter(&mut ledger, &format!("f{number}"), [calls, costs[0]]);
        }
    }
    (builder.finish().unwrap(), ledger)
}

fn enter(ledger: &mut Ledger, name: &str, [calls, cost]: [u64; 2]) {
    let entry = ledger.entry(name.into()).or_default();
    *entry = [entry[0] + calls, entry[1] + cost];
}

fn ledger_of(recording: &Recording) -> Ledger {
    let mut ledger = Ledger::new();
    for Tree { contexts, own } in recording.threads().map(|thread| &thread.tree) {
        for (index, context) in contexts.iter().enumerate() {
            let function = &recording.catalog.functions[context.function];
            if function.role == Role::Code {
                enter(&mut ledger, &function.name, [context.calls, own[index][0]]);
            }
        }
    }
    ledger
}

fn saved(recording: &Recording) -> Vec<u8> {
    let mut bytes = Vec::new();
    recording.write(&mut bytes).unwrap();
    bytes
}

/// A file around `body`, as the specification lays it out.
fn sealed(body: &[u8]) -> Vec<u8> {
    let packed = miniz_oxide::deflate::compress_to_vec(body, 0);
    let lengths = [packed.len(), body.len()].map(|len| (len as u64).to_le_bytes()).concat();
    [b"abacist\0\x01\0\0\0", &crc32fast::hash(&packed).to_le_bytes()[..], &lengths, &packed].concat()
}

fn body_of(recording: &Recording) -> Vec<u8> {
    miniz_oxide::inflate::decompress_to_vec(&saved(recording)[32..]).unwrap()
}

#[test]
fn a_bounded_tree_keeps_each_functions_calls_and_cost() {
    for (seed, limit) in (0..40).zip([0, 10, 40, 1000].into_iter().cycle()) {
        let (recording, expected) = random_run(seed, limit);
        assert_eq!(ledger_of(&recording), expected);
        let contexts: usize = recording.threads().map(|thread| thread.tree.contexts.len()).sum();
        assert!(contexts <= limit + 1 + 2 * (6 + 1), "a mark and six functions for each of two threads");
        let is_marked = recording.catalog.functions.values().any(|function| function.role == Role::Elided);
        assert_eq!(is_marked, limit < 1000);
    }
}

#[test]
fn merged_contexts_stay_below_their_deepest_kept_caller() {
    let mut builder = Builder::new(schema(), Run::default());
    builder.set_context_limit(4);
    let process = builder.process(1, Vec::new());
    let thread = builder.thread(process, 1);
    let [main, a, b] = ["main", "a", "b"].map(|name| builder.catalog.label(name));
    builder.stack(thread, [main, a, b, b, b, main]);
    let recording = builder.finish().unwrap();
    let contexts = recording.threads().flat_map(|thread| &thread.tree.contexts);
    let shape: Vec<_> = contexts.map(|at| (at.parent, &*recording.catalog.functions[at.function].name)).collect();
    let mark = "[merged contexts]";
    assert_eq!(
        shape,
        [(None, "main"), (Some(0), "a"), (Some(1), mark), (Some(2), "b"), (None, mark), (Some(4), "main")]
    );
}

#[test]
fn a_sum_adds_up_and_shares_code() {
    let (first, mut expected) = random_run(1, 1000);
    let (second, more) = random_run(2, 1000);
    more.iter().for_each(|(name, &figures)| enter(&mut expected, name, figures));
    let mut sum = Sum::new(first);
    sum.add(second).unwrap();
    let other = Builder::new(Schema::with_stacks(vec![Metric::samples(1000)]), Run::default()).finish().unwrap();
    assert!(matches!(sum.add(other), Err(SumError::Unlike { .. })));
    let sum = sum.finish().unwrap();
    assert_eq!(ledger_of(&sum), expected);
    assert_eq!((sum.catalog.functions.len(), sum.catalog.sites.len(), sum.runs.len()), (6, 6, 2));
    assert_eq!(sum.catalog.files.values().map(|file| file.lines.len()).collect::<Vec<_>>(), [2]);
}

#[test]
fn costs_that_disagree_or_overflow_are_refused() {
    for (thread_cost, site_cost) in [(5, 4), (u64::MAX, u64::MAX)] {
        let mut builder = Builder::new(Schema::flat(schema().metrics), Run::default());
        let process = builder.process(1, Vec::new());
        let thread = builder.thread(process, 1);
        let function = builder.catalog.label("f");
        let site = builder.catalog.site(Site { function, address: 0, code: Code::default(), position: None });
        builder.charge_thread(thread, &[thread_cost]);
        builder.charge_site(None, site, &[site_cost]);
        assert!(builder.finish().is_err());
    }
}

#[test]
fn what_is_saved_is_read_back() {
    for seed in 0..20 {
        let (mut recording, _) = random_run(seed, 50);
        // This compresses better than a reader believes.
        recording.runs[0].notes.push(" ".repeat(seed as usize * 20_000));
        assert_eq!(Recording::read(&*saved(&recording)).unwrap(), recording);
    }
}

#[test]
fn an_unknown_section_is_passed_over() {
    let (recording, _) = random_run(1, 50);
    let extended = [&body_of(&recording)[..], b"\x05later\x02hi"].concat();
    assert_eq!(Recording::read(&*sealed(&extended)).unwrap(), recording);
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let intact = saved(&random_run(1, 10).0);
    for at in 0..intact.len() {
        assert!(matches!(Recording::read(&intact[..at]), Err(ReadError::Truncated)), "{at}");
        let mut changed = intact.clone();
        changed[at] ^= 0x10;
        match (at, Recording::read(&*changed)) {
            (0..8, Err(ReadError::Foreign)) | (8..12, Err(ReadError::Newer(_))) => {}
            (12.., Err(ReadError::Damaged(_) | ReadError::Truncated)) => {}
            (_, other) => panic!("byte {at}: {other:?}"),
        }
    }
}

#[test]
fn a_fuzzed_body_is_refused_or_holds_together() {
    let intact = body_of(&random_run(1, 10).0);
    let mut random = Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..5000 {
        let mut body = intact.clone();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..body.len() - 9);
            let len = if random.bool() { 1 } else { random.usize(1..10) };
            body[start..][..len].fill([0, 1, 0xff, random.u8(..)][random.usize(..4)]);
        }
        if let Ok(recording) = Recording::read(&*sealed(&body)) {
            // Summing follows every id.
            assert_eq!(Sum::new(recording.clone()).finish().unwrap().total(0), recording.total(0));
            accepted += 1;
        }
    }
    assert!((1..2500).contains(&accepted), "{accepted}");
}
