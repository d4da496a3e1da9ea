"""Sets of records as rows of 64-bit words, so that one instruction decides 64 records."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csc_array

from expander.evolution.selection import Indices

Bitsets = NDArray[np.uint64]
Mask = NDArray[np.bool_]

WORD = 64


def pack_mask(mask: Mask) -> Bitsets:
    """Bit ``i % 64`` of word ``i // 64`` says whether record ``i`` is in the set."""
    padded = np.zeros(words_for(len(mask)) * WORD, dtype=np.bool_)
    padded[: len(mask)] = mask
    return np.packbits(padded, bitorder="little").view("<u8")


def pack_columns(postings: csc_array, columns: Indices, places: Indices | None = None) -> Bitsets:
    """One bitset for each column. ``places`` gives each record's bit, or -1 to leave it out."""
    if places is None:
        places = np.arange(postings.shape[0])
    bitsets = np.zeros((len(columns), words_for(int(places.max()) + 1)), dtype=np.uint64)
    _set_bits(bitsets, postings.indptr, postings.indices, columns, places)
    return bitsets


def words_for(records: int) -> int:
    return -(-records // WORD)


@njit(cache=True)
def _set_bits(
    bitsets: Bitsets, starts: Indices, rows: Indices, columns: Indices, places: Indices
) -> None:
    for bitset, column in enumerate(columns):
        for posting in range(starts[column], starts[column + 1]):
            place = places[rows[posting]]
            if place >= 0:
                bitsets[bitset, place // WORD] |= np.uint64(1) << np.uint64(place % WORD)


@njit(cache=True)
def count_bits(word: np.uint64) -> np.int64:
    """The textbook population count, which the compiler turns into the processor's own."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
