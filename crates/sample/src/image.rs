//! Which code each process has mapped where, and unwinding against that.

use crate::feed::{CallStack, Feed, Frame, Message, ModuleId, Program};
use abacist_protocol::FileOffset;
use abacist_symbols::{FileIdentity, Module};
use abacist_unwind::{Code, End, Registers, Stack, Tables, unwind};
use foldhash::HashMap;
use rustix::process::Pid;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

/// An executable mapping, as the kernel describes it.
#[derive(Debug, PartialEq, Eq)]
pub struct Region {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub name: Vec<u8>,
}

#[derive(Clone)]
pub struct Image {
    pub program: Arc<Program>,
    pub pid: Pid,
    /// By start.
    mappings: BTreeMap<u64, Mapping>,
}

#[derive(Clone, Copy)]
struct Mapping {
    end: u64,
    /// What to add to an address to get its offset in the module.
    bias: u64,
    module: ModuleId,
}

impl Image {
    fn insert(&mut self, start: u64, new: Mapping) {
        while let Some((&old_start, &old)) =
            self.mappings.range(..new.end).next_back().filter(|(_, old)| old.end > start)
        {
            self.mappings.remove(&old_start);
            let remains = [(old_start, Mapping { end: start, ..old }), (new.end, old)];
            self.mappings.extend(remains.into_iter().filter(|(start, part)| *start < part.end));
        }
        self.mappings.insert(start, new);
    }

    fn frame(&self, address: u64) -> Option<Frame> {
        let (_, mapping) = self.mappings.range(..=address).next_back().filter(|(_, mapping)| address < mapping.end)?;
        Some(Frame { module: mapping.module, offset: FileOffset(address.wrapping_add(mapping.bias)) })
    }
}

/// The modules of all processes. Each one's tables are loaded, and it is announced, when a stack first reaches it.
pub struct Library {
    pub feed: Feed,
    ids: HashMap<Module, ModuleId>,
    modules: Vec<(Module, Option<Tables>)>,
    programs: u32,
    /// No perf map from before this is believed.
    since: SystemTime,
    addresses: Vec<u64>,
}

impl Library {
    pub fn new(feed: Feed, is_launched: bool) -> Self {
        let since = if is_launched { SystemTime::now() } else { SystemTime::UNIX_EPOCH };
        Self { feed, ids: HashMap::default(), modules: Vec::new(), programs: 0, since, addresses: Vec::new() }
    }

    pub fn new_image(&mut self, pid: Pid, command: Vec<String>) -> Image {
        self.programs += 1;
        let program = Program { serial: self.programs, pid: pid.as_raw_pid() as u64, command };
        Image { program: program.into(), pid, mappings: BTreeMap::new() }
    }

    pub fn fork(&mut self, parent: &Image, pid: Pid) -> Image {
        Image { mappings: parent.mappings.clone(), ..self.new_image(pid, parent.program.command.clone()) }
    }

    pub fn map(&mut self, image: &mut Image, region: &Region) {
        let Range { start, end } = region.addresses;
        let module = file_backed(image.pid, &region.name);
        let bias = if module.is_some() { region.offset.wrapping_sub(start) } else { 0 };
        let module = module.unwrap_or(Module::Jit { pid: image.program.pid, since: self.since });
        let module = *self.ids.entry(module).or_insert_with_key(|module| {
            self.modules.push((module.clone(), None));
            self.modules.len() as ModuleId - 1
        });
        if start < end {
            image.insert(start, Mapping { end, bias, module });
        }
    }

    /// Takes the mappings from /proc.
    pub fn refresh(&mut self, image: &mut Image, thread: Pid) {
        let regions = executable_regions(&format!("/proc/{thread}/maps"));
        if !regions.is_empty() {
            image.mappings.clear();
        }
        regions.iter().for_each(|region| self.map(image, region));
    }

    pub fn unwind(&mut self, image: &Image, registers: &Registers, stack: &mut impl Stack) -> (CallStack, End) {
        let mut code = Mapped { image, modules: &mut self.modules, feed: &mut self.feed };
        let end = unwind(registers, &mut code, stack, &mut self.addresses);
        let frames = self.addresses.iter().filter_map(|&address| image.frame(address)).collect();
        (CallStack { frames, is_whole: end == End::Whole }, end)
    }
}

