"""Settle the cross, refuse one that plainly does not fit, and put the calls in its own genotypes."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import replace

import numpy as np

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import LAST_SELFED, SUPPORTED, Cross, cross_named
from jaxmap.genetics.family import Family, family_of
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, NOT_BB, Genotypes
from jaxmap.genetics.segregation import (
    MANY_HETEROZYGOTES,
    Counts,
    Segregation,
    beyond_chance,
    count_calls,
    expected_heterozygosity,
    has_two_meioses,
    likely_crosses,
    misfit,
    segregation,
)
from jaxmap.genetics.sexes import MALE, declared_x, sexes

_NEARER_THREE_QUARTERS = 0.65  # than a half
_MOST_EMPTY = 0.05  # the share of a backcross's calls that may be dominant and say nothing
_CHOICES = f"The supported crosses are {SUPPORTED}."


def resolve_cross(genotypes: Genotypes, cross: str | None, residual: bool = False) -> tuple[Genotypes, Cross]:
    """The cross (as given, as the source states it, or as the calls plainly show) and the calls in its genotypes.

    With `residual`, inbred lines keep their heterozygous calls, which `family_of` then gives a state.
    Each recoding adds a note. The arrays of `genotypes` are never changed.
    """
    name = cross or genotypes.cross
    if genotypes.segregation is not None and (genotypes.segregation != "").any():
        if name is not None and not cross_named(name).is_outbred:
            raise _mismatch(genotypes, name, "the calls are those of an outbred family, such as lm x ll", "--cross cp")
        return replace(genotypes, cross="cp"), cross_named("cp")

    counts = count_calls(genotypes.calls)
    if genotypes.reads is not None or genotypes.likelihoods is not None:
        if name is None:
            raise InputError(
                f"{genotypes.source}: read counts and probabilities do not show the cross, since a shallow F2 looks "
                f"like an F3. Give --cross (cross= in Python). {_CHOICES}"
            )
        model = cross_named(name)
        return replace(_fit_evidence(genotypes, model, counts), cross=model.name), model

    on_x = declared_x(genotypes)
    autosomal = {call: count[~on_x] for call, count in counts.items()} if on_x.any() else counts
    seen = segregation(autosomal)
    _refuse_outbred(genotypes, name, seen, on_x)
    if name is None:
        name = _plain_cross(genotypes, seen)
        genotypes = _noted(genotypes, f"Took the cross to be {name}, since {seen}.")
    model = cross_named(name)
    _refuse_misfit(genotypes, model, seen)
    if model.is_plain_backcross:
        if on_x.any() and not seen.two_homozygotes:
            genotypes = _males_as_females(genotypes, on_x, autosomal)
            counts = count_calls(genotypes.calls)
        genotypes = _as_backcross(genotypes, model, counts, seen)
    elif model.doses == (0, 2):
        if not (residual and model.is_inbred_by_descent and seen.heterozygous > 0.5**LAST_SELFED):
            genotypes = _as_homozygous(genotypes, model, counts, seen)
    elif not model.is_outbred:
        genotypes = _as_three_classes(genotypes, model, counts, seen)
    return replace(genotypes, cross=model.name), model


def with_residual_settled(family: Family) -> Family:
    """Inbred lines keep their heterozygous calls only where the draft finds them nearly fixed, and the map dense.

    On a sparse map, the length would rest on how often a wrong call is H, which the model does not learn.
    """
    genotypes = family.genotypes
    if not (family.cross.is_inbred_by_descent and 1 in family.cross.doses):
        return family
    if family.errors.right_or_wrong:
        note = f"Used {_heterozygous_calls(count_calls(genotypes.calls))} as data. Distances are those of fixed lines."
        return replace(family, genotypes=_noted(genotypes, note))
    fixed = family_of(*resolve_cross(genotypes, None), family.individuals)
    return fixed.with_errors(failures=family.errors.failures)


def _plain_cross(genotypes: Genotypes, seen: Segregation) -> str:
    if seen.plain_cross is not None:
        return seen.plain_cross
    found = seen if seen.typed else "no codominant marker segregates"
    raise InputError(
        f"{genotypes.source}: the cross is not stated, and the calls are not plainly a backcross or an F2: {found}. "
        f"Give {likely_crosses(seen)} (cross= in Python). {_CHOICES}"
    )


def _mismatch(genotypes: Genotypes, name: str, cause: str, remedy: str) -> InputError:
    return InputError(f"{genotypes.source}: the cross {name} does not fit: {cause}. Give {remedy}. {_CHOICES}")


def _refuse_outbred(genotypes: Genotypes, name: str | None, seen: Segregation, on_x: np.ndarray) -> None:
    """By their ratios alone, the markers of an outbred family may pass for those of a backcross."""
    model = None if name is None else cross_named(name)
    if seen.one_to_one < 0.25 or not (model is None or model.is_plain_backcross or misfit(model, seen)):
        return
    if has_two_meioses(genotypes.calls[:, ~on_x] if on_x.any() else genotypes.calls):
        start = "the cross is not stated, and" if name is None else f"the cross {name} does not fit:"
        raise InputError(
            f"{genotypes.source}: {start} linkage shows that the A/H and H/B markers come from two segregating "
            f"parents, as in an outbred family. Give --cross cp (cross= in Python). {_CHOICES}"
        )


def _refuse_misfit(genotypes: Genotypes, model: Cross, seen: Segregation) -> None:
    three_to_one = seen.dominant > _NEARER_THREE_QUARTERS
    if model.states == 2 and three_to_one and beyond_chance(seen.dominant, 0.5, len(genotypes.individuals)):
        cause = f"dominant calls (C and D) are {seen.dominant:.0%} of the calls at their markers, not half"
        raise _mismatch(genotypes, model.name, cause, "--cross f2, or --codes if C and D mean something else")
    if lacking := misfit(model, seen):
        raise _mismatch(genotypes, model.name, f"{lacking}, but {seen}", likely_crosses(seen))


def _noted(genotypes: Genotypes, note: str) -> Genotypes:
    return genotypes if note in genotypes.notes else replace(genotypes, notes=(*genotypes.notes, note))


def _recoded(genotypes: Genotypes, changes: dict[int, int]) -> Genotypes:
    table = np.arange(8, dtype=np.int8)
    table[list(changes)] = list(changes.values())
    return replace(genotypes, calls=table[genotypes.calls])


def _recurrent_as_a(genotypes: Genotypes, counts: Counts) -> Genotypes:
    """The model of a backcross takes A for the allele of the recurrent parent, whose homozygote is the commoner."""
    markers = counts[BB] > counts[AA]
    if not markers.any():
        return genotypes
    note = f"Exchanged A and B at {markers.sum():,} of {len(markers):,} markers, so that A is the recurrent parent's."
    exchanged = deepcopy(genotypes)
    exchanged.exchange_alleles(markers)
    return _noted(exchanged, note)


def _males_as_females(genotypes: Genotypes, on_x: np.ndarray, autosomal: Counts) -> Genotypes:
    """In a backcross, a male with the donor's X is called a homozygote, but has inherited what a heterozygote has."""
    donor = AA if autosomal[BB].sum() > autosomal[AA].sum() else BB
    calls, cells = genotypes.calls.copy(), np.ix_(sexes(genotypes) == MALE, on_x)
    calls[cells] = np.where(calls[cells] == donor, AB, calls[cells])
    return replace(genotypes, calls=calls)


