"""Posts requests to an OpenTelemetry collector, as the OTLP/HTTP specification asks."""

import contextlib
import gzip
import http.client
import json
import os
import random
import ssl
import time
import urllib.request
from email.message import Message
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from thoughtgraph.errors import InputError

_ROUTE = "/v1/traces"
# The statuses after which the specification says to try again.
_RETRIED = (429, 502, 503, 504)
# Seconds before each new try, unless the collector asks for longer.
_PAUSES = (0.5, 1, 2)
# The most seconds that one request waits in all, for a collector that keeps asking for time.
_LONGEST_WAIT = 300
_LARGEST_REPLY = 4 << 20


class RefusedError(Exception):
    """The collector did not take a request. The text completes "the collector …"."""


class Collector:
    """An OTLP endpoint, with the settings that the `OTEL_EXPORTER_OTLP_*` variables give."""

    def __init__(self, url: str, *, whole: bool) -> None:
        """`/v1/traces` is added to the address unless it is `whole`."""
        self._url, self.host = _address(url, whole)
        pairs = (pair.partition("=") for pair in _setting("HEADERS").split(","))
        # `http.client` writes headers as Latin-1, so this sends each %XX as that byte.
        self._headers = {
            name.strip(): unquote(value.strip().encode(), "latin-1")
            for name, _, value in pairs
            if value
        }
        self._headers |= {"Content-Type": "application/x-protobuf", "User-Agent": "thoughtgraph"}
        if _setting("COMPRESSION") == "gzip":
            self._headers["Content-Encoding"] = "gzip"
        milliseconds = _setting("TIMEOUT")
        usable = milliseconds.isdecimal() and len(milliseconds) < 10
        self._timeout = (int(milliseconds) / 1000 or None) if usable else 10
        # No handler follows redirects, which would hand the headers' key to another host.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler(context=_tls()))
        self._opener.add_handler(urllib.request.UnknownHandler())
        if not _is_loopback(self.host):
            self._opener.add_handler(urllib.request.ProxyHandler())

    def send(self, content: bytes) -> tuple[int, str]:
        """Posts one request. Returns the number of spans that were rejected, and the reason."""
        if "Content-Encoding" in self._headers:
            content = gzip.compress(content)
        pauses, waited = iter(_PAUSES), 0.0
        while True:
            asked = None
            try:
                status, headers, body = self._post(content)
            except (OSError, http.client.HTTPException) as error:
                problem = f"did not answer: {getattr(error, 'reason', error)}"
            else:
                if 200 <= status < 300:
                    return _rejected(headers.get_content_type(), body)
                problem = f"answered {status}{_explanation(body)}"
                if status not in _RETRIED:
                    raise RefusedError(problem)
                asked = _retry_after(headers)
            pause = next(pauses, None)
            if pause is None and asked is None:
                raise RefusedError(problem)
            pause = max(asked or 0, (pause or _PAUSES[-1]) * random.uniform(0.8, 1.2))
            if (waited := waited + pause) > _LONGEST_WAIT:
                raise RefusedError(f"{problem}, and asked for more than {_LONGEST_WAIT} seconds")
            time.sleep(pause)

    def _post(self, content: bytes) -> tuple[int, Message, bytes]:
        request = urllib.request.Request(self._url, content, self._headers)
        try:
            with self._opener.open(request, timeout=self._timeout) as reply:
                return reply.status, reply.headers, reply.read(_LARGEST_REPLY)
        except (ValueError, http.client.InvalidURL):
            raise InputError(
                "export.bad-address", "the address or a header cannot be sent"
            ) from None


def _setting(name: str) -> str:
    """The variable for traces, or else the one for all signals."""
    specific = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return (specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def _address(written: str, whole: bool) -> tuple[str, str]:
    """The URL to post to, and its host. Errors never quote the URL, which may hold a key."""
    with contextlib.suppress(ValueError):
        url = urlsplit(written.strip() if "://" in written else f"http://{written.strip()}")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.username:
            if not whole:
                url = url._replace(path=url.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE)
            return url.geturl(), url.hostname or ""
    remedy = "Write it as https://HOST[:PORT][/PATH]. A key goes in OTEL_EXPORTER_OTLP_HEADERS."
    raise InputError("export.bad-address", "the collector's address cannot be used", remedy)


def _tls() -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=_setting("CERTIFICATE") or None)
        if certificate := _setting("CLIENT_CERTIFICATE"):
            context.load_cert_chain(certificate, _setting("CLIENT_KEY") or None)
    except OSError as error:
        message = f"a certificate or key that OTEL_EXPORTER_OTLP_* names cannot be read: {error}"
        raise InputError("export.bad-address", message) from None
    return context


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


def _rejected(content_type: str, body: bytes) -> tuple[int, str]:
    """The rejected spans and the reason, from a reply with a success status.

    Raises RefusedError for a sign-in page, or any other reply that is not OTLP.
    """
    with contextlib.suppress(DecodeError, ValueError, TypeError, AttributeError, RecursionError):
        if body and content_type == "application/json":
            partial = json.loads(body).get("partialSuccess") or {}
            return int(partial.get("rejectedSpans", 0)), str(partial.get("errorMessage", ""))[:300]
        if content_type != "text/html":
            reply = service.ExportTraceServiceResponse.FromString(body).partial_success
            return reply.rejected_spans, reply.error_message[:300]
    raise RefusedError(f"answered with {content_type} that is not an OTLP reply")


def _explanation(body: bytes) -> str:
    """The message of the `google.rpc.Status` in a refusal, after a colon."""
    message = ""
    with contextlib.suppress(DecodeError, ValueError, AttributeError, RecursionError):
        if body.startswith(b"{"):
            message = str(json.loads(body).get("message", ""))
        else:
            # A Status starts with the same two fields as this message, which saves a dependency.
            message = service.ExportTracePartialSuccess.FromString(body).error_message
    return f": {message[:300]}" if message else ""


def _retry_after(headers: Message) -> float | None:
    """The seconds that `Retry-After` asks for, as a number or as a date."""
    written = headers.get("Retry-After", "").strip()
    with contextlib.suppress(ValueError, OverflowError):
        if written.isdecimal():
            return float(written)
        return parsedate_to_datetime(written).timestamp() - time.time()
    return None
