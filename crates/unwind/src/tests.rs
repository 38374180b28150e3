//! Stacks made by hand. The end-to-end tests of `sample` cover real ones.

use crate::dwarf::FrameSection;
use crate::*;
use abacist_symbols::elf::Elf;

const BOTTOM: u64 = 0x1000;
const CODE: std::ops::Range<u64> = 0x40_0000..0x50_0000;

impl Stack for Vec<u64> {
    fn word(&mut self, address: u64) -> Option<u64> {
        self.get(address.checked_sub(BOTTOM)? as usize / 8).copied()
    }
}

impl Code for Tables {
    fn locate(&mut self, address: u64) -> Option<(&mut Tables, FileOffset)> {
        CODE.contains(&address).then_some((self, FileOffset(address.wrapping_sub(CODE.start))))
    }
}

fn own_file() -> Elf<'static> {
    Elf::open("/proc/self/exe".as_ref()).unwrap()
}

fn walk(tables: &mut Tables, pc: u64, mut stack: Vec<u64>) -> (Vec<u64>, End) {
    let (registers, mut frames) = ([(PC, pc), (SP, BOTTOM), (FP, BOTTOM)].into_iter().collect(), Vec::new());
    let end = unwind(&registers, tables, &mut stack, &mut frames);
    (frames, end)
}

#[test]
fn frame_pointers_carry_code_without_tables_but_never_prove_a_stack_whole() {
    let stack = vec![BOTTOM + 24, 0x40_0101, 7, 0, 0x40_0201];
    assert_eq!(walk(&mut Tables::default(), 0x40_0000, stack), (vec![0x40_0000, 0x40_0100, 0x40_0200], End::CutShort));
    assert_eq!(walk(&mut Tables::default(), 0x40_0000, vec![0, 99]), (vec![0x40_0000], End::Lost));
}

#[test]
fn a_chain_that_loops_ends() {
    let (frames, end) = walk(&mut Tables::default(), 0x40_0000, vec![BOTTOM, 0x40_0101]);
    assert_eq!((frames.len(), end), (2, End::CutShort));
}

#[test]
fn the_linkers_index_and_our_own_find_the_same_rows() {
    let elf = own_file();
    let load = |header| FrameSection::new(elf.load(".eh_frame").unwrap(), header);
    let mut sections = [load(elf.load(".eh_frame_hdr")), load(None)];
    assert!(sections.iter_mut().all(|section| section.row(elf.entry() + 8).unwrap().is_outermost()));
    let registers: Registers = (0..=PC).map(|number| (number, BOTTOM)).collect();
    let mut stack: Vec<u64> = (0..1000).collect();
    for address in elf.addresses(".text").unwrap().step_by(997) {
        let [first, second] = sections.each_mut().map(|section| {
            let caller = section.row(address)?.caller(section, &registers, &mut stack)?;
            Some((caller.get(PC), caller.get(SP)))
        });
        assert_eq!(first, second, "{address:#x}");
    }
}

#[test]
fn damaged_tables_and_stacks_give_short_stacks_and_no_panic() {
    let (elf, mut random) = (own_file(), fastrand::Rng::with_seed(9));
    let text = elf.addresses(".text").unwrap();
    let registers: Registers = (0..=PC).map(|number| (number, BOTTOM)).collect();
    for round in 0..20 {
        let [frames, header] = [".eh_frame", ".eh_frame_hdr"].map(|name| {
            let (address, mut bytes) = elf.load(name).unwrap();
            for _ in 0..bytes.len() / 40 {
                let index = random.usize(..bytes.len());
                bytes[index] = random.u8(..);
            }
            (address, bytes)
        });
        let (mut section, mut tables) =
            (FrameSection::new(frames, (round % 4 != 0).then_some(header)), Tables::load(&elf));
        for _ in 0..200 {
            let choices = [random.u64(..), random.u64(CODE), BOTTOM + 8 * random.u64(..64), u64::MAX - 7];
            let mut stack: Vec<u64> = (0..64).map(|_| choices[random.usize(..4)]).collect();
            section.row(random.u64(text.clone())).and_then(|row| row.caller(&section, &registers, &mut stack));
            let (frames, _) = walk(&mut tables, random.u64(CODE), stack);
            assert!(frames.len() <= 66 && frames.iter().all(|frame| CODE.contains(frame)), "{frames:x?}");
        }
    }
}
