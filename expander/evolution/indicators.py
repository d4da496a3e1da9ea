"""How good a front is, alone and against another (Zitzler and Thiele, 1998 and 1999)."""

import moocore
import numpy as np

from expander.evolution.pareto import dominates
from expander.evolution.selection import Floats


def hypervolume(objectives: Floats) -> float:
    """The volume between the origin and the front. For precision and recall it is at most 1."""
    origin = np.zeros(objectives.shape[1])
    return float(moocore.hypervolume(objectives, ref=origin, maximise=True))


def coverage(a: Floats, b: Floats) -> float:
    """C(A, B): the share of A that some member of B dominates, so that less is better for A.

    This is the order of López-Herrera, Herrera-Viedma and Herrera (2009, definition 3). It is the
    reverse of Zitzler and Thiele's.
    """
    return float(dominates(b, a).any(axis=0).mean())
