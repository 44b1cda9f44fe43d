"""`init`: a first manifest, from a folder of documents or from an llms.txt."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from thoughtgraph.errors import InputError
from thoughtgraph.gates import Unit
from thoughtgraph.manifest.documents import UnavailableError, read_document
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.manifest.files import read_source
from thoughtgraph.manifest.summaries import Summary, summary_of, triggers_of

_ENDINGS = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt")
_NOT_DOCUMENTS = re.compile(r"(?i)(llms(-full)?|requirements.*|constraints|robots|cmakelists)\.txt")
_NOT_ENTERED = frozenset(
    ["node_modules", "venv", "site-packages", "vendor", "dist", "build", "target", "testdata"]
)
# Each matches a file's name without its ending.
_LEFT_OUT = {
    "the agent's host loads it anyway": re.compile(
        r"(CLAUDE|AGENTS?|GEMINI)(\.local|\.override)?|copilot-instructions"
    ),
    "boilerplate": re.compile(
        r"(?i:licen[cs]e([-_.](mit|apache|bsd|gpl)\S*)?|code[-_]of[-_]conduct|change[-_]?log"
        r"|(pull_request|issue)_template|third[-_]party[-_](notices|licen[cs]es))"
        r"|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGES|HISTORY|NEWS"
    ),
}


@dataclass
class Draft:
    """The documents that a new manifest will list."""

    project: str
    # The summary of each document, by its path.
    units: dict[str, Summary] = field(default_factory=dict)
    # What was left out, and why.
    skipped: list[str] = field(default_factory=list)

    def add(self, folder: Path, path: str, title: str = "", description: str = "") -> None:
        try:
            text = read_document(Unit("", path), folder).text
            path.encode()
        except (UnavailableError, UnicodeError) as error:
            self.skipped.append(f"{path}: {error}")
            return
        self.units[path] = summary_of(text, Path(path).stem, title, description)

    def as_yaml(self) -> str:
        lines = [
            "# A draft. Check each intent, and add the rules: access, temporal, governs and so on.",
            'kcp_version: "0.25"',
            f"project: {_quoted(self.project)}",
            'version: "1.0.0"',
            "# Search the documents' text, and hand over the sections that answer.",
            "relevance: sections",
            "units:",
        ]
        taken: set[str] = set()
        numbers: Counter[str] = Counter()
        all_triggers = triggers_of(list(self.units.values()))
        for (path, summary), triggers in zip(self.units.items(), all_triggers, strict=True):
            name = slug = _slug(path)
            while name in taken:
                numbers[slug] += 1
                name = f"{slug}-{numbers[slug] + 1}"
            taken.add(name)
            lines += [
                f"  - id: {_quoted(name)}",
                f"    path: {_quoted(path)}",
                f"    intent: {_quoted(summary.intent)}",
                f"    triggers: [{', '.join(map(_quoted, triggers))}]",
                "    audience: [agent, human]",
                f"    size_tokens: {summary.tokens}",
            ]
        return "\n".join(lines) + "\n"


def draft_from_folder(folder: Path) -> Draft:
    draft = Draft(folder.resolve().name)
    for path in _documents(folder):
        reasons = (why for why, names in _LEFT_OUT.items() if names.fullmatch(Path(path).stem))
        if why := next(reasons, None):
            draft.skipped.append(f"{path}: {why}")
        else:
            draft.add(folder, path)
    return draft


def draft_from_llms_txt(file: Path, folder: Path) -> Draft:
    """Drafts a manifest from an llms.txt. Each link becomes a unit, or is listed as left out."""
    from thoughtgraph.manifest.llms_txt import read_llms_txt

    listed = read_llms_txt(decode(read_source(file), str(file)).removeprefix("\ufeff"))
    draft = Draft(listed.title or folder.resolve().name)
    draft.skipped += [f"{text}: not a link that Markdown can read" for text in listed.broken]
    for title, target, description in listed.links:
        path = _file_of(target, file.parent, folder)
        if path is None:
            draft.skipped.append(f"{target}: not a file in {folder}")
        elif path not in draft.units:
            draft.add(folder, path, title, description)
    return draft


def _file_of(target: str, base: Path, folder: Path) -> str | None:
    """A link to a site is taken as the longest end of its path that is a file here."""
    parts = unquote(re.split("[?#]", target)[0]).strip("/").split("/")
    if "://" in target:
        ends = ["/".join(parts[at:]) for at in range(max(3, len(parts) - 20), len(parts))]
    else:
        ends = [os.path.relpath(base.joinpath(*parts), folder).replace(os.sep, "/")]
    names = (end + ending for end in ends for ending in ("", ".md"))
    return next((name for name in names if os.path.isfile(folder / name)), None)


def write_draft(draft: Draft, path: Path, *, force: bool) -> None:
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(draft.as_yaml())
    except FileExistsError:
        remedy = "See the draft with --dry-run, or replace the file with --force."
        raise InputError("init.exists", f"{path} is already there", remedy) from None


def _documents(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(n for n in folders if n[0] != "." and n not in _NOT_ENTERED)
        for name in sorted(names):
            wanted = name.lower().endswith(_ENDINGS) and not _NOT_DOCUMENTS.fullmatch(name)
            if wanted and name[0] != ".":
                yield Path(parent, name).relative_to(folder).as_posix()


def _slug(path: str) -> str:
    return re.sub(r"[\W_]+", "-", os.path.splitext(path)[0].lower()).strip("-") or "document"


def _quoted(text: str) -> str:
    if re.fullmatch(r"[a-z][\w./-]{5,}", text, re.ASCII):
        return text
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", escaped)
