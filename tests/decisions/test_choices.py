"""A person's answers, approved plans and rejections, as decisions."""

import pytest

from tests.support.cstp import Cstp
from tests.support.inspector import operator
from tests.support.product import ask, bearer, configure, run, token
from tests.support.transcripts import REJECTED, call, prompt, result, transcript

PLAN = "# Plan: Move refunds to a worker\n\nQueue each refund."
ANSWER = "Which database for <b>refunds? → Postgres"
REJECTION = "Rejected Bash sleep 5: no sleeping in the request thread"
APPROVAL = "Approved the plan: Move refunds to a worker"

pytestmark = pytest.mark.both_engines


def read(session, name, second, path):
    given = {"file_path": f"/app/{path}"}
    return call(session, name, second, "Read", given), result(session, name, second)


@pytest.fixture(autouse=True)
def history(engine):
    question = "Which database for <b>refunds?"
    options = [{"label": "Postgres"}, {"label": "Cassandra"}]
    asked = {"questions": [{"question": question, "options": options}]}
    planning = transcript(
        "history/planning.jsonl",
        prompt("planning", "Fix the double refunds"),
        *read("planning", "r1", 1, "docs/payments.md"),
        call("planning", "q", 2, "AskUserQuestion", asked),
        result("planning", "q", 3, toolUseResult=asked | {"answers": {question: "Postgres"}}),
        *read("planning", "r2", 4, "refunds.py"),
        call("planning", "s", 5, given={"command": "sleep 5"}),
        result("planning", "s", 6, REJECTED + "no sleeping in the request thread", failed=True),
        call("planning", "p", 7, "ExitPlanMode", {"plan": PLAN}),
        result("planning", "p", 8, REJECTED.partition(" To tell")[0], failed=True),
    )
    working = prompt("working", f"Implement the following plan:\n\n{PLAN}", 20)
    transcript("history/working.jsonl", working | {"planContent": PLAN})
    ask("import", planning.parent)


def listed(*options):
    return {each["decision"]: each for each in ask("decisions", "list", *options)}


def thoughts(name):
    return [step["thought"] for step in ask("decisions", "show", name)["deliberation"]["steps"]]


def test_choices_are_listed_among_an_agents_decisions_and_paged_with_them():
    ask("decisions", "record", "Use a queue")
    found = listed()
    assert list(found) == ["Use a queue", APPROVAL, REJECTION, ANSWER]
    own, answer = found["Use a queue"], found[ANSWER]
    assert (answer["made_by"], answer["basis"], answer["confidence"]) == (
        "person",
        "observed",
        None,
    )
    assert own.keys() - answer.keys() <= {"bridge"}
    assert list(listed("--limit", 2, "--offset", 1)) == [APPROVAL, REJECTION]
    assert list(listed("--by", "agent")) == list(listed("--stakes", "medium")) == ["Use a queue"]
    assert len(listed("--by", "person")) == len(listed("--until", "2026-07-06")) == 3
    assert len(listed("--agent", "claude-code", "--project", "/app")) == 3
    assert f"{answer['id']}  person  {ANSWER}" in run("decisions", "list").out


def test_a_choices_deliberation_is_what_was_read_before_it():
    found = listed()
    asked, guide = "Asked: Fix the double refunds", "Read docs/payments.md"
    assert thoughts(found[ANSWER]["id"]) == [asked, guide, "The person decided"]
    both = [asked, guide, "Read refunds.py", "The person decided"]
    assert thoughts(found[REJECTION]["id"][:6]) == both
    # The plan was approved by starting a session, and its reading was done in the one before.
    assert (found[APPROVAL]["session"], thoughts(found[APPROVAL]["id"])) == ("working", both)
    assert "offered Cassandra" in run("decisions", "show", found[ANSWER]["id"]).out


def test_a_search_finds_choices_by_their_words_options_and_id():
    ask("decisions", "record", "Let the worker sleep")

    def titles(*arguments):
        return [hit["title"] for hit in ask("decisions", "search", *arguments)]

    assert set(titles("sleeping")) == {REJECTION, "Let the worker sleep"}
    assert titles("sleeping", "--by", "person") == [REJECTION]
    assert titles("cassandra") == titles(listed()[ANSWER]["id"]) == [ANSWER]
    assert titles('"* OR', "--by", "person") == []
    ask("forget", "planning")
    assert titles("cassandra") == []
    assert ask("verify")["ok"]


def test_cstp_leaves_choices_out_unless_they_are_asked_for(server):
    agent, name = Cstp(server, "claude-code"), listed()[REJECTION]["id"]
    for method, given in (("queryDecisions", {"query": "sleeping"}), ("listDecisions", {})):
        assert "sleeping in" not in str(agent(method, **given))
        asked = agent(method, includeChoices=True, **given)
        assert (asked["decisions"], name in [each["id"] for each in asked["choices"]]) == ([], True)
    assert agent("getStats")["total"] == 0
    assert agent("getCalibration", filters={"minDecisions": 1})["overall"] is None
    assert agent("getDecision", id=name)["decision"]["answer"].startswith("no sleeping")
    assert agent.decide()["deliberation"]["inputs"][-1]["choices"] == [name]


def test_an_agent_finds_the_choices_of_its_own_sessions_only(server):
    def found(*holder):
        headers, query = bearer(token("--agent", *holder)), {"query": "sleeping"}
        reply = server.post("/v1/tools/query_decisions", json=query, headers=headers).json()
        return [each["title"] for each in reply.get("choices", [])]

    assert found("claude-code") == [REJECTION]
    assert found("codex") == found("claude-code", "--conversation", "chat:1") == []


def test_the_pages_mark_a_choice_as_the_persons(server):
    configure("[inspector.roles]\nother = ['codex']\n")
    reader, name = operator(), listed()[ANSWER]["id"]
    listing = server.get("/decisions?q=refunds&by=person", headers=reader).text
    assert ("the person</span>" in listing, "Answered a question" in listing) == (True, True)
    assert "sleeping" not in listing
    page = server.get(f"/decisions/{name}", headers=reader).text
    for shown in ("&lt;b&gt;refunds", "Cassandra", "chosen", "observed", "Read docs/payments.md"):
        assert shown in page
    assert "confident" not in page
    assert '<option value="claude-code"' in listing
    node = listed()[ANSWER]["node"]
    assert (
        f"/decisions/{name}" in server.get(f"/sessions/planning?node={node}", headers=reader).text
    )
    assert "<h2>Calibration" not in server.get("/", headers=reader).text
    api = server.get("/api/decisions", headers=reader).json()
    assert (api["total"], api["figures"]["points"]) == (3, [])
    limited = operator("read", "--role", "other")
    assert server.get("/api/decisions", headers=limited).json()["total"] == 0
    assert server.get(f"/api/decisions/{name}", headers=limited).status_code == 404
