"""The Code pages: folders, a file with its blame, a line's reasons, and commits."""

import contextlib
import re
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.clones import Clock, Clone, Session
from tests.support.inspector import operator
from tests.support.product import ask, bearer, configure, hook, token, tool_event, write

BEFORE = "def refund(order):\n    return gateway.charge(order)\n"
NEW = "gateway.charge(order, idempotency_key=order.id)"
HOSTILE = "<img src=x onerror=alert(1)>"
FILE = "/code/shop/billing/refunds.py"


@pytest.fixture
def shop():
    """A person wrote the function, and an agent changed its second line."""
    clone = Clone(Path("shop").absolute(), Clock())
    clone.commit({"billing/refunds.py": BEFORE, "README.md": "# Shop\n"}, "Begin")
    session = Session("mender", clone.root, clone.clock, clone)
    session.asked(f"Refunds are paid twice {HOSTILE}")
    session.edited("billing/refunds.py", "gateway.charge(order)", NEW)
    session.ran("pytest", "=== 1 passed in 0.1s ===")
    clone.commit(message=f"Reuse the key {HOSTILE}")
    session.imported()
    return clone


def test_a_line_leads_from_the_repository_to_its_reasons_and_its_session(shop, inspector):
    page = inspector.open("/code")
    page.get_by_role("link", name="shop").click()
    expect(page.locator("#summary")).to_contain_text("33% of the committed lines here: 1 of 3")
    page.get_by_role("link", name="billing").click()
    expect(page.locator("[data-row]")).to_contain_text("50%")
    page.locator("[data-row]").click()
    expect(page.locator(".gutter")).to_contain_text(["Begin", f"Refunds are paid twice {HOSTILE}"])
    expect(page.locator("#L1 code .k")).to_have_text("def")
    page.locator("#L2 code").click()
    expect(page.locator("#why")).to_contain_text("Written by claude-code")
    expect(page.locator(".line.chosen")).to_contain_text(NEW)
    assert page.url.endswith("?line=2")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#why")).to_contain_text("No recorded edit wrote this line")
    page.locator("#L2 code").click(modifiers=["Shift"])
    expect(page.locator(".line.chosen")).to_have_count(2)
    page.go_back()
    expect(page.locator("#why h2")).to_have_text("Why line 1")
    page.keyboard.press("Escape")
    expect(page.locator("#why h2")).to_have_text("Who wrote this file")
    page.reload()
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#why h2")).to_have_text("Why line 2")
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("link", name="Open this edit in its session").click()
    node = ask("why", f"{shop.root}/billing/refunds.py")["sections"][0]["facts"][0]["about"]["node"]
    expect(page).to_have_url(re.compile(rf"/sessions/mender\?node={node}$"))


def test_a_commit_and_a_range_show_their_request_beside_the_diff(shop, inspector):
    page = inspector.open("/commits/shop")
    page.locator("[data-row]").first.click()
    expect(page.locator("h1")).to_have_text(f"Reuse the key {HOSTILE}")
    expect(page.locator(".reasons")).to_contain_text("tests passed")
    expect(page.locator(".cause")).to_have_text(f"Asked: Refunds are paid twice {HOSTILE}")
    expect(page.locator(".removed")).to_have_text("return gateway.charge(order)")
    shop.commit({"billing/refunds.py": "# Gone\n"}, "Drop it")
    page.locator(".cause").click()
    expect(page.locator(".line.chosen")).to_contain_text(NEW)
    expect(page.locator("#why")).to_contain_text("Refunds are paid twice")
    page.goto(inspector.root + "/commits/shop")
    page.get_by_label("A commit or a range").fill("HEAD~2..HEAD")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("2 commits added 1 line")
    expect(page.locator(".cause")).to_have_text("No recorded edit wrote this")


@pytest.mark.both_engines
def test_the_pages_agree_with_the_command_line_and_follow_changes(shop, server):
    def get(path):
        return server.get(f"/api{path}", headers=headers).json()

    headers = operator()
    with contextlib.chdir(shop.root):
        assert get(FILE)["lines"] == ask("blame", "billing/refunds.py")
        line, commit = ask("why", "billing/refunds.py:2"), ask("why", "HEAD")
    assert get(f"{FILE}?line=2")["answer"] == get("/ask/why?thing=refunds.py:2")["answer"] == line
    assert get("/commits/shop/HEAD")["answer"] == get("/ask/why?thing=HEAD")["answer"] == commit
    assert get("/code/shop")["folder"]["by_agents"] == 1
    assert [each["path"] for each in get("/code/shop?q=FUNDS")["items"]] == ["billing/refunds.py"]
    write(shop.root / "billing/refunds.py", BEFORE + "# A note\n")
    assert get(FILE)["runs"][-1]["source"]["text"] == "Not committed yet"
    shop.git("checkout", ".")
    assert get(FILE)["sessions"]
    ask("forget", "mender")
    Session("other", shop.root, shop.clock).ran("ls").imported()
    assert (get(FILE)["sessions"], get("/code/shop")["folder"]["by_agents"]) == ([], 0)


