"""A user's own job, run through many seeds of faults."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import Error, Failures, UsageError
from ._job import Job
from ._log import pass_on_log


@dataclass(frozen=True)
class SimulationReport:
    """What `simulate` has found. It is true if no seed changed the job's output."""

    passed: int
    """How many seeds gave the output of the undisturbed run."""
    seed: int | None
    """The first that did not."""
    operator_name: str
    """The first operator whose output differs under it."""
    text: str
    """For people: the fewest faults that still show it, some rows that differ, and the likely cause."""

    def __bool__(self) -> bool:
        return self.seed is None

    def __repr__(self) -> str:
        return self.text


def simulate(
    make_job: Callable[[], Job],
    *,
    seeds: int = 100,
    first_seed: int = 1,
    repeatable: bool = False,
    committed: Callable[[], Iterable[Any]] = tuple,
) -> SimulationReport:
    """Runs a job whose input ends under many seeds of interleavings, crashes, lost writes, rescales and evictions.

    It compares what reaches each sink in complete checkpoints with an undisturbed run. Weir's own sinks write nothing.
    For sinks of your own, `committed` reads what they have committed, and `make_job` must empty their target.
    """
    if min(seeds, first_seed + 1) < 1:
        raise UsageError("a simulation needs at least one seed, and seeds are not negative.")
    failures = Failures()

    def make_graph() -> _native.Graph:
        nonlocal failures
        job = make_job()
        if not isinstance(job, Job):
            raise TypeError(f"make_job must return a weir.Job, and not {type(job).__name__}.")
        failures = Failures(job._may_pickle)
        return job._graph(failures)

    try:
        found = _native.simulate(make_graph, lambda: [repr(row) for row in committed()], seeds, first_seed, repeatable)
    except Error as failure:
        raise failures.cause_of(failure) from None
    finally:
        pass_on_log()
    return SimulationReport(*found)
