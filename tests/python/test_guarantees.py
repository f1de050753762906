"""Kills, savepoints, rescaling, spilling, nodes and the page, from Python."""

import json
import random
import socket
import sys
import urllib.request
from fractions import Fraction
from pathlib import Path

import pytest
import weir
from e2e.kills import differences_after_kills, undisturbed
from jobs import collected
from support import ROOT, committed, wait_until

AS_COMMAND = Path(__file__).with_name("as_command.py")
RECORDS = 6000


@pytest.fixture
def command(tmp_path, monkeypatch):
    draw = random.Random(5)
    rows = (
        f"{n * 50 - draw.choice([0, 0, 300, 9000])},user {draw.randrange(40)},{draw.randrange(9999) / 100}\n"
        for n in range(RECORDS)
    )
    (tmp_path / "in.csv").write_text("t,k,v\n" + "".join(rows))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    flags = "--time t --key k --value v --window session:3s --disorder 100ms --lateness 1s"
    return [AS_COMMAND, "window", "--input", tmp_path / "in.csv", *flags.split()]


@pytest.mark.parametrize("aggregates", ["built-in", "lambdas"])
def test_twenty_kills_and_rescales_change_no_row(aggregates, command, tmp_path, monkeypatch):
    expected = undisturbed(command, tmp_path / "undisturbed")
    assert expected["output"] and expected["late-output"]
    monkeypatch.setenv("WEIR_AGGREGATES", aggregates)
    assert (
        differences_after_kills(command, expected, tmp_path, records=RECORDS, kills=20, random=random.Random(1)) == []
    )


def test_two_nodes_give_the_rows_of_one(command, start, tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_AGGREGATES", "lambdas")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shared = *command, "--output", tmp_path / "out", "--checkpoint-dir", tmp_path / "state", "--parallelism=4"
    nodes = [start(*shared, "--coordinator", address, "--nodes=2"), start(*shared, "--join", address)]
    assert [node.wait() for node in nodes] == [0, 0], [node.stderr for node in nodes]
    assert committed(tmp_path / "out") == undisturbed(command, tmp_path / "undisturbed")["output"]


def counting(out, items, pickle=False, aggregate=None):
    job = weir.Job(pickle=pickle)
    keyed = job.read(weir.records(items)).name("numbers").key_by(lambda n: int(n) % 10)
    totals = keyed.aggregate(aggregate) if aggregate else keyed.reduce(lambda a, b: a + b)
    totals.name("totals").for_each(out.append)
    return job


def stopped_midway(job, out, folder):
    running = job.start(rate=200, parallelism=2)
    wait_until(lambda: len(out) > 20, "it has state")
    saved = running.savepoint(folder, stop=True)
    assert running.wait() and running.metrics()["state"] == "stopped"
    return saved


def test_a_savepoint_restores_at_another_parallelism_and_only_into_the_same_aggregate(tmp_path):
    out, numbers = [], list(range(20_000))
    saved = stopped_midway(counting(out, numbers, aggregate=weir.sum()), out, tmp_path)
    with pytest.raises(weir.Error, match="sum.*max|max.*sum"):
        counting([], numbers, aggregate=weir.max()).run(restore=saved)
    counting(out, numbers, aggregate=weir.sum()).run(restore=saved, parallelism=5)
    assert len(out) == len(numbers)
    assert {each["key"]: each["value"] for each in out} == {key: sum(numbers[key::10]) for key in range(10)}


def test_another_key_is_refused_unless_it_was_only_renamed(tmp_path):
    def counts(key, out):
        job = weir.Job()
        records = job.read(weir.records([{"user": 1, "user_id": 1}] * 2000))
        totals = records.key_by(key).aggregate(weir.count()).name("counts")
        totals.for_each(out.append)
        return job, totals

    out = []
    saved = stopped_midway(counts("user", out)[0], out, tmp_path)
    job, totals = counts("user_id", out)
    with pytest.raises(weir.Error, match="(?s)keyed by user\\b.*keyed by user_id"):
        job.run(restore=saved)
    totals.describe("keyed by user")
    job.run(restore=saved)
    assert out[-1] == {"key": 1, "value": 2000}


def test_a_job_unpickles_nothing_unless_it_was_told_to(tmp_path):
    out = []
    saved = stopped_midway(counting(out, list(map(Fraction, range(20_000))), pickle=True), out, tmp_path)
    with pytest.raises(TypeError, match="holds a pickled object"):
        counting(out, list(range(20_000))).run(restore=saved)


def test_state_spills():
    def counts(stream):
        return stream.key_by(lambda n: f"key {n % 60_000}").window(weir.global_window()).reduce(lambda a, b: a + b)

    results = collected(list(range(120_000)), counts, options={"state_memory": "1MiB"})
    assert sorted(result["value"] for result in results) == [2 * n + 60_000 for n in range(60_000)]


def test_the_page_and_the_command_see_the_job(start):
    job = weir.Job("watched")
    job.read(weir.files(ROOT / "samples/data/orders.jsonl", follow=True)).map(dict).name("copy").for_each(json.dumps)
    with job.start(http="127.0.0.1:0") as running:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = f"http://{running.http_address}/metrics"
        wait_until(lambda: b'operator="copy"' in opener.open(metrics).read(), "the step has reported")
        assert start(Path(sys.executable).with_name("weir"), "stop", running.http_address).wait() == 0
        assert running.wait()
