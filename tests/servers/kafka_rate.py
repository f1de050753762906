"""Measures how fast a topic is read, as JSON and as Avro. It needs the broker of `scripts/services start kafka`.

usage: PYTHONPATH=tests build/python-env/bin/python tests/servers/kafka_rate.py
"""

import io
import json
import os
import resource
import tempfile
import time

import fastavro
from e2e.sql_scripts import table
from kafka_broker import Broker
from stand_ins import SchemaRegistry
from support import run

RECORDS, PARTITIONS, KEYS = 4_000_000, 4, 1000


def measure(label, *command):
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run(*command)
    seconds, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label}: {RECORDS / seconds:,.0f} records/s, {seconds:.1f} s, {cpu:.1f} s of CPU", flush=True)
    return sorted(done.stdout.splitlines())


def fill(kafka, encode):
    topic = kafka.topic(PARTITIONS)
    for partition in range(PARTITIONS):
        times = range(1_700_000_000_000, 1_700_000_000_000 + RECORDS // PARTITIONS)
        kafka.send(topic, (encode({"t": t, "k": f"key-{t % KEYS}", "v": t % 97}) for t in times), partition)
    return topic


def avro_encoder(registry):
    fields = [{"name": name, "type": type} for name, type in {"t": "long", "k": "string", "v": "long"}.items()]
    schema = {"type": "record", "name": "event", "fields": fields}
    start, parsed = b"\0" + registry.add("events", schema).to_bytes(4, "big"), fastavro.parse_schema(schema)

    def encode(event):
        fastavro.schemaless_writer(body := io.BytesIO(), parsed, event)
        return start + body.getvalue()

    return encode


def window(kafka, topic, *flags):
    job = "weir", "window", "--input", kafka.url(topic), "--time=t", "--key=k", "--value=v", "--window=tumbling:10s"
    return *job, "--until-end", "--parallelism=2", *flags


def query(kafka, topic, **options):
    columns = "t BIGINT, k STRING, v BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR ts AS ts"
    options |= {"scan__startup__mode": "earliest-offset", "scan__bounded__mode": "latest-offset"}
    source = table("a", columns, "kafka", topic=topic, properties__bootstrap__servers=kafka.server, **options)
    windows = "TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY k, window_start, window_end"
    return "weir", "sql", f"{source} SELECT k, window_start, SUM(v) FROM {windows}", "--parallelism=2"


def main():
    kafka = Broker(int(os.environ.get("WEIR_PORT_OFFSET", "0")))
    with SchemaRegistry() as registry:
        text = fill(kafka, lambda event: json.dumps(event, separators=(",", ":")))
        avro = fill(kafka, avro_encoder(registry))
        confluent = {"format": "avro-confluent", "avro_confluent__url": registry.url}
        for _ in range(3):
            rows = measure("weir window, JSON", *window(kafka, text))
            assert measure("weir window, Avro", *window(kafka, avro, "--schema-registry", registry.url)) == rows
            rows = measure("weir sql, JSON", *query(kafka, text, format="json"))
            assert measure("weir sql, Avro", *query(kafka, avro, **confluent)) == rows
            with tempfile.TemporaryDirectory() as folder:
                flags = "--output", kafka.url(text + "-out"), "--checkpoint-dir", folder
                measure("weir window, JSON to a topic, exactly once", *window(kafka, text, *flags))


if __name__ == "__main__":
    main()
