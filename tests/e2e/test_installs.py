"""The product works when it is installed outside the checkout, from a wheel and from Git."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session
from tests.support.inspector import knowledge, operator
from tests.support.product import write
from tests.surface import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# The dependencies are those of the lock file, which this environment has. So no network is needed.
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    call(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the files as they are now, without those that Git ignores."""
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        write(folder / name, (ROOT / name).read_bytes())
    shutil.copytree(ROOT / "src", folder / "src")
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*author, "commit", "--message", "All"]):
        call("git", *step, cwd=folder)
    return f"git+{folder.as_uri()}"


def check_history(server):
    """`import`, `blame`, `why` and `open`, on one session that wrote one file."""
    clone = Clone(Path.cwd(), Clock())
    session = Session("first", clone.root, clone.clock, clone).asked("Pay refunds once")
    session.wrote("shop.py", "def refund(order):\n    return order.total - order.refunded\n")
    clone.commit()
    call("thoughtgraph", "import", session.saved())
    assert "Agents wrote 2 of 2 lines" in call("thoughtgraph", "blame", "shop.py")
    assert "Pay refunds once" in call("thoughtgraph", "why", "shop.py:2")
    assert call("thoughtgraph", "open", "first", "--no-browser").startswith(server.url)


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_records_plans_serves_and_exports(source, tmp_path, monkeypatch, serve):
    prefix = tmp_path / "installed"
    call(sys.executable, "-m", "venv", "--without-pip", prefix)
    python, packages = prefix / "bin/python", next(prefix.glob("lib/*/site-packages"))
    write(packages / "dependencies.pth", sysconfig.get_path("purelib"))
    call(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", source(tmp_path / "source"))
    assert call(python, "-c", "import thoughtgraph; print(thoughtgraph.__file__)").startswith(
        str(prefix)
    )
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}{os.pathsep}{os.defpath}")

    assert "skipped at access" in call("thoughtgraph", "start")
    check_history(server := serve())
    call("thoughtgraph", "connect", "claude-code")
    assert str(prefix) in Path(".claude/settings.local.json").read_text()
    call("thoughtgraph", "doctor")
    write("docs/refunds.md", "# Refunds\n\nHow we refund an order.\n")
    call("thoughtgraph", "init")
    assert "1 selected" in call("thoughtgraph", "plan", "refund an order")
    call("thoughtgraph", "vault", "import", "docs", "--agent", "bot")
    headers = operator()
    assert "Refunds" in server.get(knowledge(), headers=headers).text
    assert server.get("/static/playground.js").status_code == 200
    assert "15 scenarios" in call("thoughtgraph", "demo", "--export", "site")
