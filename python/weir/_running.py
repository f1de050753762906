"""A job that runs on Weir's threads, and how it ends: by itself, at Ctrl-C, or when Python exits."""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from . import _native
from ._advice import for_python
from ._errors import Error, Failures, UsageError
from ._log import logger, pass_on_log
from ._time import Duration, millis

LOOK_INTERVAL_MILLIS = 50
# How long a job gets to end where nobody asked to wait for it. Only one that is stuck needs longer.
PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class Finding:
    """Something wrong, in plain words."""

    kind: str
    subject: str
    summary: str
    evidence: str
    remedy: str


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Why a job behaves as it does. It shows as `weir why` prints it."""

    findings: list[Finding]
    """Empty for a healthy job."""
    outlook: list[str]
    """For each operator with open windows or timers, how far the next is from firing."""

    def __repr__(self) -> str:
        found = [f"{each.summary}\n  Evidence: {each.evidence}\n  Remedy:   {each.remedy}\n" for each in self.findings]
        return "\n".join([*(found or ["Nothing is wrong."]), *self.outlook])


class RunningJob:
    """A job that has been started.

    It runs on if this is dropped. As a context manager, it is stopped at the block's end.
    """

    def __init__(
        self, start: Callable[[], _native.Run], failures: Failures, on_end: Callable[[], None] = lambda: None
    ) -> None:
        try:
            with failures.as_themselves():
                run = start()
        finally:
            pass_on_log()
        # None once the job has ended, so that its threads and ports are free again.
        self._run: _native.Run | None = run
        self._process = os.getpid()
        self._http_address = run.http_address()
        self._last_metrics: dict[str, Any] = {}
        self._last_diagnosis: dict[str, Any] = {}
        self._error: BaseException | None = None
        self._is_awaited = False
        self._ended = threading.Event()
        _unfinished.add(self)
        del run
        threading.Thread(target=self._watch, args=(failures, on_end), name="weir.watch", daemon=True).start()

    def wait(self, timeout: Duration | float | None = None) -> bool:
        """Blocks until the job has finished or stopped, or returns False after `timeout`, which may be seconds.

        Raises what made it fail.
        """
        self._check_process()
        if not self._ended.wait(timeout if isinstance(timeout, int | float | None) else millis(timeout) / 1000):
            return False
        if self._error is not None:
            raise self._error
        return True

    def stop(self, *, drain: bool = False) -> None:
        """Asks for a last checkpoint and the end, and returns at once.

        Open windows stay in that, or fire with `drain`.
        """
        if (run := self._run) is not None:
            run.stop(drain)

    def cancel(self) -> None:
        """Ends the job without a checkpoint, as a crash would. `wait` then raises."""
        if (run := self._run) is not None:
            self._is_awaited = True
            run.cancel()

    def savepoint(self, folder: str | os.PathLike[str], *, stop: bool = False) -> str:
        """Writes a savepoint into a new folder under `folder`, and returns its path.

        With `stop`, the job stops there.
        """
        if (run := self._run) is None:
            raise Error("the savepoint failed: the job has ended.")
        return run.savepoint(os.fspath(folder), stop)

    def metrics(self) -> dict[str, Any]:
        """The figures that the job's actors last reported, as docs/metrics.md explains them.

        "records" has the job's totals.
        """
        return self._last_metrics if (run := self._run) is None else with_totals(run.metrics())

    def why(self) -> Diagnosis:
        """What holds the job back or loses its records, and what to do."""
        found = self._last_diagnosis if (run := self._run) is None else run.diagnosis()
        findings = [Finding(**each | {"remedy": for_python(each["remedy"])}) for each in found["findings"]]
        return Diagnosis(findings, found["outlook"])

    @property
    def http_address(self) -> str:
        """HOST:PORT of its page, if it was started with `http`."""
        return self._http_address

    def __enter__(self) -> RunningJob:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self.stop()
        if raised is None:
            self._finish()
        else:
            self._ended.wait(PATIENCE_SECONDS)

    def __repr__(self) -> str:
        metrics = self.metrics()
        return f"<weir.RunningJob {metrics['name']!r}: {metrics['state']}, {metrics['records']['in']:,} records read>"

    def _check_process(self) -> None:
        if self._process != os.getpid() and not self._ended.is_set():
            raise UsageError("this job runs in the process that this one was forked from.")

    def _watch(self, failures: Failures, on_end: Callable[[], None]) -> None:
        assert self._run is not None
        try:
            while not self._run.wait_for(LOOK_INTERVAL_MILLIS):
                pass_on_log()
        except Error as failure:
            self._error = failures.cause_of(failure.with_traceback(None))
            if not self._is_awaited:
                logger.error("the job failed: %s", failure)
        except Exception as failure:
            self._error = failure
        finally:
            self._last_metrics, self._last_diagnosis = self.metrics(), self._run.diagnosis()
            self._run = None
            on_end()
            try:
                pass_on_log()
            finally:
                _unfinished.discard(self)
                self._ended.set()

    def _finish(self) -> None:
        """Waits for the end. Ctrl-C stops the job with a last checkpoint, and a second one cancels it."""
        self._is_awaited = True
        try:
            self._ended.wait()
        except BaseException:
            self.stop()
            logger.info("stopping; a second Ctrl-C cancels the job")
            try:
                self._ended.wait()
            finally:
                self.cancel()
            raise
        self.wait()

    def _abandon(self) -> None:
        """For a job whose results nobody wants any longer."""
        if self._process == os.getpid():
            self.cancel()
            self._ended.wait(PATIENCE_SECONDS)


def with_totals(metrics: dict[str, Any]) -> dict[str, Any]:
    """Adds "records" to each operator and to the job, whose "in" is what sources read and "out" what sinks wrote."""
    operators = metrics["operators"]
    counts = "in", "out", "filtered", "late", "no_window", "rejected", "partly_late", "overlapping_sessions"
    for operator in operators:
        operator["records"] = {name: sum(actor["records"][name] for actor in operator["actors"]) for name in counts}
    totals = metrics["records"] = {name: sum(each["records"][name] for each in operators) for name in counts}
    totals["in"] = sum(each["records"]["in"] for each in operators if not each["inputs"])
    totals["out"] = sum(each["records"]["out"] for each in operators if each["kind"] == "sink")
    return metrics


_unfinished: set[RunningJob] = set()
os.register_at_fork(after_in_child=_unfinished.clear)


@atexit.register
def _end_all() -> None:
    """A job's threads must be out of Python before that exits. One that will not stop is cancelled, and then left."""
    for end in RunningJob.stop, RunningJob.cancel:
        deadline = time.monotonic() + PATIENCE_SECONDS / 2
        jobs = list(_unfinished)
        for job in jobs:
            end(job)
        for job in jobs:
            with suppress(KeyboardInterrupt):
                job._ended.wait(max(deadline - time.monotonic(), 0))
