//! `abacist diff`, on recordings made from lists of stacks.

use crate::fixtures::*;
use abacist_recording::{Metric, Recording, Schema};
use serde_json::{Value, json};
use std::collections::BTreeMap;

fn between(old: &Recording, new: &Recording) -> Workspace {
    let workspace = Workspace::new();
    workspace.save("old", old);
    workspace.save("new", new);
    workspace
}

fn of_stacks(old: &[Stack], new: &[Stack]) -> Workspace {
    between(&record(with_calls(), "app", old), &record(with_calls(), "app", new))
}

/// Of the story's 10,000 instructions, `x` takes 300 more in 6 more calls, and `b` 100 fewer.
fn sequel() -> Vec<Stack> {
    let mut stacks = story();
    (stacks[3].cost, stacks[3].calls, stacks[4].cost) = (4300, 406, 200);
    stacks
}

pub fn status(workspace: &Workspace, script: &str) -> i32 {
    workspace.attempt(script).status.code().unwrap()
}

#[test]
fn every_change_follows_from_arithmetic_and_the_largest_is_first() {
    for seed in 0..10 {
        let (old, new) = (random_stacks(seed), &random_stacks(seed + 100)[..3 + 5 * seed as usize]);
        let diff = of_stacks(&old, new).json("abacist diff old new --json -");
        let rows = diff["functions"].as_array().unwrap();
        for (side, stacks) in [("old", &old[..]), ("new", new)] {
            let column = |key: &str| -> BTreeMap<String, u64> {
                let all =
                    rows.iter().map(|row| (row["name"].as_str().unwrap().into(), row[key][side].as_u64().unwrap()));
                all.filter(|&(_, figure)| figure > 0).collect()
            };
            let calls = tally(stacks, |stack| stack.functions.last().cloned(), |stack| stack.calls);
            assert_eq!(column("instructions"), own_costs(stacks));
            assert_eq!(column("inclusive_instructions"), inclusive_costs(stacks));
            assert_eq!([column("calls"), column("misses")], [calls.clone(), calls]);
            assert_eq!(diff["totals"]["instructions"][side], own_costs(stacks).values().sum::<u64>());
        }
        assert!(rows.iter().map(|row| row["instructions"]["change"].as_i64().unwrap().abs()).rev().is_sorted());
    }
}

