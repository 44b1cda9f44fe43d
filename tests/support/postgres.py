"""A PostgreSQL server of the tests' own, on a free loopback port."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

PASSWORD = "correct-horse-battery"
HOW_TO_GET = "PostgreSQL is not installed. On Debian: apt-get install postgresql"


def programs():
    """The folder that has `initdb`, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


class Cluster:
    def __init__(self, *, durable=False):
        """Only a `durable` one waits for the disk. A crash of the process loses nothing anyway."""
        self.folder = Path(tempfile.mkdtemp(prefix="thoughtgraph-postgres-"))
        self._programs, self._durable, self._numbers = programs(), durable, itertools.count()
        # PostgreSQL refuses to run as root.
        self._as = {"cwd": self.folder} | ({"user": "postgres"} if os.geteuid() == 0 else {})
        (self.folder / "password").write_text(PASSWORD)
        if "user" in self._as:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, "postgres")
        options = "-D data -U tests -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        initdb = [self._programs / "initdb", *options.split()]
        subprocess.run(initdb, check=True, capture_output=True, **self._as)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()

    def url(self, name):
        return f"postgresql://tests:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"ledger_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        """Deleting its files before the system has written them out saves much disk time."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} (FORCE)")

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        options += "" if self._durable else " -c fsync=off"
        with open(self.folder / "log", "ab") as log:
            command = [self._programs / "postgres", *options.split()]
            self.process = subprocess.Popen(command, stderr=log, **self._as)
        while True:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            try:
                return psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                time.sleep(0.05)

    def crash(self):
        """With no checkpoint and no word to the clients. The next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)
