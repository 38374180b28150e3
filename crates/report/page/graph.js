// A picture of the chosen function's surroundings: the heaviest chains of calls that lead to it and from it.

import { clippedName, data, grouped, percent } from "./data.js";
import { byId, explain, svg } from "./dom.js";
import { layOut } from "./layout.js";
import { addressOf, metricName, search, state, total, whyNoTree } from "./state.js";

const MOST_NODES = 18;
const MOST_ARCS = 26;
const [NODE_HEIGHT, LAYER_HEIGHT, PADDING] = [36, 70, 24];

const graphPane = byId("graph");

/** @type {Record<"callers" | "callees", import("./data.js").Arc[][]>} */
export const arcsOf = { callers: data.functions.map(() => []), callees: data.functions.map(() => []) };
for (const arc of data.arcs) {
  arcsOf.callees[arc[0]].push(arc);
  arcsOf.callers[arc[1]].push(arc);
}

/** @param {import("./data.js").Arc} arc */
function weightOf(arc) {
  return arc[3][state.metric];
}

/** Grows outward from the chosen function, each time by the arc that carries most of its cost. */
function surroundings() {
  const members = new Set([state.chosen]);
  const needed = new Set();
  /** @type {{arc: import("./data.js").Arc, other: number, side: "callers" | "callees", flow: number}[]} */
  let frontier = [];
  /** @type {(index: number, side: "callers" | "callees", flow: number) => void} */
  const reach = (index, side, flow) => {
    const inclusive = Math.max(data.functions[index].inclusive[state.metric], 1);
    for (const arc of arcsOf[side][index]) {
      frontier.push({ arc, other: arc[side === "callers" ? 0 : 1], side, flow: (flow * weightOf(arc)) / inclusive });
    }
  };
  // Callers count for a little less, or a long way down from the root would use up the picture.
  reach(state.chosen, "callers", 0.7);
  reach(state.chosen, "callees", 1);
  while (members.size < MOST_NODES) {
    frontier = frontier.filter(({ other }) => !members.has(other));
    if (frontier.length === 0) break;
    const { arc, other, side, flow } = frontier.reduce((best, next) => (next.flow > best.flow ? next : best));
    members.add(other);
    needed.add(arc);
    reach(other, side, flow * (side === "callers" ? 0.6 : 0.9));
  }
  const arcs = [...members].flatMap((index) => arcsOf.callees[index]);
  const inside = arcs.filter(([from, to]) => from !== to && members.has(to));
  inside.sort((a, b) => Number(needed.has(b)) - Number(needed.has(a)) || weightOf(b) - weightOf(a));
  /** @param {number} index */
  const inclusiveOf = (index) => data.functions[index].inclusive[state.metric];
  const nodes = [...members].sort((a, b) => inclusiveOf(b) - inclusiveOf(a));
  return { nodes, arcs: inside.slice(0, MOST_ARCS).sort((a, b) => weightOf(b) - weightOf(a)) };
}

/**
 * @param {import("./data.js").Arc} arc
 * @param {import("./layout.js").Route} route
 * @param {number} heaviest
 */
function drawArc(arc, { boxes, pointsUp }, heaviest) {
  // Arcs spread along a box's edge, and one that points up keeps clear of its twin.
  /** @type {(box: import("./layout.js").Box, towards: import("./layout.js").Box) => number} */
  const port = (box, towards) =>
    box.x + Math.tanh((towards.x - box.x) / 300) * box.width * 0.4 + (pointsUp ? box.width * 0.1 : 0);
  const steps = boxes.slice(1).map((box, at) => {
    const [fromX, toX, toY] = [port(boxes[at], box), port(box, boxes[at]), box.layer * LAYER_HEIGHT];
    const fromY = toY - LAYER_HEIGHT + NODE_HEIGHT;
    const middle = (fromY + toY) / 2;
    return `${at === 0 ? "M" : "L"}${fromX} ${fromY}C${fromX} ${middle} ${toX} ${middle - 6} ${toX} ${toY}`;
  });
  const calls = data.countsCalls ? `, ${grouped(arc[2])} calls` : "";
  const attributes = {
    class: arc[0] === state.chosen || arc[1] === state.chosen ? "arc near" : "arc",
    d: steps.join(""),
    "stroke-width": 1 + (3 * weightOf(arc)) / heaviest,
    [pointsUp ? "marker-start" : "marker-end"]: "url(#arrow)",
  };
  return svg("path", attributes, [svg("title", {}, [`${grouped(weightOf(arc))} ${metricName()}${calls}`])]);
}

/**
 * @param {number} index
 * @param {string} label
 * @param {import("./layout.js").Box} box
 */
function drawNode(index, label, { x, layer, width }) {
  const { name, own, inclusive } = data.functions[index];
  const shape = { x: x - width / 2, y: layer * LAYER_HEIGHT, width, height: NODE_HEIGHT, rx: 6 };
  const isRecursive = arcsOf.callees[index].some(([, callee]) => callee === index);
  const shares = `${percent(inclusive[state.metric], total())} · ${percent(own[state.metric], total())} own`;
  const link = { href: addressOf({ chosen: index }), "aria-current": index === state.chosen };
  return svg("a", { ...link, class: search.matches[index] ? "match" : "" }, [
    svg("title", {}, [name]),
    svg("rect", { ...shape, class: "card" }),
    svg("rect", { ...shape, class: "warmth", "fill-opacity": 0.7 * Math.sqrt(own[state.metric] / (total() || 1)) }),
    svg("text", { x, y: shape.y + 15 }, [label]),
    svg("text", { x, y: shape.y + 29, class: "faint" }, [isRecursive ? `${shares} ↻` : shares]),
  ]);
}

export function showGraph() {
  const why = whyNoTree() ?? (data.functions[state.chosen].inclusive.length > 0 ? null : "Choose a function.");
  if (why) return explain(graphPane, why);
  const { nodes, arcs } = surroundings();
  const labels = nodes.map((index) => clippedName(index, 28));
  const widths = labels.map((label) => Math.max(label.length, 20) * 6.7 + 14);
  const { boxes, routes, depth, width } = layOut(widths, arcs.map(([a, b]) => [nodes.indexOf(a), nodes.indexOf(b)]));
  const heaviest = Math.max(1, ...arcs.map(weightOf));
  const size = [width + 2 * PADDING, (depth - 1) * LAYER_HEIGHT + NODE_HEIGHT + 2 * PADDING];
  const scale = Math.max(0.75, Math.min(1, (graphPane.clientWidth - 16) / size[0]));
  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto-start-reverse" };
  const arrowSize = { markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse" };
  const hadFocus = graphPane.contains(document.activeElement);
  graphPane.replaceChildren(
    svg("svg", { viewBox: [-PADDING, -PADDING, ...size].join(" "), width: size[0] * scale, height: size[1] * scale }, [
      svg("marker", { ...arrow, ...arrowSize }, [svg("path", { d: "M0 0L8 4L0 8z" })]),
      ...arcs.map((arc, at) => drawArc(arc, routes[at], heaviest)),
      ...nodes.map((index, at) => drawNode(index, labels[at], boxes[at])),
    ]),
  );
  graphPane.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "center", inline: "center" });
  if (hadFocus) graphPane.focus();
}
