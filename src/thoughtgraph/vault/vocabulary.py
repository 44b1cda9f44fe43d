"""The page types and relationship labels of a partition: our default, and what extends it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from thoughtgraph.manifest import ManifestError
from thoughtgraph.vault.evidence import canonical
from thoughtgraph.vault.records import Finding
from thoughtgraph.vault.schema import Closed, Name, Short

ACTIVE = "ontology.yaml"
MAX_BYTES = 64 * 1024
_Description = Annotated[str, msgspec.Meta(max_length=2000)]
_Names = Annotated[list[Name], msgspec.Meta(min_length=1)]


class Field(Closed):
    name: Name
    label: Short
    type: Literal["string", "number", "boolean", "string[]"]
    required: bool = False
    values: Annotated[list[str], msgspec.Meta(min_length=1)] | None = None


class Behaviors(Closed):
    extractable: bool = False
    expert_routing: bool = False


class Definition(Closed):
    name: Name
    label: Short
    description: _Description
    kind: Literal["page", "relationship"]
    directory: Annotated[str, msgspec.Meta(max_length=100, pattern=r"\A(?:[a-z][a-z0-9_-]*/)+\Z")]
    fields: Annotated[list[Field], msgspec.Meta(max_length=50)] = []
    primitive: Literal["entity", "media", "temporal", "annotation", "concept"] | None = None
    aliases: list[str] = []
    path_prefixes: list[str] | None = None
    behaviors: Behaviors | None = None
    from_types: _Names | None = None
    to_types: _Names | None = None
    layout: Any = None

    def resolved(self) -> dict[str, Any]:
        """With its defaults filled in, as the fingerprint takes it."""
        shown: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(self, layout=None))
        shown["fields"] = [{"required": False} | each for each in shown.get("fields", [])]
        if self.kind == "page":
            shown["behaviors"] = msgspec.structs.asdict(self.behaviors or Behaviors())
            shown = {"aliases": [], "path_prefixes": [self.directory]} | shown
        return shown


class Borrowing(Closed):
    ontology: Name
    types: list[Name] | None = None
    relationships: list[Name] | None = None


class Ontology(Closed):
    format: Literal["knowledge-ontology-v1"]
    name: Name
    version: Annotated[str, msgspec.Meta(pattern=r"\A\d+\.\d+\.\d+\Z")]
    description: _Description
    definitions: Annotated[list[Definition], msgspec.Meta(max_length=100)]
    extends: Name | None = None
    borrow_from: Annotated[list[Borrowing], msgspec.Meta(max_length=20)] = []


@dataclass
class Vocabulary:
    """Without a fingerprint it failed to activate, and has no definitions."""

    name: str = ""
    version: str = ""
    fingerprint: str | None = None
    definitions: dict[str, Definition] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def type_at(self, path: str) -> str | None:
        for each in self.definitions.values():
            prefixes = [each.directory] if each.path_prefixes is None else each.path_prefixes
            if each.kind == "page" and path.startswith(tuple(prefixes)):
                return each.name
        return None

    def widened(self, name: str) -> set[str]:
        """For a filter: the name, and all that aliases join it to."""
        names, size = {name}, 0
        while len(names) > size:
            size = len(names)
            for group in ({each.name, *each.aliases} for each in self.definitions.values()):
                names |= group if group & names else set()
        return names


def vocabulary_of(files: Mapping[str, bytes | str]) -> Vocabulary:
    """From each vocabulary file's bytes, or the reason why it cannot be read."""
    result, known = Vocabulary(), {"": _default()}
    for path, content in files.items():
        try:
            known[path] = _parse(content)
        except (ManifestError, ValueError) as error:
            line = error.problems[0].line if isinstance(error, ManifestError) else 1
            message = error.problems[0].message if isinstance(error, ManifestError) else str(error)
            result.findings.append(Finding(path, "invalid-ontology", message, line))
    for path, each in known.items():
        if path and sum(other.name == each.name for at, other in known.items() if at) > 1:
            result.findings.append(
                Finding(path, "duplicate-ontology", f"another file is also {each.name}")
            )
    try:
        if ACTIVE in files and ACTIVE not in known:
            raise ValueError(f"{ACTIVE} cannot be read")
        active = known.get(ACTIVE, known[""])
        definitions = _resolve(active, known)
    except ValueError as error:
        result.findings.append(Finding(ACTIVE, "ontology-unavailable", str(error)))
        return result
    whole = {
        "name": active.name,
        "version": active.version,
        "definitions": [d.resolved() for d in definitions],
    }
    result.name, result.version = active.name, active.version
    result.fingerprint = sha256(canonical(whole).encode()).hexdigest()
    result.definitions = {each.name: each for each in definitions}
    result.sources = {path or "(built in)": each.name for path, each in known.items()}
    return result


