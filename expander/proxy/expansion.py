"""One request's use of a model, and what came of it."""

import logging
from typing import Any, Literal

from expander.proxy.exact_json import write_object
from expander.proxy.metrics import Metrics
from expander.proxy.models import ServedModel

Outcome = Literal["unchanged", "skipped", "expanded", "fallback"]
_WEAKEST_FIRST: tuple[Outcome, ...] = ("unchanged", "skipped", "expanded", "fallback")

_log = logging.getLogger(__name__)


class Expansion:
    def __init__(self, model: ServedModel, metrics: Metrics) -> None:
        self._model = model
        self._metrics = metrics
        self.version = model.version
        self.outcome: Outcome | None = None  # None until a search of the request is ours
        self.queries: list[Any] = []

    def rewritten(self, search: dict[str, Any]) -> bytes | None:
        """The expanded search, or None if the original is to be sent."""
        self.queries.append(search.get("query"))
        try:
            with self._metrics.rewrite_seconds.time():
                rewrite = self._model.rewriter.rewrite(search)
                content = write_object(rewrite.body) if rewrite.changed else None
        except Exception:
            _log.exception("A rewrite failed", extra={"fields": {"model": self.version}})
            self.fall_back("error")
            return None
        self.note("expanded" if content else "unchanged")
        return content

    def fall_back(self, cause: Literal["error", "rejected"], searches: int = 1) -> None:
        self._metrics.fallbacks.labels(cause).inc(searches)
        self.note("fallback")

    def note(self, outcome: Outcome) -> None:
        """Of an _msearch, the item with the most to tell speaks for all."""
        self.outcome = max(self.outcome or outcome, outcome, key=_WEAKEST_FIRST.index)
