"""What a surface needs, opened when it is first used."""

import contextlib
import os
import threading
from collections.abc import Callable
from datetime import date
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from thoughtgraph.access import Caller, Tokens
from thoughtgraph.access.caller import require_own_session
from thoughtgraph.app.keep import inherit_default, keep_in_force
from thoughtgraph.app.result_cache import ResultCache
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.core.settings import Config, Limits, Settings, load_settings
from thoughtgraph.core.times import Clock, now
from thoughtgraph.errors import StorageError
from thoughtgraph.ledger import Event, Ledger, Projection
from thoughtgraph.ledger.drain import drain, try_spool, waiting
from thoughtgraph.repositories.update import update_repositories
from thoughtgraph.text.redact import Redactor

if TYPE_CHECKING:
    from thoughtgraph.capture.transcripts import Importer
    from thoughtgraph.context.loader import Loader
    from thoughtgraph.decisions.guardrails import RuleFiles
    from thoughtgraph.decisions.log import DecisionLog
    from thoughtgraph.decisions.semantic import Embeddings
    from thoughtgraph.explain.audit import AuditCache
    from thoughtgraph.explain.code_shares import ShareCache
    from thoughtgraph.explain.traces import StoredTraces
    from thoughtgraph.kcp.guides import Guides
    from thoughtgraph.manifest import ManifestFile, ManifestFiles
    from thoughtgraph.vault.access import Vaults

ADDRESS_FILE = "server-address.txt"
LEDGER_FILE = "ledger.db"
# Seconds that an agent is kept waiting before its event is spooled instead.
_AGENT_TIMEOUT = 0.1

# Seconds to wait when storing the spool. A command that only reads should not hang behind another
# program's write.
_DRAIN_TIMEOUT = 3.0


def projections() -> tuple[Projection, ...]:
    from thoughtgraph.app.projections import PROJECTIONS

    return PROJECTIONS


