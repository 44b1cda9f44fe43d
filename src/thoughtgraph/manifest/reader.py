"""Builds a manifest from its tree. Fields that no gate reads are left alone."""

import difflib
from dataclasses import replace
from functools import lru_cache

from thoughtgraph.gates.model import (
    Manifest,
    Payment,
    PaymentMethod,
    PlaybookStep,
    Temporal,
    Unit,
)
from thoughtgraph.manifest import kcp_fields, values
from thoughtgraph.manifest.block import Block, Findings, shown
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.manifest.nodes import MAX_BYTES, Mapping, Quoted
from thoughtgraph.manifest.problems import ManifestError, Problem, refusal

_TEMPORAL_KEYS = ("valid_from", "valid_until", "superseded_by")
_RULE_KEYS = (
    *_TEMPORAL_KEYS, "id", "path", "intent", "triggers", "audience", "not_for", "temporal",
    "deprecated", "payment", "access", "auth_scope", "kind", "load_eligible", "steps",
    "size_tokens", "bytes", "authority_level", "action_scope",
)  # fmt: skip
_METHOD = '{type: x402, currency: USDC, price_per_request: "0.25"}'


def parse_manifest(text: str | bytes, name: str = "knowledge.yaml") -> Manifest:
    """Raises ManifestError with every rule that cannot be read. `name` is for its messages."""
    return read_manifest(text, name)[0]


def read_manifest(text: str | bytes, name: str) -> tuple[Manifest, Block]:
    """Also gives the root as it was written, with its lines and the warnings."""
    from thoughtgraph.manifest.tree import read_tree  # A cached manifest needs no YAML.

    if len(text) > MAX_BYTES:
        message = f"the manifest is larger than the limit of {MAX_BYTES >> 20} MB"
        raise refusal(name, "manifest.too-large", 0, message, "Split it into several manifests.")
    tree = read_tree(text if isinstance(text, str) else decode(text, name), name)
    if not isinstance(tree, Mapping):
        found = "is empty" if tree is None else "is not a mapping"
        remedy = 'Start it with "units:", and list the documents beneath.'
        raise refusal(name, "manifest.not-a-manifest", 1, f"the manifest {found}", remedy)
    findings = Findings()
    root = Block(tree, "the manifest", findings)
    manifest = _manifest(root)
    if findings.errors:
        raise ManifestError(name, sorted(findings.errors, key=lambda problem: problem.line))
    _check_successors(manifest, findings)
    warnings = sorted(findings.warnings, key=lambda problem: problem.line)
    worded = tuple(f"line {w.line}: {w.message}. {w.remedy}" for w in warnings)
    return replace(manifest, warnings=worded), root


def _manifest(root: Block) -> Manifest:
    _check_spelling(root, ("units", "trust", "payment", "signing"))
    trust = root.block("trust", "{agent_requirements: {require_attestation: true}}")
    needs = trust and trust.block("agent_requirements", "{require_attestation: true}")
    if trust:
        _check_spelling(trust, ("agent_requirements",))
    if needs:
        _check_spelling(needs, ("require_attestation", "trusted_providers"))
    return Manifest(
        units=_units(root),
        project=root.get("project", values.prose),
        version=root.get("version", values.prose),
        kcp_version=root.get("kcp_version", values.prose),
        payment=_payment(root),
        require_attestation=bool(needs and needs.get("require_attestation", values.flag)),
        trusted_providers=(needs and needs.get("trusted_providers", values.names)) or (),
        authority_scale=kcp_fields.listed(root, "authority_level_scale"),
        references=kcp_fields.references(root),
        rate_limits=kcp_fields.rate_limits(root),
        signing=kcp_fields.signing(root, trust),
        serving=kcp_fields.serving(root),
    )


def _units(root: Block) -> tuple[Unit, ...]:
    example = "- {id: guide, path: docs/guide.md, intent: How we deploy}"
    if "units" not in root.keys and "manifests" not in root.keys:
        root.warn("manifest.no-units", "units", 'has no "units"', f"List them as {example}")
    if root.node("units") and not isinstance(root.node("units"), list):
        root.unreadable("units", "manifest.bad-value", f"Write a list, each entry as {example}")
        return ()
    units: dict[str, Unit] = {}
    for block in root.blocks("units", example):
        unit = _unit(block)
        if unit.id and (first := units.setdefault(unit.id, unit)) is not unit:
            message = f"is a duplicate: that id is also on line {first.line}"
            block.error("manifest.duplicate-id", "id", message, "Give each unit an id of its own.")
    return tuple(units.values())


