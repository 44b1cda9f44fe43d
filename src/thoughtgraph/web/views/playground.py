"""The demo's playground, for the user's own manifests. Nothing that it tries is recorded."""

from typing import Any

from thoughtgraph.app.manifests import known_manifests, manifest_named, manifest_of_trace
from thoughtgraph.demo.playground import describe, evaluate
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.gates import Ask, Manifest
from thoughtgraph.text import json_input
from thoughtgraph.web.request import Call, Json


def view(call: Call) -> Json:
    with call.context() as context:
        shown: Json = {"manifests": known_manifests(call.services, context)}
        with call.showing_problems(shown):
            if shown["manifests"] or call.number("node") or call.text("manifest"):
                manifest, ask = _start(call, context)
                # A page's script asks for the model itself.
                shown["model"] = True if call.for_page else describe(manifest, ask)
    return shown


def result(call: Call) -> Json:
    changes = json_input.decode(call.body, dict[str, Any], "playground")
    with call.context() as context:
        return evaluate(*_start(call, context), changes)


def _start(call: Call, context: QueryContext) -> tuple[Manifest, Ask]:
    if node := call.number("node"):
        return manifest_of_trace(context, node)
    file, ask = manifest_named(call.services, context, call.text("manifest"))
    return file.manifest, ask
