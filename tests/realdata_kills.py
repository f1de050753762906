#!/usr/bin/env python3
"""Kills `weir window` during each query, and compares what it commits with the query's undisturbed run.

The queries are a JSON list of {"name", "input", "args"}. Each input is gzipped, and relative to that file.
"""

import argparse
import gzip
import json
import sys
import tempfile
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().with_name("e2e")))
from kills import differences_after_kills, undisturbed


def check(query, options, folder):
    packed = options.queries.parent / query["input"]
    text = gzip.decompress(packed.read_bytes())
    (folder / packed.stem).write_bytes(text)
    command = [options.weir, "window", "--input", folder / packed.stem, *query["args"]]
    random = Random(f"{options.seed} {query['name']}")
    try:
        expected = undisturbed(command, folder / "undisturbed")
        records = text.count(b"\n")
        return differences_after_kills(command, expected, folder, records=records, kills=options.kills, random=random)
    except AssertionError as failure:
        return [str(failure)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir program")
    parser.add_argument("queries", type=Path, help="queries.json")
    parser.add_argument("--kills", type=int, default=10, help="for each query (10)")
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()

    queries, failed = json.loads(options.queries.read_text("utf-8")), 0
    for query in queries:
        with tempfile.TemporaryDirectory(prefix="weir-kills-") as folder:
            problems = check(query, options, Path(folder))
        failed += bool(problems)
        print("FAIL" if problems else "ok  ", query["name"], *(f"\n    {line}" for line in problems), flush=True)
    print(f"{len(queries) - failed} passed, {failed} failed")
    return 0 if queries and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
