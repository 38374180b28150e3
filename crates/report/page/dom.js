// Builds elements. Text only ever becomes text nodes, so no name can turn into markup.

import { grouped, percent } from "./data.js";

/** @typedef {Record<string, string | number | boolean>} Attributes */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, children = []) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, children = []) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} kind
 * @param {(Node | string)[]} children
 */
export function cell(kind, ...children) {
  return html("td", { class: kind }, children);
}

/**
 * A cost and its share, which are blank if it is unknown.
 * @param {number | undefined} cost
 * @param {number} total
 */
export function costCells(cost, total) {
  if (cost === undefined) return [cell("figure"), cell("figure")];
  const share = percent(cost, total);
  return [cell("figure", grouped(cost)), html("td", { class: "figure bar", style: `--share: ${share}` }, [share])];
}

/**
 * @param {[text: string, kind: string][]} headings
 * @param {Node[]} rows
 */
export function tableOf(headings, rows) {
  const head = html("tr", {}, headings.map(([text, kind]) => html("th", { class: kind }, [text])));
  return html("table", {}, [html("thead", {}, [head]), html("tbody", {}, rows)]);
}

/**
 * @param {HTMLElement} pane
 * @param {string} text
 */
export function explain(pane, text) {
  pane.replaceChildren(html("p", {}, [text]));
}
