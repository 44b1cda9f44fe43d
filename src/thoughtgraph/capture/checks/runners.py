"""Recognises the programs that run tests, linters and builds, from the words of one command."""

import re
from itertools import pairwise
from typing import Literal, NamedTuple

Kind = Literal["test", "lint", "build"]


class Runner(NamedTuple):
    """One check that a command asks for."""

    # None for a script or a Git hook: only its output can say what it ran.
    kind: Kind | None
    scope: tuple[str, ...] = ()
    # Whether it may run other kinds as well, as `make` and `gradle build` do.
    broad: bool = False
    # Whether it is a task or a script, which may run several programs.
    task: bool = False
    # Whether it prints nothing when it passes.
    quiet: bool = False
    # Whether it exits with 0 even when it finds something, as `gofmt -l` does.
    always_zero: bool = False


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each check by its first one or two words.
_COMMANDS: dict[Kind, str] = {
    "test": "pytest, py.test, unittest, nose2, behave, manage.py test, django-admin test, "
    "django test, setup.py test, hatch test, rye test, jest, vitest, mocha, ava, jasmine, tap, "
    "playwright test, cypress run, karma start, ng test, react-scripts test, bun test, deno test, "
    "go test, gotestsum, ginkgo, cargo test, cargo t, cargo nextest, cargo llvm-cov, rspec, "
    "rails test, rails spec, cucumber, dotnet test, dotnet vstest, ctest, phpunit, pest, "
    "artisan test, mix test, swift test, flutter test, dart test, bazel test, bats",
    "lint": "ruff check, flake8, pylint, mypy, pyright, basedpyright, ty check, pyrefly check, "
    "pycodestyle, pyflakes, bandit, lint-imports, pre-commit run, prek run, eslint, oxlint, "
    "stylelint, biome check, biome lint, biome ci, next lint, ng lint, svelte-check, deno lint, "
    "deno check, go vet, golangci-lint run, staticcheck, cargo clippy, rubocop, standardrb, "
    "srb tc, brakeman, ktlint, checkstyle, shellcheck, hadolint, yamllint, actionlint, "
    "markdownlint, markdownlint-cli2, phpstan, swiftlint",
    "build": "tsc, vue-tsc, tsgo, vite build, next build, nuxt build, astro build, ng build, "
    "react-scripts build, webpack, tsup, bun build, go build, cargo build, cargo b, cargo check, "
    "cargo c, rustc, javac, gem build, dotnet build, dotnet publish, dotnet pack, msbuild, "
    "uv build, poetry build, hatch build, pdm build, py_compile, compileall, docker build, "
    "podman build, cmake --build, ninja, swift build, bazel build, mix compile",
}
_KINDS = {name: kind for kind, names in _COMMANDS.items() for name in names.split(", ")}
# These rewrite files, and are linters only when told to check.
_FORMATTERS = _set("black isort prettier rustfmt gofmt gofumpt goimports ruff cargo deno dotnet")
_CHECK_ONLY = _set("--check --check-only --verify-no-changes --list-different")
_QUIET = _set("go tsc vue-tsc tsgo eslint flake8 pyflakes javac shellcheck staticcheck py_compile")
# A plain word after these is a path. After the others it is the name of a test or a target.
_TAKE_PATHS = _set("pytest ruff flake8 pylint mypy pyright black isort eslint rspec rubocop mocha")

# Programs that run the rest of their words as a command, with their options that take a value.
_CONTAINER = "-e --env -v --volume -w --workdir -u --user -p --name --network --env-file --mount"
_WRAPPERS = {
    name: _set(valued)
    for names, valued in {
        "npx, bunx, uvx, pipx run, npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x": (
            "-p --package --from --with --python"
        ),
        "uv run, poetry run, pipenv run, pdm run, rye run, pixi run, conda run, bundle exec": (
            "--with --python -p --extra --group --package --project --directory --env-file -n -e"
        ),
        "coverage run, nyc, c8, cross-env, dotenv, xvfb-run, go tool, spring, rtk": "-e --source",
        "timeout, gtimeout, nice, nohup, stdbuf, xargs, env, sudo, time, exec": "-k -s -n -u -I -P",
        "docker run, docker exec, podman run, podman exec, kubectl exec": _CONTAINER,
        "compose run, compose exec": _CONTAINER,
        "mise exec, mise x, nix develop, direnv exec, devbox run, rbenv exec, asdf exec": "",
    }.items()
    for name in names.split(", ")
}
# After these comes one more word before the command: an image, a container, a time or a folder.
_ONE_OPERAND = _set("docker podman kubectl compose timeout gtimeout direnv")

