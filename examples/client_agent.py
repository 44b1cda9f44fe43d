"""An agent that records itself with the client. Open `thoughtgraph` beside it, and press s.

python examples/client_agent.py
"""

import shutil
from pathlib import Path

from thoughtgraph.client import Session, step


@step
def check_disk(path: str) -> int:
    return shutil.disk_usage(path).free


@step
def largest_files(folder: str) -> list[Path]:
    files = [path for path in Path(folder).iterdir() if path.is_file()]
    return sorted(files, key=lambda path: path.stat().st_size)[-3:]


with Session("housekeeper") as session:
    session.prompt("Free some disk space")
    print(f"{check_disk('.') // 2**30} GB free. The largest files here:", *largest_files("."))
