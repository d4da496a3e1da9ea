"""Runs every ``console`` block of the manual, page by page, and follows every link."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.pubmed import pubmed_file
from indexer.readers.files import read_entries

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RECORDS = 1_200


def commands(page):
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return [line[2:] for block in blocks for line in block.splitlines() if line.startswith("$ ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def prepared(run_json, tmp_path_factory):
    """The files that the pages name, and the default home, indexed and trained."""
    folder = tmp_path_factory.mktemp("manual")
    with gzip.open(pubmed_file()) as whole:
        articles = whole.read(RECORDS * 20_000).split(b"</PubmedArticle>")[:RECORDS]
    sample = folder / "pubmed.xml.gz"
    content = b"</PubmedArticle>".join([*articles, b"</PubmedArticleSet>"])
    sample.write_bytes(gzip.compress(content, compresslevel=1))
    included = [record.id for record in read_entries([sample]) if "Kidney" in str(record.headings)]
    (folder / "included.txt").write_text("\n".join(included))
    run_json("index", sample, "--home", folder / "expander-home")
    run_json("train", "--home", folder / "expander-home", "--workers", 1)
    return folder


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, prepared, tmp_path):
    folder = shutil.copytree(prepared, tmp_path / "reader")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in commands(page):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
