"""Finds and sets thoughtgraph's hooks in a settings file, and leaves the user's own alone."""

import json
import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

from thoughtgraph.admin.connect.jsonfile import JsonFile
from thoughtgraph.admin.connect.programs import words_if_ours
from thoughtgraph.hosts.base import Host


def our_hooks(file: JsonFile) -> Iterator[tuple[tuple[str | int, ...], list[str]]]:
    """Where each of our hooks is, and its command. One that is alone in its group is the group."""
    hooks = file.get(("hooks",))
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for at, group in enumerate(groups) if isinstance(groups, list) else ():
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(handlers, list):
                handlers = [group]
            for inner, handler in enumerate(handlers):
                if words := words_if_ours(handler):
                    within = ("hooks", inner) if len(handlers) > 1 else ()
                    yield ("hooks", event, at, *within), words


def set_hooks(file: JsonFile, wanted: dict[str, list[dict[str, object]]]) -> None:
    def stale() -> tuple[str | int, ...] | None:
        for place, _ in our_hooks(file):
            event = str(place[1])
            if file.get(("hooks", event))[place[2]] not in wanted.get(event, ()):
                return place
        return None

    while place := stale():
        file.remove(place)
    for event, handlers in wanted.items():
        for handler in handlers:
            present = file.get(("hooks", event))
            if not isinstance(present, list) or handler not in present:
                file.add(("hooks", event), handler, to_list=True)


def plugin_text(host: Host, recorder: list[str], enforcer: list[str]) -> str:
    """The plug-in that runs our hooks, for a host that has no hook commands."""
    package = type(host).__module__.rpartition(".")[0]
    source = files(package).joinpath(host.plugin_source).read_text("utf-8")
    for name, command in (("COMMAND", recorder), ("ENFORCE", enforcer)):
        source = source.replace(f"const {name} = []", f"const {name} = {json.dumps(command)}", 1)
    return source


def plugin_commands(text: str | None) -> list[list[str]]:
    """The commands that our plug-in runs. Empty if the text is no plug-in of ours."""
    found = re.findall(r"^const (?:COMMAND|ENFORCE) = (\[.*thoughtgraph-.*\])", text or "", re.M)
    try:
        return [list(map(str, json.loads(each))) for each in found]
    except ValueError:
        return []


def manifest_in(commands: Iterable[list[str]], option: str) -> Path | None:
    """The manifest that an installed hook names, which connecting again keeps."""
    for words in commands:
        if option in words[:-1]:
            return Path(words[words.index(option) + 1]).absolute()
    return None