def _unit(block: Block) -> Unit:
    block.owner = "a unit"
    unit_id = block.get("id", values.name) or ""
    if unit_id:
        block.owner = f"unit {shown(unit_id)}"
    elif not isinstance(block.node("id"), Mapping | list) or not block.node("id"):
        block.error("manifest.missing-id", "id", "has no id", "Add one, such as id: deploy-guide.")
    _check_spelling(block, _RULE_KEYS)
    return Unit(
        id=unit_id,
        path=block.get("path", values.text) or "",
        intent=block.get("intent", values.prose) or "",
        triggers=block.get("triggers", values.triggers) or (),
        audience=block.get("audience", values.names) or (),
        not_for=block.get("not_for", values.phrases) or (),
        temporal=_temporal(block),
        deprecated=block.get("deprecated", values.flag) or False,
        payment=_payment(block),
        access=block.get("access", values.access),
        auth_scope=block.get("auth_scope", values.names) or (),
        kind=_kind(block),
        load_eligible=block.get("load_eligible", values.flag) or False,
        steps=_steps(block),
        size_tokens=block.get("size_tokens", values.size),
        bytes=block.get("bytes", values.size),
        line=block.line_of("id"),
        authority_level=block.get("authority_level", values.name),
        action_scope=kcp_fields.action_scope(block),
    )


def _temporal(unit: Block) -> Temporal | None:
    window = unit.block("temporal", "{valid_from: 2026-01-01, valid_until: 2026-12-31}")
    if window is not None:
        _check_spelling(window, _TEMPORAL_KEYS)
    elif unit.keys.keys().isdisjoint(_TEMPORAL_KEYS):
        return None

    def holder(key: str) -> Block:
        # One level of indentation too few is an easy slip, and must not make a unit timeless.
        return window if window and window.node(key) else unit

    return Temporal(
        valid_from=holder("valid_from").get("valid_from", values.day),
        valid_until=holder("valid_until").get("valid_until", values.day),
        superseded_by=holder("superseded_by").get("superseded_by", values.name),
        from_time=values.time_of_day(holder("valid_from").node("valid_from")),
        until_time=values.time_of_day(holder("valid_until").node("valid_until")),
    )


def _payment(owner: Block) -> Payment | None:
    node = owner.node("payment")
    if isinstance(node, str) and values.keyword(node) == "free":
        return Payment()
    block = owner.block("payment", f"{{methods: [{_METHOD}]}}")
    if block is None:
        return None
    _check_spelling(block, ("methods",))
    listed = [*block.blocks("methods", _METHOD, shorthand="type")]
    if not listed and block.node("type"):
        listed = [block]
    tier = block.get("default_tier", values.keyword) or block.get("model", values.keyword)
    if not listed and not tier and block.node("price_per_request"):
        block.error(
            "manifest.bad-value",
            "price_per_request",
            "has a price and no method",
            f"Write methods: [{_METHOD}]",
        )
    return Payment(tuple(map(_payment_method, listed)), tier)


def _payment_method(block: Block) -> PaymentMethod:
    if not block.node("type"):
        message = "has a payment method with no type"
        block.error("manifest.bad-value", "type", message, f"Write it as {_METHOD}")
    written = block.node("price_per_request")
    return PaymentMethod(
        type=block.get("type", values.keyword) or "",
        price=block.get("price_per_request", values.price),
        currency=block.get("currency", values.name),
        quoted=str(written) if isinstance(written, Quoted) else None,
    )


def _kind(unit: Block) -> str | None:
    kind = unit.get("kind", values.keyword)
    if kind is None or kind in values.KINDS:
        return kind
    remedy = f"Write one of {', '.join(values.KINDS)}."
    # A misspelt skill would otherwise load without its grant.
    if _nearest(kind, ("skill", "playbook")):
        unit.unreadable("kind", "manifest.bad-value", remedy)
    else:
        unit.warn("manifest.unknown-kind", "kind", f"has the unknown kind {shown(kind)}", remedy)
    return kind


def _steps(unit: Block) -> tuple[PlaybookStep, ...] | None:
    if not isinstance(unit.node("steps"), list):
        return None
    return tuple(
        PlaybookStep(
            id=step.get("id", values.name) or "",
            uses=step.get("uses", values.name),
            authority_level=step.get("authority_level", values.name),
            escalation=step.get("escalation", values.phrases) or (),
        )
        for step in unit.blocks("steps", "{id: first, uses: some-skill}", shorthand="id")
    )


def _check_spelling(block: Block, known: tuple[str, ...]) -> None:
    for key in block.keys:
        if key not in known and (meant := _nearest(key, known)) and meant not in block.keys:
            message = f"has the key {shown(block.keys[key])}, which no gate reads"
            block.warn("manifest.misspelt-key", key, message, f"Did you mean {meant}?")


@lru_cache(maxsize=1024)
def _nearest(word: str, known: tuple[str, ...]) -> str | None:
    return next(iter(difflib.get_close_matches(word[:64], known, n=1, cutoff=0.8)), None)


def _check_successors(manifest: Manifest, findings: Findings) -> None:
    for unit in manifest.units:
        if unit.superseded_by and unit.id not in manifest.successors:
            known = unit.superseded_by in manifest.by_id
            problem = "which leads back to it" if known else "which is not a unit here"
            message = (
                f"unit {shown(unit.id)} is superseded by {shown(unit.superseded_by)}, {problem}"
            )
            remedy = "Until that is corrected, nothing replaces it."
            findings.warnings.append(Problem("manifest.bad-successor", unit.line, message, remedy))
