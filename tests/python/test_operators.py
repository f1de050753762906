"""Each operator, on the harness in each of its modes."""

import itertools
import random
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import pytest
import weir
from jobs import at, collected


@pytest.fixture(params=list(itertools.product([False, True], repeat=2)), ids=str)
def harness(request):
    return weir.Harness(restore_after_each_input=request.param[0], cramped=request.param[1])


def values(results):
    return [result["value"] for result in results]


def fired(harness, windows, pushes, finish=lambda windowed: windowed.aggregate(weir.sum("n"))):
    """The results of one key's records, which are their own times in seconds. A string is a watermark."""
    numbers = harness.input()
    out = harness.output(finish(windows(numbers.key_by("k"))))
    for push in pushes:
        numbers.watermark(push) if isinstance(push, str) else numbers.push({"k": "a", "n": push}, at(push))
    harness.finish()
    return out.take()


def test_plain_values_pass_unchanged():
    zone = timezone(timedelta(hours=-5, minutes=-30))
    plain = [
        None,
        True,
        0,
        -(2**70),
        1.5,
        Decimal("1.50"),
        "",
        "ü" * 200,
        b"\xff",
        date.min,
        time.max,
        timedelta(microseconds=-1),
    ]
    plain += [datetime.max, datetime(1969, 1, 1, tzinfo=zone), [[], ()], {(1, 2): {3}}, frozenset("a")]
    assert list(map(repr, collected(plain, lambda stream: stream.map(lambda same: same)))) == list(map(repr, plain))


def test_map_filter_and_flat_map():
    def copies(number):
        record = {}
        for record["n"] in range(number):
            yield record

    steps = collected([1, 2, 3], lambda stream: stream.filter(lambda n: n != 2).map(lambda n: n - 1).flat_map(copies))
    assert steps == [{"n": 0}, {"n": 1}]


def test_keys_that_are_equal_in_python_are_one_key():
    keys = [1, 1.0, Decimal("1.00"), (at(0), "a"), (at(0).astimezone(timezone(timedelta(hours=2))), "a"), "1"]
    counts = collected(
        keys, lambda stream: stream.key_by(lambda key: key).aggregate(weir.count()), options={"parallelism": 3}
    )
    assert sorted(values(counts)) == [1, 1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (weir.tumbling("5s"), [3, 6, 12]),
        (weir.tumbling("5s").offset("2s"), [1, 8, 12]),
        (weir.sliding("10s", "5s"), [3, 9, 18, 12]),
        (weir.session("4500ms"), [9, 12]),
        (weir.session(lambda record: timedelta(seconds=record["n"] + 0.5)), [3, 18]),
        (weir.session("6s").max_length("8s"), [9, 12]),
        (weir.calendar_days(1, "Asia/Tokyo"), [21]),
        (weir.calendar_months(1, "UTC"), [21]),
        (weir.global_window(), [21]),
        (weir.count_window(2), [3, 18]),
        (weir.count_window(3, 2), [3, 20]),
        (weir.tumbling("1s").in_processing_time(), [21]),
    ],
)
@pytest.mark.parametrize("in_python", [False, True])
def test_each_kind_of_window(harness, kind, expected, in_python):
    def finish(windowed):
        if not in_python:
            return windowed.aggregate(weir.sum("n"))
        return windowed.reduce(lambda a, b: {"n": a["n"] + b["n"]}).map(lambda result: {"value": result["value"]["n"]})

    assert values(fired(harness, lambda keyed: keyed.window(kind), [1, 2, 6, 12], finish)) == expected


def test_lateness_updates_and_a_changelog_retracts(harness):
    results = fired(
        harness, lambda keyed: keyed.window(weir.tumbling("5s")).allow_lateness("2s").changelog(), [1, "5s", 2, "7s", 3]
    )
    assert [(each["firing"], each["value"]) for each in results] == [("on_time", 1), ("retraction", 1), ("update", 3)]
    assert results[0] == {"key": "a", "window": {"start": at(0), "end": at(5)}, "value": 1, "firing": "on_time"}


class OverTen(weir.Trigger):
    def on_record(self, record, context):
        context.set_timer(context.window.last)
        context.state = (context.state or 0) + record["n"]
        return weir.TriggerAction.FIRE if context.state > 10 else None

    def on_timer(self, timer, context):
        return weir.TriggerAction.FIRE_AND_PURGE

    def on_merge(self, other, context):
        context.state = (context.state or 0) + (other or 0)


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        (weir.every_records(2), [3, 21]),
        (weir.purging(weir.every_records(2)), [3, 18]),
        (weir.at_end(), [21]),
        (OverTen(), [21, 21]),
        (weir.purging(OverTen()), [21]),
    ],
)
@pytest.mark.parametrize("kind", [weir.tumbling("1m"), weir.session("1m")])
def test_triggers(harness, kind, trigger, expected):
    assert values(fired(harness, lambda keyed: keyed.window(kind).trigger(trigger), [1, 2, 6, 12])) == expected


