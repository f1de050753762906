import itertools
import re
import subprocess

import pytest
from support import BIN, PATIENCE_SECONDS, wait_until


class Process:
    """A running program, with its standard input a pipe and its output in files."""

    def __init__(self, command, prefix, **options):
        self._stdout, self._stderr = prefix.with_suffix(".out"), prefix.with_suffix(".err")
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr, **options)

    @property
    def stdout(self):
        return self._stdout.read_text("utf-8")

    @property
    def stderr(self):
        return self._stderr.read_text("utf-8")

    @property
    def address(self):
        """Where a job that was given --http 127.0.0.1:0 listens."""
        return wait_until(lambda: re.search(r"serving http://(\S+)\n", self.stderr), "the job listens")[1]

    def feed(self, text):
        self.popen.stdin.write(text.encode())
        self.popen.stdin.flush()

    def wait(self):
        """Ends its input, and returns its exit status."""
        self.popen.stdin.close()
        return self.popen.wait(PATIENCE_SECONDS)

    def kill(self):
        self.popen.kill()
        return self.popen.wait(PATIENCE_SECONDS)


@pytest.fixture
def start(tmp_path_factory):
    """Starts one of Weir's programs, or any other by its full path. What still runs after the test is killed."""
    folder, numbers, started = tmp_path_factory.mktemp("processes"), itertools.count(), []

    def start_one(program, *args, **options):
        started.append(Process([BIN / program, *map(str, args)], folder / str(next(numbers)), **options))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
