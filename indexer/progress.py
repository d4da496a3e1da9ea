"""How long work says how far it has come, without knowing who is listening."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done and, where known, the steps in all."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The listener for callers that show no progress."""
