// The frame around the views: metrics, tabs, search, theme and keys.

import { data, grouped, percent } from "./data.js";
import { showDetail } from "./detail.js";
import { byId, cell, costCells, html, tableOf } from "./dom.js";
import { matchedCost, showFlame } from "./flame.js";
import { showFootprint } from "./footprint.js";
import { showGraph } from "./graph.js";
import { showMix } from "./mix.js";
import { DETAILS, VIEWS, change, metricName, readAddress, search, state, total, whyNoTree } from "./state.js";
import { showTable } from "./table.js";

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

function showRun() {
  const threads = data.threads.toSorted((a, b) => b.totals[state.metric] - a.totals[state.metric]);
  const threadRows = threads.map(({ pid, tid, name, command, totals }) => {
    const who = [cell("figure", String(pid)), cell("figure", String(tid)), cell("", name)];
    const what = html("td", { class: "name", title: command }, [command]);
    return html("tr", {}, [...costCells(totals[state.metric], total()), ...who, what]);
  });
  const factRows = data.facts.map(([name, value]) => html("tr", {}, [cell("faint", name), cell("name", value)]));
  /** @type {[string, string][]} */
  const figures = [metricName(), "Share", "Process", "Thread"].map((heading) => [heading, "figure"]);
  byId("run").replaceChildren(
    tableOf([["Run", ""], ["", ""]], factRows),
    tableOf([...figures, ["Name", ""], ["Command", ""]], threadRows),
  );
}

/** @type {Record<string, {show: () => void, keys: string}>} */
const PANES = {
  flame: { show: showFlame, keys: "arrows move · Enter zooms · Esc zooms out · " },
  table: { show: showTable, keys: "↑ ↓ choose · " },
  graph: { show: showGraph, keys: "Tab and Enter choose · " },
  mix: { show: showMix, keys: "" },
  footprint: { show: showFootprint, keys: "" },
  run: { show: showRun, keys: "" },
};

/**
 * A row of buttons that set one part of the state.
 * @param {string} id
 * @param {"view" | "detail" | "metric"} key
 * @param {[value: string | number, ...label: (Node | string)[]][]} choices
 */
function addChoices(id, key, choices) {
  for (const [value, ...label] of choices) {
    const button = html("button", {}, label);
    button.addEventListener("click", () => {
      change({ [key]: value });
      if (key === "view") byId(state.view).focus();
    });
    addEventListener("statechange", () => button.setAttribute("aria-pressed", String(state[key] === value)));
    byId(id).append(button);
  }
}

function describeMatches() {
  if (search.matches.length === 0) return "";
  const found = `${grouped(search.matches.slice(0, data.listed).filter(Boolean).length)} found`;
  return state.view === "flame" && !whyNoTree() ? `${found}, ${percent(matchedCost(), total())} drawn` : found;
}

function showAll() {
  for (const view of Object.keys(VIEWS)) byId(view).hidden = view !== state.view;
  document.querySelector("main")?.classList.toggle("code", state.detail !== "calls");
  document.querySelector("main")?.classList.toggle("whole", state.view === "footprint");
  searchBox.value = state.search;
  byId("matches").textContent = describeMatches();
  byId("status").textContent = "";
  const [views, details] = [Object.keys(VIEWS).length, Object.keys(DETAILS).map((name) => name[0]).join(" ")];
  byId("keys").textContent = `${PANES[state.view].keys}1–${views} views · ${details} details · m metric · t theme`;
  PANES[state.view].show();
  showDetail();
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  if (state.view === "flame") showFlame();
}

/** @param {KeyboardEvent} event */
function followShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === searchBox) {
    if (event.key === "Escape") change({ search: "" }, { passing: true });
    if (["Escape", "Enter", "ArrowDown"].includes(event.key)) byId(state.view).focus();
    return;
  }
  const view = byId("views").children[Number(event.key) - 1];
  const detail = Object.keys(DETAILS).find((name) => name[0] === event.key);
  if (view instanceof HTMLElement) view.click();
  else if (detail) change({ detail });
  else if (event.key === "m") change({ metric: (state.metric + 1) % data.metrics.length });
  else if (event.key === "t") byId("theme").click();
  else if (event.key === "/") searchBox.select();
  else return;
  event.preventDefault();
}

byId("tool").textContent = `abacist ${data.tool}`;
for (const note of data.notes) byId("notes").append(html("li", {}, [note]));
addChoices("views", "view", Object.entries(VIEWS));
addChoices("details", "detail", Object.entries(DETAILS));
addChoices(
  "metrics",
  "metric",
  data.metrics.map(({ name, kind, total: sum, seconds }, index) => [
    index,
    html("b", {}, [grouped(sum), seconds === null ? "" : ` (${seconds.toFixed(3)} s)`]),
    html("small", {}, [`${name.replaceAll("_", " ")}, ${kind}`]),
  ]),
);
searchBox.addEventListener("input", () => change({ search: searchBox.value }, { passing: true }));
byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
addEventListener("keydown", followShortcut);
addEventListener("statechange", showAll);
addEventListener("popstate", readAddress);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
readAddress();
byId(state.view).focus({ focusVisible: false });
