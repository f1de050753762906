"""A job that changes between a stop and a restore converts its state, or is refused with a way on."""

import csv
import json
import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from observing import HTTP, T0, metrics
from support import ROOT, committed, run, wait_until

RELEASE_1_0 = ROOT / "tests/fixtures/release-1.0"
CHECKPOINTS = ("--checkpoint-dir=checkpoints", "--checkpoint-interval=1h")
DROP = "--allow-dropped-state"
ASK = None

pytestmark = pytest.mark.usefixtures("in_own_folder")


def append(*rows, name="in.jsonl"):
    """Each row is a second, a key and a value."""
    with open(name, "a") as file:
        for second, key, value in rows:
            print(json.dumps({"t": T0 + 1000 * second, "k": key, "v": value, "other": value or 0}), file=file)


@pytest.fixture
def run_and_stop(start):
    def go(version, *flags, inputs=("in.jsonl",)):
        job = start(
            "upgraded_job", version, *(f"--input={name}" for name in inputs), "--follow", *HTTP, *CHECKPOINTS, *flags
        )
        rows = sum(len(Path(name).read_text().splitlines()) for name in inputs)

        def read():
            assert job.popen.poll() is None, job.stderr
            sources = [op for op in metrics(job)["operators"] if op["kind"] == "source"]
            return sum(actor["records"]["in"] for op in sources for actor in op["actors"])

        wait_until(lambda: read() == rows, "the job has read its input")
        job.popen.terminate()
        assert job.wait() == 0, job.stderr
        return job

    return go


def finish(version, *flags, status=0, inputs=("in.jsonl",)):
    done = run("upgraded_job", version, *(f"--input={name}" for name in inputs), *CHECKPOINTS, *flags)
    assert done.returncode == status, done.stderr
    return done


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_an_enums_values_follow_their_names(run_and_stop):
    append((0, "a", 1))
    run_and_stop("status")
    append((1, "a", ASK))
    assert 'holds the value "paid", which its enum no longer has' in finish("renamed-status", status=1).stderr
    assert printed(finish("longer-status")) == [{"history": ["paid"], "note": "kept"}]


def test_an_enum_in_a_key_must_keep_its_numbers(run_and_stop):
    append((0, "a", 1))
    run_and_stop("status-key")
    assert "add new ones at the end" in finish("longer-status-key", status=1).stderr


def test_an_accumulator_belongs_to_its_aggregate(run_and_stop):
    append((0, "a", 100), (1, "a", 100))
    run_and_stop("count")
    append((2, "a", 100))
    assert 'saved for "count" and is now for "sum of other"' in finish("sum", status=1).stderr
    assert printed(finish("sum", DROP)) == [100]


def test_unnamed_sources_that_change_places_are_refused(run_and_stop):
    append((0, "a", 1), name="a.jsonl")
    append((0, "b", 1), name="b.jsonl")
    run_and_stop("copy", inputs=("a.jsonl", "b.jsonl"))
    assert "put the sources back in their order" in finish("copy", inputs=("b.jsonl", "a.jsonl"), status=1).stderr
    assert printed(finish("copy", inputs=("a.jsonl", "b.jsonl"))) == []


def test_a_field_that_the_description_leaves_out_is_warned_of():
    append((0, "a", 1))
    assert "upgraded::HalfDescribed has a field that its WEIR_RECORD leaves out" in finish("half-described").stderr
    shutil.rmtree("checkpoints")
    assert "warning" not in finish("status").stderr


def test_a_record_may_lose_a_field_if_the_user_says_so(run_and_stop):
    append((0, "a", 1))
    run_and_stop("status")
    append((1, "a", ASK))
    assert f'the field "note". Put the field back, or pass {DROP}' in finish("narrow", status=1).stderr
    assert printed(finish("narrow", DROP)) == [{"history": ["paid"]}]


@pytest.mark.parametrize("parallelism", [1, 3])
@pytest.mark.parametrize(
    ("before", "after", "expires"),
    [
        ("no-ttl", "event-ttl", True),
        ("clock-ttl", "event-ttl", True),
        ("event-ttl", "no-ttl", False),
        ("event-ttl", "long-event-ttl", False),
        ("event-ttl", "clock-ttl", False),
    ],
)
def test_a_ttl_may_be_added_removed_or_moved(run_and_stop, before, after, expires, parallelism):
    append((0, "a", 7), (5, "b", 1))
    run_and_stop(before, "--parallelism=2")
    append((12, "b", 1), (12, "a", ASK), (30, "b", 1), (30, "a", ASK))
    kept, gone = [True, [7]], [False, []]
    assert printed(finish(after, f"--parallelism={parallelism}")) == [kept, gone if expires else kept]


