"""The parts of KCP's plan that are about the whole manifest."""

from thoughtgraph.gates import Ask, Unit
from thoughtgraph.gates.kcp_fields import Reference, Serving
from thoughtgraph.gates.profile import Run
from thoughtgraph.kcp.eligibility import assess, can_attest, options_of
from thoughtgraph.kcp.formats import Json, array, money, number, present, tokens


def trust(run: Run) -> Json:
    required = run.manifest.require_attestation
    if not required:
        note = "no manifest-level attestation requirement"
    elif can_attest(run):
        note = "manifest requires attestation; the agent can present it"
    else:
        note = "manifest requires attestation; the agent CANNOT — restricted units are gated"
    return {"requiresAttestation": required, "agentCanAttest": can_attest(run), "note": note}


def reference(other: Reference, ask: Ask) -> Json:
    selected = other.context is None or ask.env in other.context
    hint = other.credential_hint
    needed = hint if other.needs_identity and hint and hint not in ask.credentials else None
    context = f"context {array(other.context or ())}"
    if selected:
        reason = f"needs {needed} before fetch" if needed else "eligible"
    elif ask.env is None:
        reason = f"{context} requires a declared env; none given (fail-closed)"
    else:
        reason = f"{context} excludes env '{ask.env}'"
    return present(
        id=other.id,
        url=other.url,
        selected=selected,
        reason=reason,
        credentialNeeded=needed,
        docsUrl=other.docs_url,
        localMirror=other.local_mirror,
    )


def budget(loadable: list[Unit], run: Run) -> Json:
    ask, limits = run.ask, dict(run.manifest.rate_limits)
    tier = "default"
    if "subscription" in ask.payment_methods and "premium" in limits:
        tier = "premium"
    elif ask.credentials and "authenticated" in limits:
        tier = "authenticated"
    paid = {unit.id: pay for unit in loadable if "cost" in (pay := assess(unit, run).payment)}
    summary = present(
        rateTier=tier,
        requestsPerMinute=limits.get(tier),
        perRequestCosts=[{"unit": name, "cost": pay["cost"]} for name, pay in paid.items()],
    )
    if ask.budget is None and paid:
        note = f"{len(paid)} selected unit(s) are pay-per-request; budget before loading."
        return summary | {"note": note}
    if ask.budget is None:
        return summary | {"note": "all selected units are free to load at the resolved tier."}
    spent = money(options_of(run).spent)
    projected = money(sum(pay.get("pricePerRequest", 0) for pay in paid.values()))
    remaining = money(float(ask.budget) - spent - projected)
    upstream = f" (+{number(spent)} committed upstream)" if spent > 0 else ""
    return summary | present(
        ceiling=float(ask.budget),
        currency=ask.currency,
        alreadyCommitted=spent if spent > 0 else None,
        projectedSpend=projected,
        remaining=remaining,
        note=f"projected spend {number(projected)}{upstream} of {number(ask.budget)}"
        f" {ask.currency}; {number(remaining)} remaining.",
    )


def context(loadable: list[Unit], run: Run) -> Json:
    approximate = any(unit.size_tokens is None and unit.bytes is not None for unit in loadable)
    unmeasured = sum(unit.tokens is None for unit in loadable)
    always = {"approximate": approximate, "unmeasured": unmeasured}
    if (ceiling := run.ask.context_budget) is None:
        return always | {"note": "no context budget set."}
    flags = [approximate and "some sizes estimated", unmeasured and f"{unmeasured} unmeasured"]
    aside = f" ({', '.join(map(str, filter(None, flags)))})" if any(flags) else ""
    return present(
        ceiling=ceiling,
        projectedTokens=run.tokens,
        remaining=ceiling - run.tokens,
        **always,
        note=f"projected {tokens(run.tokens)} of {tokens(ceiling)} tokens;"
        f" {tokens(ceiling - run.tokens)} remaining{aside}.",
    )


def serving(block: Serving) -> Json:
    if not block.manifest:
        detail = "serving block declares no manifest URLs — retrieval binding not in effect"
        return {"status": "no-binding", "detail": detail}
    detail = "loaded from a local path — retrieval binding applies to HTTP(S) retrieval only"
    return {"status": "local", "detail": detail, "declared": list(block.manifest)}
