"""Each framework's way of reporting a tool call becomes one step, with its arguments."""

import json

import pytest

from tests.support.product import ask, run, steps

START = 1_788_256_800 * 10**9


def span(number, attributes, name="span", **more):
    pairs = [
        {"key": key, "value": value if isinstance(value, dict) else {"stringValue": value}}
        for key, value in {"session.id": "s", **attributes}.items()
    ]
    times = {
        "startTimeUnixNano": str(START + number * 10**9),
        "endTimeUnixNano": str(START + number * 10**9 + 1000),
    }
    ids = {"traceId": "a" * 32, "spanId": f"{number:016x}"}
    return ids | times | {"name": name, "attributes": pairs} | more


def send(server, *spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    request = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}
    assert server.post("/v1/traces", json=request).json() == {}


def tool(name, **more):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name} | more


def reply(*calls):
    attributes = {"openinference.span.kind": "LLM"}
    for at, (call_id, name, item) in enumerate(calls):
        prefix = f"llm.output_messages.0.message.tool_calls.{at}.tool_call"
        attributes[f"{prefix}.id"] = call_id
        attributes[f"{prefix}.function.name"] = name
        attributes[f"{prefix}.function.arguments"] = json.dumps({"item": item})
    return attributes


STAMPS = '{"item": "stamps"}'
GEMINI = {
    "gen_ai.operation.name": "tool_call",
    "gen_ai.tool.name": "stock",
    "gen_ai.tool.call_id": "c1",
    "gen_ai.input.messages": f'{{"callId": "c1", "name": "stock", "args": {STAMPS}}}',
}
CALLS = {
    "adk 2": tool("stock") | {"gen_ai.tool.call.id": "c1", "gen_ai.tool.call.arguments": STAMPS},
    "adk 1": tool("stock")
    | {"gen_ai.tool.call.id": "c1", "gcp.vertex.agent.tool_call_args": STAMPS},
    "vercel": {"ai.toolCall.name": "stock", "ai.toolCall.id": "c1", "ai.toolCall.args": STAMPS},
    "gemini": GEMINI,
    "openinference client": reply(("c1", "stock", "stamps")),
}


@pytest.mark.parametrize("framework", CALLS)
def test_a_call_becomes_one_step_with_its_arguments(server, framework):
    for _ in range(2):
        send(server, span(1, CALLS[framework]))

    assert steps("s", "call_id", "tool", "command") == [("c1", "stock", STAMPS)]


def test_adk_s_summary_is_no_step_and_its_calls_without_an_id_stay_apart(server):
    no_id = {"gen_ai.tool.call.id": "<not specified>"}
    calls = [tool("price") | no_id, tool("stock") | no_id, tool("(merged tools)")]

    send(server, *(span(number, call) for number, call in enumerate(calls, 1)))

    assert steps("s", "tool") == ["price", "stock"]


def test_gemini_s_result_says_whether_a_call_failed(server):
    for number, status in enumerate(["success", "error", "cancelled"], 1):
        result = {"gen_ai.output.messages": json.dumps({"status": status})}
        send(server, span(number, GEMINI | result | {"gen_ai.tool.call_id": status}))

    assert steps("s", "status") == ["ok", "failed", "unknown"]


@pytest.mark.parametrize("with_id", [True, False])
def test_a_requested_call_and_the_span_of_its_tool_are_one_step(server, with_id):
    asked = span(1, reply(("c1", "stock", "ink"), ("c2", "stock", "stamps")))
    ran = {"openinference.span.kind": "TOOL", "tool.name": "stock", "input.value": STAMPS}

    send(server, span(2, ran | ({"tool.id": "c2"} if with_id else {})), asked)

    assert steps("s", "call_id", "status") == [("c1", "unknown"), ("c2", "ok")]
    shown = ask("show", "s")
    ask("rebuild")
    assert ask("show", "s") == shown


def test_a_model_that_numbers_its_calls_afresh_loses_none(server):
    send(server, span(1, reply(("0", "stock", "ink"))), span(2, reply(("0", "price", "ink"))))

    assert steps("s", "tool") == ["stock", "price"]


@pytest.mark.parametrize("number", [1e21, 2**64, "1e3", "-1e999999999"])
def test_an_odd_number_costs_no_span(server, number):
    odd = span(1, tool("price", size={"intValue": number}), droppedAttributesCount=number)

    send(server, odd, span(2, tool("stock"), endTimeUnixNano=number))

    assert steps("s", "tool") == ["price", "stock"]


def test_doctor_counts_the_spans_that_gave_nothing(server):
    def finding():
        findings = json.loads(run("doctor", "--json").out)["findings"]
        (found,) = [each for each in findings if each["subject"] == "telemetry"]
        return found["level"], found["message"]

    send(server, span(1, {}, "my.tool"), span(2, {}, "my.tool"))
    assert finding() == ("note", "shop: 2 of 2 spans gave no step or retrieval: my.tool (2)")

    send(server, span(3, tool("stock")))
    assert finding() == ("ok", "shop: 2 of 3 spans gave no step or retrieval: my.tool (2)")
