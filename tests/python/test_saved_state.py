"""A savepoint with each kind of Python's state, which every later release must restore."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest
import weir
from support import ROOT

PLAIN = [None, True, -7, 2**70, 0.1, Decimal("1.50"), "ü", b"\xff", date(2026, 3, 2), time(9), timedelta(days=-1)]
PLAIN += [datetime(2026, 3, 2, tzinfo=zone) for zone in (None, UTC, timezone(timedelta(hours=2)))]
PLAIN += [[(1,), {2}, frozenset([3])], {"a": {}}]
RECORDS = [
    {"t": n * 1000, "k": ("a", "b", 3)[n % 3], "n": (n, n / 7)[n % 2], "d": Decimal(n) / 4, "v": PLAIN[n % len(PLAIN)]}
    for n in range(60)
]
# The savepoint was taken after so many.
SAVED = 40


class Keeper(weir.ProcessFunction):
    def open(self, setup):
        self.first, self.all = setup.value_state("first"), setup.list_state("all", weir.Ttl("1000h", "event"))
        self.by_time = setup.map_state("by time")

    def on_record(self, record, context):
        self.first.set(context, self.first.get(context, record))
        self.all.add(context, record["v"])
        self.by_time.set(context, context.time, record["n"])
        context.set_timer(3_600_000)

    def on_timer(self, timer, context):
        yield self.first.get(context), self.all.get(context), self.by_time.items(context)


class Values(weir.Aggregate):
    create = list

    def add(self, values, record):
        values.append(record["v"])

    def merge(self, values, others):
        values += others


def job_of(records, out):
    """It emits nothing before its input ends."""
    job = weir.Job("every state")
    keyed = job.read(weir.records(records), time="t", disorder="1h").name("records").key_by("k")
    folds = weir.count(), weir.sum("n"), weir.mean("d"), weir.min("n"), weir.top(2, "t")
    steps = {
        "built-in": keyed.window(weir.sliding("20s", "10s")).aggregate(weir.all_of(*folds)),
        "own": keyed.window(weir.session("5s")).aggregate(Values()),
        "reduce": keyed.window(weir.tumbling("1m")).reduce(lambda a, b: {"n": a["n"] + b["n"]}),
        "sorted": keyed.sort_by_time(),
        "process": keyed.process(Keeper()),
    }
    for name, step in steps.items():
        step.name(name).for_each(out.append).name(f"after {name}")
    return job


@pytest.mark.parametrize("parallelism", [1, 3])
def test_release_1_1s_savepoint_restores(parallelism):
    expected, restored = [], []
    job_of(RECORDS, expected).run()
    # What the savepoint holds is not read again.
    rest = [None] * SAVED + RECORDS[SAVED:]
    job_of(rest, restored).run(restore=ROOT / "tests/fixtures/python-1.1/savepoint", parallelism=parallelism)
    assert len(expected) > len(RECORDS) and sorted(map(repr, restored)) == sorted(map(repr, expected))