struct Mapped<'a> {
    image: &'a Image,
    modules: &'a mut [(Module, Option<Tables>)],
    feed: &'a mut Feed,
}

impl Code for Mapped<'_> {
    fn locate(&mut self, address: u64) -> Option<(&mut Tables, FileOffset)> {
        let frame = self.image.frame(address)?;
        let (module, tables) = &mut self.modules[frame.module as usize];
        let load = || {
            self.feed.push(Message::Module(frame.module, module.clone()));
            module.open().map(|elf| Tables::load(&elf)).unwrap_or_default()
        };
        Some((tables.get_or_insert_with(load), frame.offset))
    }
}

fn file_backed(process: Pid, name: &[u8]) -> Option<Module> {
    if name == b"[vdso]" {
        return own_vdso();
    }
    let anonymous: [&[u8]; 5] = [b"//", b"/memfd:", b"/dev/zero", b"/SYSV", b"/anon_hugepage"];
    if !name.starts_with(b"/") || anonymous.iter().any(|prefix| name.starts_with(prefix)) {
        return None;
    }
    let path = Path::new(OsStr::from_bytes(name));
    let inside = Path::new(&format!("/proc/{process}/root")).join(OsStr::from_bytes(&name[1..]));
    let identity = |path: &Path| path.metadata().ok().map(|file| FileIdentity::from(&file));
    let gone = FileIdentity { device: 0, inode: 0, size: 0, modified_ns: 0 };
    Some(match (identity(path), identity(&inside)) {
        // The process is in a container.
        (ours, Some(identity)) if ours != Some(identity) => Module::File { path: inside, identity },
        (ours, _) => Module::File { path: path.into(), identity: ours.unwrap_or(gone) },
    })
}

/// Every 64-bit process has the same one.
fn own_vdso() -> Option<Module> {
    static VDSO: std::sync::OnceLock<Option<Module>> = std::sync::OnceLock::new();
    let read = || {
        let region = executable_regions("/proc/self/maps").into_iter().find(|region| region.name == b"[vdso]")?;
        let mut bytes = vec![0; (region.addresses.end - region.addresses.start) as usize];
        std::fs::File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, region.addresses.start).ok()?;
        Some(Module::Vdso(bytes.into()))
    };
    VDSO.get_or_init(read).clone()
}

fn executable_regions(maps: &str) -> Vec<Region> {
    std::fs::read(maps).unwrap_or_default().split(|&byte| byte == b'\n').filter_map(parse_region).collect()
}

fn parse_region(line: &[u8]) -> Option<Region> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || str::from_utf8(fields.next()?).ok();
    let ((start, end), permissions, offset) = (text()?.split_once('-')?, text()?, text()?);
    let number = |digits| u64::from_str_radix(digits, 16).ok().filter(|_| permissions.contains('x'));
    let (addresses, offset) = (number(start)?..number(end)?, number(offset)?);
    Some(Region { addresses, offset, name: fields.nth(2).unwrap_or_default().trim_ascii_start().into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_spaces_and_only_code_counts() {
        let region = parse_region(b"1000-3000 r-xp 0000a000 fe:00 12     /a b\xff (deleted)").unwrap();
        assert_eq!(region, Region { addresses: 0x1000..0x3000, offset: 0xa000, name: b"/a b\xff (deleted)".into() });
        assert_eq!(parse_region(b"1000-3000 rw-p 00000000 00:00 0 "), None);
    }

    #[test]
    fn each_address_belongs_to_the_last_mapping_that_covered_it() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let mut image = Library::new(Feed::new().0, true).new_image(rustix::process::getpid(), Vec::new());
            let mut expected = [None; 48];
            for module in 0..6 {
                let (start, len) = (random.usize(..32), random.usize(1..16));
                expected[start..][..len].fill(Some(module));
                image.insert(start as u64, Mapping { end: (start + len) as u64, bias: 0, module });
            }
            assert_eq!(std::array::from_fn(|address| image.frame(address as u64).map(|frame| frame.module)), expected);
        }
    }
}
