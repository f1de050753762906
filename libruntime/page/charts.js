// The charts of throughput, lag, lateness and checkpoints.
import {byId, empty, html, show, svg} from "./dom.js";
import {actorsOf, most, samples, sum} from "./figures.js";
import {figure, table, wrapped} from "./table.js";
import {TIME_UNITS, bytes, clock, compact, grouped, plural, printable, shortened, span} from "./text.js";

const SERIES_COLOURS = 5;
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
export function showLines(id, format, otherwise) {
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
export function showLateness(job) {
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
export function showCheckpoints(job) {
  const history = job.checkpoints;
  show("checkpoint-counts",
       `${grouped(job.checkpoints_completed)} completed, ${grouped(job.checkpoints_failed)} failed`);
  byId("checkpoint-chart").hidden = !history.length;
  if (!history.length)
    return show("checkpoints", empty(job.checkpointing ? "None yet." : "This job takes none. Pass --checkpoint-dir."));
  const outcome = (/** @type {Checkpoint} */ c) => c.error ? `failed: ${c.error}` :
      c.in_progress ? "under way" : c.savepoint ? "savepoint" : c.unaligned ? "unaligned" : "aligned";
  const {x, y, label, draw} = frame("checkpoint-chart", 150, history.map(({duration}) => duration), span);
  const slots = Math.max(history.length, 30);
  const bars = history.map((c, index) => svg(`rect.${c.error ? "busy" : c.in_progress ? "idle" : "series-0"}`,
      [svg("title", [`${c.id.number}: ${span(c.duration)}, ${printable(outcome(c))}`])],
      {x: x(index / slots), width: x(0.75 / slots) - x(0), y: y(c.duration) - 1, height: y(0) - y(c.duration) + 1}));
  const caption = `durations since ${clock(Date.parse(history[0].started))}`;
  show("checkpoint-chart", draw([...bars, label(caption, x(0), "start")]));
  const rows = history.slice(-4).reverse().map((c) => [String(c.id.number), c.error ? wrapped(outcome(c)) : outcome(c),
    clock(Date.parse(c.started)), figure(c.duration, span),
    figure(c.written_bytes, bytes), figure(c.total_bytes, bytes)]);
  show("checkpoints", table("checkpoints", ["Number", "Outcome", "Started", "Took", "Wrote", "Size"], rows));
}
