//! Mistakes get a cause and a cure, and no recording that the reader accepts can break a view.

use crate::fixtures::*;
use abacist_recording::{Builder, Function, Recording, Run};
use abacist_report::{Filter, Format, Layout, Profile};
use clap::ValueEnum;

#[test]
fn mistakes_are_explained() {
    let workspace = Workspace::of_story();
    workspace.save("counts", &record(without_tree(), "app", &story()));
    workspace.run(
        "head -c 99 abacist.out > cut && cp abacist.out newer && printf '\\2' | dd of=newer bs=1 seek=8 conv=notrunc",
    );
    for (options, cause) in [
        ("missing", "cannot read missing: No such file"),
        (".", "Is a directory"),
        ("/dev/zero", "not a recording"),
        ("cut", "cut short"),
        ("newer", "version 2"),
        ("abacist.out counts", "cannot add counts"),
        ("--metric cycles", "it has instructions, misses"),
        ("--function main --function mian", "no function matches mian"),
        ("--object libc*", "no object matches"),
        ("--process 8", "no process matches"),
        ("--thread 3", "no thread matches"),
        ("-o ./abacist.out", "is also an input"),
        ("-o missing/out", "cannot write"),
    ] {
        workspace.refuses(&format!("abacist report {options}"), 125, cause);
    }
}

/// The formats that could be written.
fn render_all(recording: &Recording, layout: &Layout) -> usize {
    let profile = Profile::new(recording, &Filter::default(), None).unwrap();
    Format::value_variants().iter().filter(|&&format| abacist_report::render(&profile, format, layout).is_ok()).count()
}

#[test]
fn a_run_with_nothing_in_it_has_every_view() {
    let empty = Builder::new(with_calls(), Run::default()).finish().unwrap();
    assert_eq!(render_all(&empty, &Layout::default()), FORMATS.len());
}

#[test]
fn a_very_deep_tree_overflows_no_stack_and_fills_no_disk() {
    let mut builder = Builder::new(with_calls(), Run::default());
    let process = builder.process(1, Vec::new());
    let (thread, object) = (builder.thread(process, 1), builder.catalog.object(Default::default()));
    let function = builder.catalog.function(Function::new("recurse", object));
    let mut context = None;
    for _ in 0..100_000 {
        context = Some(builder.context(thread, context, function, None));
        builder.charge_context(thread, context.unwrap(), 1, &[3]);
    }
    let recording = builder.finish().unwrap();
    // It has no instructions, so no lines, assembly or mix.
    assert_eq!(render_all(&recording, &Layout::default()), FORMATS.len() - 3);
    let workspace = Workspace::with(&recording);
    assert_eq!(workspace.run("abacist report --format folded | awk '{ sum += $NF } END { print sum }'"), "300000\n");
    workspace.refuses("abacist report --format folded --all", 125, "over 2 GiB");
}

#[test]
fn no_fuzzed_recording_breaks_a_view() {
    let mut file = Vec::new();
    record_within(12, with_calls(), "", &story()).write(&mut file).unwrap();
    let intact = miniz_oxide::inflate::decompress_to_vec(&file[32..]).unwrap();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..2500 {
        let mut body = intact.clone();
        (0..random.usize(1..4))
            .for_each(|_| body[random.usize(..intact.len())] = [0, 1, 0x7f, random.u8(..)][random.usize(..4)]);
        let packed = miniz_oxide::deflate::compress_to_vec(&body, 0);
        let lengths = [packed.len(), body.len()].map(|len| (len as u64).to_le_bytes()).concat();
        let sealed = [&file[..12], &crc32fast::hash(&packed).to_le_bytes(), &lengths, &packed].concat();
        if let Ok(recording) = Recording::read(&*sealed) {
            let (schema, layout) = (&recording.schema, Layout { all: round % 2 == 0, ..Layout::default() });
            let has_mix = schema.architecture == "x86_64" && schema.metrics[0] == with_calls().metrics[0];
            assert!(render_all(&recording, &layout) >= FORMATS.len() - usize::from(!has_mix));
            accepted += 1;
        }
    }
    assert!(accepted > 200, "{accepted}");
}
