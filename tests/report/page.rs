//! The page, used with keys and a mouse in Chromium. `page.test.mjs` holds the steps.

use crate::fixtures::*;

#[test]
fn the_page_works_in_a_browser() {
    let workspace = Workspace::of_story();
    workspace.save("hostile", &record(with_calls(), HOSTILE, &hostile_story()));
    workspace.save("counts", &record(without_tree(), "app", &story()));
    workspace.save("mix", &record(with_tallies(), "app", &hostile_story()));
    workspace.save("empty", &record(with_calls(), "app", &[]));
    workspace.run(
        "for name in abacist.out hostile counts mix empty; do abacist report -f html -o $name.html $name || exit; done",
    );
    let steps = workspace.run(concat!("node '", env!("CARGO_MANIFEST_DIR"), "/tests/report/page.test.mjs'"));
    assert!(steps.contains("fail 0") && !steps.contains("pass 0"), "{steps}");
}