def test_a_continuous_trigger_fires_early(harness):
    results = fired(
        harness, lambda keyed: keyed.window(weir.tumbling("10s")).trigger(weir.continuously("5s")), [1, "5s", 6]
    )
    assert [(each["firing"], each["value"]) for each in results] == [("early", 1), ("on_time", 7)]


@pytest.mark.parametrize("make", [int, lambda n: n / 7, lambda n: Decimal(n) / 100, lambda n: n << 50])
def test_built_in_aggregates_equal_pythons_in_any_order(make):
    draw = random.Random(1)
    records = [
        {"t": draw.randrange(20_000), "k": i % 3, "n": make(draw.randrange(-999, 8000)), "id": i} for i in range(6000)
    ]
    records += [{"t": 0, "k": 0, "n": None, "id": -1}]
    parts = (
        weir.count(),
        weir.sum("n"),
        weir.min("n"),
        weir.max(lambda record: record["n"]),
        weir.mean("n"),
        weir.top(2, "id"),
    )
    results = collected(
        records,
        lambda stream: stream.rebalance().key_by("k").window(weir.sliding("10s", "5s")).aggregate(weir.all_of(*parts)),
        time="t", disorder="1m", options={"parallelism": 3, "batch_size": 500},
    )  # fmt: skip
    assert len(results) == 15
    for result in results:
        start, end = result["window"].values()
        inside = [each for each in records if each["k"] == result["key"] and start <= at(each["t"] / 1000) < end]
        numbers = [each["n"] for each in inside if each["n"] is not None]
        total = float(sum(map(Fraction, numbers))) if isinstance(numbers[0], float) else sum(numbers)
        *exact, mean, top = result["value"]
        assert exact == [len(inside), total, min(numbers), max(numbers)] and type(exact[1]) is type(total)
        assert mean == pytest.approx(total / len(numbers))
        assert top == sorted(inside, key=lambda each: -each["id"])[:2]


def test_state_in_an_attribute_shows_on_the_harness():
    class Forgetful(weir.ProcessFunction):
        def __init__(self):
            self.seen = []

        def on_record(self, number, context):
            self.seen.append(number)
            context.emit(len(self.seen))

    harness = weir.Harness(restore_after_each_input=True)
    numbers = harness.input()
    out = harness.output(numbers.process(Forgetful()))
    numbers.push(1)
    numbers.push(1)
    assert out.take() == [1, 1]


def test_a_growing_accumulator_is_not_unpacked_for_each_record():
    sizes = Counter()

    class Distinct(weir.Aggregate):
        create = set

        def add(self, seen, number):
            sizes[id(seen), len(seen)] += 1
            seen.add(number)

        def result(self, seen):
            return len(seen)

    assert values(
        collected(list(range(200_000)), lambda stream: stream.window(weir.global_window()).aggregate(Distinct()))
    ) == [200_000]
    assert sizes.total() == 200_000


def test_a_window_function_sees_the_records_or_the_aggregate(harness):
    def describe(records, context):
        context.emit((context.key, context.window.end, context.firing, [record["n"] for record in records]))

    numbers = harness.input()
    windows = numbers.key_by("k", lambda record: 7).window(weir.tumbling("5s"))
    whole = harness.output(windows.process(describe))
    counted = harness.output(windows.process(lambda count, context: (n for n in range(count)), weir.count()))
    for n in 2, 1:
        numbers.push({"k": "a", "n": n}, at(n))
    numbers.watermark("5s")
    assert whole.take() == [(("a", 7), at(5), "on_time", [2, 1])]
    assert [(each.value, each.time) for each in counted.observed()] == [(0, at(4.999)), (1, at(4.999))]


def test_running_aggregates_deduplication_and_sorting(harness):
    numbers = harness.input()
    keyed = numbers.key_by(lambda n: n % 2)
    streams = keyed.reduce(max), keyed.aggregate(weir.sum(), ttl="1m"), keyed.deduplicate("3s"), numbers.sort_by_time()
    largest, sums, kept, in_order = map(harness.output, streams)
    for n in 3, 1, 2:
        numbers.push(n, at(n))
    harness.advance_clock("2m")
    numbers.push(7, at(7))
    harness.finish()
    assert values(largest.take()) == [3, 3, 2, 7] and values(sums.take()) == [3, 4, 2, 7]
    assert kept.take() == [3, 2, 7] and in_order.take() == [1, 2, 3, 7]


