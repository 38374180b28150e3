use crate::fake::Machine;
use crate::*;
use rustix::io::Errno;

const ATOM: u32 = 10;
const FORMATS: [(&str, &str); 5] = [
    ("format/event", "config:0-7,32-35"),
    ("format/umask", "config:8-15"),
    ("format/edge", "config:18"),
    ("format/cmask", "config:24-31"),
    ("format/ldlat", "config1:0-15"),
];

fn reading(value: u64, enabled_ns: u64, running_ns: u64) -> Result<Reading, Errno> {
    Ok(Reading { value, enabled_ns, running_ns })
}

fn with_processor(machine: Machine, vendor: &str, family: u8, model: u8) -> Machine {
    let cpuinfo = format!("vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\nmodel name\t: x");
    machine.with_file("/proc/cpuinfo", &cpuinfo)
}

fn server() -> Machine {
    let memory = [("cpumask", "0,2"), ("format/event", "config:0-7"), ("events/reads", "event=4")];
    with_processor(Machine::new(|_| reading(1, 1, 1)), "GenuineIntel", 6, 0x55)
        .with_pmu("cpu", &FORMATS)
        .with_pmu("cpu", &[("type", "4"), ("events/mem-loads", "event=0xcd,umask=0x1,ldlat=3")])
        .with_pmu("uncore_imc_0", &memory)
        .with_pmu("uncore_imc_0", &[("type", "20"), ("events/reads.scale", "0.5"), ("events/reads.unit", "MiB")])
        .with_pmu("uncore_imc_1", &memory)
        .with_pmu("uncore_imc_1", &[("type", "21")])
        .with_file("/sys/kernel/tracing/events/sched/sched_switch/id", "300")
        .with_file("/sys/kernel/tracing/events/sched/sched_wakeup/id", "301")
        .with_file("/sys/kernel/tracing/events/sched/enable", "0")
}

fn hybrid(core: Result<Reading, Errno>, atom: Result<Reading, Errno>) -> Machine {
    let is_atom = |attr: Attr| attr.kind == ATOM || attr.config[0] >> 32 == u64::from(ATOM);
    with_processor(
        Machine::new(move |request| if is_atom(request.attr) { atom } else { core }),
        "GenuineIntel",
        6,
        0x97,
    )
    .with_pmu("cpu_core", &[("type", "4"), ("cpus", "0-1")])
    .with_pmu("cpu_core", &FORMATS)
    .with_pmu("cpu_atom", &[("type", "10"), ("cpus", "2-3")])
}

fn events(catalog: Catalog, list: &str) -> Vec<Event> {
    catalog.parse(list).unwrap().into_iter().flat_map(|group| group.events).collect()
}

fn codes(machine: &Machine, list: &str) -> Vec<(u32, u64)> {
    let catalog = Catalog::new(machine).with_vendor_files(machine.read("/list.json").ok().map(|_| "/list.json".into()));
    events(catalog, list).iter().flat_map(Event::attrs).map(|attr| (attr.kind, attr.config[0])).collect()
}

fn open(machine: &Machine, list: &str, places: &[Place]) -> Result<CounterSet, OpenError> {
    let scope = Scope { places: places.into(), inherit: true, enable_on_exec: true };
    CounterSet::open(machine, &Catalog::new(machine).parse(list).unwrap(), &scope)
}

fn total(machine: &Machine, list: &str, places: &[Place]) -> (u64, Quality) {
    let set = open(machine, list, places).unwrap();
    let sum = set.counts(&set.snapshot(), None, true).iter().fold(Count::default(), |sum, row| sum.plus(row.2));
    (sum.value, sum.quality)
}

const TASK: &[Place] = &[Place::ThisThread];

#[test]
fn terms_are_placed_by_the_kernels_formats() {
    let machine = server();
    assert_eq!(codes(&machine, "cpu/event=0x1a0,umask=0x1e,edge/u,cpu/r1c2/"), [(4, 0x1_0004_1ea0), (4, 0x1c2)]);
    let [loads] = &events(Catalog::new(&machine), "cpu/ldlat=30,mem-loads,name='a,b'/")[..] else { panic!() };
    assert_eq!((&*loads.name, loads.attrs().next().unwrap().config), ("a,b", [0x1cd, 30, 0, 0]));
    assert_eq!(codes(&machine, "sched:sched_*,*:*wake?p"), [(2, 300), (2, 301), (2, 301)]);
}

