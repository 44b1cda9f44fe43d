"""Every test runs in a throwaway home, data folder and working directory."""

import functools
import os
import re
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.support import browsers
from tests.support.inspector import Inspector
from tests.support.postgres import HOW_TO_GET, Cluster, programs
from tests.support.product import Server

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ.get("THOUGHTGRAPH_CORPUS", ROOT.parent / "shared/data")).resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


# With these, `both_engines` is the contract suite. `--postgres all` adds every other test.
CONTRACT = ("ledger", "import", "hook", "otlp", "loading", "cstp", "guardrails", "vault_tools")
# A test file that has any of these needs Linux, or at least a Unix. All others are `portable`.
NEEDS_UNIX = re.compile(
    r"import (resource|pty|fcntl|signal)|support\.terminal|hosts\.real|os\.(link|kill|fork)"
    r"|symlink|chmod|mkfifo|st_mode|\bbash\b|/bin\b|\"bin\b|/proc/|/dev/"
)


@functools.cache
def needs_unix(path):
    return bool(NEEDS_UNIX.search(path.read_text("utf-8")))


def pytest_ignore_collect(collection_path, config):
    """Some of these files cannot even be imported on Windows."""
    is_test = collection_path.name.startswith("test_") and collection_path.suffix == ".py"
    if config.getoption("markexpr") == "portable" and is_test and needs_unix(collection_path):
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if not needs_unix(item.path) and {"browser", "cluster"}.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.portable)


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        choices=("none", "contract", "all"),
        default="contract",
        help="which tests run on PostgreSQL as well as on SQLite",
    )
    parser.addoption("--browser", choices=browsers.PROGRAMS, default="chromium")
    parser.addoption("--kills", type=int, default=6, help="how often the fault test kills a server")


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    in_contract = "both_engines" in marks or metafunc.definition.path.stem[5:] in CONTRACT
    wanted = {"none": False, "contract": in_contract, "all": True}
    chooses_itself = "sqlite_only" in marks or "cluster" in metafunc.fixturenames
    if wanted[metafunc.config.getoption("--postgres")] and not chooses_itself:
        metafunc.parametrize("engine", ["on_sqlite", "on_postgres"], indirect=True)


@pytest.fixture(scope="session")
def cluster():
    if programs() is None:
        pytest.skip(HOW_TO_GET)
    started = Cluster()
    yield started
    started.close()


@pytest.fixture
def postgres(home, cluster, monkeypatch):
    """Puts the ledger in a fresh PostgreSQL database, and returns its URL."""
    monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", url := cluster.new_database())
    yield url
    cluster.drop_database(url)


@pytest.fixture(autouse=True)
def engine(request, home):
    if getattr(request, "param", None) == "on_postgres":
        request.getfixturevalue("postgres")


@pytest.fixture
def move_to(request, tmp_path, monkeypatch):
    """Switches to a new data folder of that name, with a new ledger on the same engine."""

    def move(name):
        monkeypatch.setenv("THOUGHTGRAPH_HOME", str(tmp_path / name))
        if "THOUGHTGRAPH_DATABASE_URL" in os.environ:
            url = request.getfixturevalue("cluster").new_database()
            monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", url)
        return tmp_path / name

    return move


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The data folder."""
    for name in list(os.environ):
        if name.startswith(
            ("CLAUDE", "CODEX", "THOUGHTGRAPH", "CSTP", "GUARDRAILS", "XDG_", "OTEL")
        ):
            monkeypatch.delenv(name)
    for name in ("COLUMNS", "LINES", "NO_COLOR", "GEMINI_CLI_HOME", "COPILOT_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)
    for folder in ("user", "project"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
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


@pytest.fixture(scope="module")
def browser(request, tmp_path_factory):
    name = request.config.getoption("--browser")
    if (program := browsers.program_of(name)) is None:
        pytest.skip(browsers.how_to_get(name))
    with sync_playwright() as playwright:
        yield browsers.launch(playwright, name, program, tmp_path_factory.mktemp("browser"))


@pytest.fixture
def inspector(browser, server):
    opened = Inspector(browser, server)
    yield opened
    opened.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing is skipped in CI: {report.longrepr}"
    return report
