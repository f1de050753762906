"""The result of a SQL script: a table, or the changes that make it."""

import importlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Literal, NamedTuple

from . import _native
from ._display import as_html, as_text
from ._errors import UsageError
from ._frames import to_pandas
from ._running import Diagnosis, RunningJob
from ._script import PlannedScript, ScriptSpec

Op = Literal["+I", "-U", "+U", "-D"]
OPS: tuple[Op, ...] = "+I", "-U", "+U", "-D"
SHOWN_ROWS = 20


class Change(NamedTuple):
    """What one row does to the result: "+I" inserts it, "-D" deletes it, and an update is "-U" and then "+U"."""

    op: Op
    row: dict[str, Any]


class Result:
    """What `weir.sql` returns.

    Its query runs when the table is first asked for, and anew for each loop over its changes.
    """

    def __init__(self, spec: ScriptSpec) -> None:
        self._spec = spec
        self._script = self._latest = PlannedScript(spec, wants_final_table=True)
        self._batches: list[_native.Rows] | None = None if self._script.queue else []
        self._has_been_tried = False
        script = self._script
        script.run(range(script.query_job))
        # Statements that follow the query must not wait until somebody wants its rows.
        self._runs_once = script.query_job < script.job_count - 1
        if self._runs_once:
            self._table()
            script.run(range(script.query_job + 1, script.job_count))

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self.types)

    @property
    def types(self) -> dict[str, str]:
        """Each column's SQL type, by its name."""
        return dict(self._script.queue.columns()) if self._script.queue else {}

    @property
    def explained(self) -> str:
        """What the script's EXPLAIN statements say."""
        return self._script.explained

    def rows(self) -> list[dict[str, Any]]:
        """The final table, as a list of dicts."""
        return [row for batch in self._table() for row in batch.dicts()]

    def __iter__(self) -> Iterator[Change]:
        """The changes as they come. A slow loop slows the job, and leaving the loop ends it."""
        if self._script.queue is None or self._runs_once:
            yield from (Change("+I", row) for row in self.rows())
            return
        self._latest = PlannedScript(self._spec, wants_final_table=False)
        with closing(self._latest.rows()) as batches:
            for batch in batches:
                yield from map(Change, (OPS[kind] for kind in batch.kinds()), batch.dicts())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The final table for any library that takes Arrow, without a copy."""
        if self._script.queue is None:
            raise UsageError("the script has no query, so it gives no table.")
        return self._script.queue.export(self._table())

    def to_arrow(self) -> Any:
        """The final table as a pyarrow.Table."""
        return importlib.import_module("pyarrow").table(self)

    def to_pandas(self) -> Any:
        """The final table as a pandas.DataFrame."""
        return to_pandas(self.to_arrow())

    def to_polars(self) -> Any:
        """The final table as a polars.DataFrame."""
        return importlib.import_module("polars").DataFrame(self)

    def metrics(self) -> dict[str, Any]:
        """Those of the job that was started last, as `RunningJob.metrics` gives them."""
        return self._job().metrics()

    def why(self) -> Diagnosis:
        """What holds that job back or loses its rows."""
        return self._job().why()

    def __repr__(self) -> str:
        if self._script.queue is None:
            return self.explained.rstrip() or "<weir.Result of a script without a query>"
        return self.explained + as_text(self.types, *self._shown())

    def _repr_html_(self) -> str | None:
        return None if self._script.queue is None or self.explained else as_html(self.types, *self._shown())

    def _shown(self) -> tuple[list[dict[str, Any]], str]:
        if self._script.why_no_table:
            return [], "No table: " + self._script.why_no_table
        rows: list[dict[str, Any]] = []
        for batch in self._table():
            rows += batch.dicts() if len(rows) < SHOWN_ROWS else []
        count = sum(map(len, self._table()))
        footer = f"{count:,} row{'' if count == 1 else 's'}" + (
            f", of which {SHOWN_ROWS} are shown" if count > SHOWN_ROWS else ""
        )
        return rows[:SHOWN_ROWS], footer

    def _job(self) -> RunningJob:
        if self._latest.last_started is None:
            raise UsageError("the query has not been run yet. Ask for its rows first.")
        return self._latest.last_started

    def _table(self) -> list[_native.Rows]:
        if self._batches is None:
            if self._script.why_no_table:
                raise UsageError(self._script.why_no_table)
            self._latest = PlannedScript(self._spec, wants_final_table=True) if self._has_been_tried else self._script
            self._has_been_tried = True
            self._batches = list(self._latest.rows())
        return self._batches
