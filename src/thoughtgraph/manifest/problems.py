"""What can be wrong with a manifest, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

from thoughtgraph.errors import InputError

_MOST_SHOWN = 10


@dataclass(frozen=True)
class Problem:
    """One error or warning in a manifest, with its line and remedy."""

    code: str
    line: int
    message: str
    remedy: str

    def located(self, name: str) -> str:
        return f"{name}:{self.line}: {self.message}" if self.line else f"{name}: {self.message}"


class ManifestError(InputError):
    """The manifest is refused whole: a rule that cannot be read must let nothing through."""

    def __init__(self, name: str, problems: Sequence[Problem]) -> None:
        self.name = name
        self.problems = tuple(problems)
        super().__init__(problems[0].code, problems[0].located(name), problems[0].remedy)

    def report(self) -> str:
        reports = [
            InputError(problem.code, problem.located(self.name), problem.remedy).report()
            for problem in self.problems[:_MOST_SHOWN]
        ]
        if len(self.problems) > _MOST_SHOWN:
            reports.append(f"... and {len(self.problems) - _MOST_SHOWN:,} more")
        return "\n".join(reports)


def refusal(name: str, code: str, line: int, message: str, remedy: str) -> ManifestError:
    return ManifestError(name, [Problem(code, line, message, remedy)])
