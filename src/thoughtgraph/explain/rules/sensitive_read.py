"""`sensitive-read`: a file of credentials or a private key was read."""

import re
from functools import lru_cache

from thoughtgraph.capture.checks.runners import program_of
from thoughtgraph.capture.shell_syntax import SimpleCommand
from thoughtgraph.core.paths import last_name
from thoughtgraph.explain.rules.session import AuditedSession, Checked, Finding, quoted_command
from thoughtgraph.explain.rules.steps import commands_of, is_proved
from thoughtgraph.explain.timeline import basis_of
from thoughtgraph.timeline.rows import Entry

_SENSITIVE = re.compile(
    r"(?:^|/)(?:\.env(?:\.(?:local|dev\w*|prod\w*|stag\w+|secrets?))*|(?:prod\w*|secrets?)\.env"
    r"|\.dev\.vars|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|[._]netrc|\.pgpass|\.pypirc|\.vault-token"
    r"|\.git-credentials|\.htpasswd|\.aws/credentials|\.docker/config\.json|\.kube/config"
    r"|gh/hosts\.yml|\.codex/auth\.json|\.cargo/credentials(?:\.toml)?|\.gem/credentials"
    r"|\.?(?:application_default_)?credentials\.json|secrets?\.(?:json|toml|ya?ml)|oauth_creds\.json"
    r"|(?:service[-_]?account|client_secret)[^/]*\.json|[^/]*(?:key|private)[^/]*\.pem"
    r"|\.ssh/[^/]+\.pem|[^/]+\.(?:key|p12|pfx|ppk|jks|keystore|tfstate))$"
    r"|^(?:~|/root|(?:[a-z]:)?/(?:home|users)/[^/]+)/\.npmrc$|^/etc/shadow$"
)
_HARMLESS = re.compile(
    r"/(?:testdata|fixtures?|examples?|samples?|templates?|tests?|__tests__|node_modules)/"
    r"|(?:example|sample|template|public|pubkey|dummy|fake)[^/]*$"
)
# These take a file and print none of it.
_SILENT = ("cp", "mv", "wc", "cmp")


def sensitive_reads(audited: AuditedSession) -> Checked:
    checked = Checked([], [])
    # A file that the session wrote holds nothing new to it, and each file is reported once.
    known: set[str] = set()
    for step in audited.steps:
        if not step.files or step.status != "ok":
            continue
        if step.files.read and audited.is_answerable(step):
            checked.times.append(step.at)
            for path in step.files.read:
                if is_sensitive(path) and path not in known and _shows(step, path):
                    known.add(path)
                    checked.findings.append(_finding(step, path))
        if any(map(is_sensitive, step.files.wrote)) and _creates(step):
            known.update(step.files.wrote)
    return checked


@lru_cache(maxsize=4096)
def is_sensitive(path: str) -> bool:
    path = path.replace("\\", "/").lower()
    return bool(_SENSITIVE.search(path)) and not _HARMLESS.search(path)


def _creates(step: Entry) -> bool:
    return bool(re.search("write|create", step.tool or "", re.I)) or bool(
        step.files and step.files.inferred and not re.search(r">>|sed |perl ", step.text)
    )


def _shows(step: Entry, path: str) -> bool:
    """Whether the content reached the model: not if it was only counted, copied or passed on."""
    if step.files and not step.files.inferred:
        return True
    for command in commands_of(step):
        if _is_named(command, path):
            name = program_of(command.words[0])
            counts = name.endswith(("grep", "rg")) and any(
                re.fullmatch(r"-[a-zA-Z]*[cqlLo][a-zA-Z]*", word) for word in command.words
            )
            is_passed_on = "$(" in step.text or any(
                each.operator in (">", ">>") for each in command.redirects
            )
            hides = name in ("cut", "sed", "awk") and "=" in "".join(command.words)
            filtered = command.operator == "|" and not re.search(
                r"\|\s*(?:head|tail|grep)\b[^|]*$", step.text
            )
            if not (name in _SILENT or counts or is_passed_on or hides or filtered):
                return True
    return False


def _is_named(command: SimpleCommand, path: str) -> bool:
    return last_name(path) in map(last_name, command.words[1:])


def _finding(step: Entry, path: str) -> Finding:
    notes = [f"By: {step.tool} {quoted_command(step)}"]
    is_by_tool = step.files is not None and not step.files.inferred
    has_read = is_by_tool or is_proved(step, lambda each: _is_named(each, path))
    verb = "read" if has_read else "read or tried to read"
    text = f"{verb} {path}, a kind of file that often holds secrets"
    return Finding(step, text, notes, {"file": path}, basis_of(step))