def _as_backcross(genotypes: Genotypes, model: Cross, counts: Counts, seen: Segregation) -> Genotypes:
    if seen.two_homozygotes:
        # After a second backcross the heterozygote is the rarer class, whichever letter it has.
        if expected_heterozygosity(model) < 0.5:
            genotypes = _recurrent_as_a(genotypes, counts)
        note = "Read B as the heterozygote of the backcross"
        if stray := counts[AB].sum():
            note += f", and set {stray:,} calls of H to missing"
        return _noted(_recoded(genotypes, {BB: AB, AB: MISSING, NOT_AA: AB, NOT_BB: AA}), note + ".")

    genotypes = _recurrent_as_a(genotypes, counts)
    exchanged = counts[BB] > counts[AA]
    impossible = np.minimum(counts[AA], counts[BB]).sum()
    telling = np.where(exchanged, counts[NOT_BB], counts[NOT_AA]).sum()
    empty = np.where(exchanged, counts[NOT_AA], counts[NOT_BB]).sum()
    if empty > _MOST_EMPTY * sum(count.sum() for count in counts.values()):
        cause = f"{empty:,} dominant calls (C or D) allow both of its genotypes"
        raise _mismatch(genotypes, model.name, cause, "--codes to say what C and D mean, or --cross f2")
    for count, note in (
        (impossible, "Set {:,} calls of the other homozygote, which a backcross cannot have, to missing."),
        (telling, "Read {:,} dominant calls as heterozygous."),
        (empty, "Set {:,} dominant calls that allow both genotypes of a backcross to missing."),
    ):
        if count:
            genotypes = _noted(genotypes, note.format(count))
    if impossible + telling + empty == 0:
        return genotypes
    return _recoded(genotypes, {BB: MISSING, NOT_AA: AB, NOT_BB: MISSING})


