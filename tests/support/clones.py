"""Builds Git repositories, and sessions that edit their files, on one clock."""

import itertools
import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.product import ask, write
from tests.support.transcripts import call, record, result, transcript


class Clock:
    def __init__(self):
        self.now = datetime(2026, 7, 6, 9, tzinfo=UTC)

    def tick(self, **span):
        self.now += timedelta(**span or {"minutes": 1})
        return self.now.isoformat()


class Clone:
    def __init__(self, root, clock, remote=None):
        self.root, self.clock = Path(root), clock
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        if remote:
            self.git("remote", "add", "origin", remote)

    def git(self, *arguments):
        at = self.clock.tick()
        who = {"NAME": "Ada", "EMAIL": "ada@example.com", "DATE": at}
        roles = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
        done = subprocess.run(
            ["git", "-C", self.root, *map(str, arguments)],
            env=os.environ | roles,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, message="Change"):
        """Writes the files as a person would, and commits all that has changed."""
        for path, text in (files or {}).items():
            write(self.root / path, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


class Session:
    """A Claude Code session in `folder`. Its edits are also made in `clone`, if one is given."""

    def __init__(self, name, folder, clock, clone=None, branch="main"):
        self.name, self.folder, self.clock, self.clone = name, str(folder), clock, clone
        self.branch = branch
        self._records, self._calls = [], itertools.count(1)

    def _add(self, made):
        made |= {"cwd": self.folder, "gitBranch": self.branch, "timestamp": self.clock.tick()}
        made["uuid"] = f"{self.name}-{len(self._records)}"
        made["parentUuid"] = self._records[-1]["uuid"] if self._records else None
        self._records.append(made)
        return self

    def asked(self, text):
        return self._add(record(self.name, "user", text, 0))

    def said(self, text):
        return self._add(record(self.name, "assistant", [{"type": "text", "text": text}], 0))

    def step(self, tool, given, output="done", failed=False, **more):
        """With None for `output`, the step has no result."""
        call_id = f"{self.name}-call-{next(self._calls)}"
        self._add(call(self.name, call_id, 0, tool, given))
        if output is not None:
            self._add(result(self.name, call_id, 0, output, failed, **more))
        return self

    def ran(self, command, output="", failed=False):
        return self.step("Bash", {"command": command}, output, failed)

    def read(self, path, text):
        count = len(text.split("\n"))
        file = {"filePath": self._at(path), "content": text, "startLine": 1}
        shown = {"type": "text", "file": file | {"numLines": count, "totalLines": count}}
        return self.step("Read", {"file_path": self._at(path)}, text, toolUseResult=shown)

    def wrote(self, path, text, **how):
        if self.clone and not how.get("failed"):
            write(self.clone.root / path, text)
        return self.step("Write", {"file_path": self._at(path), "content": text}, **how)

    def edited(self, path, old, new, **how):
        if self.clone and not how.get("failed"):
            file = self.clone.root / path
            assert old in file.read_text()
            write(file, file.read_text().replace(old, new))
        given = {"file_path": self._at(path), "old_string": old, "new_string": new}
        return self.step("Edit", given, **how)

    def saved(self):
        return transcript(Path.home() / f"{self.name}.jsonl", *self._records)

    def imported(self):
        ask("import", self.saved())
        return self

    def _at(self, path):
        return path if path.startswith("/") else f"{self.folder}/{path}"
