"""Reads the parts of a manifest that none of the 13 gates looks at."""

from thoughtgraph.gates.kcp_fields import (
    Actions,
    ActionScope,
    Reference,
    Serving,
    Signing,
    SpendLimit,
)
from thoughtgraph.manifest import unknown_keys, values
from thoughtgraph.manifest.block import Block
from thoughtgraph.manifest.nodes import Mapping


def listed(block: Block, key: str) -> tuple[str, ...] | None:
    """Unlike a missing list, an empty one can mean "none"."""
    return () if block.node(key) == [] else block.get(key, values.names)


def action_scope(unit: Block) -> ActionScope | None:
    scope = unit.block("action_scope", "{tools: [Read], deny: {paths: [secrets/**]}}")
    if scope is None:
        return None
    deny, spend = scope.block("deny", "{tools: [Bash]}"), scope.block("spend", "{max_spend: 10}")
    for block, keys in (
        (scope, unknown_keys.ACTION_SCOPE),
        (deny, unknown_keys.DENY),
        (spend, unknown_keys.SPEND),
    ):
        if block:
            unknown_keys.check_keys(block, keys)
    return ActionScope(
        _actions(scope), _actions(deny) if deny else None, _spend(spend) if spend else None
    )


def references(root: Block) -> tuple[Reference, ...]:
    return tuple(map(_reference, root.blocks("manifests", "{id: hr, url: URL}", shorthand="url")))


def rate_limits(root: Block) -> tuple[tuple[str, float | str | None], ...]:
    limits = _note(root, "rate_limits")
    tiers = {tier: _note(limits, tier) for tier in ("default", "authenticated", "premium")}
    return tuple((tier, _rate(block)) for tier, block in tiers.items() if block)


def signing(root: Block, trust: Block | None) -> Signing | None:
    if block := root.block("signing", "{scheme: ed25519, signature: knowledge.yaml.sig}"):
        names = ("scheme", "signature", "public_key", "key_id")
        return Signing(*(block.get(name, values.text) for name in names))
    integrity = _note(trust, "content_integrity")
    older = _note(integrity, "signing")
    if integrity is None or older is None:
        return None
    return Signing(
        older.get("algorithm", values.text),
        integrity.get("signature_file", values.text),
        older.get("public_key", values.text),
        older.get("key_id", values.text),
    )


def serving(root: Block) -> Serving | None:
    block = _note(root, "serving")
    if block is None:
        return None
    return Serving(*(block.get(key, values.phrases) or () for key in ("manifest", "mcp")))


def _note(parent: Block | None, key: str) -> Block | None:
    """A block that holds no rule, so that another shape is no reason to refuse the manifest."""
    return parent.block(key, "") if parent and isinstance(parent.node(key), Mapping) else None


def _actions(block: Block) -> Actions:
    return Actions(
        *(block.get(k, values.actions) or () for k in ("tools", "paths", "capabilities"))
    )


def _spend(block: Block) -> SpendLimit:
    most = block.get("max_spend", values.price)
    return SpendLimit(
        None if most is None else float(most),
        block.get("allowed_vendors", values.names) or (),
        block.get("currency", values.name),
    )


def _reference(block: Block) -> Reference:
    identity = _note(block, "agent_identity")
    return Reference(
        id=block.get("id", values.name) or "",
        url=block.get("url", values.text) or "",
        local_mirror=block.get("local_mirror", values.text),
        context=listed(block, "context") if isinstance(block.node("context"), list) else None,
        needs_identity=bool(identity and identity.get("required", values.flag)),
        credential_hint=identity.get("credential_hint", values.text) if identity else None,
        docs_url=identity.get("docs_url", values.text) if identity else None,
    )


def _rate(tier: Block) -> float | str | None:
    written = tier.node("requests_per_minute")
    try:
        return "unlimited" if written == "unlimited" else values.size(written)
    except values.UnreadableError:
        return None
