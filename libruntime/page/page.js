// Shows /api/job and /api/why. All that comes from the job enters the document as text nodes, never as markup.
"use strict";

/**
 * @typedef {{buckets: number[], count: number, max: number}} Histogram
 * @typedef {{in: number, out: number, late: number, partly_late: number, rejected: number}} Counts
 * @typedef {{peer: string, instance: number, records: number, credits_used: number, credits: number,
 *   watermark: ?string, idle: boolean, ended: boolean}} Channel
 * @typedef {{name: string, records: number, watermark: ?string, backlog: ?number, idle: boolean, ended: boolean}} Split
 * @typedef {{instance: number, activity: string, records: Counts, mailbox_depth: number, mailbox_bound: number,
 *   busy_seconds: number, backpressured_seconds: number, watermark: ?string, open_windows: number, timers: number,
 *   state_memory_bytes: number, state_disk_bytes: number, lateness: Histogram, partial_lateness: Histogram,
 *   inputs: Channel[], outputs: Channel[], splits: Split[], hot_keys: {key: string, share: number}[],
 *   counters: Record<string, number>, gauges: Record<string, number>, histograms: Record<string, Histogram>}} Actor
 * @typedef {{from: string, output: string, route: string}} Edge
 * @typedef {{name: string, kind: string, description: string, uses_watermarks: boolean, inputs: Edge[],
 *   actors: Actor[]}} Operator
 * @typedef {{id: {number: number}, started: string, duration: number, written_bytes: number, total_bytes: number,
 *   unaligned: boolean, savepoint: boolean, in_progress: boolean, error: string}} Checkpoint
 * @typedef {{name: string, state: string, now: string, uptime_seconds: number, restarts: number, last_error: string,
 *   checkpointing: boolean, checkpoints_completed: number, checkpoints_failed: number, checkpoints: Checkpoint[],
 *   operators: Operator[]}} Job
 * @typedef {{kind: string, summary: string, evidence: string, remedy: string}} Finding
 * @typedef {{findings: Finding[], outlook: string[]}} Diagnosis
 * @typedef {{time: number, throughput: Map<string, number>, lag: Map<string, number>}} Sample
 * @typedef {Node | string} Child
 * @typedef {Record<string, string | number>} Attributes
 */

const POLL_MS = 1000;
const HISTORY_MS = 300_000;
const SERIES_COLOURS = 5;

/** @type {{before: Job, job: Job, diagnosis: Diagnosis} | undefined} */
let latest;
/** @type {Sample[]} */
let samples = [];
/**
 * The name of the operator whose actors are shown.
 * @type {?string}
 */
let selected = null;

// Elements

/** @param {string} namespace */
const maker = (namespace) => (/** @type {string} */ spec, /** @type {Child[]} */ children = [],
    /** @type {Attributes} */ attributes = {}) => {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
};
const html = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");
const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Changes only what differs, so that focus, selection and scrolling survive a poll.
 * @param {Element} parent @param {Child[]} children
 */
