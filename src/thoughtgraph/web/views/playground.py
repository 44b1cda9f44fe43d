"""The demo's playground, for the user's own manifests. Nothing that it tries is recorded."""

from typing import Any

from thoughtgraph.app.manifests import known_manifests, manifest_named, manifest_of_trace
from thoughtgraph.demo.playground import describe, evaluate
from thoughtgraph.explain.query_context import Inquiry
from thoughtgraph.gates import Ask, Manifest
from thoughtgraph.text import json_input
from thoughtgraph.web.request import Call, Json


def view(call: Call) -> Json:
    with call.inquiry() as inquiry:
        shown: Json = {"manifests": known_manifests(call.services, inquiry)}
        with call.showing_problems(shown):
            if shown["manifests"] or call.number("node") or call.text("manifest"):
                manifest, ask = _start(call, inquiry)
                # A page's script asks for the model itself.
                shown["model"] = True if call.for_page else describe(manifest, ask)
    return shown


def result(call: Call) -> Json:
    changes = json_input.decode(call.body, dict[str, Any], "playground")
    with call.inquiry() as inquiry:
        return evaluate(*_start(call, inquiry), changes)


def _start(call: Call, inquiry: Inquiry) -> tuple[Manifest, Ask]:
    if node := call.number("node"):
        return manifest_of_trace(inquiry, node)
    file, ask = manifest_named(call.services, inquiry, call.text("manifest"))
    return file.manifest, ask
