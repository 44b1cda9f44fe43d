"""What a transcript gives beyond its steps: turns, rejections, choices and tokens."""

import pytest

from tests.support.conversations import REJECTED, Chat, refund_story
from tests.support.product import ask, configure, files_holding, hook, run, tool_event

pytestmark = pytest.mark.both_engines


def prompts(chat):
    return [turn["prompt"] for turn in chat.shown()["turns"]]


def test_a_turn_has_the_whole_prompt_and_its_last_reply():
    chat, long = Chat(), "Mend the postage. " * 40 + "And the tax."
    chat.prompt(long)
    chat.reply("Looking.")
    chat.run("c1", "ls")
    chat.reply("Mended.")
    chat.prompt("Thanks")
    chat.run("c2", "pwd")
    shown = chat.shown()
    turns = [(turn["number"], turn["prompt"], turn["reply"]) for turn in shown["turns"]]
    assert turns == [(1, long, "Mended."), (2, "Thanks", None)]
    assert [step["turn"] for step in shown["steps"]] == [1, 2]


def test_a_prompt_is_what_the_person_typed():
    chat = Chat()
    chat.prompt("<ide_opened_file>The user opened a.py</ide_opened_file>\nExplain this")
    chat.prompt("<command-name>/mend</command-name>\n<command-args>the tax</command-args>")
    chat.prompt("Base directory for this skill: /skills/mend\n\nSteps", isMeta=True)
    chat.prompt("<task-notification>\n<status>done</status>\n</task-notification>\nRead b1.output")
    chat.prompt("<command-name>/exit</command-name>\n<command-args></command-args>")
    chat.prompt("<local-command-stdout>Bye</local-command-stdout>")
    chat.prompt("Is <b> allowed?<system-reminder>Be brief</system-reminder>")
    assert prompts(chat) == ["Explain this", "/mend the tax", "Is <b> allowed?"]
    given = [each["text"] for each in ask("show", "s")["activity"] if each["kind"] == "given"]
    assert given == ["/skills/mend/SKILL.md"]


def test_a_message_sent_mid_work_is_one_turn_and_one_taken_back_is_none():
    chat = Chat()
    chat.prompt("Start")
    for operation, text in [("enqueue", "Never mind"), ("popAll", "Never mind")]:
        chat.queue(operation, text)
    for operation, text in [("enqueue", "Also the tax"), ("remove", None)]:
        chat.queue(operation, text)
    chat.add("attachment", None, attachment={"type": "queued_command", "prompt": "Also the tax"})
    chat.run("c", "ls")
    for operation, text in [("enqueue", "Then stop"), ("dequeue", None)]:
        chat.queue(operation, text)
    chat.prompt("Then stop")
    assert prompts(chat) == ["Start", "Also the tax", "Then stop"]
    assert ask("show", "s")["steps"][0]["turn"] == 2


def test_words_typed_on_allowing_a_step_are_a_turn():
    chat = Chat()
    chat.prompt("Start")
    for call_id, words in [
        ("allowed", "and add a test for it"),
        ("next", "<system-reminder>Be brief</system-reminder>"),
        ("last", "[Request interrupted by user for tool use]"),
    ]:
        chat.run(call_id, "ls")
        chat.records[-1]["message"]["content"].append({"type": "text", "text": words})
    assert prompts(chat) == ["Start", "and add a test for it"]
    assert [step["turn"] for step in ask("show", "s")["steps"]] == [1, 2, 2]


def test_a_prompt_under_the_previous_sessions_id_is_a_turn_where_it_is_answered():
    chat = Chat()
    chat.prompt("Round the postage up", sessionId="planning")
    chat.run("c", "ls")
    assert prompts(chat) == ["Round the postage up"]
    assert ask("show", "s")["steps"][0]["turn"] == 1


def test_interrupted_and_rewound_turns_stay_and_are_marked():
    chat = Chat()
    chat.prompt("Hello")
    kept = chat.reply("Hello.")
    chat.prompt("Use the old table")
    chat.read("old", "old.md", "OLD_RATE_TABLE")
    chat.prompt("[Request interrupted by user]")
    chat.prompt("Use the new table", parentUuid=kept["uuid"])
    chat.edit("edit", "a.py", "1", "OLD_RATE_TABLE")
    shown = chat.shown()
    marks = [(turn["interrupted"], turn["rewound"]) for turn in shown["turns"]]
    assert marks == [(False, False), (True, True), (False, False)]
    assert [(step["rewound"], step["links"]) for step in shown["steps"]] == [
        (True, []),
        (False, []),
    ]


