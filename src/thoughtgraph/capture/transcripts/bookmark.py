"""How far each history file has been read."""

import msgspec


class Bookmark(msgspec.Struct, omit_defaults=True):
    """The state of one file, or of one thread in a database, at the end of its last reading.

    Losing it costs a second reading.
    """

    # The name of the host that wrote the file.
    format: str
    # What read it: see `reading_version`. A file that was read in another way is read again.
    version: str = ""
    size: int = 0
    modified: int = 0
    # The bytes whose events are stored.
    offset: int = 0
    # Of the bytes at the start and before `offset`, to notice a file that was replaced.
    fingerprint: str = ""
    # The rank of the last entry, which the next must follow.
    rank: int = 0
    session: str | None = None
    # What `import` and `doctor` warn of: how many records there are, and the kinds not known.
    records: int = 0
    unknown: dict[str, int] = {}
    lacks_prompt: bool = False
