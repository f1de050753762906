// What the page has seen of the job, and the rates and totals that follow from it.

const HISTORY_MS = 300_000;
/** Rates are means over so many polls, so that one record every few seconds reads as a steady flow. */
const POLLS_FOR_A_RATE = 10;

/**
 * The latest polls of the present attempt, oldest first. Counts go back at a restart, so no rate spans one.
 * @type {Job[]}
 */
let polls = [];
/** @type {Sample[]} */
export let samples = [];
let uptime = 0;

/** @template T @param {T[]} items @param {(item: T) => number} value */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
/** @template T @param {T[]} items @param {(item: T) => number} value */
export const most = (items, value) => items.reduce((largest, item) => Math.max(largest, value(item)), 0);
export const actorsOf = (/** @type {Operator[]} */ operators) => operators.flatMap((op) => op.actors);
export const sources = (/** @type {Job} */ job) => job.operators.filter((op) => op.inputs.length === 0);
export const hasEnded = (/** @type {Job} */ job) => ["finished", "stopped", "failed"].includes(job.state);

/** @param {Job} job */
export function remember(job) {
  // A shorter uptime is another process at the same address.
  if (job.uptime_seconds < uptime) [polls, samples] = [[], []];
  uptime = job.uptime_seconds;
  const settled = job.state === "running" && actorsOf(job.operators).every(({activity}) => activity !== "starting");
  polls = settled ? [...polls.filter(({attempt}) => attempt === job.attempt).slice(-POLLS_FOR_A_RATE), job] : [];
  samples = [...samples, sampleOf(job)].filter(({time}) => time > Date.parse(job.now) - HISTORY_MS);
}

/**
 * How fast `value` grew per second since an earlier poll.
 * @param {Operator} op @param {Actor} actor @param {(actor: Actor) => number} value
 */
export function growth(op, actor, value, before = polls[0]) {
  const was = before?.operators.find(({name}) => name === op.name)?.actors[actor.instance];
  const seconds = was ? uptime - before.uptime_seconds : 0;
  return was && seconds > 0 ? Math.max(value(actor) - value(was), 0) / seconds : 0;
}

/** @param {Operator[]} operators @param {(actor: Actor) => number} value */
export const rate = (operators, value) =>
  sum(operators, (op) => sum(op.actors, (actor) => growth(op, actor, value)));
/** @param {Operator} op @param {Actor} actor @param {"busy_seconds" | "backpressured_seconds"} time */
export const share = (op, actor, time) => Math.min(growth(op, actor, (a) => a[time], polls.at(-3)), 1);

/** The slowest of its running actors; NaN while one has no watermark, and when none runs. */
function lagOf(/** @type {Job} */ job, /** @type {Operator} */ op) {
  const lags = op.actors.filter((actor) => actor.activity !== "finished")
      .map((actor) => Date.parse(job.now) - Date.parse(actor.watermark ?? ""));
  return lags.length ? Math.max(...lags) : NaN;
}

/**
 * After a restart the job counts its way back up from a checkpoint. Until it has, the totals stand still.
 * @param {Job} job @returns {Totals}
 */
function totalsOf(job) {
  const all = actorsOf(job.operators);
  const former = hasEnded(job) && job.state !== "failed" ? undefined : samples.at(-1)?.totals;
  return {
    read: Math.max(sum(actorsOf(sources(job)), (a) => a.records.in), former?.read ?? 0),
    results: Math.max(job.results, former?.results ?? 0),
    late: Math.max(sum(all, (a) => a.records.late), former?.late ?? 0),
    rejected: Math.max(sum(all, (a) => a.records.rejected), former?.rejected ?? 0),
  };
}

/** @param {Job} job @returns {Sample} */
function sampleOf(job) {
  const time = Date.parse(job.now);
  const totals = totalsOf(job);
  const before = polls.length > 1 ? samples.at(1 - polls.length) : undefined;
  /** @type {Map<string, number>} */
  const throughput = new Map();
  if (before && time > before.time) {
    for (const count of /** @type {const} */ (["read", "results"]))
      throughput.set(count, 1000 * (totals[count] - before.totals[count]) / (time - before.time));
  }
  const waiting = job.operators.filter((op) => op.uses_watermarks);
  const lags = (waiting.length ? waiting : sources(job)).map((op) => /** @type {const} */ ([op.name, lagOf(job, op)]));
  return {time, totals, throughput, lag: new Map(lags.filter(([, lag]) => Number.isFinite(lag)))};
}
