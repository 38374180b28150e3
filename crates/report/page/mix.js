// The instruction mix: of the whole run as a view, and of the chosen function as a detail.

import { data, grouped, percent, shortName } from "./data.js";
import { byId, cell, explain, html, tableOf } from "./dom.js";
import { addressOf, search, state } from "./state.js";

/** @typedef {import("./data.js").Mix} Mix */

/** A ranked chart folds away the bars beyond these. */
const UNFOLDED_BARS = 10;
const MOST_STACKS = 8;
const WIDTHS = ["none", "scalar", "64", "128", "256", "512"];

/** @param {number | null} figure */
function groupedIfKnown(figure) {
  return figure === null ? "unknown" : grouped(figure);
}

/** @param {Mix} mix */
function tiles({ flops, precisions, bytesRead, bytesWritten, intensity }) {
  const parts = precisions.map(([name, count]) => `${percent(count, flops ?? 0)} ${name}`);
  const figures = [
    [groupedIfKnown(flops), ["FLOPs", ...parts].join(", ")],
    [groupedIfKnown(bytesRead), "bytes read"],
    [groupedIfKnown(bytesWritten), "bytes written"],
    [intensity?.toPrecision(3) ?? "unknown", "FLOPs per byte"],
  ];
  const all = figures.map(([figure, label]) => html("div", {}, [html("b", {}, [figure]), html("small", {}, [label])]));
  return html("div", { class: "tiles" }, all);
}

/** @param {import("./data.js").Chart} chart */
function barChart({ key, unit, title, ranked, rows }) {
  const sum = rows.reduce((total, [, count]) => total + count, 0);
  const largest = rows.reduce((most, [, count]) => Math.max(most, count), 1);
  const bars = rows.map(([label, count]) => {
    const fill = html("i", { style: `width: ${(100 * count) / largest}%` });
    if (key === "vector_widths") fill.className = `width-${label}`;
    const parts = [html("code", {}, [label]), html("span", {}, [fill]), html("small", {}, [percent(count, sum)])];
    return html("div", { class: "mix-bar", title: `${label}: ${grouped(count)} ${unit}` }, parts);
  });
  const folded = ranked && bars.length > UNFOLDED_BARS + 1 ? bars.splice(UNFOLDED_BARS) : [];
  const figure = html("figure", { "data-chart": key }, [html("figcaption", {}, [`${unit} by ${title}`]), ...bars]);
  const summary = html("summary", {}, [`${folded.length} more`]);
  if (folded.length > 0) figure.append(html("details", {}, [summary, ...folded]));
  return figure;
}

/** @param {Mix} mix */
function charts(mix) {
  return html("div", { class: "charts" }, mix.charts.filter(({ rows }) => rows.length > 0).map(barChart));
}

/**
 * A bar for each part of the run, divided by vector width.
 * @param {string} heading
 * @param {{label: Node | string, mix: Mix, isChosen?: boolean}[]} parts
 */
function stacks(heading, parts) {
  const largest = parts.reduce((most, { mix }) => Math.max(most, mix.instructions), 1);
  const present = new Set();
  const rows = parts.map(({ label, mix, isChosen = false }) => {
    const pieces = (mix.charts.find(({ key }) => key === "vector_widths")?.rows ?? []).map(([width, count]) => {
      present.add(width);
      const title = `${width}: ${percent(count, mix.instructions)}`;
      return html("i", { class: `width-${width}`, style: `width: ${(100 * count) / largest}%`, title });
    });
    const figures = [grouped(mix.instructions), groupedIfKnown(mix.flops)].map((figure) => cell("figure", figure));
    const cells = [cell("name", label), cell("stack", html("span", {}, pieces)), ...figures];
    return html("tr", { "aria-current": isChosen }, cells);
  });
  const table = tableOf(
    [[heading, ""], ["Vector bits", "legend"], ["Instructions", "figure"], ["FLOPs", "figure"]],
    rows,
  );
  for (const width of WIDTHS.filter((known) => present.has(known))) {
    table.querySelector(".legend")?.append(html("i", { class: `width-${width}` }), width);
  }
  return table;
}

export function showMix() {
  if (data.mix === null) return;
  const { whole, functions, threads } = data.mix;
  const found = functions.map((mix, index) => ({ mix, index })).filter(({ index }) => search.matches[index] ?? true);
  const parts = found.slice(0, MOST_STACKS).map(({ mix, index }) => {
    const link = { href: addressOf({ chosen: index }), title: data.functions[index].name };
    return { label: html("a", link, [shortName(index)]), mix, isChosen: index === state.chosen };
  });
  const pane = byId("mix");
  // The charts stay, and with them what was unfolded.
  if (pane.childElementCount === 0) {
    pane.append(tiles(whole), html("table"), charts(whole));
    if (threads.length > 0) pane.append(stacks("Thread", threads.map(([label, mix]) => ({ label, mix }))));
  }
  pane.querySelector("table")?.replaceWith(stacks("Function", parts));
}

/** @param {HTMLElement} pane */
export function showMixOfFunction(pane) {
  const mix = data.mix?.functions[state.chosen];
  if (mix) pane.replaceChildren(tiles(mix), charts(mix));
  else explain(pane, "This page holds the mix of the largest functions only. For others, use --function.");
}
