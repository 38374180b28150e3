//! Why the kernel will not count, and what would change its mind.

use crate::{Attr, Kernel, Levels, Place, Quality, Request, online_cpus};
use abacist_launch::describe_errno;
use perf_event_open_sys::bindings as abi;
use rustix::io::Errno;

const PARANOIA: &str = "/proc/sys/kernel/perf_event_paranoid";
const CAP_SYS_ADMIN: u64 = 1 << 21;
const CAP_PERFMON: u64 = 1 << 38;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}\nhelp: {cure}")]
pub struct Obstacle {
    pub cause: String,
    pub cure: String,
}

impl Obstacle {
    pub fn new(cause: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { cause: cause.into(), cure: cure.into() }
    }
}

/// Each is the highest `perf_event_paranoid` that allows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    WholeCpus = 0,
    KernelMode = 1,
    UserMode = 2,
}

/// Tries the access on an event that every kernel has.
pub fn check_access(kernel: &dyn Kernel, access: Access) -> Result<(), Obstacle> {
    let levels = if access == Access::KernelMode { Levels::ALL } else { Levels::USER };
    let attr = Attr::new(abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_DUMMY.into()).at(levels);
    let place = if access == Access::WholeCpus { Place::Cpu(online_cpus(kernel)[0]) } else { Place::ThisThread };
    match kernel.open(&Request { attr, place, ..Request::default() }) {
        Ok(_) => Ok(()),
        Err(errno) if is_denial(errno) => Err(explain_denial(kernel, errno, access)),
        Err(errno) => Err(explain_failure(errno)),
    }
}

/// Counts a few instructions of our own, since some hypervisors offer counters that stay at zero.
pub fn check_hardware(kernel: &dyn Kernel) -> Result<(), Obstacle> {
    check_access(kernel, Access::UserMode)?;
    let groups = crate::Catalog::new(kernel).parse("instructions:u").unwrap_or_default();
    let scope = crate::Scope { places: vec![Place::ThisThread], inherit: false, enable_on_exec: false };
    let count = crate::CounterSet::open(kernel, &groups, &scope).ok().and_then(|set| {
        set.start();
        let count = set.counts(&set.snapshot(), None, true).first()?.2;
        (count.quality != Quality::NotCounted).then_some(count.value)
    });
    let is_virtual = || crate::Processor::of(kernel, 0).is_virtual;
    let virtual_cure = "turn on the hypervisor's virtual PMU (QEMU: `-cpu host`), or use a bare-metal machine";
    match count {
        Some(1..) => Ok(()),
        Some(0) => Err(Obstacle::new("the hardware counters open but stay at zero", virtual_cure)),
        None if is_virtual() => Err(Obstacle::new("this virtual machine has no hardware counters", virtual_cure)),
        None => Err(Obstacle::new(
            "the kernel offers no hardware counters",
            "`dmesg | grep -iE 'pmu|performance events'` says why; a virtual machine needs a virtual PMU",
        )),
    }
}

pub(crate) fn is_denial(errno: Errno) -> bool {
    matches!(errno, Errno::ACCESS | Errno::PERM | Errno::NOSYS)
}

fn explain_denial(kernel: &dyn Kernel, errno: Errno, access: Access) -> Obstacle {
    let status = kernel.read("/proc/self/status").unwrap_or_default();
    let field = |label| u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix(label))?.trim(), 16).ok();
    let is_filtered = field("Seccomp:").is_some_and(|mode| mode != 0);
    let is_privileged = field("CapEff:").is_some_and(|set| set & (CAP_PERFMON | CAP_SYS_ADMIN) != 0);
    let by_paranoia = |level: i32| {
        let cure = format!("`sudo sysctl kernel.perf_event_paranoid={}`, or run with CAP_PERFMON", access as i32);
        Obstacle::new(format!("kernel.perf_event_paranoid is {level}"), cure)
    };
    let paranoia = kernel.read(PARANOIA).ok().and_then(|level| level.parse::<i32>().ok());
    match paranoia {
        None if errno == Errno::NOSYS => {
            Obstacle::new("this kernel has no perf events", "use a kernel built with CONFIG_PERF_EVENTS")
        }
        Some(level) if level > access as i32 && errno == Errno::ACCESS && !is_privileged => by_paranoia(level),
        _ if is_filtered => Obstacle::new(
            "a seccomp filter denies perf_event_open",
            "allow that call in the sandbox's profile (Docker: `--cap-add PERFMON`)",
        ),
        // In a user namespace, capabilities show but do not count.
        Some(level) if level > access as i32 => by_paranoia(level),
        _ => Obstacle::new(
            "a security module denies perf_event_open",
            "find the denial in `dmesg` or the audit log, and allow it in the SELinux or AppArmor policy",
        ),
    }
}

/// For an error that is neither a denial nor an event that the machine lacks.
pub fn explain_failure(errno: Errno) -> Obstacle {
    let (cause, cure) = match errno {
        Errno::MFILE | Errno::NFILE => ("too many files are open", "raise `ulimit -Hn`, or ask for fewer events"),
        Errno::BUSY => ("another program has the counters to itself", "wait for that profiler to finish"),
        Errno::NOSPC => ("the processor has no breakpoint left", "ask for fewer `mem:` events"),
        Errno::TOOBIG => ("this kernel is too old for one of the event's terms", "leave out config3"),
        Errno::SRCH => ("the process has ended", "check its id with `ps`"),
        _ => return Obstacle::new(describe_errno(errno.raw_os_error()), "`dmesg` may say more"),
    };
    Obstacle::new(cause, cure)
}
