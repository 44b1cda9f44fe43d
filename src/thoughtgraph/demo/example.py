"""The bundled incident example, for a user who has no history yet."""

from datetime import date
from pathlib import Path

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.context.delivery import deliver, json_size
from thoughtgraph.context.policy import DEFAULT_REPLY_BYTES
from thoughtgraph.context.traces import make_plan
from thoughtgraph.core.times import parse_time
from thoughtgraph.gates import ENFORCE, Ask

FOLDER = Path(__file__).parent / "incident"
SESSION = "example-incident"
NOTICE = "No history found: this is the bundled incident example."

_ASK = Ask("resolve incident INC-4821: checkout API errors", as_of=date(2026, 7, 6))
_ASKED_AT = parse_time("2026-07-06T02:14:09.400Z") or 0
_ASKING_CALL = "example_01"


def load_example_if_alone(services: Services) -> bool:
    """Returns whether the example was loaded, which it is only if nothing else is recorded."""
    with services.ledger.read() as db:
        is_alone = not db.value("SELECT 1 FROM sessions WHERE name <> ? LIMIT 1", SESSION)
    if is_alone:
        load_example(services)
    return is_alone


def load_example(services: Services) -> None:
    """The steps are invented. The trace is made now, by the real gates."""
    importer = services.importer()
    importer.read(FOLDER / "transcript.jsonl")
    importer.finish()
    planned = make_plan(services.manifests.load(FOLDER), _ASK, ENFORCE, None, once=True)
    planned.id = "example"
    planned.loaded = True
    deliver([planned], DEFAULT_REPLY_BYTES, json_size)
    event = planned.event(
        Caller("claude-code", "example", SESSION, "named", _ASKING_CALL), _ASKED_AT
    )
    services.ledger.append([event])
