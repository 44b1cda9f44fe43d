"""Marked words are planted in private places, and every kind of caller tries every way to them.

Routes, tools and CSTP methods are read from the product, so a new one is tried without being named.
"""

import re
import tarfile
from urllib.parse import quote, urlencode

import msgspec
import pytest

from tests.releases import FOLDER
from tests.support.cstp import Cstp, texts
from tests.support.product import ask, bearer, configure, run, token, write
from tests.support.transcripts import REJECTED, call, prompt, record, result, transcript
from tests.support.vaults import Vault
from tests.surface import routes
from thoughtgraph.client import Session
from thoughtgraph.decisions.cstp.methods import METHODS
from thoughtgraph.mcp.groups import GROUPS, tools_in
from thoughtgraph.mcp.tools import schema_of
from thoughtgraph.web.views.questions import _QUESTIONS

# Each marked word stands beside this one, which callers may search for.
WORD = "kettle"
MARK = re.compile("zq([a-z]+)zq")
OF_ALICE = {"claim", "query", "task", "command", "thought"}
OF_THE_CHAT = {"chatclaim"}
OF_THE_HOST = {"prompt", "reply", "feedback", "answer", "edit", "hostcommand"}


def marked(name):
    return f"{WORD} zq{name}zq"


def import_host_session():
    edit = {"file_path": "/app/pot.py", "old_string": "a", "new_string": marked("edit")}
    asked = {"questions": [{"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}]}
    answered = asked | {"answers": {"Which?": marked("answer")}}
    path = transcript(
        "host.jsonl",
        prompt("host", marked("prompt")),
        call("host", "c1", 1, given={"command": f"echo {marked('hostcommand')}"}),
        result("host", "c1", 2, REJECTED + marked("feedback"), failed=True),
        call("host", "c2", 3, "AskUserQuestion", asked),
        result("host", "c2", 4, toolUseResult=answered),
        call("host", "c3", 5, "Edit", edit),
        result("host", "c3", 6),
        record("host", "assistant", [{"type": "text", "text": marked("reply")}], 7),
    )
    ask("import", path)


def plant(server, alice, chat):
    """Returns the ids of what was planted, which an outsider is assumed to have guessed."""
    import_host_session()
    in_chat = Vault("alice", "work", url=server.url, token=chat)
    chat_claim = in_chat.claim(marked("chatclaim"))
    in_chat.found(WORD)
    vault = Vault("alice", "work", url=server.url, token=alice)
    claim = vault.claim(marked("claim"))
    vault.found(marked("query"), mode="any")
    vault.session.load(marked("task"))
    decision = vault.session.decide(f"Buy a {WORD}")["id"]
    vault.found(marked("query"), mode="any")
    vault.session.think(marked("thought"))
    with vault.session as session, session.call("Bash", marked("command"), call_id="w1"):
        pass
    shown = ask("show", "work")
    found = [each["id"] for each in ask("show", "host")["decisions"]]
    things = [
        WORD,
        claim,
        chat_claim,
        decision,
        "work",
        "host",
        "w1",
        "pot.py",
        "host#1",
        found[-1],
    ]
    return {
        "things": [*things, shown["traces"][0]["id"]],
        "decision": decision,
        "node": shown["decisions"][0]["node"],
        "vault": ask("vault", "status", "--agent", "alice")["vault"],
    }


def arguments_for(schema, things):
    """For each thing, the required arguments; and for the first things, each choice too."""
    fields = schema.get("properties", {})
    names = [name for name in ("id", "query", "thing", "search", "task") if name in fields]
    choices = [{name: each} for name in fields for each in fields[name].get("enum", ())]
    switches = {name: True for name in fields if fields[name].get("type") == "boolean"}
    tried = []
    for number, thing in enumerate(things):
        needed = {name: value_for(fields[name], thing) for name in schema.get("required", ())}
        for more in (switches, {}, *choices) if number < 3 else (switches,):
            tried.append(needed | more | dict.fromkeys(names, thing))
            tried += [needed | more] if number == 0 else []
    return list({repr(each): each for each in tried}.values())


def value_for(field, thing):
    by_type = {"string": thing, "array": [], "object": {"description": thing}}
    return field["enum"][0] if "enum" in field else by_type.get(field.get("type"), 1)


def tool_requests(planted):
    """The tools that only read come first, before any other has changed what was planted."""
    things = planted["things"]
    for tool in sorted(tools_in(GROUPS), key=lambda tool: not tool.read_only):
        for given in arguments_for(tool.schema(), things if tool.read_only else things[3:4]):
            yield "POST", f"/v1/tools/{tool.name}", given


def cstp_requests(planted):
    for name, (shape, _) in METHODS.items():
        for given in arguments_for(schema_of(shape), [WORD, planted["decision"]]):
            yield "POST", "/cstp", {"id": 1, "method": f"cstp.{name}", "params": given}


def route_requests(planted):
    place = {"agent": "alice", "vault": planted["vault"]}
    place |= {f"p.{name}": value for name, value in place.items()}
    names = ("thing", "q", "record", "p.record", "sessionId")
    queries = [{}, place | {"p.view": "search", "p.q": WORD}, {"node": planted["node"]}]
    queries += [place | dict.fromkeys(names, each) | {"steps": 1} for each in planted["things"]]
    queries += [{"session": each, "run": 1} for each in ("work", "host")]
    for pattern, methods in routes().items():
        fillers = _QUESTIONS if "{question}" in pattern else planted["things"]
        paths = {re.sub(r"\{\w+\}", quote(each), pattern) for each in fillers}
        few = len(paths) > 1 and "{question}" not in pattern
        for path in sorted(paths):
            for query in queries[:3:2] if few or "GET" not in methods else queries:
                yield "GET" if "GET" in methods else "POST", f"{path}?{urlencode(query)}", {}


def marks_shown(server, secret, requests):
    """Each mark in a reply, with a request that brought it."""
    headers = (bearer(secret) if secret else {}) | {"x-session-id": "work"}
    found, closed = {}, set()
    for method, path, body in requests:
        if (route := path.partition("?")[0]) in closed:
            continue
        sent = {"json": body} if method == "POST" else {}
        with server.http.stream(method, path, headers=headers, **sent) as reply:
            endless = "event-stream" in reply.headers.get("content-type", "")
            text = "" if endless else reply.read().decode(errors="replace")
        if "access.foreign-session" in text:
            del headers["x-session-id"]
        assert reply.status_code < 500, (path, body)
        found = dict.fromkeys(MARK.findall(text), (path, body)) | found
        # This kind of token is refused there, whatever it asks for.
        if reply.status_code == 401 or re.search("needs an (agent|operator)", text):
            closed.add(route)
    return found


@pytest.fixture
def alice():
    return token("--agent", "alice")


@pytest.fixture
def chat():
    return token("--agent", "alice", "--conversation", "chat:1")


def test_no_route_tool_or_method_shows_a_caller_what_is_not_theirs(serve, alice, chat):
    configure("[inspector.roles]\nsupport = ['bob']\n")
    write("knowledge.yaml", f"project: p\nunits: [{{id: guide, path: a.md, intent: {WORD}}}]")
    write("a.md", "Fill it first.")
    server = serve("--tools", ",".join(GROUPS))
    planted = plant(server, alice, chat)
    requests = [*route_requests(planted), *cstp_requests(planted), *tool_requests(planted)]
    reading = [each for each in requests if not re.search("recordDec|preAction", str(each[2]))]
    reading = reading[: [path for _, path, _ in reading].index("/v1/tools/vault_remember")]
    bob = token("--agent", "bob")
    Cstp(server, secret=bob, session="host").think("I was here")
    outsiders = {
        "nobody": None,
        "another agent": bob,
        "another conversation": token("--agent", "alice", "--conversation", "chat:2"),
        "a role for another agent": token("--scope", "operator.admin", "--role", "support"),
    }
    for name, secret in outsiders.items():
        assert marks_shown(server, secret, requests) == {}, name

    # These show that the requests do reach what was planted.
    assert marks_shown(server, chat, requests).keys() == OF_THE_CHAT
    assert marks_shown(server, alice, reading).keys() == OF_ALICE
    host = token("--agent", "claude-code")
    assert marks_shown(server, host, list(tool_requests(planted))).keys() == OF_THE_HOST
    shown = marks_shown(server, token("--scope", "operator.read"), requests).keys()
    assert shown | {"edit"} == OF_ALICE | OF_THE_HOST


def test_reports_and_exports_of_a_session_hold_only_that_session(server, alice, chat):
    plant(server, alice, chat)
    exports = ("export --session", "export --format csv --session")
    for command in ("report", "report --markdown", "show", "show --json", *exports):
        for session, allowed in (("work", OF_ALICE), ("host", OF_THE_HOST)):
            shown = set(MARK.findall(run(*command.split(), session).out))
            assert shown, command
            assert shown <= allowed, command


@pytest.mark.both_engines
def test_a_conversation_and_its_agent_each_take_only_their_own_inputs(server, alice, chat):
    private, in_chat = Cstp(server, secret=alice), Cstp(server, secret=chat)
    private.think("mine")
    in_chat.think("ours")
    assert texts(in_chat.decide(requestId="same")) == ["ours"]
    assert texts(private.decide(requestId="same")) == ["mine"]


@pytest.mark.both_engines
def test_another_agent_sees_that_private_inputs_were_there_and_no_more(server, alice, chat):
    planted = plant(server, alice, chat)
    own, theirs = (
        Cstp(server, agent)("getDecision", id=planted["decision"])["decision"]["deliberation"]
        for agent in ("alice", "bob")
    )
    assert [each["id"] for each in theirs["inputs"]] == [each["id"] for each in own["inputs"]]
    assert [(each["text"], each["found"], each["private"]) for each in theirs["inputs"]] == [
        ("Read the vault (private)", [], True),
        ("Loaded documents (private)", [], True),
    ]
    assert own["convergence"]["on"]
    assert theirs["convergence"] == {"converged": True, "on": []}
    assert "private" not in msgspec.json.encode(own).decode()


@pytest.mark.both_engines
def test_an_agent_reads_a_hosts_session_only_if_the_host_recorded_its_call(server):
    import_host_session()
    bob = Cstp(server, "bob", session="host")

    def why():
        return server.post("/v1/tools/why", json={"thing": "pot.py"}, headers=bob.headers)

    bob.think("I only know the session's id")
    assert why().status_code == 404
    bob.headers["x-call-id"] = "c1"
    bob.think("This is the call that the host recorded")
    assert marked("prompt") in why().text


def test_decisions_that_an_earlier_release_stored_are_filtered_too(home):
    with tarfile.open(FOLDER / "0.1.0.tar.xz") as archive:
        archive.extractall(home.parent, filter="data")

    def found(agent, name):
        with Session(agent) as session:
            made = session.tool("get_decision", id=name)["decision"]
        inputs = made["deliberation"]["inputs"]
        return [
            hit for each in inputs if each["type"] in ("trace", "read") for hit in each["found"]
        ]

    (made, *_) = ask("decisions", "list", "--agent", "incident-response")
    assert found("incident-response", made["id"])
    assert found("someone-else", made["id"]) == []
