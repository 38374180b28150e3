//! The program's functions as gprof sees them: each lasts until the next begins.

use crate::error::{Error, Result};
use crate::options::Options;
use abacist_report::gprof::Entry;
use abacist_symbols::Name;
use abacist_symbols::elf::{Elf, string_at};
use object::LittleEndian as LE;
use object::elf::{SHT_SYMTAB, STB_LOCAL, STB_WEAK, STT_FILE, STT_FUNC, STT_NOTYPE};
use std::path::Path;

/// In order of address.
pub struct Functions {
    pub starts: Vec<u64>,
    /// Of the last one.
    pub end: u64,
    pub entries: Vec<Entry>,
}

impl Functions {
    pub fn at(&self, address: u64) -> Option<usize> {
        self.starts.partition_point(|&start| start <= address).checked_sub(1).filter(|_| address < self.end)
    }
}

struct Symbol<'a> {
    address: u64,
    name: &'a [u8],
    is_static: bool,
    is_function: bool,
    file: Option<&'a [u8]>,
}

pub fn read(program: &Path, options: &Options) -> Result<Functions> {
    let path = options.symbol_file.as_deref().unwrap_or(program);
    let unreadable = |problem: String| Error::Program { path: path.into(), problem };
    path.metadata().map_err(|error| unreadable(error.to_string()))?;
    let functions = if options.symbol_file.is_some() {
        listed(&std::fs::read_to_string(path).map_err(|error| unreadable(error.to_string()))?, options)
    } else {
        of_elf(&Elf::open(path).ok_or_else(|| unreadable("it is not a 64-bit ELF file".into()))?, options)
    };
    if functions.entries.is_empty() { Err(Error::NoSymbols(path.into())) } else { Ok(functions) }
}

fn of_elf(elf: &Elf, options: &Options) -> Functions {
    let table = elf.symbol_table(SHT_SYMTAB).unwrap_or_default();
    // gprof names the files of static functions only in a build with -g.
    let (mut file, names_files) = (None, elf.section(".debug_info").is_some());
    let symbols = table.symbols().iter().filter_map(|symbol| {
        let (name, kind) = (string_at(&table.names, symbol.st_name.get(LE)), symbol.st_type());
        if kind == STT_FILE && names_files {
            file = Some(name).filter(|name| !name.is_empty());
        }
        let section = usize::from(symbol.st_shndx.get(LE).0);
        let &(_, is_code) = table.sections.get(section).filter(|_| section != 0)?;
        // `$x` and the like mark kinds of code on Arm.
        let is_name = name.first().is_some_and(|&first| first != b'$');
        let is_wanted = is_name && [STT_FUNC, STT_NOTYPE].contains(&kind) && (is_code || symbol.st_bind() == STB_WEAK);
        let (address, is_static) = (symbol.st_value.get(LE), symbol.st_bind() == STB_LOCAL);
        is_wanted.then_some(Symbol { address, name, is_static, is_function: kind == STT_FUNC, file })
    });
    let code_ends = table.sections.iter().filter_map(|&(end, is_code)| is_code.then_some(end));
    let symbols = symbols.filter(|symbol| !(options.skips_static && symbol.is_static));
    arrange(symbols.collect(), code_ends.max().unwrap_or(0), options)
}

/// From lines of `ADDRESS KIND NAME`.
pub fn listed(text: &str, options: &Options) -> Functions {
    let symbols = text.lines().filter_map(|line| {
        let mut fields = line.split_whitespace();
        let (address, kind, name) = (u64::from_str_radix(fields.next()?, 16).ok()?, fields.next()?, fields.next()?);
        let symbol = Symbol { address, name: name.as_bytes(), is_static: kind == "t", is_function: true, file: None };
        ["t", "T", "W"].contains(&kind).then_some(symbol)
    });
    arrange(symbols.collect(), u64::MAX, options)
}

fn arrange(mut symbols: Vec<Symbol>, end: u64, options: &Options) -> Functions {
    symbols.sort_by_key(|symbol| {
        let underscores = symbol.name.iter().take(2).take_while(|&&byte| byte == b'_').count();
        (symbol.address, symbol.is_static, !symbol.is_function, underscores)
    });
    symbols.dedup_by_key(|symbol| symbol.address);
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let entries = symbols.iter().map(|symbol| Entry {
        name: if options.keeps_mangling { text(symbol.name) } else { Name::Signature(symbol.name).to_string() },
        symbol: text(symbol.name),
        file: symbol.file.filter(|_| symbol.is_static).map(text),
        ..Entry::default()
    });
    Functions { starts: symbols.iter().map(|symbol| symbol.address).collect(), end, entries: entries.collect() }
}
