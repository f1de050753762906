"""After any number of kills, the committed output is that of an undisturbed run.

WEIR_KILLS sets how many kills there are in all, and WEIR_SEED chooses other data and moments.
"""

import gzip
import json
import math
import os
from random import Random

import pytest
from kills import differences_after_kills, undisturbed
from support import BIN

KILLS = int(os.environ.get("WEIR_KILLS", "42"))
SEED = os.environ.get("WEIR_SEED", "1")

# name: file, records, keys, flags
JOBS = {
    "tumbling": ("in.csv", 10_000, 40, "--window tumbling:5s --disorder 1s"),
    "sliding with lateness": ("in.jsonl", 10_000, 40, "--window sliding:10s/2s --disorder 500ms --lateness 3s"),
    "session": ("in.csv", 10_000, 40, "--window session:400ms --disorder 1s --lateness 1s"),
    "changelog": ("in.csv", 10_000, 40, "--window sliding:4s/2s --lateness 3s --changelog"),
    "gzip": ("in.csv.gz", 30_000, 40, "--window tumbling:5s --lateness 2s"),
    "spilled slices": ("in.csv", 40_000, 20_000, "--window sliding:6m/3m --lateness 2s --state-memory 1MiB"),
    "spilled sessions": ("in.csv", 40_000, 20_000, "--window session:2m --lateness 2s --state-memory 1MiB"),
}


def write_input(path, records, keys, random):
    """A record every 10 ms, some a little or far behind, and a few rows that are bad."""
    as_json = ".jsonl" in path.suffixes
    lines = [] if as_json else ["t,k,v"]
    for index in range(records):
        lag = random.choices([0, 4_000, 900_000], weights=[85, 13, 2])[0]
        time = "never" if random.random() < 0.005 else 1_700_000_000_000 + 10 * index - random.randint(0, lag)
        key, value = f"key-{random.randrange(keys)}", random.randint(-5_000, 50_000) / 100
        lines.append(json.dumps({"t": time, "k": key, "v": value}) if as_json else f"{time},{key},{value}")
    text = "".join(line + "\n" for line in lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


@pytest.mark.parametrize("name", JOBS)
def test_kills_change_nothing_that_is_committed(name, tmp_path):
    file, records, keys, flags = JOBS[name]
    random = Random(f"{SEED} {name}")
    write_input(tmp_path / file, records, keys, random)
    command = [BIN / "weir", "window", "--input", tmp_path / file, *f"--time t --key k --value v {flags}".split()]
    expected = undisturbed(command, tmp_path / "undisturbed")
    assert all(expected.values()), "the input must reach every output"

    kills = math.ceil(KILLS / len(JOBS))
    assert differences_after_kills(command, expected, tmp_path, records=records, kills=kills, random=random) == []
