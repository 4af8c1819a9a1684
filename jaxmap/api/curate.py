"""`jaxmap.curate`: correct a fit by hand, and sample again only the groups that changed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.api import editing
from jaxmap.api.fit import Fit
from jaxmap.api.job import FEWEST_INDIVIDUALS, named, seed_words
from jaxmap.api.locating import locate
from jaxmap.api.mapping import map_draft
from jaxmap.errors import InputError
from jaxmap.genetics.notes import MarkerNote, Note, Reason, marker_words
from jaxmap.grouping.draft import Draft, DraftGroup
from jaxmap.grouping.given import pinned
from jaxmap.grouping.joining import joined
from jaxmap.results.assembly.comparison import with_comparison
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.progress import Progress

Names = str | Collection[str]
Cut = float | str
_DROPPED = Note(Reason.DROPPED)
_IN_BIN = 1e-9  # a step of position that keeps the order within a bin, and is no distance


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str | int | float) else list(names)


class _Edits:
    """The groups by name, each as a draft of its present map, and which of them must be sampled again."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.family = fit, fit.family
        self.fixed = fit.fixed_order
        self.decay_per_cm = float(fit.family.cross.decay(np.array(0.001))) / 0.1  # as r = 0.001 is 0.1 cM
        self.drafts = {group.name: self.draft(group) for group in fit.groups}
        self.unchanged = {group.name: group for group in fit.groups}
        self.notes, self.unused = fit.marker_notes.copy(), dict(fit.individual_notes)

    def draft(self, group: MappedGroup) -> DraftGroup:
        posterior = group.posterior
        within_bin = _IN_BIN * posterior.reference.argsort().argsort()
        position = group.positions.cm * self.decay_per_cm + within_bin
        # Sex linkage is found afresh whenever a group is sampled.
        notes = tuple(note for note in posterior.notes if note.reason is not Reason.SEX_CHROMOSOME)
        return DraftGroup(posterior.markers, posterior.coding, position, notes)

    def existing(self, name: str, verb: str) -> DraftGroup:
        if name not in self.drafts:
            raise InputError(f"There is no group {name!r} to {verb}. The groups are {', '.join(self.drafts)}.")
        return self.drafts[name]

    def put(self, name: str, drafts: dict[str, DraftGroup]) -> None:
        """These take the place of the group `name`."""
        if taken := set(drafts) & (set(self.drafts) - {name}):
            raise InputError(f"A group is already named {taken.pop()!r}. Rename it first.")
        places = [drafts if old == name else {old: draft} for old, draft in self.drafts.items()]
        self.drafts = {new: draft for place in places for new, draft in place.items()}
        self.unchanged.pop(name, None)

    def choose_individuals(self, dropped: np.ndarray, kept: np.ndarray) -> None:
        used = np.isin(np.arange(len(kept)), self.family.individuals)
        rows = np.flatnonzero((used | kept) & ~dropped)
        if len(rows) < FEWEST_INDIVIDUALS:
            raise InputError(f"Only {len(rows)} individuals would be left, and a map needs {FEWEST_INDIVIDUALS}.")
        self.unused = {row: note for row, note in self.unused.items() if not (kept[row] and note == _DROPPED)}
        self.unused |= dict.fromkeys(np.flatnonzero(dropped).tolist(), _DROPPED)
        if not np.array_equal(rows, self.family.individuals):
            self.family, self.unchanged = replace(self.family, individuals=rows), {}

    def add(self, markers: np.ndarray, is_x: bool) -> None:
        """Each to the group that it fits best, on X or off it."""
        fit = self.fit
        homes = [group for group in fit.groups if fit.family.on_x[group.posterior.markers].any() == is_x]
        if not homes:
            name, why = fit.genotypes.markers[markers[0]], marker_words(self.notes[markers[0]], fit.cross)
            raise InputError(f"Cannot keep {name!r}, as the map has no group for it: {why}.")
        found = locate(fit.family.at(markers), homes, markers)
        for number in np.unique(found.group):
            name, own = homes[number].name, found.group == number
            old = self.drafts[name]
            new = old._replace(
                markers=np.r_[old.markers, markers[own]],
                coding=np.r_[old.coding, found.coding[own]],
                position=np.r_[old.position, found.cm[own] * self.decay_per_cm],
            )
            self.put(name, {name: new})

    def choose_markers(self, dropped: np.ndarray, kept: np.ndarray) -> None:
        placed = [marker for draft in self.drafts.values() for marker in draft.markers[kept[draft.markers]]]
        added = np.setdiff1d(np.flatnonzero(kept), placed)
        if len(added) and not self.fit.groups:
            raise InputError("The map has no group to keep markers in. Build it again with --keep-markers.")
        on_x = self.fit.family.on_x[added]
        for is_x in np.unique(on_x):
            self.add(added[on_x == is_x], is_x)
        self.notes[added], self.notes[dropped] = MarkerNote.NONE, MarkerNote.DROPPED
        for name, draft in self.drafts.copy().items():
            if dropped[draft.markers].any():
                self.put(name, {name: draft.rows(~dropped[draft.markers])})

    def split(self, name: str, cuts: list[Cut]) -> None:
        draft = self.existing(name, "split")
        at = pd.Series(draft.position, pd.Index(self.fit.genotypes.markers[draft.markers], dtype=object))

        def position(cut: Cut) -> float:
            if isinstance(cut, str) and cut in at.index:
                return at[cut] + _IN_BIN * len(at) * (not self.fixed)  # the rest of its bin stays with it
            try:
                return (float(cut) + 5e-4) * self.decay_per_cm  # map.csv rounds to 0.001 cM
            except ValueError:
                raise InputError(
                    f"Cannot split {name} at {cut!r}. Give a position in cM, or one of its markers."
                ) from None

        piece = np.searchsorted(sorted(map(position, cuts)), draft.position)
        if np.bincount(piece, minlength=len(cuts) + 1).min() < 2:
            raise InputError(
                f"Cannot split {name} at {', '.join(map(str, cuts))}: a piece would have under two markers. The group "
                f"runs from 0 to {draft.position.max() / self.decay_per_cm:.1f} cM. To remove one marker, drop it."
            )
        self.put(name, {f"{name}.{part + 1}": draft.rows(piece == part) for part in range(len(cuts) + 1)})

    def join(self, names: list[str]) -> None:
        if len(set(names)) < max(len(names), 2):
            raise InputError(f"Cannot join {', '.join(names)}. Name two or more different groups.")
        drafts = [draft for name in names if len((draft := self.existing(name, "join")).markers)]
        if len({self.fit.family.on_x[draft.markers].any() for draft in drafts}) > 1:
            raise InputError(f"Cannot join {', '.join(names)}: the X chromosome is not inherited as an autosome is.")
        for name in names[1:]:
            self.put(name, {})
        self.put(names[0], {names[0]: joined(self.family.at(drafts[0].markers), drafts)} if drafts else {})

    def sampled(self, kept: np.ndarray, settings: dict[str, Any], bar: Progress) -> dict[str, MappedGroup]:
        """All the groups, in order."""
        groups, changed = dict(self.unchanged), {}
        alone = [group.posterior.markers[0] for group in self.fit.groups if len(group.posterior.markers) == 1]
        for name, draft in self.drafts.items():
            if name not in groups and len(draft.markers) < 2 and not np.isin(draft.markers, alone).any():
                self.notes[draft.markers] = MarkerNote.LAST_OF_GROUP
            elif name not in groups:
                changed[name] = pinned(draft, np.argsort(draft.position)) if self.fixed else draft
        if changed:
            whole = Draft(self.family, list(changed.values()), self.notes, self.unused)
            fit = map_draft(whole, list(changed), kept, settings, bar)
            self.family, self.notes = fit.family, fit.marker_notes
            groups |= {group.name: group for group in fit.groups}
        return {name: groups[name] for name in self.drafts if name in groups}


