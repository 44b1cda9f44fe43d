"""Follows each thread of a transcript, and asks each method for a step's links."""

from collections import defaultdict
from collections.abc import Mapping

from thoughtgraph.capture.links.action import Action
from thoughtgraph.capture.links.context import Context, Source
from thoughtgraph.capture.links.documents import documents_in, hook_documents_in, is_own_tool
from thoughtgraph.capture.links.drew_on import drew_on
from thoughtgraph.capture.links.failures import Failures
from thoughtgraph.conversation.events import Link


def _searches(action: Action) -> bool:
    return action.kind == "shell" and action.command.startswith(("grep ", "rg ", "git grep "))


class LinkFinder:
    """Keeps a context for the main thread and for each sub-agent, as none sees another's."""

    def __init__(self) -> None:
        self._contexts: dict[str | None, Context] = defaultdict(Context)
        self._failures: dict[str | None, Failures] = defaultdict(Failures)
        self._calls = 0
        self._ended: set[str] = set()

    def add_prompt(self, ref: str, text: str) -> None:
        self.add_source(None, ref, "prompt", text)

    def add_source(
        self, thread: str | None, ref: str, kind: str, text: str, path: str | None = None
    ) -> None:
        self._contexts[thread].add(Source(ref, kind, text, path))

    def add_unlinked(self, thread: str | None, text: str) -> None:
        """Text such as the agent's own. A name that first comes up there has no source."""
        self._contexts[thread].add(Source(None, "own", text))

    def add_context(self, thread: str | None, turn: str, text: str) -> None:
        """Text that the host added. The documents in it from our own hook count as the turn's."""
        for name, document in hook_documents_in(text) if turn else ():
            self.add_source(thread, turn, "document", document, name)
        self.add_unlinked(thread, text)

    def rewind(self, first_removed_prompt: str) -> None:
        self._contexts[None].forget_from(first_removed_prompt)
        self._failures.pop(None, None)

    def begin(self, action: Action, arguments: Mapping[str, object]) -> None:
        self._calls += 1
        action.number = self._calls
        action.sources_before = len(self._contexts[action.thread].sources)
        # A plan is a source of its own, and what a search looks for counts once it is found.
        if action.kind not in ("plan", "search", "read") and not _searches(action):
            self.add_unlinked(action.thread, "\n".join(map(str, arguments.values())))

    def end(self, action: Action, output: str, *, is_stored: bool = False) -> list[Link]:
        """The step's links. Its output then becomes a source for the steps that follow.

        For a step that `is_stored` already, the costly search for its sources is left out.
        """
        context, links = self._contexts[action.thread], []
        if action.call_id not in self._ended:
            self._ended.add(action.call_id)
            is_one_line = action.kind == "shell" and "\n" not in action.command
            if (action.edits or is_one_line) and not is_stored:
                links += drew_on(context, action)
            links += self._failures[action.thread].links_for(action)
        path = action.paths[0] if len(action.paths) == 1 else None
        if action.status == "rejected":
            context.add(Source(action.call_id, "feedback", output))
        elif action.kind in ("edit", "patch"):
            self.add_unlinked(action.thread, output)
        elif is_own_tool(action.tool):
            for name, text in documents_in(output):
                context.add(Source(action.call_id, "document", text, name))
            context.add(Source(action.call_id, "document", output))
        elif output:
            is_prose = path and path.lower().endswith((".md", ".mdx", ".rst", ".txt"))
            context.add(
                Source(action.call_id, "document" if is_prose else action.kind, output, path)
            )
        return links
