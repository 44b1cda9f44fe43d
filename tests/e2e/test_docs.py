"""The manual's examples run, and it names everything that a user can meet."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

from tests import surface
from tests.surface import ROOT
from thoughtgraph.cli.help import GROUPS
from thoughtgraph.cli.main import thoughtgraph
from thoughtgraph.core.settings import Config
from thoughtgraph.gates import ENFORCE
from thoughtgraph.mcp import groups

PAGES = {"README.md": ROOT / "README.md"} | {
    path.relative_to(ROOT / "docs").as_posix(): path for path in sorted(ROOT.glob("docs/**/*.md"))
}
MANUAL = "\n".join(path.read_text() for path in PAGES.values())


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.S | re.M)


def pages_with(language):
    return pytest.mark.parametrize("page", [name for name in PAGES if blocks(name, language)])


def steady(text):
    """Without what differs from run to run: ids, hashes, times and this folder."""
    text = text.replace(str(Path.cwd()), "/shop")
    text = re.sub(r"\b[0-9a-f]{7}[0-9a-f-]*\b", "ID", text)
    return re.sub(r"[A-Z][a-z]{2} \d\d \d\d:\d\d", "TIME", text).split()


@pages_with("console")
def test_the_commands_run_in_order_and_print_what_is_shown(page, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    Path("shop").mkdir()
    monkeypatch.chdir("shop")
    Path("examples").symlink_to(ROOT / "examples")
    if page == "README.md":  # It shows answers about the tutorial's history.
        prepare = "python3 examples/shop_history.py && thoughtgraph import session.jsonl"
        subprocess.run(prepare, shell=True, check=True, capture_output=True)
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode in ((0, 1) if shown else (0,)), (command, done.stderr)
            assert not shown or steady(done.stdout) == steady(shown), command


@pages_with("python")
def test_the_python_examples_run(page):
    for block in blocks(page, "python"):
        assert subprocess.run([sys.executable, "-c", block]).returncode == 0, block


@pages_with("toml")
def test_the_settings_examples_are_valid(page):
    for block in blocks(page, "toml"):
        assert msgspec.convert(tomllib.loads(block), Config) != Config(), block


def test_each_command_that_is_shown_exists_with_its_options():
    known = dict(surface.commands())
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).splitlines():
            if words := re.search(r"\bthoughtgraph ([a-z][a-z-]*)( [a-z]+)?([^#|]*)", line):
                path = f"thoughtgraph {words[1]}"
                command = known.get(path + (words[2] or "")) or known[path]
                flags = {flag for each in command.params for flag in each.opts}
                assert set(re.findall(r" (--[a-z-]+)", words[3])) <= flags, line


@pytest.mark.parametrize(
    ("names", "page"),
    [
        (lambda: ENFORCE.gate_names, "reference/manifests.md"),
        (surface.settings, "reference/settings.md"),
        (surface.variables, "reference/settings.md"),
        (surface.error_codes, "reference/errors.md"),
        (lambda: {path.rstrip("/") or "/" for path in surface.routes()}, None),
        (lambda: [tool.name for tool in groups.tools_in(groups.GROUPS)], None),
    ],
    ids=["gates", "settings", "variables", "errors", "routes", "tools"],
)
def test_the_manual_names_each(names, page):
    text, wanted = PAGES[page].read_text() if page else MANUAL, set(names())
    assert len(wanted) > 5
    assert sorted(name for name in wanted if f"`{name}`" not in text) == []


def test_the_manual_has_no_error_code_or_source_file_that_is_gone():
    listed = set(re.findall(r"`([a-z]+\.[a-z-]+)`", PAGES["reference/errors.md"].read_text()))
    assert listed - surface.error_codes() == {"config.toml"}
    for name in re.findall(r"`([\w/]+\.(?:py|html))`", PAGES["architecture.md"].read_text()):
        assert (ROOT / name).exists() or (ROOT / "src/thoughtgraph" / name).exists(), name


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    assert page == "README.md" or f"docs/{page}" in PAGES["README.md"].read_text()


def test_the_command_reference_is_current_and_the_help_has_every_command():
    assert PAGES["reference/commands.md"].read_text() == surface.command_reference(), (
        "run: make docs"
    )
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(
        thoughtgraph.commands
    )


def test_the_manual_stays_short():
    written = [path for name, path in PAGES.items() if name != "reference/commands.md"]
    assert sum(len(path.read_text().split()) for path in written) < 20_000


def test_the_stable_surface_has_lost_nothing():
    pinned, present = set((ROOT / "tests/surface.txt").read_text().splitlines()), surface.surface()
    assert sorted(pinned - present) == [], "users' programs depend on these"
    assert sorted(present - pinned) == [], "to promise these from now on, run: make docs"


def test_the_shell_completes_commands_and_options():
    script = 'eval "$(thoughtgraph completion bash)"; COMP_WORDS=(thoughtgraph $1); COMP_CWORD=$2;'
    script += ' _thoughtgraph_completion thoughtgraph; echo "${COMPREPLY[@]}"'
    for words, place, expected in (
        ("wh", "1", "whatif why why-not"),
        ("audit --se", "2", "--session"),
    ):
        done = subprocess.run(
            ["bash", "-c", script, "bash", words, place],
            capture_output=True,
            text=True,
            env=os.environ,
        )
        assert done.stdout.split() == expected.split(), done.stderr