def _masks(names: np.ndarray, dropped: Names, kept: Names, what: str, source: str) -> tuple[np.ndarray, np.ndarray]:
    masks = named(names, dropped, what, source, "drop"), named(names, kept, what, source)
    if (both := masks[0] & masks[1]).any():
        raise InputError(f"The {what} {names[both][0]!r} is named both to drop and to keep. Choose one.")
    return masks


def _new_names(edits: _Edits, rename: Mapping[str, str]) -> dict[str, str]:
    names = {name: name for name in edits.drafts}
    for old, new in rename.items():
        edits.existing(str(old), "rename")
        names[str(old)] = str(new).strip()
    if "" in names.values() or len(set(names.values())) < len(names):
        raise InputError(
            f"After renaming, the groups would be {', '.join(names.values())}. Give each a name of its own."
        )
    return names


def curate(
    fit: Fit,
    key: Any = 0,
    *,
    drop_markers: Names = (),
    keep_markers: Names = (),
    drop_individuals: Names = (),
    keep_individuals: Names = (),
    split: Mapping[str, Cut | Sequence[Cut]] | None = None,
    join: Sequence[str] | Sequence[Sequence[str]] = (),
    reverse: Names = (),
    rename: Mapping[str, str] | None = None,
    progress: bool | None = None,
) -> Fit:
    """A corrected copy of a fit. The edits apply in the order of the arguments, and other groups stay as they are.

    Args:
        key: A JAX random key, or an integer seed.
        keep_markers: Unplaced markers to put in the group that they fit best.
        keep_individuals: Individuals to use although the checks left them out. Any change of individuals samples
            every group again, from its present order.
        split: For a group, the cM or the marker after which to cut, or several. LG3 gives LG3.1, LG3.2 and so on.
        join: The names of groups to make one, or several such lists. The closest ends meet; the first name stays.
        reverse: Groups to measure from their other end.
        rename: New names by old.
    """
    genotypes, edits = fit.genotypes, _Edits(fit)
    settings = fit.summary["settings"] | {"key": seed_words(key), "fixed_order": edits.fixed}
    dropped, kept = _masks(genotypes.markers, drop_markers, keep_markers, "marker", genotypes.source)
    edits.choose_markers(dropped, kept)
    edits.choose_individuals(
        *_masks(genotypes.individuals, drop_individuals, keep_individuals, "individual", genotypes.source)
    )
    for name, cuts in (split or {}).items():
        edits.split(str(name), _listed(cuts))
    is_one_join = join and isinstance(_listed(join)[0], str | int)
    for names in [join] if is_one_join else join:
        edits.join(list(map(str, _listed(names))))
    turned = set(map(str, _listed(reverse)))
    for name in sorted(turned):
        edits.existing(name, "reverse")
    new_names = _new_names(edits, rename or {})

    with Progress(progress) as bar:
        # The user has seen every marker of the map, so none is now left out for fitting badly.
        groups = edits.sampled(~dropped, settings, bar)
    final = [
        (editing.mirrored(group) if name in turned else group)._replace(name=new_names[name])
        for name, group in groups.items()
    ]
    result = editing.with_groups(replace(fit, families=[edits.family]), final, edits.notes, edits.unused)
    again = [new_names[name] for name in groups if name not in edits.unchanged]
    history = [*fit.summary.get("curations", []), {"key": settings["key"], "sampled_again": again}]
    return with_comparison(replace(result, summary=result.summary | {"curations": history}))
