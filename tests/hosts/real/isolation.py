"""Runs a host where it can reach only the scripted model, and sees none of the user's files.

`run` starts this module again in new Linux namespaces. Whatever the host leaves running ends
with them.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.hosts.real.model import Model

ROOT = Path(__file__).parents[3]
# The network is the run's own, so the port is always free.
MODEL_PORT = 8400
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"

# Hosts look for settings and instructions in these.
_HIDDEN = ("/etc", "/home", "/root", "/run", "/tmp")
_SYSTEM_FILES = ("passwd", "group", "nsswitch.conf", "ld.so.cache", "os-release", "alternatives")
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def _unshare():
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    spaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return [shutil.which("unshare"), *as_root, *spaces]


def obstacle():
    """Why no host can be run in isolation on this machine, or None."""
    if not shutil.which("unshare"):
        return "there is no unshare command, which is part of Linux"
    tried = subprocess.run([*_unshare(), "true"], capture_output=True, text=True)
    return f"namespaces cannot be made: {tried.stderr.strip()}" if tried.returncode else None


def run(command, environment, script, *, folder, readable):
    """Run a command here, with only the variables given. It can write to `folder`."""
    readable = [ROOT, sys.prefix, sys.base_prefix, *readable]
    job = {
        "command": command,
        "environment": environment,
        "script": script,
        "cwd": os.getcwd(),
        "folder": folder,
        "readable": sorted({os.path.realpath(each) for each in readable}),
    }
    return subprocess.run(
        [*_unshare(), sys.executable, "-m", __name__],
        input=json.dumps(job, default=str),
        cwd=ROOT,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
        capture_output=True,
        text=True,
        timeout=600,
    )


def _hide_files(writable, readable):
    system = [path for name in _SYSTEM_FILES if os.path.exists(path := f"/etc/{name}")]
    kept = {path: os.open(path, os.O_PATH) for path in (*readable, *system, writable)}
    for path in filter(os.path.isdir, _HIDDEN):
        subprocess.run(["mount", "-t", "tmpfs", "none", path], check=True)
    for path, descriptor in kept.items():
        source = Path(f"/proc/{os.getpid()}/fd/{descriptor}")
        if source.is_dir():
            os.makedirs(path, exist_ok=True)
        else:
            Path(path).touch()
        mode = "rw" if path == writable else "ro"
        subprocess.run(
            ["mount", "--no-canonicalize", "--bind", "-o", mode, source, path], check=True
        )
    Path("/etc/hosts").write_text("127.0.0.1 localhost\n")


def _start_loopback():
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is a way out"
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _main():
    job = json.load(sys.stdin)
    _start_loopback()
    _hide_files(job["folder"], job["readable"])
    server = ThreadingHTTPServer(("127.0.0.1", MODEL_PORT), Model)
    server.script = job["script"]
    with open(Path(job["folder"], "requests.jsonl"), "ab", buffering=0) as server.requests:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return subprocess.call(
            job["command"], cwd=job["cwd"], env=job["environment"], stdin=subprocess.DEVNULL
        )


if __name__ == "__main__":
    assert os.getpid() == 1, "this must run in namespaces of its own: call run()"
    sys.exit(_main())
