//! Recordings made from lists of stacks, and a directory to run commands in.

use abacist_recording::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};

pub const ABACIST: &str = env!("CARGO_BIN_EXE_abacist");
pub const FORMATS: [&str; 15] = [
    "flat",
    "graph",
    "tree",
    "lines",
    "asm",
    "mix",
    "html",
    "flamegraph",
    "folded",
    "dot",
    "gprof",
    "callgrind",
    "firefox",
    "pprof",
    "json",
];
pub const HOSTILE: &str =
    "</script><img src=x onerror=\"document.title='owned'\">;\n\u{c}'\\N&amp;]]>\x1b[2J\u{ffff}\\";

/// One context: its thread, its functions from the outermost, its calls and its own instructions.
#[derive(Clone)]
pub struct Stack {
    pub thread: u64,
    pub functions: Vec<String>,
    pub calls: u64,
    pub cost: u64,
}

/// `a` and `b` call `mid`, which calls `x` only for `a`. `rec` calls itself. A second thread runs `worker`.
pub fn story() -> Vec<Stack> {
    let stacks = [
        (1, "main", 1, 500),
        (1, "main a", 2, 1000),
        (1, "main a mid", 20, 200),
        (1, "main a mid x", 400, 4000),
        (1, "main b", 3, 300),
        (1, "main b mid", 30, 1500),
        (1, "main rec", 1, 100),
        (1, "main rec rec", 5, 350),
        (1, "main rec rec rec", 7, 50),
        (2, "worker", 1, 1200),
        (2, "worker x", 80, 800),
    ];
    let stack = |(thread, functions, calls, cost): (u64, &str, u64, u64)| Stack {
        thread,
        functions: functions.split(' ').map(Into::into).collect(),
        calls,
        cost,
    };
    stacks.map(stack).into()
}

/// The story, with `mid` renamed.
pub fn hostile_story() -> Vec<Stack> {
    let mut stacks = story();
    stacks
        .iter_mut()
        .flat_map(|stack| &mut stack.functions)
        .filter(|name| *name == "mid")
        .for_each(|name| *name = HOSTILE.into());
    stacks
}

pub fn with_calls() -> Schema {
    let metrics = vec![Metric::new("instructions", Kind::Exact), Metric::new("misses", Kind::Modelled)];
    Schema { architecture: "x86_64".into(), ..Schema::with_calls(metrics) }
}

pub fn without_tree() -> Schema {
    Schema { tree_metrics: 0, counts_calls: false, ..with_calls() }
}

/// As `mix` records. No instruction of [`record`] depends on a tally.
pub fn with_tallies() -> Schema {
    let metrics = ["instructions", "rep_iterations", "active_lanes"].map(|name| Metric::new(name, Kind::Exact));
    Schema { metrics: metrics.into(), ..without_tree() }
}

/// Each context has as many misses as calls. Function number N starts at N * 0x100 and on line N * 10 of `PROGRAM.c`.
/// A fifth of its cost is on the next line, and the rest in `helper`, which was inlined on the line after that.
pub fn record(schema: Schema, program: &str, stacks: &[Stack]) -> Recording {
    record_within(DEFAULT_CONTEXT_LIMIT, schema, program, stacks)
}

pub fn record_within(limit: usize, schema: Schema, program: &str, stacks: &[Stack]) -> Recording {
    let (has_tree, counts_calls) = (schema.tree_metrics > 0, schema.counts_calls);
    let mut builder = Builder::new(schema, Run::new("profile", vec![program.into()]));
    builder.set_context_limit(limit);
    let object = builder.catalog.object(Object { path: format!("/bin/{program}"), build_id: vec![0xab] });
    let lines = (1..100).map(|number| (number, format!("{program} line {number}"))).collect();
    let file = builder.catalog.file(SourceFile { path: format!("{program}.c"), checksum: None, lines });
    let helper = builder.catalog.function(Function { role: Role::Inlined, ..Function::new("helper", object) });
    let process = builder.process(7, vec![program.into()]);
    let (mut threads, mut functions) = (BTreeMap::new(), BTreeMap::new());
    for Stack { thread, functions: names, calls, cost } in stacks {
        let thread = *threads.entry(thread).or_insert_with(|| builder.thread(process, *thread));
        for name in names {
            let number = functions.len() as u32 + 1;
            functions.entry(name).or_insert_with(|| {
                let (address, source) = (Some(u64::from(number) * 0x100), Some((file, number * 10)));
                (builder.catalog.function(Function { address, source, ..Function::new(name, object) }), number)
            });
        }
        if has_tree {
            let context = builder.stack(thread, names.iter().map(|name| functions[name].0)).unwrap();
            builder.charge_context(thread, context, if counts_calls { *calls } else { 0 }, &[*cost, *calls]);
        }
        builder.charge_thread(thread, &[*cost, *calls]);

        let (function, number) = functions[names.last().unwrap()];
        let [plain, into] =
            [1, 2].map(|down| builder.catalog.position(Position { file, line: number * 10 + down, inlined: None }));
        let inlined =
            builder.catalog.position(Position { file, line: 5, inlined: Some(Inlined { function: helper, into }) });
        // `push rbp`, and a call to the next function.
        let code: [(u64, &[u8], _, _); 2] =
            [(0, &[0x55], plain, [cost / 5, *calls]), (1, &[0xe8, 0xfa, 0, 0, 0], inlined, [cost - cost / 5, 0])];
        for (offset, bytes, position, costs) in code {
            let address = u64::from(number) * 0x100 + offset;
            let site =
                builder.catalog.site(Site { function, address, code: Code::new(bytes), position: Some(position) });
            builder.charge_site(has_tree.then_some(thread), site, &costs);
        }
    }
    builder.finish().unwrap()
}

