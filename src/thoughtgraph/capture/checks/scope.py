"""Works out which files, folders or packages a check was run on."""

import re

from thoughtgraph.capture.checks.pipelines import Pipeline
from thoughtgraph.capture.checks.runners import Runner, program_of
from thoughtgraph.recorder.tool_calls import MOST_FILES, absolute

# These look for their tasks in the folders above too, and run a task where they find it.
_CLIMBING = ("git", "just", "mise", "rake", "task", "pre-commit", "prek")
_GO_PACKAGE = re.compile(r"^(?:\[[\w:.-]+\] )?(?:ok  |\?   )\t(?:\S*/)?([^\s/]+)\t", re.MULTILINE)
_OUTPUT_CUT = re.compile(r"truncated|omitted", re.IGNORECASE)

# Each runner of one kind in a command, with its pipeline.
Runners = list[tuple[Pipeline, Runner]]


def scope_of(runners: Runners) -> list[str]:
    """The paths that the runners were given, from the step's folder. Empty for all of it."""
    paths: dict[str, None] = {}
    for pipeline, runner in runners:
        folder = pipeline.command.cwd
        for named in runner.scope or ["."]:
            # `./pkg/...` and `src/**/*.ts` stand for their folders.
            path = re.sub(r"(?:^|/)(?:\.\.\.|[^/]*[*{]).*", "", named) or "."
            path = absolute(path, folder)
            if folder is None or path == "." or "$" in path:
                return []
            paths[path] = None
    return list(paths)[:MOST_FILES]


def stays_in_folder(runners: Runners) -> bool:
    """Whether the step's own folder says where the runners worked."""
    return all(
        pipeline.command.cwd is not None
        and program_of(pipeline.command.words[0]) not in _CLIMBING
        # A script may change its folder, and a variable may name any.
        and not (runner.task and "/" in pipeline.command.words[0].removeprefix("./"))
        and not any("$" in named for named in runner.scope)
        for pipeline, runner in runners
    )


def go_packages(output: str) -> list[str]:
    """The last name of each package that `go test` lists. A build tag can leave a package out."""
    found = list(dict.fromkeys(_GO_PACKAGE.findall(output))) if "\t" in output else []
    return found if found and len(found) <= MOST_FILES and not _OUTPUT_CUT.search(output) else []
