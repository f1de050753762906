"""The Doris sink, on a stand-in, or on the real server that $WEIR_TEST_DORIS names."""

import json
import os
from urllib.parse import urlsplit

import pytest
import weir
from e2e.sql_scripts import folder_lines, sql, table
from stand_ins import DorisBackend, DorisFrontend
from stores import SECRET, T0, check_kills, check_outage, failure, job, lines
from warehouses import RealDoris, StandInDoris

EVENT = {"id": "BIGINT", "name": "VARCHAR(100)", "time": "DATETIME(3)", "amount": "DOUBLE", "flag": "BOOLEAN"}


@pytest.fixture
def stand_in():
    with DorisBackend({}) as backend, DorisFrontend(backend) as frontend:
        yield StandInDoris(frontend)


@pytest.fixture
def doris(stand_in):
    return RealDoris(address) if (address := os.environ.get("WEIR_TEST_DORIS")) else stand_in


def load(doris, name, names, *flags):
    given = [{"id": i, "name": each, "time": T0} for i, each in enumerate(names)]
    return job("--from=-", "--to", doris.address, "--table", name, *flags, input=lines(given))


@pytest.mark.sanitized
def test_sessions_replace_and_delete_each_other_through_kills(doris, start, tmp_path):
    columns = {"key": "VARCHAR(100)", "window_start": "DATETIME(3)", "window_end": "DATETIME(3)", "value": "BIGINT"}
    for name in "undisturbed", "killed":
        doris.create(name, columns, key=("key", "window_start"))
    check_kills(doris, start, tmp_path)


def test_sql_has_the_options_of_the_connector_for_flink(doris):
    doris.create("totals", {"id": "BIGINT", "name": "VARCHAR(100)"}, key=("id",))
    url = urlsplit(doris.address)
    place = {"fenodes": f"{url.hostname}:{url.port}", "table__identifier": f"{url.path[1:]}.totals"}
    login = {"username": url.username, "password": url.password or "", "sink__label_prefix": "totals"}
    script = table("b", "id BIGINT, name STRING, PRIMARY KEY (id) NOT ENFORCED", "doris", **place, **login)
    rows = "(VALUES (1, 'a'), (2, 'b'), (1, 'c'), (3, 'd'), (3, 'e'), (3, 'f')) AS t (id, name)"
    sql(script + f"INSERT INTO b SELECT id, MAX(name) FROM {rows} GROUP BY id HAVING COUNT(*) < 3")
    assert doris.names("totals") == ["c", "b"]


def test_python_loads_its_records(doris):
    doris.create("py", EVENT, key=("id",))
    python_job = weir.Job()
    python_job.read(weir.records([{"id": 1, "name": name} for name in "ab"])).write(
        weir.doris_sink(doris.address, "py", key="id")
    )
    python_job.run()
    assert doris.names("py") == ["b"]


def test_a_row_that_it_filters_is_set_aside_and_the_others_are_loaded(doris, tmp_path):
    doris.create("filtered", EVENT, key=("id",))
    load(doris, "filtered", ["a", "x" * 200, "'); DROP TABLE filtered; --"], "--key=id", "--refused", tmp_path)
    assert doris.names("filtered") == ["a", "'); DROP TABLE filtered; --"]
    assert ["x" * 200 in json.loads(line)["text"] for line in folder_lines(tmp_path)] == [True]


def test_mistakes_are_named(doris):
    def reason(name, *flags, address=doris.address):
        return failure("--from=-", "--to", address, "--table", name, *flags, input="")

    doris.create("keeps", EVENT)
    doris.create("narrow", {"id": "BIGINT"})
    url = urlsplit(doris.address)
    assert "Check the table's name" in reason("missing")
    assert "Give it a UNIQUE KEY" in reason("keeps", "--key=id")
    assert 'it has no column "name"' in reason("narrow")
    assert "login" in reason("keeps", address=f"doris://{url.username}:{SECRET}@{url.hostname}:{url.port}{url.path}")


def test_a_load_whose_answer_is_lost_counts_once_by_its_label(stand_in):
    stand_in.create("keeps", EVENT)
    stand_in.frontend.backend.answers_to_lose = 1
    load(stand_in, "keeps", ["a", "b"], "--parallelism=1")
    assert stand_in.names("keeps") == ["a", "b"]


def test_an_outage_of_a_backend_is_waited_out(stand_in, start):
    stand_in.create("outage", EVENT, key=("id",))
    check_outage(stand_in, stand_in.frontend.backend.outage(), start, "outage")
