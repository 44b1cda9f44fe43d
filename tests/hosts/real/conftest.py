import pytest

from tests.hosts.real.programs import INSTALLED, PROGRAMS, why_not


@pytest.fixture(params=PROGRAMS)
def host(request):
    """Each real host in turn, set up to talk to the scripted model."""
    if reason := why_not():
        (pytest.fail if INSTALLED else pytest.skip)(f"the real hosts are not run: {reason}")
    return PROGRAMS[request.param]()
