"""Reads a partition's page types and relationship labels: the default and its extensions."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from thoughtgraph.vault.format.evidence import canonical
from thoughtgraph.vault.format.frontmatter import RecordError, line_of, read_yaml
from thoughtgraph.vault.format.records import Finding, text_of
from thoughtgraph.vault.format.schema import Closed, Name, Short

ACTIVE = "ontology.yaml"
MAX_BYTES = 64 * 1024
_BUILT_IN = "(built in)"
_Description = Annotated[str, msgspec.Meta(max_length=2000)]
_Names = Annotated[list[Name], msgspec.Meta(min_length=1)]


class Field(Closed):
    """A field that records of one type may or must have."""

    name: Name
    label: Short
    type: Literal["string", "number", "boolean", "string[]"]
    required: bool = False
    values: Annotated[list[str], msgspec.Meta(min_length=1)] | None = None

    def admits(self, value: object) -> bool:
        match self.type:
            case "string":
                return isinstance(value, str) and (not self.values or value in self.values)
            case "number":
                return type(value) in (int, float)
            case "boolean":
                return isinstance(value, bool)
        return isinstance(value, list) and all(isinstance(item, str) for item in value)


class Behaviors(Closed):
    """The format's switches for a type."""

    extractable: bool = False
    expert_routing: bool = False


class Definition(Closed):
    """One page type or relationship label."""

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
        """The definition with its defaults filled in, which is the form that is fingerprinted."""
        shown: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(self, layout=None))
        shown["fields"] = [{"required": False} | each for each in shown.get("fields", [])]
        if self.kind == "page":
            shown["behaviors"] = msgspec.structs.asdict(self.behaviors or Behaviors())
            shown = {"aliases": [], "path_prefixes": [self.directory]} | shown
        return shown


class Borrowing(Closed):
    """Definitions taken from another vocabulary."""

    ontology: Name
    types: list[Name] | None = None
    relationships: list[Name] | None = None


class Ontology(Closed):
    """One vocabulary file."""

    format: Literal["knowledge-ontology-v1"]
    name: Name
    version: Annotated[str, msgspec.Meta(pattern=r"\A\d+\.\d+\.\d+\Z")]
    description: _Description
    definitions: Annotated[list[Definition], msgspec.Meta(max_length=100)]
    extends: Name | None = None
    borrow_from: Annotated[list[Borrowing], msgspec.Meta(max_length=20)] = []


@dataclass
class Vocabulary:
    """The definitions in force. If its files are broken, it has none and no fingerprint."""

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
        """The name, and every name that aliases join to it. A filter matches any of them."""
        names, size = {name}, 0
        while len(names) > size:
            size = len(names)
            for group in ({each.name, *each.aliases} for each in self.definitions.values()):
                if group & names:
                    names |= group
        return names


def vocabulary_of(files: Mapping[str, bytes | str]) -> Vocabulary:
    """Builds the vocabulary. `files` gives each file's bytes, or why it cannot be read."""
    result, known = Vocabulary(), {_BUILT_IN: _default()}
    for path, content in files.items():
        try:
            known[path] = _parse(content)
        except RecordError as error:
            result.findings.append(Finding(path, "invalid-ontology", str(error), error.line))
    names = Counter(each.name for path, each in known.items() if path != _BUILT_IN)
    for path, each in known.items():
        if path != _BUILT_IN and names[each.name] > 1:
            message = f"another file is also {each.name}"
            result.findings.append(Finding(path, "duplicate-ontology", message))
    try:
        if ACTIVE in files and ACTIVE not in known:
            raise ValueError(f"{ACTIVE} cannot be read")
        active = known.get(ACTIVE, known[_BUILT_IN])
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
    result.sources = {path: each.name for path, each in known.items()}
    return result


