"""Intervals for a group in which nothing shows how one parent's map runs against the other's.

The data are as likely with one parent's markers turned about the point that the two maps share. No kernel makes that
turn, so the chains see only one of the two maps.
"""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import Reason, note_on
from jaxmap.inference.positions import Positions
from jaxmap.inference.posterior import GroupPosterior


def either_way(positions: Positions, group: GroupPosterior, family: Family) -> Positions:
    """The parent with more markers sets the direction, and the other's intervals also cover their mirror images.

    With no shared marker they turn end for end. An image beyond the map is cut off at its end.
    """
    shown = family.reveals(group.markers, group.coding)
    shared, (cm, low, high, *_) = shown.all(1), positions
    turned = shown[:, shown.sum(0).argmin()] & ~shared
    if not turned.any() or (shared.any() and not note_on(group.notes, Reason.HINGED)):
        return positions
    pivot = np.median(cm[shared]) if shared.any() else (cm[turned].min() + cm[turned].max()) / 2
    image_low, image_high = np.clip(2 * pivot - np.stack([high, low]), 0, cm.max())
    return positions._replace(
        low=np.where(turned, np.minimum(low, image_low), low), high=np.where(turned, np.maximum(high, image_high), high)
    )
