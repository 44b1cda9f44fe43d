"""Words a `drew_on` link: which prompt, file, page, unit or record a step took something from."""

from thoughtgraph.explain.answers import Fact, short
from thoughtgraph.explain.conversation import Conversation, StepLink
from thoughtgraph.explain.file_revisions import FileRevisions
from thoughtgraph.explain.query_context import QueryContext, Use
from thoughtgraph.explain.timeline import touches_by
from thoughtgraph.explain.wording import use_fact
from thoughtgraph.timeline.rows import Entry

# Lines of the evidence of a claim.
_MOST_QUOTED = 3


class SourceFacts:
    """Turns the links of one step into facts about what the step drew on."""

    def __init__(
        self,
        context: QueryContext,
        conversation: Conversation,
        step: Entry,
        revisions: FileRevisions,
    ) -> None:
        self._context, self._conversation, self._step = context, conversation, step
        self._revisions = revisions

    def fact(self, link: StepLink, *, elsewhere: bool) -> Fact:
        """`elsewhere` if the names are in the step's edit, but not in the lines asked about."""
        fact = self._governed(link) or self._plain(link)
        if link.names:
            fact.text += f", for {', '.join(list(dict.fromkeys(link.names))[:3])}"
        if elsewhere:
            fact.text += ", elsewhere in the same edit"
        if link.evidence:
            fact.notes.insert(0, f"“{short(link.evidence, 140)}”")
        fact.basis = "inferred"
        return fact

    def _governed(self, link: StepLink) -> Fact | None:
        """The unit or record, if the source is a load through the gates or a read of the vault."""
        requests = [
            each
            for each in self._conversation.entries(
                "e.kind IN ('trace', 'read') AND e.rank < ?", self._step.rank
            )
            if (each.facts.inferred_call or each.asked_by) == link.target.ref
            or (link.source and link.target.kind == "prompt" and each.sources == "hook")
        ]
        uses = [
            Use(touch, each)
            for each in requests
            for touch in touches_by(each)
            if touch.kind != "file"
        ]
        named = [use for use in uses if use.touch.name == link.source]
        if len(found := named[:1] or ([] if link.source else uses)) != 1:
            return None
        fact = use_fact(self._context, found[0])
        if found[0].entry.kind == "trace":
            fact.text += f" in trace {(found[0].entry.ref or '')[:8]}"
        if (touch := found[0].touch).kind == "record":
            same = (each for each in self._context.records(touch.name) if each.vault == touch.place)
            quoted = [line for each in same for line in each.excerpt.splitlines() if line.strip()]
            fact.notes += [f"It rests on: {short(line, 320)}" for line in quoted[:_MOST_QUOTED]]
        return fact

    def _plain(self, link: StepLink) -> Fact:
        source = link.target
        read = source.files.read if source.files else []
        path = link.source or (read[0] if len(read) == 1 else None)
        if path is None or "://" in path:
            return self._context.fact(source, path or self._name(source))
        name = self._revisions.relative(source, path)
        fact = self._context.fact(source, name, file=path)
        if self._step.files and path in self._step.files.wrote:
            fact.text = "The same file"
        elif revision := self._revisions.seen_by(source, path, link.names):
            fact.notes.append(revision.note())
            fact.about |= {"blob": revision.blob, "commit": revision.commit}
        return fact

    def _name(self, source: Entry) -> str:
        if source.kind == "prompt":
            return f"The prompt of turn {self._conversation.turn_of(source)}"
        if source.status == "rejected":
            return "The person's words on rejecting a step"
        if source.spawned:
            part = "task" if source.spawned == self._step.subagent else "report"
            return f"The {part} of the sub-agent “{short(source.text, 60)}”"
        if source.text.startswith(("http://", "https://")):
            return short(source.text, 200)
        project = self._conversation.session.project or ""
        text = source.text.replace(f"{project}/", "") if len(project) > 1 else source.text
        return f"The output of {source.tool or 'a step'} {short(text, 70)}".rstrip()
