// The chosen function: its callers and callees, its source and its machine code.

import { data, grouped, objectPath, percent, shortName } from "./data.js";
import { byId, cell, costCells, explain, html, tableOf } from "./dom.js";
import { arcsOf } from "./graph.js";
import { showMixOfFunction } from "./mix.js";
import { addressOf, metricName, state, total, whyNoTree } from "./state.js";

const MOST_NEIGHBOURS = 300;
/** Of its function's cost, for inlined code to start unfolded. */
const UNFOLDED_SHARE = 0.1;

const detailPane = byId("detail");
/** What the pane was built for. */
let detailFor = "";

/** @param {number} index */
function linkTo(index) {
  return html("a", { href: "#", "data-function": index, title: data.functions[index].name }, [shortName(index)]);
}

// The pane outlives changes of view, so a link's address is made when it is followed.
detailPane.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement) target.href = addressOf({ chosen: Number(target.dataset.function) });
});

function showSubject() {
  const { name, own, inclusive, calls } = data.functions[state.chosen];
  /** @type {(cost: number | undefined, label: string) => string[]} */
  const figure = (cost, label) => (cost === undefined ? [] : [`${grouped(cost)} ${label} (${percent(cost, total())})`]);
  const figures = [...figure(own[state.metric], "own"), ...figure(inclusive[state.metric], "inclusive")];
  if (data.countsCalls) figures.push(`${grouped(calls)} calls`);
  byId("subject").replaceChildren(
    html("h2", {}, [name]),
    html("div", { class: "faint" }, [objectPath(state.chosen)]),
    html("div", {}, [figures.join(" · ")]),
  );
}

/**
 * @param {"callers" | "callees"} side
 * @param {string} heading
 */
function neighbours(side, heading) {
  const arcs = arcsOf[side][state.chosen].toSorted((a, b) => b[3][state.metric] - a[3][state.metric]);
  const inclusive = data.functions[state.chosen].inclusive[state.metric];
  const rows = arcs.slice(0, MOST_NEIGHBOURS).map(([caller, callee, calls, costs]) =>
    html("tr", {}, [
      ...costCells(costs[state.metric], inclusive),
      ...(data.countsCalls ? [cell("figure", grouped(calls))] : []),
      cell("name", linkTo(side === "callers" ? caller : callee)),
    ]),
  );
  /** @type {[string, string][]} */
  const callsHeading = data.countsCalls ? [["Calls", "figure"]] : [];
  const count = arcs.length > rows.length ? `${rows.length} of ${grouped(arcs.length)}` : arcs.length;
  return tableOf([["Cost", "figure"], ["Of this", "figure"], ...callsHeading, [`${heading} (${count})`, ""]], rows);
}

function showCalls() {
  const why = whyNoTree();
  if (why) return explain(detailPane, why);
  detailPane.replaceChildren(neighbours("callers", "Called by"), neighbours("callees", "Calls to"));
  const fromCallers = arcsOf.callers[state.chosen].reduce((sum, arc) => sum + arc[3][state.metric], 0);
  if (fromCallers > data.functions[state.chosen].inclusive[state.metric]) {
    detailPane.prepend(html("p", {}, ["This function is recursive, so a cost can be in several rows."]));
  }
}

/**
 * A row of a listing, tinted by its cost.
 * @param {number | undefined} cost
 * @param {number} hottest
 * @param {HTMLElement[]} cells
 */
function listingRow(cost, hottest, cells) {
  const own = data.functions[state.chosen].own[state.metric];
  const figures = [cell("figure", cost ? grouped(cost) : ""), cell("figure faint", cost ? percent(cost, own) : "")];
  const row = html("tr", { style: `--warmth: ${(0.35 * (cost ?? 0)) / hottest}` }, [...figures, ...cells]);
  row.classList.toggle("hottest", cost === hottest);
  return row;
}

/** @param {[unknown, number[], ...unknown[]][]} rows */
function hottestOf(rows) {
  return rows.reduce((most, [, costs]) => Math.max(most, costs[state.metric] ?? 0), 1);
}

/** @param {Node[]} rows */
function listing(rows) {
  return html("div", { class: "listing" }, [html("table", {}, [html("tbody", {}, rows)])]);
}

/**
 * @param {import("./data.js").Line[]} lines
 * @param {number} hottest
 */
function sourceRows(lines, hottest) {
  return lines.flatMap(([number, costs, hasInlined, text], at) => {
    const mark = html("td", { class: "figure faint", title: hasInlined ? "Includes inlined code" : "" });
    mark.append(`${hasInlined ? "+ " : ""}${number}`);
    const row = listingRow(costs[state.metric], hottest, [mark, cell("", number ? text : "(made by the compiler)")]);
    const followsGap = at > 0 && lines[at - 1][0] + 1 < number && text !== "";
    return followsGap ? [listingRow(undefined, hottest, [cell("figure faint", "⋮"), cell("")]), row] : [row];
  });
}

/** @param {import("./data.js").Section[]} sections */
function showSource(sections) {
  if (sections.length === 0) return explain(detailPane, "No lines are known for this function. Build it with -g.");
  const own = data.functions[state.chosen].own[state.metric];
  const hottest = hottestOf(sections.flatMap(({ lines }) => lines));
  const sorted = sections.toSorted(
    (a, b) => Number(a.inlined !== null) - Number(b.inlined !== null) || b.costs[state.metric] - a.costs[state.metric],
  );
  const parts = sorted.map(({ inlined, file, costs, lines }) => {
    const words = inlined === null ? file : `${file.replace(/.*\//, "")}, inlined ${inlined}`;
    const heading = [html("b", {}, [percent(costs[state.metric], own)]), " ", html("code", {}, [words])];
    const summary = html("summary", { title: `${inlined ?? ""}\n${file}`.trim() }, heading);
    const part = html("details", {}, [summary, listing(sourceRows(lines, hottest))]);
    part.open = inlined === null || costs[state.metric] >= UNFOLDED_SHARE * own;
    return part;
  });
  detailPane.replaceChildren(html("div", {}, parts));
}

/** @param {import("./data.js").Op[]} instructions */
function showAssembly(instructions) {
  if (instructions.length === 0) return explain(detailPane, `This function has no ${metricName()} of its own.`);
  const hottest = hottestOf(instructions);
  const rows = instructions.flatMap(([address, costs, text, target, remark]) => {
    const code = target === null ? cell("", text) : cell("", `${text}  `, linkTo(target));
    const row = listingRow(costs[state.metric], hottest, [cell("figure faint", address), code]);
    return remark === null ? [row] : [listingRow(undefined, hottest, [cell(""), cell("faint", remark)]), row];
  });
  detailPane.replaceChildren(listing(rows));
}

export function showDetail() {
  const wanted = JSON.stringify([state.chosen, state.detail, state.metric]);
  if (wanted === detailFor) return;
  detailFor = wanted;
  const hadFocus = detailPane.contains(document.activeElement);
  const code = data.code[state.chosen];
  showSubject();
  if (state.detail === "calls") showCalls();
  else if (state.detail === "instructions") showMixOfFunction(detailPane);
  else if (code === undefined) explain(detailPane, data.whyNoCode);
  else if (state.detail === "source") showSource(code.sections);
  else showAssembly(code.instructions);
  detailPane.scrollTop = 0;
  detailPane.querySelector(".hottest")?.scrollIntoView({ block: "center" });
  if (hadFocus) detailPane.focus();
}
