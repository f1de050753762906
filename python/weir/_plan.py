"""A job as it is composed.

It becomes the engine's graph only when it is run, once all readers of a stream are known.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from . import _native
from ._errors import UsageError
from ._time import Selector

RESULTS = "results"

Key = Selector | tuple[Selector, ...] | None


class Plan:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.frozen = False

    def add_keyed(self, build: Callable[[Building], _native.Cursor], *inputs: tuple[Flow, Key]) -> Step:
        """Keys have no declared type by which a restore could tell that they have changed, so their names are saved."""
        step = self.add(build, *(flow for flow, _ in inputs))
        parts = [part for _, key in inputs for part in (key if isinstance(key, tuple) else [key]) if part is not None]
        if parts:
            step.meaning = "keyed by " + ", ".join(part if isinstance(part, str) else "a function" for part in parts)
        return step

    def add(self, build: Callable[[Building], _native.Cursor], *inputs: Flow) -> Step:
        if self.frozen:
            raise UsageError("this harness has started, so nothing can be added to it. Compose all of it first.")
        for flow in inputs:
            if flow.plan is not self:
                raise UsageError("streams of two different jobs cannot be combined.")
            for step, output in flow.origins:
                step.readers[output] += 1
        self.steps.append(Step(self, build))
        return self.steps[-1]

    def build(self, graph: _native.Graph) -> Building:
        building = Building(graph)
        for step in self.steps:
            cursor = building.cursors[step] = step.build(building)
            for apply in step.settings:
                apply(cursor)
            if step.meaning:
                cursor.describe(step.meaning)
        return building


@dataclass(eq=False)
class Step:
    """One operator. The engine may have a further one before or behind it, which takes records apart or makes them."""

    plan: Plan
    build: Callable[[Building], _native.Cursor]
    settings: list[Callable[[_native.Cursor], None]] = field(default_factory=list)
    # What its state means. State that was saved under another text is refused.
    meaning: str = ""
    # How many steps read each output.
    readers: Counter[str] = field(default_factory=Counter)

    def output(
        self, name: str = RESULTS, to_records: Callable[[_native.Cursor], _native.Cursor] = lambda same: same
    ) -> Flow:
        return Flow(self.plan, ((self, name),), lambda building: to_records(building.cursors[self]))


@dataclass(eq=False)
class Flow:
    """The records of some outputs."""

    plan: Plan
    origins: tuple[tuple[Step, str], ...]
    lower: Callable[[Building], _native.Cursor]
    # Set for the output of a source, which may be able to fill rows for a keyed step by itself.
    shortcut: RowShortcut | None = None


class Building:
    def __init__(self, graph: _native.Graph) -> None:
        self.graph = graph
        self.cursors: dict[Step | Flow, _native.Cursor] = {}
        self.sources: dict[Step, _native.Source] = {}
        # The sources whose records are rows for the one step that reads them.
        self.give_rows: set[Step] = set()

    def records(self, flow: Flow) -> _native.Cursor:
        if flow not in self.cursors:
            self.cursors[flow] = flow.lower(self)
        return self.cursors[flow]

    def rows(self, flow: Flow, parts: RowParts) -> _native.Cursor:
        source, _ = flow.origins[0]
        if source in self.give_rows:
            return self.cursors[source]
        return _native.make_rows(self.graph, self.records(flow), parts)


class RowParts(NamedTuple):
    """What a keyed step needs of each record. A tuple of selectors gives a tuple."""

    key: Key
    value: Selector | tuple[Selector, ...] | None = None
    gap: Selector | None = None
    keeps_record: bool = True
    side: str = ""


@dataclass
class RowShortcut:
    """Tells a source what the keyed step behind it needs. That is known only when the job is complete."""

    parts: Callable[[], RowParts] | None = None


def offer_shortcut(flow: Flow, parts: Callable[[], RowParts]) -> None:
    if flow.shortcut is not None:
        flow.shortcut.parts = parts