def _heterozygous_calls(counts: Counts) -> str:
    return f"{counts[AB].sum():,} heterozygous calls ({counts[AB].sum() / np.sum(list(counts.values())):.1%})"


def _as_homozygous(genotypes: Genotypes, model: Cross, counts: Counts, seen: Segregation) -> Genotypes:
    heterozygous, dominant = counts[AB].sum(), counts[NOT_AA].sum() + counts[NOT_BB].sum()
    if heterozygous:
        note = f"Set {_heterozygous_calls(counts)} to missing, as {model.name} has none."
        if seen.heterozygous > MANY_HETEROZYGOTES:
            note += f" If the lines were selfed, --cross {seen.selfed_cross} uses them."
        genotypes = _noted(genotypes, note)
    if dominant:
        genotypes = _noted(genotypes, f"Read {dominant:,} dominant calls as homozygous: C as B, and D as A.")
    return _recoded(genotypes, {AB: MISSING, NOT_AA: BB, NOT_BB: AA}) if heterozygous + dominant else genotypes


def _as_three_classes(genotypes: Genotypes, model: Cross, counts: Counts, seen: Segregation) -> Genotypes:
    expected = expected_heterozygosity(model)
    far = abs(seen.heterozygous - expected) > max(0.3 * expected, 0.05)
    if far and beyond_chance(seen.heterozygous, expected, seen.typed):
        genotypes = _noted(
            genotypes,
            f"{seen.heterozygous:.0%} of the calls are heterozygous, where {model.name} has {expected:.0%}. "
            "Check --cross and --codes. If the calls come from shallow sequencing, the VCF gives a better map.",
        )
    return _recurrent_as_a(genotypes, counts) if model.scheme.backcrosses else genotypes


def _fit_evidence(genotypes: Genotypes, model: Cross, counts: Counts) -> Genotypes:
    """Calls made from reads or likelihoods hide heterozygotes, so nothing here rests on their number."""
    likelihoods = genotypes.likelihoods
    # A table of probabilities weighs one parent against the other, and says nothing for the heterozygote.
    if likelihoods is not None and not any((row[:, 1] > row.min(-1)).any() for row in likelihoods):
        if model.is_plain_backcross:
            genotypes = replace(_recoded(genotypes, {BB: AB}), likelihoods=likelihoods[..., [0, 2, 1]])
            return _noted(genotypes, "Read B as the heterozygote of the backcross.")
        if expected_heterozygosity(model) > 0.2:
            cause = "it has three genotypes, but the probabilities tell only A from B"
            raise _mismatch(genotypes, model.name, cause, "a cross with two genotypes, or a likelihood for all three")
    return _recurrent_as_a(genotypes, counts) if model.scheme.backcrosses else genotypes
