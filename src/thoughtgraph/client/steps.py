"""Wraps a function of any kind, so that each call of it runs inside a context manager."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import AbstractContextManager, aclosing
from pathlib import PurePath
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
Recorder = Callable[[str, dict[str, object]], AbstractContextManager[object]]


def recorded(function: F, name: str | None, record: Recorder) -> F:
    tool = name or getattr(function, "__name__", type(function).__name__)
    try:
        names = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        names = []
    positional = [p.name for p in names if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]

    def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> AbstractContextManager[object]:
        named = dict(zip(positional, args, strict=False)) | kwargs
        if len(args) > len(positional):
            named["args"] = args[len(positional) :]
        return record(tool, {k: _plain(v) for k, v in named.items() if k not in ("self", "cls")})

    def plain(*args: Any, **kwargs: Any) -> Any:
        with call(args, kwargs):
            return function(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with call(args, kwargs):
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with call(args, kwargs):
            return (yield from function(*args, **kwargs))

    async def streamed(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        with call(args, kwargs):
            async with aclosing(function(*args, **kwargs)) as items:
                async for item in items:
                    yield item

    wrapper: Callable[..., Any] = plain
    if inspect.iscoroutinefunction(function):
        wrapper = awaited
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.isasyncgenfunction(function):
        wrapper = streamed
    return cast(F, functools.wraps(function)(wrapper))


def _plain(value: object) -> object:
    return str(value) if isinstance(value, PurePath) else value
