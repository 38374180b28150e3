//! The knobs that are honoured, and the help that lists them.

use abacist_report::fit;
use abacist_x86::cpu::MODELS;
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// An optional 0 or 1.
    Switch,
    /// The same, but only this setting is supported. It is the one in force.
    Only(&'static str),
    /// One word, of this form.
    Value(&'static str),
}

pub struct Knob {
    /// The first is the one that the code asks for.
    pub names: &'static [&'static str],
    pub takes: Takes,
    /// Empty if there is none.
    pub default: &'static str,
    help: &'static str,
}

const fn switch(names: &'static [&'static str], default: &'static str, help: &'static str) -> Knob {
    Knob { names, takes: Takes::Switch, default, help }
}

const fn only(names: &'static [&'static str], setting: &'static str, help: &'static str) -> Knob {
    Knob { names, takes: Takes::Only(setting), default: setting, help }
}

const fn valued(names: &'static [&'static str], form: &'static str, default: &'static str, help: &'static str) -> Knob {
    Knob { names, takes: Takes::Value(form), default, help }
}

#[rustfmt::skip]
const GROUPS: &[(&str, &[Knob])] = &[
    ("Instruction mix", &[
        switch(&["mix"], "", "Write the instruction mix"),
        valued(&["omix"], "FILE", "sde-mix-out.txt", "Its file; implies -mix"),
        switch(&["iform"], "", "Count by instruction form, not by class"),
        valued(&["top_blocks"], "N", "20", "List the N hottest blocks; -1 for all"),
        switch(&["dynamic_stats_per_block"], "", "Give each block its histogram"),
        valued(&["mix_top_functions"], "N", "10", "List at least N functions; 0 for all"),
        valued(&["mix_max_cumulative"], "PERCENT", "97", "And as many as make up this share"),
        switch(&["global_functions"], "1", "List the functions of all threads together"),
        switch(&["global_hot_blocks"], "1", "List the blocks of all threads together"),
        switch(&["hottest_threads_order"], "", "Put the busiest thread first"),
        switch(&["mix_disable_per_function_stats", "mix_omit_per_function_stats"], "", "Leave out functions"),
        switch(&["mix_disable_per_thread_stats", "mix_omit_per_thread_stats"], "", "Leave out threads"),
        switch(&["mix_filter_no_shared_libs", "no_shared_libs"], "", "Count only the executable's code"),
        switch(&["mix_count_rep_iterations"], "1", "Count each iteration of a REP instruction"),
        switch(&["demangle"], "1", "Demangle the names of functions"),
        only(&["d"], "1", "Counts are dynamic"),
        only(&["s"], "0", "Counts are not static"),
        only(&["function_call_counts"], "1", "Functions have counts of calls"),
        only(&["line_info"], "0", "Blocks have no source lines"),
        switch(&["dyn_mask_profile"], "", "Write the use of AVX-512 masks"),
        valued(&["odyn_mask_profile"], "FILE", "sde-dyn-mask-profile.txt", "Its file; implies -dyn_mask_profile"),
    ]),
    ("Trace", &[
        switch(&["debugtrace"], "", "Write what each instruction did"),
        valued(&["dt_out"], "FILE", "sde-debugtrace-out.txt", "Its file; implies -debugtrace"),
        switch(&["dt_print_tid"], "", "Start each line with its thread"),
        switch(&["dt_rawinst"], "", "Show each instruction's bytes"),
        switch(&["dt_instruction"], "1", "Show instructions and registers"),
        switch(&["dt_memory"], "1", "Show reads and writes"),
        switch(&["dt_syscall"], "1", "Show the arguments of system calls"),
        valued(&["dt_watch_thread"], "TID", "", "Trace only this thread of each process"),
        switch(&["dt_flush"], "", "No effect: no line is lost, however the program ends"),
        only(&["dt_call"], "0", "Calls are not marked"),
        only(&["dt_symbols"], "0", "Addresses have no names"),
        only(&["dt_lines"], "0", "Nor source lines"),
    ]),
    ("AVX and SSE transitions", &[
        switch(&["ast"], "", "Write the blocks that pay for one"),
        valued(&["oast"], "FILE", "sde-avx-sse-transition-out.txt", "Its file; implies -ast"),
    ]),
    ("Instruction count", &[
        switch(&["icount"], "", "Print each thread's count"),
        switch(&["icount_norep"], "", "The same, with a REP instruction counted once"),
        valued(&["icount_file"], "FILE", "sde-icount.txt", "Write it here too"),
    ]),
    ("Chip check", &[
        valued(&["chip_check"], "CHIP", "", "Check against this chip, without showing it in CPUID"),
        switch(&["chip_check_disable"], "", "Show the chip, but do not check"),
        switch(&["chip_check_exe_only"], "", "Check only the executable's code"),
        valued(&["chip_check_image"], "NAME", "", "Check only this file's code; may be repeated"),
        valued(&["chip_check_ignore_isaset"], "SET", "", "Let this ISA set pass; may be repeated"),
        switch(&["chip_check_die"], "1", "Fail, rather than warn"),
        switch(&["chip_check_stderr"], "1", "Report on standard error"),
        switch(&["chip_check_emit_file"], "", "Report in a file"),
        valued(&["chip_check_file"], "FILE", "sde-chip-check.txt", "That file"),
        valued(&["err_filename"], "FILE", "sde-error.txt", "Where a failure is also written"),
        only(&["chip_check_jit"], "1", "Generated code is checked"),
        only(&["chip_check_vsyscall"], "0", "The kernel's code is not"),
        only(&["chip_check_zcnt"], "0", "TZCNT and LZCNT pass"),
    ]),
    ("Footprint", &[
        switch(&["footprint"], "", "Count the distinct cache lines loaded, stored and executed"),
        valued(&["ofootprint"], "FILE", "sde-footprint.txt", "Its file; implies -footprint"),
        valued(&["fp_icount"], "N", "0", "Also for each N instructions of a thread"),
        valued(&["fp_time"], "MS", "0", "Or for each MS milliseconds"),
        valued(&["footprint_page_size"], "BYTES", "0", "Count pages of this size, not lines"),
    ]),
    ("Regions", &[
        valued(&["start_ssc_mark"], "HEX[:repeat]", "", "Start counting at this mark"),
        valued(&["stop_ssc_mark"], "HEX[:repeat]", "", "Stop counting at this mark"),
        valued(&["control"], "start|stop:ssc:HEX[:bcast][,repeat]", "", "The same; may be repeated"),
        switch(&["global_region"], "", "A mark acts on all threads"),
    ]),
    ("Files", &[
        valued(&["odir"], "DIRECTORY", "", "Write the files here"),
        valued(&["file_suffix"], "TEXT", "", "Put this in each name, before .txt"),
        switch(&["i"], "", "End each name with the process id"),
        only(&["child_pid"], "1", "A child's names always end so"),
        only(&["pid_hierarchy"], "0", "They do not hold its parent's id"),
    ]),
];