#[test]
fn text_and_markdown_show_totals_functions_calls_and_the_verdict() {
    let workspace = of_stacks(&story(), &sequel());
    let text = "\
abacist diff: old → new

     old     new  change          total
  10,000  10,200    +200  +2.00%  instructions  exact
     550     556      +6  +1.09%  misses        modelled

  instructions   change  calls  function  object
          +300   +6.25%     +6  x         app
          -100  -33.33%      0  b         app

Notes:
  - Without --repeatable, addresses, hash seeds and clocks can move a count.

Passed: instructions changed by +200 (+2.00%), within the limit of 2%.
";
    assert_eq!(workspace.run("abacist diff old new --fail-above 2%"), text);
    let failed = workspace.attempt("abacist diff old new --fail-above 1% -f markdown --top 1");
    let [markdown, log] = [failed.stdout, failed.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    for line in [
        "**Failed:** instructions changed by +200 (+2.00%), above the limit of 1%.",
        "| instructions | exact | 10,000 | 10,200 | +200 | +2.00% |",
        "| `x` | `app` | 4,800 → 5,100 (+300) | +6.25% | 480 → 486 (+6) |",
        "1 more changed, by -100 in all.",
    ] {
        assert!(markdown.lines().any(|found| found == line), "{markdown}");
    }
    assert!(failed.status.code() == Some(1) && log.contains("above the limit"), "{log}");
}

#[test]
fn any_metric_and_any_part_can_be_limited() {
    let workspace = of_stacks(&story(), &sequel());
    for (arguments, expected) in [
        ("old new", 0),
        ("old new --fail-above 1.99%", 1),
        ("new old --fail-above 0", 0),
        ("old new --fail-above 200", 0),
        ("old new --fail-above 199 -f flamegraph", 1),
        ("old new --fail-above 5% --fail-above misses=1%", 1),
        ("old new --metric misses --fail-above 6", 0),
        ("old new --function x --fail-above 6%", 1),
        ("old new --thread 2 --fail-above 0%", 0),
        ("old new --fail-above lots", 125),
        ("old new -o old", 125),
    ] {
        assert_eq!(status(&workspace, &format!("abacist diff {arguments}")), expected, "{arguments}");
    }
}

#[test]
fn a_comparison_of_nothing_fails() {
    let workspace = of_stacks(&story(), &story()[..4]);
    workspace.save("empty", &record(with_calls(), "app", &[]));
    let idle =
        Vec::from_iter(story().into_iter().map(|stack| Stack { cost: stack.cost * (stack.thread - 1), ..stack }));
    workspace.save("idle", &record(with_calls(), "app", &idle));
    for (name, period) in [("slow", 1000), ("fast", 10)] {
        workspace.save(name, &record(Schema::with_stacks(vec![Metric::samples(period)]), "app", &story()));
    }
    for (arguments, cause) in [
        ("empty empty", "nothing to compare"),
        ("old empty", "empty has no instructions"),
        ("empty new", "empty has no instructions"),
        ("old idle --function main", "idle has no instructions that the filters choose"),
        ("old new --function rec", "in new: no function matches rec"),
        ("old missing", "cannot read missing"),
        ("old slow", "measure different things"),
        ("slow fast", "measure different things"),
        ("old new --fail-above cycles=1%", "do not both hold cycles"),
    ] {
        workspace.refuses(&format!("abacist diff --fail-above 1% {arguments}"), 125, cause);
    }
}

#[test]
fn suffixes_and_pieces_make_no_changes() {
    let mut stacks = story();
    for name in stacks.iter_mut().flat_map(|stack| &mut stack.functions) {
        *name += match &**name {
            "a" => ".constprop.0.isra.0",
            "b" => "::h0123456789abcdef",
            "rec" => ".llvm.123456",
            _ => "",
        };
    }
    // Below `a`, half of `mid` and its calls of `x` are now in a piece. One caller of `x` has a copy of its own.
    stacks[2].cost /= 2;
    stacks[3].functions.insert(3, "mid.cold".into());
    stacks.push(Stack { functions: stacks[3].functions[..4].into(), calls: 0, ..stacks[2].clone() });
    stacks[10].functions[1] = "x.isra.7".into();
    let mut new = record(with_calls(), "renamed", &stacks);
    new.runs[0].processes[0].threads[0].tree.contexts[3].calls = 9;
    let workspace = between(&record(with_calls(), "app", &story()), &new);
    assert_eq!(workspace.json("abacist diff old new --json -")["functions"], json!([]));
    assert!(workspace.run("abacist diff old new").contains("No function changed in instructions or calls."));
    let picture = workspace.run("abacist diff old new -f flamegraph");
    assert!(frames(&picture).iter().all(|(title, ..)| title.ends_with(", 0; own 0)")), "{picture}");
}

#[test]
fn other_conditions_are_named_and_a_new_crash_fails_the_gate() {
    let [old, new] = [("zen", 0, "/a/input"), ("skylake", 139, "/b/input")].map(|(cpu, status, input)| {
        let mut recording = record(if status == 0 { with_calls() } else { without_tree() }, "app", &story());
        let run = &mut recording.runs[0];
        run.conditions.extend([("cpu".into(), cpu.into()), ("same".into(), "same".into())]);
        run.conditions.extend((status == 0).then(|| ("markers".into(), "on".into())));
        run.command.push(input.into());
        run.exit_status = Some(status);
        recording
    });
    let workspace = between(&old, &new);
    let diff = workspace.json("abacist diff old new --json -");
    let texts: Vec<&Value> = diff["differences"].as_array().unwrap().iter().map(|it| &it["text"]).collect();
    assert_eq!(texts, ["cpu: zen → skylake", "markers: on → not set", "exit status: 0 → 139"]);
    assert_eq!([&diff["comparable"], &diff["passed"], &diff["functions"]], [&json!(false), &Value::Null, &json!([])]);
    for format in ["text", "markdown", "flamegraph"] {
        let report = workspace.run(&format!("abacist diff old new -f {format}"));
        assert!(["not be comparable", "skylake", "both: calls"].iter().all(|it| report.contains(it)), "{report}");
    }
    let gate = |files| status(&workspace, &format!("abacist diff {files} --fail-above 1%"));
    assert_eq!(["old new", "new old", "new new"].map(gate), [1, 0, 0]);
}

/// Each frame's tooltip, width, and red less blue.
fn frames(svg: &str) -> Vec<(&str, f64, i32)> {
    fn inside<'a>(text: &'a str, start: &str, end: char) -> &'a str {
        text.split_once(start).unwrap().1.split_once(end).unwrap().0
    }
    let frame = |text| {
        let fill = i32::from_str_radix(inside(text, "fill=\"#", '"'), 16).unwrap();
        (inside(text, "<title>", '<'), inside(text, "width=\"", '"').parse().unwrap(), (fill >> 16) - (fill & 0xff))
    };
    svg.split("<g>").skip(1).map(frame).collect()
}

