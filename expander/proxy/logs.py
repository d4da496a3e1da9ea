"""One JSON object a line on standard error. What people search for stays out unless asked for."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from typing import Any

# Gunicorn quotes a request that fails, or its URL, with any query or token in it.
_QUOTED_REQUEST = re.compile(r"(\?| ['\"]).*", re.DOTALL)


class JsonFormatter(logging.Formatter):
    """Adds a record's ``fields``, as in ``log.info("...", extra={"fields": {...}})``."""

    def __init__(self, *, log_queries: bool) -> None:
        super().__init__()
        self._log_queries = log_queries

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": _QUOTED_REQUEST.sub("", record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text may quote the query.
            line["error"] = repr(error) if self._log_queries else type(error).__name__
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(line)


def log_as_json(*, log_queries: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(log_queries=log_queries))
    logging.getLogger().addHandler(handler)
    logging.getLogger("gunicorn.error").addHandler(handler)  # it does not propagate
    logging.captureWarnings(True)
    logging.getLogger("expander").setLevel(logging.INFO)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # its warnings quote URLs
