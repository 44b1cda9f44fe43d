"""Decides which units of a manifest a request is given. Pure: no I/O and no clock."""

from thoughtgraph.gates.cascade import ENGINE_VERSION, plan, scan
from thoughtgraph.gates.enforce import ENFORCE
from thoughtgraph.gates.model import Ask, Manifest, Unit
from thoughtgraph.gates.paths import governing
from thoughtgraph.gates.profile import Profile
from thoughtgraph.gates.skips import Skip
from thoughtgraph.gates.trace import Trace
from thoughtgraph.gates.wording import GATE_MEANINGS, caveats, detail

__all__ = [
    "ENFORCE",
    "ENGINE_VERSION",
    "GATE_MEANINGS",
    "Ask",
    "Manifest",
    "Profile",
    "Skip",
    "Trace",
    "Unit",
    "caveats",
    "detail",
    "governing",
    "plan",
    "scan",
]
