//! `sde-dyn-mask-profile.txt`.
//!
//! Scripts take the second operation of each AVX-512 FMA from here, so those are listed even without a mask.

use crate::arch::computed_float_bits;
use crate::process::Process;
use abacist_report::mix::Executed;
use abacist_report::{Profile, escape_markup, put};
use abacist_x86::describe::{Variation, Width};
use iced_x86::EncodingKind;
use std::collections::BTreeMap;

pub fn text(process: &Process) -> String {
    let mut text = String::new();
    for thread in process.threads.iter().filter(|thread| !thread.executed.is_empty()) {
        let in_avx512 = |it: &&Executed| it.description.encoding == EncodingKind::EVEX && it.count > 0;
        let executed = || thread.executed.iter().filter(in_avx512);
        put!(text, "<thread>\n  <thread-number> {} </thread-number>", thread.number);
        summary(&mut text, executed());
        let is_fused = |it: &Executed| it.description.flops.is_some_and(|flops| flops.per_lane > 1);
        executed()
            .filter(|it| it.description.is_masked() || is_fused(it))
            .for_each(|it| details(&mut text, process, it));
        put!(text, "</thread>");
    }
    text
}

fn active_lanes(executed: &Executed) -> u64 {
    executed.description.active_lanes(executed.count, executed.tally).expect("a mask profile has tallies")
}

fn summary<'a>(text: &mut String, executed: impl Iterator<Item = &'a Executed>) {
    let mut rows = BTreeMap::new();
    for it in executed {
        let description = &it.description;
        let (float_bits, elements) = (computed_float_bits(description), description.form.elements());
        let kind = match description.category {
            _ if description.varies == Some(Variation::Scattered) => "sparse",
            "move" => "dataxfer",
            _ => "mask",
        };
        let element = (float_bits.or(elements.map(|elements| elements.bits)).unwrap_or(0), float_bits.is_some());
        let width = if let Width::Bits(bits) = description.width { bits } else { 128 };
        let sums: &mut [u64; 2] =
            rows.entry((!description.is_masked(), kind, width, description.lanes, element)).or_default();
        *sums = [sums[0] + it.count, sums[1] + active_lanes(it)];
    }
    put!(text, "  <summarytable>\n    # mask   category  width  lanes element type | executions computations percent");
    for ((is_whole, kind, width, lanes, (bits, is_float)), [count, active]) in rows {
        let (masking, element) = (if is_whole { "unmasked" } else { "masked" }, if is_float { "fp" } else { "int" });
        let share = Profile::share(active, count * u64::from(lanes));
        put!(
            text,
            "    {masking:8} {kind:8} {width:5}b {lanes:2}elem {bits:6}b {element:4} | {count:10} {active:12} {share:7.3}"
        );
    }
    put!(text, "  </summarytable>");
}

fn details(text: &mut String, process: &Process, executed: &Executed) {
    let (count, active) = (executed.count, active_lanes(executed));
    put!(
        text,
        "  <instruction-details>
    <IP> {:#x} </IP>
    <disassembly> {} </disassembly>
    <source-location>
      <img> {} </img>
      <routine> {} </routine>
    </source-location>
    <dynamic-stats>
      <execution-counts> {count} </execution-counts>
      <computation-count> {active} </computation-count>
      <percent-of-max-computation> {:.3} </percent-of-max-computation>
    </dynamic-stats>
  </instruction-details>",
        process.address(executed),
        process.disassemble(executed),
        escape_markup(process.path(executed.function)),
        escape_markup(&process.name(executed.function, true)),
        Profile::share(active, count * u64::from(executed.description.lanes)),
    );
}
