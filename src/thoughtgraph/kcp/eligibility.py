"""KCP's four soft gates. A unit that fails one stays in the plan, marked not load-eligible."""

from dataclasses import dataclass

from thoughtgraph.gates.kcp_fields import KcpOptions
from thoughtgraph.gates.model import PaymentMethod, Unit
from thoughtgraph.gates.profile import Run
from thoughtgraph.kcp.formats import Json, number, present
from thoughtgraph.kcp.procedures import review

HELD = " (loadEligible=false)"


@dataclass
class Assessment:
    """What KCP's soft gates found for one unit."""

    # Each soft gate's detail, in order, and the gates among them that hold the unit back.
    details: dict[str, str]
    held_by: list[str]
    reasons: list[str]
    payment: Json
    needs_attestation: bool
    extras: Json

    @property
    def eligible(self) -> bool:
        return not self.held_by

    def note(self, gate: str, detail: str, *, holds: bool = False, reason: bool = False) -> None:
        self.details[gate] = detail
        if holds:
            self.held_by.append(gate)
        if holds or reason:
            self.reasons.append(detail)


def options_of(run: Run) -> KcpOptions:
    return run.ask.kcp or KcpOptions()


def can_attest(run: Run) -> bool:
    manifest = run.manifest
    return not manifest.require_attestation or run.ask.attestation in manifest.trusted_providers


def assess(unit: Unit, run: Run) -> Assessment:
    known: Assessment | None = run.notes.get(unit.id)
    if known is None:
        known = run.notes[unit.id] = _assess(unit, run)
    return known


def _assess(unit: Unit, run: Run) -> Assessment:
    reviewed = review(unit, run.manifest, options_of(run))
    payment = _payment(unit, run)
    needs_attestation = run.manifest.require_attestation and unit.access == "restricted"
    found = Assessment({}, [], [], payment, needs_attestation, reviewed.extras)

    if reviewed.findings:
        found.note("skill_eligibility", reviewed.findings[0], holds=True)
        found.reasons += reviewed.findings[1:]
    elif unit.kind in ("skill", "playbook"):
        found.note("skill_eligibility", f"kind: {unit.kind} with explicit eligibility grant")
    else:
        found.note("skill_eligibility", "not a governed procedure")

    if not needs_attestation:
        found.note("attestation", "no attestation required")
    elif can_attest(run):
        found.note("attestation", "agent can present required attestation")
    else:
        found.note(
            "attestation", "restricted: requires attestation the agent cannot present", holds=True
        )

    method = payment["method"]
    if not payment["affordable"]:
        found.note("payment", f"unaffordable: {method}", holds=True)
    else:
        cost = payment.get("cost", "undefined")
        found.note("payment", "free" if method == "free" else f"{method}: {cost}")

    if unit.access in ("restricted", "authenticated") and not run.ask.credentials:
        detail = f"access '{unit.access}': agent holds no credentials"
        found.note("access", detail, holds=unit.access == "restricted", reason=True)
        if method == "x402":
            found.reasons.append(
                f"hint: '{unit.access}' + x402 — if this unit is anonymous-paid the manifest should"
                " mark it public (spec §4.11, v0.25.1)"
            )
    elif unit.access:
        found.note("access", f"access '{unit.access}' — agent has credentials")
    else:
        found.note("access", "public access")
    return found


def _payment(unit: Unit, run: Run) -> Json:
    block = unit.payment or run.manifest.payment
    if block is None or not block.methods:
        return {"method": "free", "affordable": True}
    for method in block.methods:
        if method.type in run.ask.payment_methods:
            priced = _priced(method) if method.type == "x402" else {}
            return {"method": method.type, **priced, "affordable": True}
    needed = " or ".join(method.type for method in block.methods if method.type != "free")
    return {"method": f"needs {needed}", "affordable": False}


def _priced(method: PaymentMethod) -> Json:
    price = None if method.price is None else float(method.price)
    written = "undefined" if price is None else method.quoted or number(price)
    cost = f"{written} {method.currency or 'undefined'}/request"
    return present(cost=cost, pricePerRequest=price, currency=method.currency)
