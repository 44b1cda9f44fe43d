"""Finds the tests, linters and builds that a shell command ran, their results and their errors."""

from thoughtgraph.capture.checks.errors import error_lines
from thoughtgraph.capture.checks.results import checks_of

__all__ = ["checks_of", "error_lines"]
