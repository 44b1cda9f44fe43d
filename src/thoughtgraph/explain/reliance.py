"""What a decision relied on, and what has become of a record since it was seen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from thoughtgraph.decisions.records import Decision
from thoughtgraph.ledger import Basis, Database
from thoughtgraph.timeline.access_index import VAULT, Touch

if TYPE_CHECKING:
    # Imported where it is used: it loads the manifest reader, which most questions do not need.
    from thoughtgraph.vault.storage import history

# The fates after which a record no longer stands.
ENDED = ("withdrawn", "corrected")
# A bare list of records is no reliance on each.
_LISTS = ("vault:list", "vault:timeline")


class Version(NamedTuple):
    """One version of a unit or a record: its id, where it is kept, and its hash or revision."""

    kind: str
    name: str
    place: str
    version: str

    @classmethod
    def of(cls, touch: Touch) -> "Version":
        return cls(touch.kind, touch.name, touch.place, touch.version)


def reliances(made: Decision) -> Iterator[tuple[Version, Basis]]:
    """Each unit and record in its deliberation, with the basis of that link."""
    for each in made.tracked_inputs:
        if each["type"] not in ("trace", "read") or each["source"] in _LISTS:
            continue
        manifest = each.get("manifest") or ""
        kind = "record" if manifest.startswith(VAULT) else "unit"
        for hit in each["found"]:
            version = str(hit.get("revision") or hit.get("sha256") or "")
            yield Version(kind, hit["id"], manifest.removeprefix(VAULT), version), each["link"]


def records_relied_on(made: Decision) -> list[Version]:
    return list(dict.fromkeys(each for each, _ in reliances(made) if each.kind == "record"))


def review_flags(db: Database, made: Decision) -> list[str]:
    flags = []
    for _, name, vault, revision in records_relied_on(made):
        fate = fate_of(db, vault, name, revision)
        if fate in ENDED and not _knew_it_had_ended(db, made, vault, name):
            flags.append(f"record {name}@{revision} has since been {fate}")
    return flags


def fate_of(db: Database, vault: str, name: str, revision: str) -> str | None:
    """What became of the record since that revision: withdrawn, corrected, removed or edited."""
    last = _latest(db, vault, name)
    if last is None or (last.hash and str(last.revision) == revision):
        return None
    if last.tombstone:
        return "withdrawn" if last.tombstone == "withdrawn" else "corrected"
    return "edited" if last.hash else "removed"


def reason_of(db: Database, vault: str, name: str) -> str | None:
    """The reason that was given for a record's latest change, such as its withdrawal."""
    last = _latest(db, vault, name)
    then = last and revision_of(db, vault, name, str(last.revision))
    return then.body.reason if then else None


def title_of(db: Database, vault: str, name: str, revision: str) -> str:
    """The record's title at that revision. Empty if the ledger lacks the revision."""
    then = revision_of(db, vault, name, revision)
    return then.body.title if then else ""


def revision_of(db: Database, vault: str, name: str, revision: str) -> "history.Revision | None":
    from thoughtgraph.vault.storage import history

    # Another planner's trace names no revision.
    return history.numbered(db, private(vault), name, int(revision)) if revision else None


def last_write(db: Database, vault: str, name: str) -> int | None:
    """The entry that made the record what it now is. None if no session did."""
    last = _latest(db, vault, name)
    if last is None:
        return None
    entry: int | None = db.value(
        "SELECT entry FROM touches WHERE name = ? AND kind = 'record' AND place = ?"
        " AND action = 'wrote' AND version = ? ORDER BY entry DESC LIMIT 1",
        name,
        vault,
        str(last.revision),
    )
    return entry


def private(vault: str) -> str:
    """The id of the only partition that is ever shown."""
    return f"{vault}/private"


def _latest(db: Database, vault: str, name: str) -> "history.Known | None":
    from thoughtgraph.vault.storage import history

    return history.known(db, private(vault), [name]).get(name)


def _knew_it_had_ended(db: Database, made: Decision, vault: str, name: str) -> bool:
    """An agent must read a record to correct it, and that read is in its next deliberation."""
    same_thread_and_earlier = (
        "SELECT 1 FROM decisions d JOIN entries deciding ON deciding.id = d.seq"
        " JOIN entries ending ON ending.id = ? WHERE d.id = ?"
        " AND ending.session = deciding.session AND ending.id < deciding.id"
        " AND coalesce(ending.subagent, '') = coalesce(deciding.subagent, '')"
    )
    ending = last_write(db, vault, name)
    return ending is not None and bool(db.value(same_thread_and_earlier, ending, made.id))