def test_only_tracked_files_of_the_repository_are_read(shop, server):
    outside = write(Path("outside.txt").absolute(), "canary\n")
    (shop.root / "link").symlink_to(outside)
    (shop.root / "up").symlink_to(outside.parent)
    shop.commit({"logo.png": b"\0canary", "data.txt": "canary\n" * 150_000})
    write(shop.root / "stashed.env", "canary\n")
    shop.git("stash", "-u")
    write(shop.root / "local.env", "canary\n")
    headers = operator("admin")
    absent = ["local.env", ".git/config", "..%2Foutside.txt", "up/outside.txt", "%00", "billing/no"]
    paths = [f"/code/shop/{name}" for name in (*absent, quote(str(outside), safe=""))]
    paths += ["/code/shop/stashed.env?rev=stash^3", "/commits/shop/stash^3", "/code/nowhere"]
    paths += ["/commits/shop/HEAD..stash^3", "/commits/shop/--all", f"{FILE}?line=3"]
    things = (f"{outside}:1", "local.env:1", f"{shop.root}/local.env:1", "stash^3")
    for path in (*paths, *(f"/ask/why?thing={quote(thing)}" for thing in things)):
        assert server.get(f"/api{path}", headers=headers).status_code == 404, path
        assert "canary" not in server.get(path, headers=headers).text, path
    for name, shown in (("link", "outside.txt"), ("logo.png", "binary"), ("data.txt", "too large")):
        text = server.get(f"/code/shop/{name}", headers=headers).text
        assert (shown in text, "canary" in text) == (True, False), name


def test_an_agents_token_learns_nothing_of_the_servers_files(server):
    present = write(Path("present.txt").absolute(), "one line\n")
    headers = bearer(token("--agent", "bot"))
    for thing in (f"{present}:1", f"{present}:9", f"{present}.absent:1"):
        reply = server.post("/v1/tools/why", json={"thing": thing}, headers=headers)
        assert "cannot ask about the lines of the server's files" in reply.json()["message"]


def test_a_role_sees_its_repositories_but_not_other_agents_requests(shop, server):
    configure("[inspector.roles]\nreview = ['codex']\nsupport = ['bot']\n")
    hook(tool_event("look", "c1", cwd=str(shop.root)), "codex")
    pages = ("/code/shop", FILE, f"{FILE}?line=2", f"{FILE}?edits=1", "/commits/shop/HEAD")
    admin, review, support = (
        operator("admin"),
        *(operator("read", "--role", role) for role in ("review", "support")),
    )
    for path in (*pages, *(f"/api{page}" for page in pages)):
        # The admin goes first, so that a result which is kept for everyone would show.
        assert server.get(path, headers=admin).status_code == 200
        reply = server.get(path, headers=review)
        assert (reply.status_code, re.findall("paid twice|mender", reply.text)) == (200, []), path
        assert server.get(path, headers=support).status_code == 404, path
    assert server.get("/api/code/shop", headers=review).json()["folder"]["by_agents"] == 0
    assert server.get("/api/code", headers=support).json() == {"repositories": []}


def test_without_a_clone_a_file_shows_its_recorded_edits(shop, inspector):
    shutil.rmtree(shop.root)
    page = inspector.open("/code/shop")
    expect(page.locator(".notice")).to_contain_text("no clone of this repository")
    page.get_by_role("link", name="billing").click()
    page.get_by_role("link", name="refunds.py").click()
    expect(page.locator("[data-row]")).to_contain_text(f"Refunds are paid twice {HOSTILE}")
    expect(page.locator(".added")).to_contain_text(NEW)


def test_odd_names_and_contents_keep_their_lines_and_stay_text(shop, inspector):
    files = {
        f"a {HOSTILE} #?%.html": f"{HOSTILE}\n\n",
        "ünï/mac.py": "a = 1\rb = 2\nc = 3",
        "old.c": b"/* caf\xe9 */\r\n\x0c\r\n-- x\r\n",
    }
    shop.commit(files)
    page = inspector.open("/commits/shop/HEAD")
    expect(page.locator(".added")).to_have_count(7)
    for name, count in zip(files, (2, 2, 3), strict=True):
        page.locator(".diff h2").get_by_role("link", name=name).click()
        expect(page.locator(".blamed .line")).to_have_count(count)
        expect(page.locator("main img")).to_have_count(0)
        page.go_back()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 380)])
def test_no_code_page_has_an_axe_violation_or_overflows(shop, inspector, scheme, width):
    views = ["/code", "/code/shop", FILE, f"{FILE}?line=2", f"{FILE}?edits=1", "/commits/shop"]
    page = inspector.open(color_scheme=scheme, viewport={"width": width, "height": 800})
    for view in (*views, "/commits/shop/HEAD", "/commits/shop/HEAD~1"):
        page.goto(inspector.root + view)
        expect(page.locator("[data-pending]")).to_have_count(0)
        assert [each["id"] for each in Axe().run(page).response["violations"]] == [], view
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
