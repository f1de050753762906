"""A source of the items of any iterable."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from ._errors import Error
from ._sources import ReadStatus, Source, SourceOutput, SplitReader

READ_AHEAD = 8192


class SequenceReader(SplitReader):
    def __init__(self, items: Sequence[Any], taken: int) -> None:
        self._items, self._taken = items, taken

    def read(self, out: SourceOutput) -> ReadStatus:
        out._records = list(self._items[self._taken : self._taken + out.limit])
        self._taken += len(out._records)
        return ReadStatus.MORE if self._taken < len(self._items) else ReadStatus.END

    def position(self) -> str:
        return str(self._taken)


class IteratorReader(SplitReader):
    """A thread of its own iterates.

    So an iterator that blocks holds back neither earlier items, nor a checkpoint or a stop.
    """

    def __init__(self, items: Iterable[Any], taken: int) -> None:
        self._taken = taken
        self._ready: deque[Any] = deque()
        self._has_items, self._has_room = threading.Event(), threading.Event()
        self._ended = self._closed = False
        self._error: BaseException | None = None
        threading.Thread(target=self._iterate, args=(items, taken), name="weir.records", daemon=True).start()

    def _iterate(self, items: Iterable[Any], taken: int) -> None:
        ready, has_items = self._ready, self._has_items
        try:
            for item in islice(items, taken, None):
                # A generator may change one dict and yield it again.
                ready.append(item.copy() if type(item) is dict else item)
                if not has_items.is_set():
                    has_items.set()
                while len(ready) >= READ_AHEAD and not self._closed:
                    self._has_room.wait()
                    self._has_room.clear()
                if self._closed:
                    return
        except BaseException as error:
            self._error = error
        self._ended = True
        has_items.set()

    def read(self, out: SourceOutput) -> ReadStatus:
        self._has_items.clear()
        ended = self._ended
        out._records = [self._ready.popleft() for _ in range(min(out.limit, len(self._ready)))]
        self._taken += len(out._records)
        self._has_room.set()
        if self._ready or (out._records and self._error):
            return ReadStatus.MORE
        if ended and self._error:
            raise self._error
        return ReadStatus.END if ended else ReadStatus.CAUGHT_UP

    def wait(self, seconds: float) -> bool:
        self._has_items.wait(seconds)
        return True

    def position(self) -> str:
        return str(self._taken)

    def close(self) -> None:
        self._closed = True
        self._has_room.set()


class IterableSource(Source):
    def __init__(self, items: Iterable[Any]) -> None:
        self._items = items
        self._opened = threading.Event()

    def __deepcopy__(self, _: object) -> "IterableSource":
        return self

    def open(self, split: str, position: str) -> SplitReader:
        if isinstance(self._items, list | tuple | range):
            return SequenceReader(self._items, int(position or 0))
        if self._opened.is_set() and isinstance(self._items, Iterator):
            raise Error(
                "its iterator has been read already, so its records cannot be read again. "
                "Give weir.records a list, or an object whose __iter__ starts anew."
            )
        self._opened.set()
        return IteratorReader(self._items, int(position or 0))