def test_a_window_that_would_count_retractions_is_refused():
    append((0, "a", 100), (70, "a", 1), (1, "a", 10))
    assert "is fed by a changelog" in finish("changelog", status=2).stderr
    assert printed(finish("changelog-by-hand")) == [111]
    shutil.rmtree("checkpoints")
    assert "The filter before it must" in finish("changelog-filtered").stderr


def test_an_on_watermark_that_cannot_be_called_is_warned_of():
    append((0, "a", 1))
    assert "on_watermark that is never called" in finish("keyed-watermark").stderr


def undo_the_last_commit(folder):
    """Leaves things as a crash between the manifest and the commit does."""
    for note in Path("checkpoints").glob("committed-*"):
        note.unlink()
    [part] = Path(folder).glob("part-*")
    stem, epoch, _, instance = part.stem.rsplit("-", 3)
    part.rename(part.with_name(f".{stem}-{epoch}-{0:08}-{instance}.pending"))


def test_prepared_output_goes_only_to_a_sink_of_its_kind_and_target(run_and_stop):
    append((0, "a", 1))
    run_and_stop("copy", "--output=first")
    undo_the_last_commit("first")
    for outputs in [], ["--output=second"]:
        assert "output that may not be committed yet" in finish("copy", *outputs, status=1).stderr
    finish("copy", "--output=second", "--output=first")
    assert (committed("first"), committed("second")) == (['"a"'], [])


def test_after_a_clean_stop_the_output_may_change(run_and_stop):
    append((0, "a", 1))
    run_and_stop("copy", "--output=first")
    append((1, "b", 1))
    assert (printed(finish("copy")), committed("first")) == (["b"], ['"a"'])


# Release 1.0


def restore(name, *command):
    shutil.copy(RELEASE_1_0 / "in.csv", "in.csv")
    done = run(*command, "--input=in.csv", "--restore", RELEASE_1_0 / name, *CHECKPOINTS)
    assert done.returncode == 0, done.stderr
    return sorted(done.stdout.splitlines()), (RELEASE_1_0 / f"{name}.txt").read_text().splitlines()


def pairs_with_a_late_record():
    """Whether a join sees those as late depends on which of its inputs is ahead."""
    records, largest = [], 0
    for row in csv.DictReader((RELEASE_1_0 / "in.csv").read_text().splitlines()):
        largest = max(largest, int(row["t"]))
        records.append((row["k"], int(row["t"]), int(row["v"]), int(row["t"]) < largest - 2000))
    return {
        f'"joined {100 * value + other_value}"'
        for key, time, value, late in records
        for other_key, other_time, other_value, other_late in records
        if key == other_key and 1000 <= other_time - time <= 3000 and (late or other_late)
    }


@pytest.mark.parametrize("parallelism", [1, 2, 5])
@pytest.mark.parametrize("name", ["every-state", "every-state-unaligned"])
def test_every_kind_of_state_of_release_1_0_restores(name, parallelism):
    saved = json.loads(run("weir", "inspect", RELEASE_1_0 / name, "--json").stdout)
    assert (saved["format_version"], saved["unaligned"]) == (1, name.endswith("unaligned"))
    lines, expected = restore(name, "every_state", f"--parallelism={parallelism}")
    doubtful = pairs_with_a_late_record()
    assert [line for line in lines if line not in doubtful] == [line for line in expected if line not in doubtful]


@pytest.mark.parametrize("parallelism", [1, 2])
@pytest.mark.parametrize(("name", "shape"), [("prices", "tumbling:10m"), ("prices-unaligned", "sliding:20s/2s")])
def test_sums_that_release_1_0_kept_as_doubles_go_on_exactly(name, shape, parallelism):
    flags = "--time=t", "--key=k", "--value=price", f"--window={shape}", f"--parallelism={parallelism}"
    lines, expected = restore(name, "weir", "window", *flags, "--bad-output=bad")
    assert len(lines) == len(expected)
    exact = set(run("weir", "window", "--input=in.csv", *flags).stdout.splitlines())
    for line, old in zip(lines, expected, strict=True):
        row, old_row = json.loads(line, parse_float=Decimal), json.loads(old, parse_float=Decimal)
        assert row | {"sum": round(row["sum"], 2)} == old_row | {"sum": round(old_row["sum"], 2)}
        # Results that were in flight had been written out already.
        assert line in exact or (line == old and name.endswith("unaligned"))
