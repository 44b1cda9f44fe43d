"""Says which files may have changed, so that a large partition is not scanned for each query."""

import os
import time
from pathlib import Path

_MOST_CHANGES = 2000
# The seconds to wait for the marker file's event, and to pause between checks for it.
_TIMEOUT, _PAUSE = 1.0, 0.0001


class Watcher:
    """Collects the system's notices of changes in a partition's folder.

    Notices come late, so each look drops a marker file and waits for the notice of that. They
    arrive in order, so by then every earlier change has been reported too.
    """

    def __init__(self, root: Path, markers: Path) -> None:
        from watchfiles import watch

        markers.mkdir(mode=0o700, exist_ok=True)
        self._root, self._markers = f"{os.path.realpath(root)}{os.sep}", os.path.realpath(markers)
        self._notices = watch(
            self._root[:-1],
            self._markers,
            watch_filter=None,
            debounce=1,
            step=0,
            rust_timeout=1,
            yield_on_timeout=True,
            debug=False,
            force_polling=False,
            ignore_permission_denied=False,
        )
        # Watching begins with the first request for changes.
        next(self._notices)

    def changes(self) -> set[str] | None:
        """Paths within the partition, or None if there is no telling."""
        marker = os.path.join(self._markers, os.urandom(8).hex())
        paths: set[str] = set()
        try:
            os.close(os.open(marker, os.O_CREAT | os.O_WRONLY, 0o600))
            os.unlink(marker)
            deadline, tries = time.monotonic() + _TIMEOUT, 0
            while marker not in paths and time.monotonic() < deadline:
                # `watch` spins. On a busy machine that would starve the thread that it waits for.
                time.sleep(_PAUSE if tries < 2 else 20 * _PAUSE)
                tries += 1
                paths.update(path for _, path in next(self._notices))
        except (OSError, RuntimeError, StopIteration):
            return None
        if marker not in paths or len(paths) > _MOST_CHANGES or self._root[:-1] in paths:
            return None
        return {
            path[len(self._root) :].replace(os.sep, "/")
            for path in paths
            if path.startswith(self._root)
        }

    def close(self) -> None:
        self._notices.close()
