// The flame graph, with callers at the top. Only the frames in sight are drawn, so its size does not matter.

import { SMALLER_CALLS, clippedName, data, grouped, objectName, percent } from "./data.js";
import { byId, explain, html } from "./dom.js";
import { change, metricName, search, state, total, whyNoTree } from "./state.js";

const ROW = 19;
const NARROWEST_FRAME = 0.4;
/** The node above the roots. */
const ALL = -1;
/** Hues for objects, in the order of their cost. */
const HUES = [28, 205, 135, 52, 350, 175, 255, 90];

const flamePane = byId("flame");
const canvas = html("canvas");
const spacer = html("div", {}, [canvas]);
const { depths } = data.tree;

/** Each node's parent, and the first node after all that is below it. */
const [parents, ends] = (() => {
  const [up, after] = [new Int32Array(depths.length), new Int32Array(depths.length).fill(depths.length)];
  /** @type {number[]} */
  const path = [];
  depths.forEach((depth, node) => {
    for (const closed of path.splice(depth)) after[closed] = node;
    up[node] = path.at(-1) ?? ALL;
    path.push(node);
  });
  return [up, after];
})();

const objectsByCost = [...new Set(data.functions.map(({ object }) => object))];

/** @typedef {{node: number, row: number, x: number, width: number}} Frame */
/** @type {Frame[]} */
let frames = [];
/** The node that the keys move. */
let cursor = ALL;

/** @param {number} node */
function childrenOf(node) {
  const children = [];
  for (let child = node + 1; child < (ends[node] ?? depths.length); child = ends[child]) children.push(child);
  const costs = data.tree.inclusive[state.metric];
  return children.filter((child) => costs[child] > 0).sort((a, b) => costs[b] - costs[a]);
}

/**
 * @param {number} node
 * @returns {number}
 */
function costOf(node) {
  if (node !== ALL) return data.tree.inclusive[state.metric][node];
  return childrenOf(ALL).reduce((sum, root) => sum + costOf(root), 0);
}

function placeFrames() {
  const width = flamePane.clientWidth;
  const scale = width / Math.max(costOf(state.zoom), 1);
  /** @type {(node: number, x: number, span: number) => Frame} */
  const frame = (node, x, span) => ({ node, row: (depths[node] ?? -1) + 1, x, width: span });
  frames = [frame(state.zoom, 0, width)];
  for (const parent of frames) {
    let { x } = parent;
    for (const child of childrenOf(parent.node)) {
      const span = costOf(child) * scale;
      if (span < NARROWEST_FRAME) break;
      frames.push(frame(child, x, span));
      x += span;
    }
  }
  for (let node = state.zoom; node !== ALL; node = parents[node]) frames.push(frame(parents[node], 0, width));
  spacer.style.height = `${(frames.reduce((rows, { row }) => Math.max(rows, row), 0) + 1) * ROW}px`;
}

/**
 * @param {number} index
 * @param {(name: string) => string} theme
 */
function frameColour(index, theme) {
  const [saturation, lightness] = [Number(theme("--frame-saturation")), Number(theme("--frame-lightness"))];
  if (search.matches[index]) return `hsl(292 ${saturation}% ${lightness}%)`;
  if (index === undefined || index === SMALLER_CALLS || state.search.trim()) return theme("--rule");
  const hue = HUES[objectsByCost.indexOf(data.functions[index].object) % HUES.length];
  return `hsl(${hue + ((index * 7) % 17) - 8} ${saturation}% ${lightness + ((index * 5) % 9) - 4}%)`;
}

