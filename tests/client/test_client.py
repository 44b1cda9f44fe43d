import asyncio
import socket

import pytest

from tests.support.product import ask, steps, write
from thoughtgraph.client import Session, step


@step
def look_up(order):
    return order * 2


@step("refund")
async def issue_refund(order):
    raise LookupError(order)


@pytest.mark.parametrize("remote", [False, True])
def test_sync_and_async_functions_become_steps(serve, remote):
    with Session("support", "s", url=serve().url if remote else None) as session:
        session.prompt("refund order 21")
        assert look_up(21) == 42
        with pytest.raises(LookupError):
            asyncio.run(issue_refund(order=21))
    assert session.dropped == 0
    assert steps("s", "tool", "command", "status") == [
        ("look_up", '{"order": 21}', "ok"),
        ("refund", '{"order": 21}', "failed"),
    ]
    assert ask("sessions")[0]["title"] == "refund order 21"


def test_concurrent_tasks_keep_their_own_sessions():
    async def agent(name):
        async with Session("bot", name):
            for _ in range(3):
                await asyncio.sleep(0)
                look_up(name)

    async def both():
        await asyncio.gather(agent("a"), agent("b"))

    asyncio.run(both())
    assert look_up(1) == 2
    assert [steps(name, "command") for name in "ab"] == [[f'{{"order": "{n}"}}'] * 3 for n in "ab"]


@pytest.mark.parametrize("listening", [False, True])
def test_what_a_down_or_silent_server_missed_goes_with_the_next_session(listening, serve):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        port = dead.getsockname()[1]
        with Session("bot", "early", url=f"http://127.0.0.1:{port}", timeout=0.2) as session:
            assert look_up(2) == 4
    assert (session.dropped, ask("sessions")) == (0, [])
    with Session("bot", "late", url=serve("--port", port).url, timeout=30):
        pass
    assert steps("early", "tool", "status") == [("look_up", "ok")]


def test_an_unusable_data_folder_raises_nothing(monkeypatch, caplog):
    monkeypatch.setenv("THOUGHTGRAPH_HOME", str(write("a-file", "") / "data"))
    with Session("bot") as session:
        assert look_up([object()])
    assert session.dropped == 3
    assert "dropped 3 events" in caplog.text
