"""What a test does when the machine lacks something that it needs."""

import os

import pytest


def lacking(reason):
    """Skip with the reason; in CI, where nothing may be skipped, fail."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
