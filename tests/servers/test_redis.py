"""The Redis sink and its sample, checked with redis-cli."""

import pytest
import stores
from stores import AWKWARD, SECRET, T0, Redis, failure, lines
from support import rows, run


@pytest.fixture
def redis(servers):
    servers.start("redis")
    return Redis(6379 + servers.port_offset)


@pytest.mark.sanitized
def test_kills_leave_the_hashes_of_an_undisturbed_changelog(redis, start, tmp_path):
    stores.check_kills(redis, start, tmp_path)


def test_the_sink_waits_for_a_stopped_server(redis, servers, start):
    stores.check_outage(redis, stores.stopped(servers, "redis"), start, "outage")


@pytest.mark.sanitized
def test_awkward_text_stays_text_and_keys_stay_apart(redis):
    names = [*AWKWARD, "a\0b"]
    redis.load("awkward", [{"id": i, "name": name, "time": T0} for i, name in enumerate(names)], "--key=name")
    assert redis.names("awkward") == names


def test_an_update_removes_a_field_that_became_null_and_a_hash_can_expire(redis):
    redis.load("updated", [{"id": 1, "name": "old", "time": 0, "amount": 2.5}], "--key=id")
    redis.load("updated", [{"id": 1, "name": "new", "time": 0}], "--key=id", "--expiry=1d")
    assert redis.hashes("updated") == {"updated:1": {"id": "1", "name": "new", "time": "1970-01-01T00:00:00.000Z"}}
    assert int(redis.call("TTL", "updated:1")) > 0


def test_a_refused_write_fails_the_job(redis):
    redis.call("SET", "taken:1", "a string")
    event = lines([{"id": 1, "name": "a", "time": T0}])
    assert "WRONGTYPE" in failure("--from=-", "--to", redis.address, "--table=taken", "--key=id", input=event)


def test_a_wrong_password_address_or_key_is_an_error_that_shows_no_password(redis):
    sink = ["--from=-", "--key=id", "--to"]
    assert "refuses the user or password" in failure(*sink, redis.address.replace(":weir@", f":{SECRET}@"))
    assert "NOAUTH" in failure(*sink, redis.address.replace("weir:weir@", ""))
    assert "out of range" in failure(*sink, redis.address + "/99")
    for listening in (False, True):
        with stores.unserved_port(listening) as port:
            error = failure(*sink, f"redis://weir:{SECRET}@127.0.0.1:{port}?timeout=1s")
        assert f"redis://127.0.0.1:{port}" in error and "Check the address" in error
    assert "needs a key" in failure("--from=-", "--to", redis.address, status=2)


def test_the_page_views_sample_allows_30_seconds_of_disorder(redis, tmp_path):
    views = [("/a", "00:10"), ("/b", "01:29"), ("/a", "00:59"), ("/b", "01:31"), ("/a", "00:58")]
    (tmp_path / "views.csv").write_text("page,time\n" + "".join(f"{p},2026-03-02 09:{t}\n" for p, t in views))
    done = run("page_views", "--input", tmp_path / "views.csv", "--redis", redis.address)
    assert done.returncode == 0, done.stderr
    assert {name: row["value"] for name, row in redis.hashes("views").items()} == {
        "views:/a:2026-03-02T09:00:00.000Z": "2",
        "views:/b:2026-03-02T09:01:00.000Z": "2",
    }
    assert rows(done.stdout) == [{"page": "/a", "time": "2026-03-02T09:00:58.000Z"}]
