"""Exceptions, Ctrl-C, logging, the GIL, exit, fork, mistakes, notebooks and type hints."""

import gc
import inspect
import itertools
import logging
import os
import signal
import subprocess
import sys
import textwrap
import threading
import traceback
import weakref

import pytest
import weir
from jobs import at, collected, python
from support import ROOT, committed, wait_until

ORDERS = ROOT / "samples/data/orders.jsonl"
ENDLESS = (
    "CREATE TABLE t (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000'); SELECT f(n) FROM t"
)


class Broken(Exception):
    def __init__(self, code, reason):
        super().__init__(f"{code}: {reason}")


def broken(*_):
    raise Broken(7, "on purpose")


async def later(*_):
    return False


class BrokenFunction(weir.ProcessFunction):
    open = on_record = broken


class BrokenTrigger(weir.Trigger):
    on_record = broken


@pytest.mark.parametrize(
    "compose",
    [
        lambda stream: stream.map(broken).name("culprit"),
        lambda stream: stream.flat_map(lambda n: (broken() for _ in [n])).name("culprit"),
        lambda stream: stream.key_by(int).reduce(broken).name("culprit"),
        lambda stream: stream.key_by(int).process(BrokenFunction()).name("culprit"),
        lambda stream: stream.window(weir.global_window()).process(broken).name("culprit"),
        lambda stream: stream.window(weir.global_window()).trigger(BrokenTrigger()).reduce(max).name("culprit"),
        lambda stream: stream.assign_time(broken).name("culprit"),
        lambda stream: stream.for_each(broken).name("culprit").rejected(),
    ],
)
def test_an_exception_comes_out_as_itself_with_its_traceback_and_the_operators_name(compose):
    with pytest.raises(Broken) as raised:
        collected([1, 1], compose)
    shown = "".join(traceback.format_exception(raised.value))
    assert 'raise Broken(7, "on purpose")' in shown and '"culprit"' in shown


def test_so_does_one_from_an_iterator_from_sql_and_on_the_harness():
    with pytest.raises(Broken):
        collected(weir.records(map(broken, [1])))
    with pytest.raises(Broken):
        weir.sql("SELECT f(1)", functions=[weir.function(lambda n: broken(), name="f", returns=int)]).rows()
    harness = weir.Harness()
    numbers = harness.input()
    harness.output(numbers.map(broken))
    with pytest.raises(Broken):
        numbers.push(1)


def test_a_job_that_failed_or_finished_is_collected():
    class Function(weir.ProcessFunction):
        def open(self, setup):
            self.state = setup.value_state("state")
            copies.add(self)

        def on_record(self, number, context):
            context.emit(1 / number)

    copies = weakref.WeakSet()
    collected([1], lambda stream: stream.key_by(int).process(Function()))
    with pytest.raises(ZeroDivisionError):
        collected([0], lambda stream: stream.key_by(int).process(Function()))
    wait_until(lambda: gc.collect() >= 0 and not copies, "the functions are freed")


def test_ctrl_c_stops_the_job_with_a_checkpoint_and_a_rerun_goes_on(start, tmp_path):
    program = textwrap.dedent("""
        import sys, weir
        job = weir.Job()
        job.read(weir.records(range(20_000))).map(lambda n: n).write(weir.directory(sys.argv[1] + "/out"))
        job.run(*sys.argv[2:], checkpoint_dir=sys.argv[1] + "/state", checkpoint_interval="50ms")""")
    process = start(
        sys.executable,
        "-c",
        program,
        tmp_path,
        "--rate=500",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: committed(tmp_path / "out"), "it has committed")
    process.popen.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT and process.stderr.endswith("KeyboardInterrupt\n")
    assert not list((tmp_path / "out").glob(".*"))
    assert python(program, tmp_path).returncode == 0
    assert sorted(map(int, committed(tmp_path / "out"))) == list(range(20_000))


def test_ctrl_c_ends_a_query_and_not_the_program():
    done = python("""
        import os, signal, threading, weir
        signal.signal(signal.SIGINT, signal.default_int_handler)
        once = threading.Lock()
        def f(n: int) -> int:
            if once.acquire(blocking=False):
                os.kill(os.getpid(), signal.SIGINT)
            return n
        result = weir.sql('''CREATE TABLE t (n BIGINT)
                               WITH ('connector' = 'datagen', 'number-of-rows' = '999999999999');
                             SELECT MAX(f(n)) FROM t''', functions=[f])
        try:
            result.rows()
        except KeyboardInterrupt:
            print(result.metrics()["state"], weir.sql("SELECT 1 AS n").rows(), signal.getsignal(signal.SIGTERM))""")
    assert done.stdout == f"failed [{{'n': 1}}] {signal.SIG_DFL}\n", done.stderr


