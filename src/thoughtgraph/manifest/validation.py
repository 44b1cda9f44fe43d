"""`validate`: what is wrong with a manifest, and what is probably not what its author meant."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from thoughtgraph.gates.kcp_fields import Actions
from thoughtgraph.gates.matching import fields_of
from thoughtgraph.gates.model import Manifest, Unit
from thoughtgraph.manifest.block import Block
from thoughtgraph.manifest.documents import UnavailableError, path_of
from thoughtgraph.manifest.files import ManifestFile, locate, read_source
from thoughtgraph.manifest.problems import ManifestError, Problem
from thoughtgraph.manifest.reader import read_manifest
from thoughtgraph.manifest.signatures import SCHEMES, check_signature
from thoughtgraph.text.words import keys_of

Level = Literal["error", "warning"]
# A level, the key whose line is meant, and the message.
_Note = tuple[Level, str, str]
_DIMENSIONS = ("tools", "paths", "capabilities")
_NEVER = "can never be selected"


@dataclass(frozen=True)
class Finding:
    """One error or warning that `validate` reports."""

    level: Level
    where: str
    message: str
    line: int


@dataclass(frozen=True)
class Validation:
    """All that `validate` found in one manifest."""

    source: str
    project: str | None
    findings: list[Finding]
    ok: bool


def validate(location: str | Path, today: date) -> Validation:
    path = locate(location)
    source = read_source(path)
    try:
        manifest, root = read_manifest(source, str(path))
    except ManifestError as error:
        return Validation(str(path), None, [_of("error", p) for p in error.problems], ok=False)
    findings = [
        _of("error" if problem.code == "manifest.bad-successor" else "warning", problem)
        for problem in root.findings.warnings
    ]

    def note(where: str, block: Block, notes: Iterator[_Note]) -> None:
        findings.extend(Finding(lvl, where, text, block.line_of(key)) for lvl, key, text in notes)

    note("manifest", root, _root(ManifestFile(path.absolute(), source, "", manifest)))
    for unit, block in zip(manifest.units, root.blocks("units", ""), strict=True):
        note(f"unit '{unit.id}'", block, _unit(unit, path.parent, today))
        note(f"unit '{unit.id}'", block, _scopes(unit, manifest))
    for number, block in enumerate(root.blocks("manifests", "", shorthand="url")):
        where = f"manifest ref '{manifest.references[number].id or '(no id)'}'"
        note(where, block, _reference(manifest, number))
    findings.sort(key=lambda finding: finding.line)
    return Validation(
        str(path), manifest.project, findings, all(found.level != "error" for found in findings)
    )


def _of(level: Level, problem: Problem) -> Finding:
    unit = re.match(r'unit "(.*?)" ', problem.message)
    where = f"unit '{unit[1]}'" if unit else "manifest"
    message = problem.message[unit.end() :] if unit else problem.message
    return Finding(level, where, f"{message}. {problem.remedy}", problem.line)


def _root(file: ManifestFile) -> Iterator[_Note]:
    manifest = file.manifest
    for key in ("project", "version", "kcp_version"):
        if not getattr(manifest, key):
            yield "warning", key, f"has no {key}"
    if not manifest.units:
        yield "warning", "units", "lists no units"
    if manifest.require_attestation and not manifest.trusted_providers:
        yield "error", "trust", f"trusts no provider, so a restricted unit {_NEVER}"
    scheme = manifest.signing and manifest.signing.scheme
    if scheme and scheme.lower() not in SCHEMES:
        yield "warning", "signing", f"has the signing scheme {scheme}; only ed25519 is checked"
    elif (signature := check_signature(file)).status in ("invalid", "unverifiable"):
        level: Level = "error" if signature.status == "invalid" else "warning"
        yield level, "signing", f"has a signature that is {signature.status}: {signature.detail}"
    if manifest.serving:
        for url in (*manifest.serving.manifest, *manifest.serving.mcp):
            if not re.match(r"https://[^\s/]", url):
                yield "error", "serving", f"is served at {url}, which is not an https URL"
        if not manifest.signing:
            yield "warning", "serving", "has serving without signing, so anyone can claim it"


def _unit(unit: Unit, folder: Path, today: date) -> Iterator[_Note]:
    try:
        path_of(unit, folder)
    except UnavailableError as error:
        yield "error", "path", f"cannot be handed over: {error}"
    if not unit.intent.strip():
        yield "error", "intent", "has no intent"
    for key in ("triggers", "audience"):
        if not getattr(unit, key):
            yield "warning", key, f"has no {key}"
    window = unit.temporal
    if (
        window
        and window.valid_from
        and window.valid_until
        and window.valid_until < window.valid_from
    ):
        yield "error", "temporal", f"ends before it starts, so it {_NEVER}"
    elif window and window.valid_until and window.valid_until < today and not unit.superseded_by:
        message = f"expired after {window.valid_until} with no successor, so it {_NEVER}"
        yield "warning", "temporal", message
    if unit.deprecated:
        yield "warning", "deprecated", f"is deprecated, so it {_NEVER}"
    intent, triggers, name = fields_of(unit)
    for entry in unit.not_for:
        if keys_of(entry) & (intent | triggers):
            yield (
                "warning",
                "not_for",
                f'is not for "{entry}", which shares a word with its purpose',
            )
    if (intent | triggers | name) <= keys_of("\n".join(unit.not_for)):
        yield "warning", "not_for", f"has no word to match that it is not against, so it {_NEVER}"
    for method in unit.payment.methods if unit.payment else ():
        if method.type == "x402" and (method.price is None or not method.currency):
            yield "warning", "payment", "is paid by x402, and lacks a price or a currency"


def _scopes(unit: Unit, manifest: Manifest) -> Iterator[_Note]:
    if unit.kind not in ("skill", "playbook"):
        return
    scope = unit.action_scope
    allow, deny = (scope.allow, scope.deny) if scope else (Actions(), None)
    if unit.kind == "skill" and allow == Actions():
        level: Level = "error" if unit.load_eligible else "warning"
        yield level, "action_scope", "is a skill that allows no tool, path or capability"
    if deny is None:
        return
    if deny == Actions():
        yield "warning", "action_scope", "has a deny that names nothing"
    for allowed, denied in zip(astuple(allow), astuple(deny), strict=True):
        for token in (token for token in allowed if token in denied):
            yield "warning", "action_scope", f"both allows and denies {token}"
    for step in unit.steps or ():
        used = manifest.by_id.get(step.uses or "")
        for dimension in _DIMENSIONS if used and used.action_scope else ():
            needs = set(getattr(used and used.action_scope and used.action_scope.allow, dimension))
            if needs and needs <= set(getattr(deny, dimension)):
                yield "warning", "steps", f"denies all the {dimension} of its step {step.id}"


def _reference(manifest: Manifest, number: int) -> Iterator[_Note]:
    reference = manifest.references[number]
    if not reference.id:
        yield "error", "id", "has no id"
    elif any(other.id == reference.id for other in manifest.references[:number]):
        yield "error", "id", "repeats an id"
    if not reference.url:
        yield "error", "url", "has no url"
    elif not reference.url.startswith("https://"):
        yield "warning", "url", "has a url that is not https"
    if reference.needs_identity and not reference.credential_hint:
        yield "warning", "agent_identity", "requires an identity, and gives no credential_hint"
