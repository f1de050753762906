// Tables that sort by the heading that is clicked.
import {html} from "./dom.js";
import {printable, shortened} from "./text.js";

/**
 * By table.
 * @type {Map<string, {column: number, descending: boolean}>}
 */
const orders = new Map();

/** @param {number} value @param {(value: number) => Child} format @returns {Cell} */
export const figure = (value, format) => ({value, shown: format(value)});

/**
 * A name of any length, which shows whole under the pointer.
 * @param {string} text @param {number} most @returns {Cell}
 */
export const named = (text, most = 40) =>
  ({value: text, shown: html("span", [shortened(text, most)], {title: printable(text)})});

/**
 * Text that is shown whole, on as many lines as it needs.
 * @param {string} text @returns {Cell}
 */
export const wrapped = (text) => ({value: text, shown: html("div.wrapped", [printable(text)])});

/** @param {Cell} first @param {Cell} second */
function compare(first, second) {
  const [a, b] = [first, second].map((cell) => typeof cell === "string" ? cell : cell.value);
  return typeof a === "number" && typeof b === "number" ? a - b : `${a}`.localeCompare(`${b}`, "en", {numeric: true});
}

/** @param {string} name @param {string[]} headings @param {Cell[][]} rows */
export function table(name, headings, rows) {
  const order = orders.get(name);
  const sorted = [...rows];
  if (order && order.column < headings.length)
    sorted.sort((a, b) => compare(a[order.column], b[order.column]) * (order.descending ? -1 : 1));
  const cells = headings.map((heading, column) => html("th",
      [html("button.sort", [heading], {"data-table": name, "data-column": column})],
      order?.column === column ? {"aria-sort": order.descending ? "descending" : "ascending"} : {}));
  return html("div.scroll", [html("table", [
    html("thead", [html("tr", cells)]),
    html("tbody", sorted.map((row) =>
      html("tr", row.map((cell) => html("td", [typeof cell === "string" ? cell : cell.shown]))))),
  ])]);
}

/**
 * The largest come first, and after a second click last.
 * @param {Element} heading
 */
export function sortBy(heading) {
  const name = heading.getAttribute("data-table") ?? "";
  const column = Number(heading.getAttribute("data-column"));
  const former = orders.get(name);
  orders.set(name, {column, descending: former?.column !== column || !former.descending});
}
