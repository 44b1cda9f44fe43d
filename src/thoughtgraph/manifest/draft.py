"""`init`: a first manifest, from a folder of documents or from an llms.txt."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from thoughtgraph.errors import InputError
from thoughtgraph.gates import Unit
from thoughtgraph.manifest.documents import UnavailableError, read_document
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.manifest.files import read_source
from thoughtgraph.text.words import terms_of

_ENDINGS = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt")
_NOT_DOCUMENTS = re.compile(r"(?i)(llms(-full)?|requirements.*|constraints|robots|cmakelists)\.txt")
_NOT_ENTERED = frozenset(
    ["node_modules", "venv", "site-packages", "vendor", "dist", "build", "target"]
)
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
_CODE = re.compile(r"^(```|~~~).*?^\1|<!--.*?-->", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^#{1,3} +(.+)|^(\w.*)\n(?:={3,}|-{3,}) *$", re.MULTILINE)
_LINK = re.compile(r"^\s*(?:[-*+]|\d+\.)\s+\[(.+?)\]\(<?([^)>]+?)>?\)[ \t:–—-]*(.*)", re.MULTILINE)


@dataclass
class Draft:
    project: str
    units: list[Unit] = field(default_factory=list)
    # What was left out, and why.
    skipped: list[str] = field(default_factory=list)

    def add(self, folder: Path, path: str, title: str = "", summary: str = "") -> None:
        try:
            text = read_document(Unit("", path), folder).text.replace("\r\n", "\n")
            path.encode()
        except (UnavailableError, UnicodeError) as error:
            self.skipped.append(f"{path}: {error}")
            return
        headings, opening = _outline(text)
        title = title or next(iter(headings), None) or re.sub("[-_]", " ", Path(path).stem)
        intent = ": ".join(filter(None, [title, summary or opening]))[:240]
        words = Counter(term.text for each in [title, *headings] for term in terms_of(each))
        triggers = [word for word, _ in words.most_common() if not word.isdigit()][:8]
        size = -(-len(text.encode()) // 4)
        self.units.append(Unit(_slug(path), path, intent, tuple(triggers), size_tokens=size))

    def as_yaml(self) -> str:
        lines = [
            "# A draft. Check each intent, and add the rules: access, temporal, not_for and so on.",
            'kcp_version: "0.25"',
            f"project: {_quoted(self.project)}",
            'version: "1.0.0"',
            "units:",
        ]
        taken: set[str] = set()
        for unit in self.units:
            names = (unit.id if n == 1 else f"{unit.id}-{n}" for n in range(1, len(taken) + 2))
            taken.add(name := next(name for name in names if name not in taken))
            lines += [
                f"  - id: {_quoted(name)}",
                f"    path: {_quoted(unit.path)}",
                f"    intent: {_quoted(unit.intent)}",
                f"    triggers: [{', '.join(map(_quoted, unit.triggers))}]",
                "    audience: [agent, human]",
                f"    size_tokens: {unit.size_tokens}",
            ]
        return "\n".join(lines) + "\n"


def draft_from_folder(folder: Path) -> Draft:
    draft = Draft(folder.resolve().name)
    for path in _documents(folder):
        draft.add(folder, path)
    return draft


def draft_from_llms_txt(file: Path, folder: Path) -> Draft:
    """A link to a site is taken as the longest end of its path that is a file here."""
    text = decode(read_source(file), str(file)).removeprefix("\ufeff").replace("\r\n", "\n")
    draft = Draft(next(iter(_outline(text)[0]), folder.resolve().name))
    for title, target, summary in _LINK.findall(text):
        parts = unquote(urlsplit(target).path).strip("/").split("/")
        if "://" not in target:
            parts = os.path.relpath(file.parent.joinpath(*parts), folder).split(os.sep)
        ends = ["/".join(parts[at:]) for at in range(len(parts) if "://" in target else 1)]
        here = [e + x for e in ends for x in ("", ".md") if os.path.isfile(folder / (e + x))]
        if not here:
            draft.skipped.append(f"{target}: not a file in {folder}")
        elif all(unit.path != here[0] for unit in draft.units):
            draft.add(folder, here[0], title, summary.strip())
    return draft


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


def _outline(text: str) -> tuple[list[str], str]:
    """The headings, the title first, and the description or else the first sentence."""
    front = _FRONT_MATTER.match(text)
    stated = dict(
        re.findall(r"(?m)^(title|description): *[\"']?(\w.*?)[\"']? *$", front[1] if front else "")
    )
    body = _CODE.sub("", text[front.end() if front else 0 :][:200_000])
    headings = [stated.get("title", ""), *("".join(found) for found in _HEADING.findall(body))]
    paragraphs = (part.strip() for part in _HEADING.sub("", body).split("\n\n"))
    first = next((part for part in paragraphs if re.match(r"[*`]*\w", part)), "")
    sentence = re.split(r"(?<=[.!?])\s|(?<=。)", _bare(first), maxsplit=1)[0]
    return [_bare(each) for each in headings if each], stated.get("description") or sentence


def _bare(markdown: str) -> str:
    return " ".join(re.sub(r"!?\[([^\]]*)\]\([^)]*\)|[*`]|<[^>]*>", r"\1", markdown[:2000]).split())


def _slug(path: str) -> str:
    return re.sub(r"[\W_]+", "-", os.path.splitext(path)[0].lower()).strip("-") or "document"


def _quoted(text: str) -> str:
    if re.fullmatch(r"[a-z][\w./-]{5,}", text, re.ASCII):
        return text
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", escaped)
