"""The Kafka source and sink, on a real broker. WEIR_SEED chooses other data and moments for the kills."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from random import Random

import pytest
from e2e.observing import answer_of
from support import PATIENCE_SECONDS, committed, rows, run, wait_until

SEED = os.environ.get("WEIR_SEED", "1")
EPOCH = 1_700_000_000_000
LOGIN = "security.protocol=sasl_plaintext", "sasl.mechanism=PLAIN", "sasl.username=weir"


def events(*seconds, key="a"):
    return [{"t": EPOCH + round(1000 * second), "k": key} for second in seconds]


def window(source, *flags):
    return ["weir", "window", "--input", source, "--time", "t", "--key", "k", "--window", "tumbling:10s", *flags]


def finish(*command):
    done = run(*command, "--until-end")
    assert done.returncode == 0, done.stderr
    return done


def counts(text):
    return [row["count"] for row in rows(text)]


def api(job, path):
    assert job.popen.poll() is None, job.stderr
    with urllib.request.urlopen(f"http://{job.address}{path}", timeout=PATIENCE_SECONDS) as answer:
        return answer.read().decode()


def actors(job, name):
    operators = json.loads(api(job, "/api/job"))["operators"]
    return [actor for operator in operators if operator["name"] == name for actor in operator["actors"]]


def records_read(job):
    return sum(actor["records"]["in"] for actor in actors(job, "input"))


def checkpointed(folder):
    if not any(folder.glob("completed-*")):
        return 0
    operators = json.loads(run("weir", "inspect", folder, "--json").stdout or '{"operators": []}')["operators"]
    return operators[0]["records"]["in"] if operators else 0


def stop(job):
    job.popen.terminate()
    assert job.wait() == 0, job.stderr


def test_kills_rescaling_and_a_broker_restart_leave_each_result_once(kafka, servers, start, tmp_path):
    random, source, output, records = Random(SEED), kafka.topic(4), kafka.topic(4), 40_000
    for partition in range(4):
        times = [EPOCH + 200 * i - random.randrange(2000) for i in range(records // 4)]
        kafka.send(source, [{"t": t, "k": f"k{random.randrange(50)}", "v": t % 97} for t in times], partition)
    command = window(kafka.url(source), "--value=v", "--disorder=2s")
    expected = sorted(finish(*command).stdout.splitlines())
    assert sum(counts("\n".join(expected))) == records

    command += ["--output", kafka.url(output), "--checkpoint-dir", tmp_path, "--checkpoint-interval=50ms"]
    kills = 10
    for life in range(kills):
        flags = f"--parallelism={random.choice([1, 2, 3, 5])}", f"--checkpoints-in-flight={random.choice([1, 3])}"
        goal = min(checkpointed(tmp_path) + random.randrange(1, records // kills), records)
        job = start(*command, *flags, "--rate=5000")
        if life == kills // 2:
            wait_until(lambda goal=goal: checkpointed(tmp_path) >= goal, "the job is under way")
            servers.stop("kafka")
            servers.start("kafka")
            goal = min(checkpointed(tmp_path) + 1000, records)
        # Some kills do not wait, and land in start-up and recovery.
        if life == kills // 2 or random.random() < 0.8:
            wait_until(lambda j=job, g=goal: j.popen.poll() is not None or checkpointed(tmp_path) >= g, "it gets on")
        time.sleep(random.uniform(0, 0.2))
        assert job.kill() == -signal.SIGKILL, job.stderr
    finish(*command, "--parallelism=4")
    assert kafka.lines(output) == expected


def test_pitfall_12_a_transaction_that_expires_after_a_crash_is_written_once(kafka, start, tmp_path):
    source, output = kafka.topic(), kafka.topic()
    kafka.send(source, [event for key in range(100) for event in events(1, key=f"k{key}")] + events(11))
    command = window(kafka.url(source), "--output", kafka.url(output), "--checkpoint-dir", tmp_path)
    command += ["--checkpoint-interval=100ms", "--kafka-setting=transaction.timeout.ms=5000"]
    # A client that sends a message at a time and holds one at a time keeps its transaction open for long.
    slow = "queue.buffering.max.messages=1", "linger.ms=900"
    job = start(*command, "--parallelism=1", *(f"--kafka-setting={setting}" for setting in slow))
    wait_until(lambda: kafka.lines(output, "read_uncommitted"), "the commit has begun")
    job.kill()
    assert kafka.lines(output) == []
    # What follows an open transaction shows only once the broker has given that up.
    kafka.send(output, ["probe"])
    wait_until(lambda: kafka.lines(output) == ["probe"], "the transaction has expired")
    finish(*command, "--parallelism=3")
    assert kafka.lines(output) == sorted(["probe", *finish(*window(kafka.url(source))).stdout.splitlines()])


def test_pitfall_12_a_timeout_shorter_than_the_checkpoint_interval_is_refused(kafka, tmp_path):
    command = window(kafka.url(kafka.topic()), "--output", kafka.url("unused"), "--checkpoint-dir", tmp_path)
    done = run(*command, "--checkpoint-interval=5s", "--kafka-setting=transaction.timeout.ms=2000")
    assert done.returncode != 0 and "shorter than the checkpoint interval" in done.stderr


def test_a_savepoint_does_not_write_again_what_it_holds_and_was_committed(kafka, start, tmp_path):
    source, output = kafka.topic(), kafka.topic()
    kafka.send(source, events(1, 11))
    command = window(kafka.url(source), "--output", kafka.url(output), "--checkpoint-interval=1h")
    job = start(*command, "--checkpoint-dir", tmp_path / "first", "--http=127.0.0.1:0")
    wait_until(lambda: sum(actor["records"]["in"] for actor in actors(job, "output")) == 1, "the sink holds a result")
    assert kafka.lines(output, "read_uncommitted") == []
    savepoint = run("weir", "savepoint", job.address, tmp_path / "saved", "--stop").stdout.strip()
    assert job.wait() == 0 and len(kafka.lines(output)) == 1
    finish(*command, "--checkpoint-dir", tmp_path / "second", "--restore", savepoint)
    assert len(kafka.lines(output)) == len(set(kafka.lines(output))) == 2


# Side by side, the partitions would keep 7,000 windows open. One reader takes them in order of time; of two readers,
# one may lead by some 200,000 records, which is 2,000 windows.
@pytest.mark.parametrize(("parallelism", "each", "bound"), [(1, 70_000, 500), (2, 700_000, 3500)])
def test_partitions_that_are_hours_apart_lose_nothing_and_keep_state_small(kafka, start, parallelism, each, bound):
    source, span = kafka.topic(2), 70_000_000
    for partition in range(2):
        times = [*range(partition * span, (partition + 1) * span, span // each), 2 * span]
        kafka.send(source, (f'{{"t":{EPOCH + t},"k":"a"}}' for t in times), partition)
    flags = f"--parallelism={parallelism}", "--batch-size=100", f"--rate={each}", "--idle=1s", "--http=127.0.0.1:0"
    job, open_windows, records = start(*window(kafka.url(source), *flags)), [], 2 * each + 2

    def all_read():
        open_windows.append(sum(actor["open_windows"] for actor in actors(job, "window")))
        return records_read(job) == records

    wait_until(all_read, "the topic is replayed")
    run("weir", "stop", job.address, "--drain")
    assert job.wait() == 0 and sum(counts(job.stdout)) == records and "late 0" in job.stderr
    assert max(open_windows) < bound


def test_pitfall_1_a_silent_partition_is_named_and_can_be_passed_over(kafka, start):
    source = kafka.topic(2)
    kafka.send(source, events(1, 11, 21))
    held = start(*window(kafka.url(source), "--http=127.0.0.1:0"))
    passing = start(*window(kafka.url(source), "--idle=200ms"))
    wait_until(lambda: f"{source}/1" in api(held, "/api/why"), "the silent partition is named")
    assert held.stdout == ""
    wait_until(lambda: passing.stdout.count("\n") == 2, "two windows fire")
    assert counts(passing.stdout) == [1, 1]


@pytest.mark.parametrize("parallelism", [1, 2])
def test_pitfall_2_a_partition_that_is_fetched_slowly_is_not_idle(kafka, start, parallelism):
    source = kafka.topic(2)
    kafka.send(source, events(1, 100), 0)
    for event in events(2, 3):
        kafka.send(source, [event], 1)
    # Each fetch brings one batch, and the broker holds it back for far longer than the idle timeout.
    slow = "max.partition.fetch.bytes=1", "fetch.min.bytes=1000000", "fetch.wait.max.ms=500"
    flags = "--idle=10ms", f"--parallelism={parallelism}", *(f"--kafka-setting={setting}" for setting in slow)
    job = start(*window(kafka.url(source), *flags))
    wait_until(lambda: job.stdout.endswith("\n"), "the first window fires")
    assert counts(job.stdout) == [3]


def test_pitfall_10_a_malformed_message_stops_the_job_once_or_is_set_aside(kafka, tmp_path):
    source = kafka.topic(2)
    kafka.send(source, [*events(1), '{"t":', *events(2)], 1)
    done = run(*window(kafka.url(source), "--checkpoint-dir", tmp_path / "checkpoints"))
    assert done.returncode == 1 and "partition 1, offset 1" in done.stderr and "restarting" not in done.stderr
    done = finish(*window(kafka.url(source), "--bad-output", tmp_path / "bad"))
    assert counts(done.stdout) == [2] and "rejected 1" in done.stderr
    assert [json.loads(line)["text"] for line in committed(tmp_path / "bad")] == ['{"t":']


@pytest.mark.parametrize("side", ["--input", "--output"])
def test_a_wrong_address_or_password_is_a_clear_error_with_no_secret(kafka, side, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps(events(1)[0]) + "\n")
    topic = kafka.topic()

    def attempt(server, *settings):
        flags = [f"--kafka-setting={setting}" for setting in settings]
        command = window(tmp_path / "in.jsonl", side, f"kafka://{server}/{topic}", *flags)
        return run(*command, "--until-end", "--checkpoint-dir", tmp_path / f"checkpoints-{len(''.join(flags))}")

    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{unserved.getsockname()[1]}"
        done = attempt(server)
    assert done.returncode == 1 and f"Kafka at {server}: cannot connect" in done.stderr
    assert "restarting" not in done.stderr
    done = attempt(kafka.sasl_server, *LOGIN, "sasl.password=hunter2")
    assert done.returncode == 1 and "user name and password" in done.stderr and "hunter2" not in done.stderr
    done = attempt(kafka.sasl_server, *LOGIN, "sasl.password=weir-secret")
    assert done.returncode == 0 and "weir-secret" not in done.stderr, done.stderr


def test_a_password_is_in_no_metric_or_checkpoint(kafka, start, tmp_path):
    source, url = kafka.topic(), f"kafka://{kafka.sasl_server}/"
    kafka.send(source, events(1, 11))
    config, checkpoints = tmp_path / "job.toml", tmp_path / "checkpoints"
    config.write_text(f"kafka-setting = {json.dumps([*LOGIN, 'sasl.password=weir-secret', 'debug=security,conf'])}\n")
    flags = "--http=127.0.0.1:0", "--checkpoint-dir", checkpoints, "--config", config, "--log-level=debug"
    job = start(*window(url + source, "--output", url + source + "-out", *flags))
    wait_until(lambda: records_read(job) == 2, "all is read")
    shown = [api(job, path) for path in ("/metrics", "/api/job", "/api/why")]
    stop(job)
    stored = [file.read_text("latin-1") for file in checkpoints.rglob("*") if file.is_file()]
    assert "weir-secret" not in "".join([*shown, *stored, job.stderr])


def test_a_wrong_topic_column_or_setting_is_a_clear_error(kafka):
    source = kafka.topic(2)
    kafka.send(source, events(1))
    url = kafka.url(source)
    for command, status, message in [
        (window(kafka.url("no-such-topic")), 1, 'has no topic "no-such-topic"'),
        (["weir", "window", "--input", url, "--time=when", "--window=tumbling:1s"], 1, 'no field "when"'),
        (window(url, "--value=price", "--until-end"), 1, 'no record has the field "price"'),
        (window(url, "--kafka-setting=no.such=1"), 2, '"no.such"'),
        (window(url, "--kafka-setting=auto.offset.reset=latest"), 2, "Weir sets itself"),
        (window(url, "--kafka-start=committed"), 2, "needs a consumer group"),
        (window(url, "--output", url), 2, "Write to another topic"),
        (window(f"kafka://{kafka.server}"), 2, "kafka://HOST:PORT/TOPIC"),
        (window(f"kafka://me:hunter2@{kafka.server}/t"), 2, "takes no user, password"),
    ]:
        done = run(*command)
        assert done.returncode == status and message in done.stderr and "hunter2" not in done.stderr, done.stderr
    assert kafka.partitions("no-such-topic") == 0


def test_a_commit_topic_whose_markers_expire_is_refused(kafka, tmp_path):
    output = kafka.topic()
    kafka.topic(name=f"weir-commits-{output}", cleanup_policy="delete")
    done = run(*window(kafka.url(kafka.topic()), "--output", kafka.url(output), "--checkpoint-dir", tmp_path))
    assert done.returncode == 1 and "cleanup.policy to compact" in done.stderr


def java_partition(key, partitions):
    """What Java's producer computes: murmur2 with Kafka's seed, less its sign bit."""
    multiplier, mask, whole = 0x5BD1E995, 0xFFFFFFFF, len(key) // 4 * 4
    value = 0x9747B28C ^ len(key)
    for at in range(0, whole, 4):
        word = int.from_bytes(key[at : at + 4], "little") * multiplier & mask
        value = (value * multiplier ^ (word ^ word >> 24) * multiplier) & mask
    if key[whole:]:
        value = (value ^ int.from_bytes(key[whole:], "little")) * multiplier & mask
    value = (value ^ value >> 13) * multiplier & mask
    return ((value ^ value >> 15) & 0x7FFFFFFF) % partitions


@pytest.mark.sanitized
def test_results_are_keyed_and_partitioned_as_java_does(kafka):
    # Values of org.apache.kafka.common.utils.Utils.murmur2.
    assert [java_partition(key, 2**31) for key in (b"21", b"foobar")] == [-973932308 + 2**31, -790332482 + 2**31]
    source, output = kafka.topic(), kafka.topic(7)
    keys = ["", 'a "quoted" \\', "Zürich", *(f"user-{number}" for number in range(100))]
    kafka.send(source, [event for key in keys for event in events(1, key=key)])
    finish(*window(kafka.url(source), "--output", kafka.url(output)))
    placed = {message.key() or b"": message.partition() for message in kafka.read(output)}
    assert placed == {key.encode(): java_partition(key.encode(), 7) for key in keys}


@pytest.mark.sanitized
def test_files_and_topics_mix_and_missing_outputs_are_created(kafka, tmp_path):
    first, second = kafka.topic(), kafka.topic()
    kafka.send(first, events(1))
    kafka.send(second, events(2, 3))
    (tmp_path / "in.csv").write_text(f"t,k\n{EPOCH},a\n")
    assert counts(finish(*window(tmp_path / "in.csv", "--input", kafka.url(first), kafka.url(second))).stdout) == [4]

    late = {**events(2)[0], "note": "kept"}
    kafka.send(first, [*events(11), json.dumps(late, indent=1)])
    outputs = "--output", kafka.url(first + "-out"), "--late-output", kafka.url(first + "-late")
    finish(*window(kafka.url(first), *outputs, "--checkpoint-dir", tmp_path / "checkpoints"))
    assert counts("\n".join(kafka.lines(first + "-out"))) == [1, 1]
    assert rows("\n".join(kafka.lines(first + "-late"))) == [late]


def test_offsets_lost_to_retention_are_an_error(kafka, start, tmp_path):
    source = kafka.topic(retention_ms="3600000", segment_ms="1000")
    command = window(kafka.url(source), "--checkpoint-dir", tmp_path, "--http=127.0.0.1:0")
    job = start(*command)
    wait_until(lambda: any(actor["splits"] for actor in actors(job, "input")), "the partition is open")
    stop(job)
    kafka.send(source, events(1, 2), timestamp=EPOCH)
    wait_until(lambda: kafka.earliest(source) == 2, "retention deletes the messages")
    done = run(*command)
    assert done.returncode == 1 and f"{source}/0: the job needs offset 0" in done.stderr
    assert f"--seek {source}/0=earliest" in done.stderr
    kafka.send(source, events(3))
    assert counts(finish(*command, f"--seek={source}/0=earliest").stdout) == [1]


def test_a_backfill_and_a_live_run_give_the_rows_of_one_run(kafka, start, tmp_path):
    source = kafka.topic(2)
    command = window(kafka.url(source), "--checkpoint-dir", tmp_path / "saved", "--output", tmp_path / "out")
    for partition in range(2):
        kafka.send(source, events(*range(15 + 10 * partition)), partition)
    finish(*command, "--keep-open")
    assert counts("\n".join(committed(tmp_path / "out"))) == [20]
    for partition in range(2):
        kafka.send(source, events(*range(15 + 10 * partition, 41)), partition)
    job = start(*command, "--checkpoint-interval=100ms", "--kafka-start=latest")
    wait_until(lambda: len(committed(tmp_path / "out")) == 4, "the live run fires the open windows")
    assert committed(tmp_path / "out") == sorted(finish(*window(kafka.url(source))).stdout.splitlines())[:4]
    assert "its starting position is ignored" in job.stderr


def test_a_seek_passes_over_a_message_and_keeps_the_open_window(kafka, tmp_path):
    source = kafka.topic()
    command = window(kafka.url(source), "--checkpoint-dir", tmp_path)
    kafka.send(source, events(1, 2))
    finish(*command, "--keep-open")
    kafka.send(source, ["not JSON", *events(3)])
    assert run(*command, "--until-end").returncode == 1
    assert counts(finish(*command, f"--seek={source}/0=3").stdout) == [3]


def test_retention_that_overtakes_a_running_job_is_an_error(kafka, start):
    source = kafka.topic(retention_ms="3600000", segment_ms="1000")
    job = start(*window(kafka.url(source), "--http=127.0.0.1:0"))
    wait_until(lambda: any(actor["splits"] for actor in actors(job, "input")), "the partition is open")
    job.popen.send_signal(signal.SIGSTOP)
    # A fetch that is under way may still bring the first batch.
    for _ in range(2):
        kafka.send(source, [{**events(1)[0], "pad": "x" * 900_000}] * 2, timestamp=EPOCH)
    wait_until(lambda: kafka.earliest(source) == 4, "retention deletes the messages")
    job.popen.send_signal(signal.SIGCONT)
    assert job.wait() == 1 and "Retention has deleted" in job.stderr


def test_new_partitions_are_read_from_their_start(kafka, start, tmp_path):
    source = kafka.topic()
    kafka.send(source, ["old"])
    command = "kafka_copy", "--from", kafka.url(source), "--latest", "--checkpoint-dir", tmp_path, "--parallelism=2"
    job = start(*command, "--checkpoint-interval=50ms")
    wait_until(lambda: any(not file.name.endswith("-0") for file in tmp_path.glob("completed-*")), "it has started")
    wait_until(lambda: kafka.send(source, ["new"]) or "new" in job.stdout, "the job follows the topic")
    kafka.grow(source, 2)
    kafka.send(source, ["while running"], 1)
    wait_until(lambda: "while running" in job.stdout, "the new partition is read")
    stop(job)
    assert "old" not in job.stdout
    kafka.grow(source, 3)
    kafka.send(source, ["while stopped"], 2)
    assert [row["value"] for row in rows(finish(*command).stdout) if row["partition"]] == ["while stopped"]


def test_keys_headers_and_tombstones_are_read_and_written(kafka, tmp_path):
    source, copy = kafka.topic(), kafka.topic()
    kafka.send(source, events(1), key=b"\xff\x00", headers=[("trace", b"1"), ("trace", b"\xfe")])
    kafka.send(source, [None], key="gone")
    kafka.send(source, events(2))
    finish("kafka_copy", "--from", kafka.url(source), "--to", kafka.url(copy), "--checkpoint-dir", tmp_path)
    original, copied = ([(m.key(), m.value(), m.headers()) for m in kafka.read(topic)] for topic in (source, copy))
    assert copied == original and len(copied) == 3
    done = finish(*window(kafka.url(copy)))
    assert counts(done.stdout) == [2] and "offset 1 is a tombstone" in done.stderr


def test_aborted_messages_are_not_read_and_markers_do_not_hide_the_end(kafka, start):
    source = kafka.topic(2)
    producer = kafka.producer(source, **{"transactional.id": source})
    producer.init_transactions(PATIENCE_SECONDS)
    for second, end in (1, producer.commit_transaction), (2, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(source, json.dumps(events(second)[0]), partition=0)
        producer.flush(PATIENCE_SECONDS)
        end(PATIENCE_SECONDS)
    kafka.send(source, events(3, 11), 1)
    assert counts(finish(*window(kafka.url(source))).stdout) == [2, 1]
    job = start(*window(kafka.url(source), "--idle=100ms"))
    wait_until(lambda: job.stdout.endswith("\n"), "the partition that ends in a marker goes idle")
    assert counts(job.stdout) == [2]


def test_start_positions_group_offsets_and_kafkas_timestamps(kafka):
    source = kafka.topic(2)
    for second in (1, 2, 11):
        kafka.send(source, events(second), timestamp=EPOCH + 1000 * second)

    def read(*flags):
        return sum(counts(finish(*window(kafka.url(source), *flags)).stdout))

    assert read("--kafka-start=latest") == 0
    assert read("--kafka-start=2023-11-14T22:13:22Z") == 2
    assert read("--kafka-start=2033-01-01T00:00:00Z") == 0
    counted = finish("kafka_copy", "--from", kafka.url(source), "--count")
    assert [row["value"] for row in rows(counted.stdout)] == [2, 1]

    # Makes the broker set up its topic of group offsets, which a short job does not wait for.
    wait_until(lambda: kafka.group_offsets(source, source), "groups work")
    assert read("--kafka-start=committed", f"--kafka-group={source}") == 3
    assert kafka.group_offsets(source, source) == [3, 0]
    kafka.send(source, events(12))
    assert read("--kafka-start=committed", f"--kafka-group={source}") == 1


@pytest.mark.sanitized
def test_a_job_that_was_stopped_before_the_end_can_be_resumed_to_follow(kafka, start, tmp_path):
    source = kafka.topic(2)
    kafka.send(source, events(*range(1000)), 1)
    command = window(kafka.url(source), "--checkpoint-dir", tmp_path, "--http=127.0.0.1:0", "--parallelism=1")
    job = start(*command, "--until-end", "--rate=5")
    wait_until(lambda: any(split["ended"] for a in actors(job, "input") for split in a["splits"]), "a partition ends")
    stop(job)
    kafka.send(source, events(2000), 0)
    job = start(*command)
    wait_until(lambda: records_read(job) == 1001, "the partition that had ended is read again")


def test_a_broker_that_is_away_is_a_finding_and_loses_nothing(kafka, servers, start, tmp_path):
    source, once, at_least_once = kafka.topic(), kafka.topic(), kafka.topic()
    reader = start(*window(kafka.url(source), "--http=127.0.0.1:0"))
    flags = "--http=127.0.0.1:0", "--checkpoint-interval=100ms", "--checkpoint-dir"
    writers = [
        start(*window("-", "--output", kafka.url(once), *flags, tmp_path / "once")),
        start(*window("-", "--output", kafka.url(at_least_once), "--kafka-at-least-once", *flags, tmp_path / "least")),
    ]

    def feed(*seconds):
        for writer in writers:
            writer.feed("".join(json.dumps(event) + "\n" for event in events(*seconds)))

    feed(1, 11)
    kafka.send(source, events(1))
    wait_until(lambda: kafka.lines(once) and kafka.lines(at_least_once) and records_read(reader), "all are connected")
    assert answer_of(reader.address, "/readyz")[0] == 200
    servers.stop("kafka")
    wait_until(lambda: answer_of(reader.address, "/readyz")[0] == 503, "the reader is not ready")
    assert answer_of(reader.address, "/healthz")[0] == 200
    feed(21)
    for job in (reader, *writers):
        wait_until(lambda job=job: "server_unavailable" in api(job, "/api/why"), "the outage is a finding")
    servers.start("kafka")
    kafka.send(source, events(11))
    wait_until(lambda: reader.stdout and "server_unavailable" not in api(reader, "/api/why"), "the reader goes on")
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len(kafka.lines(once)) == 3 and kafka.lines(at_least_once) == kafka.lines(once)


def test_pending_output_is_bounded_by_slowing_down(kafka, tmp_path):
    source, copy = kafka.topic(), kafka.topic()
    kafka.send(source, [f"{number:0900}" for number in range(3000)])
    command = "kafka_copy", "--from", kafka.url(source), "--to", kafka.url(copy), "--batch-size=10"
    finish(*command, "--max-pending=2000000", "--checkpoint-interval=200ms", "--checkpoint-dir", tmp_path / "slowed")
    assert kafka.lines(copy) == kafka.lines(source)
    done = run(*command, "--max-pending=500", "--checkpoint-interval=1h", "--checkpoint-dir", tmp_path / "failed")
    assert done.returncode == 1 and "max_pending_bytes" in done.stderr


def test_a_message_that_the_topic_refuses_fails_the_job(kafka, tmp_path):
    source, small = kafka.topic(), kafka.topic(max_message_bytes="500")
    kafka.send(source, ["x" * 1000])
    for flags in [], ["--checkpoint-dir", tmp_path]:
        done = run("kafka_copy", "--from", kafka.url(source), "--to", kafka.url(small), "--until-end", *flags)
        assert done.returncode == 1 and "too large" in done.stderr, done.stderr


def test_the_orders_sample_fills_postgresql_and_sets_late_orders_aside(kafka, servers):
    servers.start("postgres")
    database, source = f"postgresql://weir:weir@127.0.0.1:{5432 + servers.port_offset}/weir", kafka.topic()
    # The first window fires at the third order, is updated by the fourth, and has closed before the sixth.
    placed = [("ann", 1, 10), ("bob", 2, 20), ("ann", 8, 5), ("ann", 3, 1), ("bob", 20, 7), ("bob", 4, 100)]
    orders = [
        {"orderId": f"o{second}", "userId": user, "amount": amount, "eventTime": EPOCH + 1000 * second}
        for user, second, amount in placed
    ]
    kafka.send(source, orders)
    finish("orders_kafka", "--orders", kafka.url(source), "--database", database)
    query = "SELECT key, value FROM order_totals ORDER BY window_start, key"
    table = subprocess.run(["psql", "-XAtc", query, database], capture_output=True, text=True, check=True).stdout
    assert table.split() == ["ann|11", "bob|20", "ann|5", "bob|7"]
    assert [(m.key(), json.loads(m.value())["orderId"]) for m in kafka.read(source + "-late")] == [(b"bob", "o4")]
