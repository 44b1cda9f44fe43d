"""The server's log, as text or as a JSON object a line. No header, query or body goes into it."""

import json
import logging
import traceback

from thoughtgraph.core.times import format_time
from thoughtgraph.text.redact import Redactor


class _Lines(logging.Formatter):
    def __init__(self, redactor: Redactor, as_json: bool) -> None:
        super().__init__()
        self._redactor, self._as_json = redactor, as_json

    def format(self, record: logging.LogRecord) -> str:
        message = self._redactor.text(record.getMessage().strip())
        failure = {}
        if record.exc_info and (error := record.exc_info[1]):
            # Where it failed, but not its message, which can quote what was sent.
            frames = "".join(traceback.format_tb(error.__traceback__))
            failure["error"] = f"Traceback:\n{frames}{type(error).__name__}"
        if not self._as_json:
            return "\n".join([message, *failure.values()])
        when, level = format_time(int(record.created * 1e6)), record.levelname.lower()
        fields = getattr(record, "fields", {})
        return json.dumps({"time": when, "level": level, "message": message, **fields, **failure})


def start_logging(redactor: Redactor, *, as_json: bool) -> logging.Logger:
    """Sets up the server's log. Only the JSON format has a line for each request."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(redactor, as_json))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("thoughtgraph.requests").setLevel(logging.INFO if as_json else logging.ERROR)
    log = logging.getLogger("thoughtgraph")
    log.setLevel(logging.INFO)
    return log
