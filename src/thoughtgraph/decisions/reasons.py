"""Which types of reason have gone with which outcomes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from thoughtgraph.decisions.calibration import advice
from thoughtgraph.decisions.cstp import params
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
        """The mean confidence of the reviewed decisions, or of all if none is reviewed."""
        if self.reviewed:
            return round(self.reviewed_confidence / self.reviewed, 3)
        return round(self.confidence / self.decisions, 3)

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
        "SELECT reasons, outcome, count(*), sum(forecast), sum(forecast * forecast)"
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
        worth = WORTH.get(outcome)
        whole.add(every, worth, *sums)
        by_variety[len(strengths)].add(every, worth, *sums)
        for kind, some in strengths.items():
            by_type[kind].add(some, worth, *sums)
    types = [_of_type(kind, tally) | tally.brier(least) for kind, tally in by_type.items()]
    types.sort(key=lambda row: ("brierScore" in row, row["successRate"]), reverse=True)
    buckets = [
        _of_variety(n, by_variety[n]) | by_variety[n].brier(least) for n in sorted(by_variety)
    ]
    count = max(whole.decisions, 1)
    variety = round(sum(tally.decisions for tally in by_type.values()) / count, 2)
    return {
        "byReasonType": types,
        "diversity": {
            "avgTypesPerDecision": variety,
            "avgReasonsPerDecision": round(whole.reasons / count, 2),
            "diversityBuckets": buckets,
        },
        "recommendations": list(_recommendations(types, variety, by_variety)) if types else [],
        "totalDecisions": whole.decisions,
        "reviewedDecisions": whole.reviewed,
        "queryTime": stamp(now),
    }


def _of_type(kind: str, tally: _Tally) -> Json:
    return {
        "reasonType": kind,
        "totalUses": tally.decisions,
        "reviewedUses": tally.reviewed,
        "successCount": tally.worths[1],
        "partialCount": tally.worths[0.5],
        "failureCount": tally.worths[0],
        "successRate": tally.success,
        "avgConfidence": round(tally.confidence / tally.decisions, 3),
        "avgStrength": round(tally.strength / tally.reasons, 3),
    }


def _of_variety(types: int, tally: _Tally) -> Json:
    return {
        "distinctReasonTypes": types,
        "totalDecisions": tally.decisions,
        "reviewedDecisions": tally.reviewed,
        "successRate": tally.success if tally.reviewed else None,
        "avgConfidence": tally.typical_confidence,
    }


def _recommendations(
    types: list[Json], variety: float, by_variety: dict[int, _Tally]
) -> Iterator[Json]:
    judged = [row for row in types if "brierScore" in row]
    if judged:
        kind, rate = judged[0]["reasonType"], judged[0]["successRate"]
        yield advice("best_reason_type", f"Decisions with {kind} reasons did best: {rate:.0%}.")
    for row in judged:
        if row["reviewedUses"] >= 3 and row["avgConfidence"] - row["successRate"] > 0.15:
            message = f"{row['reasonType']} reasons came with more confidence than success."
            yield advice("overconfident_type", message, "warning")
    if variety < 1.5:
        yield advice("low_diversity", "Most decisions rest on one type of reason.", "warning")
    single, several = by_variety[1], [tally for n, tally in by_variety.items() if n > 1]
    reviews = sum(tally.reviewed for tally in several)
    if reviews >= 3 and single.reviewed >= 3:
        if sum(tally.success * tally.reviewed for tally in several) / reviews > single.success:
            yield advice("diversity_benefit", "Decisions with several types of reason did better.")
        else:
            message = "Decisions with several types of reason did no better."
            yield advice("diversity_no_benefit", message)
    used = {row["reasonType"] for row in types}
    if unused := [kind for kind in REASON_TYPES if kind not in used]:
        yield advice("unused_types", f"Never used: {', '.join(unused)}.")
