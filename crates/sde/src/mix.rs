//! `sde-mix-out.txt`, version 10.

use crate::arch::Groups;
use crate::error::Result;
use crate::knobs::Knobs;
use crate::process::Process;
use abacist_launch::printable;
use abacist_report::mix::{self, Executed};
use abacist_report::{Profile, put};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const ROW_COLUMNS: usize = 72;
const RULE: &str = "# ==============================================";

pub struct Options {
    iforms: bool,
    blocks: usize,
    histograms_of_blocks: bool,
    least_functions: usize,
    least_share: f64,
    functions: bool,
    threads: bool,
    global_functions: bool,
    global_blocks: bool,
    hottest_first: bool,
    executable_only: bool,
    demangles: bool,
    pub counts_iterations: bool,
}

impl Options {
    pub fn new(knobs: &Knobs) -> Result<Self> {
        Ok(Self {
            iforms: knobs.is_on("iform"),
            blocks: knobs.number::<i64>("top_blocks")?.try_into().unwrap_or(usize::MAX),
            histograms_of_blocks: knobs.is_on("dynamic_stats_per_block"),
            least_functions: Some(knobs.number("mix_top_functions")?).filter(|&least| least > 0).unwrap_or(usize::MAX),
            least_share: knobs.number("mix_max_cumulative")?,
            functions: !knobs.is_on("mix_disable_per_function_stats"),
            threads: !knobs.is_on("mix_disable_per_thread_stats"),
            global_functions: knobs.is_on("global_functions"),
            global_blocks: knobs.is_on("global_hot_blocks"),
            hottest_first: knobs.is_on("hottest_threads_order"),
            executable_only: knobs.is_on("mix_filter_no_shared_libs"),
            demangles: knobs.is_on("demangle"),
            counts_iterations: knobs.is_on("mix_count_rep_iterations"),
        })
    }
}

struct Writer<'a, 'b> {
    process: &'a Process<'b>,
    options: &'a Options,
    text: String,
}

pub fn text(process: &Process, options: &Options) -> abacist_report::Result<String> {
    let counted = |executed: &[Executed]| -> Vec<Executed> {
        let is_counted = |it: &&Executed| !options.executable_only || process.is_in_executable(it.function);
        executed.iter().filter(is_counted).cloned().collect()
    };
    let (all, mut out) = (counted(&process.executed()?), Writer { process, options, text: String::new() });
    put!(out.text, "# Mix output version 10\n# Written by abacist {}", env!("CARGO_PKG_VERSION"));
    for thread in &process.threads {
        put!(out.text, "# Starting tid {},  OS-TID {}", thread.number, thread.tid);
    }
    put!(out.text, "# FINI: end of program\n");
    out.images(&all);

    // Scripts divide by a thread's figures, so one that ran nothing is left out.
    let threads = process.threads.iter().filter(|_| options.threads).map(|thread| (thread, counted(&thread.executed)));
    let mut threads: Vec<_> = threads.filter(|(_, executed)| !executed.is_empty()).collect();
    if options.hottest_first {
        threads.sort_by_cached_key(|(_, executed)| Reverse(mix::instructions(executed)));
    }
    for (emission, (thread, executed)) in (1..).zip(&threads) {
        let (number, tid) = (thread.number, thread.tid);
        put!(out.text, "{RULE}\n# STATS FOR TID {number}  OS-TID  {tid} EMIT# {emission}\n{RULE}");
        put!(out.text, "# EMIT_TOP_BLOCK_STATS FOR TID {number}  OS-TID {tid} EMIT # {emission} EVENT=ICOUNT");
        out.blocks(executed, number);
        put!(out.text, "# EMIT_DYNAMIC_STATS FOR TID {number}  OS-TID {tid} EMIT #{emission}");
        out.histogram("$dynamic-counts", Some(number), executed);
        put!(out.text, "# END_DYNAMIC_STATS");
        if options.functions {
            put!(out.text, "# FUNCTION TOTALS FOR TID {number}  OS-TID {tid}");
            out.functions(executed, (number, tid, emission));
        }
    }

    let emission = threads.len();
    if options.global_blocks {
        put!(out.text, "# EMIT_GLOBAL_TOP_BLOCK_STATS EVENT=ICOUNT");
        out.blocks(&all, 0);
    }
    // It stays empty: scripts add up every section of this name.
    put!(out.text, "# EMIT_GLOBAL_DYNAMIC_STATS");
    out.histogram("$dynamic-counts", Some(0), &[]);
    put!(out.text, "# END_DYNAMIC_STATS");
    if options.functions && options.global_functions {
        // Releases of SDE differ in this line, and so do its readers.
        put!(out.text, "#GLOBAL_FUNCTION TOTALS \n#GLOBAL FUNCTION TOTALS");
        out.functions(&all, (0, 0, emission));
    }
    put!(out.text, "# EMIT_STATIC_STATS ");
    out.histogram("$static-counts", None, &[]);
    put!(out.text, "\n# END_STATIC_STATS\n# EMIT_GLOBAL_DYNAMIC_STATS   EMIT# {emission}");
    out.histogram("$global-dynamic-counts", None, &all);
    put!(out.text, "\n# END_GLOBAL_DYNAMIC_STATS");
    Ok(out.text)
}

impl Writer<'_, '_> {
    /// The address just past the last instruction that ran.
    fn end(&self, function: &[Executed]) -> u64 {
        function.last().map_or(0, |last| self.process.address(last).wrapping_add(last.len.into()))
    }

