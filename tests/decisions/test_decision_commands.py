import random

import pytest

from tests.support.product import ask, refusal, run, write
from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.client import Session
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import DAY, now
from thoughtgraph.decisions import tables
from thoughtgraph.decisions.cstp import methods

FILE = "store/2026-03-04-decision-12e34567.yaml"


def test_imported_ids_and_commits_stay_text_however_they_look():
    write("store/2026-03-04-decision-01234589.yaml", "id: 01234589\ndecision: First")
    write(
        FILE,
        "id: 12e34567\ndecision: Second\ncommit: 1234e56\nline: 88\npr: '#41'\nCategory: Security\n"
        "review_by: 8 Jan 2027\npre_decision: {query_run: TRUE}\n"
        "related_to: [{id: 01234589, distance: 0.25}]",
    )
    assert ask("import", "store")["skipped"] == []
    (made,) = ask("decisions", "list", "--category", "security")
    assert [made[key] for key in ("id", "commit", "line", "pr", "review_by", "pre_decision")] == [
        *("12e34567", "1234e56", 88, 41, "2027-01-08"),
        {"query_run": True},
    ]
    with Session("bot") as session:
        (near,) = session.tool("get_neighbors", node_id="12e34567")["neighbors"]
    assert near["node"]["id"] == "01234589"


@pytest.mark.parametrize(
    "line",
    [
        "confidence: 0,9",
        "outcome: went well",
        "review_by: 01/02/2027",
        "date: last week",
        "reviewed_at: later\noutcome: success",
    ],
)
def test_a_value_that_cannot_be_read_is_reported_and_never_replaced(line):
    write(FILE, f"decision: d\n{line}")
    result = run("import", "store")
    assert f"{line.partition(':')[0]} is '" in result.out + result.err
    assert ask("decisions", "list") == []


def test_search_takes_the_filters_of_list_and_a_long_list_says_how_to_go_on():
    for stakes in ("low", "high"):
        ask("decisions", "record", f"Retry {stakes}", "--stakes", stakes, "--tag", stakes)
    for flags in (("--stakes", "HIGH"), ("--tag", "high")):
        assert [hit["title"] for hit in ask("decisions", "search", "retry", *flags)] == [
            "Retry high"
        ]
    assert "--offset 1" in run("decisions", "list", "--limit", 1).err
    assert "critical" in refusal("decisions", "check", "deploy", "--stakes", "hgih")


def test_a_reason_has_a_type_only_before_a_colon():
    flags = ("--reason", "Empirical: it held", "--reason", "intuition", "--reason", "Note: cheap")
    made = ask("decisions", "show", ask("decisions", "record", "d", *flags)["id"])
    assert [(reason["type"], reason["text"]) for reason in made["reasons"]] == [
        ("empirical", "it held"),
        ("analysis", "intuition"),
        ("analysis", "Note: cheap"),
    ]


def test_a_decision_against_a_block_is_flagged_when_it_comes_up_for_review(home):
    write(home / "guardrails/rules.yaml", "{id: never, action: block}")
    ask("decisions", "record", "Ship it", "--review-in", "1d")
    with Services(load_settings(), lambda: now() + 3 * DAY) as services:
        log = services.decisions(Caller("bot", "cli"))
        context = methods.call(log, "getSessionContext", {"format": "markdown"})
    assert "; recorded against a block)" in context["markdown"].partition("To review")[2]


def test_a_search_that_scores_only_some_decisions_ranks_as_if_it_scored_all():
    chance, words = random.Random(5), [f"word{rank}x" for rank in range(1, 41)]
    weights = [1 / rank for rank in range(1, 41)]

    def text(count):
        return " ".join(chance.choices(words, weights, k=count))

    with Services(load_settings()) as services:
        log = services.decisions(Caller("bot", "cli"))
        for _ in range(800):
            methods.call(log, "recordDecision", {"decision": text(2), "context": text(8)})
        for _ in range(150):
            wanted, limit = chance.sample(words[:20], 4), chance.choice([1, 5, 50])
            query = {"query": " ".join(wanted), "limit": limit, "retrievalMode": "keyword"}
            found = methods.call(log, "queryDecisions", query)["decisions"]
            with services.ledger.read() as db:
                sql, values = db.matching(tables.TEXT, wanted, "any")
                best = db.rows(
                    f"SELECT d.id FROM ({sql}) m JOIN decisions d ON d.seq = m.id"
                    " ORDER BY score DESC, seq DESC LIMIT ?",
                    *(*values, limit),
                )
            assert [hit["id"] for hit in found] == [name for (name,) in best]
