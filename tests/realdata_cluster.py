#!/usr/bin/env python3
"""Runs queries on three nodes that fail in seven ways, and compares what they commit with the expected answers.

The queries are a JSON list of {"name", "input", "args", "expected", "late"}. Both files are gzipped, and relative to
that list. Each scenario gets another query. The partition needs root.
"""

import argparse
import gzip
import itertools
import json
import math
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from conftest import Process
from e2e.cluster import LOOPBACK_SCENARIOS, Cluster, partitioned, service, standby_takes_over
from support import committed

SCENARIOS = [*LOOPBACK_SCENARIOS, standby_takes_over, partitioned]


def in_order(lines):
    """Each row without its sum, and that sum, which may differ by rounding."""
    rows = [json.loads(line, parse_int=float) for line in lines]
    return sorted((json.dumps({**r, "sum": r.get("sum") is None}, sort_keys=True), r.get("sum") or 0) for r in rows)


def differences(query, base, folder):
    wanted = in_order(gzip.decompress((base / query["expected"]).read_bytes()).splitlines())
    got, late = in_order(committed(folder / "output")), len(committed(folder / "late-output"))
    found = [f"{len(got)} rows, expected {len(wanted)}"] if len(got) != len(wanted) else []
    found += [f"{late} late records, expected {query['late']}"] if late != query["late"] else []
    for ours, theirs in zip(got, wanted, strict=False):
        if ours[0] != theirs[0] or not math.isclose(ours[1], theirs[1], rel_tol=1e-9, abs_tol=1e-12):
            return [*found, f"{ours}, expected {theirs}"]
    return found


def check(scenario, query, options, folder):
    """Returns the problems, and the seconds that each recovery took."""
    packed, numbers = options.queries.parent / query["input"], itertools.count()
    with ExitStack() as running:

        def start(*command, **popen):
            process = Process(list(map(str, command)), folder / f"node-{next(numbers)}", **popen)
            running.callback(process.kill)
            return process

        cluster = Cluster(start, options.weir, folder, packed.stem, gzip.decompress(packed.read_bytes()), query["args"])
        try:
            if scenario is standby_takes_over:
                running.enter_context(service("etcd", folder))
            if scenario is partitioned:
                # The first start installs the server, which cannot be done from inside the namespaces.
                with service("s3", folder / "first"):
                    pass
            scenario(cluster)
        except (AssertionError, OSError, subprocess.SubprocessError) as failure:
            return [str(failure), *(log.read_text("utf-8") for log in sorted(folder.glob("node-*.err")))], []
    return differences(query, options.queries.parent, folder), cluster.recoveries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir program")
    parser.add_argument("queries", type=Path, help="queries.json")
    parser.add_argument("--all", action="store_true", help="every query in each scenario that needs no server")
    parser.add_argument("--only", choices=[scenario.__name__ for scenario in SCENARIOS], help="one scenario")
    options = parser.parse_args()

    queries = json.loads(options.queries.read_text("utf-8"))
    # Spread over the list, whose neighbours share their input.
    runs = [(scenario, queries[i * len(queries) // len(SCENARIOS)]) for i, scenario in enumerate(SCENARIOS)]
    if options.all:
        runs = [*itertools.product(LOOPBACK_SCENARIOS, queries), *runs[len(LOOPBACK_SCENARIOS) :]]
    runs, failed = [run for run in runs if options.only in (None, run[0].__name__)], 0
    for scenario, query in runs:
        with tempfile.TemporaryDirectory(prefix="weir-cluster-") as folder:
            problems, recoveries = check(scenario, query, options, Path(folder))
        failed += bool(problems)
        notes = [*(f"(recovered in {took:.2f} s)" for took in recoveries), *(f"\n    {line}" for line in problems)]
        print("FAIL" if problems else "ok  ", scenario.__name__, query["name"], *notes, flush=True)
    print(f"{len(runs) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
