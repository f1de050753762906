"""Kafka when things change around a job, or refuse it: topics, clusters, backups, limits and permissions."""

import json
import math
import shutil
import signal
import time
from datetime import datetime
from random import Random

import pytest
from e2e.cluster import free_address
from kafka_broker import Broker
from support import PATIENCE_SECONDS, committed, rows, run, wait_until
from test_kafka import EPOCH, LOGIN, actors, api, checkpointed, counts, events, finish, records_read, stop, window

HTTP = "--http=127.0.0.1:0"


@pytest.fixture
def other_kafka(servers):
    others = type(servers)()
    others.port_offset += 100
    others.start("kafka")
    yield Broker(others.port_offset)
    others.close()


@pytest.fixture
def checkpoints(tmp_path):
    return "--checkpoint-dir", tmp_path / "checkpoints", "--checkpoint-interval=100ms"


def failure(*command):
    done = run(*command)
    assert done.returncode == 1, done.stderr
    return done.stderr


def read_and_stop(start, command, records):
    job = start(*command, HTTP)
    wait_until(lambda: records_read(job) == records, f"{records} records are read")
    stop(job)


def test_a_finished_job_that_is_started_live_touches_nothing(kafka, checkpoints):
    topic = kafka.topic()
    kafka.send(topic, events(1))
    command = window(kafka.url(topic), *checkpoints, "--kafka-group", topic)
    finish(*command)
    kafka.send(topic, events(2, 30))
    again = run(*command)
    assert again.returncode == 0 and "read 1, emitted 1, late 0" in again.stderr, again.stderr
    assert kafka.group_offsets(topic, topic) == [1]


def test_a_checkpoint_folder_from_a_backup_is_refused(kafka, start, checkpoints, tmp_path):
    topic, output = kafka.topic(), kafka.topic()
    command = window(kafka.url(topic), *checkpoints, "--output", kafka.url(output))
    kafka.send(topic, events(1, 11))
    read_and_stop(start, command, 2)
    shutil.copytree(tmp_path / "checkpoints", tmp_path / "backup")
    kafka.send(topic, events(21))
    read_and_stop(start, command, 3)
    shutil.rmtree(tmp_path / "checkpoints")
    shutil.copytree(tmp_path / "backup", tmp_path / "checkpoints")
    assert "Put the newer checkpoint back" in failure(*command, "--until-end")
    assert len(kafka.lines(output)) == 2
    assert kafka.configuration(f"weir-commits-{output}") == {"cleanup.policy": "compact", "segment.bytes": "4194304"}


def test_several_nodes_start_at_the_end_and_write_each_result_once_through_a_lost_node(
    kafka, start, checkpoints, tmp_path
):
    topic, output, address = kafka.topic(4), kafka.topic(), free_address()

    def send(*seconds):
        for partition in range(4):
            kafka.send(topic, events(*seconds, key=f"k{partition}"), partition)

    send(1, 2, 3)
    command = window(
        kafka.url(topic), *checkpoints, "--output", kafka.url(output), "--kafka-start=latest", "--threads=1"
    )
    coordinator = start(*command, "--coordinator", address, "--nodes=2", HTTP)
    worker = start(*command, "--join", address)
    wait_until(lambda: json.loads(api(coordinator, "/api/job"))["state"] == "running", "the job runs")
    send(4, 11)
    wait_until(lambda: checkpointed(tmp_path / "checkpoints") >= 8, "the messages are checkpointed")
    worker.kill()
    send(12, 21)
    wait_until(lambda: len(kafka.lines(output)) >= 8, "two windows have fired for each key")
    stop(coordinator)
    assert counts("\n".join(kafka.lines(output))) == [1, 2] * 4


def open_transaction(kafka, topic, values):
    producer = kafka.producer(topic, **{"transactional.id": topic})
    producer.init_transactions(PATIENCE_SECONDS)
    producer.begin_transaction()
    for value in values:
        producer.produce(topic, json.dumps(value), partition=0)
    assert producer.flush(PATIENCE_SECONDS) == 0
    return producer


