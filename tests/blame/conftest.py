from pathlib import Path

import pytest

from tests.support.clones import Clock, Clone, Session


@pytest.fixture
def clone():
    """A repository in the working folder, with one commit."""
    made = Clone(Path.cwd(), Clock())
    made.commit({"README.md": "# Shop\n"})
    return made


@pytest.fixture
def session(clone):
    """Starts a session of that name in the clone."""
    return lambda name: Session(name, clone.root, clone.clock, clone).asked(f"Task of {name}")