def test_the_log_goes_to_logging(caplog, capfd):
    caplog.set_level(logging.INFO, "weir")
    collected([9, 1], lambda stream: stream.window(weir.tumbling("1s")).aggregate(weir.count()), time=at)
    assert [(name, level) for name, level, _ in caplog.record_tuples] == [
        ("weir", logging.INFO),
        ("weir", logging.WARNING),
    ]
    assert "late 1" in caplog.messages[0] and capfd.readouterr().err == ""


def test_weir_works_on_while_python_keeps_the_gil(tmp_path):
    done = python(
        """
        import ctypes, sys, weir
        job = weir.Job()
        orders = job.read(weir.files(sys.argv[1]), time="eventTime")
        windows = orders.key_by("userId", "orderId").window(weir.tumbling("1h"))
        windows.aggregate(weir.sum("amount")).write(weir.directory("out"))
        running = job.start(rate=20)
        # A call through PyDLL does not release the GIL.
        ctypes.PyDLL(None).system(b"timeout 60 sh -c 'until ls out/*.jsonl; do sleep 0.05; done' 2>/dev/null")
        running.wait()""",
        ORDERS,
        cwd=tmp_path,
    )
    assert done.stdout.startswith("out/part-") and len(committed(tmp_path / "out")) == 8


def test_other_threads_run_while_one_waits_for_weir(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=['{"n":1}\n']).start()
    assert weir.sql("SELECT n FROM t", t=tmp_path / "pipe").rows() == [{"n": 1}]