def test_a_partition_behind_an_open_transaction_is_not_idle(kafka, start):
    topic = kafka.topic(2)
    kafka.send(topic, events(1))
    producer = open_transaction(kafka, topic, events(2))
    kafka.send(topic, events(3, 100), partition=1)
    job = start(*window(kafka.url(topic), "--idle=100ms", HTTP))

    def long_idle():
        splits = [split for actor in actors(job, "input") for split in actor["splits"] if split["idle"]]
        quiet_since = {split["name"]: datetime.fromisoformat(split["quiet_since"]).timestamp() for split in splits}
        return quiet_since.get(f"{topic}/1", math.inf) < time.time() - 2

    wait_until(long_idle, "the other partition has been idle for a while")
    producer.commit_transaction(PATIENCE_SECONDS)
    wait_until(lambda: job.stdout, "the first window fires")
    assert counts(job.stdout) == [3]


def test_a_groups_offset_beyond_an_open_transaction_is_waited_for(kafka, start):
    topic = kafka.topic()
    producer = open_transaction(kafka, topic, events(1, 2))
    kafka.set_group_offset(topic, topic, 2)
    job = start(*window(kafka.url(topic), "--kafka-start=committed", "--kafka-group", topic, HTTP))
    wait_until(lambda: json.loads(api(job, "/api/job"))["state"] == "running", "the job runs")
    producer.commit_transaction(PATIENCE_SECONDS)
    kafka.send(topic, events(3, 11))
    wait_until(lambda: job.stdout, "the first window fires")
    assert counts(job.stdout) == [1]


@pytest.mark.parametrize("messages", [1, 2, 3])
def test_a_topic_that_was_made_anew_is_refused_or_read_from_its_start(kafka, start, checkpoints, messages):
    topic = kafka.topic()
    command = window(kafka.url(topic), *checkpoints)
    kafka.send(topic, events(1, 2))
    read_and_stop(start, command, 2)
    kafka.delete(topic)
    kafka.send(kafka.topic(name=topic), events(*range(3, 3 + messages)))
    assert "made anew" in failure(*command, "--until-end")
    assert counts(finish(*command, "--allow-dropped-state").stdout) == [2 + messages]


def test_a_topic_that_was_made_anew_with_fewer_partitions_is_refused_or_read(kafka, start, checkpoints):
    topic = kafka.topic(3)
    command = window(kafka.url(topic), *checkpoints)
    kafka.send(topic, events(1), partition=2)
    read_and_stop(start, command, 1)
    kafka.delete(topic)
    kafka.send(kafka.topic(name=topic), events(2))
    assert "there is no such partition now" in failure(*command, "--until-end")
    assert counts(finish(*command, "--allow-dropped-state").stdout) == [2]


def test_a_topic_that_is_made_anew_while_the_job_stands_still_fails_it(kafka, start):
    topic = kafka.topic()
    kafka.send(topic, events(1, 2))
    job = start(*window(kafka.url(topic), HTTP))
    wait_until(lambda: records_read(job) == 2, "the messages are read")
    job.popen.send_signal(signal.SIGSTOP)
    stopped = time.monotonic()
    kafka.delete(topic)
    kafka.send(kafka.topic(name=topic), events(3, 4, 5))
    wait_until(lambda: time.monotonic() > stopped + 1, "the job has been out of touch for a second")
    job.popen.send_signal(signal.SIGCONT)
    assert job.wait() == 1 and "made anew" in job.stderr, job.stderr


def test_an_offset_belongs_to_its_cluster(kafka, start, checkpoints, other_kafka):
    topic = kafka.topic()
    kafka.send(topic, events(1))
    read_and_stop(start, window(kafka.url(topic), *checkpoints), 1)
    other_kafka.send(other_kafka.topic(name=topic), events(1, 2))
    assert "it was saved in the cluster" in failure(*window(other_kafka.url(topic), *checkpoints, "--until-end"))


def test_with_compression_a_result_is_judged_by_its_compressed_size(kafka, checkpoints, tmp_path):
    topic, small = kafka.topic(), kafka.topic(max_message_bytes="2000")
    keys = ["x" * 1200, Random(1).randbytes(600).hex(), *map(str, range(200))]
    kafka.send(topic, [event for key in keys for event in events(1, key=key)])
    flags = "--output", kafka.url(small), "--kafka-setting=compression.type=lz4", "--bad-output", tmp_path / "bad"
    assert "emitted 201, late 0, rejected 1" in finish(*window(kafka.url(topic), *flags, *checkpoints)).stderr
    assert len(kafka.lines(small)) == 201


def test_a_topic_that_is_deleted_fails_the_job(kafka, start):
    topic = kafka.topic()
    kafka.send(topic, events(1))
    job = start(*window(kafka.url(topic), HTTP))
    wait_until(lambda: records_read(job) == 1, "the message is read")
    kafka.delete(topic)
    assert job.wait() == 1 and "has been deleted" in job.stderr, job.stderr


