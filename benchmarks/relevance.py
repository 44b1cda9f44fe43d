"""Does the right document reach the agent? Run by MCP and by the hook, beside plain BM25.

    python -m benchmarks.relevance FOLDER [--held-out] [--misses]

FOLDER holds OWNER/NAME/docs for each repository that relevance_tasks.txt names, at the commit
named there. For restic that is its `doc` folder. Each is copied, and gets the manifest that `init`
drafts.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.measuring import ask, throwaway_home
from benchmarks.stdio import McpServer
from thoughtgraph.manifest import parse_manifest
from thoughtgraph.text.outline import sections_of
from thoughtgraph.text.words import query_words


def read_tasks(held_out):
    """For each repository its tasks with their answers, and the prompts that need nothing."""
    groups = {}
    for line in Path(__file__).with_name("relevance_tasks.txt").read_text().splitlines():
        if line.startswith("["):
            lines = groups[tuple(line.strip("[]").split())] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    idle = groups.pop(("nothing",))[held_out::2]
    tasks = {}
    for (repository, _, use), lines in groups.items():
        if (use == "held-out") == held_out:
            pairs = [line.split(" => ") for line in lines]
            tasks[repository] = [(task, answers.split()) for task, answers in pairs]
    return tasks, idle


class Bm25:
    """The best five sections by BM25, with our own sections and stems, and no floor."""

    def __init__(self, folder):
        units = parse_manifest((folder / "knowledge.yaml").read_bytes()).units
        self.sections = [
            (unit.path, each.text, Counter(query_words(f"{' '.join(each.headings)} {each.text}")))
            for unit in units
            for each in sections_of((folder / unit.path).read_text())
        ]
        self.having = Counter(word for *_, words in self.sections for word in words)
        self.average = mean(words.total() for *_, words in self.sections)

    def __call__(self, task):
        wanted, total = set(query_words(task)), len(self.sections)

        def score(section):
            words = section[2]
            length = 1.2 * (0.25 + 0.75 * words.total() / self.average)
            rarity = {
                w: math.log((total + 1) / (self.having[w] + 0.5)) for w in wanted & set(words)
            }
            return sum(r * words[w] * 2.2 / (words[w] + length) for w, r in sorted(rarity.items()))

        best = sorted(filter(score, self.sections), key=score, reverse=True)[:5]
        return [path for path, *_ in best], sum(len(text.encode()) for _, text, _ in best)


def by_mcp(server, task):
    reply = server.call("load_context", task=task)
    size = len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode())
    return [document["path"] for document in reply["documents"]], size


def by_hook(folder, task):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": task, "prompt": task}
    command = ["thoughtgraph-context", "--manifest", folder]
    printed = subprocess.check_output(command, input=json.dumps(event).encode())
    text = json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else ""
    return re.findall(r'(?m)^<document id="[^"]*" path="([^"]*)"', text), len(text.encode())


def measure(source, tasks, idle, show_misses):
    """For each way of loading, the outcomes of the tasks and of the other prompts."""
    folder = Path(shutil.copytree(source, source.parent.name)).absolute()
    ask("init", folder)
    found = defaultdict(lambda: defaultdict(list))
    with McpServer(["thoughtgraph", "mcp", "--agent", "bench", "--manifest", folder]) as server:
        ways = {
            "MCP": lambda task: by_mcp(server, task),
            "hook": lambda task: by_hook(folder, task),
            "BM25": Bm25(folder),
        }
        for way, load in ways.items():
            for task, answers in tasks:
                paths, size = load(task)
                right = [path.rpartition(".")[0] in answers for path in paths]
                found[way]["first"].append(right[:1] == [True])
                found[way]["delivered"].append(any(right))
                found[way]["bytes"].append(size)
                if show_misses and way == "MCP" and not any(right):
                    print(f"  missed: {task} -> {paths}")
            found[way]["silent"] += [not load(prompt)[0] for prompt in idle]
    return found


def report(name, results):
    print(f"{name}: {sum(len(each['MCP']['first']) for each in results)} tasks")
    for way in results[0]:
        of = {k: mean(x for each in results for x in each[way][k]) for k in results[0][way]}
        print(
            f"  {way:<5} first {of['first']:4.0%}  delivered {of['delivered']:4.0%}"
            f"  reply {of['bytes']:6,.0f} bytes  other prompts get nothing {of['silent']:4.0%}"
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.relevance")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true", help="the part that is never tuned on")
    parser.add_argument("--misses", action="store_true", help="name each task that was missed")
    options = parser.parse_args()
    root = options.folder.absolute()
    tasks, idle = read_tasks(options.held_out)
    results = []
    with throwaway_home():
        for repository, some in tasks.items():
            results.append(measure(root / repository / "docs", some, idle, options.misses))
            report(repository, results[-1:])
    report("All", results)


if __name__ == "__main__":
    main()
