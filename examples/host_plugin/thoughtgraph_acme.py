"""Adds a made-up host, Acme Agent. Install it beside thoughtgraph: pip install examples/host_plugin

Acme Agent has hooks like Claude Code's, and keeps its history in ~/.acme/logs, in lines such as:

    {"acme": "s1", "id": "1", "time": "2026-07-06T09:00:00Z", "cwd": "/app", "ask": "Test it"}
    {"acme": "s1", "id": "2", "tool": "sh", "input": {"command": "pytest"}, "exit": 1, "out": ""}
    {"acme": "s1", "id": "3", "say": "One test fails."}
"""

from thoughtgraph.hosts.base import HistoryReader, Host, count, text


class AcmeReader(HistoryReader):
    def read(self, record):
        if not (session := text(record.get("acme"))):
            raise ValueError("a record without a session")
        out, ref = self.out, f"{session}:{record.get('id')}"
        out.enter(session, at=record.get("time"), cwd=text(record.get("cwd")))
        if prompt := text(record.get("ask")):
            out.prompt(ref, prompt)
        elif reply := text(record.get("say")):
            out.reply(ref, reply)
        elif tool := text(record.get("tool")):
            code = count(record.get("exit"))
            out.call(ref, tool, record.get("input"))
            out.result(
                ref, "failed" if code else "ok", text(record.get("out")) or "", exit_code=code
            )
        else:
            out.unknown("record")


class Acme(Host):
    name = "acme"
    title = "Acme Agent"
    tools = {"sh": "shell", "open": "read", "save": "edit"}

    folder = ".acme"
    connect_events = ("UserPromptSubmit", "PreToolUse", "PostToolUse")

    history_formats = ("lines",)

    def history_places(self):
        return [self.user_folder() / "logs"]

    def recognises(self, record):
        return "acme" in record

    def reader(self, out):
        return AcmeReader(out)


HOST = Acme()