#[test]
fn the_flame_graph_is_red_down_to_a_regression_and_keeps_what_has_gone() {
    // `worker` and its 2,000 instructions have gone. The picture's 1,180 pixels stand for 10,300.
    let workspace = of_stacks(&story(), &sequel()[..9]);
    let picture = workspace.run("abacist diff old new -f flamegraph");
    let frames = frames(&picture);
    for (title, cost, sign) in [
        ("all (10,000 → 8,200 instructions, -1,800 (-18.00%); own 0)", 10_300.0, -1),
        ("a (5,200 → 5,500 instructions, +300 (+5.77%); own 0)", 5500.0, 1),
        ("x (4,000 → 4,300 instructions, +300 (+7.50%); own +300)", 4300.0, 1),
        ("mid (1,500 → 1,500 instructions, 0; own 0)", 1500.0, 0),
        ("worker (2,000 → 0 instructions, -2,000 (gone); own -1,200)", 2000.0, -1),
    ] {
        let (_, width, redness) = frames.iter().find(|frame| frame.0 == title).expect(&picture);
        assert!((width - cost * 1180.0 / 10_300.0).abs() < 0.01 && redness.signum() == sign, "{title}");
    }
    workspace.save("flat", &record(without_tree(), "app", &sequel()));
    assert!(workspace.run("abacist diff old flat -f flamegraph").contains("<title>x (4,800 → 5,100 "));
}

#[test]
fn names_stay_text() {
    let name = format!("{HOSTILE}|`@me\n```\n");
    let mut stacks = hostile_story();
    stacks[0].functions = vec![name.clone()];
    let mut new = record(with_calls(), &name, &stacks);
    new.runs[0].notes.push(name.clone());
    new.runs[0].conditions.insert(name.clone(), name.clone());
    let workspace = between(&record(with_calls(), "app", &story()), &new);
    assert!(!workspace.run("abacist diff old new 2>&1; abacist diff old new -f json 2>&1").contains('\x1b'));
    workspace
        .run("abacist diff old new -f flamegraph | python3 -c 'import sys, xml.dom.minidom as x; x.parse(sys.stdin)'");
    let page = workspace.run("abacist diff old new -f markdown --full-names | cmark-gfm --unsafe -e table");
    assert!(!page.contains("<img") && page.contains("|`@me\\n```\\n</code></td>"), "{page}");
    assert_eq!([page.matches("<pre").count(), page.matches("<table>").count()], [2, 2], "{page}");
}
