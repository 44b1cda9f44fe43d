"""What an import read, stored and passed over."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thoughtgraph.ledger import Event, Transaction
from thoughtgraph.text.redact import storable

_MOST_LINES_LISTED = 100


@dataclass
class Skipped:
    """A file or a line that could not be read, and why."""

    path: str
    line: int | None
    reason: str


@dataclass
class ImportReport:
    """What an import read, what was new, and what it skipped."""

    files: int = 0
    unchanged_files: int = 0
    bytes: int = 0
    records: int = 0
    # These five count only what is new.
    sessions: int = 0
    steps: int = 0
    traces: int = 0
    decisions: int = 0
    events: int = 0
    unreadable_lines: int = 0
    # Last lines that their writer has not finished. The next import reads them.
    unfinished_lines: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    # Records of kinds that their host's reader does not know.
    unknown_records: int = 0
    # Signs that a host has changed its format.
    warnings: list[str] = field(default_factory=list)
    # What `capture.keep` was.
    keep: str = "steps"

    def skip(self, path: Path, reason: str, line: int | None = None) -> None:
        self.skipped.append(Skipped(storable(str(path)), line, storable(reason)))

    def skip_line(self, path: Path, line: int, reason: str) -> None:
        """Counts every line, and lists the first ones."""
        self.unreadable_lines += 1
        if self.unreadable_lines <= _MOST_LINES_LISTED:
            self.skip(path, reason, line)

    def add_reading(self, other: "ImportReport") -> None:
        """Take in the report of a file that was read by itself, and is not stored yet."""
        self.skipped += other.skipped[: max(_MOST_LINES_LISTED - self.unreadable_lines, 0)]
        self.files += other.files
        self.bytes += other.bytes
        self.records += other.records
        self.unreadable_lines += other.unreadable_lines
        self.unfinished_lines += other.unfinished_lines
        self.unknown_records += other.unknown_records

    def append(self, events: Sequence[Event], transaction: Transaction) -> None:
        """Store the events, and count what is new."""
        totals = (
            "SELECT count(*), coalesce(sum(steps), 0), coalesce(sum(traces), 0),"
            " coalesce(sum(decisions), 0) FROM sessions"
        )
        (before,) = transaction.db.rows(totals)
        self.events += len(transaction.append(events))
        (after,) = transaction.db.rows(totals)
        for name, old, new in zip(
            ("sessions", "steps", "traces", "decisions"), before, after, strict=True
        ):
            setattr(self, name, getattr(self, name) + max(int(new - old), 0))