function patch(parent, children) {
  children.forEach((child, index) => {
    const wanted = typeof child === "string" ? new Text(child) : child;
    const present = parent.childNodes[index];
    if (!present) parent.append(wanted);
    else if (present.isEqualNode(wanted)) return;
    else if (present instanceof Element && wanted instanceof Element && present.tagName === wanted.tagName) {
      for (const name of present.getAttributeNames()) if (!wanted.hasAttribute(name)) present.removeAttribute(name);
      for (const {name, value} of wanted.attributes) present.setAttribute(name, value);
      patch(present, [...wanted.childNodes]);
    } else present.replaceWith(wanted);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

const show = (/** @type {string} */ id, /** @type {Child[]} */ ...children) => patch(byId(id), children);
const empty = (/** @type {string} */ text) => html("p.empty", [text]);

/** @param {string[]} headings @param {Child[][]} rows */
const table = (headings, rows) => html("div.scroll", [html("table", [
  html("thead", [html("tr", headings.map((heading) => html("th", [heading])))]),
  html("tbody", rows.map((row) => html("tr", row.map((cell) => html("td", [cell]))))),
])]);

/** @param {number} share @param {string} tone @param {string} text */
const meter = (share, tone, text) => html("span.meter", [
  svg("svg", [svg("rect.track", [], {width: 44, height: 6}), svg(`rect.${tone}`, [], {width: 44 * share, height: 6})],
      {width: 44, height: 6}), text]);

// Text

/** Spells out control characters, as the terminal tools do, and those that would reorder the text around them. */
const printable = (/** @type {string} */ text) => text.replace(/[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (mark) => (mark < "\u0100" ? "\\x" : "\\u") + mark.charCodeAt(0).toString(16).padStart(2, "0"));

/** @param {string} text @param {number} most */
function shortened(text, most) {
  const characters = [...printable(text)];
  return characters.length > most ? characters.slice(0, most - 1).join("") + "…" : characters.join("");
}

const COMPACT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
const compact = (/** @type {number} */ n) => COMPACT.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));
const grouped = (/** @type {number} */ n) => n.toLocaleString("en");
const percent = (/** @type {number} */ share) => share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
const clock = (/** @type {number} */ time) => new Date(time).toLocaleTimeString("en-GB");
const plural = (/** @type {number} */ n, /** @type {string} */ noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} value @param {[string, number][]} units From small to large. */
function inUnits(value, units) {
  const [unit, size] = units.filter(([, size]) => size <= Math.abs(value)).pop() ?? units[0];
  return `${Number((value / size).toPrecision(3))} ${unit}`;
}
const bytes = (/** @type {number} */ n) => inUnits(n, [["B", 1], ["kB", 1e3], ["MB", 1e6], ["GB", 1e9], ["TB", 1e12]]);
/** @type {[string, number][]} */
const TIME_UNITS = [["ms", 1], ["s", 1e3], ["min", 6e4], ["h", 36e5], ["d", 864e5], ["y", 365 * 864e5]];
const span = (/** @type {number} */ ms) => inUnits(ms, TIME_UNITS);

// Figures

/** @template T @param {T[]} items @param {(item: T) => number} value */
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
/** @template T @param {T[]} items @param {(item: T) => number} value */
const most = (items, value) => items.reduce((largest, item) => Math.max(largest, value(item)), 0);
const actorsOf = (/** @type {Operator[]} */ operators) => operators.flatMap((op) => op.actors);
const sources = (/** @type {Job} */ job) => job.operators.filter((op) => op.inputs.length === 0);
const sinks = (/** @type {Job} */ job) => job.operators.filter((op) => op.kind === "sink");

/**
 * How fast `value` grew per second since the poll before. A restart sets counts back, which reads as no growth.
 * @param {Operator} op @param {Actor} actor @param {(actor: Actor) => number} value
 */
function growth(op, actor, value) {
  const was = latest?.before.operators.find(({name}) => name === op.name)?.actors[actor.instance];
  const seconds = latest ? latest.job.uptime_seconds - latest.before.uptime_seconds : 0;
  return was && seconds > 0 ? Math.max(value(actor) - value(was), 0) / seconds : 0;
}

/** @param {Operator[]} operators @param {(actor: Actor) => number} value */
const rate = (operators, value) => sum(operators, (op) => sum(op.actors, (actor) => growth(op, actor, value)));
/** @param {Operator} op @param {Actor} actor @param {"busy_seconds" | "backpressured_seconds"} time */
const share = (op, actor, time) => Math.min(growth(op, actor, (a) => a[time]), 1);

/** The slowest of its running actors; NaN while one has no watermark, and when none runs. */
function lagOf(/** @type {Job} */ job, /** @type {Operator} */ op) {
  const lags = op.actors.filter((actor) => actor.activity !== "finished")
      .map((actor) => Date.parse(job.now) - Date.parse(actor.watermark ?? ""));
  return lags.length ? Math.max(...lags) : NaN;
}

/** @param {Job} job @returns {Sample} */
function sampleOf(job) {
  const waiting = job.operators.filter((op) => op.uses_watermarks);
  const lags = (waiting.length ? waiting : sources(job)).map((op) => /** @type {const} */ ([op.name, lagOf(job, op)]));
  return {
    time: Date.parse(job.now),
    throughput: new Map([["read", rate(sources(job), (a) => a.records.in)],
                         ["written", rate(sinks(job), (a) => a.records.out)]]),
    lag: new Map(lags.filter(([, lag]) => Number.isFinite(lag))),
  };
}

// Diagnosis and totals

/**
 * Flags with a value become buttons that copy them.
 * @param {string} remedy
 */
const withFlags = (remedy) => printable(remedy).split(/(--(?:disorder|idle|advance-after) \d\w*|--time-unit \w+)/)
    .map((part, index) => index % 2 ? html("button.flag", [part], {title: "Copy"}) : part);

/** @param {Diagnosis} diagnosis */
function showDiagnosis({findings, outlook}) {
  const cards = findings.map((finding) => html("article.finding", [
    html("h2", [printable(finding.summary)]),
    html("p.muted", [printable(finding.evidence)]),
    html("p", withFlags(finding.remedy)),
  ], {"data-kind": finding.kind}));
  show("findings", ...(cards.length ? cards : [html("article.finding.healthy", [html("h2", ["Nothing is wrong."])])]));
  show("outlook", ...outlook.map((line) => html("p", [printable(line)])));
}

/** @param {Job} job */
function showTotals(job) {
  const all = actorsOf(job.operators);
  const read = sum(actorsOf(sources(job)), (a) => a.records.in);
  const late = sum(all, (a) => a.records.late);
  const now = sampleOf(job);
  const tiles = [
    ["Read", grouped(read), `${compact(now.throughput.get("read") ?? 0)} a second`],
    ["Written", grouped(sum(actorsOf(sinks(job)), (a) => a.records.out)), `by ${plural(sinks(job).length, "sink")}`],
    ["Late", grouped(late), `${Number((100 * late / (read || 1)).toPrecision(2))}% of those read`],
    ["Rejected", grouped(sum(all, (a) => a.records.rejected)), "could not be used"],
    ["Watermark lag", now.lag.size ? span(Math.max(...now.lag.values())) : "–", "behind the clock"],
    ["State", bytes(sum(all, (a) => a.state_memory_bytes)),
     `and ${bytes(sum(all, (a) => a.state_disk_bytes))} on disk`],
  ];
  show("totals", ...tiles.map(([name, value, note]) =>
    html("div.card", [html("dt", [name]), html("dd.value", [value]), html("dd.muted", [note])])));
}

// Graph

const NODE = {width: 200, height: 76, gapX: 120, gapY: 24};
/** @typedef {{x: number, y: number}} Point */

/**
 * Each operator goes one column past its furthest input, and an edge that skips columns keeps a lane free in them.
 * @param {Operator[]} operators Upstream first.
 */
function layOut(operators) {
  /** @type {Map<string, {column: number, row: number}>} */
  const cells = new Map();
  /** @type {Set<string>} */
  const taken = new Set();
  /** @type {(column: number, row: number) => {column: number, row: number}} */
  const take = (column, row) => {
    while (taken.has(`${column} ${row}`)) ++row;
    taken.add(`${column} ${row}`);
    return {column, row};
  };
  const corner = (/** @type {{column: number, row: number}} */ {column, row}) =>
    ({x: 2 + column * (NODE.width + NODE.gapX), y: 2 + row * (NODE.height + NODE.gapY)});
  const edges = [];
  const nodes = [];
  for (const op of operators) {
    const starts = op.inputs.map((edge) => cells.get(edge.from) ?? {column: 0, row: 0});
    const cell = take(most(starts, ({column}) => column + 1), starts[0]?.row ?? 0);
    cells.set(op.name, cell);
    nodes.push({op, at: corner(cell)});
    for (const [index, start] of starts.entries()) {
      const path = [start];
      for (let column = start.column + 1; column < cell.column; ++column) path.push(take(column, start.row));
      edges.push({op, edge: op.inputs[index], path: [...path, cell].map(corner)});
    }
  }
  const corners = [...nodes.map(({at}) => at), ...edges.flatMap(({path}) => path)];
  return {nodes, edges, width: most(corners, ({x}) => x) + NODE.width + 2,
          height: most(corners, ({y}) => y) + NODE.height + 2};
}

/** @param {Operator} op @param {Point} at */
function drawNode(op, at) {
  const busy = most(op.actors, (actor) => share(op, actor, "busy_seconds"));
  const held = most(op.actors, (actor) => share(op, actor, "backpressured_seconds"));
  const load = busy >= 0.8 ? "busy" : held >= 0.5 ? "backpressured" :
      busy >= 0.1 || rate([op], (a) => a.records.in) > 0 ? "working" : "idle";
  const finished = op.actors.every((actor) => actor.activity === "finished");
  const status = finished ? "finished" : load === "backpressured" ? `waits ${percent(held)}` : `${percent(busy)} busy`;
  const inner = NODE.width - 28;
  return svg(`g.node.${load}`, [
    svg("title", [printable(`${op.name}: ${op.description}`)]),
    svg("rect.box", [], {width: NODE.width, height: NODE.height, rx: 10}),
    svg("text.name", [shortened(op.name, 20)], {x: 14, y: 26}),
    svg("text", [`${op.kind} × ${op.actors.length}`], {x: 14, y: 46}),
    svg("text.end", [status], {x: 14 + inner, y: 46}),
    svg("rect.track", [], {x: 14, y: 57, width: inner, height: 5, rx: 2.5}),
    svg("rect.level", [], {x: 14, y: 57, width: Math.max(inner * Math.max(busy, held), 5), height: 5, rx: 2.5}),
  ], {"transform": `translate(${at.x} ${at.y})`, "data-operator": op.name, "role": "button", "tabindex": 0,
      "aria-pressed": String(op.name === selected)});
}

/** @param {Job} job @param {Operator} op @param {Edge} edge @param {Point[]} path */
function drawEdge(job, op, edge, path) {
  // The sender's count of credits is the live one: an actor that is stuck in a call reports nothing.
  const senders = job.operators.filter(({name}) => name === edge.from);
  const channels = (/** @type {Actor} */ actor) => actor.outputs.filter(({peer}) => peer === op.name);
  const flow = rate(senders, (actor) => sum(channels(actor), ({records}) => records));
  const all = actorsOf(senders).flatMap(channels);
  const fill = most(all, (channel) => channel.credits_used / (channel.credits || 1));
  const hops = path.slice(1).map((to, index) => ({
    x: to.x - NODE.gapX, from: path[index].y + NODE.height / 2, to: to.y + NODE.height / 2}));
  const curves = hops.map(({x, from, to}, index) =>
    `${index ? "L" : "M"}${x} ${from} C${x + 30} ${from} ${x + 6} ${to} ${x + 40} ${to} h${NODE.gapX - 42}`);
  // An operator's inputs meet where they end, so their labels go where they start.
  const last = hops[hops.length - 1];
  const label = op.inputs.length > 1 ? {x: hops[0].x + 40, y: hops[0].from} : {x: last.x + 72, y: last.to};
  const kind = edge.output === "results" ? (edge.route === "direct" ? "" : edge.route) : shortened(edge.output, 12);
  return svg(`g.edge.${fill >= 1 ? "backpressured" : flow > 0 ? "working" : "idle"}`, [
    svg("title", [printable(`${edge.output}, ${edge.route}; the fullest channel is ${percent(fill)} full`)]),
    svg("path", [], {d: `${curves.join(" ")} m-6 -4 l6 4 l-6 4`}),
    svg("text.rate.middle", [`${compact(flow)}/s`], {x: label.x, y: label.y - 8}),
    svg("rect.track", [], {x: label.x - 22, y: label.y + 7, width: 44, height: 5, rx: 2.5}),
    svg("rect.level", [], {x: label.x - 22, y: label.y + 7, width: 44 * fill, height: 5, rx: 2.5}),
    svg("text.middle", [kind], {x: label.x, y: label.y + 26}),
  ]);
}

/** @param {Job} job */
function showGraph(job) {
  const {nodes, edges, width, height} = layOut(job.operators);
  show("graph", svg("svg", [...edges.map(({op, edge, path}) => drawEdge(job, op, edge, path)),
                            ...nodes.map(({op, at}) => drawNode(op, at))], {width, height}));
}

/** @param {Job} job */
function showActors(job) {
  const op = job.operators.find(({name}) => name === selected);
  const hint = "Choose an operator to see its actors. The bar on an edge shows how full its mailbox is.";
  if (!op) return show("actors", html("p.muted", [hint]));
  const actors = op.actors.map((actor) => {
    const busy = share(op, actor, "busy_seconds");
    const held = share(op, actor, "backpressured_seconds");
    return [
      String(actor.instance), actor.activity, compact(growth(op, actor, (a) => a.records.in)),
      compact(growth(op, actor, (a) => a.records.out)), grouped(actor.records.late),
      meter(busy, busy >= 0.8 ? "busy" : "working", percent(busy)), meter(held, "backpressured", percent(held)),
      actor.mailbox_bound ? `${actor.mailbox_depth} of ${actor.mailbox_bound}` : "–", actor.watermark ?? "–",
      grouped(actor.open_windows), bytes(actor.state_memory_bytes + actor.state_disk_bytes),
      html("span", actor.hot_keys.slice(0, 2).map(({key, share}) =>
        html("span.key", [`${shortened(key, 40)} ${percent(share)}`], {title: printable(key)}))),
    ];
  });
  const splits = op.actors.flatMap((actor) => actor.splits.filter(({ended}) => !ended).map((split) => [
    printable(split.name), String(actor.instance), split.idle ? "idle" : "active", grouped(split.records),
    split.watermark ?? "–", split.backlog === null ? "–" : grouped(split.backlog)]));
  const own = op.actors.flatMap((actor) => [
    ...Object.entries(actor.counters).map(([name, value]) => [name, grouped(value)]),
    ...Object.entries(actor.gauges).map(([name, value]) => [name, String(value)]),
    ...Object.entries(actor.histograms).map(([name, h]) => [name, `${plural(h.count, "value")}, up to ${h.max}`]),
  ].map(([name, value]) => [printable(name), String(actor.instance), value]));
  show("actors", html("h3", [printable(op.name), html("small", [printable(op.description)])]),
       table(["Actor", "Activity", "In/s", "Out/s", "Late", "Busy", "Backpressured", "Mailbox", "Watermark", "Windows",
              "State", "Hottest keys"], actors),
       ...(splits.length ? [table(["Split", "Actor", "State", "Records", "Watermark", "Backlog"], splits)] : []),
       ...(own.length ? [table(["Metric", "Actor", "Value"], own)] : []));
}

// Charts

const PLOT = {left: 54, right: 6, top: 8, bottom: 22};

/**
 * A chart's frame, whose axis takes in 0 and `values` and ends on round numbers.
 * @param {string} id @param {number} height @param {number[]} values @param {(value: number) => string} format
 */
function frame(id, height, values, format) {
  const width = Math.max(byId(id).clientWidth, 200);
  const [low, high] = [-most(values, (value) => -value), Math.max(most(values, (value) => value), 2)];
  const unit = format === span ? most(TIME_UNITS, ([, size]) => size <= high - low ? size : 1) : 1;
  const rough = (high - low) / 4;
  const power = unit * 10 ** Math.floor(Math.log10(rough / unit));
  const step = Math.max(power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10), 1);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const y = (/** @type {number} */ value) =>
    PLOT.top + (height - PLOT.top - PLOT.bottom) * (last - value / step) / (last - first);
  const grid = Array.from({length: last - first + 1}, (_, index) => (first + index) * step).flatMap((value) => [
    svg("line.grid", [], {x1: PLOT.left, x2: width - PLOT.right, y1: y(value), y2: y(value)}),
    svg("text.end", [value ? format(value) : "0"], {x: PLOT.left - 8, y: y(value) + 4})]);
  return {
    y,
    x: (/** @type {number} */ share) => PLOT.left + (width - PLOT.left - PLOT.right) * share,
    label: (/** @type {string} */ text, /** @type {number} */ x, /** @type {string} */ anchor) =>
      svg(`text.${anchor}`, [text], {x, y: height - 4}),
    draw: (/** @type {Element[]} */ marks) => svg("svg.chart", [...grid, ...marks], {width, height, role: "img"}),
  };
}

/** @param {"throughput" | "lag"} id @param {(value: number) => string} format @param {string} otherwise */
function showLines(id, format, otherwise) {
  const names = [...new Set(samples.flatMap((sample) => [...sample[id].keys()]))];
  if (!names.length) return show(id, empty(otherwise));
  const {x, y, label, draw} = frame(id, 150, samples.flatMap((sample) => [...sample[id].values()]), format);
  const newest = samples[samples.length - 1];
  const length = Math.max(newest.time - samples[0].time, 30_000);
  const lines = names.flatMap((name, index) => {
    const points = samples.filter((sample) => sample[id].has(name))
        .map((sample) => [x(1 - (newest.time - sample.time) / length), y(sample[id].get(name) ?? 0)]);
    const series = `series-${index % SERIES_COLOURS}`;
    return [svg(`path.area.${series}`, [], {d: `M${points[0][0]},${y(0)} ${points.join(" ")} V${y(0)}`}),
            svg(`polyline.${series}`, [], {points: points.join(" ")})];
  });
  show(id, draw([...lines, label(clock(newest.time - length), x(0), "start"), label(clock(newest.time), x(1), "end")]),
       html("ul.legend", names.map((name, index) => {
         const value = newest[id].get(name);
         return html(`li.series-${index % SERIES_COLOURS}`,
                     [`${shortened(name, 24)} `, html("b", [value === undefined ? "–" : format(value)])]);
       })));
}

/**
 * The largest value in a bucket of weir::Histogram.
 * @param {number} bucket
 */
function upperBound(bucket) {
  const shift = Math.max(Math.floor(bucket / 8), 1) - 1;
  return (bucket - shift * 8 + 1) * 2 ** shift - 1;
}

/**
 * One bar for each doubling.
 * @param {Job} job
 */
function showLateness(job) {
  const series = /** @type {const} */ (["lateness", "partial_lateness"]).map((field) => {
    /** @type {number[]} */
    const bins = Array(65).fill(0);
    for (const actor of actorsOf(job.operators))
      actor[field].buckets.forEach((count, bucket) => bins[Math.ceil(Math.log2(upperBound(bucket) + 1))] += count);
    return bins;
  });
  const [late, partly] = series;
  const totals = late.map((count, bin) => count + partly[bin]);
  const used = [...totals.keys()].filter((bin) => totals[bin] > 0);
  if (!used.length) return show("lateness", empty("No record has been late."));
  const count = Math.max(used[used.length - 1] - used[0] + 1, 6);
  const {x, y, label, draw} = frame("lateness", 150, totals, compact);
  const marks = Array.from({length: count}, (_, index) => {
    const bin = used[0] + index;
    const bound = span(Number((2 ** bin).toPrecision(2)));
    /** @type {(colour: string, from: number, to: number) => Element} */
    const bar = (colour, from, to) => svg(`rect.${colour}`,
        [svg("title", [`${plural(to - from, "record")}, up to about ${bound}`])],
        {x: x((index + 0.08) / count), width: x(0.84 / count) - x(0), y: y(to), height: y(from) - y(to), rx: 2});
    return [bar("series-1", 0, late[bin] ?? 0), bar("series-2", late[bin] ?? 0, totals[bin] ?? 0),
            ...(index % Math.ceil(count / 4) ? [] : [label(`< ${bound}`, x((index + 0.5) / count), "middle")])];
  });
  show("lateness", draw(marks.flat()), html("ul.legend", ["late ", "partly late "].map((name, index) =>
    html(`li.series-${index + 1}`, [name, html("b", [grouped(sum(series[index], Number))])]))));
}

/** @param {Job} job */
function showCheckpoints(job) {
  const history = job.checkpoints;
  show("checkpoint-counts",
       `${grouped(job.checkpoints_completed)} completed, ${grouped(job.checkpoints_failed)} failed`);
  byId("checkpoint-chart").hidden = !history.length;
  if (!history.length)
    return show("checkpoints", empty(job.checkpointing ? "None yet." : "This job takes none. Pass --checkpoint-dir."));
  const outcome = (/** @type {Checkpoint} */ c) => c.error ? `failed: ${printable(c.error)}` :
      c.in_progress ? "under way" : c.savepoint ? "savepoint" : c.unaligned ? "unaligned" : "aligned";
  const {x, y, label, draw} = frame("checkpoint-chart", 150, history.map(({duration}) => duration), span);
  const slots = Math.max(history.length, 30);
  const bars = history.map((c, index) => svg(`rect.${c.error ? "busy" : c.in_progress ? "idle" : "series-0"}`,
      [svg("title", [`${c.id.number}: ${span(c.duration)}, ${outcome(c)}`])],
      {x: x(index / slots), width: x(0.75 / slots) - x(0), y: y(c.duration) - 1, height: y(0) - y(c.duration) + 1}));
  const caption = `durations since ${clock(Date.parse(history[0].started))}`;
  show("checkpoint-chart", draw([...bars, label(caption, x(0), "start")]));
  const rows = history.slice(-4).reverse().map((c) => [String(c.id.number), clock(Date.parse(c.started)),
    span(c.duration), bytes(c.written_bytes), bytes(c.total_bytes), outcome(c)]);
  show("checkpoints", table(["Number", "Started", "Took", "Wrote", "Size", "Outcome"], rows));
}

// Polling

/** @param {string} state @param {string} notice */
function showState(state, notice) {
  show("state", state);
  document.body.dataset.state = state;
  show("notice", notice);
  byId("notice").hidden = !notice;
}

function render() {
  if (!latest) return;
  const {job, diagnosis} = latest;
  document.title = `${printable(job.name)} · Weir`;
  show("name", printable(job.name));
  show("uptime", `up ${span(Math.round(job.uptime_seconds) * 1000)} · ${plural(job.restarts, "restart")}`);
  showDiagnosis(diagnosis);
  showTotals(job);
  showGraph(job);
  showActors(job);
  showLines("throughput", compact, "Measuring…");
  showLines("lag", span, "There is no watermark yet.");
  showLateness(job);
  showCheckpoints(job);
}

/** @param {string} path */
async function get(path) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 10 * POLL_MS);
  const response = await fetch(path, {signal: abort.signal});
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

