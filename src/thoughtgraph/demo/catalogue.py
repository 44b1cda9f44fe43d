"""The demo's scenarios, read from the data beside this module."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from thoughtgraph.gates import Ask

Tier = Literal["starter", "standard", "advanced"]

_DATA = Path(__file__).with_name("scenarios")


@dataclass(frozen=True)
class Step:
    """One tool call in a demo scenario."""

    tool: str
    command: str
    # What the step is for, in plain words.
    says: str
    load: bool = False


@dataclass(frozen=True)
class Decision:
    """The decision that the agent records in a demo scenario."""

    text: str
    category: Literal["architecture", "process", "integration", "tooling", "security"]
    stakes: Literal["low", "medium", "high", "critical"]
    confidence: float
    thought: str
    outcome: Literal["success", "partial", "failure"]
    result: str


@dataclass(frozen=True)
class Scenario:
    """One story at one tier. Exactly one of its steps is the load."""

    name: str
    tier: Tier
    title: str
    blurb: str
    folder: Path
    ask: Ask
    steps: tuple[Step, ...]
    decision: Decision

    @property
    def id(self) -> str:
        return f"{self.name}-{self.tier}"

    @property
    def task(self) -> str:
        return self.ask.task

    @property
    def manifest(self) -> Path:
        return self.folder / f"{self.tier}.yaml"


class _Telling(msgspec.Struct, forbid_unknown_fields=True):
    ask: Ask
    steps: list[Step]
    decision: Decision


class _Story(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    title: str
    blurb: str
    before: list[Step]
    after: list[Step]
    tiers: dict[Tier, _Telling]


def scenarios() -> list[Scenario]:
    """Story by story, and from starter to advanced within each."""
    stories = msgspec.yaml.decode((_DATA / "index.yaml").read_bytes(), type=list[_Story])
    return [_scenario(story, tier) for story in stories for tier in story.tiers]


def _scenario(story: _Story, tier: Tier) -> Scenario:
    told = story.tiers[tier]
    load = Step("load_context", told.ask.task, "Asks for the documents it needs", load=True)
    steps = (*story.before, load, *story.after, *told.steps)
    folder = _DATA / story.name
    return Scenario(
        story.name, tier, story.title, story.blurb, folder, told.ask, steps, told.decision
    )