function paint() {
  const [width, height] = [flamePane.clientWidth, Math.min(flamePane.clientHeight, spacer.offsetHeight)];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(document.documentElement);
  /** @param {string} name */
  const theme = (name) => style.getPropertyValue(name);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '11px ui-monospace, "DejaVu Sans Mono", monospace';
  const characterWidth = pen.measureText("0").width;
  for (const { node, row, x, width: span } of frames) {
    const y = row * ROW - flamePane.scrollTop;
    if (y < -ROW || y > height) continue;
    const index = data.tree.functions[node];
    pen.globalAlpha = row <= depths[state.zoom] ? 0.55 : 1;
    pen.fillStyle = frameColour(index, theme);
    pen.fillRect(x, y, span > 2 ? span - 1 : span, ROW - 1);
    const characters = Math.floor((span - 7) / characterWidth);
    pen.fillStyle = theme("--ink");
    if (characters >= 3) pen.fillText(node === ALL ? "all" : clippedName(index, characters), x + 4, y + 13);
    if ((index === state.chosen || node === cursor) && node !== ALL && span > 3) {
      pen.strokeStyle = theme(node === cursor ? "--ink" : "--accent");
      pen.lineWidth = node === cursor ? 2 : 1;
      pen.strokeRect(x + 1, y + 1, span - 3, ROW - 3);
    }
  }
}

/** @param {number} node */
function describeFrame(node) {
  const figures = [`${grouped(costOf(node))} ${metricName()}`, percent(costOf(node), total())];
  if (node === ALL) return `${figures.join(" · ")} · all`;
  if (data.countsCalls) figures.push(`${grouped(data.tree.calls[node])} calls`);
  const index = data.tree.functions[node];
  return [...figures, data.functions[index].name, objectName(index)].filter(Boolean).join(" · ");
}

/** @param {MouseEvent} event */
function frameAt({ offsetX, offsetY }) {
  const row = Math.floor((offsetY + flamePane.scrollTop) / ROW);
  return frames.find((frame) => frame.row === row && offsetX >= frame.x && offsetX < frame.x + frame.width);
}

/**
 * @param {number} node
 * @param {number} zoom
 */
function moveTo(node, zoom) {
  cursor = node;
  const index = data.tree.functions[node] ?? SMALLER_CALLS;
  change({ zoom, chosen: index === SMALLER_CALLS ? state.chosen : index }, { passing: zoom === state.zoom });
  byId("status").textContent = describeFrame(node);
}

/** @param {KeyboardEvent} event */
function moveByKey(event) {
  if (whyNoTree()) return;
  const siblings = cursor === ALL ? [ALL] : childrenOf(parents[cursor]);
  /** @type {Record<string, number | undefined>} */
  const moves = {
    ArrowUp: parents[cursor],
    ArrowDown: childrenOf(cursor)[0],
    ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
    ArrowRight: siblings[siblings.indexOf(cursor) + 1],
    Enter: cursor,
    Escape: cursor,
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  const node = moves[event.key] ?? cursor;
  const isDrawn = frames.some((frame) => frame.node === node);
  moveTo(node, event.key === "Escape" ? ALL : event.key === "Enter" || !isDrawn ? node : state.zoom);
  const y = ((depths[node] ?? -1) + 1) * ROW;
  flamePane.scrollTop = Math.min(y, Math.max(flamePane.scrollTop, y + 2 * ROW - flamePane.clientHeight));
}

canvas.addEventListener("mousemove", (event) => {
  const frame = frameAt(event);
  canvas.title = byId("status").textContent = frame ? describeFrame(frame.node) : "";
});
canvas.addEventListener("click", (event) => {
  const frame = frameAt(event);
  if (frame) moveTo(frame.node, frame.node);
});
flamePane.addEventListener("keydown", moveByKey);
flamePane.addEventListener("scroll", paint);
new ResizeObserver(() => state.view === "flame" && showFlame()).observe(flamePane);

export function showFlame() {
  const why = whyNoTree();
  if (why) return explain(flamePane, why);
  if (!spacer.isConnected) flamePane.replaceChildren(spacer);
  placeFrames();
  paint();
}

/** The cost of the stacks that hold a function that the search finds. */
export function matchedCost() {
  let cost = 0;
  for (let node = 0; node < depths.length; ) {
    const isMatch = search.matches[data.tree.functions[node]];
    cost += isMatch ? costOf(node) : 0;
    node = isMatch ? ends[node] : node + 1;
  }
  return cost;
}
