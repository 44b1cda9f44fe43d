"""What KCP's five tools answer. Each stays within the operator's policy, and leaves a trace."""

import json
from dataclasses import asdict
from typing import Any

from thoughtgraph.context import delivery
from thoughtgraph.context.excerpts import Excerpt
from thoughtgraph.context.loader import Loader
from thoughtgraph.context.policy import Wishes
from thoughtgraph.context.traces import Planned, Withheld
from thoughtgraph.errors import InputError, ThoughtgraphError
from thoughtgraph.gates import Unit, enforce
from thoughtgraph.kcp import KCP
from thoughtgraph.kcp.eligibility import assess
from thoughtgraph.kcp.formats import Json, present
from thoughtgraph.kcp.options import ask_of, budgets_of
from thoughtgraph.kcp.shapes import plan_json, trace_json
from thoughtgraph.manifest.files import NOT_FOLLOWED, not_followed

_UNCOMPARED = ("signature", "schemaVersion", "kind", "correlationId")


class KcpWishes(Wishes, kw_only=True):
    """The arguments of `kcp_plan` and `kcp_trace`."""

    follow: bool | None = None


class KcpLoad(KcpWishes, kw_only=True):
    """The arguments of `kcp_load`."""

    known: list[dict[str, str]] | dict[str, str] | None = None


def sourced_plan(planned: Planned, given: Json | None = None) -> Json:
    plan = plan_json(planned.trace, given)
    plan["manifest"] |= {"source": str(planned.file.path), "sha256": planned.file.sha256}
    if found := planned.signature:
        plan["signature"] = present(status=found.status, detail=found.detail, keyId=found.key_id)
    return plan


def sourced_trace(planned: Planned, given: Json | None = None) -> Json:
    traced = trace_json(planned.trace, given)
    traced["plan"]["manifest"]["source"] = str(planned.file.path)
    return traced


def kcp_plan(loader: Loader, wishes: KcpWishes) -> Json:
    planned, notes = _plan(loader, wishes)
    return _tree(planned, wishes) | present(notes=notes + loader.keep([planned]) or None)


def kcp_trace(loader: Loader, wishes: KcpWishes) -> Json:
    planned, notes = _plan(loader, wishes)
    traced = sourced_trace(planned, _budgets(planned, wishes))
    return traced | present(notes=notes + loader.keep([planned]) or None)


