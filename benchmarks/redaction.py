"""Redacting the standard library's source, and text made to be slow

To measure other code: python -m benchmarks.redaction FOLDER...
"""

import sys
import sysconfig
import time
from pathlib import Path

from benchmarks.measuring import Bench, median_ms
from thoughtgraph.text.redact import Redactor

SUFFIXES = {".py", ".go", ".js", ".ts", ".rs", ".java", ".rb", ".cs", ".yaml", ".yml", ".sh", ".md"}
# Each is repeated to make a text that is full of near misses.
SLOW = (
    "password=", 'password="', "password='a ", 'token=\\"', "key", "key=a1", "token: a.", "pass ",
    "--token ", "password=" + " " * 50, "key>", "://", "://a:", "://a:b/@", ":a@tcp(", "bearer ",
    "cookie: a=", "cookie=a; ", "authorization: ", "IDENTIFIED BY '", "mysql -", "curl -u ",
    "curl -b a=", "zip -a ", "echo a sudo ", "echo a|gh ", "sk-", "sk-a-", "eyJ", "eyJabcd.", "SG.",
    "AKIA", "dapi", "tg_", "-----BEGIN PRIVATE" + " KEY-----", "PRIVATE KEY", "a" * 16 + ".",
)  # fmt: skip


def run(bench):
    measure_code(bench, Path(sysconfig.get_path("stdlib")))
    costs = [[_cost(piece, size * bench.scale) for size in (20_000, 80_000)] for piece in SLOW]
    bench.figure(
        "slowest made-up text", max(large for _, large in costs) / 80 / bench.scale, "s/MB"
    )
    growth = max(large / small for small, large in costs)
    bench.figure("cost of 4 times the text, at worst", growth, "times", under=8)


def measure_code(bench, folder):
    redactor, lines, changed, size, seconds = Redactor(), 0, 0, 0, 0.0
    for path in folder.rglob("*"):
        if path.suffix in SUFFIXES and "site-packages" not in path.relative_to(folder).parts:
            raw = path.read_bytes() if path.is_file() else b""
            text = raw.decode(errors="replace").replace("\0", "")
            start = time.process_time()
            redacted = redactor.text(text)
            seconds += time.process_time() - start
            pairs = list(zip(text.split("\n"), redacted.split("\n"), strict=True))
            changed += sum(old != new for old, new in pairs)
            lines, size = lines + len(pairs), size + len(raw)
    bench.figure(f"changed of {lines:,} lines", changed / lines * 10_000, "in 10,000", under=1)
    bench.figure(f"{size / 1e6:.0f} MB of code", size / 1e6 / seconds, "MB/s", over=20)


def _cost(piece, size):
    text = piece * (size // len(piece))
    return median_ms(lambda: Redactor().text(text), 3)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        measure_code(Bench(1, None), Path(name))