@cache
def _default() -> Ontology:
    return _parse(Path(__file__).with_name("default-vocabulary.yaml").read_bytes())


def _parse(content: bytes | str) -> Ontology:
    from thoughtgraph.manifest.tree import read_values

    if isinstance(content, str) or len(content) > MAX_BYTES:
        raise ValueError(content if isinstance(content, str) else "it is larger than 64 KiB")
    ontology = msgspec.convert(
        read_values(content.decode("utf-8-sig"), "", aliases=False), Ontology
    )
    for each in ontology.definitions:
        of_pages, of_links = (
            (each.primitive, each.aliases, each.path_prefixes, each.behaviors),
            (each.from_types, each.to_types),
        )
        if any(of_links if each.kind == "page" else of_pages) or (
            each.kind == "page" and not each.primitive
        ):
            raise ValueError(
                f"{each.name}: a page needs a primitive, and neither kind takes the other's keys"
            )
        if each.directory.startswith("artifacts/") or any(
            f.values and f.type != "string" for f in each.fields
        ):
            raise ValueError(
                f"{each.name}: artifacts/ holds no records, and only a string field takes values"
            )
        if sum(other.name == each.name for other in ontology.definitions) > 1:
            raise ValueError(f"{each.name} is defined twice")
    return ontology


def _resolve(active: Ontology, known: dict[str, Ontology]) -> list[Definition]:
    def named(name: str) -> Ontology:
        found = [each for path, each in known.items() if each.name == name and path]
        found = found or [each for each in known.values() if each.name == name]
        if len(found) != 1:
            raise ValueError(f"the vocabulary {name} is {'defined twice' if found else 'missing'}")
        return found[0]

    chain = [active]
    while chain[-1].extends:
        if len(chain) == 8 or named(chain[-1].extends) in chain:
            raise ValueError("extends goes round in a circle, or through more than 8 vocabularies")
        chain.append(named(chain[-1].extends))
    oldest = [each.name for each in chain[-1].definitions if each.kind == "page"]
    borrowed: dict[str, Definition] = {}
    for borrowing in active.borrow_from:
        offered = {each.name: each for each in named(borrowing.ontology).definitions}
        for kind, names in (("page", borrowing.types), ("relationship", borrowing.relationships)):
            for name in names or ():
                if name not in offered or offered[name].kind != kind:
                    raise ValueError(f"{borrowing.ontology} has no {kind} type {name} to borrow")
                if name not in borrowed or name in oldest:
                    borrowed[name] = offered[name]
    winners: dict[str, Definition] = {}
    for each in [
        *active.definitions,
        *borrowed.values(),
        *(d for parent in chain[1:] for d in parent.definitions),
    ]:
        if winners.setdefault(each.name, each).kind != each.kind:
            raise ValueError(f"{each.name} is both a page type and a relationship")
    pages = [name for name, each in winners.items() if each.kind == "page"]
    for each in winners.values():
        if unknown := set((each.from_types or []) + (each.to_types or [])) - set(pages):
            raise ValueError(f"{each.name} names the unknown page type {min(unknown)}")
    if len(winners) > 500:
        raise ValueError("there are more than 500 definitions")
    order = [name for name in pages if name not in oldest] + oldest
    return [winners[name] for name in order] + [
        each for each in winners.values() if each.kind != "page"
    ]