def kcp_load(loader: Loader, wishes: KcpLoad) -> Json:
    from thoughtgraph.vault.format.records import length

    planned, notes = _plan(loader, wishes)
    run, tree = planned.trace.run, _tree(planned, wishes)
    known = wishes.known or {}
    if isinstance(known, list):
        known = {each.get("id", ""): each.get("sha256", "") for each in known}
    for unit in run.selected:
        found = assess(unit, run)
        if found.held_by:
            gate = found.held_by[0]
            planned.withheld[unit.id] = Withheld(gate, found.details[gate])
        elif enforce.access(unit, run):
            # In KCP any credential opens every unit. Choosing this tool must not get round a scope.
            planned.withheld[unit.id] = Withheld("access", "the agent lacks the unit's auth_scope")

    def item(planned: Planned, unit: Unit, excerpt: Excerpt) -> Json:
        document = excerpt.document
        about = {"id": unit.id, "path": unit.path, "sha256": document.sha256}
        if known.get(unit.id) == document.sha256:
            return about | {"unchanged": True, "note": "unchanged since you loaded it"}
        project = tree["plan"]["manifest"]["project"]
        return about | {
            "manifest": project,
            "chars": length(document.text),
            "content": document.text,
        }

    ineligible = {unit.id for unit in run.selected if not assess(unit, run).eligible}
    _bound(tree, loader.policy.reply_bytes // 4)
    room = loader.policy.reply_bytes - _size(tree) - 250 * (len(run.selected) + 2)
    planned.loaded = True
    delivery.deliver([planned], room, lambda *each: _size(item(*each)))
    units = [item(planned, run.manifest.by_id[n], doc) for n, doc in planned.given.items()]
    unchanged = [unit for unit in units if "unchanged" in unit]
    return present(
        plan=tree,
        units=units,
        unavailable=[
            {
                "id": name,
                "path": run.manifest.by_id[name].path,
                "reason": "not load-eligible in the plan" if name in ineligible else held.reason,
            }
            for name, held in planned.withheld.items()
        ],
        deduped=[{"id": unit["id"], "sha256": unit["sha256"]} for unit in unchanged],
        bytesSaved=sum(length(planned.given[unit["id"]].text) for unit in unchanged),
        notes=notes + loader.keep([planned]) or None,
    )


def kcp_validate(loader: Loader, manifest: str | None) -> Json:
    from thoughtgraph.manifest.validation import validate

    return present(**asdict(validate(loader.one_manifest(manifest), loader.today)))


def kcp_replay(loader: Loader, artifact: Json | str) -> Json:
    try:
        saved = json.loads(artifact) if isinstance(artifact, str) else artifact
    except (ValueError, RecursionError) as error:
        raise InputError("replay.bad-artifact", f"artifact is not JSON: {error}") from None
    checks = [_replay(loader, plan) for plan in _plans_in(saved)[:64]]
    ok = bool(checks) and all(check["status"] == "identical" for check in checks)
    return {"artifact": "mcp:artifact", "checks": checks, "ok": ok}


def _plan(loader: Loader, wishes: KcpWishes) -> tuple[Planned, list[str]]:
    if wishes.follow:
        raise not_followed()
    ask, notes = loader.policy.narrowed(wishes, loader.today)
    return loader.plan(loader.files.load(loader.one_manifest(wishes.manifest)), ask, KCP), notes


def _budgets(planned: Planned, wishes: KcpWishes) -> Json:
    return budgets_of(planned.trace.run.ask, currency_named=bool(wishes.currency))


def _tree(planned: Planned, wishes: KcpWishes) -> Json:
    plan = sourced_plan(planned, _budgets(planned, wishes))
    left = [
        {
            "id": ref["id"],
            "url": ref["url"],
            "reason": NOT_FOLLOWED if ref["reason"] == "eligible" else ref["reason"],
        }
        for ref in plan["federation"]
    ]
    signature = plan.get("signature")
    return {
        "location": str(planned.file.path),
        "notFollowed": left,
        "children": [],
        "signature": signature,
        "plan": plan,
    }


def _bound(tree: Json, room: int) -> None:
    """The documents matter more than the list of what was skipped, which the trace keeps."""
    skipped = tree["plan"]["skipped"]
    kept = [entry for entry in skipped if (room := room - _size(entry)) >= 0]
    if len(kept) < len(skipped):
        tree["plan"]["skipped"] = kept
        tree["plan"]["warnings"].append(
            f"{len(skipped) - len(kept)} more skipped unit(s) not listed"
        )


def _plans_in(saved: Any) -> list[Json]:
    if not isinstance(saved, dict):
        return []
    if "selected" in saved and "task" in saved and "plan" not in saved:
        return [saved]
    children = saved.get("children")
    nodes = [saved.get("plan"), *(children if isinstance(children, list) else [])]
    return [plan for node in nodes for plan in _plans_in(node)]


def _replay(loader: Loader, saved: Json) -> Json:
    about = saved.get("manifest")
    about = about if isinstance(about, dict) else {}
    check = {"source": about.get("source"), "project": about.get("project")}
    try:
        return check | _compare(loader, saved, about)
    except ThoughtgraphError as error:
        return check | {"status": "error", "detail": error.message}


def _compare(loader: Loader, saved: Json, about: Json) -> Json:
    options, source, old = saved.get("options"), about.get("source"), about.get("sha256")
    if not isinstance(options, dict) or not isinstance(source, str) or not source:
        return {"status": "error", "detail": "the artifact has no manifest source or no options"}
    file = loader.files.load(loader.one_manifest(source))
    if old and old != file.sha256:
        detail = f"manifest bytes changed: sha256 {file.sha256[:12]}… ≠ saved {str(old)[:12]}…"
        return {"status": "drifted", "detail": detail}
    ask = ask_of(
        str(saved["task"]), options | {"asOf": saved.get("asOf"), "env": saved.get("environment")}
    )
    wishes = Wishes(
        task=ask.task,
        max_units=ask.max_units,
        context_budget=ask.context_budget,
        budget=None if ask.budget is None else float(ask.budget),
        currency=None if ask.budget is None else ask.currency,
        strict=ask.strict,
        credentials=list(ask.credentials),
        methods=list(ask.payment_methods),
        attest=ask.attestation,
        role=ask.role,
        env=ask.env,
    )
    if notes := loader.policy.narrowed(wishes, loader.today)[1]:
        return {"status": "error", "detail": f"the saved options are wider than yours: {notes[0]}"}
    # A replay hands over no document, so it may use the saved day.
    planned = loader.plan(file, ask, KCP)
    loader.keep([planned])
    again = sourced_plan(planned, options)
    again["manifest"].pop("sha256")
    before = saved | {"manifest": {key: v for key, v in about.items() if key != "sha256"}}
    differing = sorted(
        key for key in {*before, *again} - set(_UNCOMPARED) if before.get(key) != again.get(key)
    )
    if differing:
        detail = f"plan differs in: {', '.join(differing)}"
        return {"status": "drifted", "detail": detail, "fields": differing}
    counts = f"{len(again['selected'])} selected, {len(again['skipped'])} skipped"
    pinned = ", manifest sha256 matches" if old else " (saved artifact carried no manifest sha256)"
    return {"status": "identical", "detail": f"{counts} — plan reproduced byte-identically{pinned}"}


def _size(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False).encode())