@cache
def _default() -> Ontology:
    written = Path(__file__).with_name("default-vocabulary.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(written), Ontology)


def _parse(content: bytes | str) -> Ontology:
    if isinstance(content, str):
        raise RecordError(content)
    if len(content) > MAX_BYTES:
        raise RecordError("it is larger than 64 KiB")
    tree = read_yaml(text_of(content))
    try:
        ontology = msgspec.convert(tree, Ontology)
    except msgspec.ValidationError as error:
        raise RecordError(str(error), line_of(tree, error)) from None
    names = Counter(each.name for each in ontology.definitions)
    for each, written in zip(ontology.definitions, tree["definitions"], strict=True):
        if fault := "it is defined twice" if names[each.name] > 1 else _fault_of(each):
            raise RecordError(f"{each.name}: {fault}", written.line)
    return ontology


def _fault_of(each: Definition) -> str | None:
    if each.kind == "page" and not each.primitive:
        return "a page type needs a primitive"
    if each.kind == "page" and (each.from_types or each.to_types):
        return "only a relationship takes from_types and to_types"
    if each.kind != "page" and any(
        (each.primitive, each.aliases, each.path_prefixes, each.behaviors)
    ):
        return "only a page type takes primitive, aliases, path_prefixes and behaviors"
    if each.directory.startswith("artifacts/"):
        return "artifacts/ holds no records"
    if any(field.values and field.type != "string" for field in each.fields):
        return "only a string field takes values"
    return None


def _resolve(active: Ontology, known: dict[str, Ontology]) -> list[Definition]:
    """New page types, then those of the oldest ancestor, then relationships. Raises ValueError."""
    ancestors = _ancestors(active, known)
    oldest = [each.name for each in [active, *ancestors][-1].definitions if each.kind == "page"]
    inherited = [each for ancestor in ancestors for each in ancestor.definitions]
    winners: dict[str, Definition] = {}
    for each in active.definitions + _borrowed(active, known, oldest) + inherited:
        if winners.setdefault(each.name, each).kind != each.kind:
            raise ValueError(f"{each.name} is both a page type and a relationship")
    if len(winners) > 500:
        raise ValueError("there are more than 500 definitions")
    pages = [name for name, each in winners.items() if each.kind == "page"]
    relationships = [each for each in winners.values() if each.kind != "page"]
    for each in relationships:
        if unknown := set((each.from_types or []) + (each.to_types or [])) - set(pages):
            raise ValueError(f"{each.name} names the unknown page type {min(unknown)}")
    new = [name for name in pages if name not in oldest]
    return [winners[name] for name in new + oldest] + relationships


def _ancestors(active: Ontology, known: dict[str, Ontology]) -> list[Ontology]:
    chain = [active]
    while name := chain[-1].extends:
        parent = _named(name, known)
        if len(chain) == 8 or parent in chain:
            raise ValueError("extends goes round in a circle, or through more than 8 vocabularies")
        chain.append(parent)
    return chain[1:]


def _borrowed(active: Ontology, known: dict[str, Ontology], oldest: list[str]) -> list[Definition]:
    """The definitions that an ontology borrows from others.

    If two ontologies offer one name, the first wins. For a page type that the oldest ancestor has,
    the last wins.
    """
    borrowed: dict[str, Definition] = {}
    for borrowing in active.borrow_from:
        offered = {each.name: each for each in _named(borrowing.ontology, known).definitions}
        for kind, names in (("page", borrowing.types), ("relationship", borrowing.relationships)):
            for name in names or ():
                if name not in offered or offered[name].kind != kind:
                    raise ValueError(f"{borrowing.ontology} has no {kind} type {name} to borrow")
                if name not in borrowed or name in oldest:
                    borrowed[name] = offered[name]
    return list(borrowed.values())


def _named(name: str, known: dict[str, Ontology]) -> Ontology:
    """A file comes before the built-in vocabulary of the same name."""
    found = [each for path, each in known.items() if each.name == name and path != _BUILT_IN]
    if not found and name == known[_BUILT_IN].name:
        return known[_BUILT_IN]
    if len(found) != 1:
        raise ValueError(f"the vocabulary {name} is {'defined twice' if found else 'missing'}")
    return found[0]
