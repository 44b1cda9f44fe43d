"""The vault's 14 tools. The first eight only read, so a host can approve them apart."""

from collections.abc import Callable
from typing import Any

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.errors import InputError
from thoughtgraph.mcp.tools import Tool
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.admin import maintenance
from thoughtgraph.vault.read import connections, past, record, search, status
from thoughtgraph.vault.write import attachments, claims, edits, lifecycle, new_records


class _VaultTool(Tool):
    def call(self, services: Services, caller: Caller, given: dict[str, Any]) -> Any:
        """An argument may also be named in snake_case, as the other tools' are."""
        try:
            msgspec.json.encode(given)
        except UnicodeError:
            message = f"{self.name}: the arguments hold half of a character"
            raise InputError("mcp.bad-argument", message) from None
        return super().call(services, caller, {_camel(key): given[key] for key in given})


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def _tool(
    name: str,
    arguments: type[msgspec.Struct],
    run: Callable[[VaultContext, Any], object],
    description: str,
    *,
    writes: bool = False,
) -> Tool:
    return _VaultTool(
        name,
        description,
        arguments,
        lambda services, caller, given: services.vaults.visit(
            caller, lambda context: run(context, given)
        ),
        read_only=not writes,
        destructive=name == "vault_lifecycle",
    )


VAULT = (
    _tool(
        "vault_status",
        status.Status,
        status.status,
        "The vault's id, counts and ontologyFingerprint, which writes ask for. Also its"
        " findings, or a check of given records.",
    ),
    _tool(
        "vault_vocabulary",
        status.VocabularyView,
        status.vocabulary,
        "The page types and relationship labels.",
    ),
    _tool(
        "vault_find",
        search.Query,
        search.find,
        "Search records by keywords or a question, look one up by exact id, title or alias, or"
        " list them. Cite a record by its `link`.",
    ),
    _tool(
        "vault_read",
        record.Reading,
        record.read,
        "One record, with its evidence, revision and hash.",
    ),
    _tool(
        "vault_connections",
        connections.Connections,
        connections.connections,
        "A record's relationships, claims, dependents, links or backlinks.",
    ),
    _tool(
        "vault_timeline",
        connections.Timeline,
        connections.timeline,
        "Dated records in a range, on one day or week, or an entity's last.",
    ),
    _tool(
        "vault_evidence",
        record.Passage,
        record.passage,
        "A verified passage, or the bytes, of an original that a record cites.",
    ),
    _tool(
        "vault_history",
        past.Past,
        past.past,
        "Revisions, the text of one, a request's receipt, or whether a source has changed.",
    ),
    _tool(
        "vault_remember",
        claims.Remembering,
        claims.remember,
        "Save claims with the words that they came from, or with origin agent_inference your own"
        " conclusions. Similar notes come back. The easy way to write.",
        writes=True,
    ),
    _tool(
        "vault_write",
        new_records.Batch,
        new_records.write,
        "Save records, all or none. Every `input` has title and body. page: type, fields, aliases,"
        " tags, source {text, attribution}; to change one, id, expectedRevision and expectedHash."
        " claim: claim_kind, assertion_origin, attribution, evidence, entities. relationship: from,"
        " to, label, attribution, evidence. Evidence is {path, sha256, start_line, end_line,"
        " quote}. `@key` stands for another item's id, and bodies link with [[title]]. All but a"
        " single page need expectedOntologyFingerprint, and several items expectedVaultId.",
        writes=True,
    ),
    _tool(
        "vault_edit",
        edits.Edit,
        edits.edit,
        "Change part of a record. body: start, end, text, reason. extract: heading, summary,"
        " destination. annotate: annotations, entities, evidence, reason. evidence: form or"
        " evidence. recall: recall.",
        writes=True,
    ),
    _tool(
        "vault_attach",
        attachments.Attachment,
        attachments.attach,
        "Retain a workspace file, or bytes in chunks under one requestId, to cite as evidence.",
        writes=True,
    ),
    _tool(
        "vault_lifecycle",
        lifecycle.Transition,
        lifecycle.transition,
        "correct a note (id and `text`, perhaps for one `passage`; or `replacement` as in"
        " vault_write, with expectedOntologyFingerprint), withdraw one (id),"
        " supersede claims `by` another, merge a"
        " page `into` another, unmerge, or restore a `revision`. dryRun lists what would be"
        " hidden.",
        writes=True,
    ),
    _tool(
        "vault_maintain",
        maintenance.Upkeep,
        maintenance.maintain,
        "Link loose claims to their pages, or retry a publication's checkpoint.",
        writes=True,
    ),
)
