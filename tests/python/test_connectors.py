"""Files as users save them, iterables, and sources and sinks of one's own."""

import json
import queue
import socket
import sqlite3
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import weir
from jobs import at, collected
from support import committed, wait_until

ROWS = [{"t": at(1), "code": "007", "n": 1.5, "ok": True}, {"t": at(2), "code": "a,b", "n": None, "ok": False}]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('t,code,n,ok\n1970-01-01 00:00:01,007,1.50,true\n1970-01-01T00:00:02Z,"a,b",,false\n', {}),
        (
            "\ufeffSales, March\r\n\r\nt;code;n;ok\r\n"
            "1970-01-01 00:00:01;007;1,5;TRUE\r\n;;;\r\n1970-01-01 00:00:02;a,b;NA;FALSE",
            {"decimal_mark": ","},
        ),
        (
            "1970-01-01 01:00:01\t007\t1.5\tTrue\n1970-01-01 01:00:02\ta,b\t-\tFalse\n",
            {"header": list(ROWS[0]), "nulls": "-", "time_zone": "Europe/Berlin"},
        ),
        (
            '{"t":"1970-01-01T00:00:01Z","code":"007","n":1.5,"ok":true}\n\n{"code":"a,b","t":"1970-01-01T00:00:02Z","n":null,"ok":false}',
            {},
        ),
    ],
)
def test_each_spelling_gives_the_same_records(text, options, tmp_path):
    (tmp_path / "in").write_text(text, newline="")
    source = weir.files(tmp_path / "in", format=weir.TextFormat(**options))
    assert collected(source, time="t") == ROWS
    # With no name to find the header by.
    assert [row["code"] for row in collected(source)] == ["007", "a,b"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2,\n3,4,\n", [{"a": 1, "b": 2}, {"a": 3, "b": 4}]),
        ("Report;2026\na;b;c;d\n1;2;3;4\n", [{"a": 1, "b": 2, "c": 3, "d": 4}]),
        ('name\n"x, y"\nz\n', [{"name": "x, y"}, {"name": "z"}]),
        ("a;b\n", []),
    ],
)
def test_the_header_is_found_by_the_rows_widths(text, expected, tmp_path):
    (tmp_path / "in.csv").write_text(text)
    assert collected(weir.files(tmp_path / "in.csv")) == expected


def test_json_is_read_as_python_reads_it_also_once_its_layout_is_known(tmp_path):
    records = [{"a": n, "b": "true", "c": n % 2 == 0, "d": n / 4, "e": None} for n in range(100)]
    records += [{"a": [1, {"b": 2**70}], "s": "\n\u00e9\U0001f600", "d": 1e300}, {}, 5]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert list(map(repr, collected(weir.files(tmp_path / "in.jsonl")))) == list(map(repr, records))


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_types_keep_every_digit_and_set_misfits_aside(name, tmp_path):
    rows = [("12", "0.10000000000000000001", "2026-03-02")] * 40 + [("13", '"lots"', "2026-03-02")]
    as_json = name.endswith("jsonl")
    lines = ['{{"id":{},"price":{},"day":"{}"}}'.format(*row) if as_json else ",".join(row) for row in rows]
    (tmp_path / name).write_text("\n".join(lines if as_json else ["id,price,day", *lines]) + "\n")
    job, good, bad = weir.Job(), [], []
    stream = job.read(weir.files(tmp_path / name, types={"id": str, "price": Decimal, "day": date}))
    stream.for_each(good.append)
    stream.rejected().for_each(bad.append)
    job.run()
    assert good == [{"id": "12", "price": Decimal("0.10000000000000000001"), "day": date(2026, 3, 2)}] * 40
    assert len(bad) == 1 and "price" in bad[0]["cause"] and bad[0]["where"].endswith(":41" if as_json else ":42")


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_a_source_that_reads_only_the_named_fields_gives_what_the_long_way_does(name, tmp_path):
    rows = [(n * 100, ["1", "1.0", '"x"', "null"][n % 4], n) for n in range(200)]
    lines = [
        '{{"t":{},"Key":{},"n":{}}}'.format(*row) if name.endswith("jsonl") else "{},{},{}".format(*row) for row in rows
    ]
    (tmp_path / name).write_text("\n".join(lines if name.endswith("jsonl") else ["t,Key,n", *lines]) + "\n")

    def totals(before):
        job, out = weir.Job(), []
        stream = before(job.read(weir.files(tmp_path / name), time="t"))
        stream.key_by("key").window(weir.session("1m")).aggregate(weir.sum("n")).for_each(out.append)
        kinds = [operator["kind"] for operator in job.run()["operators"]]
        return {result["key"]: result["value"] for result in out}, kinds

    direct, kinds = totals(lambda stream: stream)
    assert direct == totals(lambda stream: stream.map(dict))[0] == {1: 9850, "x": 5000, None: 5050}
    assert kinds == ["source", "window", "sink"]


