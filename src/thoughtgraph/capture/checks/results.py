"""Decides whether each check in a shell command passed, from the exit code and the output.

A failure in the output counts whatever the exit code. A pass needs evidence: an exit code that
nothing hid, the runner's own summary, or a later command that runs only after a success.
"""

import re
from dataclasses import dataclass

from thoughtgraph.capture.checks.pipelines import Pipeline, Shown, pipelines_of
from thoughtgraph.capture.checks.runners import NAMES, Kind, Runner
from thoughtgraph.capture.checks.scope import go_packages, scope_of, stays_in_folder
from thoughtgraph.capture.checks.summaries import Sign, Signs, plain_text, signs_in
from thoughtgraph.timeline.facts import Check

_KINDS: tuple[Kind, ...] = ("test", "lint", "build")
_WORD = re.compile(r"[a-z][a-z\d-]*")
# What hosts print for a command that did not run to its end.
_UNFINISHED = re.compile(
    r"^(?:Command (?:running in|was manually) background|Process running with session ID"
    r"|(?:Error: )?[Cc]ommand (?:timed out|was (?:aborted|cancelled))|\[Request interrupted"
    r"|!+ KeyboardInterrupt|aborted by user|<tool_use_error>|<error>Command was aborted)",
    re.MULTILINE,
)
_CARGO_BEGINS = re.compile(r"^running \d+ tests?$", re.MULTILINE)
# What hosts print when they keep only the start of the output.
_END_CUT = re.compile(r"\A\s*<persisted-output>|truncated\W{0,12}\Z")
# Lines that the host or a package manager adds, which say nothing of the result.
_NOISE = re.compile(
    r"^(?:Exit code:? \d+|Shell cwd was reset to .*|go: downloading .*"
    r"|> (?!Task ).*|\(.*no output\))$\n?",
    re.MULTILINE,
)
_NOT_STARTED = re.compile(
    r"command not found|: not found$|No module named '?(?:pytest|mypy|ruff|flake8|build)\b"
    r"|Missing script|No rule to make target|no task \S+ found|Failed to spawn|cd:.* [Nn]o such"
    r"|can't cd to|unrecognized arguments|unknown flag",
    re.MULTILINE,
)
# A group whose exit code a pipe hides, though the operators inside it look harmless.
_PIPED_GROUP = re.compile(r"""(?:[)}]|sh -l?c (?:'[^']*+'|"[^"]*+"))\s*+(?:2>&1\s*+)?\|(?!\|)""")
# Exit codes from `timeout`, the shell or a signal. They say nothing of the code under test.
_STOPPED = frozenset([124, 126, 127, 130, 137, 143])
# In a longer script only failures count, since each pipeline is compared with every other.
_MOST_PIPELINES = 50
_LONGEST_SUMMARY = 8
_RARELY_FAIL = frozenset(["cd", "echo", "printf", "export", "source", ".", "mkdir", "set", "pwd"])


@dataclass(slots=True)
class _Run:
    """One runner in one pipeline, and what is known of it so far."""

    at: int
    kind: Kind
    runner: Runner
    shown: Shown
    passed: bool | None = None
    # Whether anything shows that it started.
    started: bool = False


def checks_of(
    command: str, output: str, exit_code: int | None, cwd: str | None = None
) -> list[Check]:
    """One check for each kind that `command` ran, in the order test, lint, build.

    `exit_code` is None if it is not known. A check that cannot have started, because an earlier
    one failed, is left out.
    """
    if NAMES.isdisjoint(_WORD.findall(command)):
        return []
    pipelines = pipelines_of(command)
    if not any(pipeline.runners for pipeline in pipelines):
        return []
    step = _Step(command, pipelines, output, exit_code)
    runs = step.judged_runs()
    return [
        Check(
            kind,
            _together([run.passed for run in same]),
            scope_of(runners),
            cwd if stays_in_folder(runners) else None,
            go_packages(step.text) if kind == "test" and _is_all_shown(same) else [],
        )
        for kind in _KINDS
        if (same := [run for run in runs if run.kind == kind])
        for runners in [[(pipelines[run.at], run.runner) for run in same]]
    ]


