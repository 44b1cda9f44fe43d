"""What differs on Windows, macOS, network shares and old SQLite, as far as it can be simulated."""

import os
import sqlite3
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tests.support.product import eventually, refusal, steps, write
from thoughtgraph.core import platform
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.recorder import spool
from thoughtgraph.recorder.outbox import Outbox, Remote


def step(number):
    call = f"c{number}"
    header = {"kind": "step", "at": 10**15 + number, "source": "hook", "key": call}
    return header | {"session": "s", "call_id": call, "body": {"tool": "Bash"}}


def test_where_files_cannot_be_shared_each_write_to_the_spool_is_a_file(home, monkeypatch):
    monkeypatch.setattr(platform, "SHARES_FILES_SAFELY", False)
    for number in range(5):
        spool.append(str(home), [step(number)])
    assert len(os.listdir(home / "spool")) == 5
    unfinished = write(home / "spool/1.jsonl.partial", "{")
    assert steps("s", "call_id") == [f"c{number}" for number in range(5)]
    assert list((home / "spool").iterdir()) == [unfinished]


def test_without_fork_one_sender_is_started_and_delivers(server, tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "FORKS_SAFELY", False)
    monkeypatch.setattr(platform, "SHARES_FILES_SAFELY", False)
    monkeypatch.setenv("THOUGHTGRAPH_URL", server.url)
    outbox, started = Outbox(str(tmp_path / "laptop"), Remote(server.url, None)), []
    outbox.put([step(1)])
    with monkeypatch.context() as patched, open(f"{outbox.folder}/lock", "ab") as lock:
        patched.setattr(platform, "start_detached", started.append)
        assert platform.try_lock(lock.fileno())
        outbox.deliver_detached()
    assert started == []
    with pytest.warns(ResourceWarning, match="still running"):
        outbox.deliver_detached()
    eventually(lambda: not outbox.waiting())
    monkeypatch.delenv("THOUGHTGRAPH_URL")
    assert steps("s", "call_id") == ["c1"]


def test_on_macos_a_write_flushes_the_drive(tmp_path, monkeypatch):
    asked = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda descriptor, what: asked.append(what))
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "darwin")
        patched.setitem(sys.modules, "fcntl", fcntl)
        write_whole(tmp_path / "file", b"content")
    assert asked == [51]


def test_a_network_share_is_known_by_the_nearest_mount(tmp_path, monkeypatch):
    mounts = "/dev/a / ext4 rw\nnas:/h /my\\040homes nfs4 rw\n/dev/b /my\\040homes/disk xfs rw\n"
    monkeypatch.setattr(platform, "_MOUNTS", write(tmp_path / "mounts", mounts))
    folders = ("/my homes/ana", "/my homes/disk/data", "/my homes2")
    assert list(map(platform.is_on_network, folders)) == [True, False, False]


def test_an_old_sqlite_is_refused_at_once(monkeypatch):
    monkeypatch.delenv("THOUGHTGRAPH_DATABASE_URL", raising=False)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "needs 3.35" in refusal("sessions")


def test_only_a_remote_server_is_reached_through_the_proxy(monkeypatch):
    class Answering(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.path.encode())

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Answering) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("http_proxy", local := f"http://127.0.0.1:{proxy.server_port}")
        paths = [Remote(url, None).post("/v1/x", [])[1] for url in ("http://team.invalid", local)]
        proxy.shutdown()
    assert paths == [b"http://team.invalid/v1/x", b"/v1/x"]


@pytest.mark.parametrize("closes", [True, False])
def test_without_select_a_pipe_is_read_until_it_closes_or_falls_silent(closes, monkeypatch):
    monkeypatch.setattr(platform, "SELECTS_PIPES", False)
    reading, writing = os.pipe()
    os.write(writing, b'{"event": 1}')
    if closes:
        os.close(writing)
    seconds = 600 if closes else 1
    assert b"".join(platform.read_until_silent(reading, seconds)) == b'{"event": 1}'
    if not closes:
        os.close(writing)
