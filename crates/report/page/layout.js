// Lays a directed graph out in layers, with most arcs pointing down and few of them crossing.

/** @typedef {{width: number, layer: number, x: number, above: Box[], below: Box[]}} Box */
/** The boxes that an arc passes from top to bottom. @typedef {{boxes: Box[], pointsUp: boolean}} Route */

const GAP = 14;
const SWEEPS = 12;

/**
 * Each arc as its top and its bottom. One that would close a cycle is turned round, so later ones give way.
 * @param {number} count
 * @param {[number, number][]} arcs
 */
function pointedDown(count, arcs) {
  const reaches = Array.from({ length: count }, (_, node) => new Set([node]));
  return arcs.map(([from, to]) => {
    const [top, bottom] = reaches[to].has(from) ? [to, from] : [from, to];
    for (const reached of reaches) if (reached.has(top)) for (const node of reaches[bottom]) reached.add(node);
    return [top, bottom];
  });
}

/**
 * Moves a layer's boxes towards their neighbours, and then apart until none overlap.
 * @param {Box[]} layer
 * @param {"above" | "below"} side
 */
function settle(layer, side) {
  for (const box of layer) {
    if (box[side].length > 0) box.x = box[side].reduce((sum, { x }) => sum + x, 0) / box[side].length;
  }
  layer.sort((a, b) => a.x - b.x);
  /** @type {(boxes: Box[], sign: number) => number[]} */
  const pushed = (boxes, sign) => {
    let edge = -Infinity;
    return boxes.map(({ x, width }) => {
      const centre = Math.max(sign * x, edge + GAP + width / 2);
      edge = centre + width / 2;
      return sign * centre;
    });
  };
  const [right, left] = [pushed(layer, 1), pushed(layer.toReversed(), -1).reverse()];
  layer.forEach((box, at) => (box.x = (right[at] + left[at]) / 2));
}

/**
 * @param {number[]} widths Of the nodes.
 * @param {[number, number][]} arcs Heaviest first, and none from a node to itself.
 */
export function layOut(widths, arcs) {
  /** @type {(width: number, layer: number) => Box} */
  const newBox = (width, layer) => ({ width, layer, x: 0, above: [], below: [] });
  const boxes = widths.map((width) => newBox(width, 0));
  const downward = pointedDown(widths.length, arcs);
  // No path is longer than there are nodes.
  for (let round = 0; round < widths.length; round++) {
    for (const [top, bottom] of downward) boxes[bottom].layer = Math.max(boxes[bottom].layer, boxes[top].layer + 1);
  }
  // A box with more callees than callers sinks towards them, which shortens its arcs.
  for (const box of boxes.toSorted((a, b) => b.layer - a.layer)) {
    const below = downward.filter(([top]) => boxes[top] === box).map(([, bottom]) => boxes[bottom].layer);
    const above = downward.filter(([, bottom]) => boxes[bottom] === box);
    if (below.length > above.length) box.layer = Math.min(...below) - 1;
  }
  /** @type {Route[]} */
  const routes = downward.map(([top, bottom], at) => {
    const path = [boxes[top]];
    for (let layer = boxes[top].layer + 1; layer <= boxes[bottom].layer; layer++) {
      const next = layer < boxes[bottom].layer ? newBox(0, layer) : boxes[bottom];
      next.above.push(path[path.length - 1]);
      path[path.length - 1].below.push(next);
      path.push(next);
    }
    return { boxes: path, pointsUp: top !== arcs[at][0] };
  });
  const all = [...new Set([...boxes, ...routes.flatMap((route) => route.boxes)])];
  const depth = Math.max(...boxes.map(({ layer }) => layer)) + 1;
  const layers = Array.from({ length: depth }, (_, at) => all.filter(({ layer }) => layer === at));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers.toReversed()) settle(layer, "below");
    for (const layer of layers) settle(layer, "above");
  }
  const left = Math.min(...all.map(({ x, width }) => x - width / 2));
  for (const box of all) box.x -= left;
  return { boxes, routes, depth, width: Math.max(...all.map(({ x, width }) => x + width / 2)) };
}
