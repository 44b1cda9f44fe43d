"""The pages on a real history: python -m benchmarks.pages DATA_FOLDER

DATA_FOLDER holds the public history of entireio/cli, imported inside its clone. A copy is served.
Each figure is CPU time of the server and the Git processes that it starts.
"""

import argparse
import os
import shutil
from pathlib import Path

from benchmarks.measuring import Bench, Server, throwaway_home

FILES = "/code/cli/cmd/entire/cli"
PAGES = {
    "overview": "/",
    "sessions": "/sessions",
    "search": "/search?q=shadow+branch",
    "audit": "/audit",
    "lessons": "/lessons",
    "top folder": "/code/cli",
    "small file": f"{FILES}/reset.go",
    "a line of it": f"{FILES}/reset.go?line=40",
    "large file": f"{FILES}/strategy/manual_commit_hooks.go",
    "commits": "/commits/cli",
    "a merge": "/commits/cli/HEAD~3",
}
# These load the modules, templates and lexers, and share no result with the pages above.
WARM_UP = ("/?days=7", f"{FILES}/root.go?line=20", "/commits/cli/HEAD~1", "/search?q=test")


class ServerWithChildren(Server):
    def cpu(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def measure(server, bench, name, path):
    def get():
        return server.send("GET", path)

    server.headers["Sec-Fetch-Mode"] = "navigate"
    bench.figure(f"{name}, first time", server.cpu_ms_each(get, 1), "ms", under=100)
    server.headers["Sec-Fetch-Mode"] = "cors"
    before = server.cpu()
    while b"data-pending" in get():
        pass
    if (seconds := server.cpu() - before) > 0.5:
        bench.figure(f"{name}, filling in afterwards", seconds, "s")
    bench.figure(f"{name}, again", server.cpu_ms_each(get, 5), "ms", under=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    data = parser.parse_args().data
    with throwaway_home():
        shutil.copytree(data, os.environ["THOUGHTGRAPH_HOME"])
        with ServerWithChildren() as server:
            server.sign_in("--scope", "operator.read")
            server.headers["Sec-Fetch-Mode"] = "navigate"
            for path in WARM_UP:
                server.send("GET", path)
            for name, path in PAGES.items():
                measure(server, Bench(1, None), name, path)


if __name__ == "__main__":
    main()
