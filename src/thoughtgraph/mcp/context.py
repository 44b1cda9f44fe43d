"""The tools that load documents through the gates: ours, and KCP's five."""

from typing import Any

import msgspec

from thoughtgraph.context import kcp_tools
from thoughtgraph.context.policy import LoadWishes
from thoughtgraph.mcp.tools import Tool


class _Manifest(msgspec.Struct):
    manifest: str | None = None


class _Artifact(msgspec.Struct):
    artifact: dict[str, Any] | str


CONTEXT = (
    Tool(
        "load_context",
        "Get the documents that this project's rules select for a task. Call it before you start"
        " on one. It also names relevant documents that were withheld, and why. Only `task` is"
        " needed: the other arguments can only narrow what the operator allows.",
        LoadWishes,
        lambda services, caller, wishes: services.loader(caller).load(wishes),
    ),
)
KCP = (
    Tool(
        "kcp_plan",
        "KCP's plan for a task: which units to load, and why not the others.",
        kcp_tools.KcpWishes,
        lambda services, caller, wishes: kcp_tools.kcp_plan(services.loader(caller), wishes),
    ),
    Tool(
        "kcp_trace",
        "KCP's trace for a task: each gate's verdict on each unit.",
        kcp_tools.KcpWishes,
        lambda services, caller, wishes: kcp_tools.kcp_trace(services.loader(caller), wishes),
    ),
    Tool(
        "kcp_load",
        "KCP's plan with the documents. Those in `known` (id to sha256) are not sent again.",
        kcp_tools.KcpLoad,
        lambda services, caller, wishes: kcp_tools.kcp_load(services.loader(caller), wishes),
    ),
    Tool(
        "kcp_validate",
        "Check a manifest for errors.",
        _Manifest,
        lambda services, caller, given: kcp_tools.kcp_validate(
            services.loader(caller), given.manifest
        ),
    ),
    Tool(
        "kcp_replay",
        "Plan a saved plan or trace again, and report any drift.",
        _Artifact,
        lambda services, caller, given: kcp_tools.kcp_replay(
            services.loader(caller), given.artifact
        ),
    ),
)