@pytest.mark.parametrize("exactly_once", [False, True])
def test_a_result_that_the_topic_cannot_take_is_rejected_and_the_rest_are_written(
    kafka, checkpoints, tmp_path, exactly_once
):
    topic, small = kafka.topic(), kafka.topic(max_message_bytes="600")
    kafka.send(topic, [event for key in [*range(200), "x" * 500] for event in events(1, key=str(key))])
    command = window(kafka.url(topic), "--output", kafka.url(small), *(checkpoints if exactly_once else []))
    if exactly_once:
        assert "--bad-output" in failure(*command, "--until-end", "--unaligned-after=1h")
    assert "emitted 200, late 0, rejected 1" in finish(*command, "--bad-output", tmp_path / "bad").stderr
    assert len(kafka.lines(small)) == 200
    assert "max.message.bytes" in json.loads(*committed(tmp_path / "bad"))["cause"]


def test_a_result_without_a_key_for_a_compacted_topic_is_rejected(kafka, checkpoints, tmp_path):
    topic, compacted = kafka.topic(), kafka.topic(cleanup_policy="compact")
    kafka.send(topic, events(1))
    flags = "--time=t", "--window=tumbling:1s", "--output", kafka.url(compacted), "--bad-output", tmp_path / "bad"
    finish("weir", "window", "--input", kafka.url(topic), *flags, *checkpoints)
    assert "has no key" in json.loads(*committed(tmp_path / "bad"))["cause"]


def test_a_missing_permission_fails_the_job_and_is_named(kafka, tmp_path):
    topic, read_only = kafka.topic(), kafka.topic()
    kafka.send(topic, events(1))
    kafka.allow_only("Read", "--topic", read_only)
    login = [f"--kafka-setting={setting}" for setting in (*LOGIN, "sasl.password=weir-secret")]
    command = window(f"kafka://{kafka.sasl_server}/{topic}", "--until-end", *login)
    for flags in [], ["--checkpoint-dir", tmp_path]:
        assert "Write on one that it writes" in failure(
            *command, "--output", f"kafka://{kafka.sasl_server}/{read_only}", *flags
        )
    kafka.allow_only("Describe", "--topic", topic)
    assert "Read on a topic that it reads" in failure(*command)


def test_a_refused_scram_login_names_the_client_version_that_kafka_4_needs(kafka):
    login = [*LOGIN, "sasl.password=wrong", "sasl.mechanism=SCRAM-SHA-256"]
    flags = [f"--kafka-setting={setting}" for setting in login]
    assert "librdkafka 2.6.1" in failure(*window(f"kafka://{kafka.sasl_server}/any", *flags))


def test_reading_aborted_messages_cannot_be_turned_on(kafka):
    done = run(*window(kafka.url("any"), "--kafka-setting=isolation.level=read_uncommitted"))
    assert done.returncode == 2 and "isolation.level" in done.stderr


def test_messages_carry_their_event_time_unless_retention_would_delete_them(kafka, checkpoints):
    topic, lasting, fleeting = kafka.topic(), kafka.topic(), kafka.topic(retention_ms="3600000")
    kafka.send(topic, events(1))
    finish(*window(kafka.url(topic), "--output", kafka.url(lasting), *checkpoints))
    assert [message.timestamp()[1] for message in kafka.read(lasting)] == [EPOCH + 9999]
    began = time.time()
    assert "get the present time" in finish(*window(kafka.url(topic), "--output", kafka.url(fleeting))).stderr
    assert kafka.read(fleeting)[0].timestamp()[1] >= int(began * 1000)


def test_a_message_without_a_timestamp_is_not_from_1969(kafka):
    topic = kafka.topic()
    kafka.send(topic, ["a"], timestamp=-1)
    assert "has no timestamp" in failure("kafka_copy", "--from", kafka.url(topic), "--count", "--until-end")


def test_a_message_may_have_a_registrys_prefix_or_several_events(kafka):
    topic, one = kafka.topic(), json.dumps(events(1)[0])
    kafka.send(topic, [b"\0\0\0\0\7" + one.encode(), f"[{one}, {one}]", "[]", one + one])
    assert [row["count"] for row in rows(finish(*window(kafka.url(topic))).stdout)] == [5]
