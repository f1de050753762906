// Draws the job's operators and the edges between them.
import {byId, show, svg} from "./dom.js";
import {actorsOf, hasEnded, most, rate, share, sum} from "./figures.js";
import {LABEL, edgeName, layOut} from "./layout.js";
import {compact, percent, printable, shortened} from "./text.js";

const CHARACTER_WIDTH = 8;
/** Below this the text is too small, so the graph scrolls instead. */
const LEAST_SCALE = 0.6;

/**
 * One line or two, broken at a space if there is one.
 * @param {string} name @param {number} length
 */
function linesOf(name, length) {
  const characters = [...printable(name)];
  if (characters.length <= length) return [characters.join("")];
  const space = characters.lastIndexOf(" ", length - 1);
  const cut = space > length / 3 ? space + 1 : length;
  return [characters.slice(0, cut).join(""), shortened(characters.slice(cut).join(""), length)];
}

/** @param {Job} job @param {Operator} op @param {Point} centre @param {Size} box @param {boolean} selected */
function drawNode(job, op, centre, box, selected) {
  const busy = most(op.actors, (actor) => share(op, actor, "busy_seconds"));
  const held = most(op.actors, (actor) => share(op, actor, "backpressured_seconds"));
  const load = busy >= 0.8 ? "busy" : held >= 0.5 ? "backpressured" :
      busy >= 0.1 || rate([op], (a) => a.records.in) > 0 ? "working" : "idle";
  const finished = op.actors.every((actor) => actor.activity === "finished");
  const status = hasEnded(job) ? `${compact(sum(op.actors, (a) => a.records.in))} in` : finished ? "finished" :
      load === "backpressured" ? `waits ${percent(held)}` : `${percent(busy)} busy`;
  const inner = box.width - 24;
  const lines = linesOf(op.name, Math.floor(inner / CHARACTER_WIDTH));
  return svg(`g.node.${load}`, [
    svg("title", [printable(`${op.name}: ${op.description}`)]),
    svg("rect.box", [], {...box, rx: 10}),
    svg("text.name", lines.map((line, row) => svg("tspan", [line], {x: 12, y: 38 - 8 * lines.length + 16 * row}))),
    svg("text", [`${op.kind} × ${op.actors.length}`], {x: 12, y: 59}),
    svg("text.end", [status], {x: 12 + inner, y: 59}),
    svg("rect.track", [], {x: 12, y: 68, width: inner, height: 5, rx: 2.5}),
    svg("rect.level", [], {x: 12, y: 68, width: Math.max(inner * Math.max(busy, held), 5), height: 5, rx: 2.5}),
  ], {"transform": `translate(${centre.x - box.width / 2} ${centre.y - box.height / 2})`, "data-operator": op.name,
      "role": "button", "tabindex": 0, "aria-pressed": String(selected)});
}

/**
 * A line with round corners and an arrowhead.
 * @param {Point[]} points
 */
function arrowThrough(points) {
  const corners = points.slice(1, -1).map(({x, y}, index) => {
    const next = points[index + 2];
    return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  const [before, tip] = points.slice(-2);
  const angle = Math.atan2(tip.y - before.y, tip.x - before.x);
  const barbs = [-0.5, 0.5].map((turn) =>
    `M${tip.x} ${tip.y} l${-7 * Math.cos(angle + turn)} ${-7 * Math.sin(angle + turn)}`);
  return `M${points[0].x} ${points[0].y} ${corners.join(" ")} L${tip.x} ${tip.y} ${barbs.join(" ")}`;
}

/** @param {Job} job @param {Operator} op @param {Edge} edge @param {Point & {points: Point[]}} place */
function drawEdge(job, op, edge, {x, y, points}) {
  // The sender's count of credits is the live one: an actor that is stuck in a call reports nothing.
  const senders = job.operators.filter(({name}) => name === edge.from);
  const channels = (/** @type {Actor} */ actor) => actor.outputs.filter(({peer}) => peer === op.name);
  const sent = (/** @type {Actor} */ actor) => sum(channels(actor), ({records}) => records);
  const flow = rate(senders, sent);
  const fill = most(actorsOf(senders).flatMap(channels), (channel) => channel.credits_used / (channel.credits || 1));
  const kind = edge.output === "results" ? (edge.route === "direct" ? "" : edge.route) : shortened(edge.output, 12);
  const height = kind ? LABEL.height - 4 : 30;
  const amount = hasEnded(job) ? compact(sum(actorsOf(senders), sent)) : `${compact(flow)}/s`;
  const top = y - height / 2;
  return svg(`g.edge.${fill >= 1 ? "backpressured" : flow > 0 ? "working" : "idle"}`, [
    svg("title", [printable(`${edge.output}, ${edge.route}; the fullest channel is ${percent(fill)} full`)]),
    svg("path", [], {d: arrowThrough(points)}),
    svg("rect.label", [], {x: x - 30, y: top, width: 60, height, rx: 6}),
    svg("text.rate.middle", [amount], {x, y: top + 14}),
    svg("rect.track", [], {x: x - 22, y: top + 20, width: 44, height: 5, rx: 2.5}),
    svg("rect.level", [], {x: x - 22, y: top + 20, width: 44 * fill, height: 5, rx: 2.5}),
    svg("text.middle", [kind], {x, y: top + 37}),
  ]);
}

/** @param {Job} job @param {?string} selected */
export function showGraph(job, selected) {
  if (!job.operators.length) return show("graph");
  const room = byId("graph").clientWidth;
  const {nodes, edges, box, width, height} = layOut(job.operators, room);
  const scale = Math.min(Math.max(room / width, LEAST_SCALE), 1);
  const lines = job.operators.flatMap((op) => op.inputs.flatMap((edge, input) => {
    const place = edges.get(edgeName(op, input));
    return place ? [drawEdge(job, op, edge, place)] : [];
  }));
  const boxes = job.operators.map((op) =>
    drawNode(job, op, /** @type {Point} */ (nodes.get(op.name)), box, op.name === selected));
  show("graph", svg("svg", [...lines, ...boxes],
                    {width: width * scale, height: height * scale, viewBox: `0 0 ${width} ${height}`}));
}
