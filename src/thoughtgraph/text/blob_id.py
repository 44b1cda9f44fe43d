"""Names a text as Git does, without running Git."""

from hashlib import sha1


def blob_id(text: str) -> str:
    """The id that Git gives a file with this text."""
    content = text.encode(errors="replace")
    return sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
