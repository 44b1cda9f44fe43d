"""Blame on a real history: python -m benchmarks.blame CLONE TRANSCRIPTS

CLONE is a clone of entireio/cli, and TRANSCRIPTS a folder with one transcript for each of its
sessions. The commits' `Entire-Checkpoint` trailers are the answer key, which only this benchmark
reads.

A line counts if it has 12 characters other than white space and is in no lock file. It is certain
if a file tool added it to that path only in sessions that the trailer names. The rules were tuned
on the commits whose hash starts with 0 to 7, and the others are held out.
"""

import argparse
import contextlib
import json
import re
import subprocess
import time
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import msgspec

from benchmarks.measuring import Bench, ask, command_cost, command_ms, throwaway_home
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings
from thoughtgraph.ledger import Event

CHECKPOINTS = "origin/entire/checkpoints/v1"
LOCK_FILE = re.compile(r"(\.lock|go\.sum|-lock\.(json|yaml))$")
TIMED_FILE = "cmd/entire/cli/strategy/manual_commit_hooks.go"


def git(*arguments):
    return subprocess.check_output(["git", *arguments]).decode(errors="replace")


def squeezed(text):
    return "".join(text.split())


def letters(text):
    return re.sub(r"[\W_]+", "", text)


def tool_calls(value):
    """Sub-agents' calls are nested in their parent's records."""
    if isinstance(value, dict) and value.get("type") == "tool_use":
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from tool_calls(each)


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


class Transcripts:
    """What the sessions' tool calls held, read without the product."""

    def __init__(self, folder):
        self.first = float("inf")
        # For each line without white space: the time, path and session of each edit that added it.
        self.added = defaultdict(list)
        # The letters and digits of each session's tool input, and of the patches in its results.
        self.held, self.shown = defaultdict(str), defaultdict(str)
        self.names = {file.stem for file in folder.glob("*.jsonl")}
        # One session's file can start with the records of another, which keep their own id.
        self.files_of = defaultdict(set)
        for file in sorted(folder.glob("*.jsonl")):
            for line in file.open(errors="replace"):
                with contextlib.suppress(ValueError, KeyError):
                    if '"tool_use"' in line or '"structuredPatch"' in line:
                        self._read(file.stem, json.loads(line))

    def _read(self, name, record):
        at = datetime.fromisoformat(record["timestamp"]).timestamp()
        self.first = min(self.first, at)
        self.files_of[record.get("sessionId", name)].add(name)
        patches = record.get("toolUseResult")
        if isinstance(patches, dict):
            self.shown[name] += letters("".join(texts_in(patches.get("structuredPatch"))))
        for call in tool_calls(record.get("message") or record.get("data")):
            given = call["input"]
            self.held[name] += letters("".join(texts_in(given)))
            if call["name"] in ("Edit", "MultiEdit", "Write"):
                for change in given.get("edits") or [given]:
                    old = set(map(squeezed, change.get("old_string", "").split("\n")))
                    new = change.get("new_string") or change.get("content") or ""
                    for line in set(map(squeezed, new.split("\n"))) - old:
                        self.added[line].append((at, given["file_path"], name))

    def writers(self, path, line, before):
        edits = self.added.get(squeezed(line), ())
        return {name for at, file, name in edits if at <= before and file.endswith(f"/{path}")}

    def has(self, texts, session, line):
        return any(letters(line) in texts[name] for name in self.files_of[session])


def named_sessions(known):
    """The sessions that each commit's trailer names, and the commit's time."""
    files = defaultdict(list)
    for row in git("ls-tree", "-r", "-l", CHECKPOINTS).splitlines():
        *_, size, path = row.split(maxsplit=4)
        # A checkpoint whose transcript is missing from the clone names no session that we have.
        if path.endswith("/full.jsonl") and size.isdigit():
            files[path[:2] + path[3:13]].append(path.replace("full.jsonl", "metadata.json"))
    found = {}
    for entry in git("log", "--no-merges", "-z", "--format=%H %ct %B").split("\0")[:-1]:
        commit, at, message = entry.split(" ", 2)
        checkpoints = re.findall(r"^Entire-Checkpoint: (\w{12})", message, re.MULTILINE)
        paths = [f"{CHECKPOINTS}:{path}" for each in checkpoints for path in files[each]]
        names = set(re.findall(r'"session_id": *"(.+?)"', git("show", *paths))) if paths else set()
        if names & known:
            found[commit] = names, int(at)
    return found


def score(transcripts, commits):
    """Counts, for each half of the commits, and the lines that were missed."""
    counts, missed = defaultdict(Counter), []
    for line in ask("blame", *(f"--commit={commit}" for commit in commits)):
        if len(squeezed(line["text"])) < 12 or LOCK_FILE.search(line["path"]):
            continue
        names, at = commits[line["commit"]]
        writers = transcripts.writers(line["path"], line["text"], at)
        names = names | {file for name in names for file in transcripts.files_of[name[-36:]]}
        certain = bool(writers) and writers <= names
        right = bool(({line["session"]} | transcripts.files_of[line["session"]]) & names)
        asked = line["session"], line["text"]
        untyped = bool(line["session"]) and not transcripts.has(transcripts.held, *asked)
        false = untyped and not transcripts.has(transcripts.shown, *asked)
        own = {"all": 1, "right": right, "certain": certain, "certain right": certain and right}
        own |= {"false": false, "untyped": untyped, "given": bool(line["session"])}
        for half in ("all commits", "tuned on" if line["commit"] < "8" else "held out"):
            counts[half].update(own)
        if (false or not right) and line["commit"] < "8":
            missed.append(line | {"certain": certain, "false": false})
    return counts, missed


