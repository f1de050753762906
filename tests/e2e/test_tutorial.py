"""A tutorial's commands, run in one shell as a reader would, print what it shows."""

import os
import re
import signal
import subprocess

import pytest
from support import PATIENCE_SECONDS, ROOT

NEXT = "--- next command"


def comparable(output):
    """Without what differs between runs: the order of keys, the speed, and which checkpoint was the last."""
    # A terminal gets no time and name before a line of the log.
    output = re.sub(r"^\S+Z \[\w+\] (?=weir: )", "", output, flags=re.M)
    return sorted(re.sub(r"; [\d.]+ s, [\d,]+ records/s|(?<=checkpoint )\d+", "", output).splitlines())


@pytest.mark.parametrize("page", ["tutorial.md", "sql-tutorial.md"])
def test_the_tutorial(tmp_path, page):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]]
    assert any("kill -9" in command for command, _ in steps)
    script = "".join(f"{command}\necho {NEXT}\n" for command, _ in steps)
    options = {"cwd": ROOT, "env": os.environ | {"HOME": str(tmp_path)}, "text": True, "process_group": 0}
    with subprocess.Popen(["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as shell:
        try:
            printed = shell.communicate(timeout=2 * PATIENCE_SECONDS)[0].split(NEXT + "\n")
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGKILL)
    for (command, shown), output in zip(steps, printed[:-1], strict=True):
        assert comparable(output) == comparable(shown), command
