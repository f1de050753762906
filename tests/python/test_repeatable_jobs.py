"""Repeatable jobs, tables that are read first, and the simulator."""

import time

import pytest
import weir
from e2e.many_splits import eight_splits, in_one_readers_order, write_splits

SPLITS = eight_splits(40)


class Previous(weir.ProcessFunction):
    """Pairs each record with the one before it of its key."""

    def open(self, setup):
        self.last = setup.value_state("last")

    def on_record(self, record, context):
        context.emit([self.last.get(context), record["id"]])
        self.last.set(context, record["id"])


class PreviousInAMember(weir.ProcessFunction):
    def __init__(self):
        self.last = {}

    def on_record(self, record, context):
        context.emit([self.last.get(record["k"]), record["id"]])
        self.last[record["k"]] = record["id"]


def pairs_of(source, function, sink):
    job = weir.Job()
    job.read(source, "t", disorder="500ms").key_by("k").process(function).name("pairs").for_each(sink)
    return job


@pytest.mark.parametrize("parallelism", [1, 3, 7])
def test_a_function_sees_one_readers_order(parallelism, tmp_path):
    expected, last, found = [], {}, []
    for _, record in in_one_readers_order(SPLITS):
        expected.append([last.get(record["k"]), record["id"]])
        last[record["k"]] = record["id"]
    files = weir.files(write_splits(tmp_path / "in", SPLITS))
    pairs_of(files, Previous(), found.append).run(repeatable=True, parallelism=parallelism, batch_size=5)
    assert sorted(found, key=repr) == sorted(expected, key=repr)


def test_the_simulator_finds_a_result_that_depends_on_order(tmp_path):
    files = weir.files(write_splits(tmp_path / "in", SPLITS))
    report = weir.simulate(lambda: pairs_of(files, Previous(), repr))
    assert not report and report.operator_name == "pairs" and "order in which records arrive" in report.text
    assert "missing: [" in report.text
    assert weir.simulate(lambda: pairs_of(files, Previous(), repr), repeatable=True, seeds=30).passed == 30


def test_the_simulator_finds_state_in_a_member():
    report = weir.simulate(lambda: pairs_of(weir.records(SPLITS[0]), PreviousInAMember(), repr))
    assert report.operator_name == "pairs" and "in a member" in report.text


def test_the_simulator_finds_a_read_of_the_clock():
    def make_job():
        job = weir.Job()
        job.read(weir.records([1, 2])).map(lambda _: time.time_ns()).name("stamp").write(weir.print())
        return job

    report = weir.simulate(make_job)
    assert report.operator_name == "stamp" and "read the clock" in report.text


@pytest.mark.parametrize("repeats_safely", [True, False])
def test_the_simulator_finds_a_commit_that_cannot_be_repeated(repeats_safely):
    prepared, ledger = [], []

    class Ledger(weir.Sink):
        def open(self, context):
            self.written = []

        def write(self, records):
            self.written += records

        def prepare(self, checkpoint):
            prepared.append(self.written)
            self.written = []
            return str(len(prepared) - 1)

        def commit(self, transaction):
            ledger.extend(prepared[int(transaction)])
            if repeats_safely:
                prepared[int(transaction)] = []

    def make_job():
        ledger.clear()
        job = weir.Job()
        job.read(weir.records(list(range(50)))).write(Ledger()).name("ledger")
        return job

    report = weir.simulate(make_job, committed=lambda: ledger)
    assert (bool(report), report.operator_name) == ((True, "") if repeats_safely else (False, "ledger"))


def test_an_error_in_the_undisturbed_run_comes_out_as_itself():
    def make_job():
        job = weir.Job()
        job.read(weir.records([0])).map(lambda number: 1 / number).write(weir.print())
        return job

    with pytest.raises(ZeroDivisionError):
        weir.simulate(make_job)


def test_no_order_misses_a_table_that_is_read_first():
    class AddName(weir.ProcessFunction):
        def open(self, setup):
            self.name = setup.value_state("name")

        def on_left(self, order, context):
            context.emit(self.name.get(context))

        def on_right(self, product, context):
            self.name.set(context, product["name"])

    job, names = weir.Job(), []
    orders = job.read(weir.records([{"product": 4999 - n} for n in range(5000)]))
    products = job.read(weir.records([{"id": n, "name": f"product {n}"} for n in range(5000)])).read_first()
    orders.key_by("product").connect(products.key_by("id")).process(AddName()).for_each(names.append)
    job.run(parallelism=3)
    assert set(names) == {f"product {n}" for n in range(5000)}
