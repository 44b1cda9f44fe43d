"""Our hooks among the others in a settings file."""

from collections.abc import Iterator
from pathlib import Path

from thoughtgraph.admin.connect.jsonfile import JsonFile
from thoughtgraph.admin.connect.programs import words_if_ours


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


def connected_manifest(file: JsonFile) -> Path | None:
    """Connecting again without --context keeps the manifest that was given before."""
    for _, words in our_hooks(file):
        if "--manifest" in words[:-1]:
            return Path(words[words.index("--manifest") + 1])
    return None
