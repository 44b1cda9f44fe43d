"""KCP's seventh gate: the grant, authority, spending and deny rules of skills and playbooks."""

import posixpath
import re
from dataclasses import dataclass, field

from thoughtgraph.gates.kcp_fields import KcpOptions, SpendLimit
from thoughtgraph.gates.model import Manifest, PlaybookStep, Unit
from thoughtgraph.kcp.formats import Json, array, number, present

_SCALE = ("observe", "explain", "suggest", "prepare", "commit")
_FINAL = "refused finally, not grantable"


@dataclass
class Review:
    """What the rules for skills and playbooks found for one unit."""

    findings: list[str] = field(default_factory=list)
    # What the unit's entry in the plan gains.
    extras: Json = field(default_factory=dict)


def review(unit: Unit, manifest: Manifest, options: KcpOptions) -> Review:
    found = Review()
    steps = unit.steps if unit.kind == "playbook" else None
    _check_grants(found, unit, steps or (), manifest)
    too_high = None
    if steps is not None and not found.findings:
        too_high = _check_authority(found, unit, steps, manifest, options)
    if options.spend_amount is not None or options.spend_vendor is not None:
        _check_spend(found, _spend_limits(unit, steps, manifest), options)
    attempts = _attempts(unit, steps, manifest, options)
    denied = attempts[0]["step"] if attempts else None
    if requests := _grant_requests(steps or (), too_high, denied):
        found.extras["grantRequests"] = requests
    if attempts:
        found.extras["prohibitedAttempts"] = attempts
        found.findings.append(
            "step '{step}' attempts '{token}' ({dimension}), denied by {bindingSource}".format(
                **attempts[0]
            )
            + f" — {_FINAL} (§4.3b, RFC-0030)"
        )
    return found


def _check_grants(
    found: Review, unit: Unit, steps: tuple[PlaybookStep, ...], manifest: Manifest
) -> None:
    if unit.kind in ("skill", "playbook") and not unit.load_eligible:
        found.findings.append(
            f"kind: {unit.kind} not invoke-eligible: no explicit eligibility grant"
        )
        return
    for step in steps:
        used = manifest.by_id.get(step.uses or "")
        if used is not None and not used.load_eligible:
            found.findings.append(
                f"step '{step.id}' uses '{step.uses}', which is not invoke-eligible — a grant on a"
                " playbook does not compose to the units its steps name (§4.3c)"
            )
            return


def _check_authority(
    found: Review,
    unit: Unit,
    steps: tuple[PlaybookStep, ...],
    manifest: Manifest,
    options: KcpOptions,
) -> str | None:
    """Returns the first step that asks for too much."""
    scale = _SCALE if manifest.authority_scale is None else manifest.authority_scale
    ranks = {level: rank for rank, level in enumerate(scale)}
    bounds = [
        (unit.authority_level, "playbook authority_level"),
        (options.grant_ceiling, "agent grant_ceiling"),
    ]
    stated = [(level, source) for level, source in bounds if level]
    if not stated:
        return None
    ceiling, source = min(stated, key=lambda bound: ranks.get(bound[0], -1))
    found.extras["authority"] = {"ceiling": ceiling, "bindingSource": source}
    for step in steps:
        level = step.authority_level
        if level and (level not in ranks or ranks[level] > ranks.get(ceiling, -1)):
            found.findings.append(
                f"step '{step.id}' requires '{level}' authority, above the resolved ceiling"
                f" '{ceiling}' (bound by {source}) — §3.13"
            )
            return step.id
    return None


def _spend_limits(
    unit: Unit, steps: tuple[PlaybookStep, ...] | None, manifest: Manifest
) -> list[tuple[str, SpendLimit]]:
    holders = [
        (step.id, manifest.by_id.get(step.uses) if step.uses else unit)
        for step in ([PlaybookStep(unit.id)] if steps is None else steps)
    ]
    return [
        (name, holder.action_scope.spend)
        for name, holder in holders
        if holder and holder.action_scope and holder.action_scope.spend
    ]


def _check_spend(found: Review, limits: list[tuple[str, SpendLimit]], options: KcpOptions) -> None:
    if not limits:
        return
    refusing = next((each for each in limits if _refusal(each[1], options)), None)
    step, limit = refusing or min(
        limits, key=lambda each: float("inf") if each[1].max_spend is None else each[1].max_spend
    )
    if refusing and not found.findings:
        found.findings.append(f"step '{step}' {_refusal(limit, options)} — §4.3a.1")
    found.extras["spend"] = present(
        maxSpend=limit.max_spend,
        allowedVendors=list(limit.allowed_vendors) or None,
        currency=limit.currency,
        bindingSource=f"step '{step}' action_scope.spend",
    )


def _refusal(limit: SpendLimit, options: KcpOptions) -> str | None:
    vendor, amount, currency = options.spend_vendor, options.spend_amount, options.spend_currency
    if vendor is not None and limit.allowed_vendors and vendor not in limit.allowed_vendors:
        return f"names vendor '{vendor}', outside allowed_vendors {array(limit.allowed_vendors)}"
    if amount is None or limit.max_spend is None:
        return None
    if currency and limit.currency and currency != limit.currency:
        return (
            f"proposed {number(amount)} {currency} cannot be checked against a {limit.currency}"
            " ceiling (currency mismatch)"
        )
    if amount > limit.max_spend + 1e-9:
        return f"proposed spend {number(amount)} exceeds max_spend {number(limit.max_spend)}"
    return None


def _attempts(
    unit: Unit, steps: tuple[PlaybookStep, ...] | None, manifest: Manifest, options: KcpOptions
) -> list[Json]:
    """The first request that is denied, if any."""
    wanted = {"tools": options.tool, "paths": options.path, "capabilities": options.capability}
    for step in [PlaybookStep(unit.id, unit.id)] if steps is None else steps:
        binders = {
            "playbook action_scope.deny": None if steps is None else unit,
            f"skill '{step.uses}' action_scope.deny": manifest.by_id.get(step.uses or ""),
        }
        for dimension, token in wanted.items():
            sources = [n for n, by in binders.items() if token and _denies(by, dimension, token)]
            if source := " and ".join(sources):
                note = (
                    f"prohibited attempt: '{token}' ({dimension}) matches {source} — {_FINAL}; a"
                    " grant against this event records acknowledgement and does not enact"
                    " (§4.3b, RFC-0030)"
                )
                attempt = {"step": step.id, "dimension": dimension, "token": token}
                return [attempt | {"bindingSource": source, "note": note}]
    return []


def _denies(unit: Unit | None, dimension: str, token: str) -> bool:
    deny = unit.action_scope.deny if unit and unit.action_scope else None
    if deny is None or dimension != "paths":
        return token in getattr(deny, dimension, ())
    # Unlike KCP, `./secret/a` does not escape `secret/**`.
    spellings = (token, posixpath.normpath(token))
    globs = (re.escape(glob).replace(r"\*\*", ".*").replace(r"\*", "[^/]*") for glob in deny.paths)
    return any(re.fullmatch(glob, path) for glob in globs for path in spellings)


def _grant_requests(
    steps: tuple[PlaybookStep, ...], too_high: str | None, denied: str | None
) -> list[Json]:
    requests = []
    for step in steps:
        fired = [
            trigger
            for trigger in step.escalation
            if trigger != "insufficient_authority_level" or step.id == too_high
        ]
        if fired and step.id != denied:
            note = (
                f"step '{step.id}' declares escalation {array(fired)} — a grant is owed before"
                " enactment (not auto-approved) — §3.14"
            )
            requests.append({"step": step.id, "triggers": fired, "note": note})
    return requests
