"""Whether a run of tests, a linter or a build can say anything about a file."""

import posixpath
import re

from msgspec.structs import replace

from thoughtgraph.core.paths import is_absolute, last_name, normal_path, relative_to
from thoughtgraph.timeline.facts import Check

_PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
_TEST_WORDS = r"^tests?_|[._-]?(?:tests?|spec)$"
_TEST_FILE = re.compile(r"tests?_.*|.*(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+")
# Runners that serve one language, and the endings of that language's files.
_LANGUAGES = {
    r"pytest|unittest|ruff|mypy|flake8|pylint": (".py", ".pyi"),
    r"go|gofmt|golangci-lint|gotestsum": (".go",),
    r"cargo": (".rs",),
    r"jest|vitest|mocha|eslint|tsc": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue"),
    r"rspec|rubocop": (".rb",),
    r"dotnet": (".cs", ".fs"),
    r"mvnw?|gradlew?": (".java", ".kt", ".scala"),
}
# These run whatever the project has set up.
_TASK_RUNNERS = r"make|just|mise|task|rake|tox|nox|bazel|nx|turbo|npm|pnpm|yarn|bun|\S+\.sh"
# Options that pick tests by name.
_SELECTION = re.compile(
    r"\s(?:--?run[ =](?!-)|-k |-Dtest=|--(?:filter|tests|grep|testNamePattern)[ =])"
    r"|\s--(?:test-name-pattern[ =]|lf\b|last-failed\b)|\.py::\w|_(?:spec|test)\.(?:rb|exs):\d"
    r"|\b(?:(?:jest|vitest|(?:npm|pnpm|yarn|bun) (?:run )?test)\b[^;&]* -t"
    r"|(?:mocha|playwright)\b[^;&]* -g|rspec\b[^;&]* -e)[ =]"
    r"|\bunittest\b[^;&]*\.[A-Z]\w*"
    # After its options, Cargo takes a part of a test's name.
    r"|\bcargo (?:\+\S+ )?(?:test|t|nextest run)"
    r"(?: (?:-[pjFE]|--(?:package|test|bin|example|features|exclude|target|profile|manifest-path"
    r"|test-threads|skip|color)) \S+| -\S*)*+ [\"']?[a-z_]"
)
_TEST_FOLDERS = r"tests?|specs?|__tests__|e2e|integration[_-]?\w*|[\w.]+\.\w*Tests?"
_TEST_FOLDER = re.compile(rf"(?:^|/)(?:{_TEST_FOLDERS})(?:/|$)")
# A check that is started in or below one of these folders covers the code beside that folder.
_PART_OF_A_PACKAGE = re.compile(
    rf"(?:^|/)(?:{_TEST_FOLDERS}|src|lib|scripts|out|(?:cmake-)?build[\w-]*)(?:/|$)"
)
# With these, the folder that a command starts in does not limit what it checks.
_LEAVES_ITS_FOLDER = re.compile(
    r"\b(?:docker|podman|kubectl|turbo|nx|lerna|bazel|gradlew? :)"
    r"|\s(?:-[rpw]|--(?:workspaces?|all|recursive|package|filter|manifest-path|rootdir))\b"
)


def is_prose(path: str) -> bool:
    name = last_name(path.lower())
    is_data = name.startswith(("requirements", "constraints", "cmakelists"))
    return (name.endswith(_PROSE) and not is_data) or name in ("license", "notice", "readme")


def is_selection(command: str) -> bool:
    """Whether a command runs only the tests that it picks by name, as `pytest -k` does."""
    first = command.partition("|")[0]
    # To Vitest, `--run` only means that it should not watch.
    first = first.replace(" --run ", " ")
    # To pnpm and Turborepo, `--filter` picks packages.
    first = first.replace("--filter", "") if re.search(r"\b(?:pnpm|turbo) ", first) else first
    return bool(_SELECTION.search(first))


def covers(check: Check, command: str, path: str, project: str | None) -> bool:
    """A check of the whole project covers all its code. A narrower one covers what it names.

    Tests in a folder of their own exercise code elsewhere, so naming that folder narrows nothing.
    """
    path = path.replace("\\", "/")
    if is_prose(path) or (
        path.startswith(("/tmp/", "/private/tmp/")) and not _is_in(path, project)
    ):
        return False
    if _is_for_other_language(command, path) or _is_in_unlisted_package(check, path, project):
        return False
    folder = None if _LEAVES_ITS_FOLDER.search(command) else check.folder
    return any(
        _names(scope, path) and _reaches(folder, scope, path, project)
        for scope in check.scope or "."
    )