#[test]
fn uncore_units_are_summed_on_their_own_cpus() {
    let machine = server();
    let event = &events(Catalog::new(&machine), "imc/reads/")[0];
    assert_eq!((event.scale, &*event.unit), (0.5, "MiB"));
    assert_eq!(total(&machine, "imc/reads/", TASK), (2 * 2, Quality::Whole));
    assert!(machine.opened.borrow().iter().all(|request| matches!(request.place, Place::Cpu(0 | 2))));
}

#[test]
fn vendor_names_follow_the_processor() {
    assert_eq!(codes(&server(), "FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE"), [(4, 0x10c7)]);
    assert_eq!(
        codes(&with_processor(server(), "AuthenticAMD", 23, 1), "ex_ret_instr,ex_ret_brn_far"),
        [(4, 0xc0), (4, 0xc6)]
    );
    assert!(Catalog::new(&with_processor(server(), "GenuineIntel", 6, 1)).parse("uops_issued.any").is_err());
    assert_eq!(codes(&hybrid(reading(0, 0, 0), reading(0, 0, 0)), "uops_issued.any"), [(4, 0x1ae)]);
}

#[test]
fn a_vendors_list_adds_names() {
    let list = r#"{"Events": [{"EventName": "A.B", "EventCode": "0xB7, 0xBB", "UMask": "0x02", "CounterMask": "10",
        "EdgeDetect": "1"}, {"EventName": "FIXED", "EventCode": "0x00", "UMask": "0x02"}, {"MetricName": "m"}]}"#;
    assert_eq!(codes(&server().with_file("/list.json", list), "a.b,fixed"), [(4, 0x0a04_02b7), (4, 0x3c)]);
}

#[test]
fn mistakes_name_cause_and_cure() {
    for (list, expected) in [
        ("instrucitons:u", "did you mean 'instructions'?"),
        ("cs,LLC-laod-misses", "did you mean 'LLC-load-misses'?"),
        ("uops_issued.ayn", "did you mean 'uops_issued.any'?"),
        ("sched:sched_swich", "did you mean 'sched:sched_switch'?"),
        ("cpu/umsk=1/", "did you mean 'umask'?"),
        ("cpus/event=1/", "did you mean 'cpu'?"),
        ("cpu/umask=0x100/", "it has 8 bits"),
        ("cpu/event=1", "closing slash"),
        ("cycles:z", "not a list of modifiers"),
        ("{cycles,cs", "braces"),
        ("cs,", "--list"),
    ] {
        let message = Catalog::new(&server()).parse(list).unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("\nhelp: "), "{list}: {message}");
    }
}

#[test]
fn random_lists_parse_or_fail_with_a_cure() {
    let pieces =
        "cpu cs mem: sched * ? / / , , : { } ' = event name= 0x ffffffffffffffff 1 u p r L1-dcache - loads é .";
    let pieces: Vec<&str> = pieces.split(' ').chain([" "]).collect();
    let (machine, mut random) = (server(), fastrand::Rng::with_seed(5));
    let catalog = Catalog::new(&machine);
    for _ in 0..5000 {
        let list: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        match catalog.parse(&list) {
            Ok(groups) => assert!(groups.iter().all(|group| !group.events[0].name.is_empty()), "{list}"),
            Err(error) => assert!(error.to_string().contains("\nhelp: "), "{list}"),
        }
    }
}

#[test]
fn a_multiplexed_count_is_scaled_and_marked() {
    assert_eq!(total(&Machine::new(|_| reading(100, 900, 300)), "cycles", TASK), (300, Quality::Estimate));
    let huge = Machine::new(|_| reading(1 << 60, 1 << 50, 1 << 49));
    assert_eq!(total(&huge, "cycles", TASK), (1 << 61, Quality::Estimate));
    assert_eq!(total(&Machine::new(|_| reading(0, 900, 0)), "cycles", TASK).1, Quality::NotCounted);
}

