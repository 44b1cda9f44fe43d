import pytest

from tests.support.conversations import Chat, refund_story
from tests.support.product import ask, bearer, refusal, run, token

pytestmark = pytest.mark.both_engines


@pytest.fixture(autouse=True)
def history(engine):
    refunds, other = Chat("refunds"), Chat("other", cwd="/elsewhere", start=100)
    refund_story(refunds)
    other.prompt("Hello")
    other.prompt("The gateway pays twice: 支付网关超时, NEAR the café")
    other.run("grep", "grep -rn gateway_timeout src/net.py")
    ask("import", refunds.save(), other.save())


def found(*arguments):
    return {(hit["session"], hit["turn"], hit["call_id"]) for hit in ask("search", *arguments)}


@pytest.mark.parametrize(
    ("query", "hit", "excerpt"),
    [
        ("refund paid", ("refunds", 1, None), "Refunds are paid twice"),
        ("reusing keys", ("refunds", 1, None), "Retries now reuse the key."),
        ("gateway_timeout", ("other", 2, "grep"), "grep -rn gateway_timeout"),
        ("AssertionError", ("refunds", 1, "red"), "2 charges"),
        ("idempotency_key", ("refunds", 1, "mend"), "idempotency_key=order.id"),
        ("sleeping thread", ("refunds", 1, "try"), "no sleeping"),
        ("网关", ("other", 2, None), "支付网关"),
        ("CAFE", ("other", 2, None), "café"),
    ],
)
def test_each_kind_of_text_is_found_once_with_an_excerpt(query, hit, excerpt):
    (only,) = ask("search", query)
    assert (only["session"], only["turn"], only["call_id"]) == hit
    assert excerpt in only["excerpt"]


def test_quotes_make_a_phrase_and_operators_are_text():
    assert found("twice gateway") == {("refunds", 1, None), ("other", 2, None)}
    assert found('"paid twice" gateway') == {("refunds", 1, None)}
    assert found('"twice paid"') == set()
    assert found("NEAR(gateway") == found('gateway* -twice "near') == {("other", 2, None)}
    assert found("gateway OR nonsense") == set()
    assert "no word" in refusal("search", "*")


def test_filters_narrow_a_search():
    assert found("twice", "--file", "refunds.py") == {("refunds", 1, None)}
    assert found("twice", "--session", "other") == {("other", 2, None)}
    assert found("gateway", "--kind", "command") == {("other", 2, "grep")}
    assert found("twice", "--since", "2026-07-06T09:01") == {("other", 2, None)}
    assert len(found("twice", "--until", "2026-07-06")) == 2
    assert found("twice", "--until", "2026-07-05") == found("twice", "--host", "codex") == set()
    assert "YYYY-MM-DD" in refusal("search", "twice", "--since", "6/7")


def test_the_terminal_says_where_each_hit_is():
    assert "refunds · turn 1" in run("search", "sleeping").out


def test_the_route_and_the_tool_find_only_what_the_caller_may_see(server):
    operator = bearer(token("--scope", "operator.read"))
    assert len(server.get("/api/search?q=twice", headers=operator).json()["hits"]) == 2
    for agent, count in (("claude-code", 2), ("stranger", 0)):
        headers = bearer(token("--agent", agent))
        reply = server.post("/v1/tools/search_history", json={"query": "twice"}, headers=headers)
        assert len(reply.json()["hits"]) == count
