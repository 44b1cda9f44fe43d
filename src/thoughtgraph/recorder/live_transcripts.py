"""The hook's list of transcripts that have grown. The next command imports them.

The hook sees no replies and little output. It leaves a note here, so that the transcript fills
those in without a manual import. Standard library only.
"""

import os

FOLDER = "live"


def note_history(home: str, session: str, places: list[str]) -> None:
    """A note is a file that names a session and where its history is. Its time is the last hook's.

    The first place is a transcript or a database, and any others are folders of sub-agents' files.
    """
    name = "".join(filter(str.isalnum, places[0] + session)).encode("ascii", "ignore")[-160:]
    note = os.path.join(home, FOLDER, name.decode())
    try:
        os.utime(note)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(note), mode=0o700, exist_ok=True)
        paths = (os.path.abspath(os.path.expanduser(place)) for place in places)
        with open(note, "wb") as file:
            file.write(os.fsencode("\0".join([session, *paths])))
