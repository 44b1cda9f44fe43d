"""Finds keys that no gate reads, but that were probably meant as rules.

Ignoring `acess: restricted` would hand the document to everyone. So a key that looks like a rule
which withholds something is an error, and one that looks like any other field is a warning.
"""

from functools import lru_cache
from typing import NamedTuple

from thoughtgraph.manifest.block import Block, shown


class Keys(NamedTuple):
    """The keys of one kind of mapping."""

    # The keys that can withhold a unit.
    rules: tuple[str, ...]
    others: tuple[str, ...] = ()
    # Whether a key that is like none of these is an error too.
    closed: bool = False


_WINDOW = ("valid_from", "valid_until", "superseded_by")
TEMPORAL = Keys(_WINDOW, ("recorded_at", "note", "notes", "reason", "comment"), closed=True)
UNIT = Keys(
    (*_WINDOW, "audience", "not_for", "temporal", "deprecated", "payment", "access", "auth_scope",
     "kind", "action_scope", "governs"),
    ("id", "path", "intent", "triggers", "load_eligible", "steps", "size_tokens", "bytes",
     "authority_level", "scope", "supersedes", "validated"),
)  # fmt: skip
ROOT = Keys(("trust", "payment", "signing"), ("units", "relevance"))
TRUST = Keys(("agent_requirements",))
REQUIREMENTS = Keys(("require_attestation", "trusted_providers"))
PAYMENT = Keys(("methods", "default_tier", "price_per_request"), ("type", "model", "currency"))
METHOD = Keys(("price_per_request", "currency"), ("type",))
_ACTIONS = ("tools", "paths", "capabilities")
ACTION_SCOPE = Keys((*_ACTIONS, "deny", "spend"))
DENY = Keys(_ACTIONS, closed=True)
SPEND = Keys(("max_spend", "allowed_vendors", "currency"))

# Other names that people give a rule.
_ALSO_CALLED = {
    name: rule
    for rule, names in {
        "valid_until": "expires expires_at expires_on expiry expiry_date expiration"
        " expiration_date valid_to valid_through not_after until",
        "valid_from": "not_before effective_from effective_date valid_after valid_since",
        "superseded_by": "replaced_by successor",
        "deprecated": "obsolete retired",
        "access": "restricted private confidential access_level",
        "audience": "roles allowed_roles",
        "auth_scope": "auth_scopes required_scope required_scopes credentials",
        "price_per_request": "price cost amount",
        "deny": "denied forbid forbidden disallow",
    }.items()
    for name in names.split()
}


def check_keys(block: Block, keys: Keys) -> None:
    for key in block.keys.keys() - _known(keys):
        if key.startswith("x_"):
            continue
        meant = _meant(key, keys)
        if meant is None and not keys.closed:
            continue
        message = f"has the key {shown(block.keys[key])}, which no gate reads"
        if meant is None:
            remedy = f"Write one of {', '.join(keys.rules)}."
        elif key.startswith(f"{meant}:"):
            remedy = f'Put a space after "{meant}:".'
        else:
            remedy = f"Did you mean {meant}?"
        # Beside the rule itself, a key such as `deprecated_at` is a remark on that rule.
        if meant not in block.keys and meant not in keys.others:
            remedy += " If it is no rule, begin its name with x_."
            block.error("manifest.unknown-key", key, message, remedy)
        elif meant not in block.keys:
            block.warn("manifest.misspelt-key", key, message, remedy)


def check_misplaced(block: Block, rules: tuple[str, ...], place: str) -> None:
    """Warns of rules that stand where no gate looks for them."""
    for key in block.keys.keys() & rules:
        message = f"has the key {shown(block.keys[key])} where no gate reads it"
        block.warn("manifest.misplaced-key", key, message, f"To make it a rule, put it {place}.")


@lru_cache(maxsize=1024)
def nearest(word: str, known: tuple[str, ...]) -> str | None:
    """The known word that this one may be a misspelling of."""
    import difflib

    swapped = (each for each in known if len(each) == len(word) > 3 and set(each) == set(word))
    close = difflib.get_close_matches(word[:64], known, n=1, cutoff=0.8)
    return next(iter(close), None) or next(swapped, None)


@lru_cache(maxsize=16)
def _known(keys: Keys) -> frozenset[str]:
    return frozenset(keys.rules + keys.others)


@lru_cache(maxsize=1024)
def _meant(key: str, keys: Keys) -> str | None:
    # YAML reads `{access:restricted}` as one key with no value.
    name = key.partition(":")[0]
    if (rule := _ALSO_CALLED.get(name)) in keys.rules:
        return rule
    return nearest(name, keys.rules + keys.others)
