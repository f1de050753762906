// The top of the page: the job's state, its findings and its totals.
import {byId, html, show} from "./dom.js";
import {actorsOf, hasEnded, samples, sum} from "./figures.js";
import {bytes, clock, compact, grouped, plural, printable, shortened, span} from "./text.js";

/** @param {string} state @param {string} notice */
export function showState(state, notice) {
  show("state", state);
  document.body.dataset.state = state;
  show("notice", notice);
  byId("notice").hidden = !notice;
}

/** @param {Job} job */
export function showHeader(job) {
  document.title = `${shortened(job.name, 60)} · Weir`;
  document.body.classList.toggle("worker", job.worker);
  document.body.classList.toggle("unstarted", !job.operators.length);
  show("name", shortened(job.name, 80));
  const when = job.restarts && job.last_error_at && job.state !== "failed" ?
      `, the last at ${clock(Date.parse(job.last_error_at))}` : "";
  const time = `${hasEnded(job) ? "ran for" : "up"} ${span(Math.round(job.uptime_seconds) * 1000)}`;
  show("uptime", `${time} · ${plural(job.restarts, "restart")}${when}`);
  byId("uptime").title = when && printable(job.last_error);
  const ending = `The job ${job.state} at ${clock(Date.parse(job.now))}. These are its last figures.`;
  showState(job.state, hasEnded(job) ? ending : "");
}

/**
 * Flags with a value become buttons that copy them.
 * @param {string} remedy
 */
const withFlags = (remedy) => printable(remedy).split(/(--(?:disorder|idle|advance-after) \d\w*|--time-unit \w+)/)
    .map((part, index) => index % 2 ? html("button.flag", [part], {title: "Copy"}) : part);

/** @param {Job} job @param {Finding} finding */
function remedyOf(job, finding) {
  if (finding.kind !== "worker" || !job.coordinator_page) return withFlags(finding.remedy);
  return [html("a", ["Open the coordinator's page"], {href: `http://${job.coordinator_page}/`})];
}

/** @param {Job} job @param {Diagnosis} diagnosis */
export function showDiagnosis(job, {findings, outlook}) {
  const cards = findings.map((finding) => html("article.finding", [
    html("h2", [printable(finding.summary)]),
    html("p.muted", finding.evidence.split("\n").flatMap((line) => [printable(line), "\n"])),
    html("p", remedyOf(job, finding)),
  ], {"data-kind": finding.kind}));
  const calm = job.state === "starting" ? "The job is starting." : "Nothing is wrong.";
  show("findings", ...(cards.length ? cards : [html("article.finding.healthy", [html("h2", [calm])])]));
  show("outlook", ...(hasEnded(job) ? [] : outlook).map((line) => html("p", [printable(line)])));
}

/** @param {Job} job */
export function showTotals(job) {
  const all = actorsOf(job.operators);
  const {totals, throughput, lag} = samples[samples.length - 1];
  const pace = throughput.get("read");
  const flow = pace === undefined ? "measuring…" : `${compact(pace)} a second`;
  const committed = job.committed_results < totals.results ? grouped(job.committed_results) : "all";
  const tiles = [
    ["Read", grouped(totals.read), hasEnded(job) ? "in all" : flow],
    ["Results", grouped(totals.results), totals.results ? `${committed} committed` : "none yet"],
    ["Late", grouped(totals.late), `${Number((100 * totals.late / (totals.read || 1)).toPrecision(2))}% of those read`],
    ["Rejected", grouped(totals.rejected), "could not be used"],
    ["Watermark lag", lag.size ? span(Math.max(...lag.values())) : "–", "behind the clock"],
    ["State", bytes(sum(all, (a) => a.state_memory_bytes)),
     `and ${bytes(sum(all, (a) => a.state_disk_bytes))} on disk`],
  ];
  show("totals", ...tiles.map(([name, value, note]) =>
    html("div.card", [html("dt", [name]), html("dd.value", [value]), html("dd.muted", [note])])));
}
