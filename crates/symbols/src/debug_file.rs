//! Finds the separate files that hold an object's symbols and debug information, in the places where debuggers look.

use crate::elf::{self, Elf};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Directories, with `:` between them, to search before the system's.
const ROOTS_VARIABLE: &str = "ABACIST_DEBUG_DIRS";
const SYSTEM_ROOT: &str = "/usr/lib/debug";

fn roots() -> Vec<PathBuf> {
    let chosen = std::env::var_os(ROOTS_VARIABLE).unwrap_or_default();
    std::env::split_paths(&chosen).filter(|root| !root.as_os_str().is_empty()).chain([SYSTEM_ROOT.into()]).collect()
}

/// The debug file of the object at `path`, and where it is.
pub fn find(object: &Elf, path: &Path) -> Option<(PathBuf, Elf<'static>)> {
    let build_id = object.build_id();
    build_id.as_deref().and_then(by_build_id).or_else(|| by_link(object, path, build_id.as_deref()))
}

/// The file that `dwz` moved a part of `debug` to.
pub fn find_supplement(debug: &Elf, path: &Path) -> Option<Elf<'static>> {
    let (_, link) = debug.load(".gnu_debugaltlink")?;
    let name = elf::string_at(&link, 0);
    let build_id = link.get(name.len() + 1..)?;
    let named = Elf::open(&path.canonicalize().ok()?.with_file_name(OsStr::from_bytes(name)));
    named.filter(|elf| elf.build_id().as_deref() == Some(build_id)).or_else(|| Some(by_build_id(build_id)?.1))
}

fn by_build_id(build_id: &[u8]) -> Option<(PathBuf, Elf<'static>)> {
    let digits: String = build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (directory, file) = digits.split_at_checked(2)?;
    roots().iter().find_map(|root| open(root.join(format!(".build-id/{directory}/{file}.debug"))))
}

fn by_link(object: &Elf, path: &Path, build_id: Option<&[u8]>) -> Option<(PathBuf, Elf<'static>)> {
    let (_, link) = object.load(".gnu_debuglink")?;
    let name = OsStr::from_bytes(elf::string_at(&link, 0));
    let checksum = u32::from_le_bytes(*link.last_chunk()?);
    let beside = path.parent()?;
    let mirrors = roots().into_iter().map(|root| root.join(beside.strip_prefix("/").unwrap_or(beside)));
    let candidates = [beside.into(), beside.join(".debug")].into_iter().chain(mirrors).map(|place| place.join(name));
    candidates.filter(|candidate| candidate != path).filter_map(open).find(|(_, debug)| {
        // A build id proves the match without reading the whole file.
        match build_id {
            Some(_) => debug.build_id().as_deref() == build_id,
            None => debug.checksum() == Some(checksum),
        }
    })
}

fn open(path: PathBuf) -> Option<(PathBuf, Elf<'static>)> {
    Elf::open(&path).map(|elf| (path, elf))
}