_PACKAGE_MANAGERS = _set("npm pnpm yarn bun")
_TASK_RUNNERS = _PACKAGE_MANAGERS | _set(
    "make gmake just task mise rake poe invoke mage turbo nx lerna composer deno hatch tox nox "
    "gradle gradlew mvn mvnw sbt pdm pixi"
)
# These take several tasks at once. The others pass later words on to the first task.
_MANY_TASKS = _set("make gmake just task rake turbo gradle gradlew mvn mvnw sbt")
_NOT_TASKS = _set("install i add remove rm uninstall update info view why ls list create init help")
_TASK_WORDS: dict[Kind, frozenset[str]] = {
    "lint": _set(
        "lint linter vet clippy typecheck typing types mypy ruff flake8 eslint rubocop tsc "
        "checkstyle ktlint detekt pmd spotbugs"
    ),
    "test": _set("test tests t unittest pytest jest vitest spec rspec e2e coverage cov"),
    "build": _set("build compile assemble package jar classes"),
}
# A task such as `test:watch` or `clean-build` checks nothing.
_OTHER_WORDS = _set(
    "watch clean install setup deps generate gen seed serve server up down list db data"
)

_ASKS_ONLY = _set(
    "--help -h --version --collect-only --co --fixtures --markers --list -list --listTests "
    "--list-tests -V -version --explain --show --show-settings --setup-plan --clearCache --tasks "
    "--showConfig --show-config --print-config --init --dry-run --watch --watchAll"
)
_ASKING_WORDS = _set("help version list watch init serve")
# Short options with which one program only prints something, or waits for changes.
_OWN_ASKS = {
    "tsc": "-v -w", "eslint": "-v", "rspec": "-v", "jest": "-v", "vitest": "-v", "ninja": "-t",
    "make": "-n -p -v", "just": "-n -l -s", "rake": "-T -n", "tox": "-l -a list", "nox": "-l",
}  # fmt: skip
_SCOPE_OPTIONS = _set("-pl --projects --workspace --filter --prefix --dir --cwd -C --package")
_VALUED = _SCOPE_OPTIONS | _set(
    "-o -c -f -k -m -n -p -t -e -s -j -I -W -run -skip -bench -tags -timeout -coverprofile "
    "-coverpkg -ldflags --config --ignore --deselect --exclude --cov --junitxml --rootdir --grep "
    "--reporter --project --outDir --manifest-path --target --file --ext --require --import "
    "--settings"
)
_FLAGS = re.compile(r"-[vqxs]+|--(?:fix|strict|check|quiet|verbose|lf)|.*=.*")
_BUILDS_WITH_TESTS = {"gradle": ("build",), "mvn": ("package", "verify", "install")}
_MAVEN_SKIPS_TESTS = re.compile(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_TEST_FILE = re.compile(
    r"(?:^|/)test_\w+\.(?:py|rb)$|_test\.(?:py|rb)$|\.(?:test|spec)\.[cm]?[jt]s$"
)
_SCRIPT = re.compile(
    r"(?:^(?=.*\.)|/)(?:(?:run|unit|integration|e2e|all)[-_]?)*"
    r"(?P<task>tests?|lint|build|check|ci|verify)(?:[-_]all)?(?:\.(?:sh|bash|ps1))?$"
)

# Every command that can be a check holds one of these words.
NAMES = (
    {name.split()[0].partition(".")[0] for name in _KINDS}
    | _FORMATTERS
    | _TASK_RUNNERS
    | _set("commit push test tests spec lint build check ci verify runtests")
)


def runners_of(words: list[str]) -> list[Runner]:
    """The checks that one simple command asks for. Give it the words after `unwrapped`."""
    if not words or not _ASKS_ONLY.isdisjoint(words):
        return []
    name, arguments = program_of(words[0]), words[1:]
    if not _set(_OWN_ASKS.get(name, "")).isdisjoint(arguments):
        return []
    if name in ("cargo", "go"):
        arguments = _after_options([word for word in arguments if word[:1] != "+"], _set("-C"))
        if arguments[:1] in (["make"], ["xtask"]):
            name, arguments = "make", arguments[1:]
    if name == "git":
        hooked = {"commit", "push"}.intersection(_operands(arguments)[:1])
        return [Runner(None, broad=True, task=True)] if hooked else []
    if name in ("node", "tsx", "ruby") or _PYTHON.fullmatch(name):
        if "--test" in arguments or any(map(_TEST_FILE.search, _operands(arguments)[:1])):
            return [Runner("test", _scope(name, arguments))]
        return [Runner("build")] if arguments[:2] == ["-m", "build"] else []
    if arguments and (kind := _KINDS.get(f"{name} {arguments[0]}")):
        return _known(kind, name, arguments[1:])
    if kind := _KINDS.get(name):
        return _known(kind, name, arguments)
    if name in ("gofmt", "gofumpt", "goimports"):
        lists = {"-l", "-d"}.intersection(arguments) and "-w" not in arguments
        scope = _scope(name, arguments)
        return [Runner("lint", scope, quiet=True, always_zero=True)] if lists else []
    checks = _CHECK_ONLY | {"-c"} if name == "prettier" else _CHECK_ONLY
    if name in _FORMATTERS and not checks.isdisjoint(arguments):
        return [Runner("lint", _scope(name, [word for word in arguments if word != "format"]))]
    if name in _TASK_RUNNERS:
        return [runner._replace(task=True) for runner in _tasks(name, arguments)]
    script = None if words[0] in ("/bin/test", "/usr/bin/test") else _SCRIPT.search(words[0])
    return [each._replace(task=True) for each in _task(script["task"], name, ())] if script else []


def unwrapped(words: list[str]) -> list[str]:
    """The command that `uv run`, `docker exec`, `python -m` and the like were told to run."""
    while len(words) > 1:
        name = program_of(words[0])
        pair = f"{name} {words[1]}"
        if pair == "docker compose" or name == "docker-compose":
            rest = words[2:] if name == "docker" else words[1:]
            words = ["compose", *_after_options(rest, _set("-f --file -p --profile"))]
        elif name in ("powershell", "pwsh", "cmd"):
            script = [word for word in words[1:] if not re.match("(?i)-no|-c|/[cds]$", word)]
            return ["sh", "-c", " ".join(script)]
        elif name == "node" and "node_modules/" in "".join(_operands(words[1:])[:1]):
            program, *rest = _after_options(words[1:], _set(""))
            words = [re.sub(r"\.[cm]?js$", "", program), *rest]
        elif pair in ("pdm run", "pixi run") and len(words) == 3 and words[2] not in _KINDS:
            break  # The word names a task.
        elif pair in _WRAPPERS or name in _WRAPPERS:
            wrapper = pair if pair in _WRAPPERS else name
            words = _after_options(words[len(wrapper.split()) :], _WRAPPERS[wrapper])
            if name == "mise":
                words = _after_options([word for word in words if "@" not in word], _set(""))
            elif name in _ONE_OPERAND:
                words = _after_options(words[1:], _set(""))
        elif _PYTHON.fullmatch(name) or name in ("php", "bash", "sh"):
            rest = _after_options(words[1:], _set("-W -X"))
            options = "".join(word for word in words[1 : len(words) - len(rest)] if len(word) < 4)
            if not rest or rest[0] == "build" or "c" in options or _TEST_FILE.search(rest[0]):
                break
            words = [] if "n" in options else rest
        elif name in _PACKAGE_MANAGERS and words[1] in _KINDS.keys() | {"playwright", "prettier"}:
            words = words[1:]
        else:
            break
    return words


def program_of(word: str) -> str:
    """A program's name, without its folder, version or Windows suffix."""
    name = word.replace("\\", "/").rpartition("/")[2].partition("@")[0]
    return name.removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat")


def kind_of_task(task: str) -> Kind | None:
    """What a task's name promises: `test:unit` and `integrationTest` are tests."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+", task)]
    if not _OTHER_WORDS.isdisjoint(words):
        return None
    if "check" in words and not _set("fmt format type style spotless prettier").isdisjoint(words):
        return "lint"
    if not _set("compile classes").isdisjoint(words):
        return "build"  # Gradle's `testClasses` and `compileTestJava` run no test.
    kinds = [kind for word in words for kind, names in _TASK_WORDS.items() if word in names]
    return "lint" if "lint" in kinds else next(iter(kinds), None)


def _known(kind: Kind, name: str, arguments: list[str]) -> list[Runner]:
    if arguments and arguments[0] in _ASKING_WORDS:
        return []
    if "--no-run" in arguments or (name == "go" and "-c" in arguments):
        kind = "build"
    elif "--noEmit" in arguments:
        kind = "lint"
    return [Runner(kind, _scope(name, arguments), quiet=name in _QUIET and kind != "test")]


def _tasks(name: str, arguments: list[str]) -> list[Runner]:
    scope = _scope(name, arguments)
    if name in ("tox", "nox"):
        chosen = _values(arguments, _set("-e -s --session"))
        kinds = [kind_of_task(each) or "test" for text in chosen for each in text.split(",")]
        return [Runner(kind, scope) for kind in kinds] or [Runner("test", scope, broad=True)]
    # In pnpm, `-w` takes no value. In Nx, the value of `-t` is the task.
    valued = (_VALUED | {"-x", "--exclude-task", "-w"}) - {{"pnpm": "-w", "nx": "-t"}.get(name)}
    tasks = [word for word in _operands(arguments, valued) if "=" not in word]
    if name == "yarn" and tasks[:1] == ["workspace"]:
        scope, tasks = tuple(tasks[1:2]), tasks[2:]
    if (
        tasks
        and tasks[0] in ("run", "run-script", "run-many", "affected", "r", "task")
        and name not in ("make", "just")
    ):
        del tasks[0]
    elif name in _PACKAGE_MANAGERS and tasks and tasks[0] in {"ci", *_NOT_TASKS}:
        return []
    if not tasks:
        default: Kind = "test" if name == "rake" else "build"
        return [Runner(default, scope, broad=True)] if name in ("make", "gmake", "rake") else []
    if name not in _MANY_TASKS:
        del tasks[1:]
    runners = [runner for task in tasks for runner in _task(task, name, scope)]
    if _skips_tests(name, arguments):
        return [each for each in runners if each.kind != "test"] or [Runner("build", scope)]
    return runners


def _skips_tests(name: str, arguments: list[str]) -> bool:
    if name.startswith("gradle"):
        excluded = _values(arguments, _set("-x --exclude-task"))
        return any(task.rpartition(":")[2] == "test" for task in excluded)
    return name.startswith("mvn") and any(map(_MAVEN_SKIPS_TESTS.fullmatch, arguments))


def _task(task: str, name: str, scope: tuple[str, ...]) -> list[Runner]:
    if name.startswith("gradle"):
        project, _, task = task.rpartition(":")
        scope = (project.strip(":").replace(":", "/"),) if project.strip(":") else scope
    if task in _BUILDS_WITH_TESTS.get(name.removesuffix("w"), ()):
        return [Runner("build", scope, broad=True), Runner("test", scope)]
    if task in ("check", "ci", "verify", "validate", "all", "precommit", "pre-commit", "qa"):
        usual: Kind | None = None
        if task == "check":
            usual = "lint" if name in _PACKAGE_MANAGERS else "test"
        elif task == "all":
            usual = "build"
        return [Runner(usual, scope, broad=True)]
    kind = kind_of_task(task)
    return [Runner(kind, scope, broad=kind == "build")] if kind else []


def _scope(name: str, arguments: list[str]) -> tuple[str, ...]:
    """The paths and packages among a runner's arguments."""
    found = []
    if name in _TASK_RUNNERS:
        found = _values(arguments, _SCOPE_OPTIONS | {"-w"})
    elif name == "cargo":
        found = _values(arguments, _set("-p --package"))
    for before, word in zip(["", *arguments], arguments, strict=False):
        # To pytest, `-s` is a flag. Maven takes a file of settings after it.
        is_value = before in _VALUED and (before != "-s" or name.startswith("mvn"))
        if word.startswith("-") or is_value or "=" in word:
            continue
        path = re.sub(r"::.*|:\d+$", "", word)
        plain = name in _TAKE_PATHS and (not before.startswith("-") or _FLAGS.fullmatch(before))
        if plain or re.search(r"/|^\.$|\.[a-z]{1,6}$", path):
            found.append(path)
    return tuple(found)


def _values(arguments: list[str], options: frozenset[str]) -> list[str]:
    words = [part for word in arguments for part in word.split("=", 1)]
    return [
        value
        for option, value in pairwise(words)
        if option in options and not value.startswith("-")
    ]


def _operands(arguments: list[str], valued: frozenset[str] = _VALUED) -> list[str]:
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not word.startswith("-") and (before not in valued or before == "-s")
    ]


def _after_options(words: list[str], valued: frozenset[str]) -> list[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or "=" in words[at]):
        at += 2 if words[at] in valued else 1
    return words[at:]
