"""The optional `config.toml` in the data folder."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from thoughtgraph.errors import InputError
from thoughtgraph.home import data_folder


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Redact(_Section, frozen=True):
    patterns: tuple[str, ...] = ()


class Server(_Section, frozen=True):
    allowed_hosts: tuple[str, ...] = ()


class Capture(_Section, frozen=True):
    follow: bool = False


class Config(_Section, frozen=True):
    capture: Capture = Capture()
    redact: Redact = Redact()
    server: Server = Server()


@dataclass(frozen=True)
class Settings:
    home: Path
    config: Config = field(default_factory=Config)


def load_settings(home: Path | None = None) -> Settings:
    home = home or Path(data_folder())
    path = home / "config.toml"
    try:
        raw = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return Settings(home)
    except OSError as error:
        raise InputError("settings.invalid", f"{path}: {error.strerror}") from None
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        config = msgspec.convert(tomllib.loads(text), Config)
    except ValueError as error:
        remedy = "Correct the file. docs/settings.md lists every setting."
        raise InputError("settings.invalid", f"{path}: {error}", remedy) from None
    for pattern in config.redact.patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            message = f"{path}: redact.patterns has {pattern!r}: {error}"
            raise InputError("settings.invalid", message, "Write a Python regex.") from None
    return Settings(home, config)