pub struct Workspace(tempfile::TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `recording` as `abacist.out`.
    pub fn with(recording: &Recording) -> Self {
        let workspace = Self::new();
        workspace.save("abacist.out", recording);
        workspace
    }

    pub fn of_story() -> Self {
        Self::with(&record(with_calls(), "app", &story()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn save(&self, name: &str, recording: &Recording) {
        recording.write(&mut std::fs::File::create(self.path(name)).unwrap()).unwrap();
    }

    /// Runs a line of shell, in which `abacist` is the one under test.
    pub fn attempt(&self, script: &str) -> Output {
        let path = format!("{}:{}", ABACIST.rsplit_once('/').unwrap().0, std::env::var("PATH").unwrap());
        let mut shell = Command::new("timeout");
        shell.args(["--signal=KILL", "150", "bash", "-o", "pipefail", "-c", script]).env("PATH", path);
        shell.current_dir(&self.0).output().unwrap()
    }

    /// The standard output of a script that must succeed.
    pub fn run(&self, script: &str) -> String {
        let output = self.attempt(script);
        let [text, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(output.status.success(), "{script}\n{text}{errors}");
        text
    }

    pub fn json(&self, script: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(script)).unwrap()
    }

    /// Checks that a script prints nothing, ends with `status`, and gives `cause` and a cure.
    pub fn refuses(&self, script: &str, status: i32, cause: &str) {
        let output = self.attempt(script);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{script}\n{message}");
        assert!(message.contains(cause) && message.contains("\nhelp: "), "{script}\n{message}");
    }
}

/// One figure of each function of a JSON report.
pub fn by_function(report: &serde_json::Value, key: &str) -> BTreeMap<String, u64> {
    let functions = report["functions"].as_array().unwrap().iter();
    functions.map(|row| (row["name"].as_str().unwrap().into(), row[key].as_u64().unwrap())).collect()
}

/// Sums `figure` by what `keys` gives each stack.
pub fn tally<K: IntoIterator<Item = String>>(
    stacks: &[Stack],
    keys: impl Fn(&Stack) -> K,
    figure: impl Fn(&Stack) -> u64,
) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for stack in stacks {
        let distinct: std::collections::BTreeSet<String> = keys(stack).into_iter().collect();
        distinct.into_iter().for_each(|key| *sums.entry(key).or_default() += figure(stack));
    }
    sums
}

pub fn own_costs(stacks: &[Stack]) -> BTreeMap<String, u64> {
    tally(stacks, |stack| stack.functions.last().cloned(), |stack| stack.cost)
}

pub fn inclusive_costs(stacks: &[Stack]) -> BTreeMap<String, u64> {
    tally(stacks, |stack| stack.functions.clone(), |stack| stack.cost)
}

/// Every stack's callers are stacks too. With five functions, recursion is common.
pub fn random_stacks(seed: u64) -> Vec<Stack> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut stacks: Vec<Stack> = Vec::new();
    for thread in 1..=2 {
        let mut functions = vec!["main".to_owned()];
        for _ in 0..30 {
            stacks.push(Stack {
                thread,
                functions: functions.clone(),
                calls: random.u64(1..9),
                cost: random.u64(1..9000),
            });
            functions.truncate(functions.len().saturating_sub(random.usize(..3)).max(1));
            functions.push(format!("f{}", random.u8(..5)));
        }
    }
    stacks
}
