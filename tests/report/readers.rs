//! Exports, as the tools that they are meant for read them.

use crate::fixtures::*;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Debian has no package of it.
static GPROF2DOT: LazyLock<String> = LazyLock::new(|| {
    let home = concat!(env!("CARGO_TARGET_TMPDIR"), "/gprof2dot");
    let install = format!("/usr/bin/python3 -m venv '{home}' && '{home}/bin/pip' install --quiet gprof2dot==2026.12.5");
    Workspace::new().run(&format!("test -x '{home}/bin/gprof2dot' || {{ {install}; }}"));
    format!("'{home}/bin/gprof2dot'")
});

/// The figure in one column of a table, by the last word of each row that has one.
fn column(table: &str, at: usize) -> BTreeMap<String, u64> {
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter_map(|words| Some((words.last()?.to_string(), words.get(at)?.replace(',', "").parse().ok()?))).collect()
}

fn callgrind_annotate(workspace: &Workspace, report: &str, options: &str) -> BTreeMap<String, u64> {
    let annotate = format!("callgrind_annotate --threshold=100 --auto=no --show=Ir {options} calls");
    let table = workspace.run(&format!("abacist report --format callgrind {report} -o calls && {annotate} 2>&1"));
    assert!(!table.contains("WARNING"), "{table}");
    column(&table.replace(" [/bin/app]", "").replace("app.c:", ""), 0)
}

fn with_total(mut costs: BTreeMap<String, u64>, stacks: &[Stack]) -> BTreeMap<String, u64> {
    costs.insert("TOTALS".into(), stacks.iter().map(|stack| stack.cost).sum());
    costs
}

#[test]
fn callgrind_annotate_finds_own_and_inclusive_costs() {
    for mut stacks in [story(), random_stacks(1), random_stacks(2)] {
        let flat = Workspace::with(&record(without_tree(), "app", &stacks));
        assert_eq!(callgrind_annotate(&flat, "", ""), with_total(own_costs(&stacks), &stacks));
        let workspace = Workspace::with(&record(with_calls(), "app", &stacks));
        assert_eq!(callgrind_annotate(&workspace, "", ""), with_total(own_costs(&stacks), &stacks));
        assert_eq!(
            callgrind_annotate(&workspace, "", "--inclusive=yes"),
            with_total(inclusive_costs(&stacks), &stacks)
        );

        let chosen = stacks[1].functions[1].clone();
        stacks.retain(|stack| stack.functions.contains(&chosen));
        let mut found = callgrind_annotate(&workspace, &format!("--function {chosen}"), "");
        found.retain(|_, cost| *cost > 0);
        assert_eq!(found, with_total(own_costs(&stacks), &stacks));
    }
}

#[test]
fn pprof_finds_own_and_inclusive_costs() {
    let top = "abacist report --format pprof -o p.gz && go tool pprof -top -nodefraction=0 p.gz | sed 's/ (inline)//'";
    let stacks = random_stacks(3);
    let table = Workspace::with(&record(with_calls(), "app", &stacks)).run(top);
    assert_eq!((column(&table, 0), column(&table, 3)), (own_costs(&stacks), inclusive_costs(&stacks)));

    // Without a tree, inlined code is a frame of its own.
    let mut table = column(&Workspace::with(&record(without_tree(), "app", &story())).run(top), 3);
    assert_eq!(table.remove("helper"), Some(8000));
    assert_eq!(table, own_costs(&story()));
}

#[test]
fn gprof2dot_reads_both_formats() {
    let workspace = Workspace::of_story();
    for (ours, theirs) in [("gprof", "prof"), ("callgrind", "callgrind")] {
        let graph = workspace.run(&format!("abacist report --format {ours} | {} -f {theirs} -n0 -e0", *GPROF2DOT));
        for (name, cost) in own_costs(&story()) {
            let nodes = graph.lines().filter(|line| {
                [format!("\"{name}\\n"), format!("\\n{name}\\n")].iter().any(|label| line.contains(label))
            });
            assert_eq!(
                nodes.filter(|line| line.contains(&format!("({}.00%)", cost / 100))).count(),
                1,
                "{ours}: {graph}"
            );
        }
        assert!(graph.contains("480×"), "{graph}");
    }
}