class Services:
    """Holds the ledger, the vaults and the other parts that commands and servers work with."""

    def __init__(self, settings: Settings, clock: Clock = now) -> None:
        self.settings = settings
        self.clock = clock
        self.redactor = Redactor(settings.config.redact.patterns)
        # What the command line says that agents may load.
        self.flags: Limits | None = None
        # Set by a process that stays up, which makes watching the vault worth its cost.
        self.running = False
        # What `audit` made of each session, so that it reads again only those that changed.
        self.audit_cache: AuditCache = {}
        # Answers and pages that are costly to work out.
        self.results = ResultCache()
        # How many lines agents wrote in each file of a repository.
        self.share_cache: ShareCache = {}
        self._config: tuple[bytes | None, Config] = None, settings.config
        self._ledger: Ledger | None = None
        self._opening = threading.Lock()

    @property
    def ledger(self) -> Ledger:
        """Opening it takes in what the hook has spooled."""
        with self._opening:
            if self._ledger is None:
                place = self.settings.database_url or self.settings.home / LEDGER_FILE
                self._ledger = Ledger(place, projections, self.redactor, self.clock)
                if self._ledger.is_shared:
                    make_private_folder(self.settings.home)
                # What cannot be stored now stays in the spool.
                with contextlib.suppress(StorageError):
                    inherit_default(self.settings.home, self._ledger)
                    if drain(self._ledger, self.settings.home, _DRAIN_TIMEOUT):
                        update_repositories(self._ledger)
            return self._ledger

    @cached_property
    def manifests(self) -> "ManifestFiles":
        from thoughtgraph.manifest import ManifestFiles

        return ManifestFiles(self.settings.home / "cache/manifests")

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self.ledger, os.environ.get("CSTP_AUTH_TOKENS", ""))

    @cached_property
    def guides(self) -> "Guides":
        from thoughtgraph.context.command_guides import guides_of

        return guides_of(self.settings.home)

    @cached_property
    def guardrails(self) -> "RuleFiles":
        from thoughtgraph.decisions.guardrails import RuleFiles

        named = filter(None, os.environ.get("GUARDRAILS_PATHS", "").split(os.pathsep))
        return RuleFiles(
            [Path(path).expanduser() for path in named], [self.settings.home / "guardrails"]
        )

    @cached_property
    def embeddings(self) -> "Embeddings":
        from thoughtgraph.decisions.semantic import Embeddings

        home, folder = self.settings.home, self.settings.config.decisions.model
        return Embeddings(
            self.ledger, home / "cache/model", home / Path(folder).expanduser() if folder else None
        )

    def decisions(self, caller: Caller) -> "DecisionLog":
        from thoughtgraph.decisions.log import DecisionLog
        from thoughtgraph.explain.choice_log import ChoiceLog
        from thoughtgraph.explain.viewer import Viewer

        hours, choices = self.settings.config.decisions.input_hours, ChoiceLog(Viewer.of(caller))
        return DecisionLog(
            caller, self.ledger, self.guardrails, self.embeddings, hours, self.drain, choices
        )

    @cached_property
    def vaults(self) -> "Vaults":
        from thoughtgraph.vault.access import Vaults

        return Vaults(
            self.settings.home,
            self.ledger,
            self.config,
            self.record,
            self.address,
            running=self.running,
        )

    @cached_property
    def traces(self) -> "StoredTraces":
        from thoughtgraph.explain.traces import StoredTraces

        return StoredTraces()

    @property
    def folder_id(self) -> str:
        """Tells this data folder from another, without saying where it is."""
        return sha256(os.fsencode(self.settings.home.resolve())).hexdigest()[:16]

    def config(self) -> Config:
        """The settings as `config.toml` has them now. Raises InputError if the file is broken."""
        try:
            with open(f"{self.settings.home}/config.toml", "rb") as file:
                written = file.read()
        except OSError:
            written = b""
        if written != self._config[0]:
            self._config = written, load_settings(self.settings.home).config
        return self._config[1]

    def address(self) -> str | None:
        """Where the inspector is: as set, or where a server of this data folder last listened."""
        if public := self.settings.config.server.public_url:
            return public.rstrip("/")
        try:
            with open(f"{self.settings.home}/{ADDRESS_FILE}", encoding="utf-8") as file:
                return file.read().strip() or None
        except OSError:
            return None

    def vault_manifest(self, caller: Caller, day: date) -> "ManifestFile | None":
        """Loading creates no store, and needs no ledger where there can be none."""
        possible = self.settings.database_url or (self.settings.home / "knowledge").is_dir()
        if not possible or self.vaults.entry_of(caller.agent) is None:
            return None
        from thoughtgraph.vault.read.as_manifest import manifest_of

        return self.vaults.visit(caller, lambda context: manifest_of(context, day))

    def keep(self) -> str:
        """What this data folder keeps of a session: "conversation" or "steps"."""
        with self.ledger.read() as db:
            return keep_in_force(self.config(), db)

    def update_repositories(self, folder: str | None = None) -> None:
        """Finds the repositories of new sessions, with the help of the clone at `folder`."""
        from thoughtgraph.repositories.git import usable_clone

        update_repositories(self.ledger, usable_clone(folder) if folder else None)

    def importer(self, progress: Callable[[int], None] | None = None) -> "Importer":
        from thoughtgraph.capture.transcripts import Importer

        return Importer(self.ledger, progress, keep=self.keep())

    def admit(self, caller: Caller) -> Caller:
        """Raises if the caller's token may not write into its session, named or not."""
        if caller.has_token:
            with self.ledger.read() as db:
                require_own_session(db, caller.agent, caller.session_at(self.clock()))
        return caller

    def loader(self, caller: Caller) -> "Loader":
        from thoughtgraph.context.loader import Loader
        from thoughtgraph.context.policy import Policy

        policy = Policy.of(self.settings, caller.agent, self.flags)
        return Loader(
            caller,
            policy,
            self.manifests,
            self.redactor,
            self.clock,
            self.record,
            partial(self.vault_manifest, caller),
        )

    def record(self, event: Event) -> bool:
        """Stores a waiting agent's event if that is quick, and otherwise spools it."""
        if self._ledger is not None:
            with contextlib.suppress(StorageError, TimeoutError):
                stored = self._ledger.submit(lambda tx: tx.append([event]), _AGENT_TIMEOUT)
                stored.result(2 * _AGENT_TIMEOUT)
                return True
        return try_spool(self.settings.home, event, self.redactor)

    def drain(self, timeout: float = _DRAIN_TIMEOUT) -> int:
        home = self.settings.home
        return drain(self.ledger, home, timeout) if waiting(home) else 0

    def close(self) -> None:
        if "vaults" in self.__dict__:
            self.vaults.close()
        if self._ledger is not None:
            self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()
