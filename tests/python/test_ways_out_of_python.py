"""The flags for incidents, and the advice, in Python."""

import json

import pytest
import weir
from support import committed, wait_until

T0 = 1_700_000_040_000


def append(path, *records):
    with path.open("a") as file:
        file.writelines(json.dumps({"t": T0 + 1000 * second, "n": n}) + "\n" for second, n in records)


def totals(folder, size="1m"):
    job = weir.Job()
    rows = job.read(weir.files(folder / "in.jsonl"), time="t").map(lambda row: {"k": "a", "n": 12 // row["n"]})
    sums = rows.key_by("k").window(weir.tumbling(size)).aggregate(weir.sum("n")).name("sums")
    sums.write(weir.directory(folder / "out"))
    return job


def test_a_backfill_goes_on_past_a_record_on_which_a_lambda_raises(tmp_path):
    saved = {"checkpoint_dir": tmp_path / "saved"}
    append(tmp_path / "in.jsonl", (0, 1), (1, 2))
    totals(tmp_path).run(until_end=True, keep_open=True, **saved)
    append(tmp_path / "in.jsonl", (2, 0), (3, 3))
    with pytest.raises(ZeroDivisionError):
        totals(tmp_path).run(**saved)
    with pytest.raises(weir.Error, match="--drop-state"):
        totals(tmp_path, "2m").run(dry_run=True, **saved)
    totals(tmp_path, "2m").run(dry_run=True, drop_state=["sums"], **saved)

    totals(tmp_path).run(failed_output=tmp_path / "failed", **saved)
    assert [json.loads(line)["value"] for line in committed(tmp_path / "out")] == [12 + 6 + 4]
    (failed,) = map(json.loads, committed(tmp_path / "failed"))
    assert "ZeroDivisionError" in failed["cause"] and json.loads(failed["text"])["n"] == 0


def test_the_advice_is_in_python(tmp_path):
    append(tmp_path / "in.jsonl", (90, 1), (0, 1))
    with totals(tmp_path).start() as running:
        (finding,) = wait_until(lambda: running.why().findings, "a record is late")
    assert finding.remedy == 'disorder="31s" would have kept them all.'


@pytest.mark.parametrize("raised", [MemoryError, weir.Error])
def test_what_no_record_is_to_blame_for_still_fails_the_job(tmp_path, raised):
    def fail(_):
        raise raised("on purpose")

    job = weir.Job()
    job.read(weir.records([1])).map(fail).write(weir.print())
    with pytest.raises(raised):
        job.run(failed_output=tmp_path)
