"""Makes a small Git repository, and the Claude Code transcript of the session that changed it.

Run it in an empty folder. The story is made up, and docs/tutorial.md asks questions about it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

SESSION = "91d0c3b7-5a2e-4c8f-9b16-7e40d2a6c5f3"
GUIDE = "# Payments\n\nOn a retry, send the same idempotency_key, or the gateway pays twice.\n"
CODE = "TIMEOUT = 5\n\n\ndef refund(order, gateway):\n    return gateway.refund(order.charge)\n"
REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)
records = []


def commit(message, time):
    who = {"NAME": "Example", "EMAIL": "dev@example.com", "DATE": f"2026-07-06T{time}:00Z"}
    roles = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
    for words in (["add", "docs", "refunds.py"], ["commit", "--quiet", "--message", message]):
        subprocess.run(["git", *words], env=os.environ | roles, check=True)


def say(role, content, **more):
    number = len(records)
    records.append({
        "type": role, "sessionId": SESSION, "cwd": os.getcwd(), "gitBranch": "main",
        "uuid": f"m{number}", "parentUuid": f"m{number - 1}" if number else None,
        "timestamp": f"2026-07-06T09:{number:02}:00Z",
        "message": {"role": role, "content": content}, **more,
    })  # fmt: skip


def step(name, tool, given, output, failed=False, **more):
    say("assistant", [{"type": "tool_use", "id": name, "name": tool, "input": given}])
    result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
    say("user", [result], **more)


def edit(name, old, new, rejection=None):
    file = Path("refunds.py").absolute()
    given = {"file_path": str(file), "old_string": old, "new_string": new}
    if rejection:
        step(name, "Edit", given, REJECTED + rejection, failed=True)
    else:
        step(name, "Edit", given, "Updated.", toolUseResult={"originalFile": file.read_text()})
        file.write_text(file.read_text().replace(old, new))


if any(Path(name).exists() for name in (".git", "docs", "refunds.py")):
    sys.exit("Run this in an empty folder.")
subprocess.run(["git", "-c", "init.defaultBranch=main", "init", "--quiet"], check=True)
Path("docs").mkdir()
Path("docs/payments.md").write_text(GUIDE)
Path("refunds.py").write_text(CODE)
commit("Pay refunds", "08:00")

say("user", "Refunds are paid twice when the gateway times out. Please fix it.")
failure = "refunds.py:5: AssertionError: paid 2 times\n=== 1 failed, 11 passed in 0.4s ==="
step("run-1", "Bash", {"command": "pytest | tail"}, failure)
whole = {"file": {"content": GUIDE, "startLine": 1, "numLines": 4, "totalLines": 4}}
guide = {"file_path": os.path.abspath("docs/payments.md")}
step("read-1", "Read", guide, GUIDE, toolUseResult=whole)
call = "gateway.refund(order.charge)"
edit("edit-1", call, f"sleep(5) or {call}", rejection="No sleeping in the request thread.")
edit("edit-2", call, "gateway.refund(order.charge, idempotency_key=order.number)")
step("run-2", "Bash", {"command": "pytest | tail"}, "=== 12 passed in 0.4s ===")
say("assistant", [{"type": "text", "text": "A retry now sends the same key."}])

say("user", "Also give the gateway thirty seconds before we time out.")
edit("edit-3", "TIMEOUT = 5", "TIMEOUT = 30  # seconds")
say("assistant", [{"type": "text", "text": "The timeout is now 30 seconds. All tests pass."}])
commit("Pay each refund once", "10:00")

Path("session.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