    fn images(&mut self, executed: &[Executed]) {
        let mut images = BTreeMap::new();
        for function in mix::functions(executed) {
            let id = function[0].function;
            let end = images.entry((self.process.image(id).base, self.process.path(id))).or_insert(0);
            *end = self.end(function).max(*end);
        }
        put!(self.text, "# EMIT_IMAGE_ADDRESSES \n# \n#    {:88}LOW ADDRESS   HIGH ADDRESS  \n# ", "IMAGE NAME");
        for ((base, path), end) in images.into_iter().filter(|((base, _), _)| *base != 0) {
            put!(self.text, "{:91}  {base:012x}  {:012x}", printable(path), end.wrapping_sub(1));
        }
        put!(self.text, "# END_IMAGE_ADDRESSES\n");
    }

    fn histogram(&mut self, title: &str, thread: Option<usize>, executed: &[Executed]) {
        let Options { iforms, counts_iterations, .. } = *self.options;
        put!(self.text, "#\n# {title}\n#");
        thread.iter().for_each(|number| put!(self.text, "# TID {number}"));
        put!(self.text, "#       {:23}count\n#", if iforms { "iform" } else { "opcode" });
        let (mut groups, mut names) = (Groups::default(), BTreeMap::new());
        executed.iter().for_each(|it| groups.add(it, self.process.census.site(it).code.bytes(), counts_iterations));
        for Executed { description, count, .. } in mix::by_kind(executed).iter().filter(|kind| kind.count > 0) {
            let name = if iforms { description.form.iform() } else { description.form.class.into() };
            *names.entry(name).or_insert(0) += count;
        }
        for (name, count) in groups.rows().chain(names).chain([("*total".into(), mix::instructions(executed))]) {
            put!(self.text, "{name} {count:>0$}", (ROW_COLUMNS - 1).saturating_sub(name.len()));
        }
    }

    fn blocks(&mut self, executed: &[Executed], thread: usize) {
        let (process, total, mut so_far) = (self.process, mix::instructions(executed), 0);
        for (rank, block) in mix::hot_blocks(executed, self.options.blocks).into_iter().enumerate() {
            let (first, instructions) = (&block[0], mix::instructions(block));
            so_far += instructions;
            let [share, cumulative] = [instructions, so_far].map(|part| three_digits(Profile::share(part, total)));
            let address = process.address(first);
            put!(
                self.text,
                "BLOCK: {rank:5}   PC: {address:016x}   ICOUNT: {instructions:9}   EXECUTIONS: {:9}   #BYTES: {:2}   \
                 %: {share:>5}   cumltv%: {cumulative:>5}  FN: {}  IMG: {}  OFFSET: {:x}",
                first.count,
                self.end(block).wrapping_sub(address),
                process.name(first.function, self.options.demangles),
                printable(process.path(first.function)),
                process.offset(first),
            );
            for it in block {
                let bytes: String =
                    process.census.site(it).code.bytes().iter().map(|byte| format!("{byte:02X}")).collect();
                let (address, extension) = (process.address(it), it.description.form.extension);
                put!(self.text, "XDIS {address:016x}: {extension} {bytes:24} {}", process.disassemble(it));
            }
            if self.options.histograms_of_blocks {
                self.histogram("$block-dynamic-counts", Some(thread), block);
            }
            put!(self.text, "");
        }
        put!(self.text, "# END_TOP_BLOCK_STATS");
    }

    fn functions(&mut self, executed: &[Executed], (thread, tid, emission): (usize, u64, usize)) {
        let (process, options, total) = (self.process, self.options, mix::instructions(executed));
        put!(
            self.text,
            "#rank total-icount     %   cumulative%   #times-called    address  function-name    image-name"
        );
        let (mut listed, mut so_far) = (Vec::new(), 0);
        for (rank, function) in mix::functions(executed).into_iter().enumerate() {
            if rank >= options.least_functions && Profile::share(so_far, total) >= options.least_share {
                break;
            }
            let (id, instructions) = (function[0].function, mix::instructions(function));
            so_far += instructions;
            let [share, cumulative] = [instructions, so_far].map(|part| Profile::share(part, total));
            let linked = process.census.profile.catalog.functions[id].address.unwrap_or(function[0].address);
            let calls = function.iter().find(|it| it.address == linked).map_or(0, |entry| entry.count);
            let start = linked.wrapping_add(process.image(id).bias);
            let (name, path) = (process.name(id, options.demangles), printable(process.path(id)));
            put!(
                self.text,
                "{rank:4}: {instructions:12} {share:7.3} {cumulative:7.3} {calls:13} {start:17x} {name:15}  IMG: {path}"
            );
            let end = self.end(function);
            listed.push((format!("{name}  IMG: {path} at [{start:#x}, {end:#x}) {share:7.3}%"), function));
        }
        put!(self.text, "{total:21} TOTAL\n# END FUNCTION TOTALS");
        put!(self.text, "# EMIT_PER_FUNCTION_STATS FOR TID {thread}  OS-TID {tid} EMIT# {emission}");
        for (title, function) in listed {
            self.histogram(&format!("$dynamic-counts-for-function: {title}"), Some(thread), function);
        }
        put!(self.text, "# END_PER_FUNCTION_STATS ");
    }
}

/// A percentage as `%.3g` has it, but never with an exponent.
fn three_digits(share: f64) -> String {
    let decimals = (2.0 - share.log10().floor()).clamp(0.0, 20.0) as usize;
    let text = format!("{share:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

#[test]
fn shares_have_three_digits() {
    let shares = [100.0, 99.97, 28.91, 77.02, 7.294, 0.9531, 0.061, 0.0];
    assert_eq!(shares.map(three_digits), ["100", "100", "28.9", "77", "7.29", "0.953", "0.061", "0"]);
}
