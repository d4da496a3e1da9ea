"""Gives one process at a time the right to change a home's records, and tidies up after it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files

from filelock import FileLock, Timeout

from indexer.embedded.location import embedded_root
from indexer.errors import UserError
from indexer.generations import (
    clear_pending,
    live_generation,
    mirror_folder,
    needed_generations,
    sweep,
)
from indexer.home import Home
from indexer.mirror.layout import read_manifest
from indexer.storage import DamagedError, write_bytes


@contextmanager
def writing(home: Home) -> Iterator[None]:
    """Hold the home's lock, making its folder if need be. A first run that fails leaves nothing."""
    new_folders = [folder for folder in (home.path, *home.path.parents) if not folder.exists()]
    try:
        with _locked(home):
            is_first_run = not home.exists()
            try:
                _sweep(home)
                yield
                if is_first_run and not home.settings_file.exists():
                    template = files("indexer").joinpath("new_home.toml").read_bytes()
                    write_bytes(home.settings_file, template)
            finally:
                if is_first_run and live_generation(home) is None:
                    home.collection_file.unlink(missing_ok=True)
                    clear_pending(home)
                _sweep(home)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"There is no room left to write in {home.path} ({error.strerror}). "
            "What it held is safe. Make room, then run the command again."
        ) from error
    finally:
        for folder in new_folders:
            with suppress(OSError):  # it is not empty
                folder.rmdir()


@contextmanager
def _locked(home: Home) -> Iterator[None]:
    """The system releases the lock when its process dies, so none is ever stale."""
    path = home.path / "index.lock"
    home.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout as error:
        raise UserError(
            f"Another `expander index` or `expander mirror` is writing to {home.path}. "
            "Wait until it has ended."
        ) from error
    with lock:
        try:
            yield
        finally:
            if not home.exists():
                path.unlink(missing_ok=True)


def _sweep(home: Home) -> None:
    """Remove the mirrors, segments and embedded builds that no generation needs."""
    try:
        generations = needed_generations(home)
        manifests = [read_manifest(mirror_folder(home) / each.mirror) for each in generations]
    except DamagedError:
        return  # what is needed is unknown until --replace has rebuilt the home
    keep = {name for each in generations for name in (each.mirror, each.index)}
    keep.update(segment.name for manifest in manifests for segment in manifest.segments)
    for folder in (mirror_folder(home), embedded_root(home)):
        sweep(folder, keep)
        with suppress(OSError):  # it is missing or not empty
            folder.rmdir()