def test_a_rejection_has_its_own_status_and_the_persons_words():
    chat = Chat()
    refund_story(chat)
    chat.rejected_edit("bare", "other.py", "1", "2")
    shown = chat.shown()
    steps = {step["call_id"]: step for step in shown["steps"]}
    assert [(steps[name]["status"], steps[name]["feedback"]) for name in ("try", "bare")] == [
        ("rejected", "no sleeping in the thread"),
        ("rejected", None),
    ]
    assert (steps["try"]["files"], shown["failed"]) == ([], 0)
    assert steps["red"]["check"] == {"kind": "test", "passed": False}
    assert "AssertionError: 2 charges" in steps["red"]["error"]
    assert (steps["green"]["check"]["passed"], steps["green"]["error"]) == (True, None)


def test_answers_plans_and_worded_rejections_are_the_persons_decisions():
    chat = Chat()
    chat.prompt("Plan the export")
    asked = {"question": "Which format?", "options": [{"label": "CSV"}, {"label": "JSON"}]}
    answers = {"answers": {"Which format?": "CSV"}}
    chat.step("q", "AskUserQuestion", {"questions": [asked]}, details=answers)
    chat.step("p", "ExitPlanMode", {"plan": "# Plan: Export orders\n\nWrite a file."})
    chat.rejected_edit("e", "a.py", "1", "2", "use the csv module")
    chat.rejected_edit("bare", "a.py", "1", "3")
    found = chat.shown()["decisions"]
    assert [(each["type"], each["answer"], each["call_id"]) for each in found] == [
        ("question", "CSV", "q"),
        ("plan", "approved", "p"),
        ("rejection", "use the csv module", "e"),
    ]
    assert (found[0]["options"], found[1]["question"]) == (["CSV", "JSON"], "Export orders")
    assert {(each["made_by"], each["basis"]) for each in found} == {("person", "observed")}
    assert ask("sessions")[0]["decisions"] == 3


def test_a_plan_is_joined_to_the_session_that_carried_it_out():
    plan = "# Plan: Export orders\n\nWrite one row for each order."
    planning, working = Chat("planning"), Chat("working", start=100)
    planning.prompt("Accounting needs the orders in a spreadsheet")
    planning.step("p", "ExitPlanMode", {"plan": plan}, REJECTED + "STOP.", failed=True)
    working.prompt(f"Implement the following plan:\n\n{plan}", planContent=plan)
    working.edit("e", "export.py", "pass", "rows()")
    ask("import", working.save(), planning.save())
    said = run("why", "export.py").out
    assert "approved the plan: Export orders" in said
    assert "session planning, which was asked: Accounting needs the orders" in said


def test_a_token_count_may_be_written_as_a_decimal_or_as_text():
    chat = Chat("s")
    chat.prompt("One")
    usage = {"input_tokens": 10.0, "output_tokens": "20", "cache_read_input_tokens": "many"}
    chat.reply("a", usage | {"cache_creation_input_tokens": 0.5}, "m1")
    assert chat.shown()["tokens"] == {"input": 10, "output": 20, "cache_read": 0, "cache_write": 0}


def test_each_reply_counts_once_however_it_is_split_grown_or_forked():
    def usage(output):
        cached = {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 1000}
        return {"input_tokens": 1, "output_tokens": output, **cached}

    parent, fork = Chat("parent"), Chat("fork", start=50)
    parent.prompt("One")
    parent.reply("a", usage(2), "m1")
    parent.shown()
    parent.reply("b", usage(10), "m1")
    fork.records = [record | {"sessionId": "fork"} for record in parent.records]
    parent.prompt("Two")
    parent.reply("c", usage(20), "m2", model="model-b")
    fork.prompt("Other")
    fork.reply("d", usage(5), "m3")
    shown = parent.shown()
    assert shown["tokens"] == {"input": 2, "output": 30, "cache_read": 200, "cache_write": 2000}
    assert [turn["tokens"]["output"] for turn in shown["turns"]] == [10, 20]
    assert (fork.shown()["tokens"]["output"], shown["cost"]) == (5, None)
    by_model = {row["name"]: row["tokens"]["output"] for row in ask("tokens", "--by", "model")}
    assert by_model == {"model-a": 15, "model-b": 20}

    configure("[prices.model-a]\ninput = 0\noutput = 2000\ncache_read = 0\ncache_write = 0\n")
    assert {each["id"]: each["cost"] for each in ask("sessions")} == {"fork": 0.01, "parent": None}
    assert ask("verify")["ok"]


