"""The demo's playground, for the user's own manifests. Nothing that it tries is recorded."""

from typing import Any

from thoughtgraph.app.manifests import Trial, known_manifests, trial_of_file, trial_of_trace
from thoughtgraph.demo.playground import describe, evaluate
from thoughtgraph.explain.query_context import QueryContext
from thoughtgraph.text import json_input
from thoughtgraph.web.request import Call, Json


def view(call: Call) -> Json:
    with call.context() as context:
        shown: Json = {"manifests": known_manifests(call.services, context)}
        with call.showing_problems(shown):
            if shown["manifests"] or call.number("node") or call.text("manifest"):
                trial = _start(call, context)
                shown |= {"address": trial.address, "version": trial.version}
                # A page's script asks for the model itself.
                shown["model"] = True if call.for_page else describe(*trial[:3])
    return shown


def result(call: Call) -> Json:
    changes = json_input.decode(call.body, dict[str, Any], "playground")
    with call.context() as context:
        trial = _start(call, context)
    return evaluate(trial.manifest, trial.ask, changes, trial.search) | {"version": trial.version}


def _start(call: Call, context: QueryContext) -> Trial:
    if node := call.number("node"):
        return trial_of_trace(call.services, context, node)
    start = call.number("start") if call.text("start") else None
    return trial_of_file(call.services, context, call.text("manifest"), start)
