"""`jaxmap.fit`: genotypes → draft → chains → tables."""

from __future__ import annotations

import errno
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxmap.api.anchors import anchored
from jaxmap.api.fit import Fit
from jaxmap.api.job import Job, Kept, Options, job_of
from jaxmap.api.mapping import map_draft
from jaxmap.api.revision import revised
from jaxmap.formats.marker_table import Table
from jaxmap.genetics.cross_check import with_residual_settled
from jaxmap.genetics.family import family_of
from jaxmap.grouping.given import guided_draft
from jaxmap.grouping.guide import Given
from jaxmap.results.assembly.comparison import with_comparison
from jaxmap.runtime.checkpoint import Checkpoint
from jaxmap.runtime.memory import check_memory, needed_to_group
from jaxmap.runtime.parallel import import_meanwhile, is_first_process, one_blas_thread
from jaxmap.runtime.progress import Progress
from jaxmap.runtime.staging import Files, refuse_overwriting, staged

if TYPE_CHECKING:
    from jaxmap.inference.rosa.prior import RosaPrior

_log = logging.getLogger(__name__)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def fit(
    M: Any,
    key: Any,
    *,
    cross: str | None = None,
    missing: Any = None,
    parents: Sequence[Any] | None = None,
    reads: Any = None,
    likelihoods: Any = None,
    map_function: str = "haldane",
    expected_groups: int | None = None,
    groups: Given = None,
    order: Given = None,
    anchors: Given = None,
    assembly: Table | None = None,
    keep_markers: Kept = False,
    keep_individuals: Kept = False,
    model: str = "loci",
    prior: RosaPrior | None = None,
    chains: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Fit:
    """Build a linkage map.

    Args:
        M: Individuals in rows and markers in columns: an array, a DataFrame, or what `jaxmap.read` returns.
        key: A JAX random key, or an integer seed. The same key gives the same map on the same device.
        cross: bc, dh, hap, f2 to f12, ril, risib, cp, or with generations bc1f3, ail6, iril6.
        missing: A code for a missing call, besides NaN and a mask.
        parents: The two parents' rows, by name; each may be a list. The first gives allele A.
        reads: (individuals, markers, 2) counts of the two alleles, in place of calls.
        likelihoods: (individuals, markers, 3) likelihoods of AA, AB and BB, in place of calls.
        map_function: "haldane" or "kosambi".
        expected_groups: A hint that settles doubtful joins. It never overrules clear evidence.
        groups: Linkage groups to keep: a table (a path or DataFrame) of marker and group, or True for those of `M`.
        order: Likewise, an order to keep, so that only the distances are estimated.
        anchors: Likewise, known positions that name and turn the groups.
        assembly: A table of marker, contig and bp, in place of those of `M`. It never steers the order.
        keep_markers: Names of markers to place even if the checks would leave them out, or True for all.
        keep_individuals: Likewise for individuals.
        model: "rosa" for the model of Rosa, Yandell & Gianola 2002: one group, phase as given, nothing left out.
        prior: Its priors, as a `jaxmap.RosaPrior`.
        chains: How many chains to run for each group: by default 2, and 4 in the 2002 model.
        checkpoint: A folder in which a long run keeps its progress, to go on from if stopped.
        progress: Whether to show a bar on standard error. By default, only on a terminal.

    Raises:
        InputError: With the place, the cause and the way out.
    """
    options = Options(
        cross=cross,
        missing=missing,
        parents=parents,
        reads=reads,
        likelihoods=likelihoods,
        map_function=map_function,
        expected_groups=expected_groups,
        groups=groups,
        order=order,
        anchors=anchors,
        assembly=assembly,
        keep_markers=keep_markers,
        keep_individuals=keep_individuals,
        model=model,
        prior=prior,
        chains=chains,
    )
    job = job_of(M, key, options)
    if checkpoint is None:
        return run(job, progress)
    saved = Checkpoint(checkpoint, job.identity)
    result = run(job, progress, saved)
    saved.discard()
    return result


def build(job: Job, folder: Path, progress: bool | None = None, protected: Files = ()) -> Fit:
    """Fit and save. The checkpoint lies in `folder`, and stays there until the output is whole."""
    # What would stop the saving is better said before the wait.
    refuse_overwriting([folder / "map.csv", folder / "individuals.csv"], protected)
    if is_first_process():
        _try_writing(folder)
    checkpoint = Checkpoint(folder / "checkpoint", job.identity)
    try:
        result = run(job, progress, checkpoint)
        _log.info("writing")
        result.save(folder, protected)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise OSError(
            f"{folder} cannot be written ({error.strerror}). Make room and repeat the run, which uses any checkpoint."
        ) from error
    checkpoint.discard()
    return result


def _try_writing(folder: Path) -> None:
    """A new folder goes again, so that a fit that is refused leaves none."""
    is_new = not folder.exists()
    with staged(folder):
        pass
    if is_new:
        folder.rmdir()


def run(job: Job, progress: bool | None = None, checkpoint: Checkpoint | None = None) -> Fit:
    with Progress(progress, checkpoint) as bar, one_blas_thread():
        if job.settings["model"] == "rosa":
            from jaxmap.api.rosa import fit_rosa

            result = fit_rosa(job.genotypes, job.cross, job.settings, job.prior, bar)
        else:
            result = _fit_loci(job, bar)
        return with_comparison(result if job.guide.anchors is None else anchored(result, job.guide.anchors))


def _fit_loci(job: Job, bar: Progress) -> Fit:
    check_memory(
        needed_to_group(*job.genotypes.calls.shape), "grouping", job.genotypes.source, job.genotypes.calls.shape
    )
    bar.stage("grouping")
    import_meanwhile("jaxmap.inference.run", "numpyro.diagnostics")
    family, expected = family_of(job.genotypes, job.cross), job.settings["expected_groups"]
    draft, names = guided_draft(family, job.guide, job.kept_individuals, job.kept_markers, expected)
    draft = draft._replace(family=with_residual_settled(draft.family))
    fit = map_draft(draft, names, job.kept_markers, job.settings, bar)
    return fit if job.guide.groups else revised(fit, job.kept_markers, bar)
