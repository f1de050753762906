#!/usr/bin/env python3
"""Records Flink's answers to random queries, as cases for check.py.

The oracle is a program that takes `sql --file SCRIPT --types`, prints Flink's changelog, and names the result's columns
and whether it is insert-only on standard error. A query that Flink refuses, or whose changelog is invalid, is left out.
"""

import argparse
import ast
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

import check
from random_queries import Queries

# Flink's planner never ends on some queries.
PATIENCE_SECONDS = 30


def record(oracle: Path, seed: int) -> check.Case | None:
    script, files = Queries(Random(seed)).case()
    case: check.Case = {"name": f"random/{seed}", "script": script, "files": files}
    with tempfile.TemporaryDirectory() as folder:
        check.write_files(case, Path(folder))
        command = [str(oracle.resolve()), "sql", "--file", "script.sql", "--types"]
        try:
            reply = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, check=True, timeout=PATIENCE_SECONDS
            )
        except subprocess.SubprocessError:
            return None
    columns, insert_only = (ast.literal_eval(line.split(": ", 1)[1]) for line in reply.stderr.splitlines()[-2:])
    try:
        rows = check.final_table(columns, reply.stdout.split("\n")[:-1], insert_only)
    except check.Mismatch:
        return None
    return case | {"expected": {"columns": columns, "insert_only": insert_only, "rows": rows}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oracle", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument("--seeds", type=int, nargs=2, required=True, metavar=("FROM", "TO"))
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.jsonl")
    args = parser.parse_args()
    with args.out.open("w", encoding="utf-8") as out, ThreadPoolExecutor(3) as pool:
        for case in filter(None, pool.map(partial(record, args.oracle), range(*args.seeds))):
            print(check.dumps(case), file=out, flush=True)


if __name__ == "__main__":
    main()
