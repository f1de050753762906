import itertools
import os
import re
import subprocess

import pytest
from support import BIN, BUILD, PATIENCE_SECONDS, call, wait_until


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


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where Weir is installed."""
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="session")
def sanitizer_logs(tmp_path_factory):
    """Where programs that were built with sanitizers write their reports."""
    folder = tmp_path_factory.mktemp("sanitizers")
    with pytest.MonkeyPatch.context() as patch:
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            patch.setenv(name, f"{os.environ.get(name, '')}:log_path={folder}/report")
        patch.setenv("UBSAN_OPTIONS", "print_stacktrace=1", prepend=":")
        yield folder


@pytest.fixture(autouse=True)
def no_sanitizer_reports(sanitizer_logs):
    """A report fails the test even if its process was then killed, or was expected to fail."""
    yield
    reports = []
    for log in list(sanitizer_logs.iterdir()):
        text = log.read_text("utf-8", "replace")
        log.unlink()
        # A kill during the search for leaks leaves a complaint that is no finding.
        if re.search(r"ERROR: \w+Sanitizer|runtime error:", text):
            reports.append(text)
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)
