"""The paper's genome: a binary tree of operators and terms, and the kernels that work on it.

A tree is a row of ``MAX_NODES`` integers in prefix order, filled up with ``EMPTY``. A term is its
row in the bitsets, so it is never negative. ``a AND (b OR c)`` is ``AND a OR b c``.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from expander.boolean.bitsets import Bitsets, count_bits
from expander.evolution.compiling import kernel
from expander.evolution.selection import Floats

Trees = NDArray[np.int32]

AND, OR, AND_NOT, EMPTY = -1, -2, -3, -4

# Table 1 and figure 10 of the paper.
MAX_NODES = 19
CROSSOVER = 0.8
MUTATION = 0.2
FROM_EXAMPLES = 0.8


class Urns(NamedTuple):
    """The terms to draw from. One stands in an urn as often as it stands in those records."""

    of_examples: NDArray[np.int32]
    of_others: NDArray[np.int32]


@kernel()
def grow(size: int, urns: Urns, rng: Generator) -> Trees:
    """Figure 10: operators get less likely as open limbs multiply and room runs out."""
    trees = np.full((size, MAX_NODES), EMPTY, np.int32)
    for tree in range(size):
        limbs, node = 1, 0
        while limbs > 0:
            if rng.random() > (limbs * limbs + 1) / (MAX_NODES - node):
                trees[tree, node] = AND if rng.random() < 0.5 else OR
                limbs += 1
            else:
                trees[tree, node] = _draw_term(urns, rng)
                limbs -= 1
            node += 1
    return trees


@kernel()
def breed(parents: Trees, urns: Urns, rng: Generator) -> Trees:
    """Cross neighbouring parents by swapping subtrees, then change one node in some children."""
    children = parents.copy()
    sizes = subtree_sizes(parents)
    for first in range(0, len(parents) - 1, 2):
        if rng.random() < CROSSOVER:
            _cross(children, parents, first, first + 1, sizes, rng)
    for child in range(len(children)):
        if rng.random() < MUTATION:
            node = int(rng.random() * _length(children, child))
            if children[child, node] >= 0:
                children[child, node] = _draw_term(urns, rng)
            else:  # one of the other two operators: this is the only way in for AND NOT
                children[child, node] = (children[child, node] + 1 + int(rng.random() * 2)) % 3 - 3
    return children


@kernel()
def subtree_sizes(trees: Trees) -> Trees:
    """The number of nodes at and below each node."""
    sizes = np.zeros((len(trees), MAX_NODES + 2), np.int32)  # padded, so that no branch is needed
    for node in range(MAX_NODES - 1, -1, -1):
        for tree in range(len(trees)):
            symbol, left = trees[tree, node], sizes[tree, node + 1]
            below = left + sizes[tree, node + 1 + left]
            sizes[tree, node] = (symbol != EMPTY) * (1 + (symbol < 0) * below)
    return sizes


@kernel(inline="always")
def _cross(
    children: Trees, parents: Trees, one: int, other: int, sizes: Trees, rng: Generator
) -> None:
    """Draw the cuts again until both children fit, as they always do when the roots are drawn."""
    while True:
        cut, other_cut = int(rng.random() * sizes[one, 0]), int(rng.random() * sizes[other, 0])
        size, other_size = sizes[one, cut], sizes[other, other_cut]
        if sizes[other, 0] - MAX_NODES <= other_size - size <= MAX_NODES - sizes[one, 0]:
            break
    _graft(children, parents, one, cut, size, other, other_cut, other_size)
    _graft(children, parents, other, other_cut, other_size, one, cut, size)


@kernel(inline="always")
def _graft(
    children: Trees,
    parents: Trees,
    host: int,
    cut: int,
    gap: int,
    donor: int,
    scion: int,
    size: int,
) -> None:
    """Put the donor's ``size`` nodes at ``scion`` in place of the host's ``gap`` at ``cut``."""
    for node in range(size):
        children[host, cut + node] = parents[donor, scion + node]
    for node in range(cut + size, MAX_NODES):
        source = node - size + gap
        children[host, node] = parents[host, source] if source < MAX_NODES else EMPTY


@kernel()
def precision_and_recall(trees: Trees, bitsets: Bitsets, examples: Bitsets) -> Floats:
    """A query that finds nothing has precision 0."""
    wanted = 0
    for word in examples:
        wanted += count_bits(word)
    objectives = np.empty((len(trees), 2))
    stack = np.empty((MAX_NODES // 2 + 1, len(examples)), np.uint64)
    for tree in range(len(trees)):
        _run(trees, tree, bitsets, stack)
        hits = found = 0
        for word in range(len(examples)):
            hits += count_bits(stack[0, word])
            found += count_bits(stack[0, word] & examples[word])
        objectives[tree, 0] = found / max(hits, 1)
        objectives[tree, 1] = found / wanted
    return objectives


@kernel(inline="always")
def _run(trees: Trees, tree: int, bitsets: Bitsets, stack: Bitsets) -> None:
    """Read the tree backwards, as a stack machine does. Its hits end up in ``stack[0]``."""
    top, node = -1, _length(trees, tree) - 1
    while node >= 0:
        symbol = trees[tree, node]
        if symbol < 0:
            top -= 1
            for word in range(stack.shape[1]):
                stack[top, word] = _apply(symbol, stack[top + 1, word], stack[top, word])
        elif node and trees[tree, node - 1] < 0:  # an operator's left term is used where it lies
            node -= 1
            operator = trees[tree, node]
            for word in range(stack.shape[1]):
                stack[top, word] = _apply(operator, bitsets[symbol, word], stack[top, word])
        else:
            top += 1
            for word in range(stack.shape[1]):
                stack[top, word] = bitsets[symbol, word]
        node -= 1


@kernel()
def _apply(operator: int, left: np.uint64, right: np.uint64) -> np.uint64:
    """By De Morgan's law each operator is an AND with some bits flipped, which needs no branch."""
    flip, flip_right = -np.uint64(operator == OR), -np.uint64(operator != AND)
    return ((left ^ flip) & (right ^ flip_right)) ^ flip


@kernel()
def _draw_term(urns: Urns, rng: Generator) -> np.int32:
    urn = urns.of_examples if rng.random() < FROM_EXAMPLES else urns.of_others
    return np.int32(urn[int(rng.random() * len(urn))])


@kernel()
def _length(trees: Trees, tree: int) -> int:
    length = 0
    for node in range(MAX_NODES):
        length += trees[tree, node] != EMPTY
    return length