#[test]
fn kinds_of_core_are_summed_before_any_scaling() {
    let sum = |core, atom| total(&hybrid(core, atom), "instructions", TASK);
    assert_eq!(sum(reading(700, 100, 70), reading(60, 100, 30)), (760, Quality::Whole));
    assert_eq!(sum(reading(700, 100, 100), reading(0, 100, 0)), (700, Quality::Whole));
    assert_eq!(sum(reading(700, 100, 40), reading(60, 100, 10)), (1520, Quality::Estimate));
    assert_eq!(sum(reading(700, 100, 70), Err(Errno::NOENT)), (700, Quality::Partial));

    let machine = hybrid(reading(700, 100, 70), reading(60, 100, 30));
    assert_eq!(total(&machine, "cpu_atom/cycles/", TASK), (60, Quality::Partial));
    assert_eq!(total(&machine, "cycles", &[Place::Cpu(1), Place::Cpu(2)]), (1000 + 200, Quality::Estimate));
}

#[test]
fn a_group_has_a_leader_on_each_kind_of_core() {
    let machine = hybrid(reading(1, 1, 1), reading(1, 1, 1));
    open(&machine, "{cycles,r1c2}", TASK).unwrap();
    let opened: Vec<_> =
        machine.opened.borrow().iter().map(|it| (it.attr.kind, it.attr.config[0], it.leader)).collect();
    assert_eq!(opened, [(0, 10 << 32, None), (0, 4 << 32, None), (10, 0x1c2, Some(0)), (4, 0x1c2, Some(1))]);
}

#[test]
fn only_a_weak_group_breaks_up() {
    let machine = Machine::new(|request| if request.leader.is_some() { Err(Errno::INVAL) } else { reading(1, 1, 1) });
    assert_eq!(open(&machine, "{cycles,branches}", TASK).unwrap().lapses(), [None, Some(Lapse::Unsupported)]);
    assert_eq!(open(&machine, "{cycles,branches}:W", TASK).unwrap().lapses(), [None, None]);
}

#[test]
fn each_errno_is_an_unsupported_event_or_has_its_own_cure() {
    for errno in [Errno::NOENT, Errno::INVAL, Errno::OPNOTSUPP, Errno::NODEV, Errno::NXIO] {
        let machine = Machine::new(move |_| Err(errno));
        assert_eq!(open(&machine, "cycles", TASK).unwrap().lapses(), [Some(Lapse::Unsupported)]);
        assert!(open(&machine, "{cycles,branches}", TASK).is_err());
    }
    for (errno, status, paranoia, expected) in [
        (Errno::MFILE, "", "2", "ulimit"),
        (Errno::BUSY, "", "2", "another program"),
        (Errno::NOSPC, "", "2", "breakpoint"),
        (Errno::TOOBIG, "", "2", "too old"),
        (Errno::SRCH, "", "2", "has ended"),
        (Errno::ACCESS, "Seccomp:\t2", "4", "sysctl kernel.perf_event_paranoid=2"),
        (Errno::PERM, "Seccomp:\t2", "4", "seccomp"),
        (Errno::NOSYS, "Seccomp:\t2", "2", "seccomp"),
        (Errno::NOSYS, "Seccomp:\t0", "", "CONFIG_PERF_EVENTS"),
        (Errno::ACCESS, "Seccomp:\t0", "2", "SELinux"),
    ] {
        let machine = Machine::new(move |_| Err(errno))
            .with_file("/proc/self/status", status)
            .with_file("/proc/sys/kernel/perf_event_paranoid", paranoia);
        let message = open(&machine, "cycles", TASK).err().unwrap().to_string();
        assert!(message.contains(expected), "{errno}: {message}");
    }
}

#[test]
fn a_denied_kernel_narrows_only_events_whose_levels_were_not_chosen() {
    let machine = Machine::new(|request| match request {
        Request { place: Place::ThisThread, attr, .. } if attr.levels == Some(Levels::USER) => reading(1, 1, 1),
        _ => Err(Errno::ACCESS),
    });
    assert_eq!(open(&machine, "cycles,cycles:u", TASK).unwrap().lapses(), [Some(Lapse::UserOnly), None]);
    let refusal = |list, places| open(&machine, list, places).err().unwrap().to_string();
    assert!(refusal("cycles:k", TASK).contains("paranoid=1"));
    assert!(refusal("cycles", &[Place::Cpu(0)]).contains("paranoid=0"));
}

#[test]
fn counters_that_stay_at_zero_do_not_pass_for_hardware() {
    assert_eq!(check_hardware(&Machine::new(|_| reading(9, 5, 5))), Ok(()));
    assert!(check_hardware(&Machine::new(|_| reading(0, 5, 5))).unwrap_err().cause.contains("stay at zero"));
}
