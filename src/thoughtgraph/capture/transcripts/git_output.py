"""Finds the commits and remotes that Git printed. They show which repository a session was in."""

import re

_RUNS_GIT = re.compile(r"\bgit\s")
# As in "[main 4e1c9a2] Mend the retries".
_MADE = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] ", re.M)
_SEEN = re.compile(r"^(?:commit |\* )?([0-9a-f]{7,40})(?: |$)", re.M)
_REMOTE = re.compile(r"^(?:To|From) (\S+[/:]\S+)$|^origin\s+(\S+) \(fetch\)", re.M)
_MOST_SEEN = 5


def runs_git(command: str) -> bool:
    return bool(_RUNS_GIT.search(command))


def made_commits(command: str, output: str) -> list[str]:
    return _MADE.findall(output)[:50] if re.search("commit|cherry-pick|revert", command) else []


def seen_commits(command: str, output: str) -> list[str]:
    return _SEEN.findall(output)[:_MOST_SEEN] if re.search(r"\b(?:log|show)\b", command) else []


def remotes(output: str) -> list[str]:
    found = (pushed or listed for pushed, listed in _REMOTE.findall(output))
    return list(dict.fromkeys(map(without_credentials, found)))[:_MOST_SEEN]


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/@]*@", "", url)
