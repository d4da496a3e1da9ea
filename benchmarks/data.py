"""Where the benchmarks find the public test collections, which are not part of the project."""

import os
from pathlib import Path

from expander.evaluation.judged import JudgedFiles

DATA = Path(os.environ.get("EXPANDER_TEST_DATA", Path(__file__).parents[2] / "shared/data"))

COLLECTIONS = {
    "med": DATA / "collections/med/MED.ALL",
    "cf": DATA / "collections/cf/corpus.jsonl",
    "nfcorpus": DATA / "collections/nfcorpus/corpus.jsonl",
    "cacm": DATA / "collections/cacm/cacm.all",
    "cranfield": DATA / "collections/cranfield/cran.all.1400",
}
"""Each collection's documents; ``topics.tsv`` and ``qrels.txt`` lie beside them."""

MESH = DATA / "mesh/descriptors.bin.gz"


def judged_files(collection: str) -> JudgedFiles:
    folder = COLLECTIONS[collection].parent
    return JudgedFiles(folder / "topics.tsv", folder / "qrels.txt")
