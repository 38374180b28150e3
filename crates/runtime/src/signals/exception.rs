//! Faults that the processor or the kernel would raise, where the engine does their work.

use crate::journal;
use crate::os::guest::{self, Fault};
use crate::os::signal::Info;
use abacist_protocol::GuestAddress;
use linux_raw_sys::general as k;

const INVALID_OPCODE: u64 = 6;
const GENERAL_PROTECTION: u64 = 13;
const PAGE_FAULT: u64 = 14;

// The bits of a page fault's error code.
const PRESENT: u64 = 1;
pub(super) const WRITE: u64 = 2;
const USER: u64 = 4;
const FETCH: u64 = 16;

#[derive(Clone, Copy)]
pub struct Exception {
    signal: u32,
    code: u32,
    address: GuestAddress,
    pub(super) trap: u64,
    pub(super) error: u64,
}

impl Exception {
    fn new(signal: u32, code: u32, address: GuestAddress, trap: u64, error: u64) -> Self {
        Self { signal, code, address, trap, error }
    }

    pub(super) fn info(&self) -> Info {
        Info { signal: self.signal, code: self.code as i32, address: self.address.0, ..Info::default() }
    }

    pub fn invalid_instruction(address: GuestAddress) -> Self {
        Self::new(k::SIGILL, k::ILL_ILLOPN, address, INVALID_OPCODE, 0)
    }

    /// Also what the kernel raises when it cannot write or read a signal frame.
    pub fn general_protection() -> Self {
        Self::new(k::SIGSEGV, k::SI_KERNEL, GuestAddress(0), GENERAL_PROTECTION, 0)
    }

    pub fn read(address: GuestAddress, fault: Fault) -> Self {
        match fault.code as u32 {
            k::SI_KERNEL => Self::general_protection(),
            code => Self::new(fault.signal, code, address, PAGE_FAULT, USER),
        }
    }

    pub fn fetch(address: GuestAddress, fault: Fault) -> Self {
        let read = Self::read(address, fault);
        Self { error: if read.trap == PAGE_FAULT { read.error | FETCH } else { read.error }, ..read }
    }

    pub fn not_executable(address: GuestAddress) -> Self {
        match guest::read::<u8>(address) {
            Ok(_) => Self::new(k::SIGSEGV, k::SEGV_ACCERR, address, PAGE_FAULT, PRESENT | USER | FETCH),
            Err(fault) if fault.code == k::SI_KERNEL as i32 => {
                journal::note(
                    "A branch to a non-canonical address is counted, and its fault names that address, not the branch.",
                );
                Self::general_protection()
            }
            Err(fault) => Self::fetch(address, fault),
        }
    }

    pub(super) fn is_page_fault(&self) -> bool {
        self.trap == PAGE_FAULT
    }
}
