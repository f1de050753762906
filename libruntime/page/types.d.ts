// What /api/all gives, as far as the page uses it, and what the scripts share.

type Histogram = {buckets: number[], count: number, max: number};
type Counts = {in: number, out: number, late: number, partly_late: number, rejected: number};
type Channel = {peer: string, instance: number, records: number, credits_used: number, credits: number};
type Split = {name: string, records: number, watermark: string | null, backlog: number | null,
  quiet_since: string | null, idle: boolean, ended: boolean};
type RecentRow = {late: boolean, seen: string, where: string, cause: string, text: string};
type Actor = {instance: number, node: string, activity: string, records: Counts, mailbox_depth: number,
  mailbox_bound: number, busy_seconds: number, backpressured_seconds: number, watermark: string | null,
  open_windows: number, state_memory_bytes: number, state_disk_bytes: number, lateness: Histogram,
  partial_lateness: Histogram, inputs: Channel[], outputs: Channel[], splits: Split[],
  hot_keys: {key: string, share: number}[], recent_rows: RecentRow[], counters: Record<string, number>,
  gauges: Record<string, number>, histograms: Record<string, Histogram>};
type Edge = {from: string, output: string, route: string};
type Operator = {name: string, kind: string, description: string, uses_watermarks: boolean, backlog_unit: string,
  inputs: Edge[], actors: Actor[]};
type Checkpoint = {id: {number: number}, started: string, duration: number, written_bytes: number,
  total_bytes: number, unaligned: boolean, savepoint: boolean, in_progress: boolean, error: string};
type Job = {name: string, state: string, now: string, uptime_seconds: number, restarts: number, attempt: number,
  last_error: string, last_error_at: string | null, results: number, committed_results: number, sql: string,
  worker: boolean, coordinator_page: string, checkpointing: boolean, checkpoints_completed: number,
  checkpoints_failed: number, checkpoints: Checkpoint[], nodes: string[], operators: Operator[]};
type Finding = {kind: string, summary: string, evidence: string, remedy: string};
type Diagnosis = {findings: Finding[], outlook: string[]};
type Overview = {job: Job, why: Diagnosis, with_rows: boolean};

type Totals = {read: number, results: number, late: number, rejected: number};
type Sample = {time: number, totals: Totals, throughput: Map<string, number>, lag: Map<string, number>};

type Child = Node | string;
type Attributes = Record<string, string | number>;
/** A table's cell. It sorts by `value`, or else by its text. */
type Cell = string | {shown: Child, value: number | string};

type Point = {x: number, y: number};
type Size = {width: number, height: number};
type Layout = Size & {box: Size, nodes: Map<string, Point>, edges: Map<string, Point & {points: Point[]}>};

/** The layout library. A build without it lacks this. */
declare var dagre: {graphlib: {Graph: new (options: object) => any}, layout(graph: object): void} | undefined;