def test_joins(harness):
    left, right = harness.input(), harness.input()
    lefts, rights = left.key_by(len), right.key_by(len)
    near = lefts.interval_join(rights, weir.between("-1s", "2s").exclude_upper(), str.__add__)
    windows = lefts.connect(rights).window(weir.tumbling("10s"))
    paired = windows.join(str.__add__)
    grouped = windows.cogroup(lambda ones, others, context: context.emit((ones, others)))
    outputs = list(map(harness.output, [near, near.late_right(), paired, paired.late(), grouped]))
    left.push("a", "2s")
    for letters, moment in ("x", "1s"), ("y", "4s"), ("zz", "5s"):
        right.push(letters, moment)
    for side in left, right:
        side.watermark("10s")
    right.push("l", "0s")
    expected = [["ax"], ["l"], ["ax", "ay"], [{"left": None, "right": "l"}], [([], ["zz"]), (["a"], ["x", "y"])]]
    assert [
        sorted(output.take(), key=lambda each: each if isinstance(each, tuple) else ()) for output in outputs
    ] == expected


def test_state_timers_side_outputs_and_metrics(harness):
    class Visits(weir.ProcessFunction):
        def open(self, setup):
            self.pages, self.times = setup.list_state("pages"), setup.map_state("times")
            self.recent = setup.value_state("recent", weir.Ttl("2s", "event"))
            self.all_seen, self.seen = setup.operator_state("all"), setup.counter("seen")

        def on_record(self, page, context):
            self.pages.add(context, page)
            self.times.set(context, context.time, page)
            self.all_seen.add(page)
            self.seen.add()
            context.emit(self.recent.get(context, "nothing"), side="before")
            self.recent.set(context, page)
            context.set_timer(at(10))
            context.set_timer(context.now + timedelta(seconds=1), "processing")

        def on_timer(self, timer, context):
            self.times.erase_range(context, at(0), at(2))
            yield (
                timer.domain,
                self.pages.get(context),
                self.times.items(context),
                self.times.first(context),
                self.all_seen.get(),
            )

    pages = harness.input()
    visits = pages.key_by(len).process(Visits()).name("visits")
    out, before = harness.output(visits), harness.output(visits.side("before"))
    pages.push("a", "1s")
    pages.push("b", "2s")
    pages.watermark("5s")
    pages.push("c", "6s")
    assert before.take() == ["nothing", "a", "nothing"]
    harness.advance_clock("1s")
    pages.watermark("10s")
    state = ["a", "b", "c"], [(at(2), "b"), (at(6), "c")], at(2), ["a", "b", "c"]
    assert out.take() == [("processing", *state), ("event", *state)]
    [operator] = [each for each in harness.metrics()["operators"] if each["name"] == "visits"]
    assert operator["records"]["in"] == 3 and "seen" in operator["actors"][0]["counters"]


def test_broadcast_state_survives_a_rescale():
    class Priced(weir.ProcessFunction):
        def open(self, setup):
            self.prices = setup.broadcast_state("prices")

        def on_left(self, item, context):
            yield item, self.prices.get(item)

        def on_right(self, prices, context):
            self.prices.update(prices)

    harness = weir.Harness(parallelism=2)
    items, prices = harness.input(), harness.input()
    out = harness.output(items.key_by(str).connect(prices).process(Priced()))
    prices.push({"a": 1, "b": 2})
    harness.crash_and_restore(5)
    for item in "abc":
        items.push(item)
    assert out.take() == [("a", 1), ("b", 2), ("c", None)]


def test_watermarks_of_ones_own_and_new_timestamps():
    class EveryOther(weir.WatermarkGenerator):
        count = 0

        def on_record(self, record, time):
            self.count += 1
            return time if self.count % 2 == 0 else None

    def watermarks(stream):
        timed = stream.assign_time(weir.event_time(at, watermarks=EveryOther()))
        return timed.process(lambda _, context: context.emit(context.watermark))

    start = datetime.min.replace(tzinfo=UTC)
    assert collected([1, 2, 3, 4, 5], watermarks) == [start, start, at(2), at(2), at(4)]


def test_other_objects_need_pickle_and_so_does_their_state(tmp_path):
    def totals(stream):
        return stream.key_by(lambda _: 0).reduce(lambda a, b: a + b)

    with pytest.raises(TypeError, match="Fraction is not plain.*pickle=True"):
        collected([Fraction(1, 3)], totals)
    assert values(collected([Fraction(1, 3)] * 2, totals, pickle=True)) == [Fraction(1, 3), Fraction(2, 3)]
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="holds itself"):
        collected([loop])
