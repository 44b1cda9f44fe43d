"""Follows Codex's tool calls from their start to their result.

A model calls tools directly, or in "code mode" from a script that it gives to the tool `exec`.
A script is no step itself: the calls in it are. Codex writes an item when such a call completes,
under the id that its hooks use. A call that leaves no item is read from the script's source.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from thoughtgraph.hosts.base import fields, json_fields, objects, text, text_of
from thoughtgraph.hosts.codex import outputs
from thoughtgraph.hosts.codex.javascript import tool_calls
from thoughtgraph.hosts.codex.outputs import Outcome
from thoughtgraph.hosts.transcript import Transcript
from thoughtgraph.recorder.tool_calls import arguments_of, command_of

Json = dict[str, Any]

_SCRIPT_HEADER = re.compile(
    r"Script (completed|failed|terminated|running with cell ID (\S+))\n(?:.*\n)?Output:\n*"
)
# What a script printed of a command's result: its exit code, or the id of the running process.
_PRINTED_END = re.compile(r'"(exit_code|session_id)": ?(-?\d{1,10})\b')
_JAVASCRIPT_ERRORS = ("SyntaxError", "TypeError", "ReferenceError", "RangeError")


@dataclass
class _Written:
    """A call as it stands in a script. It may never have run, or have run many times."""

    id: str
    tool: str
    arguments: object
    has_item: bool = False
    # The id of its process, if the script printed that the command was still running.
    process: str | None = None

    @property
    def command(self) -> str:
        return command_of(arguments_of(self.arguments))

    @property
    def is_patch(self) -> bool:
        return self.tool == "apply_patch" or "*** Begin Patch" in self.command


@dataclass
class _Script:
    id: str
    source: str
    calls: list[_Written]
    output: list[str] = field(default_factory=list)
    # The last of its items, if that call could not be started. The script then fails with it.
    unstarted: str | None = None


class Calls:
    """The calls of one rollout."""

    def __init__(self, out: Transcript) -> None:
        self.out = out
        # Whether Codex writes an item for each command that completes.
        self.has_items = False
        # The tool and arguments of each direct call that has no output yet.
        self._open: dict[str, tuple[str, Json]] = {}
        self._known: set[str] = set()
        self._explained: set[str] = set()
        # Scripts that have not ended, by the call whose output will say more, and by cell.
        self._scripts: dict[str, _Script] = {}
        self._cells: dict[str, _Script] = {}
        # Commands that outlived their call, by process id: the call, and the output so far.
        self._processes: dict[str, tuple[str, list[str]]] = {}
        self._unfinished: list[_Written] = []

    def start(self, call_id: str, tool: str, arguments: object) -> None:
        given = arguments_of(arguments)
        if tool == "exec" and isinstance(arguments, str):
            found = enumerate(tool_calls(arguments))
            calls = [_Written(f"{call_id}#{number}", *call) for number, call in found]
            self._scripts[call_id] = _Script(call_id, arguments, calls)
        elif tool == "wait" and (script := self._cells.pop(str(given.get("cell_id")), None)):
            self._scripts[call_id] = script
            self.out.retract(call_id)
        else:
            self._open[call_id] = tool, given
            self._call(call_id, tool, arguments)

    def end(self, call_id: str, output: object) -> None:
        if script := self._scripts.pop(call_id, None):
            return self._read_script_output(script, text_of(output))
        tool, given = self._open.pop(call_id, ("", {}))
        outcome = outputs.outcome_of(output)
        if tool == "write_stdin" and (outcome.process or outcome.exit_code is not None):
            # The exit code is the command's. Looking at the command has not failed.
            self._poll(str(given.get("session_id")), outcome)
            self.out.result(call_id, "ok")
        elif outcome.process:
            self._processes[outcome.process] = call_id, [outcome.output]
        elif call_id not in self._explained and tool:
            reply = (
                json_fields(outcome.output) if tool in ("spawn_agent", "request_user_input") else {}
            )
            self._result(call_id, outcome, text(reply.get("agent_id")))
            self._read_answers(call_id, given, fields(reply.get("answers")))
        return None

    def complete(self, call_id: str, kind: str, item: Json) -> None:
        """Take the item that says how a "command", a "patch" or an "mcp" call ended."""
        script = None
        if call_id not in self._known:
            tool, arguments = self._call_of(kind, item)
            command = command_of(arguments_of(arguments))
            if begun := self._take_unfinished(command, text(item.get("process_id"))):
                call_id = begun.id
            else:
                script = self._note_item(tool, command)
                self._call(call_id, tool, arguments)
        for path, diff in outputs.file_diffs(item):
            self.out.diff(call_id, path, diff)
        outcome = outputs.outcome_of_item(item)
        self._result(call_id, outcome)
        if outcome.output or outcome.status == "rejected":
            self._explained.add(call_id)
        if script:
            has_run = outcome.status == "ok" or (outcome.exit_code or 0) > 0 or kind == "mcp"
            script.unstarted = None if has_run else call_id

    def note_spawn(self, call_id: str, thread: str | None) -> None:
        if call_id in self._known:
            self._explained.add(call_id)
            self._result(call_id, Outcome("ok"), thread)

    def _call_of(self, kind: str, item: Json) -> tuple[str, object]:
        if kind == "command":
            return "exec_command", {"cmd": item.get("command"), "workdir": outputs.folder_of(item)}
        if kind == "patch":
            return "apply_patch", outputs.patch_headers(item, self.out.cwd)
        call = fields(item.get("invocation")) or item
        return f"mcp__{call.get('server')}__{call.get('tool')}", call.get("arguments")

    def _take_unfinished(self, command: str, process: str | None) -> _Written | None:
        """The call that began this command, if its script has ended without it."""
        scripts = (*self._cells.values(), *self._scripts.values())
        is_run_again = any(
            c.command == command and not c.has_item for s in scripts for c in s.calls
        )
        for call in self._unfinished:
            is_same = call.process == process if call.process and process else not is_run_again
            if is_same and call.command == command:
                self._unfinished.remove(call)
                return call
        return None

    def _note_item(self, tool: str, command: str) -> _Script | None:
        """Mark the call in a script that the item is of. Returns that script."""

        def fits(call: _Written) -> bool:
            if tool == "exec_command":
                return call.tool == tool and call.command in (command, "")
            # In a script, the name of an MCP tool has underscores for other signs.
            return call.is_patch if tool == "apply_patch" else call.tool == re.sub(r"\W", "_", tool)

        scripts = [*self._cells.values(), *self._scripts.values()]
        for script in reversed(scripts):
            if call := next((c for c in script.calls if not c.has_item and fits(c)), None):
                call.has_item = True
                if not self.has_items:
                    # Only patches and MCP calls are reported. Keep the commands before them.
                    for earlier in script.calls[: script.calls.index(call)]:
                        if not earlier.has_item and earlier.tool == "exec_command":
                            self._call(earlier.id, earlier.tool, earlier.arguments)
                return script
        return scripts[-1] if scripts else None

    def _read_script_output(self, script: _Script, whole: str) -> None:
        header = _SCRIPT_HEADER.match(whole)
        script.output.append(whole[header.end() :] if header else whole)
        if header and header[2]:
            self._cells[header[2]] = script
            return
        printed, _, error = "\n".join(script.output).partition("Script error:\n")
        failure = None
        if not header or header[1] != "completed":
            failure = outputs.outcome_of(error or printed)
            failure = (
                failure if failure.status == "rejected" else Outcome("failed", error or printed)
            )
        if not script.calls:
            self._call(script.id, "exec", None if "tools" in script.source else script.source)
            self._result(script.id, failure or Outcome("ok", printed))
            return
        self.out.retract(script.id)
        silent = [call for call in script.calls if not call.has_item]
        if failure:
            silent = self._read_failure(script, silent, failure)
        self._read_silent_calls(script, silent, printed)
        if self.has_items:
            self.out.context_text(printed)

    def _read_failure(
        self, script: _Script, silent: list[_Written], failure: Outcome
    ) -> list[_Written]:
        """Give the failure to the call that stopped the script. Returns those that came before."""
        if script.unstarted:
            if script.unstarted not in self._explained:
                self._result(script.unstarted, failure)
            return []
        if not silent or failure.output.startswith(_JAVASCRIPT_ERRORS):
            if silent:
                self._call(f"{script.id}#", "exec", None)
                self._result(f"{script.id}#", failure)
            return [call for call in silent if call.id in self._known]
        of_patch = "patch" in failure.output[:20]
        stopped = next((call for call in silent if call.is_patch == of_patch), silent[0])
        before = silent[: silent.index(stopped)]
        for call in before if not self.has_items else ():
            self._call(call.id, call.tool, call.arguments)
        self._call(stopped.id, stopped.tool, stopped.arguments)
        self._result(stopped.id, failure)
        return before

    def _read_silent_calls(self, script: _Script, silent: list[_Written], printed: str) -> None:
        """The calls that left no item. A result counts only where it is plain whose it is."""
        commands = [c for c in script.calls if c.tool in ("exec_command", "write_stdin")]
        ends = _PRINTED_END.findall(printed)
        ends_by_call = dict(zip((c.id for c in commands), ends, strict=False))
        for call in silent:
            outcome = Outcome("unknown", printed if len(script.calls) == 1 else "")
            if len(ends) == len(commands) and call.id in ends_by_call:
                outcome = _printed_outcome(ends_by_call[call.id], outcome.output)
            if call.tool == "write_stdin":
                if not self.has_items:
                    self._poll(str(fields(call.arguments).get("session_id")), outcome)
            elif call.is_patch:
                if (failed := printed.find("apply_patch verification failed")) >= 0:
                    self._call(call.id, call.tool, call.arguments)
                    self._result(call.id, Outcome("failed", printed[failed:]))
            elif call.tool != "exec_command":
                if not call.tool.startswith("mcp__"):
                    self._call(call.id, call.tool, call.arguments)
                    self._result(call.id, Outcome("ok", outcome.output))
            elif self.has_items:
                # The call is still running, or stands in a branch that the script did not take.
                if call.command and (outcome.process or len(script.calls) == 1):
                    self._call(call.id, call.tool, call.arguments)
                    call.process = outcome.process
                    self._unfinished.append(call)
            else:
                self._call(call.id, call.tool, call.arguments)
                if outcome.process:
                    self._processes[outcome.process] = call.id, [outcome.output]
                else:
                    self._result(call.id, outcome)

    def _poll(self, process: str, outcome: Outcome) -> None:
        """Take more output of a running command, and perhaps its end."""
        if process in self._processes:
            call_id, printed = self._processes[process]
            printed.append(outcome.output)
            if outcome.exit_code is not None:
                del self._processes[process]
                if call_id not in self._explained:
                    self._result(call_id, outcome._replace(output="".join(printed)))

    def _read_answers(self, call_id: str, given: Json, answers: Json) -> None:
        for asked in objects(given.get("questions")):
            if answer := text_of(fields(answers.get(str(asked.get("id")))).get("answers")):
                options = [str(each.get("label")) for each in objects(asked.get("options"))]
                words = answer.replace("user_note: ", "")
                self.out.answer(call_id, text(asked.get("question")) or "", options, words)

    def _call(self, call_id: str, tool: str, arguments: object) -> None:
        self._known.add(call_id)
        self.out.call(call_id, tool, arguments)

    def _result(self, call_id: str, outcome: Outcome, spawned: str | None = None) -> None:
        status, output, exit_code, _ = outcome
        self.out.result(call_id, status, output, exit_code=exit_code, spawned=spawned)


def _printed_outcome(end: tuple[str, str], printed: str) -> Outcome:
    name, number = end
    output = text(json_fields(printed).get("output", printed)) or ""
    if name == "session_id":
        return Outcome("unknown", output, process=number)
    return Outcome("failed" if int(number) else "ok", output, int(number))
