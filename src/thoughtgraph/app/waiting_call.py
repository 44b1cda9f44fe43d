"""Finds the session behind an MCP call from a host that names none, such as Gemini CLI.

The host runs its hook before it makes the call. So the step is there, and has no result yet.
"""

from contextlib import suppress
from dataclasses import replace

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.core.times import SECOND
from thoughtgraph.errors import StorageError
from thoughtgraph.recorder.tool_calls import describe
from thoughtgraph.timeline.rows import WAITING_CALL

# A call can wait this long for the user's permission.
_LONGEST_WAIT = 1800 * SECOND
_DRAIN_TIMEOUT = 1.0

# CROSS JOIN makes SQLite pick the sessions first, so a session without hooks is never searched.
_WAITING = """SELECT s.name, s.project, e.ref, e.tool
    FROM sessions s CROSS JOIN entries e
    WHERE e.session = s.id AND s.sources LIKE '%hook%'
    AND s.agent = ? AND s.owner IS NULL AND s.latest > ? AND e.rank > ? AND e.kind = 'step'
    AND e.status = 'unknown' AND e.sources LIKE '%hook%' AND e.text = ? ORDER BY e.rank DESC"""


def in_waiting_call(services: Services, caller: Caller, tool: str, arguments: object) -> Caller:
    """The caller, in the one session that waits for this tool with these arguments, if any."""
    if caller.session or caller.call_id or caller.has_token:
        return caller
    command = describe(tool, arguments, None, services.redactor)["command"]
    since = services.clock() - _LONGEST_WAIT
    with suppress(StorageError):
        services.drain(_DRAIN_TIMEOUT)
        with services.ledger.read() as db:
            rows = db.rows(_WAITING, caller.agent, since, since * 1000, command)
        # Each host puts the server's name before the tool's in its own way.
        steps = [row[:3] for row in rows if row[3].endswith(tool)]
        steps = [step for step in steps if step[1] == caller.cwd] or steps
        if len({session for session, _, _ in steps}) == 1:
            session, _, call_id = steps[0]
            return replace(caller, session=session, call_id=call_id, joined_by=WAITING_CALL)
    return caller
