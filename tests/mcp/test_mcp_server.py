"""The MCP server as hosts meet it: the handshakes, the list of tools, and bad messages."""

import json
import subprocess
import sys

import jsonschema
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from tests.support.agents import over_http, over_stdio
from tests.support.product import token
from thoughtgraph.mcp.groups import GROUPS, tools_in


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def hello(client="test", version="2025-11-25"):
    about = {"name": client, "version": "1"}
    return request(0, "initialize", protocolVersion=version, capabilities={}, clientInfo=about)


def stateless(version, client="test"):
    about = {"protocolVersion": version, "clientCapabilities": {}, "clientInfo": {"name": client}}
    return {f"io.modelcontextprotocol/{key}": value for key, value in about.items()}


def exchange(*messages, python=()):
    """Sends them all and hangs up. Returns the replies, and standard error."""
    lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    command = [sys.executable, *python, "-m", "thoughtgraph", "mcp"]
    done = subprocess.run(command, input=b"\n".join(lines), capture_output=True, timeout=60)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False), done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_gets_the_same_from_us_as_from_the_sdks_server(server, mode):
    def visit(agent):
        called = [agent.result("query_decisions"), agent.result("get_decision", id="none")]
        called[0].structured_content["queryTimeMs"] = 0
        called[0].content[0].text = ""
        return agent.tools(), called

    with over_stdio(mode=mode) as ours, over_http(server, token("--agent", "bot"), mode) as theirs:
        assert visit(ours) == visit(theirs)


def test_every_revision_that_the_sdk_knows_is_spoken():
    old, new = HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
    replies, _ = exchange(
        *(hello(version=version) for version in (*old, "1999-01-01")),
        request(1, "server/discover", _meta=stateless(new[-1])),
        request(2, "tools/list", _meta=stateless("2999-01-01")),
    )
    *agreed, discovered, refused = replies
    assert [each["result"]["protocolVersion"] for each in agreed] == [*old, old[-1]]
    assert discovered["result"]["supportedVersions"] == list(new)
    assert (refused["error"]["code"], refused["error"]["data"]["supported"]) == (-32022, list(new))


def test_a_bad_message_gets_its_error_and_the_server_goes_on():
    replies, _ = exchange(
        hello(),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        b"\xff{not json",
        b"",
        b"[" * 5000,
        [request(1, "ping")],
        {"jsonrpc": "2.0", "id": 2},
        request("three", "resources/list"),
        request(4, "tools/list", _meta=[]),
        request(5, "ping"),
        request(6, "tools/call"),
    )
    assert [(each["id"], each.get("error", {}).get("code")) for each in replies[1:]] == [
        (None, -32700), (None, -32700), (None, -32600), (2, -32600), ("three", -32601),
        (4, -32602), (5, None), (6, -32602),
    ]  # fmt: skip


def test_calls_that_came_before_the_host_hung_up_are_finished():
    calls = [
        request(n, "tools/call", name="log_decision", arguments={"decision": f"half \ud83d {n}"})
        for n in range(1, 21)
    ]
    replies, _ = exchange(hello(), *calls)
    assert len({each["result"]["structuredContent"]["id"] for each in replies[1:]}) == 20


@pytest.mark.parametrize(("client", "twice"), [("codex-mcp-client", False), ("claude-code", True)])
def test_a_host_that_would_show_a_result_twice_gets_only_the_text(client, twice):
    call = {"name": "list_breakers", "arguments": {}}
    replies, _ = exchange(
        hello(client),
        request(1, "tools/call", **call),
        request(2, "tools/call", **call, _meta=stateless("2026-07-28", client)),
    )
    for reply in replies[1:]:
        assert json.loads(reply["result"]["content"][0]["text"]) == {"breakers": []}
        assert ("structuredContent" in reply["result"]) == twice


def test_the_handshake_imports_neither_the_sdk_nor_the_tools():
    _, imported = exchange(hello(), python=["-X", "importtime"])
    assert "thoughtgraph.mcp.stdio" in imported
    for slow in (
        "mcp_types",
        "pydantic",
        "anyio",
        "thoughtgraph.explain",
        "thoughtgraph.gates",
    ):
        assert slow not in imported


def test_listing_the_tools_imports_nothing_that_only_answers_questions():
    _, imported = exchange(hello(), request(1, "tools/list"), python=["-X", "importtime"])
    assert "thoughtgraph.vault.arguments" in imported
    assert "thoughtgraph.explain" not in imported


def untyped(schema, where):
    if "type" not in schema and "anyOf" not in schema:
        yield where
    inner = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    for name, each in [*schema.get("properties", {}).items(), *enumerate(inner)]:
        yield from untyped(each, f"{where}.{name}")


def test_every_schema_is_valid_and_gives_every_property_a_type():
    for tool in tools_in(GROUPS):
        jsonschema.Draft202012Validator.check_schema(tool.schema())
        assert list(untyped(tool.schema(), tool.name)) == []


def least(schema, text):
    """The smallest value that the schema allows."""
    if schema.get("type") == "object":
        return {
            name: least(schema["properties"][name], text) for name in schema.get("required", ())
        }
    return schema["enum"][0] if "enum" in schema else text


def test_what_a_decision_tools_schema_requires_is_enough():
    with over_stdio("--tools", "decisions") as agent:
        known = agent.call("log_decision", decision="first")["id"]
        for tool in agent.tools():
            given = least(tool.input_schema, known)
            if tool.name == "link_decisions":
                given["target_id"] = agent.call("log_decision", decision="second")["id"]
            agent.call(tool.name, **given)
