// The table of functions. Rows are added as they scroll into sight.

import { data, grouped, objectName, objectPath, shortName } from "./data.js";
import { byId, cell, costCells, explain, html } from "./dom.js";
import { change, metricName, search, state, total, whyNoTree } from "./state.js";

const BATCH = 150;

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {number} span
 * @property {(index: number) => number | string} key
 * @property {(index: number) => HTMLElement[]} cells
 */

const tablePane = byId("table");
const tableBody = html("tbody");
const order = { heading: "Own", isReversed: false };
/** The functions of the rows, also of those that are not built yet. @type {number[]} */
let rowFunctions = [];
/** What the rows were built for. */
let builtFor = "";

function columns() {
  const { functions } = data;
  /** @type {(heading: string, field: "own" | "inclusive") => Column} */
  const costs = (heading, field) => ({
    heading,
    span: 2,
    key: (index) => functions[index][field][state.metric],
    cells: (index) => costCells(functions[index][field][state.metric], total()),
  });
  /** @type {Column} */
  const calls = {
    heading: "Calls",
    span: 1,
    key: (index) => functions[index].calls,
    cells: (index) => [cell("figure", grouped(functions[index].calls))],
  };
  /** @type {(heading: string, kind: string, text: typeof shortName, whole: typeof shortName) => Column} */
  const words = (heading, kind, text, whole) => ({
    heading,
    span: 1,
    key: text,
    cells: (index) => [html("td", { class: kind, title: whole(index) }, [text(index)])],
  });
  return [
    costs("Own", "own"),
    ...(whyNoTree() ? [] : [costs("Inclusive", "inclusive")]),
    ...(data.countsCalls ? [calls] : []),
    words("Function", "name", shortName, (index) => functions[index].name),
    words("Object", "object", objectName, objectPath),
  ];
}

/** @param {number} rows */
function buildRows(rows) {
  const shown = columns();
  for (const index of rowFunctions.slice(tableBody.rows.length, rows)) {
    const row = html("tr", { "aria-current": index === state.chosen }, shown.flatMap(({ cells }) => cells(index)));
    row.addEventListener("click", () => change({ chosen: index }));
    tableBody.append(row);
  }
}

/**
 * @param {Column} column
 * @param {boolean} isSorted
 */
function headingOf({ heading, span, key }, isSorted) {
  const isFigure = typeof key(0) !== "string";
  const button = html("button", {}, [heading]);
  button.addEventListener("click", () => {
    Object.assign(order, { heading, isReversed: isSorted && !order.isReversed });
    showTable();
    /** @type {HTMLElement | null} */ (tablePane.querySelector("[aria-sort] button"))?.focus();
  });
  const element = html("th", { colspan: span, class: isFigure ? "figure" : "" }, [button]);
  if (isSorted) element.ariaSort = isFigure === order.isReversed ? "ascending" : "descending";
  return element;
}

function rebuild() {
  const shown = columns();
  const sorted = shown.find(({ heading }) => heading === order.heading) ?? shown[0];
  const keys = Array.from({ length: data.listed }, (_, index) => sorted.key(index));
  rowFunctions = [...keys.keys()].filter((index) => search.matches[index] ?? true);
  const direction = (typeof keys[0] === "string") === order.isReversed ? -1 : 1;
  rowFunctions.sort((a, b) => direction * (Number(keys[a] > keys[b]) - Number(keys[a] < keys[b])));
  tableBody.replaceChildren();
  if (rowFunctions.length === 0) return explain(tablePane, "No function matches.");
  if (data.functions[0].own[state.metric] === undefined) {
    return explain(tablePane, `The ${metricName()} of each function were not recorded for each thread.`);
  }
  const head = html("thead", {}, [html("tr", {}, shown.map((column) => headingOf(column, column === sorted)))]);
  tablePane.replaceChildren(html("table", {}, [head, tableBody]));
  tablePane.scrollTop = 0;
  buildRows(BATCH);
}

export function showTable() {
  const wanted = JSON.stringify([order, state.metric, state.search]);
  if (wanted !== builtFor) rebuild();
  builtFor = wanted;
  [...tableBody.rows].forEach((row, at) => row.setAttribute("aria-current", String(rowFunctions[at] === state.chosen)));
}

tablePane.addEventListener("scroll", () => {
  const isNearEnd = tablePane.scrollTop + 2 * tablePane.clientHeight > tablePane.scrollHeight;
  if (isNearEnd) buildRows(tableBody.rows.length + BATCH);
});
tablePane.addEventListener("keydown", (event) => {
  /** @type {Record<string, number | undefined>} */
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 };
  const step = steps[event.key];
  if (step === undefined || rowFunctions.length === 0) return;
  event.preventDefault();
  const from = rowFunctions.slice(0, tableBody.rows.length).indexOf(state.chosen);
  const row = Math.max(0, Math.min(from + step, rowFunctions.length - 1));
  buildRows(row + 1);
  change({ chosen: rowFunctions[row] }, { passing: true });
  tableBody.rows[row].scrollIntoView({ block: "nearest" });
});
