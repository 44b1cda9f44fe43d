"""The top-level group of commands. It imports their modules only until it has the one wanted."""

from collections.abc import MutableMapping
from importlib import import_module

import click

from thoughtgraph.cli.help import GroupedHelp, examples_of

# The modules of this package that have `COMMANDS`. The most used come first.
_MODULES = (
    "sessions", "import_files", "search", "plan", "serve", "blame", "questions", "audit", "vault",
    "decisions", "backup", "connect", "demo", "erase", "export", "guardrails", "help", "manifests",
    "open", "repositories", "send", "token", "verify",
)  # fmt: skip


class CommandGroup(GroupedHelp):
    """Running a command imports few modules. Listing the commands imports all."""

    @property
    def commands(self) -> MutableMapping[str, click.Command]:
        self._load_until(None)
        return self._loaded

    @commands.setter
    def commands(self, given: MutableMapping[str, click.Command]) -> None:
        self._loaded = given

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load_until(cmd_name)
        return self._loaded.get(cmd_name)

    def _load_until(self, name: str | None) -> None:
        for module in _MODULES:
            if name in self._loaded:
                return
            for command in import_module(f"thoughtgraph.cli.{module}").COMMANDS:
                command.epilog = examples_of(command.name)
                self._loaded[command.name] = command
