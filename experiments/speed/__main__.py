"""Time, memory and accuracy of whole processes, beside the peers on the same files. Run it on a quiet machine.

command   `jaxmap build` on the yardstick's scenarios, with an empty compile cache (cold) and then a warm one
crosses   the same, cold, for every kind of cross, small and large
python    `jaxmap.read`, `fit` and `save` in a script, which has no compile cache
graph     `jaxmap graph`, cold
memory    `jaxmap build` on unusual shapes, cold, to set the estimate of memory beside the peak
readers   `jaxmap.read` on large tables, and on each program's format

A case is a scenario of the yardstick, or CROSS-SIZE from `jaxmap simulate`, such as f5-small. Without the yardstick
its scenarios and the peers are skipped. Peers get the cases of `command`, after all of jaxmap's timings.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.common import SEEDS, Row, Yardstick, means, parser, show
from experiments.speed import peers, readers, runs
from experiments.speed.cases import Case, cases_of
from experiments.speed.process import measured

CROSSES = ("bc", "dh", "hap", "f2", "f5", "ril", "risib", "cp", "bc1f3", "ail6", "iril6")
# Each section's way of running, its compile caches and its cases.
SECTIONS = {
    "command": (runs.build, ("cold", "warm"), "array gbs f2 ril messy sparse clean lowdepth outbred dense 100k"),
    "crosses": (runs.build, ("cold",), " ".join(f"{cross}-small {cross}-large" for cross in CROSSES)),
    "python": (runs.script, ("none",), "dh-small f2-large array dense"),
    "graph": (runs.graph, ("cold",), "dh-small dh-large"),
    "memory": (runs.build, ("cold",), "dh-tall f2-split cp-square dh-wide f2-reads"),
}


def options_given() -> argparse.Namespace:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("sections", nargs="+", choices=[*SECTIONS, "readers"])
    arguments.add_argument("--cases", nargs="+", help="in place of each section's own")
    arguments.add_argument("--caches", nargs="+", choices=("cold", "warm"), help="likewise; warm must follow cold")
    arguments.add_argument("--seeds", nargs="+", type=int, default=SEEDS[:1])
    arguments.add_argument("--peers", nargs="+", default=[], choices=list(peers.PEERS))
    arguments.add_argument("--rqtl-limit", type=int, default=60, metavar="S", help="seconds that R/qtl gets (60)")
    arguments.add_argument("--markers", type=int, default=10**6, metavar="N", help="of the readers' largest table")
    options = arguments.parse_args()
    if options.caches and options.caches[0] != "cold":
        arguments.error("a warm cache is made by the cold run, so give cold first")
    if options.peers and "command" not in options.sections:
        arguments.error("peers are set beside the section command, so give that too")
    return options


def show_start() -> None:
    commands = {
        "jaxmap --help": ["-m", "jaxmap", "--help"],
        "importing all that a fit needs": [
            "-c",
            "import jaxmap.api.pipeline, jaxmap.inference.run, numpyro.diagnostics",
        ],
    }
    rows = [{"process": name, "s": measured([sys.executable, *rest]).seconds} for name, rest in commands.items()]
    show("Starting", rows, 2)


def main() -> None:
    options = options_given()
    yardstick = Yardstick(options.shared) if Yardstick.is_in(options.shared) else None
    ours: dict[Case, list[Row]] = {}
    with TemporaryDirectory() as folder:
        for section in options.sections:
            if section == "readers":
                readers.show_all(options.markers, Path(folder))
                continue
            way, caches, names = SECTIONS[section]
            caches = caches if way is runs.script else options.caches or caches
            cases = cases_of(options.cases or names.split(), options.seeds, yardstick, Path(folder, section))
            timed = {case: [runs.timed(way, case, cache) for cache in caches] for case in cases}
            if timed:
                rows = [row for rows in timed.values() for row in rows]
                show(f"{section}: wall seconds, and their stages", means(rows, "case", "cache"))
            if section == "command":
                show_start()
                ours = timed
        for peer in options.peers:
            peers.show_beside(peer, ours, options.rqtl_limit)


if __name__ == "__main__":
    main()
