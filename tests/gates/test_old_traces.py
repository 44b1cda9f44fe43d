import json
from dataclasses import replace
from functools import partial
from unittest import mock

from tests.support.product import ask, write
from thoughtgraph.context import traces
from thoughtgraph.gates import ENFORCE
from thoughtgraph.gates.matching import WordMatcher
from thoughtgraph.text.first_stemmer import stem


def test_a_trace_of_the_first_stemmer_replays_with_its_outcomes_and_reasons():
    units = [
        {"id": "a", "intent": "Deployment"},
        {"id": "b", "intent": "backups", "not_for": ["deletion"]},
    ]
    write("knowledge.yaml", json.dumps({"units": units}))
    task = "deploy, then delete the backups"
    first = replace(ENFORCE, matcher=partial(WordMatcher, stemmer=stem))
    with (
        mock.patch.object(traces, "ENFORCE", first),
        mock.patch.object(traces, "ENGINE_VERSION", 1),
    ):
        then = ask("plan", task)["units"]
        ask("plan", task, "--session", "old")
    assert [(unit["id"], unit["gate"]) for unit in then] == [("b", None), ("a", "relevance")]
    assert [unit["gate"] for unit in ask("plan", task)["units"]] == [None, "not_for"]
    assert ask("show", "old")["traces"][0]["units"] == then
    assert ask("replay")["figures"]["identical"] == 1
    assert ask("whatif", "knowledge.yaml")["figures"]["changed"] == 0
