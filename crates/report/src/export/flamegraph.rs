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

pub struct FlameGraph<'a> {
    pub title: String,
    pub subtitle: String,
    pub notes: Vec<String>,
    /// What the picture's whole width stands for.
    pub total: u64,
    /// Each is followed by all that is below it.
    pub frames: Vec<Frame<'a>>,
}

pub struct Frame<'a> {
    pub name: &'a str,
    /// 0 for a root.
    pub depth: u32,
    pub width: u64,
    pub fill: String,
    /// For the tooltip.
    pub figures: String,
}

pub fn flamegraph(profile: &Profile, layout: &Layout) -> Result<String> {
    let (whole, metric) = (profile.tree()?, profile.shown_metric());
    let total = whole.total(profile.metric);
    let floor = FlameGraph::floor(layout, total);
    let tree = whole.pruned(|inclusive| inclusive[profile.metric] >= floor);
    let nodes = tree.nodes.iter().zip(tree.inclusive.column(profile.metric)).filter(|&(_, cost)| cost > 0);
    let frames = nodes.map(|(node, cost)| {
        let name = profile.node_name(node);
        let fill = node.function.map_or("#ddd".into(), |function| colour(name, profile.object_path(function)));
        let figures = format!("{} {}, {:.2}%", grouped(cost), metric.name, Profile::share(cost, total));
        Frame { name, depth: node.depth, width: cost, fill, figures }
    });
    let subtitle = format!("{} {}, {}", grouped(total), metric.name, metric.kind);
    Ok(FlameGraph { title: profile.title(), subtitle, notes: profile.notes(), total, frames: frames.collect() }.svg())
}

impl FlameGraph<'_> {
    /// The narrowest frame to draw.
    pub fn floor(layout: &Layout, total: u64) -> u64 {
        layout.floor(total).unwrap_or(Layout::part(total, DEFAULT_MIN_SHARE)).max(1)
    }

    pub fn svg(&self) -> String {
        let rows = self.frames.iter().map(|frame| frame.depth + 1).max().unwrap_or(0);
        let height = HEADER + f64::from(rows) * ROW + MARGIN;
        let scale = (WIDTH - 2.0 * MARGIN) / self.total.max(1) as f64;

        let mut out = String::new();
        put!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}""#
        );
        put!(out, r#" font-family="DejaVu Sans Mono, monospace" font-size="11">"#);
        put!(out, "<desc>{}</desc>", escape_markup(&self.notes.join(" ")));
        put!(out, r##"<rect width="100%" height="100%" fill="#fff"/>"##);
        let title = escape_markup(&fit::cut_end(&self.title, 130));
        put!(out, r#"<text x="{MARGIN}" y="22" font-size="14" font-weight="bold">{title}</text>"#);
        put!(out, r#"<text x="{MARGIN}" y="39">{}</text>"#, escape_markup(&self.subtitle));
        // Where the next frame at each depth starts.
        let mut starts = vec![0];
        for Frame { name, depth, width, fill, figures } in &self.frames {
            let start = starts[*depth as usize];
            starts.truncate(*depth as usize);
            starts.extend([start + width, start]);
            let (x, width) = (MARGIN + start as f64 * scale, *width as f64 * scale);
            let y = HEADER + f64::from(*depth) * ROW;
            put!(out, "<g><title>{} ({})</title>", escape_markup(name), escape_markup(figures));
            put!(out, r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" rx="2" fill="{fill}"/>"#, ROW - 1.0);
            if let room @ 3.. = ((width - 6.0) / CHARACTER_WIDTH) as usize {
                let label = escape_markup(&fit::function_name(&printable(name), room));
                put!(out, r#"<text x="{:.2}" y="{}">{label}</text>"#, x + 3.0, y + 12.0);
            }
            put!(out, "</g>");
        }
        put!(out, "</svg>");
        out
    }
}

/// Warm, with a hue for the object and a shade for the function, the same in every picture.
fn colour(name: &str, object: &str) -> String {
    let [name, object] = [name, fit::file_name(object)].map(|text| crc32fast::hash(text.as_bytes()));
    format!("#{:02x}{:02x}{:02x}", 235 + name % 21, 130 + object % 70 + (name >> 8) % 30, 60 + (name >> 16) % 50)
}
