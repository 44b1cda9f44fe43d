"""A progress bar on standard error, for slow work that the user did not ask for."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

T = TypeVar("T")


def with_progress_bar(items: Iterable[T], label: str) -> Iterator[T]:
    """Yields the items. Shows nothing unless standard error is a terminal."""
    with click.progressbar(
        items, label=label, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as bar:
        yield from bar
