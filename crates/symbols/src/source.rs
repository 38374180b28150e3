//! Copies the lines that ran into a recording, so that it can be annotated when the files have changed or gone.

use crate::{FileIdentity, Module, SourceText, elf};
use abacist_recording::{CatalogBuilder, FileId, SourceFile};
use foldhash::HashMap;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Lines kept on each side of one that ran.
const CONTEXT: u32 = 5;
const LONGEST_FILE: u64 = 64 << 20;
const LONGEST_LINE: usize = 400;

pub struct Sources {
    keep: SourceText,
    /// By path, as the debug information spells it.
    files: HashMap<Vec<u8>, Source>,
    /// Modified after the object that was built from them.
    newer: BTreeSet<String>,
}

struct Source {
    id: FileId,
    entry: SourceFile,
    text: Vec<u8>,
    used: BTreeSet<u32>,
}

impl Sources {
    pub fn new(keep: SourceText) -> Self {
        Self { keep, files: HashMap::default(), newer: BTreeSet::new() }
    }

    pub fn use_line(&mut self, catalog: &mut CatalogBuilder, path: &[u8], line: u32, module: &Module) -> FileId {
        if let Some(source) = self.files.get_mut(path) {
            source.used.insert(line);
            return source.id;
        }
        let tidy: PathBuf = Path::new(OsStr::from_bytes(path)).components().collect();
        let read = (self.keep == SourceText::Kept).then(|| read(&tidy)).flatten();
        let checksum = read.as_ref().map(|(text, _)| crc32fast::hash(text));
        let entry = SourceFile { path: tidy.to_string_lossy().into(), checksum, ..SourceFile::default() };
        if let (Some((_, source)), Module::File { identity: object, .. }) = (&read, module)
            && source.modified_ns > object.modified_ns
        {
            self.newer.insert(entry.path.clone());
        }
        let (id, text) = (catalog.file(entry.clone()), read.map(|(text, _)| text).unwrap_or_default());
        self.files.insert(path.into(), Source { id, entry, text, used: [line].into() });
        id
    }

    /// Returns a note if the text may not be what was compiled.
    pub fn finish(self, catalog: &mut CatalogBuilder) -> Option<String> {
        for Source { entry, text, used, .. } in self.files.into_values() {
            let is_near =
                |number: u32| used.range(number.saturating_sub(CONTEXT).max(1)..=number + CONTEXT).next().is_some();
            let kept = (1..).zip(text.split_inclusive(|&byte| byte == b'\n')).filter(|&(number, _)| is_near(number));
            let clip =
                |line: &[u8]| String::from_utf8_lossy(line[..line.len().min(LONGEST_LINE)].trim_ascii_end()).into();
            catalog.file(SourceFile { lines: kept.map(|(number, line)| (number, clip(line))).collect(), ..entry });
        }
        let first = self.newer.first()?;
        let others = if self.newer.len() > 1 { format!(" and {} more", self.newer.len() - 1) } else { String::new() };
        Some(format!("Source that is newer than its program may not match the line numbers: {first}{others}."))
    }
}

fn read(path: &Path) -> Option<(Vec<u8>, FileIdentity)> {
    let (file, metadata) = elf::open_regular_file(path).filter(|(_, metadata)| metadata.len() <= LONGEST_FILE)?;
    let mut text = Vec::new();
    // Files in /proc claim to be empty, so this also keeps `environ` out of a recording.
    file.take(metadata.len()).read_to_end(&mut text).ok()?;
    Some((text, (&metadata).into()))
}
