import pytest

from tests.support.models import small_home, small_model


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_model(small_home(tmp_path_factory.mktemp("rewrite") / "home"))
