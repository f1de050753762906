// The tables of one operator: its actors, hottest keys, splits and own metrics.
import {html, meter, show} from "./dom.js";
import {growth, share, sum} from "./figures.js";
import {figure, named, table} from "./table.js";
import {bytes, compact, grouped, percent, plural, printable, shortened, span} from "./text.js";

const SILENT_AFTER_MS = 2000;

/** @param {Job} job @param {Operator} op */
function actorTable(job, op) {
  const onNodes = job.nodes.length > 0;
  const rows = op.actors.map((actor) => [
    String(actor.instance), ...(onNodes ? [named(actor.node)] : []), actor.activity,
    figure(growth(op, actor, (a) => a.records.in), compact), figure(growth(op, actor, (a) => a.records.out), compact),
    figure(actor.records.in, grouped), figure(actor.records.late, grouped),
    figure(share(op, actor, "busy_seconds"), (busy) => meter(busy, busy >= 0.8 ? "busy" : "working", percent(busy))),
    figure(share(op, actor, "backpressured_seconds"), (held) => meter(held, "backpressured", percent(held))),
    figure(actor.mailbox_depth, (depth) => actor.mailbox_bound ? `${depth} of ${actor.mailbox_bound}` : "–"),
    actor.watermark ?? "–", figure(actor.open_windows, grouped),
    figure(actor.state_memory_bytes + actor.state_disk_bytes, bytes),
  ]);
  return table("actors", ["Actor", ...(onNodes ? ["Node"] : []), "Activity", "In/s", "Out/s", "In", "Late", "Busy",
                          "Backpressured", "Mailbox", "Watermark", "Windows", "State"], rows);
}

/**
 * An actor knows a key's share of its own records, which says little if it has few.
 * @param {Operator} op
 */
function hottestKeys(op) {
  const received = (/** @type {Actor} */ actor) => sum(actor.inputs, ({records}) => records);
  const total = sum(op.actors, received) || 1;
  const keys = op.actors.flatMap((actor) =>
    actor.hot_keys.map(({key, share}) => ({key, share: share * received(actor) / total})));
  const hottest = keys.sort((a, b) => b.share - a.share).slice(0, 5).map(({key, share}) =>
    html("span.key", [`${shortened(key, 60)}: ${percent(share)}`], {title: printable(key)}));
  const caption = html("span.muted", ["Hottest keys, by share of its records"]);
  return hottest.length ? [html("p.keys", [caption, ...hottest])] : [];
}

/** @param {Job} job @param {Split} split @returns {Cell} */
function stateOf(job, split) {
  const silence = split.quiet_since ? Date.parse(job.now) - Date.parse(split.quiet_since) : 0;
  if (silence < SILENT_AFTER_MS) return figure(0, () => split.idle ? "idle" : "active");
  return figure(silence, () => `${split.idle ? "idle" : "silent"} for ${span(Math.round(silence / 1000) * 1000)}`);
}

/** @param {Job} job @param {Operator} op */
function splitTable(job, op) {
  const amount = (/** @type {number} */ backlog) => backlog < 0 ? "–" : op.backlog_unit === "bytes" ? bytes(backlog) :
      `${grouped(backlog)} ${op.backlog_unit || "of the source's units"}`;
  const rows = op.actors.flatMap((actor) => actor.splits.filter(({ended}) => !ended).map((split) => [
    named(split.name, 48), stateOf(job, split), String(actor.instance), figure(split.records, grouped),
    split.watermark ?? "–", figure(split.backlog ?? -1, amount)]));
  return rows.length ? [table("splits", ["Split", "State", "Actor", "Records", "Watermark", "Backlog"], rows)] : [];
}

/** @param {Operator} op */
function ownMetrics(op) {
  const rows = op.actors.flatMap((actor) => {
    /** @type {(name: string, value: Cell) => Cell[]} */
    const row = (name, value) => [named(name, 60), String(actor.instance), value];
    return [
      ...Object.entries(actor.counters).map(([name, value]) => row(name, figure(value, grouped))),
      ...Object.entries(actor.gauges).map(([name, value]) => row(name, figure(value, String))),
      ...Object.entries(actor.histograms).map(([name, h]) => row(name, `${plural(h.count, "value")}, up to ${h.max}`)),
    ];
  });
  return rows.length ? [table("own", ["Metric", "Actor", "Value"], rows)] : [];
}

/** @param {Job} job @param {?string} selected */
export function showActors(job, selected) {
  const op = job.operators.find(({name}) => name === selected);
  const hint = "Choose an operator to see its actors. The bar on an edge shows how full its mailbox is.";
  if (!op) return show("actors", html("p.muted", [hint]));
  show("actors", html("h3", [shortened(op.name, 200), html("small", [shortened(op.description, 1000)])]),
       actorTable(job, op), ...hottestKeys(op), ...splitTable(job, op), ...ownMetrics(op));
}
