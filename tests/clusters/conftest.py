import pytest

from tests.support.clusters import mirror_of, topical_records


@pytest.fixture(scope="session")
def topical(tmp_path_factory):
    return mirror_of(tmp_path_factory.mktemp("topical") / "home", topical_records())
