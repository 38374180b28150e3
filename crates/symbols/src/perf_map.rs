//! Reads `/tmp/perf-PID.map`, where a JIT lists its code as lines of `START SIZE NAME`.

use crate::elf::{self, add_string};
use crate::layout::{Extent, Origin};
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

const LONGEST_MAP: u64 = 1 << 30;
/// File times come from a clock that may be a tick behind.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// The functions, in order and without overlaps. Their names are added to `names`.
pub fn read(pid: u64, since: SystemTime, names: &mut Vec<u8>) -> Vec<Extent> {
    let mut text = Vec::new();
    if let Some((file, metadata)) = elf::open_regular_file(format!("/tmp/perf-{pid}.map").as_ref()) {
        // Anyone can leave a file in /tmp. Root follows the processes of other users too.
        let user = rustix::process::geteuid();
        let is_trusted = user.is_root() || [0, user.as_raw()].contains(&metadata.uid());
        if is_trusted && metadata.modified().is_ok_and(|modified| modified + CLOCK_TICK >= since) {
            let _ = file.take(LONGEST_MAP).read_to_end(&mut text);
        }
    }
    parse(&text, names)
}

/// Where lines overlap, the JIT has reused the memory, and the later one wins.
fn parse(text: &[u8], names: &mut Vec<u8>) -> Vec<Extent> {
    let mut by_start = BTreeMap::<u64, Extent>::new();
    let mut offsets = HashMap::default();
    for (start, end, name) in text.split(|&byte| byte == b'\n').filter_map(parse_line) {
        while let Some((_, &old)) = by_start.range(..end).next_back().filter(|(_, old)| old.end > start) {
            by_start.remove(&old.start);
            let remains = [Extent { end: start, ..old }, Extent { start: end, ..old }];
            by_start.extend(remains.into_iter().filter(|part| part.start < part.end).map(|part| (part.start, part)));
        }
        let name = *offsets.entry(name).or_insert_with(|| add_string(names, name));
        by_start.insert(start, Extent { start, end, origin: Origin::Listed { name } });
    }
    by_start.into_values().collect()
}

fn parse_line(line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut fields = line.splitn(3, |&byte| byte == b' ');
    let mut number = || u64::from_str_radix(str::from_utf8(fields.next()?).ok()?.trim_start_matches("0x"), 16).ok();
    let (start, size) = (number()?, number()?);
    let name = fields.next()?.trim_ascii();
    (size > 0 && !name.is_empty()).then_some((start, start.checked_add(size)?, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_has_the_name_of_the_last_line_that_covers_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut text, mut expected) = (Vec::new(), vec![String::new(); 64]);
            for line in 0..8 {
                let (start, size) = (random.usize(..48), random.usize(..16));
                expected[start..][..size].fill(format!("JS: f{line} @x"));
                text.extend(format!("{start:#x} {size:x} JS: f{line} @x\n").bytes());
                text.extend(b"ffffffffffffffff 2 wraps\n1 2\n\xff".iter().chain(&[random.u8(..), b'\n']));
            }
            let (mut names, mut found) = (Vec::new(), vec![String::new(); 64]);
            for Extent { start, end, origin } in parse(&text, &mut names) {
                let Origin::Listed { name } = origin else { panic!("{origin:?}") };
                for byte in &mut found[start as usize..end as usize] {
                    byte.push_str(str::from_utf8(elf::string_at(&names, name)).unwrap());
                }
            }
            assert_eq!(found, expected);
        }
    }
}
