"""Builds a manifest from its tree. Fields that no gate reads are left alone."""

from dataclasses import replace

from thoughtgraph.gates.model import (
    Manifest,
    Payment,
    PaymentMethod,
    PlaybookStep,
    Temporal,
    Unit,
)
from thoughtgraph.manifest import kcp_fields, unknown_keys, values
from thoughtgraph.manifest.block import Block, Findings, shown
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.manifest.nodes import MAX_BYTES, Mapping, Quoted
from thoughtgraph.manifest.problems import ManifestError, Problem, refusal
from thoughtgraph.manifest.tree import read_tree
from thoughtgraph.manifest.unknown_keys import check_keys, check_misplaced, nearest

_UNITS_ONLY = ("access", "auth_scope", "audience", "temporal", "valid_until", "deprecated")
_UNDER_TRUST = "under trust.agent_requirements"
_METHOD = '{type: x402, currency: USDC, price_per_request: "0.25"}'


def read_manifest(text: str | bytes, name: str) -> tuple[Manifest, Block]:
    """Reads a manifest. Also returns its root as written, with line numbers and warnings."""
    manifest, root = read_rules(text, name)
    return with_warnings(manifest, root.findings), root


def read_rules(text: str | bytes, name: str) -> tuple[Manifest, Block]:
    """The first half of `read_manifest`, which looks at each unit by itself."""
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
        raise ManifestError(name, sorted(findings.errors, key=_place))
    return manifest, root


def with_warnings(manifest: Manifest, findings: Findings) -> Manifest:
    """The second half, which checks how the units refer to each other."""
    _check_successors(manifest, findings)
    warnings = sorted(findings.warnings, key=_place)
    worded = tuple(f"line {w.line}: {w.message}. {w.remedy}" for w in warnings)
    return replace(manifest, warnings=worded)


def _place(problem: Problem) -> tuple[int, str]:
    return problem.line, problem.message


def _manifest(root: Block) -> Manifest:
    check_keys(root, unknown_keys.ROOT)
    check_misplaced(root, _UNITS_ONLY, "in each unit")
    check_misplaced(root, unknown_keys.REQUIREMENTS.rules, _UNDER_TRUST)
    trust = root.block("trust", "{agent_requirements: {require_attestation: true}}")
    needs = trust and trust.block("agent_requirements", "{require_attestation: true}")
    if trust:
        check_keys(trust, unknown_keys.TRUST)
        check_misplaced(trust, unknown_keys.REQUIREMENTS.rules, _UNDER_TRUST)
    if needs:
        check_keys(needs, unknown_keys.REQUIREMENTS)
    return Manifest(
        units=_units(root),
        project=root.get("project", values.prose),
        version=root.get("version", values.prose),
        kcp_version=root.get("kcp_version", values.prose),
        payment=_payment(root),
        require_attestation=bool(needs and needs.get("require_attestation", values.flag)),
        trusted_providers=(needs and needs.get("trusted_providers", values.identifiers)) or (),
        authority_scale=kcp_fields.listed(root, "authority_level_scale"),
        references=kcp_fields.references(root),
        rate_limits=kcp_fields.rate_limits(root),
        signing=kcp_fields.signing(root, trust),
        serving=kcp_fields.serving(root),
        relevance=root.get("relevance", values.relevance) or "description",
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
    check_keys(block, unknown_keys.UNIT)
    return Unit(
        id=unit_id,
        path=block.get("path", values.text) or "",
        intent=block.get("intent", values.prose) or "",
        triggers=block.get("triggers", values.triggers) or (),
        audience=block.get("audience", values.identifiers) or (),
        not_for=block.get("not_for", values.phrases) or (),
        temporal=_temporal(block),
        deprecated=block.get("deprecated", values.flag) or False,
        payment=_payment(block),
        access=block.get("access", values.access),
        auth_scope=block.get("auth_scope", values.identifiers) or (),
        kind=_kind(block),
        load_eligible=block.get("load_eligible", values.flag) or False,
        steps=_steps(block),
        size_tokens=block.get("size_tokens", values.size),
        bytes=block.get("bytes", values.size),
        line=block.line_of("id"),
        authority_level=block.get("authority_level", values.name),
        action_scope=kcp_fields.action_scope(block),
        governs=block.get("governs", values.patterns) or (),
    )


def _temporal(unit: Block) -> Temporal | None:
    window = unit.block("temporal", "{valid_from: 2026-01-01, valid_until: 2026-12-31}")
    if window is not None:
        check_keys(window, unknown_keys.TEMPORAL)
    elif unit.keys.keys().isdisjoint(unknown_keys.TEMPORAL.rules):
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
    check_keys(block, unknown_keys.PAYMENT)
    listed = [*block.blocks("methods", _METHOD, shorthand="type")]
    for method_block in listed:
        check_keys(method_block, unknown_keys.METHOD)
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
    methods = [
        replace(method, type=name.strip()) if "," in method.type else method
        for method in map(_payment_method, listed)
        for name in method.type.split(",")
    ]
    return Payment(tuple(methods), tier)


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
    if nearest(kind, ("skill", "playbook")):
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
