"""How well stated confidence has matched outcomes, and whether that is changing."""

from collections.abc import Iterator, Sequence
from statistics import fmean, pstdev
from typing import NamedTuple

from thoughtgraph.core.times import DAY
from thoughtgraph.decisions.cstp import params
from thoughtgraph.decisions.records import WORTH, Json, day_of, stamp
from thoughtgraph.decisions.search import Where, where_of
from thoughtgraph.ledger import Database

# Each with its bounds, and the rate of success that its confidences promise.
_BUCKETS = (
    ("0.9-1.0", 0.9, float("inf"), 0.95),
    ("0.7-0.9", 0.7, 0.9, 0.8),
    ("0.5-0.7", 0.5, 0.7, 0.6),
    ("0.0-0.5", 0.0, 0.5, 0.25),
)


class Sample(NamedTuple):
    """One decision's confidence, and what its outcome was worth."""

    confidence: float
    # None until it is reviewed.
    worth: float | None


def samples(db: Database, where: Where) -> list[Sample]:
    """An imported confidence may be out of range, and is then left out."""
    sql = f"SELECT forecast, outcome FROM decisions WHERE {where.sql}"
    rows = db.rows(f"{sql} AND forecast BETWEEN 0 AND 1", *where.values)
    return [Sample(confidence, WORTH.get(outcome)) for confidence, outcome in rows]


def reviewed(found: Sequence[Sample]) -> list[tuple[float, float]]:
    return [(confidence, worth) for confidence, worth in found if worth is not None]


def brier(pairs: Sequence[tuple[float, float]]) -> float:
    return fmean((confidence - worth) ** 2 for confidence, worth in pairs)


def advice(kind: str, message: str, severity: str = "info") -> Json:
    return {"type": kind, "message": message, "severity": severity}


def overall(found: Sequence[Sample], least: int) -> Json | None:
    pairs = reviewed(found)
    if len(pairs) < max(least, 1):
        return None
    accuracy = fmean(worth for _, worth in pairs)
    gap = round(accuracy - fmean(confidence for confidence, _ in pairs), 9)
    score = round(brier(pairs), 3)
    return {
        "brierScore": score,
        "accuracy": round(accuracy, 3),
        "totalDecisions": len(found),
        "reviewedDecisions": len(pairs),
        "calibrationGap": round(gap, 3),
        "interpretation": _reading_of(gap),
        # CSTP's own command line reads these spellings.
        "total_decisions": len(found),
        "reviewed_decisions": len(pairs),
        "brier_score": score,
    }


def calibration(
    db: Database, given: params.Calibration, now: int, within: Where | None = None
) -> Json:
    filters, period = given.filters, {}
    if given.window:
        filters.since = filters.until = None
    if given.window not in (None, "all"):
        filters.since = day_of(now - int(str(given.window)[:-1]) * DAY)
        period = {"window": given.window, "periodStart": filters.since, "periodEnd": day_of(now)}
    found, least = samples(db, within or where_of(filters)), max(3, filters.min_decisions)
    summary, buckets, spread = (
        overall(found, least),
        list(_buckets(reviewed(found))),
        _spread(found),
    )
    notes = [*_advice_on_outcomes(summary, buckets, least), *_advice_on_habits(spread)]
    result = {
        "overall": summary and summary | period,
        "byConfidenceBucket": buckets,
        "recommendations": notes,
        "queryTime": stamp(now),
    }
    return result | ({"confidenceStats": spread} if spread else {})


def drift(db: Database, given: params.Drift, now: int) -> Json:
    """The last 30 days against all before them."""
    where, cut, least = where_of(given), now - 30 * DAY, max(given.min_decisions, 1)
    recent, earlier = (
        overall(samples(db, where.also(f"at {sign} ?", cut)), least) for sign in (">=", "<")
    )
    if recent is None or earlier is None:
        message = f"Drift needs {least} reviewed decisions in the last 30 days, and as many before."
        return {
            "driftDetected": False,
            "recent": None,
            "historical": None,
            "alerts": [],
            "recommendations": [advice("insufficient_data", message)],
        }
    alerts = list(_alerts(recent, earlier, given))
    message = "Recent decisions have gone worse. Review them, and state less confidence."
    return {
        "driftDetected": bool(alerts),
        "recent": recent | {"period": "30d", "decisions": recent["reviewedDecisions"]},
        "historical": earlier | {"period": "before 30d", "decisions": earlier["reviewedDecisions"]},
        "alerts": alerts,
        "recommendations": [advice("recalibrate", message, "warning")] if alerts else [],
    }


