"""Measures how fast `weir window` reads a topic. It needs the broker of `scripts/services start kafka`.

usage: PYTHONPATH=tests /usr/bin/python3 tests/servers/kafka_rate.py
"""

import os
import resource
import tempfile
import time

from kafka_broker import Broker
from support import run

RECORDS, PARTITIONS, KEYS = 4_000_000, 4, 1000


def measure(label, *command):
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run(*command)
    seconds, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label}: {RECORDS / seconds:,.0f} records/s, {seconds:.1f} s, {cpu:.1f} s of CPU", flush=True)


def main():
    kafka = Broker(int(os.environ.get("WEIR_PORT_OFFSET", "0")))
    topic = kafka.topic(PARTITIONS)
    for partition in range(PARTITIONS):
        times = range(1_700_000_000_000, 1_700_000_000_000 + RECORDS // PARTITIONS)
        kafka.send(topic, (f'{{"t":{t},"k":"key-{t % KEYS}","v":{t % 97}}}' for t in times), partition)
    job = ["weir", "window", "--input", kafka.url(topic), "--time=t", "--key=k", "--value=v", "--window=tumbling:10s"]
    job += ["--until-end", "--parallelism=2"]
    for _ in range(3):
        measure("to standard output", *job)
        with tempfile.TemporaryDirectory() as folder:
            measure("to a topic, exactly once", *job, "--output", kafka.url(topic + "-out"), "--checkpoint-dir", folder)


if __name__ == "__main__":
    main()
