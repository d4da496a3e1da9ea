"""Indexing speed beside pubmed_parser, and how indexing scales to OHSUMED's size.

    python -m benchmarks.indexing [speed | scale]

Every figure is of a whole process, start-up included.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.pubmed import pubmed_file, wheel
from benchmarks.resample import resampled_records
from indexer.records import Record

REPEATS = 3
SMALL, LARGE, ADDED = 30_000, 350_000, 1_000

_PEER = """
import sys
sys.path.insert(0, sys.argv[1])
import pubmed_parser
assert sum(1 for _ in pubmed_parser.parse_medline_xml(sys.argv[2])) == 30_000
"""
# A child starts out with its parent's peak memory, so a small process in between measures it.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float

    def __str__(self) -> str:
        return (
            f"{self.seconds:6.1f} s {self.cpu_seconds:6.1f} s CPU {self.peak_bytes / 1e6:6.0f} MB"
        )


def speed(folder: Path) -> None:
    peer = folder / "peer"
    with zipfile.ZipFile(wheel()) as archive:
        archive.extractall(peer, [n for n in archive.namelist() if n.startswith("pubmed_parser")])
    runs = [
        (_index(pubmed_file(), folder / "home"), _measure("-c", _PEER, peer, pubmed_file()))
        for _ in range(REPEATS)
    ]
    ours, theirs = (_median(costs) for costs in zip(*runs, strict=True))
    print(f"30,000 PubMed records, median of {REPEATS} interleaved runs")
    print(f"  expander index        {ours}")
    print(f"  pubmed_parser, parse  {theirs}")
    print(f"  ratio {ours.seconds / theirs.seconds:.2f} (target: at most 0.70)")


def scale(folder: Path) -> None:
    small_file, large_file, added_file = (folder / f"{n}.jsonl" for n in (SMALL, LARGE, ADDED))
    records = resampled_records(SMALL + LARGE + ADDED)
    for path in (small_file, large_file, added_file):
        _write(path, islice(records, int(path.stem)))
    home = folder / "home"
    small = _median(_index(small_file, home) for _ in range(REPEATS))
    large = _index(large_file, home)
    sizes = {part: _size(home / part) for part in ("mirror", "embedded")}
    added = _measure("-m", "expander", "index", added_file, "--home", home)
    print("Resampled records, as JSON Lines")
    print(f"  {SMALL:>7,}       {small}")
    print(f"  {LARGE:>7,}       {large}")
    print(f"  {ADDED:>7,} more  {added}")
    print(f"  {large.seconds / small.seconds * SMALL / LARGE:.2f} x linear (target: at most 1.2)")
    print(f"  peak {max(large.peak_bytes, added.peak_bytes) / 1e9:.2f} GB (target: under 1.5)")
    print(f"  adding takes {added.seconds / large.seconds:.1%} of the build (target: under 5%)")
    print("  bytes a record: " + ", ".join(f"{p} {s / LARGE:,.0f}" for p, s in sizes.items()))


def _write(path: Path, records: Iterable[Record]) -> None:
    with path.open("wb") as file:
        for record in records:
            file.write(msgspec.json.encode({"pmid": record.id} | record.document()) + b"\n")


def _index(path: Path, new_home: Path) -> Cost:
    shutil.rmtree(new_home, ignore_errors=True)
    return _measure("-m", "expander", "index", path, "--home", new_home)


def _measure(*arguments: str | os.PathLike[str]) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, "-c", _METER, sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return Cost(time.perf_counter() - start, *map(float, done.stdout.split()))


def _median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main() -> None:
    parts = {"speed": speed, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
