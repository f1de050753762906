"""What the tests of the SQL and Redis connectors share. WEIR_SEED chooses other data and moments."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import datetime
from random import Random

from e2e.kills import random_flags, records_checkpointed
from support import BIN, PATIENCE_SECONDS, run, wait_until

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


class Database:
    def __init__(self, server, port_offset, folder):
        self.server = server
        if server == "postgres":
            self.address = f"postgresql://weir:weir@127.0.0.1:{5432 + port_offset}/weir"
            self._client = ["psql", "-XAtq", "-F\t", "-Pnull=NULL", "-vON_ERROR_STOP=1", self.address]
        elif server == "mariadb":
            self.address = f"mysql://weir:weir@127.0.0.1:{3306 + port_offset}/weir"
            login = ["-h127.0.0.1", f"-P{3306 + port_offset}", "-uweir", "-pweir", "weir"]
            self._client = ["mariadb", "--no-defaults", "-BN", "--default-character-set=utf8mb4", *login]
        else:
            self.address = f"sqlite:{folder}/a b.db"
            self._client = ["sqlite3", "-tabs", "-bail", "-nullvalue", "NULL", f"{folder}/a b.db"]

    def sql(self, text, check=True):
        text = ".timeout 100000\n" + text if self.server == "sqlite" else text
        done = subprocess.run(self._client, input=text, capture_output=True, encoding="utf-8", timeout=PATIENCE_SECONDS)
        assert done.returncode == 0 or not check, done.stderr
        return [line.split("\t") for line in done.stdout.split("\n")[:-1]]

    def quoted(self, name):
        mark = "`" if self.server == "mariadb" else '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def count(self, table):
        return sum(int(row[0]) for row in self.sql(f"SELECT count(*) FROM {table}", check=False))

    def names(self, table, column="name"):
        as_hex = "encode(convert_to({}, 'UTF8'), 'hex')" if self.server == "postgres" else "hex({})"
        query = f"SELECT {as_hex.format(self.quoted(column))} FROM {self.quoted(table)} ORDER BY id"
        return [bytes.fromhex(row[0]).decode() for row in self.sql(query)]

    def sessions(self, table):
        found = self.sql(f"SELECT {self.quoted('key')}, window_start, window_end, value FROM {table}")
        return sorted((key, millis(start), millis(end), int(value)) for key, start, end, value in found)

    def load(self, table, events, *flags):
        return job("--from=-", "--to", self.address, "--table", table, "--create", *flags, input=lines(events))


ALL_HASHES = """
local found = {}
for _, name in ipairs(redis.call('KEYS', ARGV[1] .. ':*')) do found[name] = redis.call('HGETALL', name) end
return cjson.encode(found)"""


class Redis:
    server = "redis"

    def __init__(self, port):
        self.address = f"redis://weir:weir@127.0.0.1:{port}"

    def call(self, *words):
        command = ["redis-cli", "--no-auth-warning", "-e", "-u", self.address, *words]
        return subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE_SECONDS).stdout.decode()

    def hashes(self, prefix):
        found = json.loads(self.call("EVAL", ALL_HASHES, "0", prefix))
        return {name: dict(zip(words[::2], words[1::2], strict=True)) for name, words in found.items()}

    def count(self, prefix):
        return len(self.hashes(prefix))

    def names(self, prefix):
        return [row["name"] for row in sorted(self.hashes(prefix).values(), key=lambda row: int(row["id"]))]

    def sessions(self, prefix):
        found = self.hashes(prefix).values()
        return sorted((r["key"], millis(r["window_start"]), millis(r["window_end"]), int(r["value"])) for r in found)

    def load(self, prefix, events, *flags):
        job("--from=-", "--to", self.address, "--table", prefix, *flags, input=lines(events))
