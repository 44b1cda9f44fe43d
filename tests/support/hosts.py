"""Each host's fixtures in tests/fixtures/hosts, and the record that they should give."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.product import ask, hook, write
from thoughtgraph.hosts.registry import built_in

FIXTURES = Path(__file__).parents[1] / "fixtures/hosts"
SECRET = "ghp_" + "Zq7" * 12


def planted(path):
    return path.read_text().replace("PLANTED_SECRET", SECRET)


def history_of(name):
    """The text of each history file, by the place where the host would keep it."""
    place = Path(str(built_in(name).history_places()[0]).replace("*", "srv-shop"))
    folder = FIXTURES / name / "history"
    if folder.with_suffix(".sql").exists():
        return {place: planted(folder.with_suffix(".sql"))}
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return {place / file.relative_to(folder): planted(file) for file in files}


def write_history(name, share=1.0):
    """Write the host's history in the throwaway home, or only the first share of each file."""
    for path, text in history_of(name).items():
        start = text[: round(len(text) * share)]
        if path.suffix == ".db":
            write(path, b"")
            with closing(sqlite3.connect(path)) as db:
                db.executescript("PRAGMA synchronous = OFF;" + start.rpartition("\n")[0])
        else:
            write(path, start)


def send_hooks(name):
    for line in planted(FIXTURES / name / "hooks.jsonl").splitlines():
        hook(json.loads(line), name)


def record():
    """Every session, as lines that a person can compare."""
    lines = []
    for name in sorted(session["id"] for session in ask("sessions")):
        shown = ask("show", name)
        lines += [_line("session", shown, "id agent model project branch title tokens")]
        lines += [_line("  turn", turn, "prompt reply") for turn in shown["turns"]]
        fields = "call_id tool command status exit_code subagent check feedback"
        lines += [_line("  step", step, fields) for step in shown["steps"]]
        lines += [_line("  decision", each, "type options answer") for each in shown["decisions"]]
        others = (each for each in shown["activity"] if each["kind"] != "prompt")
        lines += [_line("  also", each, "kind text") for each in others]
    return [line.replace(Path.home().as_posix(), "~") for line in lines]


def _line(label, view, fields):
    values = (view[field] for field in fields.split())
    shown = (each if isinstance(each, str) else json.dumps(each) for each in values if each)
    return f"{label} {' | '.join(shown)}".replace("\n", "\\n")
