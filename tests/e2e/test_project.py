import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", [each.name for each in sorted(ROOT.glob("requirements*.lock"))])
def test_a_lock_file_has_hashes_and_no_download_address(name):
    text = (ROOT / name).read_text()
    assert "--hash=sha256:" in text
    assert "://" not in text


def locked(name):
    return dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / name).read_text()))


def name_and_minimum(requirement):
    name, minimum = re.match(r"([\w.-]+).*?>=([\d.]+)", requirement).groups()
    return name.replace(".", "-"), minimum


def test_the_lock_that_make_run_installs_holds_no_optional_extra():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    names = {name_and_minimum(each)[0] for group in extras.values() for each in group}
    assert names.isdisjoint(locked("requirements.lock"))


def test_the_lowest_lock_holds_each_declared_minimum():
    lowest = locked("requirements-lowest.lock")
    for each in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        name, minimum = name_and_minimum(each)
        assert f"{lowest[name]}.".startswith(f"{minimum}."), each
