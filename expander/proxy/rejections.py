"""Tells from the engine's answer whether it may have failed because the search was rewritten."""

import re

# Too many clauses can be a 500. After any other status a second try would fail alike or, as after
# 429, add to the load of an engine that asks for less.
_REJECTING_STATUSES = frozenset({400, 413, 500})
_TIMED_OUT = re.compile(rb'"type"\s*:\s*"\w*(timeout|task_cancelled)_exception"|Time exceeded')

# While one shard takes the query, the status is 200 and the hits of the others are just missing.
_SHARD_FAILURES = re.compile(rb'\s*\{[^{\[]*"_shards"\s*:\s*\{[^{}]*"failures"')
_REFUSED_QUERY = re.compile(rb'"type"\s*:\s*"(query_shard_exception|too_many_(nested_)?clauses)"')


def is_rejection(status: int, content: bytes) -> bool:
    """The beginning of the content is enough: failures stand before the hits."""
    if status != 200:
        return status in _REJECTING_STATUSES and not _TIMED_OUT.search(content)
    if not _SHARD_FAILURES.match(content):
        return False
    return bool(_REFUSED_QUERY.search(content.partition(b'"hits"')[0]))
