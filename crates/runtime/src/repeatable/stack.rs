//! A first stack at a fixed place, whose auxiliary vector is the same under every kernel.

use super::Random;
use super::addresses::TOP_OF_STACK;
use crate::os::Errno;
use crate::os::start::InitialStack;
use abacist_protocol::GuestAddress;
use alloc::vec::Vec;
use core::ffi::CStr;
use linux_raw_sys::auxvec::*;

/// The stack pointer moves only in such steps, so a longer path to the program leaves it where it is.
const STEP: usize = 16 << 10;
/// Without the vDSO, whose code is the kernel's, the C library asks for the time by system calls.
const KEPT: [u32; 16] = [
    AT_MINSIGSTKSZ,
    AT_HWCAP,
    AT_PAGESZ,
    AT_CLKTCK,
    AT_PHDR,
    AT_PHENT,
    AT_PHNUM,
    AT_BASE,
    AT_FLAGS,
    AT_ENTRY,
    AT_UID,
    AT_EUID,
    AT_GID,
    AT_EGID,
    AT_SECURE,
    AT_HWCAP2,
];

/// `name` is what the program is told that it was started by.
pub fn rebuild_stack(old: &InitialStack, name: &CStr, random: &Random) -> Result<InitialStack, Errno> {
    // What is likeliest to differ in length comes lowest, where it shifts nothing else.
    let texts = [name].into_iter().chain(old.arguments()).chain(old.variables()).chain([c"x86_64"]);
    let mut strings = Vec::new();
    let mut offsets: Vec<usize> = Vec::new();
    let seed = [random.next(), random.next()];
    for bytes in texts.map(CStr::to_bytes_with_nul).chain([bytemuck::bytes_of(&seed)]) {
        offsets.push(strings.len());
        strings.extend_from_slice(bytes);
    }
    let addresses: Vec<u64> = offsets.iter().map(|offset| TOP_OF_STACK - (strings.len() - offset) as u64).collect();
    let [name, listed @ .., platform, seed] = &addresses[..] else { unreachable!("three are always there") };
    let (arguments, variables) = listed.split_at(old.arguments().count());

    let kept = KEPT.into_iter().filter_map(|key| Some((key, old.auxiliary(key)?)));
    let auxiliary = kept.chain([(AT_RANDOM, *seed), (AT_EXECFN, *name), (AT_PLATFORM, *platform), (AT_NULL, 0)]);
    let mut words = [&[arguments.len() as u64], arguments, &[0], variables, &[0]].concat();
    words.extend(auxiliary.flat_map(|(key, value)| [key.into(), value]));

    let mut contents: Vec<u8> = bytemuck::cast_slice(&words).to_vec();
    contents.resize((contents.len() + strings.len()).next_multiple_of(STEP) - strings.len(), 0);
    contents.append(&mut strings);
    InitialStack::map(GuestAddress(TOP_OF_STACK), &contents)
}
