"""The inspector in a real browser. A script's error, or a request to elsewhere, fails the test."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect

from tests.support.product import ask, bearer, token

expect.set_options(timeout=20_000)
_LOST_STREAM = ("Firefox can’t establish a connection to", "The connection to http")


def knowledge(**place):
    return "/plugin?" + urlencode(
        {"plugin": "knowledge", "id": "overview"} | {f"p.{k}": v for k, v in place.items()}
    )


def place_of(page):
    query = parse_qsl(urlsplit(page.evaluate("location.href")).query)
    return {name[2:]: value for name, value in query if name.startswith("p.")}


def operator(scope="read", *more):
    return bearer(token("--scope", f"operator.{scope}", *more))


def settle(page):
    """Lets what has been asked of the server come back."""
    page.evaluate("fetch('/health').then(() => fetch('/health')).catch(() => {})")


def set_hidden(page, hidden):
    page.evaluate(
        """hidden => {
            Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


class Inspector:
    def __init__(self, browser, server):
        self._browser, self.server, self.root = browser, server, server.url
        self._contexts, self.problems, self.requests = [], [], []

    def open(self, path="/", *, signed_in=True, clock=False, **options):
        """With `clock`, the test moves the page's time."""
        context = self._browser.new_context(
            **{"viewport": {"width": 1400, "height": 800}} | options
        )
        self._contexts.append(context)
        context.on("request", self._note)
        page = context.new_page()
        page.on("pageerror", self._note_error)
        page.on(
            "console", lambda said: "Security Policy" in said.text and self.problems.append(said)
        )
        if clock:
            page.clock.install()
        if signed_in:
            link = ask("open")["url"]
            page.goto(f"{link}&{urlencode({'next': path})}")
        else:
            page.goto(self.root + path)
        return page

    def asked(self, path):
        return sum(urlsplit(request.url).path == path for request in self.requests)

    def close(self):
        for context in self._contexts:
            context.close()
        assert not self.problems, self.problems

    def _note_error(self, error):
        """Firefox reports a lost event stream as if it were a script's error."""
        if not error.message.startswith(_LOST_STREAM):
            self.problems.append(error)

    def _note(self, request):
        self.requests.append(request)
        if not request.url.startswith(self.root):
            self.problems.append(request.url)
