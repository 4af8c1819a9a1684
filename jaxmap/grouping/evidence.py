"""What tells linkage from chance, from selection, and from a marker that reads two loci."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.linkage import Links, threshold

FALSE_JOINS = 0.005  # the chance that one test of all the pairs makes a false join, which is worse than a missed one
RARELY = FALSE_JOINS / 10  # for a link that counts wherever it lies, with no test of its shape to follow
HUNDREDFOLD = 2 * np.log(100)  # the chi-square that outweighs prior odds of 100 to 1
TIGHT = 0.8  # nothing but linkage gives this correlation: a marker that mixes two loci reaches 0.71 with each
FEWEST_IN_GROUP = 3  # markers; fewer are strays
ENOUGH = 50  # markers that frame a group without help
SELECTED = 0.5  # the most correlation that selection gives, when it removes one whole class of two unlinked loci
_STRUCTURE = 0.07**2  # the most variance that relatedness may add to the correlation of unlinked loci
_MEDIAN_CHI_SQUARE = 0.455  # with one degree of freedom
_MEDIAN_ERROR = 10.0  # three standard errors of that median's log over all the pairs of k segments, times k
_SAMPLED = 200  # loci, for that median
_UNRELATED = 0.4  # of the correlation that a chain implies; interference, and dominance in repulsion, leave half
_FLOOR = 0.02  # under a residual variance, for rows that agree in every call


def beyond_selection(pairs: Links) -> np.ndarray:
    """Whether a correlation is significantly above the most that selection gives."""
    return abs(pairs.r) - np.sqrt(threshold(1) / (pairs.shared + 1)) * (1 - pairs.r**2) > SELECTED


def inflation(pairs: Links, apart: np.ndarray, segments: float) -> np.ndarray:
    """What relatedness multiplies each chi-square by, judged from the pairs that are `apart`, as in genomic control.

    Their median is the rougher, the fewer independent `segments` the genome has. Only what is beyond that counts.
    """
    some = (slice(None, None, len(apart) // _SAMPLED + 1),) * 2
    if not (apart := apart[some] & (pairs.shared[some] > 0)).any():
        return np.ones_like(pairs.r)
    r, shared = pairs.r[some][apart], pairs.shared[some][apart]
    excess = np.median(r**2 * shared) / (_MEDIAN_CHI_SQUARE * np.exp(_MEDIAN_ERROR / segments)) - 1
    return 1 + np.float32(np.clip(excess / np.median(shared), 0, _STRUCTURE)) * pairs.shared


def are_mixtures(towards: Links, between: Links, line: np.ndarray, eligible: np.ndarray | bool = True) -> np.ndarray:
    """A mask of the rows that are colliders between `eligible` columns on two lines, as markers of two loci are.

    Two loci of a chromosome are independent given one between them. Two unlinked loci are opposed given their mixture.
    """
    rows, r = (
        np.arange(len(towards.r)),
        towards.r * (eligible & (towards.chi_square > threshold(len(line), RARELY))),
    )
    first = abs(r).argmax(1)
    to_first, direct = r[rows, first], between.r[first]
    beyond_first = (r - to_first[:, None] * direct) ** 2 / (1 + _FLOOR - direct**2)
    second = (beyond_first * (r != 0) * (line != line[first, None])).argmax(1)
    to_second, direct = r[rows, second] * (line[second] != line[first]), direct[rows, second]
    implied = to_first * to_second
    partial = (direct - implied) ** 2 / ((1 + _FLOOR - to_first**2) * (1 + _FLOOR - to_second**2))
    # Between two ends, a marker in a gap is far likelier than a mixture.
    at_end = (line != np.r_[-1, -1, line][:-2]) | (line != np.r_[line, -1, -1][2:])
    needed = threshold(1) + HUNDREDFOLD * (at_end[first] & at_end[second])
    return (direct * implied < _UNRELATED * implied**2) & (partial * between.shared[first, second] > needed)
