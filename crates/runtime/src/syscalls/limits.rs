//! Limits on memory that the guest sets for itself. The engine's reservations must not count against them.

use super::{Call, Outcome};
use crate::os::Errno;
use crate::os::sys::{self, Limit};
use crate::space;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};
use linux_raw_sys::general as k;

const RESOURCES: [u32; 2] = [k::RLIMIT_AS, k::RLIMIT_DATA];

#[derive(Default)]
struct Believed {
    is_set: AtomicBool,
    soft: AtomicU64,
    hard: AtomicU64,
}

/// The limits that a process believes it has, where those differ from the real ones.
#[derive(Default)]
pub struct MemoryLimits([Believed; RESOURCES.len()]);

impl Believed {
    fn get(&self) -> Option<Limit> {
        self.is_set.load(Relaxed).then(|| Limit { soft: self.soft.load(Relaxed), hard: self.hard.load(Relaxed) })
    }

    fn set(&self, limit: Limit) {
        self.soft.store(limit.soft, Relaxed);
        self.hard.store(limit.hard, Relaxed);
        self.is_set.store(true, Relaxed);
    }
}

impl MemoryLimits {
    fn believed(&self) -> impl Iterator<Item = (u32, Limit)> {
        RESOURCES.into_iter().zip(&self.0).filter_map(|(resource, believed)| Some((resource, believed.get()?)))
    }

    pub fn copy(&self) -> Self {
        let copy = Self::default();
        copy.0.iter().zip(&self.0).for_each(|(copy, own)| own.get().into_iter().for_each(|limit| copy.set(limit)));
        copy
    }

    /// Raises the real soft limits by what the engine takes.
    pub fn allow_for(&self, engine_bytes: u64) {
        for (resource, limit) in self.believed() {
            let hard = sys::limit(resource).hard;
            let _ = sys::set_limit(resource, Limit { soft: limit.soft.saturating_add(engine_bytes).min(hard), hard });
        }
    }

    /// Runs an exec, which must find the guest's own limits. A hard one cannot be raised again, so it is left alone
    /// unless the exec is likely to succeed.
    pub fn with_real_limits<T>(&self, is_likely: bool, exec: impl FnOnce() -> T) -> T {
        for (resource, limit) in self.believed() {
            let _ = sys::set_limit(
                resource,
                if is_likely { limit } else { Limit { hard: sys::limit(resource).hard, ..limit } },
            );
        }
        let result = exec();
        self.allow_for(space::lock().reserved.bytes());
        result
    }
}

pub fn get_and_set(call: &Call) -> Outcome {
    let (resource, new_at, old_at) = match call.number {
        k::__NR_getrlimit => (call.arguments[0], None, Some(1)),
        k::__NR_setrlimit => (call.arguments[0], Some(1), None),
        _ if call.arguments[0] as u32 == 0 || call.arguments[0] == sys::process_id() => {
            (call.arguments[1], Some(2), Some(3))
        }
        _ => return call.pass(),
    };
    let resource = resource as u32;
    let Some(index) = RESOURCES.iter().position(|&other| other == resource) else { return call.pass() };
    let limits = &call.thread.process.limits;
    let real = sys::limit(resource);
    let old = limits.0[index].get().unwrap_or(real);
    if let Some(new) = new_at.map_or(Ok(None), |at| call.read_optional::<Limit>(at))? {
        if new.soft > new.hard {
            return Err(Errno::EINVAL.into());
        } else if new.hard > real.hard {
            sys::set_limit(resource, Limit { hard: new.hard, ..real })?;
        } else if new.hard > old.hard && !sys::has_capability(k::CAP_SYS_RESOURCE) {
            return Err(Errno::EPERM.into());
        }
        limits.0[index].set(new);
        limits.allow_for(space::lock().reserved.bytes());
    }
    old_at.map_or(Ok(0), |at| call.write_optional(at, &old))
}
