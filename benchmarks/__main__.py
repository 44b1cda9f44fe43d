"""python -m benchmarks [NAME...] [--scale N] [--peers FOLDER]. See docs/performance.md."""

import argparse
import importlib
import os
import platform
from pathlib import Path

from benchmarks.measuring import Bench, throwaway_home

NAMES = (
    "planner",
    "loading",
    "enforcing",
    "handshake",
    "importing",
    "hook",
    "otlp",
    "decisions",
    "vault",
    "team",
    "large",
    "erasure",
    "redaction",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--scale", type=int, default=1, help="multiplies the size of each workload")
parser.add_argument("--peers", type=Path, help="install the peers here, and run them beside us")
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"no benchmark is called {min(unknown)}")

print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
peers = options.peers and options.peers.absolute()
for name in options.names or NAMES:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{module.__doc__.splitlines()[0]}")
    with throwaway_home():
        module.run(Bench(options.scale, peers))
