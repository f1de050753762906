// Asks the job for its figures, and answers the reader's clicks.
import {showActors} from "./actors.js";
import {showCheckpoints, showLateness, showLines} from "./charts.js";
import {byId} from "./dom.js";
import {hasEnded, remember} from "./figures.js";
import {showGraph} from "./graph.js";
import {showNodes, showRows, showSql} from "./panels.js";
import {showDiagnosis, showHeader, showState, showTotals} from "./summary.js";
import {sortBy} from "./table.js";
import {compact, span} from "./text.js";

const POLL_MS = 1000;

/** @type {Overview | undefined} */
let latest;
/**
 * The name of the operator whose actors are shown.
 * @type {?string}
 */
let selected = null;
let token = "";
/** @type {AbortController | undefined} */
let watch;

function render() {
  if (!latest) return;
  const {job, why, with_rows} = latest;
  showDiagnosis(job, why);
  showTotals(job);
  showRows(job, with_rows);
  showGraph(job, selected);
  showActors(job, selected);
  showNodes(job);
  showSql(job);
  showLines("throughput", compact, "Measuring…");
  showLines("lag", span, "There is no watermark yet.");
  showLateness(job);
  showCheckpoints(job);
}

/** @param {Overview} overview */
function take(overview) {
  // An answer may be overtaken by the one that tells of the end.
  if (latest && hasEnded(latest.job) && overview.job.now <= latest.job.now) return;
  latest = overview;
  remember(overview.job);
  showHeader(overview.job);
  render();
}

/**
 * Gives nothing if there is no answer.
 * @param {string} path @param {AbortSignal} signal @returns {Promise<Overview | undefined>}
 */
async function get(path, signal) {
  try {
    const headers = token ? {Authorization: `Bearer ${token}`} : undefined;
    const response = await fetch(path, {signal, cache: "no-store", headers});
    const answer = response.ok ? await response.json() : undefined;
    return answer?.job ? answer : undefined;
  } catch {
    return undefined;
  }
}

/** A job exits as soon as it has ended, so a request must be waiting for its last figures by then. */
async function watchForEnd() {
  watch = new AbortController();
  const last = await get("api/end", watch.signal);
  watch = undefined;
  if (last) take(last);
}

async function poll() {
  if (!watch && !(latest && hasEnded(latest.job))) watchForEnd();
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 10 * POLL_MS);
  const overview = await get("api/all", abort.signal);
  setTimeout(poll, POLL_MS);
  if (overview) take(overview);
  else if (!latest || !hasEnded(latest.job))
    showState("unreachable", "The job does not answer. It may have been killed, or be cut off. Its last figures stay.");
}

/** @param {Event} event */
function activate(event) {
  if (!(event.target instanceof Element)) return;
  const flag = event.target.closest(".flag");
  // Only secure origins have a clipboard, so the flag is selected too.
  if (flag) getSelection()?.selectAllChildren(flag);
  if (flag) navigator.clipboard?.writeText(flag.textContent ?? "").catch(() => {});
  const heading = event.target.closest(".sort");
  const name = event.target.closest(".node")?.getAttribute("data-operator");
  if (!heading && !name) return;
  event.preventDefault();
  if (heading) sortBy(heading);
  else selected = name === selected ? null : name ?? null;
  render();
  if (name && selected) byId("actors").scrollIntoView({block: "nearest"});
}

/** @param {Event} event */
function useToken(event) {
  event.preventDefault();
  token = /** @type {HTMLInputElement} */ (byId("token")).value;
  byId("token-hint").textContent = "If no rows appear, that is not the job's token, or the job has none.";
  watch?.abort();
}

addEventListener("click", activate);
addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && activate(event));
addEventListener("resize", render);
byId("token-form").addEventListener("submit", useToken);
poll();
