// Names, numbers and times as the page shows them.

/** Spells out control characters, as the terminal tools do, and those that would reorder the text around them. */
export const printable = (/** @type {string} */ text) => text.replace(/[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (mark) => (mark < "\u0100" ? "\\x" : "\\u") + mark.charCodeAt(0).toString(16).padStart(2, "0"));

/**
 * Keeps both ends, as the names of files and steps often differ only in their last part.
 * @param {string} text @param {number} most
 */
export function shortened(text, most) {
  const characters = [...printable(text)];
  if (characters.length <= most) return characters.join("");
  const head = Math.floor(most / 2);
  return `${characters.slice(0, head).join("")}…${characters.slice(head + 1 - most).join("")}`;
}

const COMPACT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
export const compact = (/** @type {number} */ n) => COMPACT.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));
export const grouped = (/** @type {number} */ n) => n.toLocaleString("en");
export const percent = (/** @type {number} */ share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
export const clock = (/** @type {number} */ time) => `${new Date(time).toISOString().slice(11, 19)} UTC`;
export const plural = (/** @type {number} */ n, /** @type {string} */ noun) =>
  `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} value @param {[string, number][]} units From small to large. */
function inUnits(value, units) {
  const [unit, size] = units.filter(([, size]) => size <= Math.abs(value)).pop() ?? units[0];
  return `${Number((value / size).toPrecision(3))} ${unit}`;
}
export const bytes = (/** @type {number} */ n) =>
  inUnits(n, [["B", 1], ["kB", 1e3], ["MB", 1e6], ["GB", 1e9], ["TB", 1e12]]);
/** @type {[string, number][]} */
export const TIME_UNITS = [["ms", 1], ["s", 1e3], ["min", 6e4], ["h", 36e5], ["d", 864e5], ["y", 365 * 864e5]];
export const span = (/** @type {number} */ ms) => inUnits(ms, TIME_UNITS);
