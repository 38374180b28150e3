//! One HTML page that needs no network. The figures are JSON in it, and the scripts in `page/` draw them.

mod data;
mod mix;

use crate::export::escape_markup;
use crate::{Error, Profile, Result};

/// JavaScript's numbers are exact up to here.
pub const LARGEST_EXACT: u64 = 1 << 53;

/// Each after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("../../page/data.js"),
    include_str!("../../page/dom.js"),
    include_str!("../../page/state.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/layout.js"),
    include_str!("../../page/graph.js"),
    include_str!("../../page/mix.js"),
    include_str!("../../page/footprint.js"),
    include_str!("../../page/detail.js"),
    include_str!("../../page/main.js"),
];

pub fn html(profile: &Profile) -> Result<String> {
    if profile.totals_of(&profile.threads).into_iter().any(|total| total > LARGEST_EXACT) {
        return Err(Error::TooLarge { what: "a page cannot count beyond 2^53", cure: "use a terminal view, or json" });
    }
    // With no `<` in it, nothing in the data can end its element.
    let data = serde_json::to_string(&data::gather(profile)?).expect("every key is a string").replace('<', "\\u003c");
    // The modules become one, so their imports go.
    let script = SCRIPTS.iter().flat_map(|module| module.split_inclusive('\n'));
    let script: String = script.filter(|line| !line.starts_with("import ")).collect();
    Ok(format!(
        include_str!("../../page/page.html"),
        title = escape_markup(&profile.title()),
        style = include_str!("../../page/style.css"),
        data = data,
        script = script,
    ))
}
