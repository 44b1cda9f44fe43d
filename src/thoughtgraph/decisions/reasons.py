"""Which types of reason have gone with which outcomes."""

from collections import defaultdict
from dataclasses import dataclass, field

import msgspec

from thoughtgraph.decisions import params
from thoughtgraph.decisions.calibration import advice
from thoughtgraph.decisions.records import REASON_TYPES, WORTH, Json, stamp
from thoughtgraph.decisions.search import where_of
from thoughtgraph.ledger import Database


@dataclass
class _Tally:
    decisions: int = 0
    reasons: int = 0
    confidence: float = 0
    strength: float = 0
    reviewed_confidence: float = 0
    squared_error: float = 0
    # How many were worth 1, 0.5 and 0.
    worths: dict[float, int] = field(default_factory=lambda: {1: 0, 0.5: 0, 0: 0})

    @property
    def reviewed(self) -> int:
        return sum(self.worths.values())

    @property
    def success(self) -> float:
        return round((self.worths[1] + self.worths[0.5] / 2) / max(self.reviewed, 1), 3)

    @property
    def typical_confidence(self) -> float:
        """Of the reviewed, if there are any."""
        mean = (
            self.reviewed_confidence / self.reviewed
            if self.reviewed
            else self.confidence / self.decisions
        )
        return round(mean, 3)

    def add(
        self, strengths: list[float], worth: float | None, count: int, total: float, squares: float
    ) -> None:
        """`total` and `squares` are sums over the confidences of `count` like decisions."""
        self.decisions += count
        self.reasons += count * len(strengths)
        self.strength += count * sum(strengths)
        self.confidence += total
        if worth is not None:
            self.worths[worth] += count
            self.reviewed_confidence += total
            self.squared_error += squares - 2 * worth * total + count * worth**2

    def brier(self, least: int) -> Json:
        enough = self.reviewed >= max(least, 1)
        return {"brierScore": abs(round(self.squared_error / self.reviewed, 4))} if enough else {}


def reason_stats(db: Database, given: params.ReasonStats, now: int) -> Json:
    where, least = where_of(given.filters), given.min_reviewed
    # Grouped by the database, which holds up no other thread while it works.
    groups = db.rows(
        "SELECT reasons, outcome, count(*), sum(confidence), sum(confidence * confidence)"
        f" FROM decisions WHERE {where.sql} AND reasons <> '[]' GROUP BY reasons, outcome ORDER"
        " BY min(seq)",
        *where.values,
    )
    by_type: dict[str, _Tally] = defaultdict(_Tally)
    by_variety: dict[int, _Tally] = defaultdict(_Tally)
    whole = _Tally()
    for written, outcome, *sums in groups:
        strengths: dict[str, list[float]] = defaultdict(list)
        for kind, strength in msgspec.json.decode(written):
            strengths[kind].append(strength)
        every = [strength for some in strengths.values() for strength in some]
        for tally, some in [
            (whole, every),
            (by_variety[len(strengths)], every),
            *((by_type[k], s) for k, s in strengths.items()),
        ]:
            tally.add(some, WORTH.get(outcome), *sums)
    types = [
        {
            "reasonType": kind, "totalUses": t.decisions, "reviewedUses": t.reviewed,
            "successCount": t.worths[1], "partialCount": t.worths[0.5], "failureCount": t.worths[0],
            "successRate": t.success, "avgConfidence": round(t.confidence / t.decisions, 3),
            "avgStrength": round(t.strength / t.reasons, 3), **t.brier(least),
        }
        for kind, t in by_type.items()
    ]  # fmt: skip
    types.sort(key=lambda row: ("brierScore" in row, row["successRate"]), reverse=True)
    count = max(whole.decisions, 1)
    variety = round(sum(tally.decisions for tally in by_type.values()) / count, 2)
    buckets = [
        {
            "distinctReasonTypes": number, "totalDecisions": t.decisions,
            "reviewedDecisions": t.reviewed,
            "successRate": t.success if t.reviewed else None,
            "avgConfidence": t.typical_confidence,
            **t.brier(least),
        }
        for number, t in sorted(by_variety.items())
    ]  # fmt: skip
    return {
        "byReasonType": types,
        "diversity": {
            "avgTypesPerDecision": variety,
            "avgReasonsPerDecision": round(whole.reasons / count, 2),
            "diversityBuckets": buckets,
        },
        "recommendations": _recommendations(types, variety, by_variety) if types else [],
        "totalDecisions": whole.decisions,
        "reviewedDecisions": whole.reviewed,
        "queryTime": stamp(now),
    }


def _recommendations(
    types: list[Json], variety: float, by_variety: dict[int, _Tally]
) -> list[Json]:
    notes, judged = [], [row for row in types if "brierScore" in row]
    if judged:
        best = judged[0]
        notes.append(
            advice(
                "best_reason_type",
                f"Decisions with {best['reasonType']} reasons did best: {best['successRate']:.0%}.",
            )
        )
    for row in judged:
        if row["reviewedUses"] >= 3 and row["avgConfidence"] - row["successRate"] > 0.15:
            notes.append(
                advice(
                    "overconfident_type",
                    f"{row['reasonType']} reasons came with more confidence than success.",
                    "warning",
                )
            )
    if variety < 1.5:
        notes.append(
            advice("low_diversity", "Most decisions rest on one type of reason.", "warning")
        )
    several = [tally for number, tally in by_variety.items() if number > 1]
    reviews = sum(tally.reviewed for tally in several)
    if reviews >= 3 and by_variety[1].reviewed >= 3:
        better = (
            sum(tally.success * tally.reviewed for tally in several) / reviews
            > by_variety[1].success
        )
        message = (
            f"Decisions with several types of reason did {'better' if better else 'no better'}."
        )
        notes.append(advice("diversity_benefit" if better else "diversity_no_benefit", message))
    if unused := [kind for kind in REASON_TYPES if all(row["reasonType"] != kind for row in types)]:
        notes.append(advice("unused_types", f"Never used: {', '.join(unused)}."))
    return notes
