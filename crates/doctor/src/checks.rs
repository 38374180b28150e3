//! Tries each feature through the code that the commands use.

use abacist_counters::{Access, Kernel, Linux, Obstacle, check_access, check_hardware, find_tracepoints};
use abacist_launch::{Ending, Failure, grouped, proc};
use abacist_symbols::elf::Elf;
use std::path::Path;
use std::time::Instant;

const CLOCKSOURCES: &str = "/sys/devices/system/clocksource/clocksource0";
/// A program must enter the kernel to read these, or they move only once a tick.
const SLOW_CLOCKSOURCES: [&str; 6] = ["hpet", "acpi_pm", "pit", "xen", "jiffies", "refined-jiffies"];

type Finding = Result<String, Obstacle>;

pub struct Check {
    pub name: &'static str,
    pub needed_for: &'static str,
    pub finding: Finding,
}

pub fn all() -> Vec<Check> {
    let check = |name, needed_for, finding| Check { name, needed_for, finding };
    let works = |detail: &str, outcome: Result<(), Obstacle>| outcome.map(|()| detail.into());
    let access = |detail, access| works(detail, check_access(&Linux, access));
    vec![
        check("engine", "count, and all else that is exact", engine()),
        check("software counters", "stat, beyond what wait4 tells", access("a counter opens", Access::UserMode)),
        check(
            "hardware counters",
            "cycles and cache misses in stat",
            works("instructions are counted", check_hardware(&Linux)),
        ),
        check("kernel mode", "time in the kernel, in stat and sample", access("it can be counted", Access::KernelMode)),
        check("whole CPUs", "stat -a and -C", access("they can be counted", Access::WholeCpus)),
        check(
            "tracepoints",
            "stat -e SYSTEM:EVENT",
            find_tracepoints(&Linux).map(|directory| format!("in {directory}")),
        ),
        check(
            "sampling by perf",
            "sample, at the least cost",
            works("its buffers map", abacist_sample::check_events()),
        ),
        check(
            "sampling by ptrace",
            "sample --wall, and sample without perf events",
            works("a child can be traced", abacist_sample::check_tracing()),
        ),
        check("process trees", "the tree's peak in time --json, and children in sample -p", process_trees()),
        check("clocks", "timing short intervals", clocks(&Linux)),
        check("symbols", "names and lines inside the C library", symbols()),
    ]
}

fn engine() -> Finding {
    let counted = abacist_supervisor::count_totals(&["/bin/sh", "-c", ":"].map(Into::into)).map_err(|failure| {
        let message = match failure {
            Failure::Error { message, .. } => message,
            Failure::Usage { usage, .. } => usage.to_string(),
        };
        let (cause, cure) = message.split_once("\nhelp: ").unwrap_or((&message, "please report a bug in abacist"));
        Obstacle::new(cause, cure)
    })?;
    match counted.totals {
        Some(totals) if counted.ending == Ending::Exited(0) => {
            Ok(format!("`sh -c :` ran {} instructions", grouped(totals.instructions)))
        }
        _ => Err(Obstacle::new(format!("`sh -c :` {}", counted.ending), "`abacist count sh -c :` says more")),
    }
}

fn process_trees() -> Finding {
    let obstacle =
        || Obstacle::new("/proc does not list children", "mount /proc, on a kernel built with CONFIG_PROC_CHILDREN");
    proc::lists_children().then(|| "/proc lists children".into()).ok_or_else(obstacle)
}

fn clocks(kernel: &dyn Kernel) -> Finding {
    let read = |file| kernel.read(&format!("{CLOCKSOURCES}/{file}")).unwrap_or_default();
    let source = read("current_clocksource");
    if !SLOW_CLOCKSOURCES.contains(&&*source) {
        let source = if source.is_empty() { "not shown" } else { &source };
        return Ok(format!("the source is {source}, and a reading takes {} ns", reading_ns()));
    }
    let cure = match read("available_clocksource").split_whitespace().find(|other| !SLOW_CLOCKSOURCES.contains(other)) {
        Some(better) => format!("`echo {better} | sudo tee {CLOCKSOURCES}/current_clocksource`"),
        None => "`dmesg | grep -i clocksource` says why the kernel trusts no better one".into(),
    };
    Err(Obstacle::new(format!("the source is {source}, which is slow or coarse"), cure))
}

/// The best of several rounds, since any one may be interrupted.
fn reading_ns() -> u128 {
    const READINGS: u128 = 200;
    let round = |_| {
        let started = Instant::now();
        (1..READINGS).for_each(|_| _ = std::hint::black_box(Instant::now()));
        started.elapsed().as_nanos() / READINGS
    };
    (0..10).map(round).min().unwrap_or_default()
}

fn symbols() -> Finding {
    let maps = Linux.read("/proc/self/maps").unwrap_or_default();
    let mut paths = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let library =
        paths.find(|path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libc.so")));
    let Some((path, elf)) = library.and_then(|path| Some((path, Elf::open(path)?))) else {
        return Err(Obstacle::new(
            "no shared C library is loaded to check",
            "`abacist count` names each file that lacks symbols",
        ));
    };
    if elf.section(".debug_info").is_some() || abacist_symbols::find_debug_file(&elf, path).is_some() {
        return Ok("the C library has debug information".into());
    }
    let cure = install_command(&Linux.read("/etc/os-release").unwrap_or_default());
    Err(Obstacle::new(format!("{} has no debug information", path.display()), cure))
}

fn install_command(os_release: &str) -> &'static str {
    let ids = os_release.lines().filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
    let command = |id: &str| match id {
        "debian" | "ubuntu" => Some("`sudo apt install libc6-dbg`"),
        "fedora" | "rhel" => Some("`sudo dnf debuginfo-install glibc`"),
        "suse" | "opensuse" => Some("`sudo zypper install glibc-debuginfo`"),
        _ => None,
    };
    let known = ids.flat_map(|ids| ids.trim_matches('"').split(' ')).find_map(command);
    known.unwrap_or("install the C library's debug package, which fills /usr/lib/debug")
}

#[cfg(test)]
mod tests {
    use super::*;
    use abacist_counters::fake::Machine;

    #[test]
    fn a_slow_clocksource_is_cured_only_by_one_that_exists() {
        let finding = |current, available| {
            let machine = Machine::new(|_| Ok(Default::default()))
                .with_file(&format!("{CLOCKSOURCES}/current_clocksource"), current)
                .with_file(&format!("{CLOCKSOURCES}/available_clocksource"), available);
            clocks(&machine)
        };
        assert!(finding("tsc", "tsc hpet").is_ok());
        assert!(finding("hpet", "hpet tsc").unwrap_err().cure.starts_with("`echo tsc | sudo tee /sys/"));
        assert!(finding("hpet", "hpet acpi_pm").unwrap_err().cure.contains("dmesg"));
    }

    #[test]
    fn a_derived_distribution_gets_its_parents_command() {
        assert!(install_command("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"").contains("dnf"));
        assert!(install_command("VERSION_ID=debian\nID=nixos").contains("/usr/lib/debug"));
    }
}
