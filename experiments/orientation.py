"""How often the calls alone show which way round a table is, over random simulated populations.

python -m experiments.orientation [--populations 200]
"""

from collections import Counter

import numpy as np

import jaxmap
from experiments.common import parser
from jaxmap.formats import likeness
from jaxmap.formats.cells import evenly_spread

OUTCOMES = ("clear", "leans", "undecided", "no linkage", "leans wrongly", "clearly wrong")
SHARED = {
    "cross": ("dh", "bc", "f2", "f6", "ril", "cp"),
    "error": (0.0, 0.01, 0.05),
    "missing": (0.0, 0.05, 0.2),
    "junk": (0.0, 0.0, 0.1),
}
USUAL = {"individuals": (50, 100, 200), "markers": (50, 100, 300), "length": (60, 100, 200)}
KINDS = {
    "5 to 20 chromosomes": USUAL | {"chromosomes": (5, 10, 20)},
    "2 or 3 chromosomes": USUAL | {"chromosomes": (2, 3)},
    "1 chromosome": USUAL | {"chromosomes": (1,)},
    "1 to 3, of 20 cM": USUAL | {"chromosomes": (1, 2, 3), "length": (20,)},
    "1 to 3, with 10 or 20 markers": USUAL | {"chromosomes": (1, 2, 3), "markers": (10, 20)},
    "1 to 3, with 15 or 30 individuals": USUAL | {"chromosomes": (1, 2, 3), "individuals": (15, 30)},
    "1 to 3, with stray samples": USUAL
    | {"chromosomes": (1, 2, 3), "selfs": (0, 10), "strangers": (0, 10), "repeats": (2, 40)},
}


def outcome(rng: np.random.Generator, choices: dict[str, tuple]) -> str:
    design = {name: values[rng.integers(len(values))] for name, values in (SHARED | choices).items()}
    design |= {"snps": True} if design["cross"] == "cp" else {"swapped": rng.choice([0, 0.5])}
    calls = jaxmap.simulate(**design, seed=rng.integers(2**31)).genotypes.calls
    found = likeness.of_doses(likeness.DOSE_OF_CALL[calls[evenly_spread(calls.shape, likeness.SAMPLED_LINES)]])
    if not found.side:
        return "undecided" if found.linked else "no linkage"
    if found.clear:
        return "clear" if found.side > 0 else "clearly wrong"
    return "leans" if found.side > 0 else "leans wrongly"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--populations", type=int, default=200, help="of each kind")
    populations = arguments.parse_args().populations
    rng = np.random.default_rng(2024)
    print(f"| populations | {' | '.join(OUTCOMES)} |")
    for kind, choices in KINDS.items():
        counts = Counter(outcome(rng, choices) for _ in range(populations))
        print(f"| {kind} | {' | '.join(str(counts[name]) for name in OUTCOMES)} |")


if __name__ == "__main__":
    main()
