"""Writes a Claude Code session turn by turn, with ids, parents and times filled in."""

import subprocess
from itertools import count

from tests.support import transcripts as t
from tests.support.product import ask, write

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was"
    " a file edit, the new_string was NOT written to the file). "
)


class Chat:
    def __init__(self, session="s", cwd="/app", start=0):
        self.session, self.cwd, self.records, self._seconds = session, cwd, [], count(start)

    def add(self, kind, content, **more):
        parent = next((r["uuid"] for r in reversed(self.records) if "uuid" in r), None)
        record = t.record(self.session, kind, content, next(self._seconds), parentUuid=parent)
        self.records.append(record | {"cwd": self.cwd} | more)
        return self.records[-1]

    def prompt(self, text, **more):
        return self.add("user", text, **more)

    def reply(self, text, usage=None, reply_id=None, model="model-a", **more):
        record = self.add("assistant", [{"type": "text", "text": text}], **more)
        record["message"] |= {"id": reply_id, "model": model, "usage": usage}
        return record

    def step(self, call_id, tool, given, output="done", failed=False, details=None, **more):
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
        self.add("assistant", [block], **more)
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output}
        self.add("user", [block | {"is_error": failed}], toolUseResult=details, **more)

    def read(self, call_id, path, text, **more):
        lines = text.count("\n") + 1
        file = {"content": text, "startLine": 1, "numLines": lines, "totalLines": lines}
        given = {"file_path": f"{self.cwd}/{path}"}
        self.step(call_id, "Read", given, text, details={"file": file}, **more)

    def edit(self, call_id, path, old, new, before=None, **more):
        given = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        self.step(call_id, "Edit", given, details={"originalFile": before}, **more)

    def rejected_edit(self, call_id, path, old, new, words=None):
        ending = f"To tell you how to proceed, the user said:\n{words}" if words else "STOP."
        self.edit(call_id, path, old, new, output=REJECTED + ending, failed=True)

    def run(self, call_id, command, output="", exit_code=0):
        shown = f"Exit code {exit_code}\n{output}" if exit_code else output
        self.step(call_id, "Bash", {"command": command}, shown, failed=bool(exit_code))

    def queue(self, operation, content=None):
        stamp = t.record("", "", "", next(self._seconds))["timestamp"]
        record = {"type": "queue-operation", "operation": operation, "sessionId": self.session}
        self.records.append(record | {"timestamp": stamp, "content": content})

    def save(self, path=None):
        return t.transcript(path or f"{self.session}.jsonl", *self.records)

    def shown(self):
        ask("import", self.save())
        return ask("show", self.session)


def commit(day, files):
    """In the working folder, at noon on that day of July 2026."""
    for name, text in files.items():
        write(name, text)
    dates = f"GIT_AUTHOR_DATE=2026-07-{day:02}T12:00Z GIT_COMMITTER_DATE=2026-07-{day:02}T12:00Z"
    git = f"{dates} git -c user.name=Dev -c user.email=dev@example.com commit -qm 'Day {day}'"
    subprocess.run(f"git init -q && git add -A && {git}", shell=True, check=True)


def sections(*arguments):
    """Each section of an answer by its title, with each fact and its notes as one text."""
    return {
        each["title"]: [" ".join([fact["text"], *fact.get("notes", [])]) for fact in each["facts"]]
        for each in ask(*arguments)["sections"]
    }


def refund_story(chat):
    """A failing test, a guide, a rejected try, the mend, and a passing test."""
    chat.prompt("Refunds are paid twice when the gateway times out. Follow the payments guide.")
    failure = "refunds.py:2: AssertionError: 2 charges\n=== 1 failed in 0.1s ==="
    chat.run("red", "pytest | tail", failure)
    chat.read(
        "guide", "docs/payments.md", "# Payments\nSend the same idempotency_key on a retry.\n"
    )
    before = "def refund(order):\n    return gateway.charge(order)\n"
    old = "gateway.charge(order)"
    chat.rejected_edit("try", "refunds.py", old, f"sleep(5) or {old}", "no sleeping in the thread")
    new = "gateway.charge(order, idempotency_key=order.id)"
    chat.edit("mend", "refunds.py", old, new, before)
    chat.run("green", "pytest | tail", "=== 1 passed in 0.1s ===")
    chat.reply("Retries now reuse the key.")
    return before, before.replace(old, new)
