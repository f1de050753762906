"""--repeatable over eight partitions, and a history of files that goes on with a topic."""

import threading
from datetime import UTC, datetime
from random import Random

import pytest
import weir
from e2e import kills
from e2e.many_splits import QUERY, T0, eight_splits, on_three_nodes, outputs_in, write_splits
from support import BIN, run, wait_until

SPLITS = eight_splits()
WINDOWS = [["--window=sliding:3s/1s", "--lateness=1s"], ["--window=session:40ms", "--lateness=1s", "--changelog"]]


def command_for(source, flags):
    return [BIN / "weir", "window", "--input", source, *QUERY, *flags]


@pytest.mark.parametrize("flags", WINDOWS, ids=["sliding", "sessions"])
def test_partitions_give_the_rows_of_files_live_and_replayed(kafka, flags, start, tmp_path):
    expected = kills.undisturbed(command_for(write_splits(tmp_path / "in", SPLITS), flags), tmp_path / "files")
    assert expected["output"] and expected["late-output"]
    topic, random = kafka.topic(8), Random(1)
    command = command_for(kafka.url(topic), flags)

    saved = tmp_path / "live" / "checkpoints"
    following = f"--checkpoint-dir={saved}", "--checkpoint-interval=100ms", "--parallelism=3", "--http=127.0.0.1:0"
    job = start(*kills.with_outputs(command, tmp_path / "live"), *following)
    for first in range(0, 1500, 500):
        for partition in random.sample(range(8), 8):
            kafka.send(topic, SPLITS[partition][first : first + 500], partition)
    wait_until(lambda: kills.records_checkpointed(command[0], saved) == 12_000, "all is read")
    assert run("weir", "stop", job.address, "--drain").returncode == 0
    assert job.wait() == 0, job.stderr
    assert outputs_in(tmp_path / "live") == expected

    command.append("--until-end")
    for parallelism in range(1, 8):
        kills.run_to_end([*kills.with_outputs(command, tmp_path / str(parallelism)), f"--parallelism={parallelism}"])
        assert outputs_in(tmp_path / str(parallelism)) == expected
    assert on_three_nodes(start, command, tmp_path / "nodes") == expected
    assert kills.differences_after_kills(command, expected, tmp_path, records=12_000, kills=25, random=random) == []


def test_a_history_goes_on_with_a_topic_that_overlaps_it(kafka, tmp_path):
    events = [{"t": T0 + 10 * n - n % 7 * 30, "k": "key"} for n in range(6000)]
    history = write_splits(tmp_path / "history", [events[part:4000:3] for part in range(3)])
    topic = kafka.topic(2)
    for partition in range(2):
        kafka.send(topic, events[2000 + partition :: 2], partition)

    job, counts, all_fired = weir.Job(), [], threading.Event()

    def note(result):
        counts.append(result["value"])
        if len(counts) == 60:
            all_fired.set()

    seam = datetime.fromtimestamp((T0 + 30_500) / 1000, UTC)
    live = weir.kafka_source(kafka.url(topic))
    stream = job.read_history_then_live(weir.files(history), live, "t", seam=seam, disorder="200ms")
    stream.key_by("k").window(weir.tumbling("1s")).aggregate(weir.count()).for_each(note)
    with job.start() as running:
        assert all_fired.wait(120)
        wait_until(lambda: running.metrics()["records"]["in"] == 8000, "all is read")
    assert running.metrics()["records"]["late"] == 0
    assert counts == [sum(event["t"] // 1000 == T0 // 1000 + second for event in events) for second in range(-1, 59)]
