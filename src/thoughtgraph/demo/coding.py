"""The demo's coding story: a line of code, the load that it drew on, and the note behind that.

The transcript is invented. The load, the import, the links and the correction are the real ones.
"""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.context.policy import LoadWishes, Policy
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.settings import Limits
from thoughtgraph.core.times import SECOND, format_time
from thoughtgraph.demo.scripted_session import ScriptedSession, project_of
from thoughtgraph.vault.write import claims

SESSION = "double-refunds"

_AGENT = "claude-code"
_FILE = "billing/refunds.py"
_SUPPORT = "Gateway support"
_NOTE = "The gateway remembers a refund's key for 86400 seconds"
_CALL = "    return gateway.refund(order.charge, order.total)\n"
_BEFORE = f'''\
"""Pays a customer back."""

from billing import gateway


def refund(order):
{_CALL}'''
_SLEEPING = f"    time.sleep(5)\n{_CALL}"
_KEYED = """\
    key = f"refund-{order.id}"
    return gateway.refund(order.charge, order.total, idempotency_key=key)
"""
_RETRY = '''\
def retry(order, now):
    """After a day, a person looks first."""
    if now - order.refund_asked_at > 86400:
        return review_queue.add(order)
    return refund(order)


def refund(order):
'''
_FAILED = f"{_FILE}:7: AssertionError: refunded 2 times\n=== 1 failed, 11 passed in 0.4s ==="
_REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected."
    " To tell you how to proceed, the user said:\nNo sleeping in the request thread."
)


class _Transcript:
    """Builds a transcript in Claude Code's format."""

    def __init__(self, services: Services, project: Path) -> None:
        self._clock, self.project = services.clock, project
        title = {"type": "custom-title", "customTitle": "Stop the double refunds"}
        self.records: list[dict[str, Any]] = [title | {"sessionId": SESSION}]

    def add(self, role: str, content: object) -> None:
        number = len(self.records)
        self.records.append(
            {
                "type": role,
                "sessionId": SESSION,
                "uuid": f"{SESSION}-line-{number}",
                "parentUuid": self.records[-1].get("uuid"),
                "timestamp": format_time(self._clock()),
                "cwd": str(self.project),
                "message": {"role": role, "content": content},
            }
        )

    def say(self, text: str) -> None:
        self.add("assistant", [{"type": "text", "text": text}])

    def call(self, tool: str, **given: str) -> str:
        """Returns the call's id."""
        name = f"{SESSION}-{len(self.records)}"
        self.add("assistant", [{"type": "tool_use", "id": name, "name": tool, "input": given}])
        return name

    def result(self, call: str, output: str, *, failed: bool = False) -> None:
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self.add("user", [block])

    def edit(self, before: str, old: str, new: str) -> str:
        """Returns the file's new text."""
        path = str(self.project / _FILE)
        self.result(self.call("Edit", file_path=path, old_string=old, new_string=new), "Updated.")
        self.records[-1]["toolUseResult"] = {"originalFile": before}
        return before.replace(old, new)


def play(services: Services) -> str:
    """Returns the line that rests on the wrong note, as `PATH:LINE`."""
    project = project_of(services, "shop")
    shutil.copytree(Path(__file__).parent / "refunds", project, dirs_exist_ok=True)
    (project / _FILE).parent.mkdir(exist_ok=True)
    _commit(services, project, _BEFORE, "Add refunds")
    claim = _take_the_note(services)
    transcript = _Transcript(services, project)
    code = _work(services, transcript)
    _commit(services, project, code, "Make refunds safe to retry")
    file = services.settings.home / f"{SESSION}.jsonl"
    write_whole(file, "".join(json.dumps(each) + "\n" for each in transcript.records).encode())
    importer = services.importer()
    importer.read(file)
    importer.finish()
    services.update_repositories(str(project))
    _correct_the_note(services, claim)
    number = code[: code.index("86400")].count("\n") + 1
    return f"{project / _FILE}:{number}"


def _commit(services: Services, project: Path, code: str, message: str) -> None:
    """Without Git the story still plays, and only blame is missing."""
    write_whole(project / _FILE, code.encode())
    if not shutil.which("git"):
        return
    # The user's own Git settings, hooks and identity must play no part.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    who = {"NAME": "Demo", "EMAIL": "demo@example.com"}
    who["DATE"] = f"{services.clock() // SECOND + 1} +0000"
    for role, (name, text) in product(("AUTHOR", "COMMITTER"), who.items()):
        environment[f"GIT_{role}_{name}"] = text
    for arguments in (["init"], ["add", "--force", "."], ["commit", "-m", message]):
        command = ["git", *arguments]
        subprocess.run(command, cwd=project, env=environment, capture_output=True, check=True)


def _work(services: Services, chat: _Transcript) -> str:
    """Returns the code as the session left it."""
    path = str(chat.project / _FILE)
    chat.add("user", "Refunds are paid twice when the gateway times out. Make them safe to retry.")
    chat.result(chat.call("Bash", command="pytest tests/billing"), _FAILED, failed=True)
    chat.result(chat.call("Grep", pattern="gateway.refund"), _FILE)
    chat.result(chat.call("Read", file_path=path), _BEFORE)
    chat.result(chat.call("Read", file_path=str(chat.project / "billing/gateway.py")), "…")
    tried = chat.call("Edit", file_path=path, old_string=_CALL, new_string=_SLEEPING)
    chat.result(tried, _REJECTED, failed=True)

    task = "retry a refund after a gateway timeout"
    call = chat.call("mcp__thoughtgraph__load_context", task=task)
    caller = Caller(_AGENT, "demo", SESSION, "named", call, cwd=str(chat.project))
    limits = Limits(manifests=(str(chat.project / "knowledge.yaml"),), max_units=2)
    loader = replace(services.loader(caller), policy=Policy(limits, chat.project))
    chat.result(call, msgspec.json.encode(loader.load(LoadWishes(task=task))).decode())

    chat.say("The guide says to send the same key on every retry.")
    code = chat.edit(_BEFORE, _CALL, _KEYED)
    code = chat.edit(code, "import gateway\n", "import gateway, review_queue\n")
    chat.say("A retry is safe only while the gateway still knows the key.")
    code = chat.edit(code, "def refund(order):\n", _RETRY)
    chat.result(chat.call("Bash", command="pytest tests/billing"), "=== 12 passed in 0.4s ===")
    chat.say("A retry now sends the same key. After a day, the refund goes to a person instead.")
    return code


def _take_the_note(services: Services) -> str:
    """Returns the id of the claim that will prove wrong."""
    session = ScriptedSession(services, _AGENT, "gateway-notes", "Note what gateway support said")
    told = claims.Remembering(
        attribution=_SUPPORT,
        excerpt="We remember a refund's key for 86400 seconds.",
        items=[claims.Memory(text=_NOTE)],
    )
    return str(session.vault("vault_remember", "the call", claims.remember, told)["items"][0]["id"])


def _correct_the_note(services: Services, claim: str) -> None:
    prompt = "Support wrote back about the refund keys. Correct the note"
    session = ScriptedSession(services, _AGENT, "gateway-correction", prompt)
    said = "A charge's key lasts a day, but a refund's key lasts 3600 seconds."
    letter = session.save(
        "page",
        title="Letter from gateway support",
        type="note",
        body="On how long a key lasts.\n",
        source={"text": said, "attribution": _SUPPORT},
    )
    evidence = session.quoting(letter, "a refund's key lasts 3600 seconds")
    reason = "A day holds for charges, and only an hour for refunds"
    session.correct(claim, _NOTE.replace("86400", "3600"), reason, evidence, _SUPPORT)
