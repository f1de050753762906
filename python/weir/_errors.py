"""The exceptions that Weir raises and understands, and the way by which a user's own come out of a job."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native


class Error(Exception):
    """A fault that a restart would only repeat. It stops the job."""

    __module__ = "weir"


class TransientError(Error):
    """A fault that may pass, such as a server that is away. A job with checkpoints restarts from the last one."""

    __module__ = "weir"


class UsageError(Error, ValueError):
    """A job, query or option that is wrong as written."""

    __module__ = "weir"


class Failures:
    """Keeps what a run's Python code raised. The engine carries only a line about it, by which it is found again."""

    def __init__(self, may_pickle: bool = False) -> None:
        raised: deque[tuple[str, BaseException]] = deque(maxlen=16)

        def note(error: BaseException) -> tuple[str, bool, bool]:
            """The line, whether it may pass, and whether the record in hand may be to blame."""
            text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            line = text.encode(errors="backslashreplace").decode().replace("\0", " ")
            raised.append((line, error))
            return line, isinstance(error, TransientError), not isinstance(error, Error | MemoryError)

        self._raised = raised
        self.host = _native.Host(note, may_pickle)

    def cause_of(self, failure: Error) -> BaseException:
        """The user's own exception, with the operator's name as a note. Else `failure` itself."""
        message = str(failure)
        found = next(((line, error) for line, error in self._raised if line in message), None)
        # A traceback refers to frames that refer to the host, and no collector sees through that.
        self._raised.clear()
        if found is None:
            return failure
        line, error = found
        if place := message[: message.index(line)].rstrip(": "):
            vars(error).setdefault("__notes__", []).append(f"Weir's job failed {place}.")
        return error

    @contextmanager
    def as_themselves(self) -> Iterator[None]:
        try:
            yield
        except Error as failure:
            cause = self.cause_of(failure)
        else:
            return
        # Outside the handler, so that its own context stays as it was.
        raise cause
