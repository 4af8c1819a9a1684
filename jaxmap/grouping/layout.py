"""Lay every marker on the lines: its group, its phase and a rough position."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.linkage import Scores, chi_square, decay, paired


class Backbone(NamedTuple):
    """The nodes of all lines, in order and in one phase along each line."""

    scores: Scores
    line: np.ndarray
    position: np.ndarray
    """In units of `Cross.decay`."""


class Laid(NamedTuple):
    """One entry for each marker."""

    line: np.ndarray
    position: np.ndarray
    opposite: np.ndarray
    """Whether its doses run against those of its line."""
    chi_square: np.ndarray


def backbone(nodes: Scores, paths: list[np.ndarray]) -> Backbone:
    signs, positions = [], []
    for path in paths:
        products = nodes.values[path] @ nodes.values[path].T
        sign = np.ones(len(path), np.float32)
        for node in range(1, len(path)):  # several neighbours vote, in case one shares few individuals with it
            earlier = slice(max(node - 3, 0), node)
            sign[node] = 1 if sign[earlier] @ products[node, earlier] ** 3 >= 0 else -1
        steps, _ = paired(nodes.rows(path[:-1]), nodes.rows(path[1:]))
        signs.append(sign)
        positions.append(np.r_[0, decay(abs(steps)).cumsum()])
    scores = nodes.rows(np.concatenate(paths))
    line = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    return Backbone(
        scores._replace(values=scores.values * np.concatenate(signs)[:, None]), line, np.concatenate(positions)
    )


def lay(markers: Scores, nodes: Backbone) -> Laid:
    """Put each marker between the neighbours of its closest node, by the ratio of its correlations with them."""
    products = markers.values @ nodes.scores.values.T
    closest = (abs(products) / np.sqrt(nodes.scores.present.sum(1) + 1)).argmax(1)
    node = nodes.scores.rows(closest)
    r, shared = paired(markers, node)
    sides = np.clip(closest + np.array([[-1], [1]]), 0, len(nodes.line) - 1)
    sides = np.where(nodes.line[sides] == nodes.line[closest], sides, closest)
    left, right = decay(np.sign(r) * np.take_along_axis(products.T, sides, 0) / (shared + 1))
    low, high = nodes.position[sides]
    centre = nodes.position[closest]
    position = np.clip((low + high + left - right) / 2, (low + centre) / 2, (high + centre) / 2)
    return Laid(
        nodes.line[closest], position, r < 0, chi_square(r, shared, markers.spread * node.spread, markers.graded)
    )
