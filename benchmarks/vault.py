"""The vault: 1,000 notes beside basic-memory, and 50,000 alone, over MCP"""

import itertools
import os
import random
import shutil
import time
from pathlib import Path

from benchmarks.measuring import command_cost, command_ms, median_ms
from benchmarks.stdio import McpServer
from benchmarks.words import VOCABULARY, zipf_words

QUERIES = [
    *VOCABULARY[:20],
    *VOCABULARY[100:500:10],
    *(f"{VOCABULARY[20 + n]} {VOCABULARY[100 + n]}" for n in range(40)),
]


def notes(count):
    chance = random.Random(42)
    words = zipf_words(chance)
    titles = [f"{words(2)} {number:05}" for number in range(count)]
    for title in titles:
        lines = [
            *(words(50) + "\n" for _ in range(3)),
            *(f"- [fact] {words(10)}" for _ in range(2)),
        ]
        yield (
            title,
            "\n".join(lines + [f"- relates_to [[{chance.choice(titles)}]]" for _ in range(3)])
            + "\n",
        )


def write_notes(folder, count):
    for number, (title, body) in enumerate(notes(count)):
        path = Path(folder, f"folder-{number % 5}", f"{title}.md")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\ntitle: {title}\nembed: false\n---\n{body}")
    return Path(folder).absolute()


def timed(server, search, create):
    """Milliseconds: the median on the clock, and for a search also the server's mean CPU time."""
    search(QUERIES[0])
    queries = itertools.cycle(QUERIES)
    new = ((f"New {title}", body) for title, body in notes(31))
    create("Warm up", next(new)[1])
    return {
        "search": median_ms(lambda: search(next(queries)), 100, time.perf_counter),
        "search CPU": server.cpu_ms_each(lambda: search(next(queries)), 100),
        "common": median_ms(lambda: search(next(queries)), 20, time.perf_counter),
        "write": median_ms(lambda: create(*next(new)), 30, time.perf_counter),
    }


def loads(server, create):
    """The median milliseconds on the clock of a load, and of a write with the load after it."""
    tasks = iter(QUERIES[20:])

    def load():
        server.call("load_context", task=next(tasks))

    def write_and_load():
        create("One more", "note")
        load()

    load()
    return [median_ms(work, 9, time.perf_counter) for work in (load, write_and_load)]


def ours(bench, agent, count):
    indexing = command_cost(
        "thoughtgraph", "vault", "import", write_notes(agent, count), "--agent", agent
    )[0]
    with McpServer(["thoughtgraph", "mcp", "--agent", agent]) as server:
        assert server.call("vault_status")["records"] == count

        def create(title, body):
            server.call(
                "vault_write",
                items=[{"kind": "page", "input": {"title": title, "body": body, "type": "note"}}],
            )

        ms = timed(server, lambda query: server.call("vault_find", query=query, limit=10), create)
        load, load_after_write = loads(server, create)
    bench.figure(f"import and index {count:,} notes", indexing, "s CPU")
    bench.figure("  search", ms["search"], "ms wall", under=50)
    bench.figure("  search", ms["search CPU"], "ms CPU")
    bench.figure("  search for a word that most have", ms["common"], "ms wall", under=50)
    bench.figure("  durable write", ms["write"], "ms wall", under=50)
    bench.figure("  load_context", load, "ms wall")
    bench.figure("  a write, and then load_context", load_after_write, "ms wall")
    title = next(notes(count))[0]
    for name, *words in (("search", QUERIES[20]), ("list", "--limit", "20"), ("show", title)):
        cpu = command_ms("thoughtgraph", "vault", name, *words, "--agent", agent, runs=3)
        bench.figure(f"  {name} from a new process", cpu, "ms CPU", under=500)
    cpu = command_ms("thoughtgraph", "vault", "status", "--agent", agent, runs=3)
    bench.figure("  status, which checks every link", cpu, "ms CPU", under=500)
    return ms | {"indexing": indexing}


def indexed_by_basic_memory(program):
    """The CPU seconds that it took."""
    os.environ |= {
        "BASIC_MEMORY_NO_PROMOS": "1", "BASIC_MEMORY_AUTO_UPDATE": "false",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "HF_HUB_OFFLINE": "1", "BASIC_MEMORY_HOME": str(write_notes("theirs", 1000)),
    }  # fmt: skip
    command_cost(program, "project", "list")
    return command_cost(program, "reindex", "--search")[0]


def timed_in_basic_memory(program):
    with McpServer([program, "mcp"]) as server:
        return timed(
            server,
            lambda query: server.call(
                "search_notes", query=query, search_type="text", page_size=10
            ),
            lambda title, body: server.call(
                "write_note", title=title, content=body, directory="new", metadata={"embed": False}
            ),
        )


def beside_basic_memory(bench, python):
    program = bench.peer("basic-memory", "basic-memory==0.24.1", python=python) / "basic-memory"
    # Its minutes of indexing come first, so that the two products' calls are timed close together.
    theirs = {"indexing": indexed_by_basic_memory(program)}
    own = ours(bench, "small", 1000)
    theirs |= timed_in_basic_memory(program)
    for name, target in (("indexing", 100), ("search", 10), ("search CPU", 10), ("write", 20)):
        ratio = theirs[name] / own[name]
        bench.figure(f"  basic-memory's {name} against ours", ratio, "times", over=target)


def run(bench):
    if bench.peers and (python := shutil.which("python3.12") or shutil.which("python3.13")):
        beside_basic_memory(bench, python)
    else:
        ours(bench, "small", 1000)
        if bench.peers:
            print("  basic-memory needs python3.12 on the path")
    ours(bench, "large", 50_000 if bench.scale == 1 else 99_000)