def test_csv_output_has_flat_columns_and_text_stays_text(tmp_path, capsys):
    job = weir.Job()
    stream = job.read(weir.records([{"a": "=1+1", "b": {"c": -1, "d": at(0)}}, {"b": {"c": [1]}}]))
    stream.write(weir.directory(tmp_path, "csv"))
    stream.write(weir.print("csv"))
    job.run(parallelism=1)
    [file] = tmp_path.iterdir()
    assert file.read_text() == capsys.readouterr().out == 'a,b.c,b.d\n"\'=1+1",-1,1970-01-01T00:00:00.000Z\n,[1],\n'


def test_a_database_is_written_by_key_and_read_back(tmp_path):
    address = f"sqlite:{tmp_path}/weir.db"
    job = weir.Job()
    visits = [{"user": "'); --", "t": seconds * 1000, "n": n} for seconds, n in [(0, 1), (30, 2), (60, 0), (15, 4)]]
    sessions = job.read(weir.records(visits), time="t").key_by("user").window(weir.session("20s")).allow_lateness("1h")
    sessions.changelog().aggregate(weir.sum("n")).write(weir.sql_sink(address, "totals", create=True))
    job.run()
    with sqlite3.connect(tmp_path / "weir.db") as database:
        assert database.execute("SELECT value FROM totals ORDER BY window_start").fetchall() == [(7,), (0,)]
    read = collected(
        weir.sql_source(address, "totals", {"key": str, "window_end": datetime, "value": int}), time="window_end"
    )
    assert read[0] == {"key": "'); --", "window_end": at(50).replace(tzinfo=None), "value": 7}


def test_lines_go_over_tcp():
    def serve(server):
        with server.accept()[0] as connection:
            connection.sendall(b'{"n":1}\n')

    with socket.create_server(("127.0.0.1", 0)) as source, socket.create_server(("127.0.0.1", 0)) as target:
        threading.Thread(target=serve, args=[source]).start()
        job = weir.Job()
        job.read(weir.tcp_source(f"tcp://127.0.0.1:{source.getsockname()[1]}")).write(
            weir.tcp_sink(f"tcp://127.0.0.1:{target.getsockname()[1]}")
        )
        with job.start(parallelism=1), target.accept()[0] as connection:
            assert connection.makefile().readline() == '{"n":1}\n'


def test_an_iterator_that_blocks_holds_back_no_record_and_no_stop():
    given, got = queue.Queue(), queue.Queue()
    job = weir.Job()
    job.read(weir.records(iter(given.get, None))).for_each(got.put)
    with job.start() as running:
        given.put(1)
        assert got.get(timeout=60) == 1
    assert running.metrics()["state"] == "stopped"
    given.put(None)
    with pytest.raises(weir.Error, match="read already"):
        job.run()


def test_a_long_generator_is_read_whole_and_in_order():
    assert collected(weir.records(n for n in range(100_000))) == list(range(100_000))


class Numbers(weir.Source):
    timestamps = True

    def __init__(self, count):
        self.count, Numbers.closed = count, []

    def splits(self, request):
        return ["even", "odd"]

    def open(self, split, position):
        return NumberReader(self, int(position or split == "odd"))


