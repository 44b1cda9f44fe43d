"""Base classes for the arguments of the vault's operations, whose keys are in camelCase."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Reason = Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]


class Arguments(
    msgspec.Struct, rename="camel", kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    """Arguments that refuse an unknown key."""


class Write(Arguments, kw_only=True):
    """The arguments of any write: its id for retries, and what it expects of the vault."""

    request_id: str | None = None
    expected_vault_id: str | None = None
    expected_ontology_fingerprint: str | None = None
