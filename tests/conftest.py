"""Every test runs in a throwaway home, data folder and working directory."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.product import Server

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ.get("THOUGHTGRAPH_CORPUS", ROOT.parent / "shared/data")).resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The data folder."""
    for name in list(os.environ):
        if name.startswith(
            ("CLAUDE", "CODEX", "THOUGHTGRAPH", "CSTP", "GUARDRAILS", "XDG_", "OTEL")
        ):
            monkeypatch.delenv(name)
    for name in ("COLUMNS", "LINES", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for folder in ("user", "project"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("THOUGHTGRAPH_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "data"


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the public test data is absent: name its folder in THOUGHTGRAPH_CORPUS")
    return CORPUS


@pytest.fixture
def serve():
    """Starts real servers, and stops them afterwards."""
    started = []

    def start(*arguments):
        started.append(Server(*arguments))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture
def server(serve):
    return serve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing is skipped in CI: {report.longrepr}"
    return report
