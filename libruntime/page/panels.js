// The cards that only some jobs have: nodes, SQL, and late and rejected rows.
import {byId, html, show} from "./dom.js";
import {growth, most, samples, share, sum} from "./figures.js";
import {figure, named, table, wrapped} from "./table.js";
import {bytes, clock, compact, grouped, percent, printable} from "./text.js";

const MOST_ROWS = 10;

/** @param {Job} job */
export function showNodes(job) {
  byId("nodes-card").hidden = !job.nodes.length;
  const rows = job.nodes.map((node, index) => {
    const here = job.operators.flatMap((op) =>
      op.actors.filter((actor) => actor.node === node).map((actor) => ({op, actor})));
    return [
      named(node), index === 0 ? "coordinator" : "worker", figure(here.length, grouped),
      figure(sum(here, ({op, actor}) => growth(op, actor, (a) => a.records.in)), compact),
      figure(most(here, ({op, actor}) => share(op, actor, "busy_seconds")), percent),
      figure(sum(here, ({actor}) => actor.state_memory_bytes + actor.state_disk_bytes), bytes),
    ];
  });
  show("nodes", table("nodes", ["Node", "Role", "Actors", "In/s", "Busiest actor", "State"], rows));
}

/** @param {Job} job */
export function showSql(job) {
  byId("sql-card").hidden = !job.sql;
  show("sql", job.sql.trim().replaceAll("\t", "  ").split(/\r?\n/).map(printable).join("\n"));
}

/** @param {Job} job @param {boolean} permitted */
export function showRows(job, permitted) {
  const {late, rejected} = samples[samples.length - 1].totals;
  byId("rows-card").hidden = late + rejected === 0;
  byId("token-form").hidden = permitted;
  if (!permitted) return show("rows");
  const all = job.operators.flatMap((op) =>
    op.actors.flatMap((actor) => actor.recent_rows.map((row) => ({op, row}))));
  all.reverse().sort((a, b) => Date.parse(b.row.seen) - Date.parse(a.row.seen));
  // Some of each kind, so that a flood of one does not hide the other.
  const shown = [false, true].flatMap((late) => all.filter(({row}) => row.late === late).slice(0, MOST_ROWS / 2));
  const rows = shown.map(({op, row}) => [
    row.late ? "late" : "rejected", wrapped(row.text || "–"),
    wrapped(row.where ? `${row.where}: ${row.cause}` : row.cause),
    named(op.name, 30), clock(Date.parse(row.seen))]);
  show("rows", rows.length ? table("rows", ["Kind", "Row", "Why", "Operator", "Seen"], rows) :
      html("p.muted", ["There has been none since the job last started."]));
}
