"""Gives the addresses of one Git remote one spelling."""

import re

_URL = re.compile(
    r"(?:(?:git\+)?(?:https?|ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d*)?/"
    r"|(?:[^/@]+@)?(?P<scp_host>[\w.-]{2,}):(?!//)/?"
    r"|(?P<bare_host>[\w-]+(?:\.[\w-]+)+)/)"
    r"(?P<path>[^\s?#]+)"
)


def normal_remote(url: str | None) -> str | None:
    """`host/owner/name` in lower case, without credentials. None for a folder on a disk."""
    found = _URL.match((url or "").strip())
    if not found:
        return None
    host = found["host"] or found["scp_host"] or found["bare_host"]
    # People give a host several names in their SSH settings, such as github.com-work.
    host = re.sub(r"^(?:ssh\.|www\.)|(?<=\.com)-.*|(?<=\.org)-.*", "", host.lower())
    return f"{host}/{found['path'].lower().strip('/').removesuffix('.git')}"[:400]
