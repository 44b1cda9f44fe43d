"""The product as its users reach it: the command line, the hook and the server."""

import contextlib
import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
import psycopg

from thoughtgraph.cli.main import main
from thoughtgraph.ledger.postgres import APPEND_LOCK


@dataclass
class Result:
    status: int
    out: str
    err: str


def run(*arguments):
    """In this process, which is ten times as quick as a new one."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8") for _ in range(2))
    status = 0
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.argv", [sys.executable, *map(str, arguments)]),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return Result(status, *(stream.detach().getvalue().decode() for stream in (out, err)))


def ask(*arguments, status=0):
    """The `--json` result of a command."""
    result = run(*arguments, "--json")
    assert result.status == status, result.err or result.out
    return json.loads(result.out)


def refusal(*arguments):
    result = run(*arguments)
    assert result.status == 2, result.out
    return result.err


def steps(session, *fields):
    found = ask("show", session)["steps"]
    rows = [tuple(step[field] for field in fields) for step in found]
    return [row[0] for row in rows] if len(fields) == 1 else rows


def outcomes(trace):
    return {unit["id"]: unit["gate"] for unit in trace["units"]}


def hook(payload, *arguments, **options):
    """Every use checks the promise: no output, and status 0."""
    raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    done = subprocess.run(
        ["thoughtgraph-hook", *arguments], input=raw, capture_output=True, timeout=60, **options
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def tool_event(session, call_id, name="PostToolUse", tool="Bash", given=None, **more):
    return {
        "hook_event_name": name,
        "session_id": session,
        "cwd": "/app",
        "tool_name": tool,
        "tool_input": given or {"command": f"echo {call_id}"},
        "tool_use_id": call_id,
        **more,
    }


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def configure(text):
    write(Path(os.environ["THOUGHTGRAPH_HOME"], "config.toml"), text)


def files_holding(folder, secret):
    """On PostgreSQL, the files of the database's tables count too."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    if "THOUGHTGRAPH_DATABASE_URL" in os.environ:
        sql("CHECKPOINT")
        ((data, number),) = sql(
            "SELECT current_setting('data_directory'), oid FROM pg_database"
            " WHERE datname = current_database()"
        )
        files += Path(data, "base", str(number)).iterdir()
    assert files
    holding = []
    for path in files:
        with contextlib.suppress(FileNotFoundError):  # PostgreSQL deletes its caches at any time.
            holding += [path] if secret.encode() in path.read_bytes() else []
    return holding


@contextlib.contextmanager
def ledger_connection():
    """Another program's, on whichever engine the test runs."""
    url, home = os.environ.get("THOUGHTGRAPH_DATABASE_URL"), os.environ["THOUGHTGRAPH_HOME"]
    connection = psycopg.connect(url) if url else sqlite3.connect(f"{home}/ledger.db")
    with contextlib.closing(connection), connection:
        yield connection


def sql(statement):
    with ledger_connection() as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def locked_ledger():
    with ledger_connection() as other:
        shared = isinstance(other, psycopg.Connection)
        other.execute(
            f"SELECT pg_advisory_xact_lock({APPEND_LOCK})" if shared else "BEGIN IMMEDIATE"
        )
        yield


def eventually(check, seconds=30):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def token(*arguments):
    return ask("token", "create", *arguments)["token"]


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


class Server:
    def __init__(self, *arguments):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            ["thoughtgraph", "serve", "--port", "0", *map(str, arguments)], stderr=self._log
        )
        eventually(lambda: "Listening" in self.log or self.process.poll() is not None)
        found = re.search(r'Listening on ([^\s"]+)', self.log)
        assert found, self.log
        self.url = found[1]
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.get, self.post = self.http.get, self.http.post

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()
        assert "Traceback" not in self.log, self.log
