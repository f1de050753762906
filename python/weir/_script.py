"""Runs the jobs of a SQL script, and takes its query's rows as they come."""

from collections.abc import Generator
from typing import NamedTuple

from . import _native
from ._errors import Failures, UsageError
from ._functions import Signature
from ._log import pass_on_log
from ._running import LOOK_INTERVAL_MILLIS, RunningJob


class ScriptSpec(NamedTuple):
    text: str
    tables: list[_native.Table]
    # What they were made from.
    held: object
    functions: list[Signature]
    flags: list[str]
    late_output: str
    bad_output: str


class PlannedScript:
    """A script's jobs, which can each be run once. To make one finds all mistakes."""

    def __init__(self, spec: ScriptSpec, wants_final_table: bool) -> None:
        self._failures = Failures()
        try:
            self._script = _native.plan(self._failures.host, spec, wants_final_table)
        finally:
            pass_on_log()
        results, jobs = self._script.results(), self._script.jobs()
        if len(results) > 1:
            raise UsageError(
                f"the script has {len(results)} queries, and weir.sql gives one result. Call it once for each."
            )
        self.explained = self._script.explained()
        self.queue = results[0] if results else None
        self.job_count = len(jobs)
        # Past the last job if there is no query.
        self.query_job = next((place for place, (has_query, *_) in enumerate(jobs) if has_query), len(jobs))
        self.why_no_table = ""
        if any(has_query and not ends for has_query, ends, _ in jobs):
            self.why_no_table = "this query has no end, so it has no final table. Loop over it for its changes."
        elif any(has_query and resumes for has_query, _, resumes in jobs):
            self.why_no_table = (
                "this query goes on from a checkpoint, so a run may give only a part of its table. "
                "Loop over it for its changes, write it with INSERT INTO, or leave the checkpoints out."
            )
        self.last_started: RunningJob | None = None

    def run(self, jobs: range) -> None:
        for job in jobs:
            self._start(job)._finish()

    def rows(self) -> Generator[_native.Rows, None, None]:
        """Runs the query's job, which ends when this is closed or dropped."""
        assert self.queue is not None
        running = self._start(self.query_job)
        running._is_awaited = True
        try:
            while True:
                running._check_process()
                has_ended = running._run is None
                if (rows := self.queue.take(LOOK_INTERVAL_MILLIS)) is not None:
                    yield rows
                elif has_ended:
                    running.wait()
                    return
        finally:
            running._abandon()

    def _start(self, job: int) -> RunningJob:
        on_end = self.queue.close if self.queue and job == self.query_job else lambda: None
        self.last_started = RunningJob(lambda: self._script.start(job), self._failures, on_end)
        return self.last_started
