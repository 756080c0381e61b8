"""Logs and metrics. Neither has a query, a body, a case's id or an exception's message."""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_log = logging.getLogger("chargebook.web")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._requests = Counter(
            "chargebook_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        self._seconds = Histogram(
            "chargebook_request_seconds", "Time to answer.", ["method", "route"], registry=own
        )
        self.breaks = Gauge("chargebook_open_breaks", "Open breaks, held too.", registry=own)
        self.held = Gauge("chargebook_held_cases", "Cases that the guard holds.", registry=own)
        self.events = Gauge("chargebook_log_events", "The log's size.", registry=own)
        self.halted = Gauge("chargebook_writes_stopped", "1 after a failed check.", registry=own)

    def answered(
        self, method: str, route: str, status: int, seconds: float, account: str | None
    ) -> None:
        method = method if method in _METHODS else "other"
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "account": account}
        _log.info("request", extra={"fields": fields | {"ms": round(seconds * 1000)}})


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        # A library's arguments may be anything that it was given.
        is_ours = record.name.startswith("chargebook")
        line = {"at": at, "level": record.levelname.lower(), "logger": record.name}
        line["message"] = record.getMessage() if is_ours else str(record.msg)
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            line["error"] = record.exc_info[0].__name__
            line["where"] = " ".join(f"{Path(e.filename).name}:{e.lineno}" for e in frames)
        return json.dumps(line | getattr(record, "fields", {}))


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("chargebook").handlers.clear()
    _log.setLevel(logging.INFO)
