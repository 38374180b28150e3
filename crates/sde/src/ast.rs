//! `-ast`: the blocks that pay for a change between AVX and legacy SSE code.

use abacist_launch::printable;
use abacist_supervisor::transitions::{Landmark, PayingBlock, ProcessPenalties};
use std::fmt::Write;

const PREAMBLE: &str = "\
# ===================================================
# AVX/SSE transition checker
#
# Each row is a block that paid penalties, by the model of Sandy Bridge.
# 'Static Icount' is its length in instructions, 'Executions' how often it ran,
# and 'Dynamic Icount' their product. The 'State Change Block' left the state
# that it paid for. The 'Previous Block' is not known.
# ===================================================
";
const HEADING: [[&str; 8]; 3] = [
    ["Penalty", "Dynamic", "Dynamic", "", "", "", "", "State"],
    ["in", "AVX to SSE", "SSE to AVX", "Static", "", "Dynamic", "Previous", "Change"],
    ["Block", "Transition", "Transition", "Icount", "Executions", "Icount", "Block", "Block"],
];
const WIDTHS: [usize; 8] = [18, 12, 12, 8, 12, 12, 18, 18];

fn row(text: &mut String, cells: [impl AsRef<str>; 8]) {
    let cells = cells.iter().zip(WIDTHS).map(|(cell, width)| format!("{:>width$}", cell.as_ref()));
    let _ = writeln!(text, "{}", cells.collect::<Vec<_>>().join(" "));
}

fn routine(landmark: Option<&Landmark>) -> String {
    landmark.map_or("not-found @ 0".into(), |it| format!("{} @ {:?}", printable(&it.function), it.block_address))
}

pub fn text(process: &ProcessPenalties) -> String {
    let mut text = PREAMBLE.to_owned();
    HEADING.into_iter().for_each(|cells| row(&mut text, cells));
    row(&mut text, WIDTHS.map(|width| "=".repeat(width)));
    for PayingBlock { payer, cause, avx_to_sse, sse_to_avx, instructions, executions } in &process.blocks {
        let address = |it: Option<&Landmark>| it.map_or("N/A".into(), |it| format!("{:?}", it.block_address));
        let [a, b, c, d, e] =
            [*avx_to_sse, *sse_to_avx, *instructions, *executions, instructions * executions].map(|it| it.to_string());
        row(&mut text, [address(Some(payer)), a, b, c, d, e, address(None), address(cause.as_ref())]);
        let _ = writeln!(text, "#Initial state from routine:  {}", routine(cause.as_ref()));
        let _ = writeln!(text, "#Previous block in routine:   {}", routine(None));
        let _ = writeln!(text, "#Penalty detected in routine: {}", routine(Some(payer)));
    }

    let sum = |of: fn(&PayingBlock) -> u64| process.blocks.iter().map(of).sum::<u64>();
    let totals = [("AVX_to_SSE", sum(|block| block.avx_to_sse)), ("SSE_to_AVX", sum(|block| block.sse_to_avx))];
    text.push_str("\n# SUMMARY\n");
    let mut figure = |name: String, value: String| _ = writeln!(text, "# {:40}{value}", name + ":");
    totals.iter().for_each(|(name, total)| figure(format!("{name}_transition_instances"), total.to_string()));
    figure("Dynamic_insts".into(), process.instructions.to_string());
    for (unit, scale) in [("instruction", 1.0), ("100instructions", 100.0)] {
        for (name, total) in totals {
            let rate = scale * total as f64 / process.instructions.max(1) as f64;
            figure(format!("{name}_instances/{unit}"), format!("{rate:.4}"));
        }
    }
    text
}
