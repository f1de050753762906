"""Kills `weir window` at seeded random moments, and compares what it commits with an undisturbed run."""

import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from support import PATIENCE_SECONDS, committed, wait_until

OUTPUTS = ("output", "late-output", "bad-output")
MOST_KILLS_PER_RUN = 20
# About how long a job reads between two kills. It sets the rate, so that a job is still there to be killed.
SECONDS_PER_LIFE = 0.15


def newest_checkpoint(folder):
    """The number of the newest complete checkpoint, or 0."""
    return max((int(file.name.split("-")[2]) for file in Path(folder).glob("completed-*")), default=0)


def records_checkpointed(weir, folder):
    if newest_checkpoint(folder) == 0:
        return 0
    return json.loads(run_to_end([weir, "inspect", folder, "--json"]))["operators"][0]["records"]["in"]


def with_outputs(command, folder):
    return [*map(str, command), *(f"--{name}={folder / name}" for name in OUTPUTS)]


def run_to_end(command):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
    return done.stdout


def undisturbed(command, folder):
    """The lines of each output of a run with no checkpoints."""
    run_to_end([*with_outputs(command, folder), "--parallelism=1"])
    return {name: committed(folder / name) for name in OUTPUTS}


def random_flags(command, random):
    choices = {
        "parallelism": [1, 2, 3, 5, 8],
        # Spilled state is slow in tiny batches.
        "batch-size": [500, 4096] if "--state-memory" in command else [7, 100, 4096],
        "checkpoint-interval": ["5ms", "20ms", "50ms"],
        "checkpoints-in-flight": [1, 1, 3],
        "checkpoints-kept": [1, 2],
        "unaligned-after": ["0ms", "1s"],
    }
    return [f"--{flag}={random.choice(values)}" for flag, values in choices.items()]


def kill_once(command, folder, position, delay):
    """Kills the job `delay` seconds after `position` records are checkpointed. Returns False if it ended first."""
    with (folder / "log").open("w") as log:
        job = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        wait_until(
            lambda: job.poll() is not None or records_checkpointed(command[0], folder / "checkpoints") >= position,
            f"{position} records are checkpointed by {command}",
        )
        time.sleep(delay)
    finally:
        job.kill()
    status = job.wait(PATIENCE_SECONDS)
    assert status in (0, -9), f"exit status {status} from {command}: {(folder / 'log').read_text()}"
    return status != 0


def differences(expected, folder):
    found = []
    for name in OUTPUTS:
        wanted, got = Counter(expected[name]), Counter(committed(folder / name))
        for what, lines in (("missing", wanted - got), ("unexpected", got - wanted)):
            if lines:
                found.append(f"{name}: {lines.total()} {what}, such as {min(lines)}")
        found += [f"{name}: {file.name} is left uncommitted" for file in (folder / name).glob(".*")]
    return found


def differences_after_kills(command, expected, folder, *, records, kills, random):
    """Runs the job to its end, as many times as it takes to kill it `kills` times."""
    lives = min(kills, MOST_KILLS_PER_RUN)
    rate = f"--rate={records / (lives * SECONDS_PER_LIFE):.0f}"
    while kills > 0:
        attempt = Path(tempfile.mkdtemp(dir=folder))
        job = [*with_outputs(command, attempt), f"--checkpoint-dir={attempt / 'checkpoints'}"]
        for position in sorted(random.randrange(records) for _ in range(min(kills, lives))):
            # Some kills do not wait, and land in start-up and recovery.
            moment = position if random.random() < 0.7 else 0, random.uniform(0, 0.06)
            if not kill_once([*job, *random_flags(job, random), rate], attempt, *moment):
                break
            kills -= 1
        run_to_end([*job, *random_flags(job, random)])
        if found := differences(expected, attempt):
            return found
    return []
