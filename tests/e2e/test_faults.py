import asyncio
import random
import resource
import socket
import time

import pytest

from tests.support.load import Load, parcel
from tests.support.postgres import PASSWORD, Cluster
from tests.support.product import ask, eventually, refusal
from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import SECOND, now
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.http.limits import Limits
from thoughtgraph.mcp.groups import GROUPS, tool_named


def more_acknowledged(load, count=20):
    enough = len(load.acknowledged) + count
    eventually(lambda: len(load.acknowledged) >= enough, 120)


@pytest.mark.both_engines
def test_kills_under_mixed_load_lose_and_repeat_nothing(serve, pytestconfig):
    chance, server, kills = random.Random(10), serve(), pytestconfig.getoption("--kills")
    with Load(server.url) as load:
        for _ in range(kills):
            more_acknowledged(load, 1)
            time.sleep(chance.uniform(0, 0.3))
            server.kill()
            server = serve()
            load.url = server.url
    load.check()
    print(f"{kills} kills, {len(load.acknowledged):,} acknowledged writes, each stored once")


@pytest.mark.sqlite_only
def test_a_full_disk_refuses_writes_and_keeps_what_was_acknowledged(server):
    """A limit on the size of the server's files stands in for the disk."""
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    with Load(server.url) as load:
        more_acknowledged(load)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        eventually(lambda: load.failures > 30)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
        more_acknowledged(load)
    load.check()


@pytest.fixture
def own_cluster(cluster, monkeypatch):
    started = Cluster()
    monkeypatch.setenv("THOUGHTGRAPH_DATABASE_URL", started.new_database())
    yield started
    started.close()


def test_postgres_crashing_mid_write_loses_and_repeats_nothing(own_cluster, server):
    with Load(server.url) as load:
        for _ in range(3):
            more_acknowledged(load)
            own_cluster.crash()
            assert (server.get("/ready").status_code, server.get("/health").status_code) == (
                503,
                200,
            )
            assert "thoughtgraph_ledger_up 0" in server.get("/metrics").text
            assert "ledger.unavailable" in refusal("sessions")
            own_cluster.start()
        more_acknowledged(load)
    load.check()
    assert load.failures
    assert server.get("/ready").status_code == 200
    assert PASSWORD not in server.log


def test_slow_clients_hold_up_nobody_and_store_nothing(server):
    address = server.http.base_url.host, server.http.base_url.port
    start = b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000\r\n\r\n[{"
    slow = [socket.create_connection(address) for _ in range(100)]
    for connection in slow:
        connection.sendall(start)
    with Load(server.url) as load:
        more_acknowledged(load)
        for connection in slow:
            connection.close()
    load.check()
    assert server.post("/v1/events", json=[parcel("s", "c")]).status_code == 204


def test_bodies_share_a_budget_and_a_silent_sender_is_let_go():
    async def scenario():
        entered, leave = asyncio.Event(), asyncio.Event()

        async def route(scope, receive, send):
            await receive()
            entered.set()
            await leave.wait()

        def request(size):
            async def receive():
                return {"body": bytes(size)} if size else await asyncio.Event().wait()

            return limits({"type": "http"}, receive, None)

        limits = Limits(route, most=300_000, silence=0.05)
        first = asyncio.create_task(request(299_000))
        await entered.wait()
        with pytest.raises(StorageError, match="too many large requests"):
            await request(200_000)
        with pytest.raises(InputError, match="no more of the body"):
            await request(0)
        small = asyncio.create_task(request(2000))
        await asyncio.sleep(0)
        leave.set()
        await asyncio.gather(first, small)
        await request(299_000)

    asyncio.run(scenario())


@pytest.mark.both_engines
def test_a_clock_that_steps_back_loses_no_input_and_breaks_no_chain():
    times = [now()]
    with Services(load_settings(), clock=lambda: times[-1]) as services:

        def call(name, **arguments):
            return tool_named(name, GROUPS).call(services, Caller("bot", "client", "s"), arguments)

        for number in range(3):
            call("record_thought", text=f"thought {number}")
            times.append(times[-1] - 3600 * SECOND)
            call("log_decision", decision=f"decision {number}", confidence=0.5, category="process")
            call(
                "vault_remember", attribution="A", excerpt="e", items=[{"text": f"claim {number}"}]
            )
        with services.ledger.read() as db:
            assert db.value("SELECT count(*) FROM entries WHERE pending IS NOT NULL") == 0
    assert len(ask("show", "s")["decisions"]) == len(ask("vault", "list", "--agent", "bot")) == 3
    assert ask("verify")["ok"]
