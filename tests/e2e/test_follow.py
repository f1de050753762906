"""`weir window --follow` on files and folders that grow."""

import gzip
import json

import pytest
from support import committed, wait_until

WINDOW = ("window", "--time=t", "--window=tumbling:1s", "--follow")
T0 = 1_700_000_000_000


def append(path, data):
    with path.open("ab") as file:
        file.write(data if isinstance(data, bytes) else data.encode())


def seconds(*numbers):
    return "".join(f'{{"t": {T0 + 1000 * number}}}\n' for number in numbers)


def wait_for_counts(job, expected, folder=None):
    """Waits for as many windows as `expected` has counts, in order of time."""

    def fired():
        assert job.popen.poll() is None, job.stderr
        return committed(folder) if folder else sorted(job.stdout.split("\n")[:-1])

    wait_until(lambda: len(fired()) >= len(expected), f"{len(expected)} windows have fired")
    assert [json.loads(line)["count"] for line in fired()] == expected


def test_half_a_header_or_row_waits_for_the_rest(start, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("note,")
    job = start("weir", *WINDOW, "--input", path, "--http=127.0.0.1:0")
    assert job.address
    append(path, f't\na,{T0}\nb,{T0 + 1000}\n"two\nli')
    wait_for_counts(job, [1])
    append(path, f'nes",{T0 + 1000}\nc,{T0 + 2000}\nd,1700')
    wait_for_counts(job, [1, 2])
    append(path, f"000002000\ne,{T0 + 3000}\n")
    wait_for_counts(job, [1, 2, 2])
    job.popen.terminate()
    assert job.wait() == 0, job.stderr
    assert job.stdout.count("\n") == 3


def test_gzip_members_are_read_as_they_are_appended(start, tmp_path):
    path, second = tmp_path / "in.jsonl.gz", gzip.compress(seconds(1, 2).encode())
    append(path, gzip.compress(seconds(0, 1).encode()) + second[:15])
    job = start("weir", *WINDOW, "--input", path)
    wait_for_counts(job, [1])
    append(path, second[15:])
    wait_for_counts(job, [1, 2])


@pytest.mark.parametrize("parallelism", [1, 3])
def test_a_folder_that_starts_empty_gains_files(start, tmp_path, parallelism):
    job = start("weir", *WINDOW, "--input", tmp_path, f"--parallelism={parallelism}", "--idle=200ms")
    append(tmp_path / "a.jsonl", seconds(0, 0, 1))
    wait_for_counts(job, [2])
    append(tmp_path / ".b.jsonl", seconds(1, 1, 2))
    (tmp_path / ".b.jsonl").rename(tmp_path / "b.jsonl")
    wait_for_counts(job, [2, 3])


@pytest.mark.sanitized
def test_a_kill_loses_and_repeats_nothing_that_grew_meanwhile(start, tmp_path):
    folder, out = tmp_path / "in", tmp_path / "out"
    folder.mkdir()
    args = [*WINDOW, "--input", folder, "--output", out, "--checkpoint-dir", tmp_path / "checkpoints"]
    args.append("--checkpoint-interval=20ms")
    append(folder / "a.jsonl", seconds(0, 1, 1) + '{"t": ')
    job = start("weir", *args, "--parallelism=1")
    wait_for_counts(job, [1], out)
    job.kill()

    append(folder / "a.jsonl", f"{T0 + 1000}}}\n" + seconds(2, 3))
    append(folder / "b.jsonl", seconds(1, 2, 3))
    job = start("weir", *args, "--parallelism=3")
    wait_for_counts(job, [1, 4, 2], out)
    append(folder / "a.jsonl", seconds(3, 4))
    job.kill()

    job = start("weir", *args, "--parallelism=2")
    append(folder / "b.jsonl", seconds(4))
    wait_for_counts(job, [1, 4, 2, 3], out)
