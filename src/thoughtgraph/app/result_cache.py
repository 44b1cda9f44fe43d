"""Remembers costly results in a process that stays up, such as the server or the terminal UI."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

T = TypeVar("T")


class ResultCache:
    """Holds the latest results, and drops them all when the state that they rest on changes."""

    def __init__(self, most: int = 32) -> None:
        self._most = most
        self._state: object = None
        self._results: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def has(self, state: object, key: Hashable) -> bool:
        with self._lock:
            return state == self._state and key in self._results

    def get(self, state: object, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if state != self._state:
                self._state, self._results = state, {}
            results = self._results
            if key in results:
                # Moved to the end, so that the one unused for longest comes first.
                results[key] = results.pop(key)
                return cast(T, results[key])
        result = compute()
        with self._lock:
            results[key] = result
            if len(results) > self._most:
                del results[next(iter(results))]
        return result
