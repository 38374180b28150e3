// The memory that was touched: a thread's working set over time, and tables by mapping and by thread.

import { data, grouped } from "./data.js";
import { byId, cell, costCells, html, svg, tableOf } from "./dom.js";

/** @typedef {import("./data.js").Extent} Extent */
/** @typedef {import("./data.js").WorkingSet} WorkingSet */

const USES = ["touched", "loaded", "stored", "executed"];
/** @type {Record<string, number>} */
const UNIT_BYTES = { lines: 64, pages: 4096 };
const PLOT = { height: 260, left: 72, right: 20, top: 12, bottom: 40 };

const plotted = { thread: 0, unit: "lines" };

/** @param {number} bytes */
function memorySize(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * From 0 on, at round steps.
 * @param {number} step
 * @param {number} last
 */
function axisTicks(step, last) {
  return Array.from({ length: Math.floor(last / step) + 1 }, (_, index) => index * step);
}

/**
 * @param {WorkingSet} thread
 * @param {number} width
 */
function workingSetPlot({ windows, window_instructions: length }, width) {
  const bytes = (/** @type {Extent} */ extent, /** @type {string} */ use) =>
    extent[`${plotted.unit}_${use}`] * UNIT_BYTES[plotted.unit];
  const end = (windows.at(-1)?.start ?? 0) + length;
  const peak = windows.reduce((most, window) => Math.max(most, bytes(window, "touched")), UNIT_BYTES[plotted.unit]);
  const rise = 2 ** Math.ceil(Math.log2(peak / 6));
  const top = Math.ceil(peak / rise) * rise;
  const floor = PLOT.height - PLOT.bottom;
  const x = (/** @type {number} */ time) => PLOT.left + ((width - PLOT.left - PLOT.right) * time) / end;
  const y = (/** @type {number} */ size) => floor - ((floor - PLOT.top) * size) / top;

  const magnitude = 10 ** Math.floor(Math.log10(end));
  const stride = magnitude / (end < 2 * magnitude ? 5 : end < 5 * magnitude ? 2 : 1);
  const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
  const axes = [
    ...axisTicks(rise, top).flatMap((size) => [
      svg("line", { x1: PLOT.left, x2: width - PLOT.right, y1: y(size), y2: y(size) }),
      svg("text", { x: PLOT.left - 8, y: y(size) + 4, "text-anchor": "end" }, [memorySize(size)]),
    ]),
    ...axisTicks(stride, end).map((time) => svg("text", { x: x(time), y: floor + 16 }, [compact.format(time)])),
    svg("text", { x: x(end / 2), y: floor + 34 }, ["instructions"]),
  ];
  const curves = USES.map((use) => {
    const steps = windows.map((window, index) => `V${y(bytes(window, use))}H${x(windows[index + 1]?.start ?? end)}`);
    const outline = [`M${x(windows[0]?.start ?? 0)},${floor}`, ...steps, use === "touched" ? `V${floor}` : ""];
    return svg("path", { class: `use-${use}`, d: outline.join("") });
  });
  const attributes = { width, height: PLOT.height, role: "img", "aria-label": "Working set over time" };
  const plot = svg("svg", attributes, [...axes, ...curves]);
  plot.addEventListener("mousemove", ({ offsetX }) => {
    const window = windows.findLast(({ start }) => x(start) <= offsetX);
    const sizes = window ? USES.map((use) => `${memorySize(bytes(window, use))} ${use}`) : [];
    byId("status").textContent = window ? [`from instruction ${grouped(window.start)}`, ...sizes].join(" · ") : "";
  });
  return plot;
}

/**
 * @param {string} heading
 * @param {[name: Node | string, extent: Extent][]} rows
 */
function extentTable(heading, rows) {
  const total = rows.reduce((sum, [, extent]) => sum + extent.lines_touched, 0);
  const others = ["lines_loaded", "lines_stored", "lines_executed", "pages_touched"];
  /** @type {[string, string][]} */
  const headings = ["Lines", "Share", "Loaded", "Stored", "Executed", "Pages"].map((text) => [text, "figure"]);
  const row = (/** @type {[Node | string, Extent]} */ [name, extent]) =>
    html("tr", {}, [
      ...costCells(extent.lines_touched, total),
      ...others.map((key) => cell("figure", grouped(extent[key]))),
      html("td", { class: "name", title: typeof name === "string" ? name : "" }, [name]),
    ]);
  return tableOf([...headings, [heading, ""]], rows.map(row));
}

/**
 * @param {string} label
 * @param {Partial<typeof plotted>} choice
 */
function plotChoice(label, choice) {
  const isChosen = choice.thread === plotted.thread || choice.unit === plotted.unit;
  const button = html("button", { "aria-pressed": isChosen }, [label]);
  button.addEventListener("click", () => {
    Object.assign(plotted, choice);
    showFootprint();
  });
  return button;
}

export function showFootprint() {
  if (!data.footprint) return;
  const { mappings, working_sets: threads } = data.footprint;
  const pane = byId("footprint");
  const tiles = USES.filter(() => mappings.length > 0).map((use) => {
    const sum = (/** @type {string} */ unit) => mappings.reduce((total, it) => total + it[`${unit}_${use}`], 0);
    const [lines, pages] = [sum("lines"), sum("pages")];
    const detail = `${use}: ${grouped(lines)} lines in ${grouped(pages)} pages`;
    return html("div", {}, [html("b", {}, [memorySize(lines * UNIT_BYTES.lines)]), html("small", {}, [detail])]);
  });
  /** @type {Node[]} */
  const parts = [html("div", { class: "tiles" }, tiles)];
  const thread = threads[plotted.thread];
  if (thread) {
    const length = grouped(thread.window_instructions);
    const caption = html("figcaption", {}, [
      html("span", {}, [`Working set of thread ${thread.tid}, in each ${length} instructions`]),
      ...USES.map((use) => html("small", { class: `use-${use}` }, [use])),
      ...Object.keys(UNIT_BYTES).map((unit) => plotChoice(unit, { unit })),
    ]);
    parts.push(html("figure", {}, [caption, workingSetPlot(thread, pane.clientWidth)]));
  }
  if (mappings.length > 0) parts.push(extentTable("Mapping", mappings.map((mapping) => [mapping.name, mapping])));
  const choices = threads.map(({ tid, pid }, index) => plotChoice(`${tid} of process ${pid}`, { thread: index }));
  if (threads.length > 1) parts.push(extentTable("Thread", threads.map((extent, index) => [choices[index], extent])));
  pane.replaceChildren(...parts);
}

addEventListener("resize", () => byId("footprint").hidden || showFootprint());
