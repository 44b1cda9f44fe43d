"""The hook's list of transcripts that have grown. The next command imports them.

The hook sees no replies and little output. It leaves a note here, so that the transcript fills
those in without a manual import. Standard library only.
"""

import os

FOLDER = "live"


def note_transcript(home: str, path: str) -> None:
    """A note is a file that holds the transcript's path. Its time is that of the last hook."""
    name = "".join(filter(str.isalnum, path))[-120:]
    note = os.path.join(home, FOLDER, name)
    try:
        os.utime(note)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(note), mode=0o700, exist_ok=True)
        with open(note, "wb") as file:
            file.write(os.fsencode(path))