async function poll() {
  /** @type {[Job, Diagnosis] | undefined} */
  const answer = await Promise.all([get("api/job"), get("api/why")]).catch(() => undefined);
  setTimeout(poll, POLL_MS);
  if (!answer) return showState("unreachable", "The job does not answer and may have ended. Its last figures stay.");
  const [job, diagnosis] = answer;
  // A shorter uptime is another process at the same address.
  const before = latest && latest.job.uptime_seconds <= job.uptime_seconds ? latest.job : undefined;
  latest = {before: before ?? job, job, diagnosis};
  samples = before ? [...samples, sampleOf(job)].filter(({time}) => time > Date.parse(job.now) - HISTORY_MS) : [];
  showState(job.state, job.last_error && `Last error: ${printable(job.last_error)}`);
  render();
}

/** @param {Event} event */
function activate(event) {
  if (!(event.target instanceof Element)) return;
  const flag = event.target.closest(".flag");
  // Only secure origins have a clipboard, so the flag is selected too.
  if (flag) getSelection()?.selectAllChildren(flag);
  if (flag) navigator.clipboard?.writeText(flag.textContent ?? "").catch(() => {});
  const name = event.target.closest(".node")?.getAttribute("data-operator");
  if (!name) return;
  event.preventDefault();
  selected = name === selected ? null : name;
  render();
}

addEventListener("click", activate);
addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && activate(event));
addEventListener("resize", render);
poll();
