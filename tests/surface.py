"""What users' programs can depend on, read from the product. `make docs` writes it down."""

import ast
import importlib
import inspect
import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path
from unittest import mock

import click
import msgspec

from tests.support.product import Server, bearer, run, token
from thoughtgraph.app.services import Services
from thoughtgraph.cli.help import EXAMPLES, GROUPS
from thoughtgraph.cli.main import thoughtgraph
from thoughtgraph.core.settings import Config, Settings
from thoughtgraph.demo.player import play
from thoughtgraph.http.server import create_app
from thoughtgraph.mcp import groups
from thoughtgraph.web.routes import web_routes

ROOT = Path(__file__).parent.parent
SOURCES = sorted((ROOT / "src").rglob("*.py"))
PACKAGES = ("client", "errors", "gates", "kcp", "manifest")


def commands(group=thoughtgraph, path="thoughtgraph"):
    yield path, group
    order = [name for names in GROUPS.values() for name in names]
    children = getattr(group, "commands", {})
    for name in sorted(children, key=order.index if group is thoughtgraph else None):
        yield from commands(children[name], f"{path} {name}")


def routes():
    with tempfile.TemporaryDirectory() as home:
        app = create_app(Services(Settings(Path(home))), "127.0.0.1", [], web_routes())
    return {re.sub(r":path", "", route.path): route.methods or {"POST"} for route in app.routes}


def settings(section=Config, prefix=""):
    for field in msgspec.structs.fields(section):
        if inspect.isclass(field.type) and issubclass(field.type, msgspec.Struct):
            yield from settings(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name


def variables():
    text = "".join(path.read_text() for path in SOURCES)
    return set(re.findall(r'"((?:THOUGHTGRAPH|CSTP|GUARDRAILS)_[A-Z_]*[A-Z])"', text))


def error_codes():
    """Those that are written out where an error is made."""
    found = set()
    for path in SOURCES:
        text = path.read_text()
        found.update(re.findall(r'"error": "(\w+\.[\w-]+)"', text))
        for call in (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)):
            name = ast.unparse(call.func)
            words = [str(each.value) for each in call.args[:2] if isinstance(each, ast.Constant)]
            if (
                name == "refusal"
                and "vault" in path.parts
                and isinstance(call.args[0], ast.Constant)
            ):
                found.add(f"vault.{words[0]}")
            elif re.search("Error$|^refusal$|^Problem$", name):
                found.update(word for word in words if re.fullmatch(r"[a-z]+\.[a-z-]+", word))
    return found


def python_names():
    for package in PACKAGES:
        module = importlib.import_module(f"thoughtgraph.{package}")
        own = [name for name in vars(module) if not name.startswith("_")]
        for name in getattr(module, "__all__", own):
            value = getattr(module, name)
            members = vars(value) if name == "Session" else {}
            yield from _callable(f"{package}.{name}", value)
            for member in (each for each in members if not each.startswith("_")):
                yield from _callable(f"{package}.{name}.{member}", members[member])


def _callable(name, value):
    yield name
    if inspect.isfunction(value) or name.endswith((".Session", ".Ask")):
        for place, each in enumerate(inspect.signature(value).parameters.values()):
            if each.name != "self":
                position = "" if each.kind == each.KEYWORD_ONLY else f" at {place}"
                yield f"{name}({each.name}{position})"


def json_fields():
    """Of what the commands and the API say of the demo's data, in a throwaway home."""
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, clear=True):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        os.environ.update(HOME=home, THOUGHTGRAPH_HOME=f"{home}/data", PATH=path)
        suggested, story = play(Path(home, "data")), "incident-response-advanced"
        decision, manifest = (
            suggested[0].split()[1],
            f"{home}/data/projects/coding-agent/starter.yaml",
        )
        owner, line = ["--agent", "incident-response"], shlex.split(suggested[-1])[1]
        asked = {
            "sessions": [], "show": [story], "plan": ["tests", "--manifest", manifest],
            "validate": [manifest], "verify": [], "why": [decision], "audit": [],
            "decisions list": [], "decisions show": [decision], "vault status": owner,
            "vault list": owner, "vault search": ["checkout", *owner], "vault history": owner,
            "blame": [line], "search": ["refund"], "tokens": [], "repositories": [],
            "token create": ["--agent", "bot"], "token list": [], "import": [],
        }  # fmt: skip
        for command, arguments in asked.items():
            result = json.loads(run(*command.split(), *arguments, "--json").out)
            yield from _fields(f"json {command} ", result, depth=2)
        server, headers = Server(), bearer(token("--scope", "operator.read"))
        try:
            for route in ("overview", "sessions", f"sessions/{story}", "decisions", "knowledge",
                          "activity?sessionId=handover-notes", "status"):  # fmt: skip
                query = {"p.agent": owner[1]} if route == "knowledge" else None
                result = server.get(f"/api/{route}", headers=headers, params=query).json()
                yield from _fields(f"json /api/{route} ", result, depth=2)
        finally:
            server.kill()


def _fields(prefix, value, depth):
    for each in value if isinstance(value, list) else [value]:
        for key, inner in each.items() if isinstance(each, dict) and depth else ():
            if key.isidentifier():  # Else it is an id.
                yield prefix + key
                yield from _fields(f"{prefix}{key}.", inner, depth - 1)


def surface():
    lines = [f"python {name}" for name in python_names()]
    for path, command in commands():
        lines += [f"command {path}"]
        lines += [f"command {path} {flag}" for each in _options(command) for flag in each.opts]
    lines += [f"route {m} {path}" for path, methods in routes().items() for m in methods - {"HEAD"}]
    for tool in groups.tools_in(groups.GROUPS):
        arguments = [field.encode_name for field in msgspec.structs.fields(tool.arguments)]
        lines += [f"tool {tool.name}", *(f"tool {tool.name} {name}" for name in arguments)]
    lines += [f"setting {name}" for name in settings()]
    lines += [f"variable {name}" for name in variables()]
    return {*lines, *json_fields(), *(f"error {code}" for code in error_codes())}


def command_reference():
    lines = [
        "# Commands",
        "",
        "`make docs` writes this page from the commands' own help. Exit status is 0 on success,"
        " 1 if a",
        "check found something, and 2 for bad usage or input.",
    ]
    for path, command in commands():
        context = click.Context(command, info_name=path)
        usage = " ".join([path, *command.collect_usage_pieces(context)])
        examples = [f"thoughtgraph {each}" for each in EXAMPLES.get(path.split()[:2][-1], ())]
        name = path.removeprefix("thoughtgraph ")
        lines += [
            "",
            f"{'###' if ' ' in name else '##'} {name}",
            "",
            inspect.cleandoc(command.help),
        ]
        lines += ["", "```sh", usage, *examples, "```"]
        if records := list(filter(None, (o.get_help_record(context) for o in _options(command)))):
            lines += ["", "| Option | |", "|---|---|"]
            lines += [f"| `{_cell(flag)}` | {_cell(text)} |" for flag, text in records]
    return "\n".join(lines) + "\n"


def _options(command):
    return [each for each in command.params if isinstance(each, click.Option)]


def _cell(text):
    return text.replace("|", "\\|")


if __name__ == "__main__":
    (ROOT / "docs/reference/commands.md").write_text(command_reference())
    # Lines are only ever added. One that the product has lost stays, and fails the test.
    pinned = ROOT / "tests/surface.txt"
    pinned.write_text(
        "".join(f"{n}\n" for n in sorted(surface().union(pinned.read_text().splitlines())))
    )