def older_lines_given(first):
    """How many lines at HEAD are older than the first session, and how many of those get one."""
    times = dict(line.split() for line in git("log", "--format=%H %ct").splitlines())
    text_files = git("grep", "-I", "-l", "").splitlines()
    old = [line for line in ask("blame", *text_files) if int(times[line["commit"]]) < first]
    return len(old), sum(bool(line["session"]) for line in old)


def repeat_edits(times):
    """Stores each edit and its step again in new sessions, so that every line has more rivals."""
    with Services(load_settings()) as services:
        with services.ledger.read() as db:
            rows = db.rows(
                "SELECT seq, kind, body, at, source, agent, session, call_id FROM events"
                " WHERE kind IN ('checkout', 'repository') OR (kind IN ('step', 'edit')"
                " AND call_id IN (SELECT call_id FROM edits)) ORDER BY seq"
            )
        bodies = services.ledger.config.bodies
        for copy in range(1, times):
            events = [
                Event(
                    _varied(msgspec.json.decode(body, type=bodies[kind]), copy),
                    at + copy, source, str(seq), agent, f"{copy}-{session}",
                    call_id and f"{copy}-{call_id}",
                )
                for seq, kind, body, at, source, agent, session, call_id in rows
            ]  # fmt: skip
            services.ledger.append(events)


def _varied(body, copy):
    """Equal edits would be aligned only once."""
    for hunk in getattr(body, "hunks", ()):
        hunk.added += [" " * copy] if hunk.added else []
    return body


def time_blame(bench, label):
    plain = command_ms("git", "blame", TIMED_FILE, runs=5)
    for name, command in (("blame", ("blame", TIMED_FILE)), ("why", ("why", f"{TIMED_FILE}:1000"))):
        more = command_ms("thoughtgraph", *command, runs=5) - plain
        bench.figure(
            f"{name} beyond git blame ({plain:.0f} ms), {label}", more, "ms CPU", under=300
        )


def time_peer(bench, transcripts):
    if folder := bench.peer("ai-blame", "ai-blame==0.5.3"):
        command = [folder / "ai-blame", "blame", TIMED_FILE, "--trace-dir", transcripts]
        seconds, _ = command_cost(*command, "--no-cache")
        bench.figure("ai-blame of that file", 1000 * seconds, "ms CPU")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.blame")
    parser.add_argument("clone", type=lambda path: Path(path).absolute())
    parser.add_argument("transcripts", type=lambda path: Path(path).absolute())
    parser.add_argument("--peers", type=lambda path: Path(path).absolute())
    parser.add_argument("--missed", type=argparse.FileType("w"), help="list the tuning half's")
    options = parser.parse_args()
    bench, transcripts = Bench(1, options.peers), Transcripts(options.transcripts)
    with throwaway_home():
        ask("import", options.transcripts)
        _grouping(bench, "outside any clone")
        with contextlib.chdir(options.clone):
            _grouping(bench, "inside a clone")
            started = time.perf_counter()
            counts, missed = score(transcripts, named_sessions(transcripts.names))
            bench.figure("blaming every commit", time.perf_counter() - started, "s")
            for half, count in sorted(counts.items()):
                _accuracy(bench, half, count)
            old, given = older_lines_given(transcripts.first)
            bench.figure(f"given, of {old:,} lines older than any session", given, under=1)
            time_blame(bench, "this history")
            time_peer(bench, options.transcripts)
            repeat_edits(10)
            time_blame(bench, "10 times the edits")
    if options.missed:
        json.dump(missed, options.missed)


def _grouping(bench, where):
    names = Counter(session["repository"] for session in ask("sessions"))
    largest = max(count for name, count in names.items() if name)
    bench.figure(
        f"sessions in one repository, {where}", 100 * largest / names.total(), "%", over=95
    )


def _accuracy(bench, half, count):
    print(f"{half}: {count['all']:,} lines, {count['certain']:,} of them certain")
    certain = 100 * count["certain right"] / count["certain"]
    bench.figure("certain lines given to a named session", certain, "%", over=98)
    bench.figure(
        "all lines given to a named session", 100 * count["right"] / count["all"], "%", over=79
    )
    bench.figure(
        "given, but not whole in any tool input", 100 * count["untyped"] / count["all"], "%"
    )
    bench.figure("given to any session", 100 * count["given"] / count["all"], "%")
    bench.figure(
        "given to a session that never held them",
        100 * count["false"] / count["all"],
        "%",
        under=0.5,
    )


if __name__ == "__main__":
    main()
