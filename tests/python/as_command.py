#!/usr/bin/env python3
"""`weir window`, written with Python's operators, for the tests that drive that command.

Other commands go to the real one.
WEIR_AGGREGATES=lambdas does the work in functions, and else built-in aggregates do it.
"""

import argparse
import os
import sys

if sys.argv[1] != "window":
    real = os.path.join(os.path.dirname(__file__), "../../build/release/bin/weir")
    os.execv(real, [real, *sys.argv[1:]])

from fractions import Fraction

import weir

parser = argparse.ArgumentParser(allow_abbrev=False)
for flag in "input", "time", "key", "value", "window", "output", "late-output", "bad-output":
    parser.add_argument("--" + flag)
for flag in "disorder", "lateness":
    parser.add_argument("--" + flag, default="0s")
given, job_flags = parser.parse_known_args(sys.argv[2:])


def totals_of(record):
    """The sum is a ratio, so that it does not depend on the order."""
    value = record[given.value] if given.value else None
    return 1, None if value is None else value.as_integer_ratio(), value, value


def combined(one, other):
    if one[1] is None or other[1] is None:
        return one[0] + other[0], *(other if one[1] is None else one)[1:]
    total = (Fraction(*one[1]) + Fraction(*other[1])).as_integer_ratio()
    return one[0] + other[0], total, min(one[2], other[2]), max(one[3], other[3])


class Statistics(weir.Aggregate):
    def create(self):
        return 0, None, None, None

    def add(self, totals, record):
        return combined(totals, totals_of(record))

    def merge(self, totals, other):
        return combined(totals, other)

    def result(self, totals):
        count, total, *extremes = totals
        return count, total and total[0] / total[1], *extremes


def line_of(result):
    key = {"key": "" if result["key"] is None else str(result["key"])} if given.key else {}
    names = ["count", "sum", "min", "max"] if given.value else ["count"]
    return key | result["window"] | dict(zip(names, result["value"], strict=False))


kind, lengths = given.window.split(":")
job = weir.Job("window")
if os.environ.get("WEIR_AGGREGATES") == "lambdas":
    time, key, aggregate = lambda row: row[given.time], lambda row: row[given.key], Statistics()
else:
    of_value = [each(given.value) for each in (weir.sum, weir.min, weir.max) if given.value]
    time, key, aggregate = given.time, given.key, weir.all_of(weir.count(), *of_value)
rows = job.read(weir.files(given.input), time=time, disorder=given.disorder).name("input")
windows = (rows.key_by(key) if given.key else rows).window(getattr(weir, kind)(*lengths.split("/")))
results = windows.allow_lateness(given.lateness).aggregate(aggregate).name("window")
results.map(line_of).write(weir.directory(given.output) if given.output else weir.print()).name("output")
if given.late_output:
    results.late().write(weir.directory(given.late_output)).name("late output")
if given.bad_output:
    rows.rejected().write(weir.directory(given.bad_output)).name("bad output")
job.run(*job_flags)
