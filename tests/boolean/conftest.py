import numpy as np
import pytest

from indexer.mirror.reading import Mirror
from tests.support.indexing import article
from tests.support.librarian import home_of

NOISE = [f"noise{number}" for number in range(60)]


def planted_records():
    """A record is about Gout just when it says ``(gout OR podagra) AND urate``, among noise."""
    rng = np.random.default_rng(0)
    for number in range(600):
        words = {word for word in ("gout", "podagra", "urate") if rng.random() < 0.25}
        is_about = "urate" in words and len(words) > 1
        title = " and ".join([*sorted(words), *rng.choice(NOISE, 6), *["002"] * is_about])
        yield article(
            number + 1, title, "Humans", *["Gout", "Rats"] * is_about, *["Rare"] * (number < 5)
        )


@pytest.fixture(scope="package")
def planted_home(tmp_path_factory):
    return home_of(tmp_path_factory.mktemp("planted"), planted_records())


@pytest.fixture(scope="package")
def planted(planted_home):
    return Mirror.open(planted_home)
