//! Parses the records in a perf ring, as `Sampling` describes them.

use crate::arch::PERF_ORDER;
use crate::image::Region;
use abacist_unwind::{Registers, SP, Stack};
use perf_event_open_sys::bindings as abi;
use rustix::process::Pid;

pub struct Record {
    /// In nanoseconds of the monotonic clock.
    pub time: u64,
    pub pid: Pid,
    pub tid: Pid,
    pub body: Body,
}

pub enum Body {
    Sample {
        in_kernel: bool,
        state: Option<Box<(Registers, StackCopy)>>,
    },
    Mapped(Region),
    Named {
        name: String,
        by_exec: bool,
    },
    Started {
        parent: Pid,
        parent_thread: Pid,
    },
    Exited,
    /// The ring was full.
    Lost(u64),
    Throttled,
}

pub struct StackCopy {
    start: u64,
    bytes: Vec<u8>,
    /// As the kernel followed it at the time of the sample.
    chain: Vec<u64>,
}

impl Stack for StackCopy {
    fn word(&mut self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(*self.bytes.get(address.checked_sub(self.start)? as usize..)?.first_chunk()?))
    }

    fn frame_pointer_chain(&mut self, _: u64) -> Vec<u64> {
        std::mem::take(&mut self.chain)
    }
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, len: u64) -> Option<&'a [u8]> {
        self.0.split_off(..len as usize)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N as u64)?.try_into().ok()
    }

    fn word(&mut self) -> Option<u64> {
        self.array().map(u64::from_ne_bytes)
    }

    /// A task that has been reaped, or that is outside our namespace, has none.
    fn task(&mut self) -> Option<Pid> {
        Pid::from_raw(i32::from_ne_bytes(self.array()?).max(0))
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        self.0.split(|&byte| byte == 0).next()
    }
}

pub fn parse(bytes: &[u8]) -> Option<Record> {
    let mut fields = Fields(bytes);
    let (kind, flags) = (u32::from_ne_bytes(fields.array()?), u32::from(u16::from_ne_bytes(fields.array()?)));
    fields.bytes(2)?;
    let mut identity =
        Fields(if kind == abi::PERF_RECORD_SAMPLE { fields.bytes(16)? } else { bytes.last_chunk::<16>()? });
    let (mut pid, mut tid, time) = (identity.task(), identity.task(), identity.word()?);
    let body = match kind {
        abi::PERF_RECORD_SAMPLE => {
            let in_kernel = flags & abi::PERF_RECORD_MISC_CPUMODE_MASK == abi::PERF_RECORD_MISC_KERNEL;
            Body::Sample { in_kernel, state: user_state(fields).map(Box::new) }
        }
        abi::PERF_RECORD_MMAP => {
            (pid, tid) = (fields.task(), fields.task());
            let (start, len, offset) = (fields.word()?, fields.word()?, fields.word()?);
            Body::Mapped(Region { addresses: start..start.checked_add(len)?, offset, name: fields.string()?.into() })
        }
        abi::PERF_RECORD_COMM => {
            (pid, tid) = (fields.task(), fields.task());
            let name = String::from_utf8_lossy(fields.string()?).into();
            Body::Named { name, by_exec: flags & abi::PERF_RECORD_MISC_COMM_EXEC != 0 }
        }
        abi::PERF_RECORD_FORK | abi::PERF_RECORD_EXIT => {
            let (parent, parent_thread);
            (pid, parent, tid, parent_thread) = (fields.task(), fields.task(), fields.task(), fields.task());
            if kind == abi::PERF_RECORD_EXIT {
                Body::Exited
            } else {
                Body::Started { parent: parent?, parent_thread: parent_thread? }
            }
        }
        abi::PERF_RECORD_LOST => Body::Lost(fields.word().and(fields.word())?),
        abi::PERF_RECORD_THROTTLE => Body::Throttled,
        _ => return None,
    };
    Some(Record { time, pid: pid?, tid: tid?, body })
}

/// `None` for a 32-bit program, and for a thread with no user side.
fn user_state(mut fields: Fields) -> Option<(Registers, StackCopy)> {
    let chain: Vec<u64> = (0..fields.word()?).map(|_| fields.word()).collect::<Option<_>>()?;
    // It begins with a mark and the sampled instruction.
    let chain = chain.into_iter().skip(2).collect();
    fields.word().filter(|&kind| kind == u64::from(abi::PERF_SAMPLE_REGS_ABI_64))?;
    let registers: Registers =
        PERF_ORDER.into_iter().map(|number| Some((number, fields.word()?))).collect::<Option<_>>()?;
    let room = fields.word()?;
    let bytes = fields.bytes(room)?.get(..fields.word().unwrap_or(0) as usize)?.into();
    Some((registers, StackCopy { start: registers.get(SP)?, bytes, chain }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Vec<u8> {
        let head = [u64::from(abi::PERF_RECORD_SAMPLE) | 1 << 32, 7 | 8 << 32, 99, 3, u64::MAX - 511, 0x10, 0x20, 2];
        let registers = PERF_ORDER.into_iter().map(|number| 0x1000 + u64::from(number));
        head.into_iter().chain(registers).chain([24, 11, 22, 33, 16]).flat_map(u64::to_ne_bytes).collect()
    }

    #[test]
    fn only_the_part_of_the_stack_that_was_copied_is_read() {
        let Record { time, pid, tid, body } = parse(&sample()).unwrap();
        assert_eq!((time, pid.as_raw_pid(), tid.as_raw_pid()), (99, 7, 8));
        let Body::Sample { in_kernel: true, state: Some(mut state) } = body else { panic!() };
        let words = [-8, 0, 8, 16].map(|offset| state.1.word((0x1000 + u64::from(SP)).wrapping_add_signed(offset)));
        assert_eq!((words, state.1.frame_pointer_chain(0)), ([None, Some(11), Some(22), None], vec![0x20]));
    }

    #[test]
    fn damaged_records_give_no_more_stack_than_they_hold() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let mut bytes = sample();
            bytes[0] = random.u8(..12);
            let index = random.usize(..bytes.len());
            bytes[index] = random.u8(..);
            bytes.truncate(random.usize(..2 * bytes.len()));
            if let Some(Record { body: Body::Sample { state: Some(state), .. }, .. }) = parse(&bytes) {
                assert!(state.1.bytes.len() < bytes.len());
            }
        }
    }
}