pub fn knobs() -> impl Iterator<Item = &'static Knob> {
    GROUPS.iter().flat_map(|(_, knobs)| *knobs)
}

pub fn help() -> String {
    const HELP_COLUMN: usize = 34;
    let mut text = "\
Intel SDE's command line and files, for its analysis tools. Nothing is emulated.

Usage: abacist sde [KNOBS] -- PROGRAM [ARGS]...

A switch may be followed by 0 or 1. In a knob's name, - and _ are the same.
"
    .to_owned();
    for (title, knobs) in GROUPS {
        let _ = writeln!(text, "\n{title}:");
        for Knob { names, takes, default, help } in *knobs {
            let (value, default) = match (takes, default.is_empty()) {
                (Takes::Only(setting), _) => (*setting, String::new()),
                (Takes::Value(form), true) => (*form, String::new()),
                (Takes::Value(form), false) => (*form, format!(" [{default}]")),
                (Takes::Switch, true) => ("", String::new()),
                (Takes::Switch, false) => ("", format!(" [{default}]")),
            };
            let usage = format!("  -{} {value}", names.join(", -")).trim_end().to_owned();
            let gap = if usage.len() < HELP_COLUMN { "" } else { "\n" };
            let indent = if gap.is_empty() { HELP_COLUMN - usage.len() } else { HELP_COLUMN };
            let _ = writeln!(text, "{usage}{gap}{:indent$}{help}{default}", "");
        }
    }
    text.push_str("\nChips, which the program sees in CPUID and is checked against:\n");
    let chips = MODELS.iter().filter_map(|model| Some(format!("-{}", model.sde.as_ref()?.knob)));
    fit::wrap(&chips.collect::<Vec<_>>().join(" "), 78).iter().for_each(|line| _ = writeln!(text, "  {line}"));
    text + "\nHelp:\n  -help, -long-help, -thelp, -phelp, -version\n"
}
