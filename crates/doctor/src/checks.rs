//! Tries each feature through the code that the commands use.

use abacist_counters::{Access, Kernel, Linux, Obstacle, check_access, check_hardware, find_tracepoints};
use abacist_launch::{Ending, Failure, grouped, proc};
use abacist_meter::clock::Clocksource;
use abacist_symbols::elf::Elf;
use std::path::Path;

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
        check("clocks", "timing short intervals", clocks()),
        check("symbols", "names and lines inside the C library", symbols()),
    ]
}

fn engine() -> Finding {
    let counted = abacist_supervisor::count_totals(&["/bin/sh", "-c", ":"].map(Into::into)).map_err(|failure| {
        let message = match failure {
            Failure::Error { message, .. } => message,
            Failure::Usage { usage, .. } => usage.to_string(),
            Failure::Help(text) => text,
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

fn clocks() -> Finding {
    let source = Clocksource::of_this_machine();
    match source.fault() {
        Some((cause, cure)) => Err(Obstacle::new(cause, cure)),
        None => {
            Ok(format!("the source is {source}, and a reading takes {:.0} ns", abacist_clocks::monotonic_read_ns()))
        }
    }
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

    #[test]
    fn a_derived_distribution_gets_its_parents_command() {
        assert!(install_command("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"").contains("dnf"));
        assert!(install_command("VERSION_ID=debian\nID=nixos").contains("/usr/lib/debug"));
    }
}
