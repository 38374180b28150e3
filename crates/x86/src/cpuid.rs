//! What the guest is told about the processor: all that the host has, but for what the translator cannot run.

/// The answer of CPUID: eax, ebx, ecx and edx.
pub type Answer = [u32; 4];

pub fn filter(leaf: u32, subleaf: u32, [eax, mut ebx, ecx, mut edx]: Answer) -> Answer {
    const RTM: u32 = 1 << 11;
    const APX: u32 = 1 << 21;
    match (leaf, subleaf) {
        (7, 0) => ebx &= !RTM,
        (7, 1) => edx &= !APX,
        // AVX10.1 is AVX-512 under a new name; later versions add encodings.
        (0x24, 0) => ebx = ebx & !0xff | (ebx & 0xff).min(1),
        _ => {}
    }
    [eax, ebx, ecx, edx]
}

#[cfg(test)]
mod tests {
    use super::filter;

    #[test]
    fn hides_only_what_cannot_be_translated() {
        let all = [u32::MAX; 4];
        assert_eq!(filter(7, 0, all), [u32::MAX, 0xffff_f7ff, u32::MAX, u32::MAX]);
        assert_eq!(filter(7, 1, all), [u32::MAX, u32::MAX, u32::MAX, 0xffdf_ffff]);
        assert_eq!(filter(0x24, 0, [0, 0x7_0002, 0, 0]), [0, 0x7_0001, 0, 0]);
        assert_eq!(filter(1, 0, all), all);
    }
}
