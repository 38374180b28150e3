//! The result for machines.

use crate::Measurement;
use std::borrow::Cow;
use std::io::{self, Write};

#[derive(serde::Serialize)]
struct Document<'a> {
    schema: u32,
    command: Vec<Cow<'a, str>>,
    exit_status: u8,
    signal: Option<i32>,
    signal_name: Option<String>,
    totals: Totals,
}

#[derive(serde::Serialize)]
struct Totals {
    elapsed_seconds: f64,
    user_seconds: f64,
    system_seconds: f64,
    max_resident_bytes: u64,
    sampled_tree_peak_bytes: Option<u64>,
    major_faults: u64,
    minor_faults: u64,
    voluntary_switches: u64,
    involuntary_switches: u64,
    bytes_read: u64,
    bytes_written: u64,
}

pub fn write(measurement: &Measurement, out: &mut impl Write) -> io::Result<()> {
    const BLOCK_BYTES: u64 = 512;
    let Measurement { command, ending, elapsed, usage, tree_peak_kib } = measurement;
    let document = Document {
        schema: 1,
        command: command.iter().map(|argument| argument.to_string_lossy()).collect(),
        exit_status: ending.exit_status(),
        signal: ending.signal().map(|signal| signal.0),
        signal_name: ending.signal().and_then(|signal| signal.name()),
        totals: Totals {
            elapsed_seconds: elapsed.as_secs_f64(),
            user_seconds: usage.user.as_secs_f64(),
            system_seconds: usage.system.as_secs_f64(),
            max_resident_bytes: usage.max_resident_kib * 1024,
            sampled_tree_peak_bytes: tree_peak_kib.map(|kib| kib * 1024),
            major_faults: usage.major_faults,
            minor_faults: usage.minor_faults,
            voluntary_switches: usage.voluntary_switches,
            involuntary_switches: usage.involuntary_switches,
            bytes_read: usage.blocks_read * BLOCK_BYTES,
            bytes_written: usage.blocks_written * BLOCK_BYTES,
        },
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
