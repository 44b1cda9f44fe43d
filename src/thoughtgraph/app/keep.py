"""`capture.keep`: whether a data folder keeps whole conversations, or only steps."""

from pathlib import Path

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.data_folder import is_from_first_release, make_private_folder
from thoughtgraph.core.settings import Config
from thoughtgraph.ledger import Database, Ledger

HOW_TO_KEEP = "To keep it, and read your history again: thoughtgraph import --keep conversation"
_AS_IF_UPGRADED = "UPDATE origin SET first_schema = 1"


def keep_in_force(config: Config, db: Database) -> str:
    """What the data folder keeps: "conversation" or "steps".

    Until the owner chooses, a new ledger keeps conversation, and a ledger from 0.1.0 keeps steps.
    """
    is_new = not db.value("SELECT max(first_schema) FROM origin")
    return config.capture.keep or ("conversation" if is_new else "steps")


def inherit_default(home: Path, ledger: Ledger) -> None:
    """Make the first ledger of a folder that 0.1.0 used keep steps, as that release did.

    The ledger holds this fact, so that backups and copies carry it.
    """
    if is_from_first_release(home) and not ledger.length():
        ledger.write(lambda transaction: transaction.db.execute(_AS_IF_UPGRADED))


def choose_keep(home: Path, keep: str) -> None:
    """Write the choice into `config.toml`, and leave the rest of that file as it is."""
    import tomlkit

    from thoughtgraph.text.encoding import decode_text

    path = home / "config.toml"
    document = tomlkit.parse(decode_text(path.read_bytes()) if path.exists() else "")
    document.setdefault("capture", tomlkit.table())["keep"] = keep
    make_private_folder(home)
    write_whole(path.resolve(), tomlkit.dumps(document).encode())
