"""Keeps a data folder of this release, made from the demo's scenarios. Run it once a release."""

import gzip
import json
import os
import shutil
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.releases import FOLDER, answer
from tests.support.product import hook, token, tool_event
from thoughtgraph.demo.player import play


def questions(suggested):
    asked = [["verify"], ["sessions"], ["token", "list"], ["decisions", "list"], ["replay"]]
    for agent in ("incident-response", "claude-code"):
        records, *others = (
            ["vault", *command.split(), "--agent", agent]
            for command in ("list --all", "history", "search connections")
        )
        asked += [records, *others]
        asked += [["vault", "show", each["id"], "--agent", agent] for each in answer(records)]
    asked += [["search", "refund"], ["tokens"]]
    asked += [["show", each["id"]] for each in answer(["sessions"])]
    # The last one names a file, which is elsewhere once the folder is unpacked.
    return asked + [command.split() for command in suggested[:-1]]


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


kept = FOLDER / f"{version('thoughtgraph')}.tar.xz"
if kept.exists():
    sys.exit(f"{kept.name} is kept already, and must stay as it is.")
root = Path(tempfile.gettempdir(), "thoughtgraph-release")
root.mkdir()
try:
    os.environ.clear()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    os.environ.update(HOME=str(root), THOUGHTGRAPH_HOME=str(root / "data"), PATH=path)
    os.chdir(root)
    suggested = play(root / "data")
    secret = token("--agent", "incident-response")
    said = [[command, answer(command)] for command in questions(suggested)]
    hook(tool_event("still-in-the-spool", "call-1"))
    expected = {"token": secret, "said": said}
    (root / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))
    with tarfile.open(kept, "w:xz") as archive:
        for name in ("data", "expected.json.gz"):
            archive.add(root / name, name, filter=anonymous)
finally:
    shutil.rmtree(root)
