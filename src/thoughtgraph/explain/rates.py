"""A share of some cases, with its 95% interval."""

import math
from dataclasses import dataclass
from typing import Any

_Z_95 = 1.96


@dataclass
class Rate:
    """`count` of `total` cases."""

    count: int = 0
    total: int = 0

    def add(self, holds: bool | None) -> None:
        """Counts one case.

        None stands for a case whose outcome is not known, and is not counted.
        """
        self.count += bool(holds)
        self.total += holds is not None

    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the rate, by Wilson's method."""
        if not self.total:
            return 0, 1
        n = self.total
        share = self.count / n
        scale = 1 + _Z_95**2 / n
        centre = (share + _Z_95**2 / (2 * n)) / scale
        margin = _Z_95 * math.sqrt(share * (1 - share) / n + _Z_95**2 / (4 * n**2)) / scale
        return round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)

    def is_clearly_above(self, other: "Rate") -> bool:
        return self.interval()[0] > other.interval()[1]

    def as_counts(self) -> dict[str, Any]:
        return {"count": self.count, "of": self.total, "interval": self.interval()}

    def as_share(self) -> str:
        low, high = map(_percent, self.interval())
        share = _percent(self.count / self.total)
        return f"{self.count:,} of {self.total:,}, {share} (95% interval {low} to {high})"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"
