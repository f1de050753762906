"""The SQL sink and source on PostgreSQL, MariaDB and SQLite, checked with each one's own client."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from random import Random

import pytest
import stores
from stores import AWKWARD, SECRET, SEED, T0, Database, failure, job, lines
from support import ROOT, committed, rows, wait_until

SERVERS = ["postgres", "mariadb"]
on_servers = pytest.mark.parametrize("db", SERVERS, indirect=True)
ONE_EVENT = lines([{"id": 1, "name": "a", "time": T0}])


@pytest.fixture(params=[*SERVERS, "sqlite"])
def db(request, servers, tmp_path):
    if request.param in SERVERS:
        servers.start(request.param)
    return Database(request.param, servers.port_offset, tmp_path)


def test_kills_leave_the_rows_of_an_undisturbed_changelog(db, start, tmp_path):
    stores.check_kills(db, start, tmp_path)


@pytest.mark.sanitized
def test_awkward_text_and_names_stay_text(db):
    table, column = 'a "b" `c`; --', 'x"`) ?' + ("" if db.server == "mariadb" else " ':v")
    names = AWKWARD + ([] if db.server == "postgres" else ["a\0b"])
    events = [{"id": i, "name": name, "time": T0} for i, name in enumerate(names)]
    db.load(table, events, "--name-column", column, "--key", column)
    assert db.names(table, column) == names
    read = job("--from", db.address, "--table", table, "--name-column", column, "--parallelism=1")
    assert [json.loads(line)["name"] for line in read.stdout.split("\n")[:-1]] == sorted(names, key=str.encode)


@pytest.mark.sanitized
def test_values_come_back_as_they_were_and_the_last_write_wins(db):
    events = [
        {"id": -(2**63), "name": "", "time": "1969-12-31T23:59:59.999Z", "amount": 0.1, "flag": True},
        {"id": 0, "name": "x" * 300_000, "time": "2023-03-26T01:30:00.001Z", "amount": -1e300, "flag": False},
        {"id": 2**63 - 1, "name": "null", "time": "2100-01-01T00:00:00.000Z", "amount": None, "flag": None},
    ]
    stale = [{**event, "name": "stale", "amount": 1} for event in events]
    db.load("typed", stale, "--key=id")
    db.load("typed", stale + events, "--key=id", "--parallelism=1")
    assert rows(job("--from", db.address, "--table=typed").stdout) == rows(lines(events))


def test_the_source_reads_each_row_once_through_kills_and_ties(db, start, tmp_path):
    random = Random(f"{SEED} {db.server}")
    # Ties that are longer than a page, in a column whose text is not exact everywhere.
    events = [{"id": i, "name": "n", "time": T0, "amount": random.choice([0.1 + 0.2, 1 / 3])} for i in range(6000)]
    db.load("tied", events, "--key=id")
    args = ["--from", db.address, "--table=tied", "--order-by=amount"]
    in_order = [json.loads(line)["id"] for line in job(*args, "--parallelism=1").stdout.splitlines()]
    assert in_order == [event["id"] for event in sorted(events, key=lambda event: event["amount"])]
    stores.run_through_kills(start, [*args, "--to", tmp_path / "out"], tmp_path / "checkpoints", 6000, random)
    assert sorted(json.loads(line)["id"] for line in committed(tmp_path / "out")) == list(range(6000))


def test_the_source_rejects_a_bad_row_and_refuses_an_order_that_would_skip_rows(db, tmp_path):
    db.load("holes", [{"id": i, "name": "n", "time": T0} for i in range(3)], "--key=id")
    db.sql("UPDATE holes SET name = NULL WHERE id = 1")
    args = ["--from", db.address, "--table=holes"]
    assert 'holes at 1: "name" is NULL' in failure(*args)
    assert [row["id"] for row in rows(job(*args, "--bad", tmp_path / "bad").stdout)] == [0, 2]
    assert len(committed(tmp_path / "bad")) == 1
    assert "has NULL in a column that orders it" in failure(*args, "--order-by=amount")


def test_a_wrong_table_column_or_key_is_named_before_any_record(db):
    db.load("known", [], "--key=id")
    db.sql("CREATE TABLE keyless AS SELECT * FROM known")
    for side in (["--from=-", "--key=id", "--to", db.address], ["--from", db.address]):
        assert '"missing" does not exist' in failure(*side, "--table=missing")
        assert 'has no column "nmae"' in failure(*side, "--table=known", "--name-column=nmae")
        assert "has no primary" in failure(*side, "--table=keyless")
    assert "not among the record's columns" in failure("--from=-", "--to", db.address, "--key=di", status=2)


@on_servers
def test_a_value_that_does_not_fit_fails_the_job(db):
    db.load("narrow", [], "--key=id")
    db.sql(f"ALTER TABLE narrow {'ALTER name TYPE' if db.server == 'postgres' else 'MODIFY name'} VARCHAR(3)")
    args = ["--from=-", "--to", db.address, "--table=narrow", "--key=id"]
    assert "too long" in failure(*args, input=lines([{"id": 1, "name": "four", "time": T0}]))
    name, cause = ("a\0b", "zero byte") if db.server == "postgres" else ("'" * 9_000_000, "max_allowed_packet")
    assert cause in failure(*args, input=lines([{"id": 1, "name": name, "time": T0}]))
    assert db.count("narrow") == 0


def test_rows_that_the_table_refuses_are_rejected_and_the_rest_are_written(db, tmp_path):
    db.sql("CREATE TABLE checked (id INT PRIMARY KEY, name TEXT, time TEXT, amount REAL CHECK (amount > 0), flag BOOL)")
    events = [{"id": i, "name": "n", "time": T0, "amount": -1 if i in (3, 700) else 1} for i in range(1000)]
    events[5] |= {"name": "a\0b"} if db.server == "postgres" else {"amount": 0}
    done = db.load("checked", events, "--key=id", "--refused", tmp_path / "refused")
    assert "emitted 997, late 0, rejected 3" in done.stderr
    assert db.count("checked") == 997
    assert sorted(int(json.loads(json.loads(line)["text"])["id"]) for line in committed(tmp_path / "refused")) == [
        3,
        5,
        700,
    ]


def test_a_refused_row_leaves_its_keys_earlier_one(db, tmp_path):
    db.sql("CREATE TABLE earlier (id INT PRIMARY KEY, name TEXT, time TEXT, amount REAL CHECK (amount > 0), flag BOOL)")
    events = [{"id": 1, "name": name, "time": T0, "amount": amount} for name, amount in [("a", 1), ("b", 1), ("c", -1)]]
    db.load("earlier", events, "--key=id", "--refused", tmp_path / "refused")
    assert (db.names("earlier"), len(committed(tmp_path / "refused"))) == (["b"], 1)


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_sqlite_columns_that_change_values_are_noticed(db, tmp_path):
    db.sql("CREATE TABLE loose (id REAL PRIMARY KEY, name STRING, time TEXT, amount REAL, flag BOOL)")
    events = [{"id": number, "name": "a", "time": T0} for number in (2**53, 2**53 + 1)]
    done = db.load("loose", events, "--key=id", "--refused", tmp_path / "refused")
    assert "emitted 1, late 0, rejected 1" in done.stderr and 'in "name" as the number 7' in done.stderr


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_pages_go_on_after_a_key_with_a_zero_byte(db):
    db.load("zeros", [{"id": i, "name": f"it's\0{i:04}", "time": T0} for i in range(2100)], "--key=name")
    read = job("--from", db.address, "--table=zeros").stdout
    assert sorted(row["id"] for row in rows(read)) == list(range(2100))


def test_numbers_come_back_exactly_or_are_rejected(db, tmp_path):
    random = Random(1)
    small = [f'{{"id":{i},"ratio":{random.random() + 1!r},"price":12345678901234567890.01}}' for i in range(500)]
    huge = [f'{{"id":{2**63 + i},"ratio":0.30000000000000004,"price":-0.1}}' for i in range(2)]
    flags = "--exact", "--table=exact"
    job(
        *flags,
        "--from=-",
        "--to",
        db.address,
        "--create",
        "--key=id",
        "--refused",
        tmp_path / "refused",
        input="\n".join(small + huge),
    )
    kept = small if db.server == "sqlite" else small + huge
    assert job(*flags, "--from", db.address).stdout.splitlines() == kept
    assert len(committed(tmp_path / "refused")) == len(small + huge) - len(kept)


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_the_source_does_not_search_a_key_for_nulls(db, start):
    db.load("pairs", [{"id": 1, "name": "a", "time": T0}], "--key=id", "--key=name")
    # Any statement on the table then waits, and shows in the server's list.
    with subprocess.Popen(["psql", "-Xq", db.address], stdin=subprocess.PIPE, text=True) as locker:
        print("BEGIN; LOCK TABLE pairs;", file=locker.stdin, flush=True)
        wait_until(lambda: db.sql("SELECT 1 FROM pg_locks WHERE relation = 'pairs'::regclass"), "the table is locked")
        start("connector_job", "--from", db.address, "--table=pairs")
        waiting = "SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        [[statement]] = wait_until(lambda: db.sql(waiting), "the job reads the table")
    assert "IS NULL" not in statement


@pytest.mark.parametrize("db", ["mariadb"], indirect=True)
def test_tls_that_the_server_does_not_offer_is_an_error(db, tmp_path):
    db.load("secret", [], "--key=id")
    subprocess.run([ROOT / "scripts/certificates", tmp_path / "tls", "client"], check=True, capture_output=True)
    assert "offers none" in failure("--from", f"{db.address}?sslca={tmp_path}/tls/ca.pem", "--table=secret")


@pytest.mark.parametrize("db", ["mariadb"], indirect=True)
def test_a_key_that_ignores_letter_case_is_warned_of(db):
    db.sql("CREATE TABLE caseless (name VARCHAR(9) PRIMARY KEY, id INT, time DATETIME(3), amount DOUBLE, flag BOOL)")
    assert 'ignores letter case in "name"' in db.load("caseless", [], "--key=name").stderr


@on_servers
def test_a_wrong_password_or_address_is_an_error_that_shows_no_password(db):
    scheme = db.address.split(":")[0]
    for side in (["--from=-", "--key=id", "--to"], ["--from"]):
        error = failure(*side, db.address.replace(":weir@", f":{SECRET} '\\/@@"))
        assert "password authentication failed" in error or "Access denied" in error
    for listening in (False, True):
        with stores.unserved_port(listening) as port:
            error = failure("--from", f"{scheme}://weir:{SECRET}@127.0.0.1:{port}/weir?timeout=1s")
        assert f"{scheme}://127.0.0.1:{port}/weir" in error and "Check the address" in error
    assert "Write it like" in failure("--from", f"{scheme}://weir:{SECRET}", status=2)
    assert "Leave out the parameter" in failure("--from", db.address + "?reconnect=1", status=2)


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    assert "no such database" in failure("--from", f"sqlite:{tmp_path}/missing.db")
    assert not (tmp_path / "missing.db").exists()


@on_servers
def test_the_sink_and_a_following_source_wait_for_a_stopped_server(db, servers, start):
    db.load("outage", [], "--key=id")
    reader = start("connector_job", "--from", db.address, "--table=outage", "--follow", "--http=127.0.0.1:0")

    @contextmanager
    def away():
        wait_until(lambda: reader.stdout.count("\n") == 100, "the first rows are read")
        with stores.stopped(servers, db.server):
            stores.wait_for_outage(reader)
            yield

    stores.check_outage(db, away(), start, "outage")
    wait_until(lambda: reader.stdout.count("\n") >= 200, "all rows are read")
    assert sorted(row["id"] for row in rows(reader.stdout)) == list(range(200))


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_the_sink_gives_up_a_connection_that_is_silent(db, start):
    process = start("connector_job", "--from=-", "--to", db.address + "?timeout=1s&application_name=frozen",
                    "--table=silent", "--key=id", "--create", "--parallelism=1")  # fmt: skip
    process.feed(ONE_EVENT)
    wait_until(lambda: db.count("silent") == 1, "the first row is there")
    backend = int(db.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'frozen'")[0][0])
    os.kill(backend, signal.SIGSTOP)
    try:
        process.feed(lines([{"id": 2, "name": "b", "time": T0}]))
        assert process.wait() == 0, process.stderr
    finally:
        os.kill(backend, signal.SIGCONT)
    assert db.names("silent") == ["a", "b"]
