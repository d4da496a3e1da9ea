"""Prometheus metrics. Where ``PROMETHEUS_MULTIPROC_DIR`` is set, they are summed over workers."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, values
from prometheus_client.exposition import CONTENT_TYPE_LATEST
from prometheus_client.multiprocess import MultiProcessCollector
from werkzeug import Response

_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.requests = self._counter("requests", "Requests answered.", "endpoint", "status")
        self.searches = self._counter(
            "searches", "Search requests for which a model was consulted.", "model", "outcome"
        )
        self.fallbacks = self._counter(
            "fallbacks", "Searches, or _msearch items, sent as they came after a failure.", "cause"
        )
        self.refused_models = self._counter("refused_models", "Failed attempts to load a model.")
        self.request_seconds = self._histogram("request", "Until the answer began.", "endpoint")
        self.rewrite_seconds = self._histogram("rewrite", "Spent on rewriting one search.")
        for cause in ("error", "rejected"):
            self.fallbacks.labels(cause)  # an alert on a rate misses a series that starts at 1

    def response(self) -> Response:
        registry = self._registry
        if _SHARED_FOLDER in os.environ:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"expander_{name}", meaning, labels, registry=self._registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        name = f"expander_{name}_seconds"
        return Histogram(name, meaning, labels, registry=self._registry, buckets=_SECONDS)


@contextmanager
def shared_between_workers() -> Iterator[None]:
    """Processes that are forked inside this block count in one temporary folder."""
    owner = os.getpid()
    folder = os.environ[_SHARED_FOLDER] = tempfile.mkdtemp(prefix="expander-metrics-")
    values.ValueClass = values.get_value_class()  # the library chose when it was imported
    try:
        yield
    finally:
        if os.getpid() == owner:  # a worker that exits passes through here too
            shutil.rmtree(folder, ignore_errors=True)
