"""Writes the demo as a static site."""

import json
import os
import shutil
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import msgspec

from thoughtgraph.demo.catalogue import Scenario, scenarios
from thoughtgraph.demo.playground import Json, describe
from thoughtgraph.errors import InputError
from thoughtgraph.manifest import ManifestFiles

STATIC = Path(__file__).with_name("static")

_PACKAGE = Path(__file__).parent.parent
_MARKER = ".thoughtgraph-site"
_PYODIDE_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    "python_stdlib.zip",
)
# These modules and `gates/` are all that `playground` imports.
_BROWSER_MODULES = (
    "__init__.py",
    "errors.py",
    "text/__init__.py",
    "text/query.py",
    "text/redact.py",
    "text/secrets/__init__.py",
    "text/secrets/keys.py",
    "text/secrets/names.py",
    "text/secrets/syntax.py",
    "text/secrets/values.py",
    "text/stemmer.py",
    "text/words.py",
    "demo/__init__.py",
    "demo/fields.py",
    "demo/playground.py",
    "demo/rebuild.py",
)


@dataclass(frozen=True)
class Site:
    """An exported site."""

    folder: Path
    scenarios: int
    # False without Pyodide.
    editable: bool


def export_site(folder: Path) -> Site:
    """The folder must be new, empty, or an earlier export. Files added to that one are kept."""
    pyodide = find_pyodide()
    entries = [_entry(scenario) for scenario in scenarios()]
    try:
        _claim(folder)
        for file in (*STATIC.iterdir(), _PACKAGE / "web/static/base.css"):
            shutil.copyfile(file, folder / file.name)
        data = {"editable": pyodide is not None, "scenarios": entries}
        (folder / "scenarios.json").write_bytes(msgspec.json.encode(data))
        if (folder / "python").exists():
            shutil.rmtree(folder / "python")
        if pyodide is not None:
            _write_python(folder / "python", pyodide)
    except OSError as error:
        message = f"{error.filename or folder}: {error.strerror or error}"
        raise InputError("demo.cannot-export", message, "Name a folder you can write to.") from None
    return Site(folder, len(entries), pyodide is not None)


def find_pyodide() -> Path | None:
    """Finds Pyodide where THOUGHTGRAPH_PYODIDE says, or else where `make site` puts it."""
    named = os.environ.get("THOUGHTGRAPH_PYODIDE")
    folder = Path(named) if named else _PACKAGE.parent.parent / ".site/node_modules/pyodide"
    return folder if all((folder / name).is_file() for name in _PYODIDE_FILES) else None


def _claim(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).is_file():
        message = f"{folder} is not empty, and is not an earlier export"
        raise InputError("demo.folder-in-use", message, "Name a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_text("thoughtgraph demo --export may overwrite this folder.\n")


def _entry(scenario: Scenario) -> Json:
    file = ManifestFiles().load(scenario.manifest)
    return {
        "name": scenario.name,
        "tier": scenario.tier,
        "title": scenario.title,
        "blurb": scenario.blurb,
        "steps": scenario.steps,
        "decision": scenario.decision,
        "source": file.source.decode(),
        "manifest": json.loads(file.rules),
        "ask": scenario.ask,
        "model": describe(file.manifest, scenario.ask),
    }


def _write_python(folder: Path, pyodide: Path) -> None:
    folder.mkdir()
    for name in _PYODIDE_FILES:
        shutil.copyfile(pyodide / name, folder / name)
    modules = [*(_PACKAGE / name for name in _BROWSER_MODULES), *_PACKAGE.glob("gates/*.py")]
    files = {path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in modules}
    files |= _stemmer_files()
    with zipfile.ZipFile(folder / "thoughtgraph.zip", "w") as archive:
        for name, content in sorted(files.items()):
            # A bare ZipInfo has a fixed date, so that two exports are the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _stemmer_files() -> dict[str, bytes]:
    """Snowball's English stemmer, with its licence."""
    wanted = ("english_stemmer.py", "basestemmer.py", "among.py", "COPYING")
    found = (file for file in metadata.files("snowballstemmer") or () if file.name in wanted)
    files = {f"snowballstemmer/{file.name}": file.read_binary() for file in found}
    return files | {"snowballstemmer/__init__.py": b""}
