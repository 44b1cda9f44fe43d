"""Where each agent keeps its settings, and what its hooks look like."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from thoughtgraph.errors import InputError

RECORDER, CONTEXT = "thoughtgraph-hook", "thoughtgraph-context"

_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class Agent:
    name: str
    folder: str
    # The variable that moves the user's own folder.
    variable: str | None
    hooks_file: str
    events: tuple[str, ...]
    # Where a hook can add to the context: at a prompt, and before a shell command.
    context_events: tuple[str, ...]
    after_connecting: str

    def hooks_path(self, project: Path | None) -> Path:
        if project and self.name == "claude-code":
            # The private file: an absolute path would break the hooks of everyone else.
            return project / self.folder / "settings.local.json"
        return self._folder(project) / self.hooks_file

    def servers_path(self, project: Path | None) -> Path:
        if self.name == "claude-code":
            base = self._folder(None) if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
            return project / ".mcp.json" if project else base / ".claude.json"
        name = {"codex": "config.toml", "cursor": "mcp.json"}.get(self.name, self.hooks_file)
        return self._folder(project) / name

    def handler(self, command: str, matcher: str | None = None) -> dict[str, object]:
        """One item in an event's list of hooks."""
        if self.name == "cursor":
            return {"command": command, "timeout": _TIMEOUT_SECONDS}
        timeout = _TIMEOUT_SECONDS * (1000 if self.name == "gemini" else 1)
        hooks = [{"type": "command", "command": command, "timeout": timeout}]
        return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}

    def _folder(self, project: Path | None) -> Path:
        if project:
            return project / self.folder
        moved = os.environ.get(self.variable or "")
        return Path(moved).expanduser() if moved else Path.home() / self.folder


_SHARED_EVENTS = (
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart",
    "SubagentStop", "PreCompact", "PostCompact",
)  # fmt: skip
AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude-code", ".claude", "CLAUDE_CONFIG_DIR", "settings.json",
            (*_SHARED_EVENTS, "PostToolUseFailure", "InstructionsLoaded"),
            ("UserPromptSubmit", "PreToolUse"),
            "Start a new Claude Code session.",
        ),
        Agent(
            "codex", ".codex", "CODEX_HOME", "hooks.json",
            _SHARED_EVENTS,
            ("UserPromptSubmit", "PreToolUse"),
            "Codex skips new hooks until you approve them: start it and run /hooks.",
        ),
        Agent(
            "gemini", ".gemini", None, "settings.json",
            ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "PreCompress"),
            ("BeforeAgent",),
            "Start a new Gemini CLI session.",
        ),
        Agent(
            "cursor", ".cursor", None, "hooks.json",
            ("sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse",
             "postToolUseFailure", "subagentStart", "subagentStop", "preCompact"),
            (),
            "Start a new Cursor conversation.",
        ),
    )
}  # fmt: skip


def program(name: str) -> str:
    """The absolute path of one of our commands, from the installation that is running."""
    folders = (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"))
    found = shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name)
    if found is None:
        raise InputError("connect.no-program", f"{name} is not installed", "Install it again.")
    return os.path.abspath(found)


def command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def words_if_ours(handler: object) -> list[str]:
    """The words of a hook's command, if it runs one of our programs."""
    command = handler.get("command") if isinstance(handler, dict) else None
    try:
        words = shlex.split(command, posix=os.name == "posix") if isinstance(command, str) else []
    except ValueError:
        return []
    return words if words and Path(words[0].strip('"')).stem in (RECORDER, CONTEXT) else []