class NumberReader(weir.SplitReader):
    def __init__(self, source, first):
        self.source, self.next = source, first

    def read(self, out):
        for number in range(self.next, min(self.next + 20, self.source.count), 2):
            out.emit(number, at(number)) if number != 7 else out.reject("number 7", "unlucky", "7")
            self.next = number + 2
        return weir.ReadStatus.MORE if self.next < self.source.count else weir.ReadStatus.END

    def position(self):
        return str(self.next)

    def close(self):
        self.source.closed.append(self.next)


class Ledger(weir.Sink):
    """Fails once in the middle, when something has been committed."""

    def __init__(self):
        Ledger.prepared, Ledger.visible, Ledger.failures = {}, {}, []

    def open(self, context):
        self.context, self.written = context, []

    def write(self, records):
        if self.visible and not self.failures:
            self.failures.append(self.context.start)
            raise weir.TransientError("the ledger is away")
        self.written += records

    def prepare(self, checkpoint):
        name = f"{checkpoint.epoch}-{checkpoint.number}-{self.context.instance}"
        self.prepared[name], self.written = self.written, []
        return name

    def commit(self, transaction):
        self.visible[transaction] = self.prepared[transaction]


def test_ones_own_source_and_sink_are_exact_through_a_restart(tmp_path):
    job, source, ledger = weir.Job(), Numbers(4000), Ledger()
    numbers = job.read(source, weir.event_time())
    numbers.process(lambda number, context: context.emit((number, context.time))).write(ledger)
    numbers.rejected().write(weir.directory(tmp_path / "bad"))
    metrics = job.run(checkpoint_dir=tmp_path / "state", checkpoint_interval="20ms", rate=4000, parallelism=2)
    assert metrics["restarts"] >= 1 and len(source.closed) >= 4
    assert sorted(record for records in ledger.visible.values() for record in records) == [
        (n, at(n)) for n in range(4000) if n != 7
    ]
    assert committed(tmp_path / "bad") == ['{"where":"number 7","cause":"unlucky","text":"7"}']


def test_each_instance_has_its_own_copy_and_is_closed():
    closed = []

    class Buffer(weir.Sink, weir.ProcessFunction):
        def __init__(self):
            self.held = []

        def on_record(self, number, context):
            self.held.append(number)
            context.emit(number)

        def write(self, records):
            self.held += records

        def close(self):
            closed.append(self.held)

    job = weir.Job()
    job.read(weir.records(range(100))).key_by(int).process(Buffer()).write(Buffer())
    job.run(parallelism=2)
    assert len(closed) == 4 and sorted(sum(closed, [])) == sorted(2 * list(range(100)))
    locked = Buffer()
    locked.lock = threading.Lock()
    with pytest.raises(weir.UsageError, match="copy of the Buffer.*in open"):
        collected([1], lambda stream: stream.write(locked).rejected())


def test_a_sink_retries_and_rejects():
    class Picky(weir.Sink):
        tries = 0

        def open(self, context):
            self.context = context

        def connect(self):
            self.tries += 1
            if self.tries < 3:
                raise weir.TransientError("away")

        def write(self, records):
            self.context.retry("the shop", self.connect)
            self.context.reject("the shop", f"after {self.tries} tries", str(records))

    assert collected([1], lambda stream: stream.write(Picky()).rejected()) == [
        {"where": "the shop", "cause": "after 3 tries", "text": "[1]"}
    ]


def test_a_followed_folder_may_start_empty(tmp_path):
    job, got = weir.Job(), []
    job.read(weir.files(tmp_path, follow="10ms"), weir.ingestion_time()).process(
        lambda row, context: context.emit(context.time)
    ).for_each(got.append)
    began = datetime.now(UTC).replace(microsecond=0)
    with job.start():
        (tmp_path / "new.csv").write_text("a,b\n1,2\n")
        assert wait_until(lambda: got, "the row arrives")[0] >= began
