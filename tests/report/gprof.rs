//! `abacist gprof`, against GNU gprof.

use crate::fixtures::*;

const FUNCTIONS: u64 = 9;

fn agrees(workspace: &Workspace, arguments: &str) {
    let [ours, theirs] = ["abacist gprof", "gprof"].map(|tool| workspace.run(&format!("{tool} {arguments}")));
    assert!(
        ours == theirs,
        "{arguments}\n{}",
        workspace.run(&format!("diff -U9 <(gprof {arguments}) <(abacist gprof {arguments}); true"))
    );
}

/// For functions of 50 bytes from 0x1000 on. Bins are a little under 4 bytes, as in real files.
fn random_gmon(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut file = b"gmon\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend([0x1000, 0x1000 + 50 * FUNCTIONS].map(u64::to_le_bytes).as_flattened());
    file.extend([116, 100].map(u32::to_le_bytes).as_flattened());
    file.extend(b"seconds\0\0\0\0\0\0\0\0s");
    (0..116).for_each(|_| file.extend((u16::from(random.u8(..8) == 0) * random.u16(..900)).to_le_bytes()));
    for _ in 0..random.usize(1..14) {
        file.push(1);
        (0..2).for_each(|_| file.extend((0x1000 + random.u64(..50 * FUNCTIONS)).to_le_bytes()));
        file.extend((random.u32(1..5000) * if random.u8(..8) == 0 { 9001 } else { 1 }).to_le_bytes());
    }
    file
}

fn with_random_profiles(seed: u64) -> Workspace {
    let (workspace, mut random) = (Workspace::new(), fastrand::Rng::with_seed(seed));
    let symbol =
        |n| format!("{:016x} {} {}f{n}\n", 0x1000 + 50 * n, if n == 4 { 't' } else { 'T' }, "_".repeat(n as usize / 7));
    workspace.write("symbols", (0..FUNCTIONS + 2).map(symbol).collect::<String>());
    ["one", "two"].iter().for_each(|name| workspace.write(name, random_gmon(&mut random)));
    workspace
}

#[test]
fn random_profiles_with_cycles_give_the_same_text() {
    for seed in 0..60 {
        let workspace = with_random_profiles(seed);
        agrees(&workspace, "-b -S symbols /bin/true one");
        agrees(&workspace, "-b -S symbols /bin/true one two");
    }
}

#[test]
fn flags_give_the_same_text() {
    let flags = [
        "-p",
        "-q",
        "-P",
        "-Q",
        "-pf1 -pf2 -q",
        "-Pf3",
        "-qf1",
        "-Qf2",
        "-e f0",
        "-f f5",
        "-z",
        "-k f1/f2",
        "-w 50",
        "-i",
    ];
    for seed in 0..6 {
        let workspace = with_random_profiles(seed);
        flags.iter().for_each(|flags| agrees(&workspace, &format!("--brief {flags} -S symbols /bin/true one two")));
    }
}

#[test]
fn gprof_reads_our_sum() {
    let workspace = with_random_profiles(1);
    assert_eq!(workspace.run("abacist gprof -s -S symbols /bin/true one two"), "");
    let [sum, parts] =
        ["gmon.sum", "one two"].map(|files| workspace.run(&format!("gprof -b -S symbols /bin/true {files}")));
    assert_eq!(sum, parts);
}

#[test]
fn a_real_program_gives_the_same_text_through_a_link() {
    let source = "#include <random>
static int odd(int n);
int even(int n) { return n == 0 || odd(n - 1); }
static int odd(int n) { return n != 0 && even(n - 1); }
int main() {
    std::mt19937 engine;
    double sum = 0;
    for (int i = 0; i < 2000000; i++) sum += std::generate_canonical<double, 53>(engine) + even(i % 4);
    return sum < 0;
}";
    let workspace = Workspace::new();
    workspace.write("app.cpp", source);
    workspace.run(&format!("g++ -pg app.cpp && ./a.out && ln -s '{ABACIST}' gprof"));
    agrees(&workspace, "-b");
    agrees(&workspace, "-abz");
    agrees(&workspace, "-b --no-demangle a.out gmon.out");
    assert_eq!(workspace.run("./gprof -b"), workspace.run("gprof -b"));
    workspace.refuses("strip a.out && ./gprof", 1, "has no symbols");
}

#[test]
fn samples_are_shown_by_line() {
    let workspace = Workspace::new();
    workspace.write("app.c", "int main(void) {\n    return 0; // here\n}\n");
    let address = workspace.run("cc -g -O2 app.c && nm a.out | grep ' main$'");
    let start = u64::from_str_radix(&address[..16], 16).unwrap();
    let line = workspace.run(&format!("addr2line -s {start:x}"));
    let range = [start, start + 2].map(u64::to_le_bytes);
    let header = b"gmon\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
    workspace
        .write("gmon.out", [header, range.as_flattened(), b"\x01\0\0\0d\0\0\0seconds\0\0\0\0\0\0\0\0s\x4d\0"].concat());
    let table = workspace.run("abacist gprof -b -l");
    assert!(table.ends_with(&format!("100.00      0.77     0.77{:29}main ({})\n", "", line.trim())), "{table}");
    let listing = workspace.run("abacist gprof -A");
    assert!(listing.contains("77 100.0%") && listing.contains("// here"), "{listing}");
}

#[test]
fn a_recording_gives_measured_costs_where_gprof_would_guess() {
    // By calls alone, `a` would get 20/50 of what `mid` costs.
    let mid = "
              200.00 4000.00      20/50          a [3]
[2]     62.0 1700.00 4000.00      50         mid [2]
             4000.00    0.00     400/400         x [4]
";
    let workspace = Workspace::with(&record(with_calls(), "app", &story()[..10]));
    workspace.save("other", &record(with_calls(), "app", &story()[..1]));
    let text = workspace.run("abacist gprof -b");
    assert!(text.contains(mid), "{text}");
    assert!(text.contains("  500.00    0.00       1+12      rec ["), "{text}");
    assert_eq!(text, workspace.run("abacist report --format gprof"));
    assert!(workspace.run("abacist gprof -b -pmain ./app abacist.out other").contains(" 1000.00        2 "));
}

#[test]
fn mistakes_are_explained() {
    let workspace = with_random_profiles(1);
    workspace.run("head -c 99 one > cut && head -c 293 one > samples && echo '9000 T far' > elsewhere");
    workspace.save("counts", &record(without_tree(), "app", &story()));
    for (arguments, cause) in [
        ("", "cannot read gmon.out"),
        ("missing one", "cannot read missing"),
        ("symbols one", "not a 64-bit ELF file"),
        ("/bin/true symbols", "not a gmon.out file"),
        ("/bin/true cut", "cut short"),
        ("-q -S symbols /bin/true samples", "missing call-graph data"),
        ("-S elsewhere /bin/true one", "none in the program's functions"),
        ("-T", "-T is not supported"),
        ("-k f1", "FROM/TO"),
        ("-s counts", "-s is for gmon.out files"),
        ("-q counts", "no counts of calls"),
    ] {
        workspace.refuses(&format!("abacist gprof {arguments}"), 1, cause);
    }
}
