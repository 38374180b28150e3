//! The Firefox Profiler's processed format: a track for each thread, with a weighted sample for each stack.

use crate::analysis::{CallTree, SMALLER_CALLS};
use crate::page::LARGEST_EXACT;
use crate::{Error, Profile, Result, fit};
use fxprof_processed_profile::{
    self as firefox, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, ReferenceTimestamp, SamplingInterval,
    ThreadHandle, Timestamp,
};

/// A weight is 32 bits, so a larger cost takes several samples.
const HEAVIEST_SAMPLE: u64 = i32::MAX as u64;

pub fn firefox(profile: &Profile) -> Result<Vec<u8>> {
    profile.require_tree()?;
    if profile.total(profile.metric) > LARGEST_EXACT {
        return Err(Error::TooLarge {
            what: "the Firefox Profiler cannot count beyond 2^53",
            cure: "use --format pprof",
        });
    }
    let metric = profile.shown_metric();
    let name = format!("{} ({}, {})", profile.title(), metric.name, metric.kind);
    let interval = SamplingInterval::from_nanos(metric.nanoseconds_each.unwrap_or(1));
    let mut out = firefox::Profile::new(&name, ReferenceTimestamp::from_millis_since_unix_epoch(0.0), interval);
    out.set_symbolicated(true);
    let start = Timestamp::from_nanos_since_reference(0);
    for threads in profile.processes() {
        let process = threads[0].process;
        let program = process.command.first().map_or("", |program| fit::file_name(program));
        let handle = out.add_process(program, process.pid as u32, start);
        for chosen in threads {
            let track = out.add_thread(handle, chosen.thread.tid as u32, start, chosen.thread.tid == process.pid);
            out.set_thread_name(track, if chosen.thread.name.is_empty() { program } else { &chosen.thread.name });
            add_samples(&mut out, track, profile, &CallTree::merge(profile, &[*chosen], false));
        }
    }
    Ok(serde_json::to_vec(&out).expect("every key is a string"))
}

/// The order in time was not recorded, so samples are laid end to end.
fn add_samples(out: &mut firefox::Profile, track: ThreadHandle, profile: &Profile, tree: &CallTree) {
    let period = profile.shown_metric().nanoseconds_each.unwrap_or(1);
    let mut frames = foldhash::HashMap::default();
    let (mut path, mut elapsed) = (Vec::new(), 0u64);
    for (node, mut cost) in tree.nodes.iter().zip(tree.own.column(profile.metric)) {
        let frame = *frames.entry(node.function).or_insert_with(|| {
            let frame = Frame::Label(out.intern_string(node.function.map_or(SMALLER_CALLS, |id| profile.name(id))));
            out.intern_frame(
                track,
                FrameInfo { frame, category_pair: CategoryHandle::OTHER.into(), flags: FrameFlags::empty() },
            )
        });
        path.truncate(node.depth as usize);
        let stack = out.intern_stack(track, path.last().copied(), frame);
        path.push(stack);
        while cost > 0 {
            let weight = cost.min(HEAVIEST_SAMPLE);
            let time = Timestamp::from_nanos_since_reference(elapsed.saturating_mul(period));
            out.add_sample(track, time, Some(stack), CpuDelta::ZERO, weight as i32);
            (cost, elapsed) = (cost - weight, elapsed + weight);
        }
    }
}
