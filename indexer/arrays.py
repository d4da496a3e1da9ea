"""NumPy arrays on disk, memory-mapped so that processes share them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from indexer.storage import DamagedError


def save_array(folder: Path, name: str, array: NDArray[Any]) -> None:
    np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_array(folder: Path, name: str) -> NDArray[Any]:
    path = folder / f"{name}.npy"
    try:
        # A plain view: slicing the memmap subclass costs several times as much.
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    except (FileNotFoundError, EOFError, ValueError) as error:
        raise DamagedError(f"{path} is damaged or missing: {error}") from error
