"""Asks the gates which units an agent cannot have, whatever its task."""

import json
import os
from contextlib import suppress
from pathlib import Path

from thoughtgraph.context.policy import Policy
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import now, to_datetime
from thoughtgraph.enforcement.withheld import Document
from thoughtgraph.errors import ThoughtgraphError
from thoughtgraph.gates.cascade import rule_reasons
from thoughtgraph.manifest import ManifestFiles
from thoughtgraph.manifest.signatures import require_sound


def find_withheld(agent: str, manifest: str, home: str) -> tuple[list[Document], str | None]:
    """The documents, or else why the manifest or the settings cannot be used."""
    try:
        policy = Policy.of(load_settings(Path(home)), agent)
        file = ManifestFiles(Path(home, "cache/manifests")).load(Path(manifest))
        require_sound(file, policy.limits.trust_key, bool(policy.limits.require_signature))
        reasons = rule_reasons(file.manifest, policy.ask("", to_datetime(now()).date()))
    except ThoughtgraphError as error:
        return [], error.message
    folder = os.path.dirname(manifest)
    written = {unit.id: unit.path.replace("\\", "/") for unit in file.manifest.units}
    paths = {
        name: os.path.realpath(os.path.join(folder, path))
        for name, path in written.items()
        if path and "\0" not in path
    }
    # A file that another unit hands over is not withheld.
    allowed = {path for name, path in paths.items() if name not in reasons}
    return [
        Document(paths[name], name, gate, reason)
        for name, (gate, reason) in reasons.items()
        if name in paths and paths[name] not in allowed
    ], None


def remember(path: str, content: object) -> None:
    with suppress(OSError):  # The next call then works it out again.
        make_private_folder(Path(path).parent.parent)
        make_private_folder(Path(path).parent)
        write_whole(Path(path), json.dumps(content).encode(), sync=False)
