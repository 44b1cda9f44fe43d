"""Whether a run of tests, a linter or a build can say anything about a file."""

import posixpath
import re

from thoughtgraph.core.paths import last_name
from thoughtgraph.timeline.facts import Check

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
_TEST_WORDS = r"^tests?_|[._-]?(?:tests?|spec)$"


def is_prose(path: str) -> bool:
    name = last_name(path.lower())
    is_data = name.startswith(("requirements", "constraints", "cmakelists"))
    return (name.endswith(_PROSE) and not is_data) or name in ("license", "notice", "readme")


def covers(check: Check, path: str, project: str | None) -> bool:
    """A check of the whole project covers all its code. A narrower one covers what it names.

    Tests in a folder of their own exercise code elsewhere, so naming that folder narrows nothing.
    """
    path = path.replace("\\", "/")
    if is_prose(path) or (
        path.startswith(("/tmp/", "/private/tmp/")) and not _is_in(path, project)
    ):
        return False
    return not check.scope or any(_names(scope, path) for scope in check.scope)


def _is_in(path: str, project: str | None) -> bool:
    return project is not None and path.startswith(project.rstrip("/") + "/")


def _names(scope: str, path: str) -> bool:
    scope = posixpath.normpath(scope.replace("\\", "/").partition("::")[0].removesuffix("..."))
    scope = re.sub(r"^(?:\.\./)+", "", scope).strip("/")
    if scope in (".", "..", "") or f"/{scope}/" in f"/{path}/":
        return True
    name, ending = posixpath.splitext(posixpath.basename(scope))
    if ending:
        subject = re.sub(_TEST_WORDS, "", name.lower())
        return bool(subject) and subject in re.split(r"[/.]", path.lower())
    return bool(
        re.search(r"(?:^|/)(?:tests?|specs?|__tests__|e2e|integration[_-]?\w*)(?:/|$)", scope)
    )
