"""Lays out the overview as panels for the terminal. A panel with nothing to show is left out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thoughtgraph.explain.activity import ProjectActivity
from thoughtgraph.explain.answers import Fact
from thoughtgraph.explain.overview import TURN_BANDS, Overview
from thoughtgraph.explain.usage import LARGE_CONTEXT, GuidanceEffects, Search, UsageFigures
from thoughtgraph.terminal.sessions import session_table
from thoughtgraph.terminal.text import Line, bar, cut, local, padded, plain
from thoughtgraph.text.numbers import compact
from thoughtgraph.text.plural import pluralize

_ALERT = 0.2
_MOST = 6
_MOST_FACTS = 3


class Panel(NamedTuple):
    """One titled block of the overview."""

    title: str
    lines: list[Line]

    def drawn(self) -> list[Line]:
        return [plain(self.title, "bold"), *([("  ", ""), *line] for line in self.lines), []]


def panels(
    view: Overview,
    width: int,
    guides: int = 0,
    *,
    by_guide: bool = False,
    findings: Sequence[Fact] = (),
    lessons: Sequence[Fact] = (),
) -> list[Panel]:
    """The panels. With `by_guide`, Context Health lists the heaviest guides, not sessions."""
    usage, gates, profile = view.usage, view.gates, view.profile
    means = f"{profile.mean_turns:.1f} turns and {profile.mean_calls:.1f} tool calls on average"
    found = [
        Panel("Overview", list(_summary(view, guides))),
        Panel(
            f"Audit: {pluralize(len(findings), 'finding')} (a lists them)",
            _findings(findings, width - 2),
        ),
        Panel(
            f"Lessons: {pluralize(len(lessons), 'correction')} made more than once",
            _lessons(lessons, width - 2),
        ),
        Panel(
            "Recent sessions", list(session_table(view.recent, width - 2)) if view.recent else []
        ),
        Panel("By repository", _projects(view.by_project) if view.projects > 1 else []),
        Panel(
            "Tokens by model", _bars([(m.name, m.tokens.total) for m in view.by_model[:_MOST]], 28)
        ),
        Panel("Gates that block most", _bars(gates.blocking[:6])),
        Panel(
            "Units never selected",
            [
                line
                for manifest, names in gates.never_selected.items()
                for line in (
                    plain(f"{len(names):,} in {manifest[-50:] or 'an unnamed manifest'}", "dim"),
                    plain(cut(", ".join(names[:40]), width - 2)),
                )
            ],
        ),
        Panel("Latest knowledge requests", _searches(gates.latest, "unit")),
        Panel("Guidance Effects", list(_effects(view.guidance)) if view.guidance else []),
        Panel(
            "Session Profile",
            [
                plain(f"{pluralize(profile.sessions, 'session')}, {means}"),
                *_bars(
                    list(
                        zip(
                            [f"{band} turns" for band in TURN_BANDS], profile.histogram, strict=True
                        )
                    )
                ),
            ]
            if profile.sessions > profile.without_turns
            else [],
        ),
        Panel("Commands Guided", _bars(usage.top_guides) if usage else []),
        Panel("Context Health", list(_health(usage, by_guide)) if usage and usage.contexts else []),
        Panel("Memory Searches", _searches(usage.latest_searches, "result") if usage else []),
    ]
    return [panel for panel in found if panel.lines]


def _summary(view: Overview, guides: int) -> Iterator[Line]:
    is_one = view.projects == 1 and view.by_project[0].is_repository
    where = view.by_project[0].name if is_one else pluralize(view.projects, "project")
    yield plain(
        f"{pluralize(view.sessions, 'session')} in {where} · "
        f"{pluralize(view.steps, 'step')}, {view.failed:,} failed · "
        f"{pluralize(view.traces, 'trace')} · {pluralize(view.decisions, 'decision')}"
    )
    if (tokens := view.tokens.tokens).total:
        cost = "" if view.tokens.cost is None else f" · {view.tokens.cost:,.2f} USD"
        yield plain(
            f"{compact(tokens.total)} tokens: {compact(tokens.output)} output,"
            f" {compact(tokens.cache_read)} read from the cache{cost}"
        )
    if view.earlier_sessions:
        earlier = pluralize(view.earlier_sessions, "earlier session")
        yield plain(f"{earlier} not counted: d widens the period", "dim")
    usage, parts = view.usage, []
    if usage and (usage.guided or usage.filtered):
        yield plain(
            f"{compact(usage.guided)} commands guided · {compact(usage.filtered)} outputs filtered"
            f" · {pluralize(usage.tools, 'unique tool')} · {compact(usage.tokens)} tokens delivered"
        )
    if view.guidance:
        parts.append(f"{100 * view.guidance.guided // view.guidance.steps}% coverage")
    elif guides:
        parts.append(f"{pluralize(guides, 'guide')} available")
    if usage and usage.searches:
        parts.append(f"{100 * usage.searches_answered // usage.searches}% search recall")
    if view.gates.traces:
        parts.append(f"{compact(view.gates.tokens_withheld)} tokens withheld")
    if parts:
        yield plain(" · ".join(parts))
    if usage and usage.projects:
        yield plain(f"projects: {cut(', '.join(usage.projects), 60)}", "dim")


def _findings(findings: Sequence[Fact], width: int) -> list[Line]:
    return [[("! ", "yellow"), (cut(fact.text, width - 2), "")] for fact in findings[:_MOST_FACTS]]


def _lessons(lessons: Sequence[Fact], width: int) -> list[Line]:
    return [
        [(f"{fact.about['times']:>2} times  ", "dim"), (cut(fact.text, width - 10), "")]
        for fact in lessons[:_MOST_FACTS]
    ]


def _projects(projects: Sequence[ProjectActivity]) -> list[Line]:
    lines = [
        [
            (padded(each.name[-28:], 29), ""),
            (f"{pluralize(each.sessions, 'session')} · {pluralize(each.steps, 'step')}", ""),
            (f" · {compact(each.tokens)} tokens" if each.tokens else "", "dim"),
        ]
        for each in projects[:_MOST]
    ]
    rest = len(projects) - _MOST
    return lines + ([plain(f"and {rest:,} more", "dim")] if rest > 0 else [])


def _effects(effects: GuidanceEffects) -> Iterator[Line]:
    coverage = f"{100 * effects.guided // effects.steps}% ({effects.guided:,} of {effects.steps:,})"
    yield plain(f"manifest coverage  {coverage}")
    yield plain(f"retry rate         {int(100 * effects.retry_rate + 1e-9)}%")
    yield plain(f"help follow-up     {100 * effects.help_rate:.1f}%")
    if effects.alerts:
        yield plain("quality alerts", "dim")
    for key, calls, score in effects.alerts:
        line = (
            f"{'!' if score > _ALERT else ' '} {padded(key, 20)} {score:.2f} "
            f" {pluralize(calls, 'call')}"
        )
        yield plain(line, "yellow" if score > _ALERT else "")


def _health(usage: UsageFigures, by_guide: bool) -> Iterator[Line]:
    sizes = [tokens for _, tokens, _ in usage.contexts]
    yield plain(
        f"{pluralize(len(sizes), 'session')} · mean {compact(sum(sizes) / len(sizes))} tokens"
        f" · most {compact(max(sizes))} · {sum(size > LARGE_CONTEXT for size in sizes)} over"
        f" {LARGE_CONTEXT:,}"
    )
    if by_guide:
        yield from _bars(usage.heaviest_guides)
        return
    for session, tokens, injects in usage.contexts[:5]:
        name = padded((session or "(none)")[:8], 10)
        yield plain(f"{name}{compact(tokens):>6} tokens  {pluralize(injects, 'inject')}")


def _bars(rows: Sequence[tuple[str, int]], width: int = 18) -> list[Line]:
    most = max((count for _, count in rows), default=0)
    return [
        [(padded(name, width), ""), *bar(n, most, 22), (f"  {compact(n)}", "")] for name, n in rows
    ]


def _searches(searches: Sequence[Search], noun: str) -> list[Line]:
    return [
        [
            (local(at, "%b %d %H:%M  "), "dim"),
            (padded(query, 44), ""),
            (f"  {pluralize(found, noun)}", "dim"),
        ]
        for at, query, found in searches
    ]
