//! Maps a program and its loader, and makes the stack that the kernel prepared for the engine theirs.

use super::Received;
use super::elf::{Elf, Header, Segment};
use crate::os::file::{Fd, File};
use crate::os::lock::Mutex;
use crate::os::memory::{map_guest, protect_guest, unmap_guest};
use crate::os::start::InitialStack;
use crate::os::sys::{self, address_of};
use crate::os::{Errno, PAGE, guest, page_down, page_up};
use crate::repeatable::{END_OF_ENGINE, Random, START_OF_ENGINE, Vacancies, rebuild_stack};
use crate::space::{Mapping, Mappings, Module, Reserved};
use crate::trace::memory;
use abacist_protocol::record::Backing;
use abacist_protocol::{FileOffset, GuestAddress};
use alloc::sync::Arc;
use alloc::{boxed::Box, vec};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::auxvec::{AT_BASE, AT_ENTRY, AT_EXECFN, AT_PHDR, AT_PHNUM, AT_SYSINFO_EHDR};
use linux_raw_sys::elf::{PF_R, PF_W, PF_X, PT_GNU_STACK, PT_LOAD};
use linux_raw_sys::general as k;

const READ_WRITE: u32 = k::PROT_READ | k::PROT_WRITE;
const ANONYMOUS: u32 = k::MAP_PRIVATE | k::MAP_ANONYMOUS;

static ENGINE_ENTRY: AtomicU64 = AtomicU64::new(0);
static AUXILIARY_VECTOR: Mutex<&[u8]> = Mutex::new(&[]);

/// As the guest found it on its stack.
pub fn auxiliary_vector() -> &'static [u8] {
    *AUXILIARY_VECTOR.lock()
}

/// What the kernel's own copy of the vector has for `AT_ENTRY`.
pub fn engine_entry() -> u64 {
    ENGINE_ENTRY.load(Relaxed)
}

/// Maps another copy of the engine, for a repeatable run, and returns its entry point.
pub fn load_engine(file: Fd) -> Result<GuestAddress, Errno> {
    let mut room = Vacancies::of(START_OF_ENGINE..END_OF_ENGINE);
    Ok(Image::map(file, &Reserved::default(), &mut Mappings::default(), Some((&mut room, END_OF_ENGINE)))?.entry())
}

/// Returns the address of the first instruction. A repeatable run has a `room` to place the files in.
pub fn load(
    handoff: &Received,
    stack: &mut InitialStack,
    reserved: &Reserved,
    mappings: &mut Mappings,
    mut room: Option<&mut Vacancies>,
    random: &Random,
) -> Result<GuestAddress, Errno> {
    let mut map = |file: &File| {
        Image::map(file.fd(), reserved, mappings, room.as_deref_mut().map(|room| (room, START_OF_ENGINE)))
    };
    let (program, loader) = (map(&handoff.program)?, handoff.loader.as_ref().map(map).transpose()?);
    ENGINE_ENTRY.store(stack.auxiliary(AT_ENTRY).unwrap_or(0), Relaxed);
    if room.is_some() {
        *stack = rebuild_stack(stack, &handoff.name(), random)?;
    } else {
        stack.set_auxiliary(AT_EXECFN, address_of(Box::leak(handoff.name().into_boxed_c_str())));
    }
    add_stack(stack, &program.elf, mappings)?;
    if let Some(vdso) = stack.auxiliary(AT_SYSINFO_EHDR).filter(|&address| address != 0) {
        add_vdso(GuestAddress(vdso), mappings)?;
    }

    stack.set_auxiliary(AT_PHDR, program.segment_table().0);
    stack.set_auxiliary(AT_PHNUM, program.elf.segments.len() as u64);
    stack.set_auxiliary(AT_ENTRY, program.entry().0);
    stack.set_auxiliary(AT_BASE, loader.as_ref().map_or(0, |loader| loader.bias.0));
    *AUXILIARY_VECTOR.lock() = bytemuck::cast_slice(stack.auxiliary).to_vec().leak();
    Ok(loader.unwrap_or(program).entry())
}

/// Where an image may go, and below which address.
type Room<'a> = (&'a mut Vacancies, u64);

struct Image {
    elf: Elf,
    /// What is added to the file's addresses.
    bias: GuestAddress,
}

impl Image {
    fn map(file: Fd, reserved: &Reserved, mappings: &mut Mappings, mut room: Option<Room>) -> Result<Self, Errno> {
        let status = file.status()?;
        let elf = Elf::read(file, status.size()).or(Err(Errno::ENOEXEC))?;
        let bias = if elf.is_relocatable() { find_room(&elf, room.as_mut())? } else { GuestAddress(0) };
        let module = Module::of_file(file, &status);
        for segment in elf.all(PT_LOAD) {
            let start = bias + segment.address;
            let pages = page_down(start.0)..page_up(start.0 + segment.memory_len);
            if reserved.overlaps(&pages) {
                return Err(Errno::ENOMEM);
            } else if let Some((vacancies, _)) = &mut room {
                vacancies.occupy(pages);
            }
            map_segment(file, &module, segment, start, mappings)?;
            let pages = GuestAddress(page_down(start.0))..GuestAddress(page_up(start.0 + segment.memory_len));
            memory::loaded(pages, Backing::FILE, Some(file));
        }
        Ok(Self { elf, bias })
    }