def includes(wider: Check, other: Check) -> bool:
    """Whether the first check ran on all that the other ran on, going by the paths they name."""

    def places(check: Check) -> list[str]:
        folder = normal_path(check.folder or "/")
        # `pytest tests` usually runs the same tests as `pytest`.
        scopes = [re.sub(r"(^|/)(?:tests?|spec)$", r"\1.", normal_path(s)) for s in check.scope]
        return [posixpath.join(folder, scope) for scope in scopes or "."]

    if wider.folder is None or other.folder is None:
        # Only the paths as they were typed can be compared.
        wider, other = (replace(each, folder=None) for each in (wider, other))
    return all(
        any(relative_to(top, place) is not None for top in places(wider)) for place in places(other)
    )


def _is_in_unlisted_package(check: Check, path: str, project: str | None) -> bool:
    """Whether the file is a Go test, or a test's helper, in a package that the run did not list."""
    folder, name = posixpath.split(path)
    package = last_name(folder)
    is_test = name.endswith("_test.go") or (name.endswith(".go") and package.endswith("_test"))
    # The package at the top has its module's name, which need not be its folder's.
    is_top = any(relative_to(folder, each) is not None for each in (check.folder, project) if each)
    return is_test and bool(check.packages) and not is_top and package not in check.packages


def _reaches(folder: str | None, scope: str, path: str, project: str | None) -> bool:
    """Whether the file is in the part of a project that a run in the folder can have checked.

    For `mail/tests` that part is `mail`. A run in `mail` says nothing of `billing`.
    """
    if folder is None or not is_absolute(normal_path(path)) or not is_absolute(normal_path(folder)):
        return True
    scope = normal_path(scope)
    if is_absolute(scope) and scope.split("/")[:2] != normal_path(path).split("/")[:2]:
        return True  # A path inside a container.
    if is_absolute(scope):
        scope = relative_to(folder, scope) or scope
    if tests := _TEST_FOLDER.search(scope):
        scope = scope[: tests.start()]
    elif not is_absolute(scope) and not scope.startswith(".."):
        scope = ""  # It may be a package's name, which `_names` has compared.
    elif posixpath.splitext(scope)[1]:
        scope = posixpath.dirname(scope)
    top = normal_path(posixpath.join(normal_path(folder), scope))
    # A project may itself lie in a folder such as ~/src, so only the end of the path is looked at.
    inside = relative_to(project or top, top) or last_name(top)
    if part := _PART_OF_A_PACKAGE.search(inside):
        top = top.removesuffix(inside) + inside[: part.start()]
    return relative_to(top, path) is not None


def _is_for_other_language(command: str, path: str) -> bool:
    """Whether all of the command's runners serve other languages than that of the file."""

    def has(runners: str) -> bool:
        return bool(re.search(rf"(?<![\w.-])(?:{runners})(?![\w./-])", command))

    own = next((runners for runners, ends in _LANGUAGES.items() if path.endswith(ends)), None)
    return bool(own and not has(own) and not has(_TASK_RUNNERS) and any(map(has, _LANGUAGES)))


def _is_in(path: str, project: str | None) -> bool:
    return project is not None and path.startswith(project.rstrip("/") + "/")


def _names(scope: str, path: str) -> bool:
    scope = posixpath.normpath(scope.replace("\\", "/").partition("::")[0].removesuffix("..."))
    scope = re.sub(r"^(?:\.\./)+", "", scope).strip("/")
    if scope in (".", "..", "") or f"/{scope}/" in f"/{path}/":
        return True
    # Code is exercised by tests elsewhere, but a test is run only where it is.
    if _TEST_FILE.fullmatch(last_name(path)):
        return posixpath.basename(scope) in last_name(path)
    name, ending = posixpath.splitext(posixpath.basename(scope.removesuffix(".csproj")))
    if ending and not ending.endswith(("Test", "Tests")):
        # `billing/tests.py` is named after no file, and tests its folder.
        subject = re.sub(_TEST_WORDS, "", name.lower()) or last_name(posixpath.dirname(scope))
        parts = re.split(r"[/.]", path.lower())
        return bool(subject) and not {subject, f"{subject}_controller"}.isdisjoint(parts)
    # The package `@shop/ui` or `shop-core` is often in a folder such as `packages/ui`.
    package = re.fullmatch(r"(?:@[\w-]+/|[a-z]+-)([\w-]+)", scope)
    return bool(_TEST_FOLDER.search(scope) or (package and f"/{package[1]}/" in path))
