"""A data folder written by each release, beside what that release said of it."""

import json
from pathlib import Path

from tests.support.product import run

FOLDER = Path(__file__).parent


def answer(command):
    return json.loads(run(*command, "--json").out)