    fn entry(&self) -> GuestAddress {
        self.bias + self.elf.header.entry
    }

    fn segment_table(&self) -> GuestAddress {
        let offset = self.elf.header.segments_at;
        let holder = self.elf.all(PT_LOAD).find(|segment| offset.wrapping_sub(segment.offset) < segment.file_len);
        self.bias + holder.map_or(0, |segment| segment.address + (offset - segment.offset))
    }
}

/// No other thread exists yet, so the room stays free.
fn find_room(elf: &Elf, room: Option<&mut Room>) -> Result<GuestAddress, Errno> {
    let alignments = elf.all(PT_LOAD).map(|segment| segment.alignment).filter(|alignment| alignment.is_power_of_two());
    let alignment = alignments.fold(PAGE, u64::max);
    let lowest = elf.all(PT_LOAD).map(|segment| segment.address).min().unwrap_or(0) & !(alignment - 1);
    let highest = elf.all(PT_LOAD).map(|segment| segment.address + segment.memory_len).max().unwrap_or(0);
    let len = page_up(highest - lowest).saturating_add(alignment - PAGE);
    let hint = room.and_then(|(vacancies, ceiling)| vacancies.take_below(*ceiling, len));
    let room = map_guest(
        GuestAddress(hint.unwrap_or(0)),
        len,
        k::PROT_NONE,
        ANONYMOUS | hint.map_or(0, |_| k::MAP_FIXED_NOREPLACE),
        None,
    )?;
    unmap_guest(room..room + len);
    Ok(GuestAddress(room.0.next_multiple_of(alignment)) - lowest)
}

fn map_segment(
    file: Fd,
    module: &Arc<Module>,
    segment: &Segment,
    start: GuestAddress,
    mappings: &mut Mappings,
) -> Result<(), Errno> {
    let grant = |flag, protection| if segment.flags & flag != 0 { protection } else { 0 };
    let executable = grant(PF_X, k::PROT_EXEC | k::PROT_READ);
    let protection = grant(PF_R, k::PROT_READ) | grant(PF_W, k::PROT_WRITE) | executable;
    let mut mapped = GuestAddress(page_down(start.0));
    if segment.file_len > 0 {
        let (contents_end, offset) = (start + segment.file_len, page_down(segment.offset));
        let len = page_up(contents_end - mapped);
        map_guest(mapped, len, protection, k::MAP_PRIVATE | k::MAP_FIXED, Some((file, offset)))?;
        let file = Some((Arc::clone(module), FileOffset(offset)));
        mappings.insert(mapped, Mapping { file, ..Mapping::anonymous(len, protection) });
        mapped = mapped + len;
        if segment.memory_len > segment.file_len && protection & k::PROT_WRITE != 0 {
            guest::write_bytes(contents_end, &[0; PAGE as usize][..(mapped - contents_end) as usize])?;
        }
    }
    let len = page_up(start.0 + segment.memory_len).saturating_sub(mapped.0);
    if len > 0 && segment.memory_len > 0 {
        map_guest(mapped, len, READ_WRITE | executable, ANONYMOUS | k::MAP_FIXED, None)?;
        mappings.insert(mapped, Mapping::anonymous(len, READ_WRITE | executable));
    }
    Ok(())
}

fn add_stack(stack: &InitialStack, program: &Elf, mappings: &mut Mappings) -> Result<(), Errno> {
    let top = stack.top;
    let mut protection = READ_WRITE;
    if program.all(PT_GNU_STACK).any(|segment| segment.flags & PF_X != 0) {
        protection |= k::PROT_EXEC;
        protect_guest(top - PAGE..top, protection | k::PROT_GROWSDOWN)?;
    }
    let len = page_down(sys::limit(k::RLIMIT_STACK).soft.clamp(8 << 20, 4 << 30));
    let mut others = mappings.take(&(top - len..top));
    memory::loaded(top - len..top, Backing::STACK, None);
    mappings.insert(top - len, Mapping { volatile: true, ..Mapping::anonymous(len, protection) });
    others.retain(|(_, mapping)| !mapping.is_plain_data());
    others.into_iter().for_each(|(start, mapping)| mappings.insert(start, mapping));
    Ok(())
}

fn add_vdso(start: GuestAddress, mappings: &mut Mappings) -> Result<(), Errno> {
    let len = page_up(guest::read::<Header>(start)?.file_len());
    let mut contents = vec![0; len as usize];
    guest::read_bytes(start, &mut contents)?;
    memory::loaded(start..start + len, Backing::VDSO, None);
    let file = Some((Module::of_vdso(contents), FileOffset(0)));
    mappings.insert(start, Mapping { file, ..Mapping::anonymous(len, k::PROT_READ | k::PROT_EXEC) });
    Ok(())
}
