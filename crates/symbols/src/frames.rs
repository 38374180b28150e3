//! Finds function boundaries in `.eh_frame`, which stripping leaves in place.

use crate::elf::Elf;
use crate::layout::{Extent, Origin};
use gimli::{BaseAddresses, CieOrFde, CommonInformationEntry, EhFrame, LittleEndian, UnwindSection};

pub fn add_unwind_ranges(elf: &Elf, extents: &mut Vec<Extent>) {
    let Some((address, bytes)) = elf.load(".eh_frame") else { return };
    let section = EhFrame::new(&bytes, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let mut entries = section.entries(&bases);
    // Nearly every entry shares its common part with the one before.
    let mut common: Option<CommonInformationEntry<_>> = None;
    while let Ok(Some(entry)) = entries.next() {
        let CieOrFde::Fde(partial) = entry else { continue };
        let parsed = partial.parse(|section, bases, offset| match &common {
            Some(common) if common.offset() == offset.0 => Ok(common.clone()),
            _ => Ok(common.insert(section.cie_from_offset(bases, offset)?).clone()),
        });
        if let Ok(entry) = parsed {
            // A signal trampoline's range starts a byte early, for the sake of unwinders.
            let start = entry.initial_address().saturating_add(entry.is_signal_trampoline().into());
            extents.push(Extent { start, end: entry.end_address(), origin: Origin::UnwindRange });
        }
    }
}