#[test]
fn graphviz_draws_every_function_and_arc() {
    let plain = Workspace::of_story().run("abacist report --format dot | dot -Tplain");
    let count = |kind| plain.lines().filter(|line| line.starts_with(kind)).count();
    assert_eq!((count("node"), count("edge")), (7, 8));
    assert!(plain.contains(r"mid\n57.0% (17.0% own)\n50×") && plain.contains(r"40.0%\n400×"), "{plain}");
}

/// The texts of an SVG's elements of one kind, as an XML parser gives them.
fn svg_texts(workspace: &Workspace, make: &str, tag: &str) -> Vec<String> {
    let python = format!(
        "import json, sys, xml.etree.ElementTree as xml; \
         print(json.dumps([element.text for element in xml.parse(sys.stdin).findall('.//{{*}}{tag}')]))"
    );
    serde_json::from_value(workspace.json(&format!("{make} | /usr/bin/python3 -c \"{python}\""))).unwrap()
}

#[test]
fn the_flame_graph_has_a_frame_for_each_context() {
    let titles = svg_texts(&Workspace::of_story(), "abacist report --format flamegraph", "title");
    assert_eq!(titles.len(), story().len());
    assert_eq!(
        titles[..3],
        ["main (8,000 instructions, 80.00%)", "a (5,200 instructions, 52.00%)", "mid (4,200 instructions, 42.00%)"]
    );
}

#[test]
fn firefox_stacks_have_their_weights_even_beyond_32_bits() {
    let mut stacks = story();
    stacks[3].cost = 10_000_000_000;
    let profile = Workspace::with(&record(with_calls(), "app", &stacks)).json("abacist report --format firefox");
    let mut found = BTreeMap::new();
    for thread in profile["threads"].as_array().unwrap() {
        let cell = |table: &str, column: &str, row: u64| thread[table][column][row as usize].as_u64();
        for sample in 0..thread["samples"]["length"].as_u64().unwrap() {
            let path =
                std::iter::successors(cell("samples", "stack", sample), |&stack| cell("stackTable", "prefix", stack));
            let name =
                |stack| cell("funcTable", "name", cell("frameTable", "func", cell("stackTable", "frame", stack)?)?);
            let names: Vec<_> =
                path.map(|stack| thread["stringArray"][name(stack).unwrap() as usize].as_str().unwrap()).collect();
            *found.entry(names.into_iter().rev().collect::<Vec<_>>().join(";")).or_default() +=
                cell("samples", "weight", sample).unwrap();
        }
    }
    assert_eq!(found, tally(&stacks, |stack| [stack.functions.join(";")], |stack| stack.cost));
}

#[test]
fn a_hostile_name_or_path_stays_text_in_every_format() {
    let workspace = Workspace::with(&record(with_calls(), HOSTILE, &hostile_story()));
    let shown = HOSTILE.replace('\n', "\\n").replace('\u{c}', "\\x0c").replace('\x1b', "\\x1b");
    for format in FORMATS.iter().filter(|format| **format != "pprof") {
        let text = workspace.run(&format!("abacist report --format {format} --all --full-names"));
        assert!(!text.contains('\x1b') && !text.contains(";\n\u{c}"), "{format}");
    }
    assert_eq!(by_function(&workspace.json("abacist report --json -"), "instructions")[HOSTILE], 1700);
    let folded = workspace.run("abacist report --format folded");
    assert!(folded.lines().any(|line| line == format!("main;a;{};x 4000", shown.replace(';', ":"))), "{folded}");

    let in_xml = shown.replace('\u{ffff}', "\u{fffd}");
    assert!(svg_texts(&workspace, "abacist report --format flamegraph", "title")[2].starts_with(&in_xml));
    assert!(svg_texts(&workspace, "abacist report --format dot --full-names | dot -Tsvg", "text").contains(&in_xml));
    let table = workspace.run("abacist report --format pprof -o p.gz && go tool pprof -top p.gz");
    assert!(table.lines().any(|line| line.trim_start().starts_with("1700 ") && line.ends_with(&shown)), "{table}");
    assert_eq!(callgrind_annotate(&workspace, "", "")["TOTALS"], 10_000);
    let graph = workspace.run(&format!("abacist report --format gprof | {} -f prof", *GPROF2DOT));
    assert!(graph.contains("(17.00%)"), "{graph}");
}
