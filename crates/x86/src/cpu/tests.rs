use super::CpuidFeature::*;
use super::*;
use alloc::vec::Vec;

fn model(name: &str) -> &'static Model {
    Model::named(name).unwrap()
}

fn whole(model: &'static Model) -> Pose {
    Pose::new(model, model.features)
}

#[test]
fn every_name_leads_to_its_own_model() {
    for model in MODELS {
        model.names().for_each(|name| assert_eq!(Model::named(name), Some(model), "{name}"));
        assert_eq!(Model::numbered(model.number()), Some(model));
    }
    assert_eq!(model("X86_64_V3").name, "x86-64-v3");
    assert_eq!(model("Sapphire-Rapids").name, "sapphirerapids");
    assert_eq!((Model::named("x86-64-v5"), Model::named(""), Model::numbered(0)), (None, None, None));
}

#[test]
fn a_models_answers_announce_its_extensions() {
    for model in MODELS {
        let pose = whole(model);
        let read = Features::of_processor(|leaf, subleaf| pose.answer(leaf, subleaf, || [0; 4]), pose.components());
        assert_eq!(read, model.features.announced(), "{}", model.name);
    }
}

#[test]
fn an_extension_needs_its_state_enabled() {
    let without_zmm = Features::of_processor(|_, _| [u32::MAX; 4], 0b111);
    assert!(without_zmm.has(AVX2) && !without_zmm.has(AVX512F) && !without_zmm.has(AMX_TILE));
}

#[test]
fn signatures_and_components_are_those_of_the_manuals() {
    for (name, signature, components) in
        [("nehalem", 0x106a5, 0), ("haswell", 0x306c3, 7), ("spr", 0x806f8, 0x600e7), ("zen4", 0xa10f11, 0xe7)]
    {
        let pose = whole(model(name));
        assert_eq!((pose.answer(1, 9, || [0; 4])[0], pose.components()), (signature, components), "{name}");
    }
}

#[test]
fn caches_multiply_out_to_their_sizes() {
    for model in MODELS {
        let leaf = if model.vendor == Vendor::Intel { 4 } else { 0x8000_001d };
        let answers = (0..).map(|index| whole(model).answer(leaf, index, || [0; 4])).take_while(|[eax, ..]| *eax != 0);
        let sizes = answers.map(|[_, ebx, ecx, _]| ((ebx >> 22) + 1) * ((ebx & 0xfff) + 1) * (ecx + 1) / 1024);
        assert!(sizes.eq(model.caches.iter().map(|cache| cache.kib)), "{}", model.name);
    }
}

#[test]
fn only_the_room_for_saved_state_comes_from_the_host() {
    for (model, leaf) in MODELS.iter().flat_map(|model| (0..0x30).map(move |leaf| (model, leaf))) {
        for leaf in [leaf, 0x4000_0000 + leaf, 0x8000_0000 + leaf].into_iter().filter(|&leaf| leaf != 0xd) {
            (0..5).for_each(|subleaf| _ = whole(model).answer(leaf, subleaf, || panic!("leaf {leaf:#x}")));
        }
    }
    let on_larger_host = |name, subleaf| whole(model(name)).answer(0xd, subleaf, || [0x2e7, 2696, 2700, 1]);
    assert_eq!(on_larger_host("haswell", 0), [7, 2696, 2696, 0]);
    assert_eq!(on_larger_host("haswell", 7), [0; 4]);
    assert_eq!(on_larger_host("skylake", 7), [0x2e7, 2696, 2700, 1]);
    assert_eq!(on_larger_host("nehalem", 0), [0; 4]);
}

#[test]
fn a_host_that_falls_short_names_the_gap_and_shows_the_rest() {
    let host = model("zen1").features.announced();
    assert_eq!(model("skylake").beyond(host), Features::default());
    let gap: Vec<_> = model("x86-64-v4").beyond(host).iter().collect();
    assert_eq!(gap, [AVX512BW, AVX512CD, AVX512DQ, AVX512F, AVX512VL]);
    for (wanted, nearest) in [("x86-64-v4", "x86-64-v3"), ("icx", "skylake"), ("zen5", "znver1")] {
        assert_eq!(model(wanted).nearest_within(host).unwrap().name, nearest);
    }
    let (cut, v3) = (Pose::new(model("x86-64-v4"), host), whole(model("x86-64-v3")));
    assert_eq!((cut.answer(7, 0, || [0; 4]), cut.components()), (v3.answer(7, 0, || [0; 4]), 7));
}
