//! One HTML page, with no scripts, that shows each event's runs against their answers.

use super::{COLUMNS, Report, cells, telling};
use crate::finding::{Finding, Trial, bounds, number};
use crate::judge::Verdict;
use abacist_report::escape_markup;

/// The plot's side and its margins, in pixels.
const SIDE: f64 = 280.0;
const LEFT: f64 = 52.0;
const TOP: f64 = 12.0;

pub fn page(report: &Report) -> String {
    let paragraph = |text: &String| format!("<p>{}</p>\n", prose(text));
    let row = |(index, finding): (usize, &Finding)| {
        let (title, verdict, evidence) =
            (escape_markup(&finding.title()), badge(finding.verdict), prose(&finding.evidence));
        format!("<tr><td><a href=\"#event-{index}\"><code>{title}</code></a><td>{verdict}<td>{evidence}\n")
    };
    let lacking = |group: &Vec<&Finding>| {
        let titles: Vec<_> = group.iter().map(|it| format!("<code>{}</code>", escape_markup(&it.title()))).collect();
        let (cause, cure) = (prose(&group[0].evidence), prose(group[0].cure.as_deref().unwrap_or_default()));
        format!(
            "<tr><td class=many>{}<td>{}<td>{cause}<p class=faint>{cure}\n",
            titles.join(" "),
            badge(Verdict::Unavailable)
        )
    };
    format!(
        include_str!("page.html"),
        title = escape_markup(&report.title()),
        style = include_str!("page.css"),
        notes = report.engine_counts().iter().chain(&report.notes).map(paragraph).collect::<String>(),
        rows =
            report.measured().enumerate().map(row).chain(report.unavailable().iter().map(lacking)).collect::<String>(),
        events = report.measured().enumerate().map(section).collect::<String>(),
    )
}

/// Text in which backticks mark code.
fn prose(text: &str) -> String {
    let part = |(index, part)| if index % 2 == 1 { format!("<code>{part}</code>") } else { String::from(part) };
    escape_markup(text).split('`').enumerate().map(part).collect()
}

fn badge(verdict: Verdict) -> String {
    format!("<span class=\"badge {0}\">{0}</span>", verdict.name())
}

fn section((index, finding): (usize, &Finding)) -> String {
    let row = |trial: &Trial| {
        let [kernel, rest @ ..] = cells(trial);
        let class = if trial.has_answer { trial.judgement.verdict.name() } else { "" };
        let turn = prose(trial.description);
        format!("<tr class=\"{class}\"><td><code>{kernel}</code><td>{}<td>{turn}\n", rest.join("<td>"))
    };
    let claim = finding.claims.map_or(String::new(), |claim| format!("It claims to count {claim}. "));
    let errata: String = finding.errata.iter().map(|text| format!("<p class=erratum>{}</p>", prose(text))).collect();
    let (trials, rest) = telling(&finding.trials);
    let details = match trials.into_iter().map(row).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!(
            "<div class=details>{}<div><table class=kernels><tr><th>{}<th>one turn\n{rows}</table>{}</div></div>",
            plot(&finding.trials),
            COLUMNS.join("<th>"),
            rest.map_or(String::new(), |rest| format!("<p class=faint>{}</p>", prose(&rest))),
        ),
    };
    let (title, verdict, evidence) =
        (escape_markup(&finding.title()), badge(finding.verdict), prose(&finding.evidence));
    format!(
        "<section id=\"event-{index}\"><h2><code>{title}</code> {verdict}</h2>\
         <p>{claim}Found: {evidence}.</p>{errata}{details}</section>\n"
    )
}

/// Every run, on logarithmic axes that start at zero.
fn plot(trials: &[Trial]) -> String {
    let runs = || {
        trials
            .iter()
            .filter(|trial| trial.has_answer)
            .flat_map(|trial| trial.judgement.runs.iter().map(move |run| (trial, run)))
    };
    let Some(most) = runs().map(|(_, run)| run.expected.high.max(run.count as f64)).reduce(f64::max) else {
        return String::new();
    };
    let decades = most.max(10.0).log10().ceil();
    // Zero sits one step below 1.
    let along =
        |value: f64| (SIDE * if value < 1.0 { value.max(0.0) } else { 1.0 + value.log10() } / (decades + 1.0)).round();
    let (x, y) = (|value| LEFT + along(value), |value| TOP + SIDE - along(value));
    let (right, bottom) = (LEFT + SIDE, TOP + SIDE);

    let mut marks = Vec::new();
    for (step, value) in [0.0].into_iter().chain((0..=decades as i32).map(|power| 10f64.powi(power))).enumerate() {
        let (x, y) = (x(value), y(value));
        marks.push(format!("<path class=grid d=\"M{x} {TOP}V{bottom}M{LEFT} {y}H{right}\"/>"));
        let label = match step.checked_sub(1) {
            Some(power @ 3..) => {
                format!("{}{}", 10u32.pow(power as u32 % 3), ["k", "M", "G", "T", "P", "E"][power / 3 - 1])
            }
            _ => number(value),
        };
        marks.push(format!("<text x={} y={} text-anchor=end>{label}</text>", LEFT - 6.0, y + 3.0));
        marks.extend(
            (decades < 9.0 || step % 2 == 0)
                .then(|| format!("<text x={x} y={} text-anchor=middle>{label}</text>", bottom + 15.0)),
        );
    }
    marks.push(format!("<path class=truth d=\"M{LEFT} {bottom}L{right} {TOP}\"/>"));
    let mut points: Vec<_> = runs().collect();
    // Failures are drawn last, and so on top.
    points.sort_by_key(|(trial, _)| trial.judgement.verdict);
    let mut drawn = std::collections::HashSet::new();
    for (Trial { kernel, judgement, .. }, run) in points {
        let net = (run.count as f64 - judgement.overhead).max(0.0);
        let expected = judgement.expected.times(run.turns as f64);
        let (from, to, y) = (x(expected.low), x(expected.high), y(net));
        let (class, width) = (judgement.verdict.name(), if from == to { 7 } else { 3 });
        let mark = format!("<path class=\"run {class}\" stroke-width={width} d=\"M{from} {y}H{to}\">");
        if drawn.insert(mark.clone()) {
            marks.push(format!("{mark}<title>{kernel}: {}, expected {}</title></path>", number(net), bounds(expected)));
        }
    }
    format!(
        "<svg width={} height={} role=img aria-label=\"Measured against expected counts\">{}\
         <text x={} y={} text-anchor=middle>expected</text>\
         <text transform=\"translate(12 {}) rotate(-90)\" text-anchor=middle>measured</text></svg>",
        right + 20.0,
        bottom + 36.0,
        marks.concat(),
        LEFT + SIDE / 2.0,
        bottom + 31.0,
        TOP + SIDE / 2.0,
    )
}
