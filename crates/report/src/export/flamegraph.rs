//! A flame graph as SVG with no script, so that it can go wherever a picture can. Callers are at the top, where
//! a viewer starts, since a real program's graph is several screens tall.

use super::{escape_markup, put};
use crate::{Layout, Profile, Result, fit};
use abacist_launch::{grouped, printable};

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const HEADER: f64 = 50.0;
const ROW: f64 = 17.0;
const CHARACTER_WIDTH: f64 = 6.7;
/// A quarter of a pixel.
const DEFAULT_MIN_SHARE: f64 = 0.02;

pub fn flamegraph(profile: &Profile, layout: &Layout) -> Result<String> {
    let (whole, metric) = (profile.tree()?, profile.shown_metric());
    let total = whole.total(profile.metric);
    let floor = layout.floor(total).unwrap_or(Layout::part(total, DEFAULT_MIN_SHARE));
    let tree = whole.pruned(|inclusive| inclusive[profile.metric] >= floor.max(1));
    let rows = tree.nodes.iter().map(|node| node.depth + 1).max().unwrap_or(0);
    let height = HEADER + f64::from(rows) * ROW + MARGIN;
    let scale = (WIDTH - 2.0 * MARGIN) / total.max(1) as f64;

    let mut out = String::new();
    put!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}""#
    );
    put!(out, r#" font-family="DejaVu Sans Mono, monospace" font-size="11">"#);
    put!(out, "<desc>{}</desc>", escape_markup(&profile.notes().join(" ")));
    put!(out, r##"<rect width="100%" height="100%" fill="#fff"/>"##);
    let title = escape_markup(&fit::cut_end(&profile.title(), 130));
    put!(out, r#"<text x="{MARGIN}" y="22" font-size="14" font-weight="bold">{title}</text>"#);
    put!(out, r#"<text x="{MARGIN}" y="39">{} {}, {}</text>"#, grouped(total), metric.name, metric.kind);
    // Where the next frame at each depth starts.
    let mut starts = vec![0];
    for (node, cost) in tree.nodes.iter().zip(tree.inclusive.column(profile.metric)).filter(|&(_, cost)| cost > 0) {
        let start = starts[node.depth as usize];
        starts.truncate(node.depth as usize);
        starts.extend([start + cost, start]);
        let (x, width) = (MARGIN + start as f64 * scale, cost as f64 * scale);
        let y = HEADER + f64::from(node.depth) * ROW;
        let (name, share) = (profile.node_name(node), Profile::share(cost, total));
        let fill = node.function.map_or("#ddd".into(), |function| colour(name, profile.object_path(function)));
        put!(out, "<g><title>{} ({} {}, {share:.2}%)</title>", escape_markup(name), grouped(cost), metric.name);
        put!(out, r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" rx="2" fill="{fill}"/>"#, ROW - 1.0);
        if let room @ 3.. = ((width - 6.0) / CHARACTER_WIDTH) as usize {
            let label = escape_markup(&fit::function_name(&printable(name), room));
            put!(out, r#"<text x="{:.2}" y="{}">{label}</text>"#, x + 3.0, y + 12.0);
        }
        put!(out, "</g>");
    }
    put!(out, "</svg>");
    Ok(out)
}

/// Warm, with a hue for the object and a shade for the function, the same in every picture.
fn colour(name: &str, object: &str) -> String {
    let [name, object] = [name, fit::file_name(object)].map(|text| crc32fast::hash(text.as_bytes()));
    format!("#{:02x}{:02x}{:02x}", 235 + name % 21, 130 + object % 70 + (name >> 8) % 30, 60 + (name >> 16) % 50)
}
