"""What the tests of the Python package share."""

import subprocess
import sys
import textwrap
from datetime import UTC, datetime, timedelta

import weir
from support import PATIENCE_SECONDS


def at(seconds):
    return datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)


def collected(source, compose=lambda stream: stream, *, pickle=False, options=None, **reading):
    """Runs a job of one source, which may be a list, and gives its output."""
    job, out = weir.Job(pickle=pickle), []
    stream = job.read(weir.records(source) if isinstance(source, list) else source, **reading)
    compose(stream).for_each(out.append)
    job.run(**{"parallelism": 1, **(options or {})})
    return out


def python(program, *args, **options):
    """Runs a program in a process of its own."""
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options)