class _Step:
    """A command line with its output and exit code."""

    def __init__(
        self, command: str, pipelines: list[Pipeline], output: str, exit_code: int | None
    ) -> None:
        self.pipelines = pipelines
        self.text = _NOISE.sub("", plain_text(output)).strip("\n")
        self.lines = self.text.splitlines()
        self.with_runners = sum(bool(pipeline.runners) for pipeline in pipelines)
        self.named_kinds = {runner.kind for pipeline in pipelines for runner in pipeline.runners}
        self.signs: Signs = signs_in(self.text)
        self.finished = exit_code not in _STOPPED and not _UNFINISHED.search(self.text)
        # `timeout` can stop Cargo in the middle of a test file, and a pipe hides that.
        if "timeout" in command and _CARGO_BEGINS.search(self.text.rpartition("test result:")[2]):
            self.finished = False
        self.end_is_cut = bool(_END_CUT.search(self.text[:40] + self.text[40:][-60:]))
        misleads = _PIPED_GROUP.search(command) or re.search(r"(?:^|\s)! ", command)
        self.exit_code = exit_code if self.finished and not misleads else None
        self.branches = bool(re.search(r"[;\n][ \t]*(?:done|fi|esac)\b", command))
        self.quotes = bool(re.search(r"git (?:log|show|diff)\b(?! --(?:oneline|stat))", command))
        self.errexit = bool(re.match(r"\s*set -[a-z]*e", command)) and "set +" not in command
        self.pipefail = bool(re.search(r"-\w*o pipefail", command))

    def judged_runs(self) -> list[_Run]:
        """Each run with its result, without those that never started."""
        runs = [run for at in range(len(self.pipelines)) for run in self._runs_at(at)]
        if len(self.pipelines) > _MOST_PIPELINES or len(runs) > _MOST_PIPELINES:
            for run in runs:
                run.passed = False if Sign.FAILED in self.signs[run.kind] else None
            return runs
        for run in runs:
            self._read_summary(run, [peer for peer in runs if peer.kind == run.kind])
        for run in runs:
            if run.passed is None and not self._selected_nothing(run):
                run.passed = self._read_exit_code(run, runs)
        self._place_failure(runs)
        for run in runs:
            if run.passed is None and self._passed_in_silence(run, runs):
                run.passed = True
        failed = [run.at for run in runs if run.passed is False]
        for run in runs:
            if run.kind == "build" and run.runner.broad and run.at in failed:
                run.passed = False  # `gradle build` fails with its tests.
        return [
            run
            for run in runs
            if run.started
            or run.passed is False
            or not any(self._needs(run.at, at) for at in failed)
        ]

    def _runs_at(self, at: int) -> list[_Run]:
        pipeline = self.pipelines[at]
        if not pipeline.runners:
            return []
        whole = self.finished and not self.end_is_cut and pipeline.operator != "&"
        shown = pipeline.shown(len(self.lines)) if whole else Shown.START
        runs = [_Run(at, each.kind, each, shown) for each in pipeline.runners if each.kind]
        if broad := next((each for each in pipeline.runners if each.broad), None):
            runs += [
                _Run(at, kind, broad, shown)
                for kind in _KINDS
                if kind not in self.named_kinds and self._shows_a_run(kind)
            ]
        return runs

    def _shows_a_run(self, kind: Kind) -> bool:
        """A result in the output proves no run if it may be quoted, as by `git log`."""
        return bool(set(self.signs[kind]) - {Sign.EMPTY}) and not self.quotes

    def _read_summary(self, run: _Run, peers: list[_Run]) -> None:
        """`peers` are all the runs of its kind, whose lines cannot be told apart."""
        signs, general = self.signs[run.kind], self.signs[None]
        run.started = bool(signs) and run is peers[0]
        if Sign.FAILED in signs or (run.runner.always_zero and Sign.GO_FILE in general):
            run.passed = False
            return
        # A task's complaint overrules a summary, unless the runner was started directly.
        overruled = Sign.FAILED in general and (run.runner.task or Sign.PASSED not in signs)
        if overruled or run.runner.quiet or self._selected_nothing(run) or not self.finished:
            return
        proofs = _proofs(run, len(self.lines))
        found = sum(sign in proofs for sign in signs + self._general_signs(run))
        # With a failing exit code of its own, a runner failed whatever it printed first.
        exited_badly = self.exit_code and self._ends_command(run.at)
        if found >= sum(not peer.runner.quiet for peer in peers) and not exited_badly:
            run.passed = True

    def _general_signs(self, run: _Run) -> list[Sign]:
        """Lines such as `BUILD SUCCESS`, if they can only be about this run's pipeline."""
        signs = self.signs[None]
        if self.with_runners > 1 or Sign.ERROR in signs:
            return []
        # Cargo prints `Finished` before it starts the tests.
        return [sign for sign in signs if sign is Sign.PASSED or run.kind != "test"]

    def _selected_nothing(self, run: _Run) -> bool:
        return set(self.signs[run.kind]) == {Sign.EMPTY} and Sign.ERROR not in self.signs[None]

    def _read_exit_code(self, run: _Run, runs: list[_Run]) -> bool | None:
        """What the exit code says of the run, or what the commands that followed it say."""
        pipeline = self.pipelines[run.at]
        if run.runner.always_zero or not self.finished:
            return None
        if (echoed := self._echoed_code(run.at)) is not None:
            return None if echoed in _STOPPED else echoed == 0
        if pipeline.filters and not self.pipefail:
            return None
        if self.exit_code == 0 and self._decides_exit_code(run.at):
            return True
        if any(other.started and self._needs(other.at, run.at) for other in runs):
            return True
        for at in filter(self._echoed, range(run.at + 1, len(self.pipelines))):
            if self._needs(at, run.at):
                return True
            # In `cd api && make && echo good || echo bad`, only `make` leads to `bad`.
            others = (other for other in range(at) if other != run.at)
            if self.pipelines[at - 1].operator == "||" and all(map(self._rarely_fails, others)):
                return False if at == run.at + 1 or self._needs(at - 1, run.at) else None
        return None

    def _place_failure(self, runs: list[_Run]) -> None:
        """Finds the run to blame for a failure that does not say which kind of check it is."""
        if any(run.passed is False for run in runs):
            return
        open_runs = [run for run in runs if run.passed is None and not self._selected_nothing(run)]
        if not open_runs or (_NOT_STARTED.search(self.text) and not open_runs[0].started):
            return
        # Of runs that follow one another, the last to have started is the one that stopped.
        suspect = next((run for run in reversed(open_runs) if run.started), open_runs[0])
        others = [run for run in open_runs if run is not suspect and not run.started]
        if Sign.FAILED in self.signs[None] or Sign.ERROR in self.signs[None]:
            if all(run.at == suspect.at or self._needs(run.at, suspect.at) for run in others):
                suspect.passed = False
        elif self.exit_code and self._ends_command(suspect.at) and not others:
            before = [at for at in range(suspect.at) if self._needs(suspect.at, at)]
            if suspect.started or all(self._surely_passed(at, runs) for at in before):
                suspect.passed = False

    def _passed_in_silence(self, run: _Run, runs: list[_Run]) -> bool:
        """Whether a runner that prints only its complaints printed nothing."""
        if not run.runner.quiet or run.shown not in (Shown.ALL, Shown.END):
            return False
        if self.exit_code != 0 or Sign.ERROR in self.signs[None]:
            return False
        echoed = {self._echo_text(at) for at in range(len(self.pipelines))}
        others = {line for line in self.lines if line.strip()} - echoed
        return all(Sign.PASSED in signs_in(line)[run.kind] for line in others)

    def _surely_passed(self, at: int, runs: list[_Run]) -> bool:
        results = [run.passed for run in runs if run.at == at]
        return all(results) if results else self._rarely_fails(at)

    def _rarely_fails(self, at: int) -> bool:
        words = self.pipelines[at].command.words
        return not words or words[0] in _RARELY_FAIL

    def _needs(self, later: int, earlier: int) -> bool:
        """Whether the later pipeline starts only if the earlier one exited with 0."""
        first = self.pipelines[earlier]
        return (
            earlier < later
            and (not first.filters or self.pipefail)
            and (earlier == 0 or self.pipelines[earlier - 1].operator != "||")
            and all(pipeline.operator == "&&" for pipeline in self.pipelines[earlier:later])
        )

    def _decides_exit_code(self, at: int) -> bool:
        """Whether the whole command would have failed if this pipeline had."""
        last = len(self.pipelines) - 1
        optional = at > 0 and self.pipelines[at - 1].operator == "||"
        if optional or self.pipelines[last].operator not in ("", ";"):
            return False
        if self.branches:
            return not self.pipelines[last].operator and (at == last or self._needs(last, at))
        stops_script = self.errexit and self.pipelines[at].operator == ";"
        return at == last or stops_script or self._needs(last, at)

    def _ends_command(self, at: int) -> bool:
        """Whether a failing exit code is this pipeline's own, if the pipeline started."""
        return (
            (not self.pipelines[at].filters or self.pipefail)
            and self._decides_exit_code(at)
            and all(map(self._rarely_fails, range(at + 1, len(self.pipelines))))
        )

    def _echo_text(self, at: int) -> str:
        words = self.pipelines[at].command.words
        return " ".join(words[1:]) if words[:1] == ["echo"] else ""

    def _echoed(self, at: int) -> bool:
        """Whether this pipeline is an `echo`, and a line of the output can only be its own."""
        text = self._echo_text(at)
        same = sum(self._echo_text(other) == text for other in range(len(self.pipelines)))
        return bool(text) and same == 1 and text in self.lines

    def _echoed_code(self, at: int) -> int | None:
        """The exit code that a following `echo "exit: $?"` printed."""
        pipeline = self.pipelines[at]
        if pipeline.operator != ";" or at + 1 == len(self.pipelines):
            return None
        own_code = "$?" if not pipeline.filters or self.pipefail else "${PIPESTATUS[0]}"
        before, found, after = self._echo_text(at + 1).partition(own_code)
        line = rf"^{re.escape(before)}(\d{{1,3}}){re.escape(after)}$"
        codes = re.findall(line, self.text, re.MULTILINE) if found else []
        conditional = at > 0 and self.pipelines[at - 1].operator in ("&&", "||")
        if len(codes) != 1 or (conditional and not self._rarely_fails(at - 1)):
            return None
        return int(codes[0])


def _proofs(run: _Run, lines: int) -> set[Sign]:
    """The signs that prove a pass, given how much of the run's output can be seen."""
    if run.shown is Shown.ALL or (run.shown is Shown.END and lines >= _LONGEST_SUMMARY):
        return {Sign.PASSED, Sign.PART_PASSED, Sign.SOME_PASSED}
    if run.shown in (Shown.END, Shown.FAILURES):
        return {Sign.PASSED, Sign.PART_PASSED}
    # What a task ran next may have been cut off, and no filter suits all of its linters.
    if run.runner.task and (run.shown is Shown.START or run.kind != "test"):
        return set()
    return {Sign.PASSED}


def _together(results: list[bool | None]) -> bool | None:
    return False if False in results else True if all(results) else None


def _is_all_shown(runs: list[_Run]) -> bool:
    return all(run.shown is Shown.ALL and run.passed for run in runs)
