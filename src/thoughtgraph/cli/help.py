"""`--help` in groups with examples, and `completion`."""

import click

GROUPS = {
    "Start": ("start", "demo", "open", "example"),
    "Record": ("import", "connect", "disconnect", "doctor", "send"),
    "Look": ("sessions", "repositories", "show", "search", "tokens", "decisions", "vault"),
    "Ask": (
        "blame",
        "why",
        "why-not",
        "impact",
        "audit",
        "lessons",
        "insights",
        "whatif",
        "replay",
        "diff",
        "report",
    ),
    "Govern": ("init", "validate", "plan", "guardrails"),
    "Serve": ("serve", "mcp", "token"),
    "Keep": ("verify", "backup", "restore", "export", "forget", "prune", "migrate", "rebuild"),
    "Shell": ("completion",),
}
EXAMPLES = {
    "thoughtgraph": ("import", "open", "why src/app.py", 'plan "refund an order"'),
    "demo": ("demo --web", "demo --export site"),
    "import": ("import", "import ~/exports/record.jsonl"),
    "connect": ("connect claude-code --dry-run", "connect codex --context knowledge.yaml"),
    "search": ("search gateway timeout", "search retry --file src/app.py"),
    "why": ("why src/app.py:88", "why src/app.py", "why HEAD", "why main..HEAD", "why 5b5b3e9e"),
    "blame": ("blame src/app.py", "blame --commit HEAD", "blame --commit HEAD --agent-trace"),
    "repositories": ("repositories map /home/ada/shop .",),
    "why-not": ("why-not fraud-rules", 'why-not fraud-rules --task "refund an order"'),
    "impact": ("impact docs/refunds.md", "impact 0fb42f73@1"),
    "audit": ("audit", "audit main..HEAD --strict", 'audit --dismiss 5b5b3e9e --reason "Agreed"'),
    "lessons": ("lessons", "lessons --print", 'lessons --accept 5b5b3e9e --as "Never force-push."'),
    "whatif": ("whatif knowledge.yaml --markdown",),
    "report": ("report 3f2a9c1e -o report.html",),
    "plan": ('plan "refund an order" --credentials finance --max-units 3',),
    "mcp": ("mcp --agent claude-code --manifest knowledge.yaml",),
    "export": ("export -o record.csv", "export --to http://localhost:4318"),
    "prune": ("prune --before 2026-01-01 --dry-run",),
}


class GroupedHelp(click.Group):
    """A command group whose `--help` lists the commands under headings, with examples."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(200))
                        for name in names
                    ]
                )

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in EXAMPLES["thoughtgraph"]:
                formatter.write_text(f"thoughtgraph {example}")


def examples_of(command: str) -> str | None:
    lines = [f"  thoughtgraph {example}" for example in EXAMPLES.get(command, ())]
    # Click leaves a paragraph that starts with a backspace as it is.
    return "\n".join(["\b", "Examples:", *lines]) if lines else None


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and options.

    For bash or zsh, put `eval "$(thoughtgraph completion SHELL)"` in its start-up file. For fish,
    save it as ~/.config/fish/completions/thoughtgraph.fish.
    """
    from click.shell_completion import get_completion_class

    root, kind = click.get_current_context().find_root().command, get_completion_class(shell)
    if kind is not None:
        click.echo(kind(root, {}, "thoughtgraph", "_THOUGHTGRAPH_COMPLETE").source())


COMMANDS = (completion,)