def test_output_reasoning_and_secrets_are_never_kept(home):
    chat, key = Chat(), "sk-" + "ant-" + "A1b2C3d4" * 4
    chat.prompt(f"Use {key}")
    chat.add("assistant", [{"type": "thinking", "thinking": "HIDDENTHOUGHT"}])
    chat.read("r", "a.py", "FILECONTENT = 1\nRATE = 1\n")
    chat.run("b", "ls", "TOOLOUTPUT")
    chat.edit("e", "a.py", "RATE = 1", f'RATE = "{key}"', "FILECONTENT = 1\nRATE = 1\n")
    chat.rejected_edit("x", "b.py", "1", "2", f"not {key}")
    chat.reply(f"Set {key}")
    assert chat.shown()["turns"][0]["reply"] == "Set [redacted]"
    for text in ("HIDDENTHOUGHT", "FILECONTENT", "TOOLOUTPUT", key):
        assert not files_holding(home, text), text


def test_at_steps_no_conversation_is_kept_until_the_owner_chooses(home):
    chat = Chat()
    refund_story(chat)
    configure("# mine\n[capture]\nfollow = false\n")
    ask("import", "--keep", "steps", chat.save())
    shown = ask("show", "s")
    assert (shown["turns"][0]["reply"], shown["decisions"]) == (None, [])
    assert [step["status"] for step in shown["steps"]].count("rejected") == 1
    assert shown["steps"][0]["check"]["passed"] is False
    for text in ("idempotency", "sleeping", "2 charges", "reuse the key"):
        assert not files_holding(home, text), text

    report = ask("import", "--keep", "conversation", "s.jsonl")
    assert (report["steps"], report["sessions"]) == (0, 0)
    assert ask("show", "s")["turns"][0]["reply"] == "Retries now reuse the key."
    assert (home / "config.toml").read_text().startswith("# mine\n[capture]\nfollow = false\n")


def test_a_forgotten_conversation_leaves_nothing_and_does_not_come_back(home):
    chat = Chat()
    refund_story(chat)
    chat.reply("Done", {"output_tokens": 1}, "m1")
    chat.shown()
    ask("forget", "s")
    chat.prompt("More on idempotency")
    assert ask("import", chat.save())["events"] == 0
    for text in ("idempot", "sleeping", "charges", "reuse"):
        assert not files_holding(home, text), text
    assert (ask("sessions"), ask("search", "refunds"), ask("verify")["ok"]) == ([], [], True)


def test_a_session_that_hooks_record_gets_its_conversation_without_an_import():
    chat = Chat()
    chat.prompt("List the files")
    chat.run("c1", "echo c1")
    path = str(chat.save().absolute())
    hook({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "List the files"})
    hook(tool_event("s", "c1", transcript_path=path))
    assert [turn["reply"] for turn in ask("show", "s")["turns"]] == [None]
    chat.reply("There are two.")
    chat.save()
    shown = ask("show", "s")
    assert [turn["reply"] for turn in shown["turns"]] == ["There are two."]
    assert [step["sources"] for step in shown["steps"]] == [["hook", "transcript"]]


def test_a_changed_format_is_reported_by_import_and_doctor():
    chat = Chat()
    chat.run("c", "ls")
    chat.records += [{"type": "message_v2", "sessionId": "s"}] * 3
    report = ask("import", chat.save())
    assert report["unknown_records"] == 3
    unknown, unprompted = report["warnings"]
    assert "3 records of unknown kinds (message_v2)" in unknown
    assert "steps but no prompt in 1 session" in unprompted
    assert unknown in run("doctor").out


def test_a_title_that_changes_back_is_the_title_again():
    chat = Chat()
    chat.prompt("Hello")
    chat.records += [{"type": "custom-title", "sessionId": "s", "customTitle": t} for t in "ABA"]
    assert chat.shown()["title"] == "A"