@pytest.mark.parametrize(
    "leftover",
    [
        "job.read(weir.records(itertools.count())).map(str).for_each(lambda _: busy.set()); job.start()",
        "job.read(weir.records([1])).for_each(lambda _: busy.set() or threading.Event().wait()); job.start()",
        "job.read(weir.records([1])).for_each(lambda _: busy.set() or "
        "any(time.sleep(0.001) for _ in itertools.count())); job.start()",
        f"changes = iter(weir.sql({ENDLESS!r}, functions=[weir.function(lambda n: 1, name='f', returns=int)])); "
        "next(changes); busy.set()",
        "harness = weir.Harness(); numbers = harness.input(); harness.output(numbers.map(str)); "
        "numbers.push(1); busy.set()",
    ],
    ids=["running", "stuck", "in and out of the GIL", "iterator", "harness"],
)
def test_nothing_hangs_or_crashes_at_exit(leftover):
    done = python(
        f"import itertools, threading, time, weir\njob, busy = weir.Job(), threading.Event()\n{leftover}\nbusy.wait()"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_dropped_iterator_ends_its_job_and_its_threads():
    def threads():
        return len(os.listdir("/proc/self/task"))

    result = weir.sql(ENDLESS, functions=[weir.function(lambda n: 1, name="f", returns=int)])
    before = threads()
    assert next(iter(result)).op == "+I"
    wait_until(lambda: threads() <= before, "its threads are gone")


def test_a_forked_child_runs_jobs_of_its_own_and_leaves_its_parents_alone(tmp_path):
    (tmp_path / "in.csv").write_text("k,n\n" + "".join(f"key {n},{n}\n" for n in range(150_000)))
    done = python(
        """
        import itertools, os, sys, weir
        def spilled(name):
            query = "SELECT COUNT(*) AS n FROM (SELECT DISTINCT k FROM t)"
            options = dict(state_memory="1MiB", checkpoint_dir=name, checkpoint_interval="20ms")
            return list(weir.sql(query, t="in.csv", **options))[-1].row
        spilled("parent")
        job = weir.Job()
        job.read(weir.records(itertools.count())).map(str).for_each(len)
        running = job.start(rate=1000)
        if os.fork() == 0:
            try:
                running.wait()
            except weir.UsageError as error:
                print(spilled("child"), error)
            sys.exit(0)
        print(os.wait()[1], running.wait("0s"))""",
        cwd=tmp_path,
    )
    assert done.stdout == "{'n': 150000} this job runs in the process that this one was forked from.\n0 False\n", (
        done.stderr
    )


@pytest.mark.parametrize(
    "source", [weir.files(ORDERS), weir.files(ROOT / "samples/data/sales.csv"), [{"amount": 1, "time": 0}]]
)
@pytest.mark.parametrize(
    "mistake",
    [
        lambda source: collected(source, time="amout"),
        lambda source: collected(source, lambda stream: stream.key_by("amout").aggregate(weir.count())),
        lambda source: collected(
            source, lambda stream: stream.map(dict).window(weir.global_window()).aggregate(weir.sum("amout"))
        ),
    ],
)
def test_a_wrong_field_fails_with_the_names_that_exist(source, mistake):
    with pytest.raises(weir.Error, match='(?s)"amout".*"(amount|price)"'):
        mistake(source)


def test_other_mistakes_say_what_to_write():
    stream = weir.Job().read(weir.records([]))
    mistakes = {
        "Did you mean parallelism": lambda: weir.Job().run(paralelism=2),
        "Did you mean threads": lambda: weir.sql("SELECT 1", thread=2),
        'such as "5s"': lambda: weir.tumbling(5),
        "later is async": lambda: stream.filter(later),
        "later is async, and": lambda: stream.write(type("Slow", (weir.Sink,), {"write": later})()),
        "must return the new value": lambda: collected([1, 1], lambda ones: ones.key_by(int).reduce(lambda a, b: None)),
        "In Python, weir::event_time is time=": lambda: collected(
            [1], lambda numbers: numbers.window(weir.tumbling("1s")).reduce(max)
        ),
        "Did you mean checkpoint_dir": lambda: weir.sql("SELECT 1", checkpoint_dri="checkpoints"),
        "takes a function": lambda: stream.map("amount"),
        "goes to for_each": lambda: stream.write(print),
        r"Write BrokenFunction\(\)": lambda: stream.process(BrokenFunction),
        "two different jobs": lambda: stream.union_with(weir.Job().read(weir.records([]))),
        "would be lost": lambda: collected([1], lambda numbers: numbers.process(lambda n, _: n)),
        "needs numbers": lambda: collected(["a"], lambda texts: texts.key_by(len).aggregate(weir.sum())),
        "needs event time": lambda: collected([1], lambda numbers: numbers.window(weir.tumbling("1s")).reduce(max)),
        "(?s)amount.*\\^": lambda: weir.sql("SELECT amout FROM t", t=[{"amount": 1}]),
        'no column "ts".*"amount"': lambda: weir.sql("SELECT 1", t=weir.table([{"amount": 1}], time="ts")),
    }
    for message, mistake in mistakes.items():
        with pytest.raises((TypeError, weir.Error), match=message):
            mistake()


def test_a_result_shows_as_a_table_in_which_text_stays_text():
    result = weir.sql("SELECT * FROM t", t=[{"<b>": "<script>\x1b", "n": None}, *[{"<b>": "图书", "n": 1}] * 30])
    assert repr(result).splitlines()[:4] == [
        "<b>           n",
        "------------  ----",
        "<script>\\x1b  NULL",
        "图书          1",
    ]
    page = result._repr_html_()
    assert "<td>&lt;script&gt;" in page and "<b>" not in page and page.count("<tr>") == 21 and "31 rows" in page


def test_a_handle_says_why_nothing_fires():
    release = threading.Event()
    job = weir.Job("stuck")
    numbers = job.read(weir.records(itertools.chain([1, 2], iter(release.wait, True))), time=at)
    numbers.window(weir.tumbling("1h")).aggregate(weir.count()).name("hourly").for_each(print)
    with job.start() as running:
        wait_until(lambda: "hourly" in str(running.why()), "it names the window")
        assert (
            running.metrics()["records"]["in"] == 2
            and repr(running) == "<weir.RunningJob 'stuck': running, 2 records read>"
        )
    release.set()


def test_mypy_catches_a_misspelt_method(tmp_path):
    (tmp_path / "job.py").write_text(
        'import weir\nweir.Job().read(weir.files("a")).key_by("k").windw(weir.tumbling("5s"))\n'
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "job.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert '"KeyedStream" has no attribute "windw"' in done.stdout and "Found 1 error" in done.stdout


def test_every_public_name_has_a_docstring_and_a_place_in_the_reference():
    reference = (ROOT / "docs/python-api.md").read_text("utf-8")
    for name in weir.__all__:
        named = getattr(weir, name)
        members = vars(named).items() if isinstance(named, type) else []
        own = {key: member for key, member in members if key[0] != "_" and isinstance(member, property | type(broken))}
        for key, documented in {name: named, **own}.items():
            if key not in ("calls_python",):
                assert inspect.getdoc(documented), (name, key)
                assert f"`{key}" in reference or f".{key}" in reference, (name, key)
