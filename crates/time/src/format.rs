//! The text report. Scripts match these labels and layouts literally.

use crate::Measurement;
use crate::cli::Options;
use abacist_launch::Ending;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

const DEFAULT: &str = "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n\
                       %Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps";
const PORTABLE: &str = "real %e\nuser %U\nsys %S";
const VERBOSE: &str = "\
    \tCommand being timed: \"%C\"\n\
    \tUser time (seconds): %U\n\
    \tSystem time (seconds): %S\n\
    \tPercent of CPU this job got: %P\n\
    \tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n\
    \tAverage shared text size (kbytes): %X\n\
    \tAverage unshared data size (kbytes): %D\n\
    \tAverage stack size (kbytes): %p\n\
    \tAverage total size (kbytes): %K\n\
    \tMaximum resident set size (kbytes): %M\n\
    \tAverage resident set size (kbytes): %t\n\
    \tMajor (requiring I/O) page faults: %F\n\
    \tMinor (reclaiming a frame) page faults: %R\n\
    \tVoluntary context switches: %w\n\
    \tInvoluntary context switches: %c\n\
    \tSwaps: %W\n\
    \tFile system inputs: %I\n\
    \tFile system outputs: %O\n\
    \tSocket messages sent: %s\n\
    \tSocket messages received: %r\n\
    \tSignals delivered: %k\n\
    \tPage size (bytes): %Z\n\
    \tExit status: %x";

pub fn report(options: &Options, measurement: &Measurement) -> Vec<u8> {
    let format: Vec<u8> = match options {
        Options { verbose: true, .. } => VERBOSE.into(),
        Options { portability: true, .. } => PORTABLE.into(),
        Options { format, .. } => {
            format.clone().or_else(|| std::env::var_os("TIME")).map_or(DEFAULT.into(), OsStringExt::into_vec)
        }
    };
    let failure = match measurement.ending {
        _ if options.quiet || (options.portability && !options.verbose) => String::new(),
        Ending::Exited(0) => String::new(),
        Ending::Exited(status) => format!("Command exited with non-zero status {status}\n"),
        Ending::Killed(signal) => format!("Command terminated by signal {}\n", signal.0),
    };
    [failure.into_bytes(), expand(&format, measurement)].concat()
}

fn expand(mut format: &[u8], measurement: &Measurement) -> Vec<u8> {
    let mut text = Vec::new();
    loop {
        let (piece, rest) = match format {
            [] => return [text, b"\n".into()].concat(),
            [b'%'] => return [text, b"?".into()].concat(),
            [b'%', code, rest @ ..] => (field(*code, measurement), rest),
            [b'\\', b't', rest @ ..] => (vec![b'\t'], rest),
            [b'\\', b'n', rest @ ..] => (vec![b'\n'], rest),
            [b'\\', b'\\', rest @ ..] => (vec![b'\\'], rest),
            [b'\\', unknown, rest @ ..] => (vec![b'?', b'\\', *unknown], rest),
            [b'\\', rest @ ..] => (b"?\\".into(), rest),
            [byte, rest @ ..] => (vec![*byte], rest),
        };
        text.extend(piece);
        format = rest;
    }
}

fn field(code: u8, Measurement { command, ending, elapsed, usage, .. }: &Measurement) -> Vec<u8> {
    let text = match code {
        b'%' => "%".into(),
        b'C' => return command.join(OsStr::new(" ")).as_bytes().into(),
        b'e' => seconds(*elapsed),
        b'E' => clock(*elapsed),
        b'U' => seconds(usage.user),
        b'S' => seconds(usage.system),
        b'P' => match ((usage.user + usage.system).as_micros() * 100).checked_div(elapsed.as_micros()) {
            Some(percent) => format!("{percent}%"),
            None => "?%".into(),
        },
        b'M' => usage.max_resident_kib.to_string(),
        b'F' => usage.major_faults.to_string(),
        b'R' => usage.minor_faults.to_string(),
        b'w' => usage.voluntary_switches.to_string(),
        b'c' => usage.involuntary_switches.to_string(),
        b'I' => usage.blocks_read.to_string(),
        b'O' => usage.blocks_written.to_string(),
        b'Z' => rustix::param::page_size().to_string(),
        b'x' => ending.exit_status().to_string(),
        // Linux always leaves these at zero.
        b'X' | b'D' | b'p' | b'K' | b't' | b'W' | b's' | b'r' | b'k' => "0".into(),
        unknown => return vec![b'?', unknown],
    };
    text.into_bytes()
}

fn seconds(time: Duration) -> String {
    format!("{}.{:02}", time.as_secs(), time.subsec_millis() / 10)
}

fn clock(time: Duration) -> String {
    let (minutes, seconds) = (time.as_secs() / 60, time.as_secs() % 60);
    match minutes / 60 {
        0 => format!("{minutes}:{seconds:02}.{:02}", time.subsec_millis() / 10),
        hours => format!("{hours}:{:02}:{seconds:02}", minutes % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use abacist_launch::Usage;

    fn expand_after(milliseconds: u64, format: &[u8]) -> Vec<u8> {
        let usage = Usage { user: Duration::from_millis(1999), system: Duration::from_millis(1), ..Usage::default() };
        let elapsed = Duration::from_millis(milliseconds);
        expand(format, &Measurement { command: &[], ending: Ending::Exited(0), elapsed, usage, tree_peak_kib: None })
    }

    #[test]
    fn times_are_truncated_and_change_form_at_one_hour() {
        assert_eq!(expand_after(3_599_999, b"%E %e %U %S"), b"59:59.99 3599.99 1.99 0.00\n");
        assert_eq!(expand_after(3_600_000, b"%E"), b"1:00:00\n");
        assert_eq!(expand_after(90_061_000, b"%E"), b"25:01:01\n");
    }

    #[test]
    fn the_share_of_cpu_may_pass_100_and_needs_elapsed_time() {
        assert_eq!(expand_after(800, b"%P"), b"250%\n");
        assert_eq!(expand_after(0, b"%P"), b"?%\n");
    }

    #[test]
    fn any_text_can_be_quoted_and_no_format_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: Vec<u8> = (0..random.usize(..9)).map(|_| b"%%\\\\ntEx\xff "[random.usize(..10)]).collect();
            expand_after(1, &text);
            let quoted = text.iter().flat_map(|&byte| vec![byte; 1 + usize::from(b"%\\".contains(&byte))]);
            assert_eq!(expand_after(1, &quoted.collect::<Vec<_>>()), [&text[..], b"\n"].concat());
        }
    }
}
