"""Pages, questions and start-up, with 1,000,000 events and 50,000 records stored"""

import json
import os
import pty
import select
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.measuring import Process, Server, command_ms, median_ms
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings

ROOT = Path(__file__).parent.parent
KNOWLEDGE = "/plugin?plugin=knowledge&id=overview&p.agent=bot"


def pages(server):
    def data(path):
        return json.loads(server.send("GET", path))

    session = data("/api/sessions")["sessions"][0]["id"]
    nodes = {
        node["kind"]: node["id"] for node in data(f"/api/sessions/{session}")["graph"]["nodes"]
    }
    decision = data("/api/decisions")["decisions"][0]["id"]
    record = data("/api/knowledge?p.view=browse")["browse"]["records"][0]["id"]
    units = data(f"/api/sessions/{session}?node={nodes['trace']}")["node"]["verdicts"]
    return {
        "overview": "/",
        "sessions": "/sessions",
        "sessions, searched": "/sessions?q=work+77",
        "a session": f"/sessions/{session}",
        "a session, with a trace selected": f"/sessions/{session}?node={nodes['trace']}",
        "the end of a 10,000-step session": "/sessions/long?offset=10000",
        "decisions": "/decisions",
        "a decision": f"/decisions/{decision}",
        "Recent": KNOWLEDGE,
        "Browse": f"{KNOWLEDGE}&p.view=browse&p.offset=20000",
        "Search": f"{KNOWLEDGE}&p.view=search&p.q=00123",
        "a record": f"{KNOWLEDGE}&p.record={record}",
        "Activity & issues": f"{KNOWLEDGE}&p.view=issues",
        "Settings": f"{KNOWLEDGE}&p.view=settings",
        "the activity panel": "/api/activity?sessionId=session-0",
        "why, of a decision": f"/ask/why?thing={decision}",
        "why, of a file": "/ask/why?thing=module_7.py",
        "why-not": f"/ask/why-not?thing={units[-1]['id']}",
        "impact, of a unit": f"/ask/impact?thing={units[0]['id']}",
        "impact, of a file": "/ask/impact?thing=module_7.py",
        "impact, of a record": f"/ask/impact?thing={record}",
        "insights, again": "/ask/insights",
    }


def after_a_write(bench, server):
    """A write drops what the vault has worked out about its records."""
    agent = server.another_connection()
    agent.headers = {}
    agent.sign_in("--agent", "bot")
    for view in ("browse", "issues"):
        times = []
        for _ in range(5):
            page = {"title": f"New {os.urandom(4).hex()}", "type": "note"}
            agent.post("/v1/tools/vault_write", {"items": [{"kind": "page", "input": page}]})
            path = f"{KNOWLEDGE}&p.view={view}"
            times.append(median_ms(partial(server.send, "GET", path), 1, time.perf_counter))
        bench.figure(f"{view}, just after a write", statistics.median(times), "ms wall", under=100)


def in_a_browser(bench, server):
    if not shutil.which("chromium"):
        print("  the browser's figure needs Chromium: on Debian, apt-get install chromium")
        return
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(extra_http_headers=server.headers)

        def use():
            page.goto(f"http://127.0.0.1:{server.port}/sessions/long")
            page.locator(".step:visible").nth(5).click()
            page.wait_for_selector(".detail")

        taken = median_ms(use, 5, time.perf_counter)
    bench.figure("open that session and select a step, in Chromium", taken, "ms wall", under=1000)


def first_frame_ms():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "140", "LINES": "40"}
    with Process(
        ["thoughtgraph"], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as ui:
        shown = b""
        while b"Work on" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 65536)
        used = ui.cpu()
        ui.process.kill()
    return 1000 * used


def run(bench):
    if not Path("filled").exists():
        filling = [sys.executable, "-m", "benchmarks.filling", str(bench.scale)]
        subprocess.run(filling, check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    bench.figure("--help", command_ms("thoughtgraph", "--help"), "ms CPU", under=100)
    bench.figure("sessions", command_ms("thoughtgraph", "sessions"), "ms CPU", under=200)
    bench.figure("first frame of the terminal UI", first_frame_ms(), "ms CPU", under=1000)
    with Server(health="/ready") as server:
        bench.figure("serve, until ready", 1000 * server.cpu(), "ms CPU", under=1000)
        server.sign_in("--scope", "operator.read")
        began = time.perf_counter()
        server.send("GET", KNOWLEDGE)
        bench.figure("until the vault is read, once", time.perf_counter() - began, "s wall")
        first = median_ms(partial(server.send, "GET", "/ask/insights"), 1, time.perf_counter)
        bench.figure("insights, the first time", first, "ms wall", under=100)
        for name, path in pages(server).items():
            taken = median_ms(partial(server.send, "GET", path), 9, time.perf_counter)
            bench.figure(name, taken, "ms wall", under=100)
        after_a_write(bench, server)
        in_a_browser(bench, server)
        bench.figure("the server's memory", server.megabytes(), "MB")
    Path("changed.yaml").write_text(
        Path("knowledge.yaml").read_text().replace("    access: restricted\n", "")
    )
    began = time.perf_counter()
    done = subprocess.run(["thoughtgraph", "whatif", "changed.yaml", "--json"], capture_output=True)
    traces = json.loads(done.stdout)["figures"]["replayed"]
    bench.figure(f"whatif, over {traces:,} traces", time.perf_counter() - began, "s wall", under=15)
    with Services(load_settings()) as services:
        bench.figure("events stored", services.ledger.length())
