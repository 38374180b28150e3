//! Finds the separate file that holds a stripped object's symbols, in the places where debuggers look.

use super::elf::{self, Elf};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const DEBUG_ROOT: &str = "/usr/lib/debug";

pub fn find(object: &Elf, path: &Path) -> Option<Elf<'static>> {
    let build_id = object.build_id();
    build_id.as_deref().and_then(by_build_id).or_else(|| by_link(object, path, build_id.as_deref()))
}

fn by_build_id(build_id: &[u8]) -> Option<Elf<'static>> {
    let digits: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (directory, file) = digits.split_at_checked(2)?;
    open(format!("{DEBUG_ROOT}/.build-id/{directory}/{file}.debug").as_ref())
}

fn by_link(object: &Elf, path: &Path, build_id: Option<&[u8]>) -> Option<Elf<'static>> {
    let (_, link) = object.load(".gnu_debuglink")?;
    let name = OsStr::from_bytes(elf::string_at(&link, 0));
    let checksum = u32::from_le_bytes(*link.last_chunk()?);
    let beside = path.parent()?;
    let mirrored = Path::new(DEBUG_ROOT).join(beside.strip_prefix("/").unwrap_or(beside));
    let candidates = [beside.join(name), beside.join(".debug").join(name), mirrored.join(name)];
    candidates.iter().filter(|candidate| *candidate != path).filter_map(|candidate| open(candidate)).find(|debug| {
        // A build id proves the match without reading the whole file.
        match build_id {
            Some(_) => debug.build_id().as_deref() == build_id,
            None => debug.checksum() == Some(checksum),
        }
    })
}

fn open(path: &Path) -> Option<Elf<'static>> {
    let (file, metadata) = elf::open_regular_file(path)?;
    Elf::from_file(file, metadata.len())
}
