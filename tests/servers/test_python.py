"""Python's connectors. Run these with the Python of build/python-env, which has the package."""

import json
import sys
from decimal import Decimal

import pytest
from stores import Database, Redis
from support import ROOT, call


@pytest.fixture
def weir():
    import weir

    return weir


def test_the_sample_totals_orders_from_kafka_into_postgresql(servers, kafka, tmp_path):
    servers.start("postgres")
    database, topic = Database("postgres", servers.port_offset, tmp_path), kafka.topic()
    database.sql("DROP TABLE IF EXISTS order_totals")
    kafka.send(topic, (ROOT / "samples/data/orders.jsonl").read_text("utf-8").splitlines())
    flags = (
        "--orders",
        kafka.url(topic),
        "--database",
        database.address,
        "--until-end",
        "--checkpoint-dir",
        tmp_path / "state",
    )
    call(sys.executable, ROOT / "samples/python/orders_kafka.py", *flags)
    totals = database.sql("SELECT value FROM order_totals ORDER BY key, window_start")
    assert [Decimal(value) for [value] in totals] == [150, 50, 200, Decimal("80.5"), 60]
    [late] = kafka.read(topic + "-late")
    assert (late.key(), json.loads(late.value())["orderId"]) == (b"alice", "o8")
    database.sql("DROP TABLE order_totals")


@pytest.mark.parametrize("raw", [False, True])
def test_keys_headers_and_tombstones_are_copied_between_topics(weir, kafka, raw):
    source, target = kafka.topic(), kafka.topic()
    kafka.send(source, ['{"n":1}', None], key=b"\xff", headers=[("trace", "abc")])
    job = weir.Job()
    messages = job.read(weir.kafka_source(kafka.url(source), until_end=True, messages=True, raw=raw), weir.event_time())
    messages.write(weir.kafka_sink(kafka.url(target), key="key", value="value", headers="headers"))
    job.run()
    copied = [(each.key(), each.value(), each.headers()) for each in kafka.read(target)]
    assert copied == [(b"\xff", value, [("trace", b"abc")]) for value in (b'{"n":1}', None)]


def test_window_results_become_hashes_in_redis(weir, servers):
    servers.start("redis")
    redis, job = Redis(6379 + servers.port_offset), weir.Job()
    orders = job.read(weir.files(ROOT / "samples/data/orders.jsonl"), time="eventTime", disorder="1m")
    orders.key_by("userId").window(weir.tumbling("1h")).aggregate(weir.sum("amount")).write(
        weir.redis_sink(redis.address, "python")
    )
    job.run()
    assert redis.call("HGET", "python:bob:2026-03-02T09%3A00%3A00.000Z", "value").strip() == "340.5"
