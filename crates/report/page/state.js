// What is on show. It lives in the address, so that Back works and a view can be linked to.

import { data } from "./data.js";

export const VIEWS = { flame: "Flame graph", table: "Functions", graph: "Call graph", run: "Run" };
if (data.mix) Object.assign(VIEWS, { mix: "Mix" });
if (data.footprint) Object.assign(VIEWS, { footprint: "Footprint" });
export const DETAILS = { calls: "Callers and callees", source: "Source", assembly: "Assembly" };
if (data.mix) Object.assign(DETAILS, { instructions: "Instruction mix" });

/** @typedef {{view: string, detail: string, metric: number, chosen: number, zoom: number, search: string}} State */

/** @type {State} */
const DEFAULTS = {
  view: data.shownMetric < data.treeMetrics ? "flame" : "table",
  detail: data.shownMetric < data.treeMetrics ? "calls" : data.code[0]?.sections.length ? "source" : "assembly",
  metric: data.shownMetric,
  chosen: 0,
  zoom: -1,
  search: "",
};

if (data.mix) Object.assign(DEFAULTS, { view: "mix", detail: "instructions" });
if (data.footprint) Object.assign(DEFAULTS, { view: "footprint" });

export const state = { ...DEFAULTS };

/** For each function, whether the search finds it. @type {{matches: boolean[]}} */
export const search = { matches: [] };

/**
 * @param {Partial<State>} changes
 */
export function addressOf(changes) {
  const entries = Object.entries({ ...state, ...changes }).map(([key, value]) => [key, String(value)]);
  return `#${new URLSearchParams(entries)}`;
}

/**
 * @param {Partial<State>} changes
 * @param {{passing?: boolean}} how A passing change, such as one key's, leaves no step in the history.
 */
export function change(changes, { passing = false } = {}) {
  history[passing ? "replaceState" : "pushState"](null, "", addressOf(changes));
  Object.assign(state, changes);
  if ("search" in changes) findMatches();
  dispatchEvent(new Event("statechange"));
}

/** The address may have been typed, or be another page's, so nothing in it is trusted. */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: "metric" | "chosen" | "zoom", limit: number) => number} */
  const index = (key, limit) => {
    const text = given.get(key) ?? "";
    return /^\d+$/.test(text) && Number(text) < limit ? Number(text) : DEFAULTS[key];
  };
  /** @type {(key: "view" | "detail", known: object) => string} */
  const name = (key, known) => Object.keys(known).find((option) => option === given.get(key)) ?? DEFAULTS[key];
  Object.assign(state, {
    view: name("view", VIEWS),
    detail: name("detail", DETAILS),
    metric: index("metric", data.metrics.length),
    chosen: index("chosen", data.functions.length),
    zoom: index("zoom", data.tree.depths.length),
    search: given.get("search") ?? "",
  });
  findMatches();
  dispatchEvent(new Event("statechange"));
}

/** Each word must be in the function's name or its object's. */
function findMatches() {
  const words = state.search.toLowerCase().split(" ").filter(Boolean);
  const objects = data.objects.map((path) => path.replace(/.*\//, "").toLowerCase());
  search.matches = words.length === 0 ? [] : data.functions.map(({ name, object }) => {
    const text = `${name.toLowerCase()} ${objects[object ?? -1] ?? ""}`;
    return words.every((word) => text.includes(word));
  });
}

export function total() {
  return data.metrics[state.metric].total;
}

export function metricName() {
  return data.metrics[state.metric].name.replaceAll("_", " ");
}

/** Why the views of calls have nothing to show, if so. */
export function whyNoTree() {
  if (data.treeMetrics === 0) return "This recording has no call tree. `abacist profile` or `sample` records one.";
  return state.metric < data.treeMetrics ? null : `The call tree does not hold ${metricName()}. Choose another metric.`;
}
