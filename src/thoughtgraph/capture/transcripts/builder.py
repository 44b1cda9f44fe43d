"""Makes the ledger's events from what a host's reader says about a session."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from thoughtgraph.capture.checks import checks_of, error_lines
from thoughtgraph.capture.events import (
    Checkout,
    Compaction,
    ContextFile,
    Interruption,
    Prompt,
    Retraction,
    Rewind,
    SessionInfo,
    Step,
    StepEvidence,
)
from thoughtgraph.capture.links import LINKS_VERSION
from thoughtgraph.capture.links.action import Action
from thoughtgraph.capture.links.finder import LinkFinder
from thoughtgraph.capture.transcripts import git_output
from thoughtgraph.capture.transcripts.bookmark import reading_version
from thoughtgraph.capture.transcripts.edits import FileChanges, hunks_of_diff
from thoughtgraph.conversation.events import (
    Choice,
    Content,
    Edit,
    Links,
    ReplyTokens,
    Role,
    TokenUse,
    is_conversation,
    plan_digest,
)
from thoughtgraph.conversation.limits import MOST_CHARACTERS, capped_edit
from thoughtgraph.core.times import LATEST, parse_time
from thoughtgraph.hosts.base import Host, count
from thoughtgraph.hosts.transcript import Status
from thoughtgraph.ledger import Basis, Body, Event
from thoughtgraph.recorder.tool_calls import (
    PATH_LIMIT,
    TITLE_LIMIT,
    absolute,
    arguments_of,
    command_of,
    describe,
    title_of,
    tool_kind,
    typed_text,
)
from thoughtgraph.text.blob_id import blob_id
from thoughtgraph.text.redact import Redactor, identifier

_MOST_UNKNOWN_KINDS = 20
_LONGEST_ANSWER = 2000


@dataclass
class _Call:
    step: Step
    action: Action
    given: dict[str, Any] = field(default_factory=dict)
    cwd: str | None = None
    # Whether the step's event has left the builder, so that a result needs one of its own.
    is_taken: bool = False
    results: int = 0
    diffs: list[Edit] = field(default_factory=list)


class EventBuilder:
    """The `Transcript` that the importer gives a reader. `take` hands over the events so far.

    Keys and refs decide what counts as already stored, so those of existing kinds never change.
    """

    def __init__(
        self, host: Host, path: Path, redactor: Redactor, *, keeps_conversation: bool, modified: int
    ) -> None:
        self.path, self.line = path, 0
        # Set while stored lines are read again for their context. Their events are thrown away.
        self.is_replaying = False
        self.session: str | None = None
        self.cwd: str | None = None
        self.events: list[Event] = []
        self.unknown_kinds: Counter[str] = Counter()
        self._host, self._redactor, self._keeps_conversation = host, redactor, keeps_conversation
        self._version = reading_version(host, keeps_conversation)
        # A file with no times at all is dated by its last change.
        self._at = modified
        self._subagent: str | None = None
        self._branch: str | None = None
        self._checkout: tuple[str | None, ...] = ()
        self._has_model = self._has_prompt = self._has_step = False
        self._titles: list[tuple[str, bool]] = []
        self._turn, self._turn_at = "", 0
        self._calls: dict[str, _Call] = {}
        self._untaken: list[_Call] = []
        self._replies: dict[str, ReplyTokens] = {}
        self._files, self._links = FileChanges(), LinkFinder()
        self._safe_id = cache(identifier)

    @property
    def lacks_prompt(self) -> bool:
        """Whether the main thread has steps, and nothing that asked for them."""
        return self._has_step and not self._has_prompt

    @property
    def _stores_text(self) -> bool:
        return self._keeps_conversation and not self.is_replaying

    def take(self) -> list[Event]:
        self._flush_tokens()
        events, self.events = self.events, []
        for call in self._untaken:
            call.is_taken = True
        self._untaken.clear()
        for event in events:
            if isinstance(step := event.body, Step):
                event.key = f"{event.call_id}\0{step.status}\0{step.tool}\0{step.spawned}"
        return events

    def enter(
        self,
        session: str,
        *,
        at: object = None,
        cwd: str | None = None,
        subagent: str | None = None,
        branch: str | None = None,
        remote: str | None = None,
        commit: str | None = None,
    ) -> None:
        self._at = _time(at) or self._at
        self._subagent, self.cwd = subagent, cwd or self.cwd
        if session != self.session:
            self._start(session)
        self._branch = branch or self._branch
        checkout = self.cwd, self._branch
        if self.cwd and (checkout != self._checkout or remote or commit):
            self._checkout = checkout
            remote = remote and git_output.without_credentials(remote)
            body = Checkout(cwd=self.cwd, branch=self._branch, remote=remote, commit=commit)
            body.subagent = subagent
            self._emit(body, f"{subagent}\0{_time(at)}\0{self.line}")

    def model(self, name: str) -> None:
        if not self._has_model:
            self._has_model = True
            self._emit(SessionInfo(model=name[:TITLE_LIMIT], cwd=self.cwd), "model")

    def title(self, title: str, *, by_user: bool = False) -> None:
        # Hosts repeat a title. A change is keyed by its number, as a key outlives erasure.
        if next((old for old, kind in reversed(self._titles) if kind == by_user), None) != title:
            self._titles.append((title, by_user))
            shown = self._redactor.preview(title, TITLE_LIMIT)
            key = f"title\0{len(self._titles)}\0{len(title)}"
            self._emit(SessionInfo(title=shown, titled_by_user=by_user), key)

    def prompt(self, ref: str, text: str, *, plan: str | None = None) -> bool:
        if self._subagent is not None:
            self._links.add_source(self._subagent, f"subagent:{self._subagent}", "task", text)
            return False
        if not (title := title_of(text, self._redactor)):
            return False
        self._flush_tokens()
        self._has_prompt, self._turn, self._turn_at = True, ref, self._at
        self._emit(Prompt(ref=ref, title=title), ref)
        self._content("prompt", ref, typed := typed_text(text))
        self._links.add_prompt(ref, typed)
        self._links.add_unlinked(None, text)
        if plan:
            self._choose_plan(None, ref, plan)
        return True

    def reply(self, ref: str, text: str) -> None:
        if text.strip():
            self._links.add_unlinked(self._subagent, text)
            if self._subagent is None:
                self._content("reply", self._turn, text, ref, "reported")

    def call(self, call_id: str, tool: str, arguments: object) -> None:
        if call_id in self._calls and self._calls[call_id].step.tool:
            return
        kind = self._host.tools.get(tool) or tool_kind(tool)
        described: dict[str, Any] = describe(tool, arguments, self.cwd, self._redactor, kind)
        step = Step(tool=tool[:PATH_LIMIT], subagent=self._subagent, **described)
        given = arguments_of(arguments)
        paths = [*step.read, *step.wrote]
        action = Action(
            self._safe_id(call_id), tool, kind, self._subagent, command_of(given), paths
        )
        self._links.begin(action, given)
        self._calls[call_id] = call = _Call(step, action, given, step.cwd or self.cwd)
        self._untaken.append(call)
        self._has_step |= self._subagent is None
        self._emit(step, "", call_id)

    def diff(self, call_id: str, path: str, unified: str) -> None:
        if call := self._calls.get(call_id):
            method: Any = "edit" if call.action.kind == "edit" else "patch"
            hunks = hunks_of_diff(unified)
            call.diffs.append(Edit(path=absolute(path, call.cwd), hunks=hunks, method=method))

    def result(
        self,
        call_id: str,
        status: Status,
        output: str = "",
        *,
        exit_code: int | None = None,
        feedback: str | None = None,
        spawned: str | None = None,
        file_text: str | None = None,
    ) -> None:
        if (call := self._calls.get(call_id)) is None:
            action = Action(self._safe_id(call_id), "", "other", self._subagent, "", [])
            call = self._calls[call_id] = _Call(Step(), action, is_taken=True)
        step, action = call.step, call.action
        if step.status not in ("failed", "rejected") or status == "rejected":
            step.status = status
        step.exit_code = exit_code or step.exit_code
        step.spawned = spawned or step.spawned
        if call.is_taken:
            late = Step(status=step.status, exit_code=step.exit_code, spawned=step.spawned)
            late.subagent = action.thread
            self._emit(late, "", call_id)
        call.results += 1

        evidence = self._evidence(call, output, file_text)
        if evidence != StepEvidence():
            self._emit(evidence, f"{call_id}\0{call.results}\0{self._version.split()[0]}", call_id)
        action.status, action.checks = step.status, evidence.checks or action.checks
        if action.has_failed and output:
            action.error = error_lines(output)
            self._content("error", call_id, action.error)
        if call.results == 1:
            self._record_edits(call_id, call)
        if feedback:
            self._record_feedback(call_id, call, feedback)
        self._record_links(call_id, action, feedback or output)

    def answer(self, call_id: str, question: str, options: Sequence[str], answer: str) -> None:
        number = sum(
            event.call_id == call_id and type(event.body) is Choice for event in self.events
        )
        choice = Choice(type="question", question=self._short(question), answer=self._short(answer))
        choice.options = [self._short(option) for option in options[:20]]
        self._choose(choice, call_id, f"{call_id}#{number}")

    def plan(self, call_id: str, text: str, *, approved: bool) -> None:
        self._content("plan", call_id, text, basis="reported")
        self._links.add_source(self._subagent, self._safe_id(call_id), "plan", text)
        if approved:
            self._choose_plan(call_id, call_id, text)

    def context_file(self, ref: str, path: str, reason: str, text: str | None = None) -> None:
        given = ContextFile(ref=ref, path=self._redactor.preview(path, PATH_LIMIT), reason=reason)
        given.subagent = self._subagent
        given.sha256 = sha256(text.encode(errors="replace")).hexdigest() if text else None
        self._emit(given, ref)
        self._links.add_source(self._subagent, ref, "given", text or "", given.path)

    def context_text(self, text: str) -> None:
        self._links.add_context(self._subagent, self._turn, text)

    def tokens(
        self,
        reply_id: str,
        model: str | None,
        *,
        input: object = 0,
        output: object = 0,
        cache_read: object = 0,
        cache_write: object = 0,
        cost: object = None,
    ) -> None:
        counts = [_count(each) or 0 for each in (input, output, cache_read, cache_write)]
        if known := self._replies.get(reply_id):
            counts = list(map(max, counts, known.counts))
        price = float(cost) if isinstance(cost, int | float) and 0 < cost < 1e9 else None
        self._replies[reply_id] = ReplyTokens(
            sha256(reply_id.encode(errors="replace")).hexdigest()[:15],
            model and model[:TITLE_LIMIT],
            known.at if known else max(self._at, self._turn_at),
            (counts[0], counts[1], counts[2], counts[3]),
            price,
        )

    def compaction(
        self, ref: str, trigger: str | None = None, tokens_before: object = None
    ) -> None:
        body = Compaction(ref=ref, trigger=trigger, tokens_before=_count(tokens_before))
        body.subagent = self._subagent
        self._emit(body, ref)

    def interruption(self, ref: str) -> None:
        self._emit(Interruption(ref=ref), ref)

    def rewind(self, ref: str, first_removed: str) -> None:
        self._emit(Rewind(ref=ref, first_removed=first_removed), ref)
        self._links.rewind(first_removed)

    def retract(self, ref: str, session: str | None = None) -> None:
        self._emit(Retraction(ref=ref), ref)
        self.events[-1].session = session or self.session

    def unknown(self, kind: str) -> None:
        kind = identifier(kind)[:40]
        is_listed = kind in self.unknown_kinds or len(self.unknown_kinds) < _MOST_UNKNOWN_KINDS
        self.unknown_kinds[kind if is_listed else "…"] += 1

    def _start(self, session: str) -> None:
        """A file can go on under another session's id, as after a fork. The context goes on too."""
        self._flush_tokens()
        self.session, self._has_model, self._checkout, self._titles = session, False, (), []
        self._calls.clear()
        self._emit(SessionInfo(cwd=self.cwd), f"start\0{self._subagent}")

    def _evidence(self, call: _Call, output: str, file_text: str | None) -> StepEvidence:
        evidence, action, step = StepEvidence(), call.action, call.step
        if file_text is not None and len(action.paths) == 1:
            self._files.note_text(action.paths[0], file_text)
            action.file_text = file_text
            evidence.blobs = {action.paths[0]: blob_id(file_text)} if file_text else {}
        if step.shell and step.status != "rejected":
            exit_code = step.exit_code or {"ok": 0}.get(step.status)
            evidence.checks = checks_of(action.command, output, exit_code, step.cwd)
            if git_output.runs_git(action.command):
                evidence.made_commits = git_output.made_commits(action.command, output)
                evidence.seen_commits = git_output.seen_commits(action.command, output)
                evidence.remotes = git_output.remotes(output)
        return evidence

    def _record_edits(self, call_id: str, call: _Call) -> None:
        applied = call.step.status == "ok"
        derived = self._files.edits(call.action.kind, call.given, call.cwd, applied=applied)
        call.action.edits = call.diffs or derived
        for number, edit in enumerate(call.action.edits if self._stores_text else ()):
            self._emit(capped_edit(edit, self._redactor), f"{call_id}\0{number}", call_id)

    def _record_feedback(self, call_id: str, call: _Call, feedback: str) -> None:
        self._content("feedback", call_id, feedback)
        # Declining to answer a question decides nothing, and the host supplies the words for it.
        if call.action.kind != "question":
            refused = f"{call.step.tool} {call.step.command}".strip()
            question = "the plan" if call.action.kind == "plan" else refused[:TITLE_LIMIT]
            choice = Choice(type="rejection", question=question, answer=self._short(feedback))
            self._choose(choice, call_id, call_id)

    def _record_links(self, call_id: str, action: Action, output: str) -> None:
        if links := self._links.end(action, output, is_stored=self.is_replaying):
            for link in links:
                shown = link.evidence if self._keeps_conversation else ""
                link.evidence = self._redactor.preview(shown, TITLE_LIMIT)
                link.names = link.names if self._keeps_conversation else []
            body = Links(version=LINKS_VERSION, links=links)
            self._emit(body, f"{call_id}\0{self._version}", call_id, "inferred")

    def _choose_plan(self, call_id: str | None, ref: str, plan: str) -> None:
        heading = re.sub(r"^#+\s*(?:Plan:\s*)?", "", plan.strip().partition("\n")[0])
        choice = Choice(type="plan", question=self._short(heading), answer="approved")
        choice.plan = plan_digest(self._redactor.preview(plan.strip(), MOST_CHARACTERS))
        self._choose(choice, call_id, ref)

    def _choose(self, choice: Choice, call_id: str | None, origin: str) -> None:
        choice.ref = f"choice:{sha256(origin.encode(errors='replace')).hexdigest()[:12]}"
        choice.subagent = self._subagent
        self._emit(choice, choice.ref, call_id)

    def _short(self, text: str) -> str:
        return self._redactor.preview(text.strip(), _LONGEST_ANSWER)

    def _content(
        self, role: Role, ref: str, text: str, own_id: str = "", basis: Basis = "observed"
    ) -> None:
        if self._stores_text and (text := text.strip()):
            kept = self._redactor.preview(text, MOST_CHARACTERS)
            body = Content(role=role, ref=ref, text=kept, truncated=len(text) > MOST_CHARACTERS)
            self._emit(body, f"{role}\0{own_id or ref}", None, basis)

    def _flush_tokens(self) -> None:
        if replies := list(self._replies.values()):
            self._replies.clear()
            key = " ".join(f"{reply.id}{sum(reply.counts)}" for reply in replies)
            self._emit(TokenUse(replies=replies), key)

    def _emit(
        self, body: Body, key: str, call_id: str | None = None, basis: Basis = "observed"
    ) -> None:
        if self.session is None:
            raise ValueError("a record that belongs to no session")
        if self._keeps_conversation or not is_conversation(body):
            call = call_id and self._safe_id(call_id)
            agent = self._host.name
            self.events.append(
                Event(
                    body,
                    self._at,
                    "transcript",
                    key,
                    agent,
                    self.session,
                    call,
                    basis,
                    thread=self._subagent,
                )
            )


def _time(value: object) -> int | None:
    if isinstance(value, int | float) and math.isfinite(value):
        return int(value * 1000) if 0 < value * 1000 < LATEST else None
    return parse_time(value)


def _count(value: object) -> int | None:
    """A number of tokens. None if it is zero, or too large to be true."""
    return number if 0 < (number := count(value)) < 2**40 else None
