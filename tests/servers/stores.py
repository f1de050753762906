"""What the tests of the SQL and Redis connectors share. WEIR_SEED chooses other data and moments."""

import json
import os
import socket
import time
from contextlib import contextmanager
from datetime import datetime
from random import Random

from e2e.kills import random_flags, records_checkpointed
from support import BIN, run, wait_until

SEED = os.environ.get("WEIR_SEED", "1")
KILLS = 8
T0 = 1_700_000_000_000
SECRET = "not-the-password"
AWKWARD = ["'); DROP TABLE results; --", '"', "`", "\\", "\\'", ":v", "?", "$1", "%s", "a", "A", "a ", "", "NULL"]
AWKWARD += ["a:b", "a%3Ab", "\r\nFLUSHALL\r\n", "\t", "ünï😀"]


def millis(text):
    moment = datetime.fromisoformat(text)
    return round((moment if moment.tzinfo else datetime.fromisoformat(text + "Z")).timestamp() * 1000)


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def events(count, random):
    """Some are far behind, and join sessions that have fired."""
    lags = random.choices([0, 4_000, 300_000], weights=[70, 20, 10], k=count)
    return [
        {"id": i, "name": f"user-{random.randrange(150)}", "time": T0 + 100 * i - random.randint(0, lag)}
        for i, lag in enumerate(lags)
    ]


def job(*args, **options):
    done = run("connector_job", *args, **options)
    assert done.returncode == 0, done.stderr
    return done


def failure(*args, status=1, **options):
    done = run("connector_job", *args, **options)
    assert done.returncode == status, done.stderr
    assert SECRET not in done.stderr + done.stdout
    return done.stderr


def sessions_of(path):
    """What is left of the changelog that an undisturbed run prints."""
    left, retractions = {}, 0
    for row in map(json.loads, job("--from", path, "--sessions", "--parallelism=1").stdout.splitlines()):
        key = row["key"], millis(row["window"]["start"])
        if row["firing"] == "retraction":
            del left[key]
            retractions += 1
        else:
            left[key] = millis(row["window"]["end"]), row["value"]
    assert retractions > 0
    return sorted((*key, *rest) for key, rest in left.items())


def run_through_kills(start, args, folder, records, random):
    """Kills the job at random moments, with other settings each time, and then lets it finish."""
    args = [*args, "--checkpoint-dir", folder]
    # The rate keeps the end far off, so that a job is still there to be killed.
    statuses = []
    for position in sorted(random.randrange(records // 2) for _ in range(KILLS)):
        process = start("connector_job", *args, *random_flags([], random), f"--rate={records // 3}")
        wait_until(
            lambda p=process, n=position: p.popen.poll() is not None or records_checkpointed(BIN / "weir", folder) >= n,
            f"{position} records are checkpointed",
        )
        time.sleep(random.uniform(0, 0.08))
        statuses.append(process.kill())
        assert statuses[-1] in (0, -9), process.stderr
    assert -9 in statuses
    job(*args, *random_flags([], random))


def check_kills(store, start, folder):
    random, path = Random(f"{SEED} {store.server}"), folder / "in.jsonl"
    path.write_text(lines(events(6000, random)))
    expected = sessions_of(path)
    args = ["--from", path, "--sessions", "--create", "--to", store.address]
    job(*args, "--table=undisturbed", "--parallelism=4")
    assert store.sessions("undisturbed") == expected
    run_through_kills(start, [*args, "--table=killed"], folder / "checkpoints", 6000, random)
    assert store.sessions("killed") == expected


def wait_for_outage(process):
    why = wait_until(lambda: "is waiting for" in (text := run("weir", "why", process.address).stdout) and text, "why")
    assert "weir:weir@" not in why + process.stderr


def check_outage(store, away, start, table):
    """`away` is a context in which the server does not serve."""
    sent = [{"id": i, "name": f"n{i}", "time": T0} for i in range(200)]
    address = store.address + "?timeout=1s"
    args = ["--to", address, "--table", table, "--key=id", "--create", "--http=127.0.0.1:0", "--parallelism=1"]
    process = start("connector_job", "--from=-", *args)
    process.feed(lines(sent[:100]))
    wait_until(lambda: process.popen.poll() is not None or store.count(table) == 100, "the first rows are there")
    with away:
        process.feed(lines(sent[100:]))
        wait_for_outage(process)
    assert process.wait() == 0, process.stderr
    assert store.names(table) == [event["name"] for event in sent]


@contextmanager
def stopped(servers, name):
    servers.stop(name)
    try:
        yield
    finally:
        servers.start(name)


@contextmanager
def unserved_port(listening):
    """A port of the test's own, which refuses connections or takes them and says nothing."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        if listening:
            holder.listen()
        yield holder.getsockname()[1]
