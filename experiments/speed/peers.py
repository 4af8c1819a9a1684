"""Other mappers on the files that jaxmap was timed on, through the yardstick's runner.

MSTmap maps the whole file, alone on the machine. Lep-MAP3 and R/qtl are so slow that they get chromosome 1 alone, with
its group given. They use one core, so two run side by side, as their users run chromosomes: the time for the whole
genome is taken to be that of the one, times half the chromosomes.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import psutil

from experiments.common import Row, show
from experiments.speed.cases import Case

MSTMAP_LOD = {"array": 12, "gbs": 20, "f2": 15, "ril": 12, "messy": 15, "sparse": 6, "clean": 10}  # its best for each
_WITHOUT_ERROR_DETECTION = ("sparse", "clean")
_TOO_LARGE = ("dense", "100k", "1m")  # MSTmap does not finish the smallest in a quarter of an hour
_SIDE_BY_SIDE = 2
_CONVERSION = 5  # seconds that a limit allows for writing a peer's input, which its time leaves out


def _has_rqtl() -> bool:
    probe = ["Rscript", "-e", "library(qtl)"]
    return bool(shutil.which("Rscript")) and subprocess.run(probe, capture_output=True).returncode == 0


def _has_lepmap3() -> bool:
    return bool(shutil.which("java")) and Path(os.environ.get("LEPMAP3", ""), "OrderMarkers2.class").exists()


# Whether each is installed, and what to do if not.
PEERS = {
    "mstmap": (lambda: find_spec("mstmap") is not None, "pip install mstmap"),
    "lepmap3": (_has_lepmap3, "install java, and set LEPMAP3 to the folder of its classes"),
    "rqtl": (_has_rqtl, "install R and its package qtl"),
}


def _takes(peer: str, case: Case) -> bool:
    if case.yardstick is None or case.name in _TOO_LARGE:
        return False
    if peer == "mstmap":
        return case.name in MSTMAP_LOD
    return case.cross in ("dh", "bc", "f2", "ril") or (peer, case.cross) == ("lepmap3", "cp")


def _seconds(case: Case, arguments: list[str | Path], limit: int | None) -> float | None:
    """As the runner prints them, or None if it was stopped at the limit."""
    command = [sys.executable, case.yardstick.peers.__file__, *arguments]
    environment = os.environ | {"TMPDIR": str(case.file.parent)}  # so that a stopped run leaves nothing behind
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE) as runner:
        try:
            printed, _ = runner.communicate(timeout=limit and limit + _CONVERSION)
        except subprocess.TimeoutExpired:
            for process in [runner, *runner.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            return None
    if runner.returncode:
        raise subprocess.CalledProcessError(runner.returncode, command)
    return float(printed)


def _beside(peer: str, case: Case, ours: list[Row], limit: int | None) -> Row:
    truth, output = case.truth(), case.file.with_name(f"{peer}.csv")
    if peer == "mstmap":
        variant = "mstmap-plain" if case.name in _WITHOUT_ERROR_DETECTION else peer
        grouping, to_genome = str(MSTMAP_LOD[case.name]), 1.0
    else:
        variant, grouping = peer, case.file.with_name("chromosome1.csv")
        to_genome = max(truth["chrom"].max() / _SIDE_BY_SIDE, 1)
        truth = truth[truth["chrom"] == 1]
        truth.to_csv(grouping, index=False)
    seconds = _seconds(case, [variant, case.cross, case.file, output, grouping], limit)
    over, seconds = ("over ", limit) if seconds is None else ("", seconds)
    row = {"case": case.name, "s": f"{over}{seconds:.2f}", "whole genome": f"{over}{seconds * to_genome:.2f}"}
    row |= {f"÷ ours, {run['cache']}": f"{over}{seconds * to_genome / run['s']:.2f}" for run in ours}
    maps = {"ours": case.out / "map.csv"} | ({} if over else {"theirs": output})
    for whose, file in maps.items():
        scores = case.yardstick.score(pd.read_csv(file), truth)
        row |= {f"{measure}, {whose}": scores[measure] for measure in ("misordered", "length")}
    print(peer, row, file=sys.stderr)
    return row


def show_beside(peer: str, ours: dict[Case, list[Row]], rqtl_limit: int) -> None:
    is_installed, remedy = PEERS[peer]
    if not is_installed():
        print(f"\n{peer}: skipped, since it is not installed: {remedy}.")
        return
    cases = [case for case in ours if _takes(peer, case)]
    if others := dict.fromkeys(case.name for case in ours if case not in cases):
        print(f"\n{peer}: skipped on {', '.join(others)}, which it cannot read or would not finish.")
    limit = rqtl_limit if peer == "rqtl" else None
    with ThreadPoolExecutor(1 if peer == "mstmap" else _SIDE_BY_SIDE) as pool:
        rows = list(pool.map(lambda case: _beside(peer, case, ours[case], limit), cases))
    if rows:
        show(f"{peer}, on {'the whole file' if peer == 'mstmap' else 'chromosome 1'}", rows)
    elif not others:
        print(f"\n{peer}: skipped, since no case was run.")
