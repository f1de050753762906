#!/usr/bin/env python3
"""Checks the advice on disorder: each --disorder that a query is advised must keep what it promises.

usage: realdata_advice.py PATH_TO_WEIR QUERIES.json

Each query has a "name", an "input" relative to the queries file, and "args" for `weir window`.
"""

import json
import re
import subprocess
import sys
from pathlib import Path


def run(weir, source, args):
    """Returns the closing summary and advice, and how many records were late and partly late."""
    command = [weir, "window", "--input", source, *args]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=300)
    if done.returncode != 0:
        sys.exit(f"exit status {done.returncode}: {done.stderr}")
    closing = done.stderr[done.stderr.index("finished: ") :]
    counts = [re.search(rf", {name} ([\d,]*\d)", closing) for name in ("late", "partly late")]
    return closing, *(int(count[1].replace(",", "")) if count else 0 for count in counts)


def with_disorder(args, disorder):
    at = args.index("--disorder") if "--disorder" in args else len(args)
    return [*args[:at], "--disorder", disorder, *args[at + 2 :]]


def check(weir, source, args):
    """Yields whether each promise was kept, and what was seen."""
    closing, late, partly_late = run(weir, source, args)
    if late == partly_late == 0:
        yield "--disorder" not in closing, "nothing is late, so there is no advice"
    # What is said after the flag, whether the partly late count as lost, and how many may be lost.
    promises = [("(?:would have kept them )?all", False, 0)] if late else []
    if "99%" in closing:
        promises.append(("would have kept 99%", False, late // 100))
    if partly_late or "every record" in closing:
        promises.append(("would have put every record", True, 0))
    for words, whole, allowed in promises:
        advice = re.search(rf"--disorder (\w+) {words}", closing)
        if not advice:
            yield False, f"no advice says {words!r}"
            continue
        _, late_after, partly_late_after = run(weir, source, with_disorder(args, advice[1]))
        before, after = (late + partly_late, late_after + partly_late_after) if whole else (late, late_after)
        what = "late or partly late" if whole else "late"
        yield after <= allowed, f"--disorder {advice[1]} leaves {after} of {before} {what}; {allowed} may be"


def main(args):
    if len(args) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    weir, path = args[0], Path(args[1])
    outcomes = []
    for query in json.loads(path.read_text("utf-8")):
        for kept, seen in check(weir, path.parent / query["input"], query["args"]):
            outcomes.append(kept)
            print(f"{'ok  ' if kept else 'FAIL'} {query['name']}: {seen}", flush=True)
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
