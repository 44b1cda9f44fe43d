"""What an import read, stored and passed over."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from thoughtgraph.ledger import Event, Transaction


@dataclass
class Skipped:
    """A file or a line that could not be read, and why."""

    path: str
    line: int | None
    reason: str


@dataclass
class ImportReport:
    """The result of `import`."""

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
