// The figures that `src/page/data.rs` wrote into the page. Costs are indexed by metric; a missing one is unknown.

/** @typedef {{name: string, kind: string, total: number, seconds: number | null}} Metric */
/** @typedef {{pid: number, tid: number, name: string, command: string, totals: number[]}} Thread */
/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} [short]
 * @property {number | null} object
 * @property {number} calls
 * @property {number[]} own
 * @property {number[]} inclusive
 */
/** @typedef {{functions: number[], depths: number[], calls: number[], inclusive: number[][]}} Tree */
/** @typedef {[caller: number, callee: number, calls: number, costs: number[]]} Arc */
/** @typedef {[number: number, costs: number[], hasInlined: boolean, text: string]} Line */
/** @typedef {{inlined: string | null, file: string, costs: number[], lines: Line[]}} Section */
/** @typedef {[address: string, costs: number[], text: string, target: number | null, remark: string | null]} Op */
/** @typedef {{sections: Section[], instructions: Op[]}} Code */
/** @typedef {{key: string, unit: string, title: string, ranked: boolean, rows: [string, number][]}} Chart */
/**
 * @typedef {object} Mix
 * @property {number} instructions
 * @property {number | null} flops
 * @property {[string, number][]} precisions
 * @property {number | null} bytesRead
 * @property {number | null} bytesWritten
 * @property {number | null} intensity
 * @property {Chart[]} charts
 */
/** @typedef {Record<string, number>} Extent */
/** @typedef {Extent & {windows: Extent[]}} WorkingSet */
/**
 * @typedef {object} Data
 * @property {string} tool
 * @property {Metric[]} metrics
 * @property {number} shownMetric
 * @property {number} treeMetrics
 * @property {boolean} countsCalls
 * @property {string[]} notes
 * @property {[string, string][]} facts
 * @property {Thread[]} threads
 * @property {string[]} objects
 * @property {Func[]} functions The last stands for calls too small to keep.
 * @property {number} listed
 * @property {Tree} tree In the order of a walk from the top.
 * @property {Arc[]} arcs
 * @property {Record<number, Code | undefined>} code
 * @property {string} whyNoCode
 * @property {{mappings: (Extent & {name: string})[], working_sets: WorkingSet[]} | null} footprint
 * @property {{whole: Mix, functions: Mix[], threads: [string, Mix][]} | null} mix
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const SMALLER_CALLS = data.functions.length - 1;

/** @param {number} index */
export function shortName(index) {
  return data.functions[index].short ?? data.functions[index].name;
}

/** @param {number} index */
export function objectPath(index) {
  return data.objects[data.functions[index].object ?? -1] ?? "";
}

/** @param {number} index */
export function objectName(index) {
  return objectPath(index).replace(/.*\//, "");
}

/**
 * As much of a function's name as fits, giving up its parameters and then its namespaces first.
 * @param {number} index
 * @param {number} characters
 */
export function clippedName(index, characters) {
  const { name } = data.functions[index];
  const bare = shortName(index).replace(/(?<=.)\([^()]*\)( const)?$/, "");
  const parts = bare.split(/::(?![^<]*>)/);
  const tails = parts.map((_, skipped) => parts.slice(skipped).join("::"));
  const fitting = [name, shortName(index), ...tails].find((text) => text.length <= characters);
  return fitting ?? `${tails[tails.length - 1].slice(0, characters - 1)}…`;
}

const grouping = new Intl.NumberFormat("en-US");

/** @param {number} number */
export function grouped(number) {
  return grouping.format(number);
}

/**
 * @param {number} cost
 * @param {number} total
 */
export function percent(cost, total) {
  return `${((100 * cost) / Math.max(total, 1)).toFixed(1)}%`;
}
