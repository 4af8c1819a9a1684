"""The ways of running jaxmap on a case, and what its log says of where the time went."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import pandas as pd

from experiments.common import Row
from experiments.speed.cases import Case
from experiments.speed.process import Usage, measured

Command = list[str | Path]
# By the first word of a line of the log. Any other begins a stage of sampling.
_STAGES = {
    "loading": "import",
    "reading": "read",
    "grouping": "group",
    "placing": "place",
    "summarising": "summarise",
    "writing": "write",
}
_COLUMNS = ("import", "read", "group", "compile", "sample", "place", "summarise", "write")
_SCRIPT = """
import logging, sys
from jaxmap.cli.process import log_stages
log_stages()
from jaxmap import fit, read
file, cross, out, *parents = sys.argv[1:]
logging.getLogger("jaxmap").info("reading")
result = fit(read(file, cross=cross, parents=parents or None), 0)
logging.getLogger("jaxmap").info("writing")
result.save(out)
"""


def _command(name: str, case: Case) -> Command:
    options = ["--cross", case.cross, "--out", case.out, "--verbose"]
    parents = ["--parents", *case.parents] if case.parents else []
    return [sys.executable, "-m", "jaxmap", name, case.file, *options, *parents]


def build(case: Case) -> Command:
    return _command("build", case)


def graph(case: Case) -> Command:
    return _command("graph", case)


def script(case: Case) -> Command:
    return [sys.executable, "-c", _SCRIPT, case.file, case.cross, case.out, *case.parents]


def stage_seconds(usage: Usage) -> Row:
    """They add up to the whole. With a warm cache, `compile` is tracing and loading.

    JAX is imported during the grouping, so `import` has only the wait that is left of that. A graph is found
    within `summarise`.
    """
    marks, compiles = [("import", 0.0)], []
    for milliseconds, word, rest in re.findall(r"^ *(\d+) ms  (\w+)(.*)", usage.log, re.MULTILINE):
        at = int(milliseconds) / 1000
        if word == "compiled":
            compiles.append((at - float(rest.split()[-2]), at))
        elif word != "memory":
            marks.append((_STAGES.get(word, "sample"), at))
    seconds = dict.fromkeys(_COLUMNS, 0.0)
    for (stage, begin), (_, end) in pairwise([*marks, ("", usage.seconds)]):
        compiling = sum(max(min(end, last) - max(begin, first), 0) for first, last in compiles)
        seconds[stage] += end - begin - compiling
        seconds["compile"] += compiling
    return {stage: round(value, 2) for stage, value in seconds.items()}


def estimated_peak(log: str) -> int:
    """In bytes, as the checks of memory foresaw it."""
    return 2**20 * max(int(held) + int(more) for held, more in re.findall(r"memory: (\d+) MiB.* (\d+) more", log))


def _graph_scores(case: Case) -> Row:
    """With the share of edges that join two true chromosomes."""
    edges, chromosome = pd.read_csv(case.out / "edges.csv"), case.truth().set_index("marker")["chrom"]
    # In an outbred family, a marker that shows both parents is a node for each.
    a, b = (edges[end].str.replace(r" \((mother|father)\)$", "", regex=True).map(chromosome) for end in "ab")
    return {
        "components": pd.read_csv(case.out / "markers.csv")["component"].nunique(),
        "edges": len(edges),
        "false": (a != b).mean(),
    }


def timed(way: Callable[[Case], Command], case: Case, cache: str) -> Row:
    """Each case has a compile cache of its own, which its first run fills."""
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    usage = measured(way(case), environment | {"XDG_CACHE_HOME": str(case.file.with_name("cache"))})
    scores = _graph_scores(case) if way is graph else case.scores(pd.read_csv(case.out / "map.csv"))
    memory = {"peak GiB": usage.peak / 2**30, "estimated": estimated_peak(usage.log) / 2**30}
    print(f"{case.name}, {cache}: {usage.seconds:.1f} s", file=sys.stderr)
    return {"case": case.name, "cache": cache, "s": round(usage.seconds, 2), **stage_seconds(usage), **memory, **scores}
