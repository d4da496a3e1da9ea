import json
import os
import secrets
from pathlib import Path

import pytest
import urllib3
from click.testing import CliRunner
from hypothesis import settings

from expander.cli.main import main
from tests.support.engine import running_engine
from tests.support.needs import lacking

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared/data"
    folder = Path(os.environ.get("EXPANDER_TEST_DATA", default))
    if not folder.is_dir():
        lacking(f"no test data at {folder}; EXPANDER_TEST_DATA names another folder")
    return folder


@pytest.fixture(scope="session")
def engine_url():
    # In a run this short, Java's optimising compiler takes more time than it saves.
    with running_engine("-XX:TieredStopAtLevel=1") as url:
        yield url


@pytest.fixture(scope="session")
def engine_version(engine_url):
    return urllib3.request("GET", engine_url).json()["version"]["number"]


@pytest.fixture(scope="session")
def new_index_name(engine_url):
    """Makes index names that nothing else on the server has, and deletes them at the end."""
    prefix = f"test-{secrets.token_hex(4)}"
    yield lambda: f"{prefix}-{secrets.token_hex(4)}"
    for name in urllib3.request("GET", f"{engine_url}/{prefix}*/_alias").json():
        urllib3.request("DELETE", f"{engine_url}/{name}")


@pytest.fixture(scope="session")
def run():
    """Runs the command in this process, and returns click's result. A traceback fails the test."""

    def invoke(*arguments, stdin=None):
        words = [str(argument) for argument in arguments]
        return CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def run_json(run):
    """Runs a command that must succeed, and returns what it prints with --json."""

    def invoke(*arguments, stdin=None):
        result = run(*arguments, "--json", stdin=stdin)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return invoke