def _alerts(recent: Json, earlier: Json, given: params.Drift) -> Iterator[Json]:
    # A Brier score is worse when it rises, and accuracy when it falls.
    for kind, key, worse, threshold in (
        ("brier_degradation", "brierScore", +1, given.threshold_brier),
        ("accuracy_drop", "accuracy", -1, given.threshold_accuracy),
    ):
        change = (recent[key] - earlier[key]) / max(earlier[key], 0.01)
        # A small score can grow by a large share without meaning anything.
        if worse * change > threshold and abs(recent[key] - earlier[key]) >= 0.02:
            yield {
                "type": kind,
                "category": given.category,
                "recentValue": recent[key],
                "historicalValue": earlier[key],
                "changePct": round(100 * change, 1),
                "severity": "error" if abs(change) > 2 * threshold else "warning",
                "message": f"{key} went from {earlier[key]} to {recent[key]}",
            }


def _reading_of(gap: float) -> str:
    if abs(gap) < 0.05:
        return "well_calibrated"
    return _side_of(gap) if abs(gap) > 0.1 else f"slightly_{_side_of(gap)}"


def _side_of(gap: float) -> str:
    return "overconfident" if gap < 0 else "underconfident"


def _buckets(pairs: list[tuple[float, float]]) -> Iterator[Json]:
    for name, lower, upper, expected in _BUCKETS:
        worths = [worth for confidence, worth in pairs if lower <= confidence < upper]
        if len(worths) >= 3:
            gap = round(fmean(worths) - expected, 9)
            yield {
                "bucket": name,
                "decisions": len(worths),
                "successRate": round(fmean(worths), 2),
                "expectedRate": expected,
                "gap": round(gap, 2),
                "interpretation": "well_calibrated" if abs(gap) < 0.1 else _side_of(gap),
            }


def _spread(found: Sequence[Sample]) -> Json | None:
    values = [sample.confidence for sample in found]
    if not values:
        return None
    tenths = [params.clamped(int(value * 10 + 1e-9), 5, 9) for value in values]
    mean = fmean(values)
    return {
        "mean": round(mean, 3),
        "stdDev": round(pstdev(values, mean), 3),
        "min": min(values),
        "max": max(values),
        "count": len(values),
        "bucketCounts": {f"{n / 10}-{(n + 1) / 10}": tenths.count(n) for n in range(5, 10)},
    }


def _advice_on_outcomes(summary: Json | None, buckets: list[Json], least: int) -> Iterator[Json]:
    if summary is None:
        yield advice("insufficient_data", f"Calibration needs {least} reviewed decisions.")
        return
    gap, score = summary["calibrationGap"], summary["brierScore"]
    if summary["interpretation"] == "well_calibrated":
        yield advice("strength", "Confidence has matched outcomes.")
    elif gap < -0.1:
        yield advice("confidence_adjustment", f"State {-gap:.0%} less confidence.", "warning")
    elif gap > 0.1:
        yield advice("confidence_adjustment", f"State {gap:.0%} more confidence.")
    if score < 0.1:
        yield advice("brier_score", f"The Brier score is {score}: good.")
    elif score > 0.25:
        message = f"The Brier score is {score}: worse than always saying 0.5."
        yield advice("brier_score", message, "warning")
    for row in buckets:
        if row["interpretation"] != "well_calibrated":
            message = f"At confidence {row['bucket']}, {row['successRate']:.0%} succeeded."
            yield advice("bucket_warning", message, "warning")


def _advice_on_habits(spread: Json | None) -> Iterator[Json]:
    if spread is None or spread["count"] < 10:
        return
    if spread["stdDev"] < 0.05:
        message = "Confidence is nearly always the same, so it tells little."
        yield advice("low_variance", message, "warning")
    if spread["mean"] > 0.85 and spread["min"] > 0.75:
        yield advice("overconfident_habit", "No decision admits much doubt.")
    if spread["mean"] < 0.6 and spread["max"] < 0.7:
        yield advice("underconfident_habit", "No decision states much confidence.")
