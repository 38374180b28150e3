//! The terminal views of the story. Every figure here can be added up from its eleven stacks.

use crate::fixtures::*;

const TOTALS: &str = "\
abacist profile: app

  10,000  instructions  exact
     550  misses        modelled
";

fn check(options: &str, expected: &str) {
    let text = Workspace::of_story().run(&format!("abacist report {options}"));
    assert!(text.strip_prefix(TOTALS) == Some(expected), "{text}");
}

#[test]
fn flat() {
    let expected = "
  instructions  share   incl.  calls  function  object
         4,800  48.0%   48.0%    480  x         app
         1,700  17.0%   57.0%     50  mid       app
         1,200  12.0%   20.0%      1  worker    app
         2,300  23.0%                 (4 more functions)
";
    check("--top 3", expected);
}

#[test]
fn graph() {
    let expected = "
  inclusive  share  calls  function (← caller, → callee)

      4,200  42.0%     20    ← a
      1,500  15.0%     30    ← b
      5,700  57.0%     50  mid
      1,700  17.0%           (own)
      4,000  40.0%    400    → x

        500   5.0%      1    ← main
        400   4.0%     12    ← rec
        500   5.0%     13  rec
        500   5.0%           (own)
        400   4.0%     12    → rec

Notes:
  - Showing only function mid or rec.
";
    check("--format graph --function mid --function rec", expected);
}

#[test]
fn tree() {
    let expected = "
  inclusive  share     own  calls  function
      8,000  80.0%    5.0%      1  main
      5,200  52.0%   10.0%      2  ├ a
      4,200  42.0%    2.0%     20  │ ↓ mid
      4,000  40.0%   40.0%    400  │ ↓ x
      1,800  18.0%    3.0%      3  ├ b
      1,500  15.0%   15.0%     30  │ ↓ mid
        500   5.0%    1.0%      1  └ rec
        400   4.0%    3.5%      5    ↓ rec
      2,000  20.0%   12.0%      1  worker
        800   8.0%    8.0%     80  ↓ x

Notes:
  - Calls that cost under 100 have no row; --min-share sets that.
";
    check("--format tree", expected);
}

#[test]
fn lines() {
    let expected = "
  instructions  share
────────────────────────────────────────────────────────────
         4,800  48.0%  x  app

                       app.c
                       38  app line 38
                       39  app line 39
                       40  app line 40
           960   9.6%  41  app line 41
         3,840  38.4%+ 42  app line 42
                       43  app line 43
                       44  app line 44
                       45  app line 45

         3,840  38.4%  inlined helper
                       app.c
                       2  app line 2
                       3  app line 3
                       4  app line 4
         3,840  38.4%  5  app line 5
                       6  app line 6
                       7  app line 7
                       8  app line 8
────────────────────────────────────────────────────────────
         5,200  52.0%  (6 more functions)

Notes:
  - A line marked + includes the code that was inlined
    there.
";
    check("--format lines --top 1 --width 60", expected);
}

#[test]
fn asm_of_another_metric() {
    let expected = "
  misses  share
────────────────────────────────────────────────────────────
      50   9.1%  mid  app

                 ; app.c:31  app line 31
      50   9.1%  300  push   rbp
                 ; app.c:5  app line 5
       0   0.0%  301  call   0x400 <x>

Notes:
  - Showing only function mid.
";
    check("--format asm --function mid --metric misses --width 60", expected);
}

#[test]
fn long_names_fit_unless_they_are_wanted_whole() {
    let name = format!("space::map<{}int>::find(int) const", "std::pair<key, 値>, ".repeat(20));
    let mut stacks = story();
    for stack in &mut stacks {
        stack.cost *= 1_000_000;
        stack.functions.iter_mut().filter(|function| *function == "x").for_each(|function| function.clone_from(&name));
    }
    let workspace = Workspace::with(&record(with_calls(), &"long".repeat(30), &stacks));
    for format in &FORMATS[..5] {
        let command = format!("abacist report --format {format} --function 'space::*::find'");
        let text = workspace.run(&command);
        assert!(text.lines().all(|line| line.chars().count() <= 80) && text.contains("space::map<…>::find"), "{text}");
        assert!(workspace.run(&format!("{command} --full-names")).contains(&name));
    }
}
