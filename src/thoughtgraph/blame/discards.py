"""Finds the edits that their own session threw away, as with `git checkout -- FILE`."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from thoughtgraph.conversation.edit_index import RecordedEdit
from thoughtgraph.core.paths import last_name
from thoughtgraph.ledger import Database

_STEPS = (
    "SELECT s.name, e.at, e.text FROM sessions s JOIN entries e ON e.session = s.id"
    " WHERE e.kind = 'step' AND e.status = 'ok' AND e.text LIKE '%git %' AND ("
    "e.text LIKE '%checkout %' OR e.text LIKE '%restore %' OR e.text LIKE '%--hard%'"
    ") AND s.name IN (...)"
)
_EVERY_FILE = "."


class Discards:
    """Knows when sessions undid their changes. Each session is looked at once."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._steps: dict[str, list[tuple[int, str]]] = defaultdict(list)

    def times(self, edits: Collection[RecordedEdit]) -> dict[RecordedEdit, int]:
        """For each edit whose file was restored afterwards, the first time that happened."""
        new = {edit.session for edit in edits} - self._steps.keys()
        for session, at, text in sorted(self._db.rows_in(_STEPS, among=new)):
            self._steps[session].append((at, text))
        found: dict[RecordedEdit, int] = {}
        for edit in edits:
            names = {last_name(edit.path), _EVERY_FILE}
            for at, text in self._steps[edit.session]:
                if at > edit.at and not names.isdisjoint(_restored_by(text)):
                    found.setdefault(edit, at)
        return found


@lru_cache(maxsize=1024)
def _restored_by(command: str) -> set[str]:
    """The last names of the files whose changes the command throws away."""
    from thoughtgraph.capture.git_commands import git_command
    from thoughtgraph.capture.shell_syntax import simple_commands

    names = set()
    for git in filter(None, map(git_command, simple_commands(command))):
        # These leave the files as they are, or keep a side of a conflict.
        keeps = {"--staged", "-S", "--ours", "--theirs", "-b", "-p"}.intersection(git.arguments)
        if git.action == "reset" and "--hard" in git.arguments:
            names.add(_EVERY_FILE)
        elif git.action in ("checkout", "restore") and not keeps:
            names.update(map(last_name, git.arguments))
    return names
